"""The compiled filter that every lexicase variant uses. Importing this package loads Numba."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit


def jit_no_refcount[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` without reference counting. It must not allocate arrays."""
    return cast(F, njit(_nrt=False)(function))
