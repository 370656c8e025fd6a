"""The primitives for a CPU, where one thread holds every leg and a warp is one thread."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from wallcross.engines.native.compiler.memory import WORD_BITS, FixedArray
from wallcross.engines.native.compiler.simd import jit_inline


@jit_inline
def get_leg_index(slot: int) -> int:
    """Return the index in the robot of the leg in this thread's `slot`."""
    return slot


@jit_inline
def get_leg_slot(leg_index: int) -> int:
    """Return the slot of leg `leg_index` in the thread that holds it."""
    return leg_index


@jit_inline
def owns_leg(leg_index: int) -> bool:
    """Return whether this thread holds leg `leg_index`."""
    return True


@jit_inline
def read_from_leg[T](value: T, leg_index: int) -> T:
    """Return the `value` that was passed by the thread that holds leg `leg_index` of this robot."""
    return value


@jit_inline
def any_in_warp(condition: int) -> bool:
    """Return whether `condition` is non-zero in any thread of the warp."""
    return condition != 0


@jit_inline
def merge_robot_threads(lanes: int) -> int:
    """Return the union of the bitmask `lanes` over the robot's threads."""
    return lanes


@jit_inline
def merge_earlier_threads(lanes: int) -> int:
    """Return the union of the bitmask `lanes` over the robot's threads that hold lower legs than this one."""
    return 0


@jit_inline
def find_first_thread(condition: bool) -> int:
    """Return a leg of the robot's first thread in which `condition` holds, or else of its last thread."""
    return 0


@jit_inline
def set_row_lanes(row_lanes: FixedArray[int], row_index: int, lanes: int) -> None:
    """Record the bitmask of the `lanes` in which a constraint row is active."""
    row_lanes[row_index] = lanes


@intrinsic
def find_rows_in_lanes(typing: Any, row_lanes: Any, first_row: Any, lanes: Any) -> Any:
    """Return a bitmask of WORD_BITS rows: bit k is set if row `first_row + k` is active in any of `lanes`."""
    int32 = ir.IntType(32)
    vector = ir.VectorType(int32, WORD_BITS)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = builder.gep(builder.bitcast(values[0], int32.as_pointer()), [values[1]], inbounds=True)
        stored = builder.load(builder.bitcast(pointer, vector.as_pointer()), align=4)
        query = builder.insert_element(vector(None), builder.trunc(values[2], int32), int32(0))
        overlap = builder.and_(stored, builder.shuffle_vector(query, query, vector(None)))
        bitmask = builder.bitcast(builder.icmp_unsigned("!=", overlap, vector(None)), ir.IntType(WORD_BITS))
        return builder.zext(bitmask, ir.IntType(64))

    return types.int64(row_lanes, types.int64, types.int64), emit


@jit_inline
def load_subnetwork(workspace: Any, extra_networks: Any, index: int) -> Any:
    """Return the `Subnetwork` at `index`, from 1. It can replace the one in `workspace.parameters`."""
    return extra_networks[index - 1]
