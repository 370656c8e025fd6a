"""The shared memory of a job queue."""

import mmap
import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from wallcross.engines.native.inputs import Layout
from wallcross.engines.native.job_queue.planning import compile_planner
from wallcross.engines.native.job_queue.protocol import JOB_DTYPE
from wallcross.robot.outcome import TERMINAL_STATE_DTYPE
from wallcross.robot.terrain import HEIGHT_COUNT

_MAX_RING_SIZE = 1 << 21
_MIN_GENOME_CAPACITY = 64
_MAX_GENOME_COUNT = 1 << 16  # over all clients. It bounds a queue to about 650 MB
# Episodes end at different times, so a device stays full only if more are submitted than it can hold.
_OVERSUBSCRIPTION = 1.5
_SUBMITTED_COUNT, _ACTIVE_CLIENT_COUNT, _ROBOT_CAPACITY = range(3)


class Device(Protocol):
    """A processor that runs the jobs of one queue."""

    def advance(self) -> bool:
        """Make progress for at most a few milliseconds. Return false if there was nothing to do.

        Raises:
            DeviceError: The device has failed.
        """

    def close(self) -> None:
        """Release the device's memory."""


class JobQueue:
    """A queue with one slot per client. Processes that are forked after its creation share it.

    Args:
        client_count: The number of slots.
        genome_count: The largest batch that a client is expected to open, times its model's
            `subnetwork_count`. A larger one runs in blocks.
        layout: The device's layout of `parameters` and `initial_states`.
    """

    def __init__(self, client_count: int, genome_count: int, layout: Layout) -> None:
        self.layout, self.planner = layout, compile_planner()
        self.genome_capacity = max(_MIN_GENOME_CAPACITY, min(genome_count, _MAX_GENOME_COUNT // client_count))
        self.episode_capacity = self.genome_capacity * HEIGHT_COUNT
        result_count = client_count * self.episode_capacity
        ring_size = min(_MAX_RING_SIZE, 2 << result_count.bit_length())
        # A device can finish all pending jobs before it reads the oldest, so only half the ring is pending.
        self.max_client_jobs = ring_size // (2 * client_count)
        self.jobs = _allocate_shared(ring_size, JOB_DTYPE)
        row_count, (parameter_count, state_size) = client_count * self.genome_capacity, map(len, layout)
        self.parameters = _allocate_shared(row_count * parameter_count, np.float32).reshape(row_count, -1)
        self.initial_states = _allocate_shared(client_count * state_size, np.float32).reshape(-1, state_size)
        self.terminal_states = _allocate_shared(result_count, TERMINAL_STATE_DTYPE)
        self.statuses = _allocate_shared(result_count, np.int32)
        self._counters = _allocate_shared(3, np.int32)
        self._lock = multiprocessing.get_context("fork").Lock()

    def submit_jobs(self, jobs: NDArray[np.void]) -> None:
        """Append `jobs` to the ring, and release them with all that this process has written before."""
        with self._lock:
            self.planner.append_jobs(self.jobs, jobs, self._counters, _SUBMITTED_COUNT)

    def get_submitted_count(self) -> int:
        """Return the next ticket, and acquire the jobs before it."""
        return self.planner.read_counter(self._counters, _SUBMITTED_COUNT)

    def set_robot_capacity(self, robot_count: int) -> None:
        """Record how many episodes the device simulates at a time."""
        self._counters[_ROBOT_CAPACITY] = robot_count

    def get_client_budget(self) -> int:
        """Return the number of jobs per active client that fills the device."""
        _, client_count, robot_capacity = self._counters.tolist()
        return int(_OVERSUBSCRIPTION * robot_capacity / max(1, client_count))

    @contextmanager
    def count_active_client(self) -> Iterator[None]:
        """Include one more client in `get_client_budget` during the block."""
        with self._lock:
            self._counters[_ACTIVE_CLIENT_COUNT] += 1
        try:
            yield
        finally:
            with self._lock:
                self._counters[_ACTIVE_CLIENT_COUNT] -= 1


def _allocate_shared(count: int, dtype: DTypeLike) -> NDArray[Any]:
    return np.frombuffer(mmap.mmap(-1, count * np.dtype(dtype).itemsize), dtype)
