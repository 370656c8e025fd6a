"""Convert contacts and joint limits into constraint rows.

A row states that velocity + impulse / STIFFNESS = target_velocity, while the impulse is within its bounds.
"""

import numpy as np

from wallcross.engines.native.compiler.simd import (
    SimdFloat,
    broadcast,
    jit_inline,
    jit_noinline,
    maximum,
    sqrt,
    where,
)
from wallcross.engines.native.compiler.target import THREAD_LEG_COUNT
from wallcross.engines.native.physics.algebra import Matrix, Vec, cross, dot, make_vec, multiply_transposed
from wallcross.engines.native.physics.collision import NO_LINK, SHIN_LINK, THIGH_LINK, TORSO_LINK
from wallcross.engines.native.physics.kinematics import BAUMGARTE_GAIN, get_thigh_index
from wallcross.engines.native.physics.state import (
    ROWS_PER_CONTACT,
    ConstraintRow,
    Contact,
    Scratch,
    SpatialVector,
    Workspace,
)

_LIMIT_MARGIN = 1e-7  # the initial angles are 0 up to rounding, and a limit at 0 must act on them


@jit_inline
def _compute_tangents(normal: Vec) -> tuple[Vec, Vec]:
    """Return the two friction directions that ODE chooses."""
    zero = broadcast(0.0)
    first = where(abs(normal.z) > 0.5**0.5, Vec(zero, -normal.z, normal.y), Vec(-normal.y, normal.x, zero))
    first *= 1.0 / sqrt(dot(first, first))
    return first, cross(normal, first)


@jit_inline
def _set_jacobian_row(
    row: ConstraintRow, direction: Vec, point: Vec, jacobian: Matrix, stabilization: Vec, bias: SimdFloat
) -> None:
    row.torso_jacobian = SpatialVector(direction, cross(point, direction))
    row.joint_jacobian = multiply_transposed(jacobian, direction)
    row.target_velocity = bias - dot(direction, stabilization)


@jit_inline
def _build_contact_rows(
    workspace: Workspace, scratch: Scratch, slot: int, contact: Contact, index: int
) -> None:
    leg, link, rows = workspace.legs[slot], contact.link[0], scratch.rows
    exists, on_limb, on_shin = link >= TORSO_LINK, link >= THIGH_LINK, link >= SHIN_LINK
    thigh, shin = scratch.geoms[get_thigh_index(slot)], scratch.geoms[get_thigh_index(slot) + 1]
    zero = make_vec(0.0, 0.0, 0.0)
    limb = where(on_shin, leg.shin, where(on_limb, leg.thigh, 0.0))
    centre = where(on_shin, shin.centre, where(on_limb, thigh.centre, scratch.geoms[0].centre))
    # A lane without a contact holds stale values, which must not reach a sum even when multiplied by zero.
    lever_arm = where(exists, contact.point.position - centre, zero)
    normal = contact.normal.direction
    bias_velocity = where(exists, contact.point.depth * BAUMGARTE_GAIN, 0.0)

    point = limb.centre + lever_arm
    from_hip, from_knee = where(on_limb, point - leg.hip, zero), where(on_shin, point - leg.knee, zero)
    jacobian = Matrix(cross(leg.axes.x, from_hip), cross(leg.axes.y, from_hip), cross(leg.axes.z, from_knee))
    stabilization = limb.stabilization_linear_velocity + cross(limb.stabilization_angular_velocity, lever_arm)
    first, second = _compute_tangents(normal)
    _set_jacobian_row(rows[index], normal, point, jacobian, stabilization, bias_velocity)
    _set_jacobian_row(rows[index + 1], first, point, jacobian, stabilization, broadcast(0.0))
    _set_jacobian_row(rows[index + 2], second, point, jacobian, stabilization, broadcast(0.0))
    rows[index].lower_bound, rows[index].upper_bound = broadcast(0.0), where(exists, np.inf, 0.0)
    if THREAD_LEG_COUNT > 1:
        scratch.row_legs[index] = scratch.row_legs[index + 1] = scratch.row_legs[index + 2] = slot


@jit_inline
def _build_limit_row(angle: SimdFloat, lower: SimdFloat, upper: SimdFloat) -> tuple[SimdFloat, SimdFloat]:
    """Return the target velocity and the sign of the impulse."""
    lower += _LIMIT_MARGIN
    limit_sign = where(angle <= lower, 1.0, where(angle >= upper, -1.0, 0.0))
    return (where(angle <= lower, lower, upper) - angle) * BAUMGARTE_GAIN, limit_sign


@jit_noinline
def build_joint_limit_rows(workspace: Workspace) -> None:
    """Set the joint limit rows of this thread's legs from their current angles."""
    for slot in range(THREAD_LEG_COUNT):
        angles, limits = workspace.legs[slot].angles, workspace.legs[slot].joint_limits
        lower, upper = workspace.parameters.lower_limits[slot], workspace.parameters.upper_limits[slot]
        yaw = _build_limit_row(angles.x, lower.x, upper.x)
        pitch = _build_limit_row(angles.y, lower.y, upper.y)
        knee = _build_limit_row(angles.z, lower.z, upper.z)
        limits.target_velocity = Vec(yaw[0], pitch[0], knee[0])
        limits.limit_sign = Vec(yaw[1], pitch[1], knee[1])


@jit_noinline
def build_contact_rows(workspace: Workspace, scratch: Scratch) -> None:
    """Set `scratch.rows` and `workspace.row_count` from this thread's contacts, and count foot contacts."""
    row_index = 0
    for slot in range(THREAD_LEG_COUNT):
        leg_contacts, max_link = scratch.leg_contacts[slot], broadcast(NO_LINK)
        for contact_index in range(leg_contacts.max_count):
            contact = leg_contacts.contacts[contact_index]
            max_link = maximum(contact.link[0], max_link)
            _build_contact_rows(workspace, scratch, slot, contact, row_index)
            row_index += ROWS_PER_CONTACT
        workspace.state.foot_contact_steps[slot] += where(max_link >= SHIN_LINK, 1.0, 0.0)
    workspace.row_count = row_index
