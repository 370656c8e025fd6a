"""The status of a study's replicates. It needs only the study's directory, so any node can compute it."""

import socket
import time
from statistics import fmean
from typing import Literal, NamedTuple

import psutil

from wallcross.config.manifest import Invocation
from wallcross.errors import WallcrossError
from wallcross.pipeline.job_status import read_job_statuses
from wallcross.pipeline.replicate import Replicate, RunPosition
from wallcross.pipeline.staleness import STAGES, get_pending_stages
from wallcross.storage.files import read_json
from wallcross.storage.progress import Progress, read_progress

State = Literal["waiting", "running", "done", "failed"]
STATES: tuple[State, ...] = ("waiting", "running", "done", "failed")

# After this time without a heartbeat, a job on another host counts as killed. NFS can lag by a minute.
_HEARTBEAT_TIMEOUT_SECONDS = 120
_KILLED_MESSAGE = "its job was killed"


class Status(NamedTuple):
    """The status of one replicate."""

    replicate: Replicate
    state: State
    generation: int = 0
    progress_fraction: float = 0.0  # of its evolution
    cpu_seconds: float = 0.0
    remaining_seconds: float | None = None  # of its evolution, while that is running
    message: str = ""


def get_replicate_status(replicate: Replicate, invocation: Invocation | None) -> Status:
    """Return the status of `replicate`. A conflicting or corrupt result counts as a failure.

    Args:
        replicate: The replicate to inspect.
        invocation: The study's latest invocation, or None if it has not been started.
    """
    progress = read_progress(replicate.paths)
    try:
        stages = get_pending_stages(replicate)
    except WallcrossError as error:
        return Status(replicate, "failed", message=str(error))
    status = Status(replicate, "waiting", cpu_seconds=progress.cpu_seconds if progress else 0.0)
    if "digest" not in stages:
        generation = RunPosition.from_metadata(read_json(replicate.paths.digest)).generations
        return status._replace(state="done", generation=generation, progress_fraction=1)
    if progress:
        fraction = RunPosition(progress.generation, progress.episodes).get_progress_fraction(
            replicate.settings
        )
        status = status._replace(generation=progress.generation, progress_fraction=min(1.0, fraction))
        if progress.running and _is_evolving(progress):
            return status._replace(state="running", remaining_seconds=progress.seconds_left)

    # A live invocation retries whatever failed before it started.
    live_since = invocation.started if invocation and _is_alive(invocation.host, invocation.process) else None
    failure_time, message = max(_list_failures(replicate, progress), default=(0.0, ""))
    if message and failure_time >= (live_since or 0):
        return status._replace(state="failed", message=message)
    if "evolve" not in stages:
        next_stage = next(stage for stage in STAGES if stage in stages)
        return status._replace(
            state="running" if live_since else "waiting", progress_fraction=1, message=f"next: {next_stage}"
        )
    return status


def estimate_remaining_cpu_seconds(statuses: list[Status]) -> float | None:
    """Estimate the CPU seconds of evolution that `statuses` still need.

    Returns:
        An estimate from each treatment's mean time per replicate so far, or from the study's mean for a
        treatment that has not started. None if no replicate has made progress.
    """
    seconds_per_replicate: dict[str, list[float]] = {}
    for status in statuses:
        if status.progress_fraction and status.cpu_seconds:
            # A running job's own estimate excludes its start-up time, which dominates early on.
            if status.remaining_seconds is not None and status.progress_fraction < 1:
                seconds = status.remaining_seconds / (1 - status.progress_fraction)
            else:
                seconds = status.cpu_seconds / status.progress_fraction
            seconds_per_replicate.setdefault(status.replicate.treatment.name, []).append(seconds)
    if not seconds_per_replicate:
        return None
    treatment_means = {name: fmean(values) for name, values in seconds_per_replicate.items()}
    study_mean = fmean(treatment_means.values())
    return sum(
        (1 - status.progress_fraction) * treatment_means.get(status.replicate.treatment.name, study_mean)
        for status in statuses
    )


def _list_failures(replicate: Replicate, progress: Progress | None) -> list[tuple[float, str]]:
    """Return the time and message of each failure."""
    failures = [(progress.updated, _KILLED_MESSAGE)] if progress and progress.running else []
    for job in read_job_statuses(replicate.paths.logs):
        if job.state == "failed":
            failures.append((job.updated, f"{job.error} ({job.log})"))
        elif (
            job.state == "running"
            and job.host == socket.gethostname()
            and not _is_alive(job.host, job.process)
        ):
            failures.append((job.updated, _KILLED_MESSAGE))
    return failures


def _is_evolving(progress: Progress) -> bool:
    if progress.host == socket.gethostname():
        return _is_alive(progress.host, progress.process)
    return time.time() - progress.updated < _HEARTBEAT_TIMEOUT_SECONDS + 3 * progress.quiet_seconds


def _is_alive(host: str, process_id: int) -> bool:
    """Return false for any process on another host, which cannot be inspected."""
    try:
        return host == socket.gethostname() and psutil.Process(process_id).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
