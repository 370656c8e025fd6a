"""The poses of the boxes, and the joint axes of each leg.

With rigid joints, a limb's velocity is the sum of the torso's, the joints' and a stabilization velocity that
corrects a fraction ERP of the joint drift in one step.
"""

import numpy as np

from wallcross.engines.native.compiler.simd import (
    SimdFloat,
    broadcast,
    jit_inline,
    jit_noinline,
    minimum,
    sqrt,
    where,
)
from wallcross.engines.native.compiler.target import THREAD_LEG_COUNT
from wallcross.engines.native.physics.algebra import Matrix, Vec, cross, dot, make_vec, multiply_vector
from wallcross.engines.native.physics.state import (
    THREAD_BOX_COUNT,
    THREAD_LINK_COUNT,
    Body,
    Limb,
    Scratch,
    Workspace,
)
from wallcross.engines.native.primitives import get_leg_index
from wallcross.robot.model import EAR, EAR_OFFSET, HIPS, LIMB, TORSO
from wallcross.robot.terrain import ERP, TIME_STEP

BAUMGARTE_GAIN = ERP / TIME_STEP
_THREAD_BOXES = (TORSO, *[LIMB] * (2 * THREAD_LEG_COUNT), EAR, EAR)
_HALF_EXTENTS = np.array([box.size for box in _THREAD_BOXES], np.float32) / 2
_HIPS = np.array(HIPS, np.float32)


@jit_inline
def get_thigh_index(slot: int) -> int:
    """Return the body index of a leg's thigh. The shin is the next body."""
    return 1 + 2 * slot


@jit_inline
def _compute_rotation(body: Body) -> Matrix:
    w, q = body.quaternion_w, body.quaternion_xyz
    d = q + q
    return Matrix(
        Vec(1.0 - q.y * d.y - q.z * d.z, q.x * d.y + w * d.z, q.x * d.z - w * d.y),
        Vec(q.x * d.y - w * d.z, 1.0 - q.x * d.x - q.z * d.z, q.y * d.z + w * d.x),
        Vec(q.x * d.z + w * d.y, q.y * d.z - w * d.x, 1.0 - q.x * d.x - q.y * d.y),
    )


@jit_noinline
def update_geom_poses(workspace: Workspace, scratch: Scratch) -> SimdFloat:
    """Set the geoms and their bounds. Return the height below which no wall can touch them on this step."""
    clearance, constants, wall = broadcast(np.inf), workspace.parameters.constants, workspace.wall
    wall.height, wall.x = workspace.case.wall_height, workspace.case.wall_x
    wall.half_thickness = constants.half_wall_thickness
    for box in range(THREAD_BOX_COUNT):
        geom = scratch.geoms[box]
        if box < THREAD_LINK_COUNT:
            body = workspace.state.bodies[box]
            centre, rotation = body.position, _compute_rotation(body)
        else:
            rotation = scratch.geoms[0].rotation
            centre = scratch.geoms[0].centre + rotation.y * (
                -EAR_OFFSET if box == THREAD_LINK_COUNT else EAR_OFFSET
            )
        is_limb = 0 < box < THREAD_LINK_COUNT
        half_extents = Vec(
            constants.half_limb_length if is_limb else broadcast(_HALF_EXTENTS[box, 0]),
            broadcast(_HALF_EXTENTS[box, 1]),
            broadcast(_HALF_EXTENTS[box, 2]),
        )
        geom.centre, geom.rotation, geom.half_extents = centre, rotation, half_extents
        extent = multiply_vector(Matrix(abs(rotation.x), abs(rotation.y), abs(rotation.z)), half_extents)
        min_height = centre.z - extent.z
        above_wall = abs(centre.x - wall.x) <= extent.x + wall.half_thickness
        scratch.min_heights[box] = min_height
        scratch.wall_clearances[box] = where(above_wall, min_height, np.inf)
        clearance = minimum(scratch.wall_clearances[box], clearance)
    return clearance


@jit_noinline
def update_joint_kinematics(workspace: Workspace, scratch: Scratch) -> None:
    """Set the joint positions, joint axes and stabilization velocities of this thread's legs."""
    torso, half_length = scratch.geoms[0], workspace.parameters.constants.half_limb_length
    for slot in range(THREAD_LEG_COUNT):
        leg, index = workspace.legs[slot], get_leg_index(slot)
        thigh, shin = scratch.geoms[get_thigh_index(slot)], scratch.geoms[get_thigh_index(slot) + 1]
        hip = multiply_vector(torso.rotation, make_vec(_HIPS[index, 0], _HIPS[index, 1], _HIPS[index, 2]))
        half_thigh, half_shin = thigh.rotation.x * half_length, shin.rotation.x * half_length
        thigh_centre = hip + half_thigh
        knee = thigh_centre + half_thigh
        shin_centre = knee + half_shin

        # ODE measures joint velocities along `down` and `hinge`, which drift from orthogonality. Their dual
        # basis changes one joint velocity at a time, so that a limit or a motor acts on one joint only.
        down, hinge = -torso.rotation.z, thigh.rotation.y
        skew = dot(down, hinge)
        scale = 1.0 / (1.0 - skew * skew)
        axes = Matrix((down - hinge * skew) * scale, (hinge - down * skew) * scale, hinge)

        thigh_angular = cross(down, hinge) * (skew * sqrt(scale) * BAUMGARTE_GAIN)
        shin_angular = thigh_angular + cross(shin.rotation.y, hinge) * BAUMGARTE_GAIN
        tangential = cross(thigh_angular, half_thigh)
        thigh_linear = tangential + (torso.centre - thigh.centre + thigh_centre) * BAUMGARTE_GAIN
        shin_drift = torso.centre - shin.centre + shin_centre
        shin_linear = tangential + tangential + cross(shin_angular, half_shin) + shin_drift * BAUMGARTE_GAIN

        leg.hip, leg.knee, leg.axes = hip, knee, axes
        leg.thigh = Limb(thigh_centre, thigh_linear, thigh_angular)
        leg.shin = Limb(shin_centre, shin_linear, shin_angular)
