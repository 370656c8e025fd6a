"""The values of the robot's model that are part of a result's identity.

Results store only the values that differ from the released model, so a value that is added later leaves
stored results current. Private constants and literals are covered by evaluating the functions that use them.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any, get_args

import numpy as np

from wallcross.config.content_hash import hash_bytes
from wallcross.engines import PHYSICS_VERSIONS
from wallcross.engines.interface import EngineName
from wallcross.robot import controller, model, outcome, terrain

# The values with which every result that does not list them was computed. Never edit an entry: add one for
# each new value. A string is a hash from `_hash_arrays`.
_RELEASED_VALUES: dict[str, Any] = {
    "TIME_STEP": 0.02,
    "MAX_STEPS": 1000,
    "GRAVITY": 1.2,
    "ERP": 0.2,
    "CFM": 5e-5,
    "FRICTION": 2.0,
    "MAX_CONTACTS_PER_PAIR": 8,
    "HEIGHT_COUNT": 100,
    "HEIGHT_STEP": 0.001,
    "WALL_X": 1.0,
    "WALL_THICKNESS": 0.05,
    "WALL_LENGTH": 5.0,
    "TARGET_X": 2.0,
    "TARGET_Y": 0.0,
    "TARGET_RADIUS": 0.2,
    "TURN_CASE_COUNT": 100,
    "MAX_SPEED": 1000.0,
    "START_HEIGHT": 0.4,
    "EAR_OFFSET": 0.1,
    "MAX_TORQUE": 0.125,
    "GENES": 396,
    "DIVERGED_FITNESS": -10.0,
    "robot_geometry": "d3d20112ed247543",
    "robot_joints": "57a29a2f2f760276",
    "robot_controller": "ad666747a3d90bdb",
    "robot_outcomes": "afce1433035fb99f",
    "robot_turn_cases": "3e9c78e2ac04c6d6",
}


def get_physics_parameters(engine: EngineName) -> dict[str, Any]:
    """Return the version of `engine` and the changed model values, which together determine an episode."""
    return {"physics_version": PHYSICS_VERSIONS[engine], **get_changed_model_values()}


def matches_current_physics(result_parameters: Mapping[str, Any]) -> bool:
    """Return whether stored `result_parameters` name the current engine version and model values."""
    names = result_parameters.keys() & {"physics_version", *_RELEASED_VALUES}
    return {name: result_parameters[name] for name in names} == get_physics_parameters(
        result_parameters["engine"]
    )


def get_changed_model_values() -> dict[str, Any]:
    """Return the model values that differ from the released ones, by name."""
    values = vars(outcome) | vars(controller) | vars(model) | vars(terrain) | _hash_structure()
    return {name: values[name] for name, released in _RELEASED_VALUES.items() if values[name] != released}


@cache
def _hash_structure() -> dict[str, str]:
    default = model.Model()
    variants = [
        model.Model(torque_limit=torque_limit, hip_stops=hip_stops)
        for torque_limit in get_args(model.TorqueLimit)[:2]
        for hip_stops in get_args(model.HipStops)[:2]
    ]
    return {
        "robot_geometry": _hash_arrays(
            [(*box.size, box.mass, *box.inertia) for box in default.boxes],
            model.HIPS,
            model.LEG_DIRECTIONS,
            default.create_initial_state(),
            [model.LEG_COUNT, model.LINK_COUNT],
        ),
        "robot_joints": _hash_arrays(
            model.COMMANDED_RANGES,
            [variant.stops for variant in variants],
            [variant.min_torque for variant in variants],
        ),
        "robot_controller": _hash_arrays(
            controller.get_active_gene_indices(model.HIDDEN_UNIT_COUNT),
            controller.CLOCK,
            [controller.SINE, controller.COSINE, controller.TILT, controller.BEARING, controller.FIRST_ANGLE],
            controller.compute_bearing(0.3, -0.2, 0.4, 0.1, terrain.TARGET_X, terrain.TARGET_Y),
            _probe_controller(),
        ),
        "robot_outcomes": _hash_arrays(*_probe_outcomes()),
        "robot_turn_cases": _hash_arrays(
            [default.get_case(index) for index in default.get_case_indices("turn").tolist()]
        ),
    }


def _probe_controller() -> Any:
    """Return the torques for fixed inputs, at angles around the targets, where few torques saturate."""
    weight_count = len(controller.get_active_gene_indices(model.HIDDEN_UNIT_COUNT))
    weights = (0.1 * np.sin(np.arange(weight_count))).tolist()
    torques = np.zeros((4, model.JOINT_COUNT))
    for row, angle in zip(torques, (-0.1, 0.1, 0.7, 2.0), strict=True):
        sensors = [0.3, -0.5, 0.2, 0.7] + [angle] * controller.SENSOR_COUNT
        previous_angles, hidden = [angle - 0.05] * model.JOINT_COUNT, [0.0] * model.HIDDEN_UNIT_COUNT
        controller.compute_torques(weights, sensors, -np.inf, model.MAX_TORQUE, previous_angles, hidden, row)
    return torques


def _probe_outcomes() -> tuple[Any, Any]:
    """Return the fitness and behaviour of a grid of terminal states."""
    grid = np.meshgrid(np.linspace(0.05, 2.05, 21), np.arange(model.LINK_COUNT + 1), [0, 1], [0, 1])
    states = np.zeros(grid[0].shape, outcome.TERMINAL_STATE_DTYPE)
    for name, values in zip(("distance", "links_past_wall", "touched_wall", "blew_up"), grid, strict=True):
        states[name] = values
    outcomes = outcome.compute_outcomes(states)
    return outcomes["fitness"], outcomes["behaviour"]


def _hash_arrays(*arrays: Any) -> str:
    # Rounding removes the last bits, which vary with the C library. Adding zero turns -0.0 into 0.0.
    values = np.concatenate([np.ravel(array) for array in arrays])
    return hash_bytes((np.round(values, 9) + 0.0).astype("<f8").tobytes())
