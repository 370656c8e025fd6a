"""Atomic operations on an element of an int32 array, for both targets.

Acquire and release have system scope, so they order memory between processes, and between host and GPU.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _get_element_pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])


@intrinsic
def load_acquire(typing: Any, array: Any, index: Any) -> Any:
    """Return `array[index]`. Later loads see all writes that preceded the matching `store_release`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_get_element_pointer(context, builder, signature, values), "acquire", 4)

    return types.int32(array, types.int64), emit


@intrinsic
def store_release(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Set `array[index]`, after all earlier writes have become visible."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _get_element_pointer(context, builder, signature, values)
        builder.store_atomic(values[2], pointer, "release", 4)
        return context.get_dummy_value()

    return types.none(array, types.int64, types.int32), emit


@intrinsic
def fetch_and_increment(typing: Any, array: Any, index: Any) -> Any:
    """Increment `array[index]` with wrap-around, and return its previous value. It orders no other access."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _get_element_pointer(context, builder, signature, values)
        return builder.atomic_rmw("add", pointer, context.get_constant(types.int32, 1), "monotonic")

    return types.int32(array, types.int64), emit
