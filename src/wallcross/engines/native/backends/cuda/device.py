"""A GPU as the device of a job queue."""

import time

import numpy as np

from wallcross.engines.interface import DeviceError
from wallcross.engines.native.backends.cuda.driver import Gpu
from wallcross.engines.native.backends.cuda.layout import (
    CHUNK_FLOATS,
    FINISHED_COUNT,
    PARAMETER_CHUNKS,
    STATE_CHUNKS,
    THREAD_DTYPE,
)
from wallcross.engines.native.job_queue.queue import JobQueue
from wallcross.engines.native.physics.solver import MAX_ITERATIONS
from wallcross.engines.native.physics.state import MAX_SUBNETWORK_COUNT
from wallcross.robot.model import LEG_COUNT

# A new job waits for the next launch, and each launch leaves the GPU idle for some tens of microseconds.
_SLICE_NANOSECONDS = 2_000_000
STALL_TIMEOUT_SECONDS = 30.0  # of launches without a finished job. 1,000 steps take under 0.2 s
_MAX_POLL_SECONDS = 1.0  # a longer gap between polls, as after Ctrl-Z, is not the GPU's time
_CHUNK_BYTES = 4 * CHUNK_FLOATS


class CudaDevice:
    """A `Device` that launches the kernel for one time slice after another, while `queue` has jobs.

    Args:
        gpu: The GPU.
        queue: A queue with the layout of `get_interleaved_layout`.
        max_iterations: Pivoting iterations per LCP, after which the solver uses its fallback solution.
    """

    def __init__(self, gpu: Gpu, queue: JobQueue, *, max_iterations: int = MAX_ITERATIONS) -> None:
        self._gpu, self._queue = gpu, queue
        self._counters = np.zeros(2, np.int32)
        self._host_arrays = (
            queue.jobs,
            queue.parameters,
            queue.initial_states,
            queue.terminal_states,
            queue.statuses,
        )
        byte_counts = (
            self._counters.nbytes,
            len(queue.parameters) * LEG_COUNT * STATE_CHUNKS * _CHUNK_BYTES,
            # A robot reads as many subnetworks as any other in its warp, and discards those it lacks.
            (len(queue.parameters) + MAX_SUBNETWORK_COUNT) * LEG_COUNT * PARAMETER_CHUNKS * _CHUNK_BYTES,
            gpu.thread_count * THREAD_DTYPE.itemsize,
            gpu.thread_count * STATE_CHUNKS * _CHUNK_BYTES,
            gpu.thread_count * PARAMETER_CHUNKS * _CHUNK_BYTES,
        )
        self._allocations = list(map(gpu.allocate_memory, byte_counts))
        pointers = *map(gpu.map_host_memory, self._host_arrays), *self._allocations
        self._arguments = *pointers, len(queue.jobs), max_iterations, _SLICE_NANOSECONDS
        self._is_launched = self._has_failed = False
        self._poll_time, self._stalled_seconds = time.monotonic(), 0.0
        queue.set_robot_capacity(gpu.thread_count // LEG_COUNT)

    def advance(self) -> bool:
        try:
            if self._is_launched and not self._collect_launch():
                return True
            submitted_count = self._queue.get_submitted_count()
            if submitted_count != self._counters[FINISHED_COUNT]:
                self._gpu.launch_kernel([*self._arguments, submitted_count])
                self._is_launched = True
        except DeviceError:
            self._has_failed = True
            raise
        return self._is_launched

    def close(self) -> None:
        if self._has_failed:  # the driver would block on a stalled kernel, which can still write to the queue
            _FAILED_QUEUES.append(self._queue)
            return
        while self._is_launched and not self._collect_launch():
            pass
        for array in self._host_arrays:
            self._gpu.unmap_host_memory(array)
        for address in self._allocations:
            self._gpu.free_memory(address)

    def _collect_launch(self) -> bool:
        """Return whether the launch has ended, and if so update `_counters`."""
        previous_time, self._poll_time = self._poll_time, time.monotonic()
        self._stalled_seconds += min(self._poll_time - previous_time, _MAX_POLL_SECONDS)
        if not self._gpu.is_busy():
            previous_count, self._is_launched = self._counters[FINISHED_COUNT], False
            self._gpu.read_memory(self._allocations[0], self._counters)
            if self._counters[FINISHED_COUNT] != previous_count:
                self._stalled_seconds = 0.0
        if self._stalled_seconds > STALL_TIMEOUT_SECONDS:
            raise DeviceError(
                f"The GPU failed: the kernel on {self._gpu.name} finished no episode "
                f"in {STALL_TIMEOUT_SECONDS:g} s."
            )
        return not self._is_launched


_FAILED_QUEUES: list[JobQueue] = []  # kept allocated until the process ends
