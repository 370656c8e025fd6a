"""The CPU kernel for one batch of episodes. Its scheduling changes no result.

When too few episodes are requested to fill the lanes, the other lanes run episodes speculatively.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wallcross.engines.native.backends.cpu.episode_batch import (
    DONE,
    NO_EPISODE,
    RUNNING,
    SHARING_PREFIX,
    SUSPENDED,
    EpisodeBatch,
    get_prefix_episode,
)
from wallcross.engines.native.backends.cpu.lanes import clear_lane, load_lane, view_kernel_memory
from wallcross.engines.native.backends.cpu.speculation import predict_next_episode
from wallcross.engines.native.compiler.memory import count_trailing_zeros, read_lane, set_lane
from wallcross.engines.native.compiler.simd import extract_lane, jit_inline, jit_noinline, to_bitmask
from wallcross.engines.native.compiler.target import LANE_COUNT
from wallcross.engines.native.inputs import WALL_HEIGHT
from wallcross.engines.native.physics.episode import (
    NO_WALL,
    compute_terminal_state,
    step_simulation,
    store_terminal_state,
)
from wallcross.engines.native.physics.kinematics import update_geom_poses
from wallcross.engines.native.physics.state import Scratch, Workspace


class _Schedule(NamedTuple):
    lane_episodes: NDArray[np.int64]
    queue: NDArray[np.int64]  # requested episodes that wait for a lane
    counters: NDArray[np.int64]


_QUEUE_HEAD, _QUEUE_TAIL, _UNFINISHED_COUNT = range(3)


@jit_inline
def _enqueue_episode(schedule: _Schedule, episode: int) -> None:
    schedule.queue[schedule.counters[_QUEUE_TAIL]] = episode
    schedule.counters[_QUEUE_TAIL] += 1


@jit_noinline
def _update_prefix_demand(workspace: Workspace, batch: EpisodeBatch, lane: int, prefix_episode: int) -> None:
    """Set the highest wall that still depends on `prefix_episode`, and whether any dependent is requested."""
    fork_height, is_requested, first_episode = NO_WALL, False, prefix_episode + 1 - len(batch.cases)
    for episode in range(first_episode, prefix_episode):
        if batch.status[episode] == SHARING_PREFIX:
            fork_height = max(fork_height, batch.cases[episode - first_episode, WALL_HEIGHT])
            is_requested |= batch.is_requested[episode]
    set_lane(workspace.fork_height, 0, lane, fork_height)
    batch.is_requested[prefix_episode] = is_requested


@jit_noinline
def _load_episode(
    workspace: Workspace, batch: EpisodeBatch, schedule: _Schedule, lane: int, episode: int
) -> None:
    genome, column = divmod(episode, len(batch.cases))
    load_lane(workspace, lane, batch.states[episode], batch.parameters[genome], batch.cases[column])
    if episode == get_prefix_episode(batch, episode):
        _update_prefix_demand(workspace, batch, lane, episode)
    batch.status[episode], schedule.lane_episodes[lane] = RUNNING, episode


@jit_noinline
def _release_lane(workspace: Workspace, batch: EpisodeBatch, schedule: _Schedule, lane: int) -> None:
    episode = schedule.lane_episodes[lane]
    if episode != NO_EPISODE:
        read_lane(workspace.state, lane, batch.states[episode])
        if batch.status[episode] == RUNNING:
            batch.status[episode] = SUSPENDED
    schedule.lane_episodes[lane] = NO_EPISODE
    clear_lane(workspace, lane)


@jit_noinline
def _fork_episodes(
    workspace: Workspace, batch: EpisodeBatch, schedule: _Schedule, lane: int, clearance: float
) -> None:
    prefix_episode = schedule.lane_episodes[lane]
    first_episode = prefix_episode + 1 - len(batch.cases)
    for episode in range(first_episode, prefix_episode):
        if (
            batch.status[episode] == SHARING_PREFIX
            and clearance <= batch.cases[episode - first_episode, WALL_HEIGHT]
        ):
            read_lane(workspace.state, lane, batch.states[episode])
            batch.status[episode] = SUSPENDED
            if batch.is_requested[episode]:
                _enqueue_episode(schedule, episode)
    _update_prefix_demand(workspace, batch, lane, prefix_episode)
    if not batch.is_requested[prefix_episode]:
        _release_lane(workspace, batch, schedule, lane)


@jit_noinline
def _finish_episode(
    workspace: Workspace, batch: EpisodeBatch, schedule: _Schedule, lane: int, diverged_lanes: int
) -> None:
    episode, terminal = schedule.lane_episodes[lane], compute_terminal_state(workspace, diverged_lanes)
    is_prefix = episode == get_prefix_episode(batch, episode)
    for ended in range(episode + 1 - len(batch.cases) if is_prefix else episode, episode + 1):
        if ended == episode or batch.status[ended] == SHARING_PREFIX:
            store_terminal_state(terminal, lane, batch.terminal_states[ended])
            batch.status[ended] = DONE
            schedule.counters[_UNFINISHED_COUNT] -= batch.is_requested[ended] and not (
                is_prefix and ended == episode
            )
    _release_lane(workspace, batch, schedule, lane)


@jit_noinline
def _assign_lanes(
    workspace: Workspace, batch: EpisodeBatch, schedule: _Schedule, requested: NDArray[np.int64]
) -> None:
    """Give queued episodes the idle lanes and then the speculative ones. Speculate in those that remain."""
    for may_evict in (False, True):
        for lane in range(LANE_COUNT):
            episode = schedule.lane_episodes[lane]
            is_available = episode == NO_EPISODE or (may_evict and not batch.is_requested[episode])
            if is_available and schedule.counters[_QUEUE_HEAD] < schedule.counters[_QUEUE_TAIL]:
                if episode != NO_EPISODE:
                    _release_lane(workspace, batch, schedule, lane)
                _load_episode(
                    workspace, batch, schedule, lane, schedule.queue[schedule.counters[_QUEUE_HEAD]]
                )
                schedule.counters[_QUEUE_HEAD] += 1
    for lane in range(LANE_COUNT):
        if schedule.lane_episodes[lane] == NO_EPISODE:
            episode = predict_next_episode(batch, requested)
            if episode == NO_EPISODE:
                break
            _load_episode(workspace, batch, schedule, lane, episode)


@jit_inline
def _run_lanes(
    workspace: Workspace,
    scratch: Scratch,
    batch: EpisodeBatch,
    schedule: _Schedule,
    requested: NDArray[np.int64],
    max_iterations: int,
    max_steps: int,
) -> None:
    for lane in range(LANE_COUNT):
        _release_lane(workspace, batch, schedule, lane)
    step_count, must_assign = 0, True
    while schedule.counters[_UNFINISHED_COUNT] and step_count < max_steps:
        if must_assign:
            _assign_lanes(workspace, batch, schedule, requested)
        clearance = update_geom_poses(workspace, scratch)
        forking_lanes = to_bitmask(clearance <= workspace.fork_height[0])
        must_assign = forking_lanes != 0
        while forking_lanes:
            lane = count_trailing_zeros(forking_lanes)
            forking_lanes &= forking_lanes - 1
            _fork_episodes(workspace, batch, schedule, lane, extract_lane(clearance, lane))
        if must_assign:
            continue

        ended_lanes, diverged_lanes = step_simulation(
            workspace, scratch, workspace.extra_networks, max_iterations
        )
        step_count += 1
        must_assign = ended_lanes != 0
        while ended_lanes:
            lane = count_trailing_zeros(ended_lanes)
            ended_lanes &= ended_lanes - 1
            _finish_episode(workspace, batch, schedule, lane, diverged_lanes)
    for lane in range(LANE_COUNT):
        _release_lane(workspace, batch, schedule, lane)


def run_episodes(
    memory: NDArray[np.float32],
    batch: EpisodeBatch,
    requested: NDArray[np.int64],
    max_iterations: int,
    max_steps: int,
) -> None:
    """Finish the `requested` episodes, or stop after `max_steps`. Unfinished episodes are left SUSPENDED."""
    queue = np.empty(2 * len(requested), np.int64)
    schedule = _Schedule(np.full(LANE_COUNT, NO_EPISODE), queue, np.zeros(3, np.int64))
    for episode in requested:
        if batch.status[episode] != DONE and not batch.is_requested[episode]:
            batch.is_requested[episode] = True
            schedule.counters[_UNFINISHED_COUNT] += 1
            prefix_episode = get_prefix_episode(batch, episode)
            if batch.status[episode] == SUSPENDED:
                _enqueue_episode(schedule, episode)
            elif not batch.is_requested[prefix_episode]:
                batch.is_requested[prefix_episode] = True
                _enqueue_episode(schedule, prefix_episode)
    view = view_kernel_memory(memory)
    _run_lanes(view.workspace, view.scratch, batch, schedule, requested, max_iterations, max_steps)
    for episode in requested:
        batch.is_requested[episode] = batch.is_requested[get_prefix_episode(batch, episode)] = False
