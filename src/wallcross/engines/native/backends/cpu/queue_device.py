"""One CPU core as the device of a job queue, which fills its lanes from several clients."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numba import from_dtype, types
from numpy.typing import NDArray

from wallcross.engines.native.backends.cpu.engine import compile_cpu_kernel
from wallcross.engines.native.backends.cpu.lanes import (
    PARAMETER_COUNT,
    KernelMemory,
    clear_lane,
    load_lane,
    view_kernel_memory,
)
from wallcross.engines.native.compiler.memory import (
    allocate_struct,
    count_trailing_zeros,
    read_lane,
    set_lane,
)
from wallcross.engines.native.compiler.simd import jit_noinline, to_bitmask
from wallcross.engines.native.compiler.target import LANE_COUNT
from wallcross.engines.native.inputs import Float32Array
from wallcross.engines.native.job_queue.protocol import (
    DONE,
    DONE_WITH_CHECKPOINT,
    JOB_DTYPE,
    count_jobs_between,
)
from wallcross.engines.native.job_queue.queue import JobQueue
from wallcross.engines.native.physics.episode import (
    NO_WALL,
    compute_terminal_state,
    step_simulation,
    store_terminal_state,
)
from wallcross.engines.native.physics.kinematics import update_geom_poses
from wallcross.engines.native.physics.solver import MAX_ITERATIONS
from wallcross.engines.native.physics.state import Workspace
from wallcross.robot.outcome import TERMINAL_STATE_DTYPE

_MAX_STEPS_PER_CALL = 2000
_IDLE = -1
_LANE_DTYPE = np.dtype([("genome_index", np.int32), ("result_index", np.int32), ("final_status", np.int32)])


@jit_noinline
def _start_job(
    workspace: Workspace,
    lane: int,
    job: np.record,
    parameters: Float32Array,
    initial_states: Float32Array,
    checkpoints: Float32Array,
) -> None:
    state = checkpoints[job.genome_index] if job.from_checkpoint else initial_states[job.client_index]
    load_lane(workspace, lane, state, parameters[job.genome_index * PARAMETER_COUNT :], job.case)
    set_lane(workspace.fork_height, 0, lane, job.fork_height)


def run_queued_jobs(
    memory: Float32Array,
    lanes: NDArray[np.void],
    checkpoints: Float32Array,
    jobs: NDArray[np.void],
    parameters: Float32Array,
    initial_states: Float32Array,
    terminal_states: NDArray[np.void],
    statuses: NDArray[np.int32],
    ticket: int,
    submitted_count: int,
) -> int:
    """Run jobs from `ticket` on, until a lane finds no job after a result. Return the next ticket."""
    view = view_kernel_memory(memory)
    workspace, scratch, has_result = view.workspace, view.scratch, False
    for _ in range(_MAX_STEPS_PER_CALL):
        idle_count = 0
        for lane in range(LANE_COUNT):
            if lanes[lane].result_index != _IDLE:
                continue
            if count_jobs_between(ticket, submitted_count) > 0:
                job, ticket = jobs[ticket & len(jobs) - 1], ticket + 1
                _start_job(workspace, lane, job, parameters, initial_states, checkpoints)
                lanes[lane].genome_index, lanes[lane].result_index = job.genome_index, job.result_index
                lanes[lane].final_status = DONE
            else:
                clear_lane(workspace, lane)
                idle_count += 1
        if idle_count == LANE_COUNT or (idle_count and has_result):
            break

        forking_lanes = to_bitmask(update_geom_poses(workspace, scratch) <= workspace.fork_height[0])
        while forking_lanes:
            lane = count_trailing_zeros(forking_lanes)
            forking_lanes &= forking_lanes - 1
            read_lane(workspace.state, lane, checkpoints[lanes[lane].genome_index])
            set_lane(workspace.fork_height, 0, lane, NO_WALL)
            lanes[lane].final_status = DONE_WITH_CHECKPOINT
        ended_lanes, diverged_lanes = step_simulation(
            workspace, scratch, workspace.extra_networks, MAX_ITERATIONS
        )
        while ended_lanes:
            lane = count_trailing_zeros(ended_lanes)
            ended_lanes &= ended_lanes - 1
            result_index, terminal = (
                lanes[lane].result_index,
                compute_terminal_state(workspace, diverged_lanes),
            )
            store_terminal_state(terminal, lane, terminal_states[result_index])
            statuses[result_index], lanes[lane].result_index, has_result = (
                lanes[lane].final_status,
                _IDLE,
                True,
            )
    return ticket


@cache
def compile_queue_kernel() -> Callable[..., int]:
    """Compile `run_queued_jobs`, or load it from the cache."""
    lanes, jobs, terminal_states = (
        from_dtype(dtype)[::1] for dtype in (_LANE_DTYPE, JOB_DTYPE, TERMINAL_STATE_DTYPE)
    )
    matrix, index = types.float32[:, ::1], types.int64
    signature = (
        types.float32[::1],
        lanes,
        matrix,
        jobs,
        types.float32[::1],
        matrix,
        terminal_states,
        types.int32[::1],
        index,
        index,
    )
    return compile_cpu_kernel(run_queued_jobs, signature, "engines/native/job_queue/protocol.py")


class CpuDevice:
    """A `Device` that simulates on the calling thread. The clients of `queue` must be on that thread too."""

    def __init__(self, queue: JobQueue) -> None:
        self._queue, self._kernel, self._ticket = queue, compile_queue_kernel(), 0
        self._memory = allocate_struct(KernelMemory)
        self._lanes = np.full(LANE_COUNT, _IDLE, _LANE_DTYPE)
        self._checkpoints = np.empty((len(queue.parameters), len(queue.layout.state_order)), np.float32)
        queue.set_robot_capacity(LANE_COUNT)

    def advance(self) -> bool:
        queue = self._queue
        arrays = (
            queue.jobs,
            queue.parameters.ravel(),
            queue.initial_states,
            queue.terminal_states,
            queue.statuses,
        )
        self._ticket = self._kernel(
            self._memory, self._lanes, self._checkpoints, *arrays, self._ticket, queue.get_submitted_count()
        )
        return True

    def close(self) -> None:
        pass
