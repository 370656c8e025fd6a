"""The quadruped, of eleven uniform boxes and twelve driven joint angles, and the settings of the model.

The constants are the paper's values. Code that must follow the settings reads them from a `Model`.
"""

from dataclasses import dataclass, field, fields
from math import cos, inf, pi, sin
from numbers import Real
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from wallcross.errors import WallcrossError
from wallcross.robot import terrain

Point = tuple[float, float, float]
TorqueLimit = Literal["upper", "both"]
HipStops = Literal["authors", "table1"]
Scenario = Literal["wall", "turn"]


class Box(NamedTuple):
    size: Point
    mass: float

    @property
    def inertia(self) -> Point:
        """The principal moments of inertia about the centre."""
        x, y, z = (self.mass * side**2 / 12 for side in self.size)
        return y + z, x + z, x + y


TORSO = Box((0.2, 0.2, 0.2), 2.0)
LIMB = Box((0.075, 0.05, 0.05), 0.5)  # a thigh or a shin, long along its own x
EAR = Box((0.05, 0.05, 0.05), 0.01)

LEG_COUNT = 4
START_HEIGHT = 0.4  # of the torso's centre
EAR_OFFSET = 0.1  # ear 1 sits at -y and ear 2 at +y, from the torso's centre
HIPS: tuple[Point, ...] = ((0.1, -0.1, -0.1), (-0.1, -0.1, -0.1), (-0.1, 0.1, -0.1), (0.1, 0.1, -0.1))
_LEG_YAW_ANGLES = tuple(pi / 4 + leg * pi / 2 for leg in range(LEG_COUNT))
LEG_DIRECTIONS: tuple[Point, ...] = tuple((cos(yaw), -sin(yaw), 0.0) for yaw in _LEG_YAW_ANGLES)

# Bodies, in order: torso, thigh 0, shin 0, ..., thigh 3, shin 3, ear 1, ear 2. All but the ears are links.
LINK_COUNT = 1 + 2 * LEG_COUNT

# A body's state is 13 values in the world frame; the quaternion is (w, x, y, z).
POSITION, VELOCITY, ANGULAR_VELOCITY, QUATERNION = slice(0, 3), slice(3, 6), slice(6, 9), slice(9, 13)
BODY_STATE_SIZE = 13

# Joints, in the order of sensors and motors: yaw 0, pitch 0, ..., yaw 3, pitch 3, knee 0, ..., knee 3.
JOINT_COUNT = 3 * LEG_COUNT
COMMANDED_RANGES = ((-pi / 4, pi / 4), (0.0, pi / 2)) * LEG_COUNT + ((0.0, pi / 2),) * LEG_COUNT
MAX_TORQUE = 0.125

INPUT_COUNT = 19
HIDDEN_UNIT_COUNT = 12
MAX_HIDDEN_UNIT_COUNT = 256
SUBNETWORK_UNIT_COUNT = 12  # the native engine evaluates hidden units in groups of this size


class Case(NamedTuple):
    """The part of the world that differs between the episodes of one model, in metres."""

    wall_height: float  # 0 for no wall
    wall_x: float  # of the wall's centre, and infinite in a scenario without a wall
    target_x: float
    target_y: float


def _define_number[T: float](default: T, minimum: T, maximum: T, description: str) -> T:
    return field(
        default=default, metadata={"minimum": minimum, "maximum": maximum, "description": description}
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class Model:
    """The settings of the world, the robot and the controller, from which every engine is built.

    A numeric field's metadata has its `description`, and its inclusive `minimum` and `maximum`.

    Raises:
        WallcrossError: A setting has the wrong type or is out of range, or the wall overlaps the robot.
    """

    torque_limit: TorqueLimit = "upper"
    hip_stops: HipStops = "authors"
    wall_thickness: float = _define_number(
        terrain.WALL_THICKNESS, 0.001, 100.0, "Thickness of the wall in metres."
    )
    wall_distance: float = _define_number(
        terrain.WALL_X, 0.1, 100.0, "Distance from the start to the wall's centre in metres."
    )
    height_step: float = _define_number(
        terrain.HEIGHT_STEP, 0.00001, 1.0, "Difference between consecutive wall heights in metres."
    )
    height_count: int = _define_number(
        terrain.HEIGHT_COUNT, 1, 1000, "Number of wall heights. Height 0 is no wall."
    )
    target_distance: float = _define_number(
        terrain.TARGET_X, 0.25, 100.0, "Distance from the start to the target in metres."
    )
    gravity: float = _define_number(terrain.GRAVITY, 0.0, 30.0, "Downward acceleration in m/s^2.")
    friction: float = _define_number(terrain.FRICTION, 0.0, 100.0, "Friction coefficient of every contact.")
    episode_steps: int = _define_number(
        terrain.MAX_STEPS, 1, 100_000, "Maximum number of 0.02 s steps in an episode."
    )
    limb_length: float = _define_number(LIMB.size[0], 0.01, 1.0, "Length of each thigh and shin in metres.")
    limb_mass: float = _define_number(LIMB.mass, 0.01, 100.0, "Mass of each thigh and shin in kilograms.")
    torso_mass: float = _define_number(TORSO.mass, 0.1, 100.0, "Mass of the torso in kilograms.")
    max_torque: float = _define_number(MAX_TORQUE, 0.001, 100.0, "Torque limit of each motor in N m.")
    hidden_units: int = _define_number(
        HIDDEN_UNIT_COUNT,
        1,
        MAX_HIDDEN_UNIT_COUNT,
        "Number of hidden units. A genome has 32 genes per hidden unit, plus 12.",
    )

    def __post_init__(self) -> None:
        for setting in fields(self):
            if (value := getattr(self, setting.name)) is not setting.default:
                object.__setattr__(self, setting.name, _validate_setting(setting, value))
        _, limb_width, _ = self.limb.size
        reach = HIPS[0][0] + (2 * self.limb_length + limb_width / 2) * LEG_DIRECTIONS[0][0]
        if (wall_face := self.wall_distance - self.wall_thickness / 2) <= reach:
            raise WallcrossError(
                f"wall_distance {self.wall_distance:g} and wall_thickness {self.wall_thickness:g} put the "
                f"wall's near face at x = {wall_face:g}, but with limb_length {self.limb_length:g} the robot "
                f"starts with its feet at x = {reach:.3g}. The wall must be beyond them."
            )

    def __repr__(self) -> str:
        # Stored cross-checks hash this text, so a setting that was added later appears only if it is changed.
        settings = {"torque_limit": self.torque_limit, "hip_stops": self.hip_stops} | self.changed_settings
        return f"Model({', '.join(f'{name}={value!r}' for name, value in settings.items())})"

    @property
    def changed_settings(self) -> dict[str, float]:
        """The numeric settings that differ from their defaults, by name."""
        values = {setting: getattr(self, setting.name) for setting in NUMERIC_SETTINGS}
        return {setting.name: value for setting, value in values.items() if value != setting.default}

    @property
    def torso(self) -> Box:
        return Box(TORSO.size, self.torso_mass)

    @property
    def limb(self) -> Box:
        return Box((self.limb_length, *LIMB.size[1:]), self.limb_mass)

    @property
    def boxes(self) -> tuple[Box, ...]:
        """The box of each body."""
        return (self.torso, *[self.limb] * (2 * LEG_COUNT), EAR, EAR)

    @property
    def gene_count(self) -> int:
        """The length of a genome. As in the authors' genomes, it includes an unused bias for each unit."""
        return (INPUT_COUNT + 1) * self.hidden_units + (self.hidden_units + 1) * JOINT_COUNT

    @property
    def case_count(self) -> int:
        """The number of cases in all scenarios."""
        return self.height_count + terrain.TURN_CASE_COUNT

    @property
    def subnetwork_count(self) -> int:
        """The number of groups of hidden units, and so of rows that a genome takes in a job queue."""
        return -(-self.hidden_units // SUBNETWORK_UNIT_COUNT)

    @property
    def min_torque(self) -> float:
        return -self.max_torque if self.torque_limit == "both" else -inf

    @property
    def stops(self) -> NDArray[np.float64]:
        """The lower and upper limit of each joint in radians, with shape (JOINT_COUNT, 2)."""
        stops = np.array(COMMANDED_RANGES)
        if self.hip_stops == "authors":
            stops[4:8] = -pi / 2, pi / 2  # the hips of legs 2 and 3
        return stops

    def get_case_indices(self, scenario: Scenario) -> NDArray[np.int64]:
        """Return the indices by which engines identify the cases of `scenario`.

        A wall case's index is its height, and turn case e has index `height_count + e`.

        Raises:
            WallcrossError: `scenario` is unknown.
        """
        validate_choice("scenario", scenario, Scenario)
        if scenario == "wall":
            return np.arange(self.height_count)
        return self.height_count + np.arange(terrain.TURN_CASE_COUNT)

    def get_case(self, case_index: int) -> Case:
        """Return the wall and the target of an index from `get_case_indices`, or raise IndexError."""
        if not 0 <= case_index < self.case_count:
            raise IndexError(f"case_index must be from 0 to {self.case_count - 1}; got {case_index}.")
        if case_index < self.height_count:
            wall_height = int(case_index) * self.height_step
            return Case(wall_height, self.wall_distance, self.target_distance, terrain.TARGET_Y)
        angle = ((case_index - self.height_count) / terrain.TURN_CASE_COUNT - 0.5) * pi
        return Case(0.0, inf, self.target_distance * cos(angle), self.target_distance * sin(angle))

    def create_initial_state(self) -> NDArray[np.float64]:
        """Return the (bodies, 13) state before step 1: at rest in the air, with the legs extended."""
        state = np.zeros((len(self.boxes), BODY_STATE_SIZE))
        position, quaternion = state[:, POSITION], state[:, QUATERNION]
        quaternion[:, 0] = 1.0
        for leg, yaw in enumerate(_LEG_YAW_ANGLES):
            for body, limb_lengths in ((1 + 2 * leg, 0.5), (2 + 2 * leg, 1.5)):
                offset = np.multiply(LEG_DIRECTIONS[leg], limb_lengths * self.limb_length)
                position[body] = np.add(HIPS[leg], offset)
                quaternion[body] = cos(yaw / 2), 0.0, 0.0, -sin(yaw / 2)
        position[LINK_COUNT:, 1] = -EAR_OFFSET, EAR_OFFSET
        position[:, 2] += START_HEIGHT
        return state


NUMERIC_SETTINGS = tuple(setting for setting in fields(Model) if setting.metadata)


def create_model(**settings: Any) -> Model:
    """Return `Model(**settings)`, or raise WallcrossError if a name is unknown or a value is invalid."""
    names = [setting.name for setting in fields(Model)]
    if unknown_names := settings.keys() - names:
        raise WallcrossError(
            f"{min(unknown_names)} is not a setting of the model. The settings are {', '.join(names)}."
        )
    return Model(**settings)


def validate_choice(name: str, value: Any, literal_type: Any) -> None:
    """Raise WallcrossError unless `value`, of the parameter `name`, is a member of `literal_type`."""
    if not (isinstance(value, str) and value in get_args(literal_type)):
        allowed = " or ".join(map(repr, get_args(literal_type)))
        raise WallcrossError(f"{name} must be {allowed}, not {value!r}.")


def _validate_setting(setting: Any, value: Any) -> Any:
    """Return `value` as the built-in type of the dataclass field `setting`."""
    if not setting.metadata:
        validate_choice(setting.name, value, setting.type)
        return str(value)
    minimum, maximum = setting.metadata["minimum"], setting.metadata["maximum"]
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and minimum <= value <= maximum and (setting.type is float or value % 1 == 0)):
        kind = "a number" if setting.type is float else "an integer"
        raise WallcrossError(f"{setting.name} must be {kind} from {minimum:g} to {maximum:g}; got {value!r}.")
    return setting.type(value)


def append_ear_states(links: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return (..., LINK_COUNT, 13) states extended by the two ears, which are fixed to the torso."""
    torso = links[..., :1, :]
    w, x, y, z = np.moveaxis(torso[..., QUATERNION], -1, 0)
    y_axis = np.stack([2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)], axis=-1)
    ear_offsets = y_axis * np.array([[-EAR_OFFSET], [EAR_OFFSET]])
    ears = np.repeat(torso, 2, axis=-2)
    ears[..., POSITION] += ear_offsets
    ears[..., VELOCITY] += np.cross(torso[..., ANGULAR_VELOCITY], ear_offsets)
    return np.concatenate([links, ears], axis=-2)
