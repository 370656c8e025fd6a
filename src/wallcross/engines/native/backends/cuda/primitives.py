"""The primitives for CUDA, where a thread holds one leg of one robot. The CPU back end documents them."""

from typing import Any

from wallcross.engines.native.backends.cuda.intrinsics import (
    WARP_SIZE,
    ballot,
    load_struct,
    read_thread_index,
    shuffle,
)
from wallcross.engines.native.compiler.memory import WORD_BITS, FixedArray, count_trailing_zeros
from wallcross.engines.native.compiler.simd import jit_inline
from wallcross.robot.model import LEG_COUNT

read_from_leg = shuffle


@jit_inline
def get_leg_index(slot: int) -> int:
    return int(read_thread_index() & LEG_COUNT - 1)


@jit_inline
def get_leg_slot(leg_index: int) -> int:
    return 0


@jit_inline
def owns_leg(leg_index: int) -> bool:
    return leg_index == get_leg_index(0)


@jit_inline
def any_in_warp(condition: int) -> bool:
    return bool(ballot(condition))


@jit_inline
def _ballot_legs(condition: int) -> int:
    """Return a bitmask whose bit i is `condition` in the thread that holds leg i of this robot."""
    return int(ballot(condition) >> (read_thread_index() & WARP_SIZE - LEG_COUNT) & (1 << LEG_COUNT) - 1)


@jit_inline
def merge_robot_threads(lanes: int) -> int:
    return 1 if _ballot_legs(lanes) else 0


@jit_inline
def merge_earlier_threads(lanes: int) -> int:
    return 1 if _ballot_legs(lanes) & (1 << get_leg_index(0)) - 1 else 0


@jit_inline
def find_first_thread(condition: bool) -> int:
    return int(count_trailing_zeros(_ballot_legs(condition) | 1 << LEG_COUNT - 1))


@jit_inline
def set_row_lanes(row_lanes: FixedArray[int], row_index: int, lanes: int) -> None:
    """With one lane, a row takes one bit."""
    word, bit = row_index // WORD_BITS, row_index & WORD_BITS - 1
    row_lanes[word] = row_lanes[word] & ~(1 << bit) | lanes << bit


@jit_inline
def find_rows_in_lanes(row_lanes: FixedArray[int], first_row: int, lanes: int) -> int:
    return row_lanes[first_row // WORD_BITS] if lanes else 0


@jit_inline
def load_subnetwork(workspace: Any, extra_networks: Any, index: int) -> Any:
    memory, first_chunk, chunks_per_row = extra_networks
    load_struct(workspace.parameters.subnetwork, memory, first_chunk + index * chunks_per_row, LEG_COUNT)
    return workspace.parameters.subnetwork
