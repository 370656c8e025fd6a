"""`progress.json`: the position and cost of a replicate's evolution. No result depends on it."""

from typing import NamedTuple

from wallcross.errors import WallcrossError
from wallcross.storage.files import read_json
from wallcross.storage.paths import ReplicatePaths


class Progress(NamedTuple):
    """The contents of `progress.json`. The field names are the stored keys."""

    generation: int
    episodes: int
    cpu_seconds: float  # summed over all of the replicate's evolution jobs
    seconds_left: float | None  # estimated wall time until evolution finishes
    running: bool  # remains true if the job was killed
    updated: float  # Unix time of the last write
    quiet_seconds: float  # the longest interval between two writes by the job
    host: str
    process: int
    machine: dict[str, str] | None = None  # of the last job; older files have no "device" key


def read_progress(paths: ReplicatePaths) -> Progress | None:
    """Return the replicate's progress, or None if `progress.json` is missing or corrupt."""
    try:
        stored = read_json(paths.progress)
        return Progress(**{name: stored[name] for name in Progress._fields if name in stored})
    except WallcrossError, TypeError:
        return None


def read_cpu_seconds(paths: ReplicatePaths) -> float | None:
    """Return the CPU time of the replicate's evolution, or None if `progress.json` is missing or corrupt."""
    progress = read_progress(paths)
    return progress.cpu_seconds if progress else None
