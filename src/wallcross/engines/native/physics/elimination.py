"""Solve the equations of motion for one set of free rows: (M + STIFFNESS J'J) u = momentum + J' impulses.

A free row is a stiff damper, which adds mass along its Jacobian J. A clamped row adds only its impulse.
No row couples two legs, so each leg's three joint velocities are eliminated in closed form, which leaves the
torso's six unknowns.
"""

from wallcross.engines.native.compiler.memory import count_trailing_zeros
from wallcross.engines.native.compiler.simd import broadcast, jit_inline, jit_noinline
from wallcross.engines.native.compiler.target import THREAD_LEG_COUNT
from wallcross.engines.native.physics.algebra import (
    Vec,
    add_diagonal,
    add_outer,
    add_outer_symmetric,
    back_substitute,
    factorise,
    forward_substitute,
    forward_substitute_matrix,
    make_vec,
    multiply_at_b,
    multiply_at_b_symmetric,
    multiply_transposed,
    multiply_vector,
    scale_rows,
)
from wallcross.engines.native.physics.reductions import get_torso_contributions, subtract_legs
from wallcross.engines.native.physics.state import Leg, Scratch, SpatialVector, Workspace
from wallcross.engines.native.primitives import (
    any_in_warp,
    find_first_thread,
    get_leg_slot,
    owns_leg,
    read_from_leg,
)
from wallcross.robot.terrain import CFM, TIME_STEP

STIFFNESS = TIME_STEP / CFM  # impulse per unit of velocity residual
_LINEAR_BLOCK, _ANGULAR_BLOCK, _COUPLING_BLOCK = 1, 2, 4


@jit_inline
def get_row_leg(workspace: Workspace, scratch: Scratch, row_index: int) -> Leg:
    """Return the leg that holds a constraint row."""
    return workspace.legs[get_leg_slot(scratch.row_legs[row_index])]


@jit_inline
def _update_torso_blocks(workspace: Workspace, scratch: Scratch, update_count: int, blocks: int) -> None:
    """Apply the updates of all legs, in order of leg, to the `blocks` of the torso's equations."""
    torso = workspace.torso_equations
    linear_block, angular_block, coupling_block = torso.linear, torso.angular, torso.coupling
    linear_momentum, angular_momentum = torso.linear_momentum, torso.angular_momentum
    index = 0
    while any_in_warp(index < update_count):
        # A robot that has finished applies zeros while the rest of its warp continues.
        jacobian = SpatialVector(make_vec(0.0, 0.0, 0.0), make_vec(0.0, 0.0, 0.0))
        mass = momentum = broadcast(0.0)
        if index < update_count:
            update = scratch.updates[index]
            jacobian, mass, momentum = (
                scratch.rows[update.row_index].torso_jacobian,
                update.mass,
                update.momentum,
            )
        source = find_first_thread(index < update_count)
        index += owns_leg(source)
        linear, angular = read_from_leg(jacobian, source)
        mass, momentum = read_from_leg(mass, source), read_from_leg(momentum, source)
        linear_block = add_outer_symmetric(linear_block, linear, linear * mass)
        angular_block = add_outer_symmetric(angular_block, angular, angular * mass)
        coupling_block = add_outer(coupling_block, linear, angular * mass)
        linear_momentum = linear_momentum + linear * momentum
        angular_momentum = angular_momentum + angular * momentum
    # The sums of the other blocks are dead code.
    if blocks & _LINEAR_BLOCK:
        torso.linear, torso.linear_momentum = linear_block, linear_momentum
    if blocks & _ANGULAR_BLOCK:
        torso.angular, torso.angular_momentum = angular_block, angular_momentum
    if blocks & _COUPLING_BLOCK:
        torso.coupling = coupling_block


@jit_inline
def _update_torso(workspace: Workspace, scratch: Scratch, update_count: int) -> None:
    if THREAD_LEG_COUNT == 1:  # one pass needs the fewest shuffles
        _update_torso_blocks(
            workspace, scratch, update_count, _LINEAR_BLOCK | _ANGULAR_BLOCK | _COUPLING_BLOCK
        )
    else:  # the sums of one block fit in the 16 registers of AVX2
        _update_torso_blocks(workspace, scratch, update_count, _LINEAR_BLOCK)
        _update_torso_blocks(workspace, scratch, update_count, _ANGULAR_BLOCK)
        _update_torso_blocks(workspace, scratch, update_count, _COUPLING_BLOCK)


@jit_inline
def _update_leg(workspace: Workspace, scratch: Scratch, update_index: int) -> None:
    update = scratch.updates[update_index]
    row, equations = (
        scratch.rows[update.row_index],
        get_row_leg(workspace, scratch, update.row_index).equations,
    )
    jacobian = row.joint_jacobian
    weighted = jacobian * update.mass
    equations.momentum += jacobian * update.momentum
    equations.joints = add_outer_symmetric(equations.joints, jacobian, weighted)
    equations.linear = add_outer(equations.linear, weighted, row.torso_jacobian.linear)
    equations.angular = add_outer(equations.angular, weighted, row.torso_jacobian.angular)


@jit_inline
def _compute_joint_momentum(leg: Leg) -> Vec:
    return leg.equations.momentum + leg.joint_limits.is_free * STIFFNESS * leg.joint_limits.target_velocity


@jit_inline
def _eliminate_joint_velocities(leg: Leg) -> None:
    # Joint limits are added here and never subtracted, which would round away the joint's inertia.
    equations, substituted, schur = leg.equations, leg.forward_substituted, leg.torso_contribution
    factorization = factorise(add_diagonal(equations.joints, leg.joint_limits.is_free * STIFFNESS))
    leg.factorization = factorization
    substituted.linear = forward_substitute_matrix(factorization, equations.linear)
    substituted.angular = forward_substitute_matrix(factorization, equations.angular)
    substituted.momentum = forward_substitute(factorization, _compute_joint_momentum(leg))
    weighted = scale_rows(substituted.linear, leg.factorization.inverse_diagonal)
    schur.linear = multiply_at_b_symmetric(weighted, substituted.linear)
    schur.coupling = multiply_at_b(weighted, substituted.angular)
    schur.linear_momentum = multiply_vector(weighted, substituted.momentum)
    weighted = scale_rows(substituted.angular, leg.factorization.inverse_diagonal)
    schur.angular = multiply_at_b_symmetric(weighted, substituted.angular)
    schur.angular_momentum = multiply_vector(weighted, substituted.momentum)


@jit_inline
def _solve_torso(workspace: Workspace) -> SpatialVector:
    """Subtract the legs' Schur complements, and solve for the angular and then the linear velocity."""
    torso = workspace.torso_equations
    a, b, c, d = get_torso_contributions(workspace)
    linear = factorise(subtract_legs(torso.linear, a.linear, b.linear, c.linear, d.linear))
    coupling = subtract_legs(torso.coupling, a.coupling, b.coupling, c.coupling, d.coupling)
    coupling = forward_substitute_matrix(linear, coupling)
    weighted = scale_rows(coupling, linear.inverse_diagonal)
    angular = factorise(
        subtract_legs(torso.angular, a.angular, b.angular, c.angular, d.angular)
        - multiply_at_b_symmetric(weighted, coupling)
    )
    linear_rhs = subtract_legs(
        torso.linear_momentum, a.linear_momentum, b.linear_momentum, c.linear_momentum, d.linear_momentum
    )
    linear_rhs = forward_substitute(linear, linear_rhs)
    angular_rhs = subtract_legs(
        torso.angular_momentum, a.angular_momentum, b.angular_momentum, c.angular_momentum, d.angular_momentum
    )
    angular_rhs = forward_substitute(angular, angular_rhs - multiply_vector(weighted, linear_rhs))
    angular_velocity = back_substitute(angular, angular_rhs)
    velocity = back_substitute(linear, linear_rhs - multiply_transposed(coupling, angular_velocity))
    return SpatialVector(velocity, angular_velocity)


@jit_noinline
def solve_equations(workspace: Workspace, scratch: Scratch, update_count: int, changed_slots: int) -> None:
    """Apply the pending updates, and set the torso's velocity and the joint velocities.

    `changed_slots` is a bitmask of the legs whose equations or joint limits changed since the last call.
    """
    for update_index in range(update_count):
        _update_leg(workspace, scratch, update_index)
    _update_torso(workspace, scratch, update_count)
    if THREAD_LEG_COUNT == 1:
        changed_slots = 1  # the result is the same, and need not stay in registers between iterations
    while changed_slots:
        _eliminate_joint_velocities(workspace.legs[count_trailing_zeros(changed_slots)])
        changed_slots &= changed_slots - 1
    workspace.torso_velocity = velocity = _solve_torso(workspace)
    for slot in range(THREAD_LEG_COUNT):
        leg, equations = workspace.legs[slot], workspace.legs[slot].equations
        torso_term = multiply_transposed(equations.linear, velocity.linear) + multiply_transposed(
            equations.angular, velocity.angular
        )
        rhs = forward_substitute(leg.factorization, _compute_joint_momentum(leg) - torso_term)
        leg.joint_velocities = back_substitute(leg.factorization, rhs)
