"""Progress reporting for an evolution job, to `progress.json` and to its log."""

import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from logging import Logger

from wallcross.errors import WallcrossError
from wallcross.pipeline.machine import get_machine_info
from wallcross.pipeline.replicate import Replicate, RunPosition
from wallcross.storage.files import write_json
from wallcross.storage.progress import Progress, read_cpu_seconds

_LOG_INTERVAL_SECONDS = 20


def format_duration(seconds: float) -> str:
    """Format `seconds` as H:MM:SS."""
    return str(timedelta(seconds=round(seconds)))


class ProgressMeter:
    """A context manager that keeps `progress.json` current during one job and logs the remaining time.

    Args:
        replicate: The replicate that the job evolves.
        position: The position from which the job starts.
        logger: Receives the progress messages.
        cpu_clock: Returns the CPU seconds that this job has spent on `replicate`.
        device: The device to record in the machine information.
        write_interval: Seconds after a write until `is_write_due` returns true.
    """

    def __init__(
        self,
        replicate: Replicate,
        position: RunPosition,
        *,
        logger: Logger,
        cpu_clock: Callable[[], float],
        device: str,
        write_interval: float,
    ) -> None:
        self._replicate, self._position, self._logger = replicate, position, logger
        self._cpu_clock, self._write_interval = cpu_clock, write_interval
        self._previous_cpu_seconds = (
            (read_cpu_seconds(replicate.paths) or 0.0) if position.generations else 0.0
        )
        self._initial_fraction = position.get_progress_fraction(replicate.settings)
        self._start_time = self._write_time = self._log_time = time.monotonic()
        self._max_heartbeat_interval = 0.0
        self._is_disabled = False
        self._machine = get_machine_info(device)

    def __enter__(self) -> None:
        self._write(running=True)
        if self._position.generations:
            self._logger.info("%s: resuming after generation %d", self._replicate, self._position.generations)

    def __exit__(self, *_: object) -> None:
        if not self._is_disabled:
            with suppress(WallcrossError):  # a write error must not mask the error that ended the job
                self._write(running=False)

    def disable(self) -> None:
        """Skip the write on exit, because `progress.json` now belongs to another job."""
        self._is_disabled = True

    def is_write_due(self) -> bool:
        """Return whether `write_interval` has elapsed since the last write."""
        return time.monotonic() - self._write_time >= self._write_interval

    def update(self, position: RunPosition) -> None:
        """Write `position` to `progress.json`, and log it unless one was logged recently."""
        self._position = position
        remaining_seconds = self._write(running=True).seconds_left
        if remaining_seconds and self._write_time - self._log_time >= _LOG_INTERVAL_SECONDS:
            self._log_time = self._write_time
            self._logger.info(
                "%s: generation %d, %.0f%%, %s left",
                self._replicate,
                position.generations,
                100 * position.get_progress_fraction(self._replicate.settings),
                format_duration(remaining_seconds),
            )

    def _write(self, *, running: bool) -> Progress:
        now = time.monotonic()
        self._max_heartbeat_interval = max(self._max_heartbeat_interval, now - self._write_time)
        self._write_time = now
        fraction = min(1.0, self._position.get_progress_fraction(self._replicate.settings))
        job_fraction = fraction - self._initial_fraction
        elapsed_seconds = now - self._start_time
        progress = Progress(
            generation=self._position.generations,
            episodes=self._position.episodes,
            cpu_seconds=self._previous_cpu_seconds + self._cpu_clock(),
            seconds_left=(1 - fraction) * elapsed_seconds / job_fraction if job_fraction > 0 else None,
            running=running,
            updated=time.time(),
            quiet_seconds=max(self._max_heartbeat_interval, self._write_interval),
            host=socket.gethostname(),
            process=os.getpid(),
            machine=self._machine,
        )
        write_json(self._replicate.paths.progress, progress._asdict())
        return progress
