"""The compiled part of a client: which jobs to submit for a request. It changes no result."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types
from numpy.typing import NDArray

from wallcross.engines.interface import IndexArray
from wallcross.engines.native.compiler.atomics import load_acquire, store_release
from wallcross.engines.native.inputs import WALL_HEIGHT, WALL_X
from wallcross.engines.native.job_queue.protocol import (
    CASE_SIZE,
    DONE,
    DONE_WITH_CHECKPOINT,
    JOB_DTYPE,
    NOT_SUBMITTED,
    PENDING,
)
from wallcross.jit_cache import compile_cached
from wallcross.robot.outcome import TERMINAL_STATE_DTYPE

NO_EPISODE = -1

_SOURCES = (
    "engines/native/compiler/atomics.py",
    "engines/native/job_queue/planning.py",
    "engines/native/job_queue/protocol.py",
    "engines/native/inputs.py",
    "robot/model.py",
    "robot/outcome.py",
)


def plan_jobs(
    requested: IndexArray,
    cases: NDArray[np.float32],
    prefix_episodes: IndexArray,
    statuses: NDArray[np.int32],
    terminal_states: NDArray[np.void],
    client_index: int,
    first_genome_index: int,
    rows_per_genome: int,
    first_result_index: int,
    budget: int,
    jobs: Any,
    awaited: IndexArray,
) -> tuple[int, int]:
    """Create the jobs that the `requested` episodes need next, and mark them PENDING.

    An episode's index is genome * len(cases) + column. A lazy selector takes the columns in order, so
    any `budget` beyond the request is spent speculatively on the next columns of the same genomes.

    Args:
        prefix_episodes: For each genome, the episode that saves its checkpoint, or NO_EPISODE. Updated.
        jobs: Receives the jobs. Its length is the limit on pending jobs.
        awaited: Receives the episodes that must finish before the next call.

    Returns:
        The lengths used of `jobs` and `awaited`. Both are 0 once all requested episodes are done.
    """
    column_count, fork_height = len(cases), cases[:, WALL_HEIGHT].max()
    max_job_count = len(jobs)
    for index in range(len(statuses)):
        max_job_count -= statuses[index] == PENDING
    job_count = awaited_count = 0
    for column_offset in range(min(column_count, max(1, budget // len(requested)))):
        if column_offset and not awaited_count:
            break
        for first_episode in requested:
            genome, column = first_episode // column_count, first_episode % column_count + column_offset
            episode = first_episode + column_offset
            status = load_acquire(statuses, episode) if column < column_count else DONE
            if status >= DONE:
                continue
            if status == NOT_SUBMITTED:
                shares_prefix = cases[column, WALL_X] < np.inf
                prefix = prefix_episodes[genome] if shares_prefix else NO_EPISODE
                prefix_status = NOT_SUBMITTED if prefix == NO_EPISODE else load_acquire(statuses, prefix)
                if prefix_status == DONE:
                    terminal_states[episode], statuses[episode] = terminal_states[prefix], DONE
                    continue
                if prefix_status == PENDING and budget < len(requested):
                    episode = prefix  # the device is too full to repeat the prefix
                elif job_count < max_job_count:
                    job = jobs[job_count]
                    job.genome_index = first_genome_index + genome * rows_per_genome
                    job.result_index, job.client_index = first_result_index + episode, client_index
                    for field in range(CASE_SIZE):
                        job.case[field] = cases[column, field]
                    saves_checkpoint = shares_prefix and prefix == NO_EPISODE
                    job.fork_height = fork_height if saves_checkpoint else -np.inf
                    job.from_checkpoint = 1 if prefix_status == DONE_WITH_CHECKPOINT else 0
                    statuses[episode], job_count = PENDING, job_count + 1
                    if saves_checkpoint:
                        prefix_episodes[genome] = episode
            if not column_offset:
                awaited[awaited_count], awaited_count = episode, awaited_count + 1
    return job_count, awaited_count


def has_pending_episode(statuses: NDArray[np.int32], episodes: IndexArray) -> bool:
    """Return whether any of `episodes` is PENDING. The last to be submitted are tested first."""
    for episode in episodes[::-1]:  # noqa: SIM110 (Numba has no generator expressions)
        if load_acquire(statuses, episode) == PENDING:
            return True
    return False


def append_jobs(
    ring: NDArray[np.void], jobs: NDArray[np.void], counters: NDArray[np.int32], index: int
) -> None:
    """Copy `jobs` to the tickets from `counters[index]` on, and then release the new count."""
    for offset in range(len(jobs)):
        ring[counters[index] + offset & len(ring) - 1] = jobs[offset]
    store_release(counters, index, np.int32(counters[index] + len(jobs)))


def read_counter(counters: NDArray[np.int32], index: int) -> int:
    """Return `counters[index]`, with acquire ordering."""
    return int(load_acquire(counters, index))


class Planner(NamedTuple):
    """The functions of this module, compiled."""

    plan_jobs: Callable[..., tuple[int, int]]
    has_pending_episode: Callable[..., bool]
    append_jobs: Callable[..., None]
    read_counter: Callable[..., int]


@cache
def compile_planner() -> Planner:
    """Compile this module's functions, or load them from the cache."""
    index, indices, words = types.int64, types.int64[::1], types.int32[::1]
    jobs, terminal_states = from_dtype(JOB_DTYPE)[::1], from_dtype(TERMINAL_STATE_DTYPE)[::1]
    signatures: dict[Any, Any] = {
        plan_jobs: (
            indices,
            types.float32[:, ::1],
            indices,
            words,
            terminal_states,
            *[index] * 5,
            jobs,
            indices,
        ),
        has_pending_episode: (words, indices),
        append_jobs: (jobs, jobs, words, index),
        read_counter: (words, index),
    }
    return Planner(*(compile_cached(*pair, sources=_SOURCES) for pair in signatures.items()))
