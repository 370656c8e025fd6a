"""ODE's semi-implicit Euler step: each body takes its new velocity, then moves at it for one time step."""

from wallcross.engines.native.compiler.simd import SimdMask, jit_inline, jit_noinline, maximum, sqrt
from wallcross.engines.native.compiler.target import THREAD_LEG_COUNT
from wallcross.engines.native.physics.algebra import Vec, cross, dot
from wallcross.engines.native.physics.kinematics import get_thigh_index
from wallcross.engines.native.physics.state import Body, Limb, State, Workspace
from wallcross.robot.terrain import MAX_SPEED, TIME_STEP


@jit_inline
def _integrate_body(state: State, index: int, velocity: Vec, angular_velocity: Vec) -> SimdMask:
    """Return the lanes in which both velocities are finite and within MAX_SPEED."""
    body, half_rotation = state.bodies[index], angular_velocity * (TIME_STEP / 2)
    w = body.quaternion_w - dot(half_rotation, body.quaternion_xyz)
    xyz = body.quaternion_xyz + cross(half_rotation, body.quaternion_xyz) + half_rotation * body.quaternion_w
    scale = 1.0 / sqrt(dot(xyz, xyz) + w * w)
    state.bodies[index] = Body(
        body.position + velocity * TIME_STEP, velocity, angular_velocity, w * scale, xyz * scale
    )
    return (dot(velocity, velocity) <= MAX_SPEED**2) & (
        dot(angular_velocity, angular_velocity) <= MAX_SPEED**2
    )


@jit_inline
def _integrate_limb(state: State, index: int, limb: Limb, velocity: Vec, angular_velocity: Vec) -> SimdMask:
    velocity += limb.stabilization_linear_velocity
    return _integrate_body(state, index, velocity, angular_velocity + limb.stabilization_angular_velocity)


@jit_noinline
def integrate_bodies(workspace: Workspace) -> SimdMask:
    """Advance this thread's bodies. Return the lanes in which one of them has diverged."""
    state = workspace.state
    torso_linear, torso_angular = workspace.torso_velocity
    is_stable = _integrate_body(state, 0, torso_linear, torso_angular)
    state.top_speed = maximum(sqrt(dot(torso_linear, torso_linear)), state.top_speed)
    for slot in range(THREAD_LEG_COUNT):
        leg, index = workspace.legs[slot], get_thigh_index(slot)
        thigh, shin, axes, joint_velocities = leg.thigh, leg.shin, leg.axes, leg.joint_velocities
        thigh_angular = torso_angular + axes.x * joint_velocities.x + axes.y * joint_velocities.y
        shin_angular = thigh_angular + axes.z * joint_velocities.z
        hip_linear = torso_linear + cross(torso_angular, leg.hip)
        tangential = cross(thigh_angular, thigh.centre - leg.hip)
        thigh_linear = hip_linear + tangential
        shin_linear = thigh_linear + tangential + cross(shin_angular, shin.centre - leg.knee)
        is_stable = is_stable & _integrate_limb(state, index, thigh, thigh_linear, thigh_angular)
        is_stable = is_stable & _integrate_limb(state, index + 1, shin, shin_linear, shin_angular)
    return ~is_stable
