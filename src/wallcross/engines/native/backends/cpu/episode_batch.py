"""A genomes x cases batch of episodes, with prefix sharing.

A genome's wall episodes are identical until the robot can collide with a wall, so one episode without a wall
(the last column) simulates their common prefix. An episode forks from it when `clearance <= wall_height`.
An episode of the turn scenario has its own target, so it shares no prefix.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wallcross.engines.native.compiler.simd import jit_inline

SHARING_PREFIX, SUSPENDED, RUNNING, DONE = range(4)
NO_EPISODE = -1


class EpisodeBatch(NamedTuple):
    """The last four arrays are indexed by episode: genome * column count + column."""

    parameters: NDArray[np.float32]  # from `pack_parameters`
    cases: NDArray[np.float32]  # a lane of Case per column
    status: NDArray[np.int8]
    states: NDArray[np.float32]  # a lane of State, valid while the status is SUSPENDED
    terminal_states: NDArray[np.void]  # valid once it is DONE
    is_requested: NDArray[np.bool_]


@jit_inline
def get_prefix_episode(batch: EpisodeBatch, episode: int) -> int:
    """Return the episode that simulates the prefix of `episode`."""
    column_count = len(batch.cases)
    return episode - episode % column_count + column_count - 1
