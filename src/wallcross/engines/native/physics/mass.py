"""The equations of motion without constraints: S'MS u = S'(M (v - b) + dt f).

`u` holds the generalized velocities: the torso's spatial velocity and three joint velocities per leg. S maps
them to the bodies' velocities, `v` is the bodies' current velocity and `b` the stabilization velocity. Legs
are coupled only through the torso, so each has its own equations.
"""

from wallcross.engines.native.compiler.simd import SimdFloat, broadcast, jit_inline, jit_noinline
from wallcross.engines.native.compiler.target import THREAD_LEG_COUNT
from wallcross.engines.native.physics.algebra import (
    Matrix,
    Symmetric,
    Vec,
    add_diagonal,
    add_outer_symmetric,
    cross,
    dot,
    make_diagonal,
    multiply_transposed,
)
from wallcross.engines.native.physics.kinematics import get_thigh_index
from wallcross.engines.native.physics.reductions import add_legs, get_torso_contributions
from wallcross.engines.native.physics.state import (
    Body,
    Constants,
    Inertia,
    Limb,
    Scratch,
    SpatialVector,
    Workspace,
)
from wallcross.robot.terrain import TIME_STEP


@jit_inline
def _compute_angular_momentum(inertia: Inertia, axis: Vec, angular_velocity: Vec) -> Vec:
    return angular_velocity * inertia.transverse + axis * (dot(axis, angular_velocity) * inertia.axial_excess)


@jit_inline
def _apply_gyroscopic_term(inertia: Inertia, axis: Vec, angular_velocity: Vec) -> Vec:
    """Return the w' of ODE's implicit update (I - dt [L]x) w' = L, where L = I w."""
    momentum = _compute_angular_momentum(inertia, axis, angular_velocity)
    step_momentum = momentum * TIME_STEP
    weighted_step_momentum = _compute_angular_momentum(inertia, axis, step_momentum)
    adjugate = (
        cross(weighted_step_momentum, momentum)
        + angular_velocity * inertia.determinant
        + step_momentum * dot(step_momentum, momentum)
    )
    return adjugate * (1.0 / (inertia.determinant + dot(step_momentum, weighted_step_momentum)))


@jit_inline
def _apply_gravity(constants: Constants, velocity: Vec) -> Vec:
    return Vec(velocity.x, velocity.y, velocity.z - constants.gravity_step)


@jit_inline
def _compute_limb_momentum(constants: Constants, body: Body, axis: Vec, limb: Limb) -> SpatialVector:
    """Return a limb's momentum about its centre, without the stabilization velocity."""
    inertia = constants.limb_inertia
    angular_velocity = (
        _apply_gyroscopic_term(inertia, axis, body.angular_velocity) - limb.stabilization_angular_velocity
    )
    velocity = _apply_gravity(constants, body.velocity) - limb.stabilization_linear_velocity
    return SpatialVector(
        velocity * constants.limb_mass, _compute_angular_momentum(inertia, axis, angular_velocity)
    )


@jit_inline
def _fill_vec(value: SimdFloat) -> Vec:
    return Vec(value, value, value)


@jit_inline
def _make_cross_matrix(a: Vec) -> Matrix:
    """Return the rows of the matrix that maps b to b x a."""
    zero = broadcast(0.0)
    return Matrix(Vec(zero, a.z, -a.y), Vec(-a.z, zero, a.x), Vec(a.y, -a.x, zero))


@jit_inline
def _add_limb_inertia(constants: Constants, inertia: Symmetric, centre: Vec, axis: Vec) -> Symmetric:
    """Add a limb's inertia about the torso's centre."""
    first_mass_moment, limb_inertia = centre * constants.limb_mass, constants.limb_inertia
    inertia = add_outer_symmetric(
        add_outer_symmetric(inertia, centre, -first_mass_moment), axis, axis * limb_inertia.axial_excess
    )
    return add_diagonal(inertia, _fill_vec(dot(centre, first_mass_moment) + limb_inertia.transverse))


@jit_noinline
def build_equations(workspace: Workspace, scratch: Scratch) -> None:
    """Set the mass matrix and momentum of the torso and of this thread's legs."""
    for slot in range(THREAD_LEG_COUNT):
        _build_leg_equations(workspace, scratch, slot)
    torso, ear_axis = workspace.state.bodies[0], scratch.geoms[0].rotation.y
    constants, equations = workspace.parameters.constants, workspace.torso_equations
    torso_inertia = constants.torso_inertia
    a, b, c, d = get_torso_contributions(workspace)
    equations.linear = make_diagonal(_fill_vec(constants.robot_mass))
    coupling = _make_cross_matrix(_fill_vec(broadcast(0.0)))
    equations.coupling = add_legs(coupling, a.coupling, b.coupling, c.coupling, d.coupling)
    inertia = add_outer_symmetric(
        make_diagonal(_fill_vec(torso_inertia.transverse)), ear_axis, ear_axis * torso_inertia.axial_excess
    )
    equations.angular = add_legs(inertia, a.angular, b.angular, c.angular, d.angular)
    momentum = _apply_gravity(constants, torso.velocity) * constants.torso_mass
    equations.linear_momentum = add_legs(
        momentum, a.linear_momentum, b.linear_momentum, c.linear_momentum, d.linear_momentum
    )
    angular_velocity = _apply_gyroscopic_term(torso_inertia, ear_axis, torso.angular_velocity)
    momentum = _compute_angular_momentum(torso_inertia, ear_axis, angular_velocity)
    equations.angular_momentum = add_legs(
        momentum, a.angular_momentum, b.angular_momentum, c.angular_momentum, d.angular_momentum
    )


@jit_inline
def _build_leg_equations(workspace: Workspace, scratch: Scratch, slot: int) -> None:
    leg, body, constants = workspace.legs[slot], get_thigh_index(slot), workspace.parameters.constants
    thigh, shin, axes = leg.thigh, leg.shin, leg.axes
    thigh_axis, shin_axis = scratch.geoms[body].rotation.x, scratch.geoms[body + 1].rotation.x

    # The inertia and momentum of the shin alone, then of the complete leg, about the torso's centre.
    shin_inertia = _add_limb_inertia(
        constants, make_diagonal(_fill_vec(broadcast(0.0))), shin.centre, shin_axis
    )
    leg_inertia = _add_limb_inertia(constants, shin_inertia, thigh.centre, thigh_axis)
    shin_mass_moment = shin.centre * constants.limb_mass
    leg_mass_moment = shin_mass_moment + thigh.centre * constants.limb_mass
    limb_momentum = _compute_limb_momentum(constants, workspace.state.bodies[body + 1], shin_axis, shin)
    shin_momentum = SpatialVector(
        limb_momentum.linear, limb_momentum.angular + cross(shin.centre, limb_momentum.linear)
    )
    limb_momentum = _compute_limb_momentum(constants, workspace.state.bodies[body], thigh_axis, thigh)
    leg_momentum = SpatialVector(
        shin_momentum.linear + limb_momentum.linear,
        shin_momentum.angular + limb_momentum.angular + cross(thigh.centre, limb_momentum.linear),
    )
    contribution = leg.torso_contribution
    contribution.coupling, contribution.angular = _make_cross_matrix(leg_mass_moment), leg_inertia
    contribution.linear_momentum, contribution.angular_momentum = leg_momentum.linear, leg_momentum.angular

    # A unit joint velocity moves all distal links, and their momentum is a row of the mass matrix.
    yaw = SpatialVector(cross(leg.hip, axes.x), axes.x)
    pitch = SpatialVector(cross(leg.hip, axes.y), axes.y)
    knee = SpatialVector(cross(leg.knee, axes.z), axes.z)
    equations = leg.equations
    joint_momentum = Vec(
        spatial_dot(yaw, leg_momentum), spatial_dot(pitch, leg_momentum), spatial_dot(knee, shin_momentum)
    )
    equations.momentum = joint_momentum + leg.torques * TIME_STEP
    leg_mass = constants.limb_mass * 2.0
    yaw_momentum = _compute_rigid_momentum(leg_mass, leg_mass_moment, leg_inertia, yaw)
    pitch_momentum = _compute_rigid_momentum(leg_mass, leg_mass_moment, leg_inertia, pitch)
    knee_momentum = _compute_rigid_momentum(constants.limb_mass, shin_mass_moment, shin_inertia, knee)
    equations.linear = Matrix(yaw_momentum.linear, pitch_momentum.linear, knee_momentum.linear)
    equations.angular = Matrix(yaw_momentum.angular, pitch_momentum.angular, knee_momentum.angular)
    equations.joints = Symmetric(
        spatial_dot(yaw, yaw_momentum),
        spatial_dot(yaw, pitch_momentum),
        spatial_dot(yaw, knee_momentum),
        spatial_dot(pitch, pitch_momentum),
        spatial_dot(pitch, knee_momentum),
        spatial_dot(knee, knee_momentum),
    )


@jit_inline
def spatial_dot(velocity: SpatialVector, momentum: SpatialVector) -> SimdFloat:
    return dot(velocity.linear, momentum.linear) + dot(velocity.angular, momentum.angular)


@jit_inline
def _compute_rigid_momentum(
    mass: SimdFloat, first_mass_moment: Vec, inertia: Symmetric, velocity: SpatialVector
) -> SpatialVector:
    """Return the spatial momentum of a rigid body about the torso's centre."""
    rows = Matrix(
        Vec(inertia.xx, inertia.xy, inertia.xz),
        Vec(inertia.xy, inertia.yy, inertia.yz),
        Vec(inertia.xz, inertia.yz, inertia.zz),
    )
    return SpatialVector(
        cross(velocity.angular, first_mass_moment) + velocity.linear * mass,
        multiply_transposed(rows, velocity.angular) + cross(first_mass_moment, velocity.linear),
    )
