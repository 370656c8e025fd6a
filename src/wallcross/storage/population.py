"""A stored population: an `.npz` archive of genomes and their metadata."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wallcross.errors import WallcrossError
from wallcross.storage.files import Metadata, StrPath, read_arrays, translate_read_errors, write_arrays
from wallcross.storage.genomes import AnyGenomes, pack_genomes, unpack_genomes
from wallcross.storage.paths import ReplicatePaths


class Population(NamedTuple):
    """Genomes, and the metadata of the run that produced them."""

    genomes: AnyGenomes
    metadata: Metadata

    @property
    def settings(self) -> Metadata:
        """The result parameters of the replicate, by name."""
        settings: Metadata = self.metadata["settings"]
        return settings


def write_population(path: StrPath, genomes: AnyGenomes, metadata: Mapping[str, Any]) -> None:
    """Write `genomes` and `metadata` to `path` atomically."""
    write_arrays(path, pack_genomes(genomes), metadata)


def read_population(path: StrPath) -> Population:
    """Read the genomes of a snapshot, a checkpoint or a final population.

    Raises:
        WallcrossError: If the file is unreadable. `CorruptFileError` if it is corrupt or has no genomes.
    """
    arrays, metadata = read_arrays(path, "genomes")
    if arrays["genomes"].ndim == 1:
        arrays, metadata = read_arrays(path, "genomes", "genome_lengths")
    return Population(unpack_genomes(arrays), metadata)


def read_stored_genomes(path: Path) -> AnyGenomes:
    """Read the genomes of a replicate's directory, a stored population or a `.npy` file.

    Raises:
        WallcrossError: If `path` is none of these, or is unreadable or corrupt.
    """
    if path.is_dir():
        path = ReplicatePaths(path).population
    if path.suffix == ".npz":
        return read_population(path).genomes
    if path.suffix != ".npy":
        raise WallcrossError(
            f"{path} must be a replicate's directory, a population (.npz) or an array (.npy)."
        )
    with translate_read_errors(path), path.open("rb") as file:
        return np.lib.format.read_array(file, allow_pickle=False)
