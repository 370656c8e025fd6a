"""One episode on ODE. Each step reads the sensors, runs the controller, detects contacts and integrates."""

import struct
from collections.abc import Callable, Iterator
from functools import cache
from math import acos, hypot, isfinite
from typing import Any

import numpy as np
from numba import float64, void
from numba.extending import register_jitable

from wallcross.engines.interface import FloatArray
from wallcross.engines.ode.scene import Scene
from wallcross.jit_cache import compile_cached
from wallcross.robot import controller
from wallcross.robot.model import JOINT_COUNT, LEG_COUNT, LINK_COUNT, Model
from wallcross.robot.terrain import MAX_SPEED, TARGET_RADIUS, TIME_STEP

_SOURCES = ("robot/controller.py", "robot/model.py", "robot/terrain.py")
_CLOCK = controller.CLOCK[1:].tolist()
# Faster than assigning to a slice.
_fill_sensors: Callable[..., None] = struct.Struct(f"{controller.SENSOR_COUNT}d").pack_into


@cache
def compile_controller() -> Callable[..., None]:
    """Return `controller.compute_torques`, compiled for float64 arrays."""
    for function in (
        controller.compute_layer,
        controller.compute_target_angle,
        controller.compute_motor_torque,
    ):
        register_jitable(function)
    vector = float64[::1]
    signature = void(vector, vector, float64, float64, vector, vector, vector)
    return compile_cached(controller.compute_torques, signature, sources=_SOURCES)


class Episode:
    """One genome on one case.

    Args:
        model: The model.
        genome: Shape (model.gene_count,).
        case_index: From `model.get_case_indices`.
    """

    def __init__(self, model: Model, genome: FloatArray, case_index: int) -> None:
        case = model.get_case(case_index)
        self.scene = Scene(model, case)
        self._wall_x, self._target = case.wall_x, (case.target_x, case.target_y)
        self._max_steps = model.episode_steps
        self._contact_masks: list[int] = []  # of the bodies that have a contact, per step
        self.step_world: Callable[[float], None] = self.scene.world.step
        self.last_angles = np.zeros(JOINT_COUNT)
        self.steps = 0
        self._diverged = self._touched_wall = False
        self._top_speed = 0.0
        self._torso, (self._ear1, self._ear2) = self.scene.bodies[0], self.scene.bodies[LINK_COUNT:]
        self._compute_torques = compile_controller()
        self._weights = genome[controller.get_active_gene_indices(model.hidden_units)]
        self._torque_limits = model.min_torque, model.max_torque
        self._sensors = np.empty(controller.SENSOR_COUNT)
        self._hidden = np.empty(model.hidden_units)
        self._torques = np.empty(JOINT_COUNT)

    def simulate_steps(self) -> Iterator[None]:
        """Run until the episode terminates, yielding after each step."""
        while self.steps < self._max_steps and self.advance():
            yield
            if self._compute_target_distance() < TARGET_RADIUS:
                return

    def advance(self) -> bool:
        """Simulate one step. Return False instead if the state has diverged: libode aborts on NaN."""
        torques = self._run_controller() if self._is_stable() else None
        if torques is None or not isfinite(sum(torques)):  # huge weights can overflow the network
            self._diverged = True
            return False
        self.scene.add_torques(torques)
        on_ground, on_wall = self.scene.update_contacts()
        self._touched_wall |= on_wall != 0
        self._contact_masks.append(on_ground | on_wall)
        self.step_world(TIME_STEP)
        self.steps += 1
        self._top_speed = max(self._top_speed, hypot(*self._torso.getLinearVel()))
        return True

    def get_terminal_state(self) -> tuple[Any, ...]:
        """Return the fields of TERMINAL_STATE_DTYPE. ODE has no fallback steps."""
        links_past_wall = sum(body.getPosition()[0] > self._wall_x for body in self.scene.bodies[:LINK_COUNT])
        shins = 2 + 2 * np.arange(LEG_COUNT)
        foot_contacts = np.array(self._contact_masks, np.int64)[:, None] >> shins & 1
        return (
            self._compute_target_distance(),
            links_past_wall,
            self._touched_wall,
            self.steps,
            self._diverged,
            self._top_speed,
            0,
            *self._torso.getPosition(),
            foot_contacts.sum(axis=0),
        )

    def _is_stable(self) -> bool:
        # Finite speeds imply finite positions. NaN fails the comparison.
        for read in self.scene.velocity_readers:  # noqa: SIM110 (`all` is slower)
            if not hypot(*read()) <= MAX_SPEED:
                return False
        return True

    def _run_controller(self) -> list[float]:
        ear1, ear2 = self._ear1.getPosition(), self._ear2.getPosition()
        tilt = acos(max(-1.0, min(1.0, self._torso.getRotation()[8])))
        bearing = controller.compute_bearing(ear1[0], ear1[1], ear2[0], ear2[1], *self._target)
        angles = [read() for read in self.scene.angle_readers]
        _fill_sensors(self._sensors, 0, *_CLOCK[self.steps % controller.CLOCK_STEPS], tilt, bearing, *angles)
        self._compute_torques(
            self._weights, self._sensors, *self._torque_limits, self.last_angles, self._hidden, self._torques
        )
        torques: list[float] = self._torques.tolist()
        return torques

    def _compute_target_distance(self) -> float:
        x, y, _ = self._torso.getPosition()
        distance: float = controller.compute_target_distance(x, y, *self._target)
        return distance
