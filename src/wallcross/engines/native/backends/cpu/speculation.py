"""Speculative execution: predict the episode that a lazy selector requests next. It changes no result.

Such a selector takes the columns in order, and requests a genome again while it is tied for the best fitness
of some pool. The constants were fitted to the paper's selector.
"""

import numpy as np
from numpy.typing import NDArray

from wallcross.engines.native.backends.cpu.episode_batch import (
    DONE,
    NO_EPISODE,
    SHARING_PREFIX,
    SUSPENDED,
    EpisodeBatch,
    get_prefix_episode,
)
from wallcross.engines.native.compiler.simd import jit_inline, jit_noinline
from wallcross.robot.terrain import TARGET_RADIUS

_TIE_RATIO = 1.1  # two remaining distances within this ratio count as equal
_MAX_PEERS = 32  # a sufficient sample to rank a result
_MAX_CANDIDATES = 64  # genomes. Few lanes are idle, however large the population
_PROBABILITY_AFTER_UNFINISHED = 0.35
_MIN_REQUEST_PROBABILITY = 0.08  # below this an idle lane is better, since it gives the solver no work


@jit_inline
def _get_remaining_distance(batch: EpisodeBatch, episode: int) -> float:
    return max(0.0, float(batch.terminal_states[episode].distance) - TARGET_RADIUS)


@jit_inline
def _estimate_tie_probability(
    batch: EpisodeBatch, episode: int, peers: NDArray[np.int64], column_offset: int
) -> float:
    """Compare `episode` with the episodes that lie `column_offset` columns after the `peers`."""
    distance = _get_remaining_distance(batch, episode)
    finished_count, better_count, tied_count = 0.4, 0.1, 0.15  # prior counts
    for peer in peers[:_MAX_PEERS]:
        competitor = min(peer + column_offset, get_prefix_episode(batch, peer)) if column_offset else peer
        if competitor != episode and batch.status[competitor] == DONE:
            competitor_distance = _get_remaining_distance(batch, competitor)
            finished_count += 1
            better_count += distance > _TIE_RATIO * competitor_distance
            tied_count += (
                distance <= _TIE_RATIO * competitor_distance and competitor_distance <= _TIE_RATIO * distance
            )
    not_better_fraction, worse_fraction = (
        1 - better_count / finished_count,
        1 - (better_count + tied_count) / finished_count,
    )
    if episode % len(batch.cases) == 0:  # a genome starts in about ten pools, each with four competitors
        return 1 - (1 - not_better_fraction**4 + worse_fraction**4) ** 10
    return 1 - (1 - not_better_fraction**2 + worse_fraction**2) ** 3


@jit_noinline
def predict_next_episode(batch: EpisodeBatch, requested: NDArray[np.int64]) -> int:
    """Return the suspended episode that is most likely to be requested next, or NO_EPISODE."""
    best_episode, best_probability = NO_EPISODE, _MIN_REQUEST_PROBABILITY
    for first_episode in requested[-_MAX_CANDIDATES:]:
        probability, prefix_episode = 1.0, get_prefix_episode(batch, first_episode)
        for episode in range(first_episode, prefix_episode):
            status = batch.status[episode]
            next_episode = prefix_episode if status == SHARING_PREFIX else episode
            if batch.status[next_episode] == SUSPENDED:
                best_episode, best_probability = next_episode, probability
                break
            if status != DONE:
                probability *= _PROBABILITY_AFTER_UNFINISHED
            else:
                probability *= _estimate_tie_probability(batch, episode, requested, episode - first_episode)
            if probability <= best_probability:
                break
    return best_episode
