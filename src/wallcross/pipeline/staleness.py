"""The stages that a replicate still needs. The metadata in its files decides, never their timestamps."""

from pathlib import Path
from typing import Literal

from wallcross.errors import WallcrossError
from wallcross.pipeline.replicate import ConflictError, Replicate, RunPosition
from wallcross.storage.checkpoints import load_usable_checkpoint
from wallcross.storage.files import (
    CorruptFileError,
    Metadata,
    get_sidecar_path,
    read_arrays_metadata,
    read_json,
)

# Each stage is named after its rule. "history" restores history.csv, which "evolve" normally writes.
Stage = Literal["evolve", "history", "validate", "probe", "digest"]
STAGES: tuple[Stage, ...] = ("evolve", "history", "validate", "probe", "digest")  # in execution order

_PROVENANCE_KEYS = {"treatment", "replicate", "settings", "reached"}


def get_applicable_stages(replicate: Replicate) -> frozenset[Stage]:
    """Return the stages of a run of `replicate` from scratch."""
    stages: frozenset[Stage] = frozenset(("evolve", "validate", "digest"))
    return stages | {"probe"} if replicate.analysis.has_probe else stages


def get_pending_stages(replicate: Replicate) -> frozenset[Stage]:
    """Return the stages whose outputs are missing or outdated.

    A current digest is sufficient by itself. If its population is stored too, the files derived from that
    population are restored, and "digest" is not pending.

    Raises:
        ConflictError: Running would mix the stored results with others, or overwrite them.
        CorruptFileError: A file that only evolution could regenerate is corrupt.
    """
    paths = replicate.paths
    digest = _read_required_metadata(paths.digest)
    is_digested = _get_final_position(replicate, digest) is not None
    if digest and is_digested and digest.get("validation") == replicate.validation_metadata:
        return _get_restorable_stages(replicate)

    for backup in map(_read_required_metadata, (paths.previous.digest, paths.previous.population)):
        if backup:
            replicate.validate_metadata(backup)
    if position := _get_final_position(replicate, _read_required_metadata(paths.population)):
        return _get_outdated_stages(replicate, position, verify_arrays=True) | {"digest"}
    if digest and is_digested:
        raise ConflictError(
            f"it was validated with {_format_parameters(digest.get('validation', {}))}, and has no "
            f"{paths.population.name} to validate with {_format_parameters(replicate.validation_metadata)}"
        )
    if checkpoint := load_usable_checkpoint(paths):
        replicate.validate_metadata(checkpoint.metadata)
    return get_applicable_stages(replicate)


def _get_restorable_stages(replicate: Replicate) -> frozenset[Stage]:
    """Return the pending stages of a replicate whose digest is current."""
    try:
        position = _get_final_position(replicate, _read_required_metadata(replicate.paths.population))
    except CorruptFileError:  # the digest is sufficient
        return frozenset()
    if not position:
        return frozenset()
    stages = _get_outdated_stages(replicate, position, verify_arrays=False)
    # Without the snapshots, a new learning curve would be shorter than the one in the digest.
    return stages - {"probe"} if "probe" in stages and not replicate.paths.snapshots.exists() else stages


def _get_outdated_stages(
    replicate: Replicate, position: RunPosition, *, verify_arrays: bool
) -> frozenset[Stage]:
    """Return the stages whose files do not derive from the population at `position`.

    Opening an archive is slow, so with `verify_arrays=False` an existing one counts as current.
    """

    def is_current(path: Path, **expected: object) -> bool:
        if not path.exists():
            return False
        if path.suffix == ".npz" and not verify_arrays:
            return True
        try:
            metadata = (
                read_arrays_metadata(path) if path.suffix == ".npz" else read_json(get_sidecar_path(path))
            )
            return replicate.validate_metadata(metadata) == position and expected.items() <= metadata.items()
        except WallcrossError, KeyError, TypeError:
            return False

    paths = replicate.paths
    stages: set[Stage] = set()
    if not is_current(paths.history):
        stages.add("history")
    validation_paths = paths.validation_table, paths.validation
    if not all(is_current(path, validation=replicate.validation_metadata) for path in validation_paths):
        stages.add("validate")
    if replicate.analysis.has_probe and not is_current(paths.learning):
        stages.add("probe")
    return frozenset(stages)


def _get_final_position(replicate: Replicate, metadata: Metadata | None) -> RunPosition | None:
    """Return the position in `metadata` if it ends the replicate's run. It raises `ConflictError`."""
    if metadata is None:
        return None
    position = replicate.validate_metadata(metadata)
    return position if position.get_progress_fraction(replicate.settings) >= 1 else None


def _read_required_metadata(path: Path) -> Metadata | None:
    """Return None if `path` is missing. A corrupt file raises, since overwriting it could lose a result."""
    if not path.exists():
        return None
    try:
        metadata = read_json(path) if path.suffix == ".json" else read_arrays_metadata(path)
        if _PROVENANCE_KEYS - metadata.keys():
            raise CorruptFileError(f"{path} is not a replicate's {path.stem}.")
    except CorruptFileError as error:
        raise CorruptFileError(f"{error} Restore it from a copy, or delete it to regenerate it.") from None
    return metadata


def _format_parameters(parameters: Metadata) -> str:
    return ", ".join(f"{name}={value}" for name, value in parameters.items()) or "no parameters"
