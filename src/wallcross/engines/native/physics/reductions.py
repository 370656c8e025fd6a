"""Sums over a robot's legs, in the same order on every back end."""

from typing import Any

from wallcross.engines.native.compiler.simd import jit_inline
from wallcross.engines.native.physics.state import TorsoEquations, Workspace
from wallcross.engines.native.primitives import get_leg_slot, read_from_leg


@jit_inline
def get_torso_contributions(
    workspace: Workspace,
) -> tuple[TorsoEquations, TorsoEquations, TorsoEquations, TorsoEquations]:
    """Return the slot of each leg's contribution, as operands for `add_legs` and `subtract_legs`."""
    legs = workspace.legs
    return (
        legs[get_leg_slot(0)].torso_contribution,
        legs[get_leg_slot(1)].torso_contribution,
        legs[get_leg_slot(2)].torso_contribution,
        legs[get_leg_slot(3)].torso_contribution,
    )


@jit_inline
def add_legs(total: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Return `total` plus the values of legs 0 to 3, each read from the thread that holds the leg."""
    return total + read_from_leg(a, 0) + read_from_leg(b, 1) + read_from_leg(c, 2) + read_from_leg(d, 3)


@jit_inline
def subtract_legs(total: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Return `total` minus the values of legs 0 to 3, each read from the thread that holds the leg."""
    return total - read_from_leg(a, 0) - read_from_leg(b, 1) - read_from_leg(c, 2) - read_from_leg(d, 3)
