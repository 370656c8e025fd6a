"""`previous/`, which holds a replicate's old result until `--forceall` has digested its replacement."""

import shutil

from wallcross.pipeline.replicate import RunPosition
from wallcross.storage.checkpoints import load_usable_checkpoint
from wallcross.storage.files import read_arrays_metadata, write_text
from wallcross.storage.paths import ReplicatePaths


def back_up_results(paths: ReplicatePaths, invocation_token: str) -> None:
    """Move a replicate's results to `previous/`, so that evolution restarts from generation 0.

    If an interrupted forced run has left a backup, the files of whichever run is further along are kept.

    Args:
        paths: The replicate's paths. The caller holds its lock.
        invocation_token: Identifies the invocation. Later calls with the same token do nothing, so that a
            retried job resumes.
    """
    backup = paths.previous
    token_path = backup.path / ".launch"
    if token_path.exists() and token_path.read_text() == invocation_token:
        return
    backup.path.mkdir(exist_ok=True)
    # The digest moves first, because it alone marks the replicate as finished.
    if paths.digest.exists():
        paths.digest.replace(backup.digest)

    replaces_backup = _read_stored_position(paths) >= _read_stored_position(backup)
    # The files that define the position move last, so that an interrupted call repeats its decision.
    state_paths = [*reversed(paths.checkpoints), paths.population]
    other_paths = set(paths.path.iterdir()) - {*state_paths, backup.path, paths.lock, paths.logs}
    for path in [*sorted(other_paths), *state_paths]:
        if not path.exists():
            continue
        backup_path = backup.path / path.name
        obsolete_path = backup_path if replaces_backup else path
        if obsolete_path.is_dir():
            shutil.rmtree(obsolete_path)
        if replaces_backup:
            path.replace(backup_path)
        else:
            path.unlink(missing_ok=True)
    write_text(token_path, invocation_token)


def _read_stored_position(paths: ReplicatePaths) -> RunPosition:
    positions = [RunPosition()]
    if paths.population.exists():
        positions.append(RunPosition.from_metadata(read_arrays_metadata(paths.population)))
    if checkpoint := load_usable_checkpoint(paths):
        positions.append(RunPosition.from_metadata(checkpoint.metadata))
    return max(positions)
