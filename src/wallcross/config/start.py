"""The setting `start`: the name of a built-in initial population, a path, or genomes given in Python."""

import os
from pathlib import Path
from typing import Any, Self

import numpy as np

from wallcross.config.content_hash import hash_bytes
from wallcross.config.fields import normalize_name
from wallcross.config.registry import load_component_class
from wallcross.errors import WallcrossError
from wallcross.storage.genomes import AnyGenomes, RaggedGenomes, pack_genomes, reject_loaded_genomes
lazy from wallcross.config.replicate import ReplicateSettings  # which imports this module

EVOLVED_STARTS = ("low_diversity", "high_diversity")
NAMED_STARTS = ("random", *EVOLVED_STARTS)
PATH_PATTERN = r"\S"


class StartGenomes(str):
    """Given genomes. The string identifies their content, and is the value of `start` in stored metadata."""

    genomes: AnyGenomes

    @classmethod
    def from_genomes(cls, genomes: Any) -> Self:
        """Copy `genomes`: one genome, or a sequence of genomes of equal or different lengths.

        Raises:
            WallcrossError: If `genomes` is empty, not numeric or not finite.
        """
        reject_loaded_genomes("start", genomes)
        expected = "start must hold one or more numeric genomes"
        if np.ma.is_masked(genomes):
            raise WallcrossError(f"{expected}; got masked genes.")
        try:
            genomes = genomes.copy() if isinstance(genomes, RaggedGenomes) else _convert_genomes(genomes)
        except (TypeError, ValueError) as error:
            raise WallcrossError(f"{expected}: {error}.") from None
        arrays = pack_genomes(genomes)
        genes = arrays["genomes"]
        if genes.dtype.kind not in "biuf" or not len(genomes):
            raise WallcrossError(f"{expected}; got {len(genomes)} of dtype {genes.dtype}.")
        if not np.isfinite(genes).all():
            index = next(index for index, genome in enumerate(genomes) if not np.isfinite(genome).all())
            raise WallcrossError(f"Genome {index} of start has a gene that is NaN or infinite.")
        content = b"".join(
            f"{array.dtype.str}{array.shape}".encode() + array.tobytes() for array in arrays.values()
        )
        start = cls(f"genomes:{hash_bytes(content)}")
        start.genomes = genomes
        return start


def parse_start(value: Any) -> str:
    """Normalize the value of `start`. A path is not read, so that a study's tables open without it.

    Raises:
        ValueError: If `value` is neither one of `NAMED_STARTS` nor a path.
    """
    if isinstance(value, StartGenomes):
        return value
    if (name := normalize_name(value)) in NAMED_STARTS:
        return str(name)
    if isinstance(value, str | os.PathLike) and (path := os.fsdecode(value).strip()):
        return path
    raise ValueError(f"must be one of {', '.join(NAMED_STARTS)}, or the path of stored genomes")


def load_start_genomes(settings: ReplicateSettings) -> StartGenomes | None:
    """Return the genomes that `settings.start` gives, or None if it is one of `NAMED_STARTS`.

    Raises:
        WallcrossError: If the task cannot read genomes from the path.
    """
    start = settings.start
    if isinstance(start, StartGenomes):
        return start
    if start in NAMED_STARTS:
        return None
    path = Path(start).expanduser()
    if not path.exists():
        raise WallcrossError(
            f"start is {start!r}, but {path.absolute()} does not exist. "
            f"Allowed: {', '.join(NAMED_STARTS)}, or the path of stored genomes."
        )
    return StartGenomes.from_genomes(load_component_class("task", settings.task).read_genomes(settings, path))


def _convert_genomes(genomes: Any) -> AnyGenomes:
    try:
        array = np.array(genomes, order="C")
    except ValueError:
        return RaggedGenomes.from_sequences(genomes)
    if array.ndim not in (1, 2) or not array.size:
        raise ValueError(f"expected shape (genomes, genes) or (genes,); got {array.shape}")
    return np.atleast_2d(array)
