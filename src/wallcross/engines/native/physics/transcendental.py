"""Transcendental functions built from basic arithmetic, since a library's results differ between CPUs."""

import math
from typing import Any

from numba.extending import overload

from wallcross.engines.native.compiler.simd import (
    JIT_OPTIONS,
    SIMD_FLOAT,
    SimdFloat,
    jit_inline,
    maximum,
    minimum,
    where,
)


@jit_inline
def clip(value: SimdFloat, low: SimdFloat | float, high: SimdFloat | float) -> SimdFloat:
    return minimum(maximum(value, low), high)


@jit_inline
def sign(value: SimdFloat) -> SimdFloat:
    """Return 1 where `value` is positive, and otherwise -1."""
    return where(value > 0.0, 1.0, -1.0)


@jit_inline
def atan2(y: SimdFloat, x: SimdFloat) -> SimdFloat:
    """Abramowitz and Stegun 4.4.49 in the first octant, then reflections. Accurate to float32 rounding."""
    ratio = minimum(abs(x), abs(y)) / maximum(maximum(abs(x), abs(y)), 1e-30)
    s = ratio * ratio
    tail = ((0.0028662257 * s - 0.0161657367) * s + 0.0429096138) * s - 0.0752896400
    series = (((tail * s + 0.1065626393) * s - 0.1420889944) * s + 0.1999355085) * s - 0.3333314528
    angle: SimdFloat = ratio + series * s * ratio
    angle = where(abs(x) < abs(y), math.pi / 2 - angle, angle)
    angle = where(x < 0.0, math.pi - angle, angle)
    return where(y < 0.0, -angle, angle)


def _tanh(x):  # type: ignore[no-untyped-def]  # Numba requires an overload's annotations to match its selector's
    """The ninth convergent of Lambert's continued fraction, up to where it reaches 1. Accurate to 7e-6."""
    x = clip(x, -6.297, 6.297)
    s = x * x
    odd = (((s + 990.0) * s + 135135.0) * s + 4729725.0) * s + 34459425.0
    even = (((45.0 * s + 13860.0) * s + 945945.0) * s + 16216200.0) * s + 34459425.0
    return x * odd / even


_select_tanh: Any = lambda x: _tanh if x == SIMD_FLOAT else None  # noqa: E731
overload(math.tanh, jit_options={"forceinline": True, **JIT_OPTIONS})(_select_tanh)
