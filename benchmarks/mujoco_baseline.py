"""The MuJoCo baseline: the time per step of `mujoco.rollout` for the same robot, on one thread.

`rollout` runs no controller, so each episode is first simulated in closed loop to record its torques.
Replaying them reproduces the motion, and therefore the contacts of a walking robot. MuJoCo uses its own
contact model and its default solver. The network's time is excluded.
"""

import time
from collections.abc import Iterable
from math import acos
from typing import NamedTuple

import mujoco
import numpy as np
from mujoco import rollout

from wallcross.engines.interface import FloatArray
from wallcross.engines.ode.episode import compile_controller
from wallcross.robot import controller, terrain
from wallcross.robot import model as robot_model

_TARGET = terrain.TARGET_X, terrain.TARGET_Y
_BOX = mujoco.mjtGeom.mjGEOM_BOX
_STATE = mujoco.mjtState.mjSTATE_FULLPHYSICS
_NO_SELF_COLLISION = {"contype": 1, "conaffinity": 0}


class MujocoCost(NamedTuple):
    """The mean CPU time of a step, and statistics that show whether the gaits transfer to MuJoCo."""

    step_seconds: float
    step_count: int
    mean_distance: float  # progress toward the target, in metres
    mean_contact_count: float  # per step


def time_mujoco(episodes: Iterable[tuple[FloatArray, int]], model: robot_model.Model) -> MujocoCost:
    """Time each (genome, height) of `episodes`.

    Raises:
        RuntimeError: If a replay diverges from its recording.
    """
    seconds, step_count, contact_count, distances = 0.0, 0, 0, []
    for genome, height in episodes:
        scene = build_scene(model, height)
        data = mujoco.MjData(scene)
        initial_state = np.empty(mujoco.mj_stateSize(scene, _STATE))
        mujoco.mj_getState(scene, data, initial_state, _STATE)
        torques, episode_contact_count = _record_episode(scene, data, genome, model)
        final_positions = data.qpos.copy()

        states = np.empty((1, len(torques), len(initial_state)))
        start_time = time.process_time()
        rollout.rollout(scene, data, initial_state, torques, state=states)
        seconds += time.process_time() - start_time
        if not np.allclose(data.qpos, final_positions):
            raise RuntimeError(
                "MuJoCo's rollout diverged from the recorded episode, so its timing is invalid."
            )
        step_count += len(torques)
        contact_count += episode_contact_count
        distances.append(
            controller.compute_target_distance(0, 0, *_TARGET)
            - controller.compute_target_distance(*final_positions[:2], *_TARGET)
        )
    return MujocoCost(seconds / step_count, step_count, float(np.mean(distances)), contact_count / step_count)


def build_scene(model: robot_model.Model, height: int) -> mujoco.MjModel:
    """Return the robot and a wall of index `height`. Actuators are in the controller's joint order."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.option.timestep = terrain.TIME_STEP
    spec.option.gravity = (0, 0, -terrain.GRAVITY)
    spec.default.geom.friction[0] = terrain.FRICTION
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1))
    if height:
        half_extents = (
            np.array([terrain.WALL_THICKNESS, terrain.WALL_LENGTH, height * terrain.HEIGHT_STEP]) / 2
        )
        spec.worldbody.add_geom(type=_BOX, size=half_extents, pos=(terrain.WALL_X, 0, half_extents[2]))

    initial_state = model.create_initial_state()
    torso = spec.worldbody.add_body(pos=initial_state[0, robot_model.POSITION])
    torso.add_freejoint()
    _add_box(torso, robot_model.TORSO, (0, 0, 0))
    for side in (-1, 1):
        _add_box(torso, robot_model.EAR, (0, side * robot_model.EAR_OFFSET, 0))

    # ODE measures the first body against the second, so each axis here is the negative of ODE's.
    length = robot_model.LIMB.size[0]
    for leg, hip in enumerate(robot_model.HIPS):
        thigh = torso.add_body(pos=hip, quat=initial_state[1 + 2 * leg, robot_model.QUATERNION])
        shin = thigh.add_body(pos=(length, 0, 0))
        for limb in (thigh, shin):
            _add_box(limb, robot_model.LIMB, (length / 2, 0, 0))
        for limb, joint, axis in (
            (thigh, 2 * leg, (0, 0, -1)),
            (thigh, 2 * leg + 1, (0, 1, 0)),
            (shin, 2 * robot_model.LEG_COUNT + leg, (0, 1, 0)),
        ):
            limb.add_joint(name=str(joint), axis=axis, range=model.stops[joint])
    for joint in range(robot_model.JOINT_COUNT):
        spec.add_actuator(target=str(joint), trntype=mujoco.mjtTrn.mjTRN_JOINT)
    return spec.compile()


def _add_box(body: mujoco.MjsBody, box: robot_model.Box, centre: robot_model.Point) -> None:
    body.add_geom(type=_BOX, size=np.divide(box.size, 2), pos=centre, mass=box.mass, **_NO_SELF_COLLISION)


def _record_episode(
    scene: mujoco.MjModel, data: mujoco.MjData, genome: FloatArray, model: robot_model.Model
) -> tuple[FloatArray, int]:
    """Simulate one episode. Return its torques, of shape (steps, joints), and its total contact count."""
    compute_torques, weights = (
        compile_controller(),
        genome[controller.get_active_gene_indices(model.hidden_units)],
    )
    angle_indices = scene.jnt_qposadr[scene.actuator_trnid[:, 0]]
    previous_angles, hidden, rotation = (
        np.zeros(robot_model.JOINT_COUNT),
        np.empty(model.hidden_units),
        np.empty(9),
    )
    torques, contact_count = [], 0
    for clock in controller.CLOCK[1:]:
        mujoco.mju_quat2Mat(rotation, data.qpos[3:7])
        centre, ear_offset = data.qpos[:2], robot_model.EAR_OFFSET * rotation[[1, 4]]
        bearing = controller.compute_bearing(*(centre - ear_offset), *(centre + ear_offset), *_TARGET)
        sensors = np.array([*clock, acos(np.clip(rotation[8], -1, 1)), bearing, *data.qpos[angle_indices]])
        compute_torques(
            weights, sensors, model.min_torque, model.max_torque, previous_angles, hidden, data.ctrl
        )
        torques.append(data.ctrl.copy())
        mujoco.mj_step(scene, data)
        contact_count += data.ncon
        if controller.compute_target_distance(*data.qpos[:2], *_TARGET) < terrain.TARGET_RADIUS:
            break
    return np.array(torques), contact_count
