"""The CUDA kernel: every robot takes jobs from the queue and steps them, for one time slice.

A launch ends at its deadline, or as soon as no job is left, and the next launch resumes its episodes. So no
launch holds the GPU for long, and the launch itself orders the host's writes before the kernel's reads.
"""

from typing import Any

import numpy as np

from wallcross.engines.native.backends.cuda.intrinsics import (
    WARP_SIZE,
    load_struct,
    make_struct_allocator,
    read_block_index,
    read_nanoseconds,
    read_thread_index,
    store_struct,
    synchronize_warp,
    view_array,
)
from wallcross.engines.native.backends.cuda.layout import (
    AWAITS_JOB,
    BLOCK_SIZE,
    FINISHED_COUNT,
    NEEDS_TICKET,
    NEXT_TICKET,
    PARAMETER_CHUNKS,
    RUNNING,
    STATE_CHUNKS,
    THREAD_DTYPE,
)
from wallcross.engines.native.compiler.atomics import fetch_and_increment, store_release
from wallcross.engines.native.compiler.memory import fill_lane, write_lane
from wallcross.engines.native.compiler.simd import broadcast, extract_lane, jit_inline, to_bitmask
from wallcross.engines.native.job_queue.protocol import (
    CASE_SIZE,
    DONE,
    DONE_WITH_CHECKPOINT,
    JOB_DTYPE,
    count_jobs_between,
)
from wallcross.engines.native.physics.episode import (
    NO_WALL,
    compute_terminal_state,
    step_simulation,
    store_terminal_state,
)
from wallcross.engines.native.physics.kinematics import update_geom_poses
from wallcross.engines.native.physics.state import Scratch, Workspace
from wallcross.engines.native.primitives import any_in_warp, get_leg_index, merge_robot_threads, read_from_leg
from wallcross.robot.model import LEG_COUNT
from wallcross.robot.outcome import TERMINAL_STATE_DTYPE

_allocate_workspace, _allocate_scratch = make_struct_allocator(Workspace), make_struct_allocator(Scratch)


@jit_inline
def _get_row_chunk(row_index: int, chunk_count: int) -> int:
    """Return this thread's first chunk in an array of [row][chunk][leg]."""
    return row_index * chunk_count * LEG_COUNT + get_leg_index(0)


@jit_inline
def _get_thread_chunk(thread_index: int, chunk_count: int) -> int:
    """Return this thread's first chunk in an array of [warp][chunk][thread]."""
    return (thread_index & -WARP_SIZE) * chunk_count + (thread_index & WARP_SIZE - 1)


def run_jobs(
    job_memory: Any,
    parameter_memory: Any,
    initial_state_memory: Any,
    terminal_state_memory: Any,
    status_memory: Any,
    counter_memory: Any,
    checkpoint_memory: Any,
    subnetwork_memory: Any,
    thread_memory: Any,
    thread_state_memory: Any,
    thread_parameter_memory: Any,
    ring_size: int,
    max_iterations: int,
    slice_nanoseconds: int,
    submitted_count: int,
) -> None:
    """Run one thread of a launch. The first five pointers are the queue's, and the rest are on the device."""
    deadline = read_nanoseconds() + slice_nanoseconds
    jobs = view_array(job_memory, JOB_DTYPE)
    terminal_states = view_array(terminal_state_memory, TERMINAL_STATE_DTYPE)
    statuses, counters = view_array(status_memory, np.int32), view_array(counter_memory, np.int32)
    thread_index = read_block_index() * BLOCK_SIZE + read_thread_index()
    thread, is_leader = view_array(thread_memory, THREAD_DTYPE)[thread_index], get_leg_index(0) == 0
    state_chunk = _get_thread_chunk(thread_index, STATE_CHUNKS)
    parameter_chunk = _get_thread_chunk(thread_index, PARAMETER_CHUNKS)

    workspace, scratch = _allocate_workspace(), _allocate_scratch()
    phase, ticket = thread.phase, thread.ticket
    load_struct(workspace.state, thread_state_memory, state_chunk, WARP_SIZE)
    workspace.fork_height[0] = broadcast(thread.fork_height)
    while True:
        if any_in_warp(phase == NEEDS_TICKET):
            new_ticket = np.int32(0)
            if phase == NEEDS_TICKET and is_leader:
                new_ticket = fetch_and_increment(counters, NEXT_TICKET)
            new_ticket = read_from_leg(new_ticket, 0)
            if phase == NEEDS_TICKET:
                phase, ticket = np.int32(AWAITS_JOB), new_ticket
                fill_lane(workspace.state, 0, np.nan)  # collides with nothing, so gives the solver no work
        if phase == AWAITS_JOB and count_jobs_between(ticket, submitted_count) > 0:
            job, phase = jobs[ticket & ring_size - 1], np.int32(RUNNING)
            genome_index, from_checkpoint, client_index = (
                job.genome_index,
                job.from_checkpoint,
                job.client_index,
            )
            result_index, fork_height = job.result_index, job.fork_height
            for field in range(CASE_SIZE):
                thread.case[field] = job.case[field]
            thread.genome_index, thread.result_index, thread.final_status = genome_index, result_index, DONE
            thread.fork_height, workspace.fork_height[0] = fork_height, broadcast(fork_height)
            # The queue is in host memory, so the parameters are copied to the device once per job.
            parameters = workspace.parameters
            load_struct(
                parameters, parameter_memory, _get_row_chunk(genome_index, PARAMETER_CHUNKS), LEG_COUNT
            )
            store_struct(parameters, thread_parameter_memory, parameter_chunk, WARP_SIZE)
            for index in range(1, int(extract_lane(parameters.constants.subnetwork_count, 0))):
                chunk = _get_row_chunk(genome_index + index, PARAMETER_CHUNKS)
                load_struct(parameters.subnetwork, parameter_memory, chunk, LEG_COUNT)
                store_struct(parameters.subnetwork, subnetwork_memory, chunk, LEG_COUNT)
            if from_checkpoint:
                state_memory, state_row = checkpoint_memory, genome_index
            else:
                state_memory, state_row = initial_state_memory, client_index
            load_struct(workspace.state, state_memory, _get_row_chunk(state_row, STATE_CHUNKS), LEG_COUNT)
        if not any_in_warp(phase == RUNNING):
            break

        # Reloading the parameters and the case on every step leaves their registers to the solver.
        load_struct(workspace.parameters, thread_parameter_memory, parameter_chunk, WARP_SIZE)
        write_lane(workspace.case, 0, thread.case)
        if merge_robot_threads(to_bitmask(update_geom_poses(workspace, scratch) <= workspace.fork_height[0])):
            store_struct(
                workspace.state,
                checkpoint_memory,
                _get_row_chunk(thread.genome_index, STATE_CHUNKS),
                LEG_COUNT,
            )
            thread.final_status, thread.fork_height = DONE_WITH_CHECKPOINT, NO_WALL
            workspace.fork_height[0] = broadcast(NO_WALL)
        first_chunk = _get_row_chunk(thread.genome_index, PARAMETER_CHUNKS)
        extra_networks = subnetwork_memory, first_chunk, PARAMETER_CHUNKS * LEG_COUNT
        has_ended, has_diverged = step_simulation(workspace, scratch, extra_networks, max_iterations)
        if any_in_warp(has_ended):
            terminal = compute_terminal_state(workspace, has_diverged)
            synchronize_warp()  # so that the leader's release covers the other threads' checkpoint
            if has_ended and is_leader:
                store_terminal_state(terminal, 0, terminal_states[thread.result_index])
                store_release(statuses, thread.result_index, thread.final_status)
                fetch_and_increment(counters, FINISHED_COUNT)
            if has_ended:
                phase = np.int32(NEEDS_TICKET)
        if any_in_warp(read_nanoseconds() >= deadline):
            break
    thread.phase, thread.ticket = phase, ticket
    store_struct(workspace.state, thread_state_memory, state_chunk, WARP_SIZE)
