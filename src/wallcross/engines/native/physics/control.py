"""Read the sensors, with ODE's conventions for joint angles, and run the controller."""

from math import tanh
from typing import Any

import numpy as np
from numba.extending import overload

from wallcross.engines.native.compiler.memory import FixedArray, set_lane
from wallcross.engines.native.compiler.simd import (
    JIT_OPTIONS,
    SIMD_FLOAT,
    SimdFloat,
    extract_lane,
    jit_inline,
    jit_noinline,
    maximum,
    sqrt,
    to_bitmask,
    where,
)
from wallcross.engines.native.compiler.target import LANE_COUNT, THREAD_LEG_COUNT
from wallcross.engines.native.physics.algebra import Vec, cross, dot
from wallcross.engines.native.physics.kinematics import get_thigh_index
from wallcross.engines.native.physics.state import (
    LEG_JOINT_COUNT,
    THREAD_LINK_COUNT,
    Body,
    Scratch,
    Subnetwork,
    Workspace,
)
from wallcross.engines.native.physics.transcendental import atan2
from wallcross.engines.native.primitives import (
    any_in_warp,
    get_leg_index,
    get_leg_slot,
    load_subnetwork,
    read_from_leg,
)
from wallcross.robot import controller
from wallcross.robot.controller import (
    BEARING,
    CLOCK_STEPS,
    COSINE,
    FIRST_ANGLE,
    SENSOR_COUNT,
    SINE,
    TILT,
)
from wallcross.robot.model import LEG_COUNT, LEG_DIRECTIONS, SUBNETWORK_UNIT_COUNT

_DIRECTIONS = np.array(LEG_DIRECTIONS, np.float32)
_CLOCK = controller.CLOCK[1:].astype(np.float32)

overload(controller.compute_target_distance, jit_options=JIT_OPTIONS, strict=False)(
    lambda x, y, target_x, target_y: controller.compute_target_distance if x == SIMD_FLOAT else None
)
_compute_bearing = jit_inline(controller.compute_bearing)
_compute_layer = jit_inline(controller.compute_layer)
_compute_target_angle = jit_inline(controller.compute_target_angle)
_compute_motor_torque = jit_inline(controller.compute_motor_torque)


def get_joint_indices(leg_index: Any) -> tuple[Any, Any, Any]:
    """Return the controller's indices of a leg's yaw, pitch and knee joints."""
    return 2 * leg_index, 2 * leg_index + 1, 2 * LEG_COUNT + leg_index


_get_joint_indices = jit_inline(get_joint_indices)


@jit_inline
def _compute_knee_angle(thigh: Body, shin: Body) -> SimdFloat:
    """Return the rotation angle from thigh to shin, drift included, signed by its hinge component."""
    thigh_xyz, shin_xyz = thigh.quaternion_xyz, shin.quaternion_xyz
    w = thigh.quaternion_w * shin.quaternion_w + dot(thigh_xyz, shin_xyz)
    xyz = shin_xyz * thigh.quaternion_w - thigh_xyz * shin.quaternion_w - cross(thigh_xyz, shin_xyz)
    norm = sqrt(dot(xyz, xyz))
    return 2.0 * atan2(where(xyz.y * w > 0.0, norm, -norm), abs(w))


@jit_inline
def read_sensors(workspace: Workspace, scratch: Scratch) -> None:
    """Set `workspace.sensors` and the legs' angles for the next step, after `update_geom_poses`."""
    state, sensors, torso = workspace.state, workspace.sensors, scratch.geoms[0].rotation
    steps = maximum(state.steps, 0.0)  # an idle lane holds NaN
    while to_bitmask(steps >= CLOCK_STEPS):
        steps = where(steps >= CLOCK_STEPS, steps - CLOCK_STEPS, steps)
    for lane in range(LANE_COUNT):
        row = int(extract_lane(steps, lane))
        set_lane(sensors, SINE, lane, _CLOCK[row, 0])
        set_lane(sensors, COSINE, lane, _CLOCK[row, 1])
    up = torso.z
    ear1, ear2 = scratch.geoms[THREAD_LINK_COUNT].centre, scratch.geoms[THREAD_LINK_COUNT + 1].centre
    sensors[TILT] = atan2(sqrt(up.x * up.x + up.y * up.y), up.z)
    case = workspace.case
    sensors[BEARING] = _compute_bearing(ear1.x, ear1.y, ear2.x, ear2.y, case.target_x, case.target_y)
    for slot in range(THREAD_LEG_COUNT):
        body, leg_index = get_thigh_index(slot), get_leg_index(slot)
        thigh = scratch.geoms[body].rotation
        x, y = dot(torso.x, thigh.y), dot(torso.y, thigh.y)
        outward_x, outward_y = _DIRECTIONS[leg_index, 0], _DIRECTIONS[leg_index, 1]
        workspace.legs[slot].angles = Vec(
            atan2(x * outward_x + y * outward_y, y * outward_x - x * outward_y),
            atan2(-dot(thigh.x, up), dot(thigh.z, up)),
            _compute_knee_angle(state.bodies[body], state.bodies[body + 1]),
        )
    for leg_index in range(LEG_COUNT):
        angles = read_from_leg(workspace.legs[get_leg_slot(leg_index)].angles, leg_index)
        yaw, pitch, knee = _get_joint_indices(leg_index)
        sensors[FIRST_ANGLE + yaw], sensors[FIRST_ANGLE + pitch], sensors[FIRST_ANGLE + knee] = angles


@jit_inline
def _evaluate_subnetwork(workspace: Workspace, subnetwork: Subnetwork, outputs: FixedArray[Vec]) -> None:
    """Set `outputs` for this thread's legs. A thread computes the hidden units of its own legs."""
    hidden = workspace.hidden
    _compute_layer(workspace.sensors, SENSOR_COUNT, subnetwork.hidden_weights, 0, outputs, THREAD_LEG_COUNT)
    for leg_index in range(LEG_COUNT):
        (x, y, z), first = outputs[get_leg_slot(leg_index)], 3 * leg_index
        activations = read_from_leg(Vec(tanh(x), tanh(y), tanh(z)), leg_index)  # type: ignore[arg-type]
        hidden[first], hidden[first + 1], hidden[first + 2] = activations
    _compute_layer(hidden, SUBNETWORK_UNIT_COUNT, subnetwork.output_weights, 0, outputs, THREAD_LEG_COUNT)


@jit_inline
def compute_target_angles(workspace: Workspace, extra_networks: Any) -> None:
    """Run the network on the sensors, and set `workspace.target_angles` for this thread's legs.

    Args:
        workspace: The angles of slot s are at LEG_JOINT_COUNT * s, in the order yaw, pitch, knee.
        extra_networks: The back end's location of further subnetworks, for `load_subnetwork`.
    """
    outputs, extra_outputs = workspace.network_outputs, workspace.extra_outputs
    _evaluate_subnetwork(workspace, workspace.parameters.subnetwork, outputs)
    is_active = workspace.state.steps >= 0.0  # an idle lane holds NaN
    subnetwork_count, index = where(is_active, workspace.parameters.constants.subnetwork_count, 0.0), 1
    while any_in_warp(to_bitmask(subnetwork_count > index)):
        _evaluate_subnetwork(workspace, load_subnetwork(workspace, extra_networks, index), extra_outputs)
        for slot in range(THREAD_LEG_COUNT):
            outputs[slot] = where(
                subnetwork_count > index, outputs[slot] + extra_outputs[slot], outputs[slot]
            )
        index += 1
    for slot in range(THREAD_LEG_COUNT):
        first, (yaw, pitch, knee) = LEG_JOINT_COUNT * slot, _get_joint_indices(get_leg_index(slot))
        workspace.target_angles[first] = _compute_target_angle(yaw, outputs[slot].x)
        workspace.target_angles[first + 1] = _compute_target_angle(pitch, outputs[slot].y)
        workspace.target_angles[first + 2] = _compute_target_angle(knee, outputs[slot].z)


@jit_inline
def compute_motor_torques(workspace: Workspace) -> None:
    """Set the torques of this thread's legs from `workspace.target_angles`."""
    targets, constants = workspace.target_angles, workspace.parameters.constants
    min_torque, max_torque = constants.min_torque, constants.max_torque
    for slot in range(THREAD_LEG_COUNT):
        leg, last_angles = workspace.legs[slot], workspace.state.last_angles[slot]
        first, angles = LEG_JOINT_COUNT * slot, leg.angles
        leg.torques = Vec(
            _compute_motor_torque(targets[first], angles.x, last_angles.x, min_torque, max_torque),
            _compute_motor_torque(targets[first + 1], angles.y, last_angles.y, min_torque, max_torque),
            _compute_motor_torque(targets[first + 2], angles.z, last_angles.z, min_torque, max_torque),
        )
        workspace.state.last_angles[slot] = angles


@jit_noinline
def run_controller(workspace: Workspace, scratch: Scratch, extra_networks: Any) -> None:
    """Set the torques of this thread's legs from the genome's network."""
    read_sensors(workspace, scratch)
    compute_target_angles(workspace, extra_networks)
    compute_motor_torques(workspace)
