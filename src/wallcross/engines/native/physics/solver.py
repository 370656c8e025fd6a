"""Find the contact and joint limit impulses of ODE's exact stepper, by block principal pivoting.

ODE solves two boxed LCPs: one without friction, then one with each friction row bounded by `friction` times
the first normal impulse. Each is a strictly convex program. An iteration solves the equations for the
current partition into free and clamped rows, and pivots rows that the result violates, until there are none.
"""

from wallcross.engines.native.compiler.memory import WORD_BITS, count_trailing_zeros
from wallcross.engines.native.compiler.simd import (
    SimdFloat,
    SimdMask,
    broadcast,
    from_bitmask,
    jit_inline,
    jit_noinline,
    maximum,
    to_bitmask,
    where,
)
from wallcross.engines.native.compiler.target import LANE_COUNT, THREAD_LEG_COUNT
from wallcross.engines.native.physics.algebra import Vec, dot
from wallcross.engines.native.physics.elimination import STIFFNESS, get_row_leg, solve_equations
from wallcross.engines.native.physics.mass import spatial_dot
from wallcross.engines.native.physics.state import (
    ROWS_PER_CONTACT,
    ConstraintRow,
    Leg,
    Scratch,
    SpatialVector,
    Workspace,
)
from wallcross.engines.native.physics.transcendental import clip
from wallcross.engines.native.primitives import (
    any_in_warp,
    find_rows_in_lanes,
    get_leg_slot,
    merge_earlier_threads,
    merge_robot_threads,
    read_from_leg,
    set_row_lanes,
)
from wallcross.robot.model import LEG_COUNT

# Pivoting every violated row overshoots, so later iterations pivot the most violated row of each leg, and
# then of the robot. That can still cycle. The least-index rule cannot, but it is slow.
_LEG_RULE_ITERATION, _ROBOT_RULE_ITERATION, _LEAST_INDEX_RULE_ITERATION = 2, 10, 100
# The stiffness amplifies float32 rounding, which can make a row at its bound violated in both states. So the
# tolerance on an impulse doubles in each late iteration. A standing robot's impulses are about 0.04.
_MIN_TOLERANCE, _MAX_TOLERANCE, _TOLERANCE_GROWTH_ITERATION = 1e-6, 1e-3, 6
MAX_ITERATIONS = 300
_CONTACT_EFFECTIVE_MASS = 0.35  # approximate. It determines only the initial partition
_ALL_SLOTS = (1 << THREAD_LEG_COUNT) - 1


@jit_inline
def _compute_velocity_residual(row: ConstraintRow, torso_velocity: SpatialVector, leg: Leg) -> SimdFloat:
    return (
        row.target_velocity
        - spatial_dot(torso_velocity, row.torso_jacobian)
        - dot(leg.joint_velocities, row.joint_jacobian)
    )


@jit_inline
def _set_row_state(
    scratch: Scratch, row_index: int, is_free: SimdFloat, clamped_impulse: SimdFloat, update_index: int
) -> None:
    """Set a row's state, and store the resulting change of the equations at `update_index`."""
    row, update = scratch.rows[row_index], scratch.updates[update_index]
    mass = (is_free - row.is_free) * STIFFNESS
    update.mass, update.momentum = mass, (clamped_impulse - row.clamped_impulse) + mass * row.target_velocity
    row.is_free, row.clamped_impulse = is_free, clamped_impulse
    update.row_index = row_index


@jit_inline
def _initialize_row(
    scratch: Scratch, row_index: int, estimated_impulse: SimdFloat, update_index: int
) -> None:
    row = scratch.rows[row_index]
    is_free = (estimated_impulse > row.lower_bound) & (estimated_impulse < row.upper_bound)
    row.is_free = row.clamped_impulse = broadcast(0.0)
    set_row_lanes(scratch.row_lanes, row_index, to_bitmask(row.lower_bound < row.upper_bound))
    clamped_impulse = where(is_free, 0.0, clip(estimated_impulse, row.lower_bound, row.upper_bound))
    _set_row_state(scratch, row_index, where(is_free, 1.0, 0.0), clamped_impulse, update_index)


@jit_noinline
def _initialize_frictionless_lcp(workspace: Workspace, scratch: Scratch) -> int:
    """Start with every normal row and active joint limit free. Return the update count."""
    for slot in range(THREAD_LEG_COUNT):
        limits = workspace.legs[slot].joint_limits
        limits.is_free = abs(limits.limit_sign)
    update_count = normal_index = 0
    while normal_index < workspace.row_count:
        _initialize_row(scratch, normal_index, broadcast(1.0), update_count)
        set_row_lanes(scratch.row_lanes, normal_index + 1, 0)
        set_row_lanes(scratch.row_lanes, normal_index + 2, 0)
        update_count += 1
        normal_index += ROWS_PER_CONTACT
    return update_count


@jit_noinline
def _initialize_friction_lcp(workspace: Workspace, scratch: Scratch) -> int:
    """Start with a friction row free if its bounds suffice to stop the slip. Return the update count."""
    update_count = normal_index = 0
    while normal_index < workspace.row_count:
        normal, leg = scratch.rows[normal_index], get_row_leg(workspace, scratch, normal_index)
        bound = (
            maximum(normal.unclamped_impulse, 0.0) * normal.is_free * workspace.parameters.constants.friction
        )
        for offset in range(1, ROWS_PER_CONTACT):
            row = scratch.rows[normal_index + offset]
            row.lower_bound, row.upper_bound = -bound, bound
            residual = _compute_velocity_residual(row, workspace.torso_velocity, leg)
            _initialize_row(scratch, normal_index + offset, residual * _CONTACT_EFFECTIVE_MASS, update_count)
            update_count += to_bitmask(bound > 0.0) != 0
        normal_index += ROWS_PER_CONTACT
    return update_count


@jit_inline
def _compute_violation(row: ConstraintRow) -> SimdFloat:
    """Return the distance from the row's impulse to its unclamped impulse, clipped to its bounds."""
    impulse = where(row.is_free > 0.0, row.unclamped_impulse, row.clamped_impulse)
    return abs(clip(row.unclamped_impulse, row.lower_bound, row.upper_bound) - impulse)


@jit_noinline
def _find_violated_rows(workspace: Workspace, scratch: Scratch, lanes: int, tolerance: float) -> int:
    """Compute the violations in `lanes`. List the violated contact rows, and return their count."""
    for slot in range(THREAD_LEG_COUNT):
        leg, limits = workspace.legs[slot], workspace.legs[slot].joint_limits
        residual = (limits.target_velocity - leg.joint_velocities) * limits.limit_sign
        # A free limit is violated by a negative impulse, and a clamped one by a positive residual.
        limits.violation = violation = residual * (limits.is_free * (-2 * STIFFNESS) + STIFFNESS)
        leg.max_violation = maximum(violation.x, maximum(violation.y, violation.z))
    # Violated rows are collected in a bitmask and listed afterwards. A store whose address depended on each
    # comparison would delay the next row's loads on CPUs that disable speculative store bypass.
    violated_count, first_row, torso_velocity = 0, 0, workspace.torso_velocity
    while first_row < workspace.row_count:
        pending: int = find_rows_in_lanes(scratch.row_lanes, first_row, lanes)
        pending &= (1 << min(workspace.row_count - first_row, WORD_BITS)) - 1
        violated = 0
        while pending:
            offset = count_trailing_zeros(pending)
            pending &= pending - 1
            row, leg = scratch.rows[first_row + offset], get_row_leg(workspace, scratch, first_row + offset)
            row.unclamped_impulse = _compute_velocity_residual(row, torso_velocity, leg) * STIFFNESS
            row_violation = _compute_violation(row)
            leg.max_violation = maximum(row_violation, leg.max_violation)
            violated |= (to_bitmask(row_violation >= tolerance) != 0) << offset
        while violated:
            scratch.violated_rows[violated_count] = first_row + count_trailing_zeros(violated)
            violated &= violated - 1
            violated_count += 1
        first_row += WORD_BITS
    return violated_count


@jit_inline
def _pivot(
    is_free: SimdFloat, is_violated: SimdMask, pivoted_lanes: int, use_least_index: bool
) -> tuple[SimdFloat, SimdMask, int]:
    """Return the new `is_free`, the lanes in which it changed, and `pivoted_lanes` with those added."""
    if use_least_index:
        is_violated = is_violated & ~from_bitmask(pivoted_lanes)
    return where(is_violated, 1.0 - is_free, is_free), is_violated, pivoted_lanes | to_bitmask(is_violated)


@jit_inline
def _apply_pivot_rule(
    workspace: Workspace,
    scratch: Scratch,
    violated_count: int,
    tolerance: float,
    iteration: int,
    use_least_index: bool,
) -> tuple[int, int, int]:
    changed_slots = pivoted_lanes = update_count = 0
    leg_rule_factor = 1.0 if iteration >= _LEG_RULE_ITERATION and not use_least_index else 0.0
    robot_threshold = broadcast(tolerance)
    if use_least_index:  # the order is every leg's joint limits, then every leg's contact rows
        violation = workspace.legs[0].joint_limits.violation
        is_violated = (violation.x >= tolerance) | (violation.y >= tolerance) | (violation.z >= tolerance)
        pivoted_lanes = merge_earlier_threads(to_bitmask(is_violated))
    elif iteration >= _ROBOT_RULE_ITERATION:
        for leg_index in range(LEG_COUNT):
            max_violation = read_from_leg(workspace.legs[get_leg_slot(leg_index)].max_violation, leg_index)
            robot_threshold = maximum(max_violation, robot_threshold)
    for slot in range(THREAD_LEG_COUNT):
        leg, limits = workspace.legs[slot], workspace.legs[slot].joint_limits
        changed_slots |= (to_bitmask(leg.max_violation >= tolerance) != 0) << slot
        leg.pivot_threshold = threshold = maximum(leg.max_violation * leg_rule_factor, robot_threshold)
        violation, is_free = limits.violation, limits.is_free
        yaw, _, pivoted_lanes = _pivot(is_free.x, violation.x >= threshold, pivoted_lanes, use_least_index)
        pitch, _, pivoted_lanes = _pivot(is_free.y, violation.y >= threshold, pivoted_lanes, use_least_index)
        knee, _, pivoted_lanes = _pivot(is_free.z, violation.z >= threshold, pivoted_lanes, use_least_index)
        limits.is_free = Vec(yaw, pitch, knee)
    if use_least_index:
        pivoted_lanes = merge_robot_threads(pivoted_lanes) | merge_earlier_threads(violated_count)
    for violated_index in range(violated_count):
        row_index = scratch.violated_rows[violated_index]
        row, threshold = scratch.rows[row_index], get_row_leg(workspace, scratch, row_index).pivot_threshold
        row_is_free, is_pivoted, pivoted_lanes = _pivot(
            row.is_free, _compute_violation(row) >= threshold, pivoted_lanes, use_least_index
        )
        bound = clip(row.unclamped_impulse, row.lower_bound, row.upper_bound) * row.is_free
        _set_row_state(
            scratch, row_index, row_is_free, where(is_pivoted, bound, row.clamped_impulse), update_count
        )
        # With many lanes, an update is rarely zero in all of them, and testing for that would delay stores.
        update_count += 1 if LANE_COUNT > 1 else to_bitmask(is_pivoted)
    return update_count, changed_slots, merge_robot_threads(pivoted_lanes)


@jit_noinline
def _pivot_rows(
    workspace: Workspace, scratch: Scratch, violated_count: int, tolerance: float, iteration: int
) -> tuple[int, int, int]:
    """Return the update count, and bitmasks of the leg slots and of the lanes that changed."""
    if iteration >= _LEAST_INDEX_RULE_ITERATION:  # compiled separately, since it makes the rows sequential
        return _apply_pivot_rule(workspace, scratch, violated_count, tolerance, iteration, True)
    return _apply_pivot_rule(workspace, scratch, violated_count, tolerance, iteration, False)


@jit_noinline
def _solve_lcp(workspace: Workspace, scratch: Scratch, update_count: int, max_iterations: int) -> int:
    """Solve one boxed LCP. Return a bitmask of the lanes that did not converge within `max_iterations`."""
    changed_slots, iteration, unsolved_lanes, tolerance = _ALL_SLOTS, 0, -1, _MIN_TOLERANCE
    while any_in_warp(unsolved_lanes):
        solve_equations(workspace, scratch, update_count, changed_slots)
        if iteration == max_iterations:
            break
        if iteration >= _TOLERANCE_GROWTH_ITERATION:
            tolerance = min(2 * tolerance, _MAX_TOLERANCE)
        violated_count = _find_violated_rows(workspace, scratch, unsolved_lanes, tolerance)
        update_count, changed_slots, unsolved_lanes = _pivot_rows(
            workspace, scratch, violated_count, tolerance, iteration
        )
        iteration += 1
    return unsolved_lanes


@jit_inline
def _apply_fallback_solution(workspace: Workspace, scratch: Scratch, lanes: SimdMask) -> None:
    """Make every row of `lanes` a damper without bias, which can only remove kinetic energy."""
    for slot in range(THREAD_LEG_COUNT):
        limits = workspace.legs[slot].joint_limits
        limits.target_velocity = where(lanes, 0.0, limits.target_velocity)
        limits.is_free = where(lanes, abs(limits.limit_sign), limits.is_free)
    for row_index in range(workspace.row_count):
        row, update = scratch.rows[row_index], scratch.updates[row_index]
        update.mass = where(lanes & (row.lower_bound < row.upper_bound), (1.0 - row.is_free) * STIFFNESS, 0.0)
        update.momentum = where(
            lanes, -(row.clamped_impulse + row.is_free * STIFFNESS * row.target_velocity), 0.0
        )
        update.row_index = row_index
    solve_equations(workspace, scratch, workspace.row_count, _ALL_SLOTS)
    workspace.state.fallback_steps += where(lanes, 1.0, 0.0)


@jit_noinline
def solve_constraints(workspace: Workspace, scratch: Scratch, max_iterations: int) -> None:
    """Set the torso's velocity and the joint velocities, with the fallback solution where an LCP fails."""
    unsolved_lanes = 0
    for lcp_index in range(2):  # without friction, and then with it
        if lcp_index:
            update_count = _initialize_friction_lcp(workspace, scratch)
        else:
            update_count = _initialize_frictionless_lcp(workspace, scratch)
        unsolved_lanes |= _solve_lcp(workspace, scratch, update_count, max_iterations)
    if any_in_warp(unsolved_lanes):
        _apply_fallback_solution(workspace, scratch, from_bitmask(unsolved_lanes))
