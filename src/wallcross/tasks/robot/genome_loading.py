"""Load genomes from a genome file, or from a replicate's directory, population or digest."""

import hashlib
import warnings
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wallcross.engines.interface import FloatArray
from wallcross.errors import WallcrossError
from wallcross.robot.genome_io import read_genomes, validate_genomes
from wallcross.robot.model import HIDDEN_UNIT_COUNT, NUMERIC_SETTINGS, Model, Scenario
from wallcross.storage.digest import hash_population, read_digest
from wallcross.storage.files import CorruptFileError, Metadata
from wallcross.storage.paths import ReplicatePaths
from wallcross.storage.population import read_population
lazy from wallcross.tasks.robot.identity import matches_current_physics


class LoadedGenomes(NamedTuple):
    """The result of `load_genomes`.

    Attributes:
        genomes: Shape (genomes, genes).
        settings: The physics settings that the genomes evolved under, as keyword arguments for `evaluate`
            and `replay`. Of the numeric model settings and `scenario`, it has those that differ from the
            defaults. For a genome file it has at most `hidden_units`.
        best: Row index of the best individual, or None unless the source is a validated replicate.
        validated_on: The engine that `best` was determined on, or None.
        scenarios: The scenarios that the genomes evolved in. `settings` selects the first.
    """

    genomes: FloatArray
    settings: dict[str, Any]
    best: int | None = None
    validated_on: str | None = None
    scenarios: tuple[Scenario, ...] = ("wall",)


def load_genomes(path: str | Path, *, hidden_units: int | None = None) -> LoadedGenomes:
    """Load robot genomes, with the physics settings that they evolved under.

    Args:
        path: A replicate's directory, a `population.npz` or snapshot, a `digest.json`, a `.npy` file or a
            text file. A digest holds three genomes: the best, then two drawn at random.
        hidden_units: The network size, which determines the gene count. The default is the stored value, or
            12 for a genome file.

    Returns:
        The genomes and their settings.

    Raises:
        WallcrossError: The source is missing, corrupt, in an unsupported format, or of another task or
            network size.
    """
    path = Path(path)
    model = Model(hidden_units=HIDDEN_UNIT_COUNT if hidden_units is None else hidden_units)
    if not (path.is_dir() or path.suffix in (".npz", ".json")):
        return LoadedGenomes(read_genomes(path, model.gene_count), model.changed_settings)
    loaded = _load_stored_genomes(path)
    stored_units = loaded.settings.get("hidden_units", HIDDEN_UNIT_COUNT)
    if hidden_units not in (None, stored_units):
        raise WallcrossError(
            f"hidden_units is {hidden_units}, but {path} evolved with hidden_units {stored_units}."
        )
    return loaded


def load_genome_array(path: Path, hidden_units: int) -> FloatArray:
    """Return the genomes of `load_genomes`, cached by content because each treatment reads its `start`."""
    content_hash = None
    with suppress(OSError), path.open("rb") as file:  # `load_genomes` handles a directory or an error
        content_hash = hashlib.file_digest(file, "sha256").digest()
    if content_hash is None:
        return load_genomes(path, hidden_units=hidden_units).genomes
    return _load_cached_array(path, hidden_units, content_hash).copy()


@lru_cache(maxsize=8)
def _load_cached_array(path: Path, hidden_units: int, content_hash: bytes) -> FloatArray:
    return load_genomes(path, hidden_units=hidden_units).genomes


def _load_stored_genomes(path: Path) -> LoadedGenomes:
    try:
        if path.is_dir():
            return _load_replicate(ReplicatePaths(path))
        return _load_population(path) if path.suffix == ".npz" else _load_digest(path)
    except CorruptFileError as error:
        if path.suffix != ".json" or path.name == "digest.json":
            raise
        raise WallcrossError(
            f"{path} is not a population or a digest that wallcross wrote, and other JSON is not supported. "
            "Save the genomes as .npy, or as text with one genome per line."
        ) from error
    except WallcrossError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise CorruptFileError(f"{path} is not a population or a digest that wallcross wrote.") from error


def _load_replicate(paths: ReplicatePaths) -> LoadedGenomes:
    if paths.population.exists():
        loaded = _load_population(paths.population)
        if paths.digest.exists():
            digest, metadata = read_digest(paths.digest)
            if digest.population_hash == hash_population(loaded.genomes):  # otherwise the digest is stale
                return loaded._replace(
                    best=int(digest.summary["best"]), validated_on=metadata["validation"]["engine"]
                )
        return loaded
    if paths.digest.exists():
        return _load_digest(paths.digest)
    raise WallcrossError(
        f"{paths.path} has no {paths.population.name} or {paths.digest.name}. "
        "Pass the directory of a finished replicate, such as results/paper/0.25W-500B/rep00."
    )


def _load_population(path: Path) -> LoadedGenomes:
    genomes, metadata = read_population(path)
    _validate_task(metadata, path)
    return _attach_settings(genomes, metadata)


def _load_digest(path: Path) -> LoadedGenomes:
    digest, metadata = read_digest(path)
    _validate_task(metadata, path)  # before the examples, whose layout depends on the task
    genomes = np.vstack([digest.examples["best_genome"], digest.examples["random_genomes"]])
    return _attach_settings(genomes, metadata)._replace(best=0, validated_on=metadata["validation"]["engine"])


def _validate_task(metadata: Metadata, path: Path) -> None:
    settings = metadata["settings"]
    if "physics_version" not in settings:  # which the robot task and its subclasses store
        raise WallcrossError(f"{path} holds genomes for the task {settings['task']!r}, not for the robot.")
    if not matches_current_physics(settings):
        message = f"{path} evolved on another version of the physics, so its episodes will differ."
        warnings.warn(message, stacklevel=2)


def _attach_settings(genomes: FloatArray, metadata: Metadata) -> LoadedGenomes:
    stored = metadata["settings"]
    model = Model(
        **{setting.name: stored[setting.name] for setting in NUMERIC_SETTINGS if setting.name in stored}
    )
    settings = {
        name: stored[name] for name in ("engine", "torque_limit", "hip_stops")
    } | model.changed_settings
    scenarios = tuple(stored.get("scenarios", ["wall"]))
    if scenarios[0] != "wall":
        settings["scenario"] = scenarios[0]
    return LoadedGenomes(validate_genomes(genomes, model.gene_count), settings, scenarios=scenarios)
