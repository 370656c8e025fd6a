"""The robot, the ground and one wall, as ODE objects."""

from collections.abc import Callable
from typing import Any

import numpy as np
import ode

from wallcross.engines.interface import FloatArray
from wallcross.robot import model as robot_model
from wallcross.robot import terrain

_UP = (0.0, 0.0, 1.0)

# The initial angles are 0 only up to rounding. This offset makes a lower limit of 0 active on step 1.
_ZERO_LIMIT_OFFSET = 1e-14


class Scene:
    """An ODE world. Each episode creates a new one, so that no result depends on earlier episodes."""

    def __init__(self, model: robot_model.Model, case: robot_model.Case) -> None:
        self._model = model
        self.world = ode.World()
        self.world.setGravity((0.0, 0.0, -model.gravity))
        self.world.setERP(terrain.ERP)
        self.world.setCFM(terrain.CFM)
        self.bodies = [self._create_body(box) for box in model.boxes]
        self.set_state(model.create_initial_state())

        # PyODE destroys a geom or a joint when its last Python reference is dropped.
        self._geoms = [
            (1 << index, body, _create_geom(body, box))
            for index, (body, box) in enumerate(zip(self.bodies, model.boxes, strict=True))
        ]
        self._ground = ode.GeomPlane(None, _UP, 0.0)
        self._wall = _create_wall(model, case) if case.wall_height else None
        self._contacts = ode.JointGroup()
        self._ear_joints = [self._create_ear_joint(ear) for ear in self.bodies[robot_model.LINK_COUNT :]]

        limits = [(low or _ZERO_LIMIT_OFFSET, high) for low, high in model.stops.tolist()]
        hips = [
            self._create_hip(leg, limits[2 * leg], limits[2 * leg + 1])
            for leg in range(robot_model.LEG_COUNT)
        ]
        knees = [
            self._create_knee(leg, limits[2 * robot_model.LEG_COUNT + leg])
            for leg in range(robot_model.LEG_COUNT)
        ]

        # Bind the methods once, because attribute lookup is a significant part of a step's cost.
        self.angle_readers: list[Callable[[], float]] = [
            *(reader for hip in hips for reader in (hip.getAngle1, hip.getAngle2)),
            *(knee.getAngle for knee in knees),
        ]
        self.velocity_readers: list[Callable[[], robot_model.Point]] = [
            reader for body in self.bodies for reader in (body.getLinearVel, body.getAngularVel)
        ]
        self._motors = [
            (leg, hips[leg].addTorques, knees[leg].addTorque) for leg in range(robot_model.LEG_COUNT)
        ]

    def get_state(self) -> FloatArray:
        """Return each body's position, velocity, angular velocity and quaternion, with shape (bodies, 13)."""
        return np.array(
            [b.getPosition() + b.getLinearVel() + b.getAngularVel() + b.getQuaternion() for b in self.bodies]
        )

    def set_state(self, state: FloatArray) -> None:
        """Set the bodies from an array in the layout of `get_state`."""
        for body, values in zip(self.bodies, state.tolist(), strict=True):
            body.setPosition(values[robot_model.POSITION])
            body.setLinearVel(values[robot_model.VELOCITY])
            body.setAngularVel(values[robot_model.ANGULAR_VELOCITY])
            body.setQuaternion(values[robot_model.QUATERNION])

    def add_torques(self, torques: list[float]) -> None:
        """Apply one torque per joint for the next step."""
        for leg, add_hip_torques, add_knee_torque in self._motors:
            add_hip_torques(torques[2 * leg], torques[2 * leg + 1])
            add_knee_torque(torques[2 * robot_model.LEG_COUNT + leg])

    def update_contacts(self) -> tuple[int, int]:
        """Replace the previous step's contacts. Return bitmasks of the bodies on the ground and the wall."""
        self._contacts.empty()
        return self._collide(self._ground), 0 if self._wall is None else self._collide(self._wall)

    def _collide(self, obstacle: Any) -> int:
        # ODE's spaces are not used: their callbacks swallow exceptions, including KeyboardInterrupt.
        body_mask, collide, friction = 0, ode.collide, self._model.friction
        for body_bit, body, geom in self._geoms:
            if contacts := collide(geom, obstacle):
                body_mask |= body_bit
                for contact in contacts[: terrain.MAX_CONTACTS_PER_PAIR]:
                    contact.setMode(ode.ContactApprox1)
                    contact.setMu(friction)
                    ode.ContactJoint(self.world, self._contacts, contact).attach(body, None)
        return body_mask

    def _create_body(self, box: robot_model.Box) -> Any:
        body, mass = ode.Body(self.world), ode.Mass()
        mass.setBoxTotal(box.mass, *box.size)
        body.setMass(mass)
        return body

    def _create_ear_joint(self, ear: Any) -> Any:
        joint = ode.FixedJoint(self.world)
        joint.attach(ear, self.bodies[0])
        joint.setFixed()
        return joint

    def _create_hip(
        self, leg: int, yaw_limits: tuple[float, float], pitch_limits: tuple[float, float]
    ) -> Any:
        joint = ode.UniversalJoint(self.world)
        joint.attach(self.bodies[0], self.bodies[1 + 2 * leg])
        joint.setAnchor(_compute_anchor(leg, 0.0))
        joint.setAxis1(_UP)
        joint.setAxis2(_compute_pitch_axis(leg))
        parameters = ode.ParamLoStop, ode.ParamHiStop, ode.ParamLoStop2, ode.ParamHiStop2
        for parameter, angle in zip(parameters, yaw_limits + pitch_limits, strict=True):
            joint.setParam(parameter, angle)
        return joint

    def _create_knee(self, leg: int, limits: tuple[float, float]) -> Any:
        joint = ode.HingeJoint(self.world)
        joint.attach(self.bodies[1 + 2 * leg], self.bodies[2 + 2 * leg])
        joint.setAnchor(_compute_anchor(leg, self._model.limb_length))
        joint.setAxis(_compute_pitch_axis(leg))
        joint.setParam(ode.ParamLoStop, limits[0])
        joint.setParam(ode.ParamHiStop, limits[1])
        return joint


def _compute_anchor(leg: int, distance: float) -> robot_model.Point:
    (x, y, z), (out_x, out_y, _) = robot_model.HIPS[leg], robot_model.LEG_DIRECTIONS[leg]
    return x + distance * out_x, y + distance * out_y, z + robot_model.START_HEIGHT


def _compute_pitch_axis(leg: int) -> robot_model.Point:
    """Return the cross product of the leg's direction and the vertical axis."""
    out_x, out_y, _ = robot_model.LEG_DIRECTIONS[leg]
    return out_y, -out_x, 0.0


def _create_geom(body: Any, box: robot_model.Box) -> Any:
    geom = ode.GeomBox(None, box.size)
    geom.setBody(body)
    return geom


def _create_wall(model: robot_model.Model, case: robot_model.Case) -> Any:
    wall = ode.GeomBox(None, (model.wall_thickness, terrain.WALL_LENGTH, case.wall_height))
    wall.setPosition((case.wall_x, 0.0, case.wall_height / 2))
    return wall
