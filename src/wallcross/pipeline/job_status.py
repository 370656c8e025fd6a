"""A job's status file, `<job>.status.json` beside its log, which `wallcross status` reads."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from wallcross.errors import WallcrossError
from wallcross.storage.files import read_json, write_json

_SUFFIX = ".status.json"

JobState = Literal["running", "succeeded", "failed"]


class SupersededError(WallcrossError):
    """The study was started again, and a newer job now owns this job's files."""


class JobStatus(NamedTuple):
    """The contents of a status file. The field names are the stored keys."""

    state: JobState  # remains "running" if the job was killed
    error: str | None
    log: str
    updated: float  # Unix time
    host: str
    process: int


@contextmanager
def record_job_status(log_path: Path) -> Iterator[None]:
    """Record in the status file beside `log_path` that the block is running, and then its outcome."""

    def write_status(state: JobState, error: str | None = None) -> None:
        status = JobStatus(state, error, str(log_path), time.time(), socket.gethostname(), os.getpid())
        with suppress(WallcrossError):  # a write error must not fail the job or mask its error
            write_json(log_path.with_suffix(_SUFFIX), status._asdict())

    write_status("running")
    try:
        yield
    except SupersededError:
        raise
    except (Exception, KeyboardInterrupt) as error:
        write_status("failed", format_error(error))
        raise
    write_status("succeeded")


def read_job_statuses(log_directory: Path) -> list[JobStatus]:
    """Return the status of each job that logs to `log_directory`. Corrupt status files are skipped."""
    statuses = []
    for path in log_directory.glob(f"[!.]*{_SUFFIX}"):
        with suppress(WallcrossError, KeyError):
            stored = read_json(path)
            statuses.append(JobStatus(*(stored[name] for name in JobStatus._fields)))
    return statuses


def format_error(error: BaseException) -> str:
    """Return the message of `error` on one line, or the name of its type if it has no message."""
    return " ".join(str(error).split()) or type(error).__name__
