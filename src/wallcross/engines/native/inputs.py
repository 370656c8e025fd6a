"""Genomes, models, cases and states, packed in the layouts that the kernels read."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wallcross.engines.interface import FloatArray, IndexArray
from wallcross.engines.native.physics.control import get_joint_indices
from wallcross.engines.native.physics.episode import NO_WALL
from wallcross.robot.controller import SENSOR_COUNT, get_active_gene_indices
from wallcross.robot.model import (
    BODY_STATE_SIZE,
    EAR,
    EAR_OFFSET,
    JOINT_COUNT,
    LEG_COUNT,
    LINK_COUNT,
    SUBNETWORK_UNIT_COUNT,
    Model,
    append_ear_states,
)
from wallcross.robot.terrain import TIME_STEP

Float32Array = NDArray[np.float32]

# The sources of every kernel, relative to the package. Each adds its own.
PHYSICS_SOURCES = (
    *(f"engines/native/{name}" for name in ("compiler", "physics", "primitives.py", "inputs.py")),
    *(f"robot/{name}.py" for name in ("controller", "model", "outcome", "terrain")),
)
ALL_LEGS = tuple(range(LEG_COUNT))
WALL_HEIGHT, WALL_X = range(2)  # columns of `pack_cases`

_MAX_WEIGHT = 1e30  # far beyond saturation, and its sums are finite in float32
_COUNTER_COUNT = 4  # the scalar fields of State, from `steps` on


class Layout(NamedTuple):
    """The arrangement of a device's memory, as indices into the layout of a thread that holds all legs."""

    parameter_order: IndexArray
    state_order: IndexArray


class _PackedModel(NamedTuple):
    values: Float32Array  # a zero, then the fields of Parameters after the subnetwork
    parameter_indices: IndexArray  # into the genes followed by `values`, with a row per subnetwork
    initial_state: Float32Array
    cases: Float32Array


def pack_state(bodies: FloatArray, last_angles: FloatArray, steps: int) -> Float32Array:
    """Return one lane of `State`, for a thread that holds all legs."""
    counters = np.zeros(_COUNTER_COUNT + LEG_COUNT)
    counters[0] = steps
    angles = last_angles[_get_joint_order()]
    return np.concatenate([bodies[:LINK_COUNT].ravel(), angles, counters], dtype=np.float32)


def pack_initial_state(model: Model) -> Float32Array:
    """Return the lane of `State` from which every episode of `model` starts."""
    return _pack_model(model).initial_state.copy()


def unpack_bodies(states: Float32Array) -> FloatArray:
    """Return the (..., bodies, 13) body states of lanes of `State` that hold all legs."""
    links = states[..., : LINK_COUNT * BODY_STATE_SIZE].astype(np.float64)
    return append_ear_states(links.reshape(*states.shape[:-1], LINK_COUNT, BODY_STATE_SIZE))


@cache
def get_state_order(legs: tuple[int, ...] = ALL_LEGS) -> IndexArray:
    """Return the indices into the result of `pack_state` that fill `State` of a thread that holds `legs`."""
    sizes = BODY_STATE_SIZE, 2 * LEG_COUNT * BODY_STATE_SIZE, JOINT_COUNT, _COUNTER_COUNT, LEG_COUNT
    torso, limbs, angles, counters, feet = _split_indices(*sizes)
    return np.concatenate(
        [torso, _select_legs(limbs, legs), _select_legs(angles, legs), counters, _select_legs(feet, legs)]
    )


@cache
def get_parameter_order(legs: tuple[int, ...] = ALL_LEGS) -> IndexArray:
    """Return the `order` for which `pack_parameters` fills `Parameters` of a thread that holds `legs`."""
    *leg_fields, constants = _split_indices(
        SENSOR_COUNT * SUBNETWORK_UNIT_COUNT,
        SUBNETWORK_UNIT_COUNT * JOINT_COUNT,
        JOINT_COUNT,
        JOINT_COUNT,
        len(_derive_constants(Model())),
    )
    # Each field is a matrix whose columns are hidden units or joints, in order of leg.
    widths = SUBNETWORK_UNIT_COUNT, JOINT_COUNT, JOINT_COUNT, JOINT_COUNT
    matrices = (field.reshape(-1, width) for field, width in zip(leg_fields, widths, strict=True))
    return np.concatenate([*(_select_legs(matrix, legs) for matrix in matrices), constants])


def pack_parameters(genomes: FloatArray, model: Model, order: IndexArray) -> Float32Array:
    """Return a row per genome: one `Parameters` per subnetwork, each with its elements in `order`."""
    packed, gene_count = _pack_model(model), model.gene_count
    values = np.empty((len(genomes), gene_count + len(packed.values)), np.float32)
    np.clip(genomes, -_MAX_WEIGHT, _MAX_WEIGHT, out=values[:, :gene_count], casting="same_kind")
    values[:, gene_count:] = packed.values
    return values.take(packed.parameter_indices.take(order, axis=1).ravel(), axis=1)


def find_canonical_rows(parameters: Float32Array) -> IndexArray:
    """Return for each row the index of the first equal row, so that duplicates are simulated once."""
    first_indices: dict[bytes, int] = {}
    return np.array(
        [first_indices.setdefault(row.tobytes(), index) for index, row in enumerate(parameters)], np.int64
    )


def pack_cases(model: Model, case_indices: IndexArray) -> Float32Array:
    """Return one lane of `Case` for each of `case_indices`."""
    return _pack_model(model).cases[np.asarray(case_indices, np.int64)]


@lru_cache(maxsize=256)
def _pack_model(model: Model) -> _PackedModel:
    limits = model.stops[_get_joint_order()].T.ravel()
    values = np.concatenate([[0.0], limits, _derive_constants(model)], dtype=np.float32)
    zero_index, count = model.gene_count, model.subnetwork_count
    hidden_genes, output_genes = np.split(
        get_active_gene_indices(model.hidden_units), [SENSOR_COUNT * model.hidden_units]
    )
    # A row per hidden unit: its input weights, then its output weights.
    units = np.full((count * SUBNETWORK_UNIT_COUNT, SENSOR_COUNT + JOINT_COUNT), zero_index)
    units[: model.hidden_units, :SENSOR_COUNT] = hidden_genes.reshape(SENSOR_COUNT, -1).T
    units[: model.hidden_units, SENSOR_COUNT:] = output_genes.reshape(-1, JOINT_COUNT)[:, _get_joint_order()]
    value_indices = zero_index + np.arange(1, len(values))
    parameter_indices = [
        np.concatenate([group[:, :SENSOR_COUNT].T.ravel(), group[:, SENSOR_COUNT:].ravel(), value_indices])
        for group in np.split(units, count)
    ]
    cases = np.array([model.get_case(index) for index in range(model.case_count)], np.float32)
    cases[cases[:, WALL_HEIGHT] == 0, WALL_HEIGHT] = NO_WALL
    initial_state = pack_state(model.create_initial_state(), np.zeros(JOINT_COUNT), 0)
    return _PackedModel(values, np.array(parameter_indices), initial_state, cases)


def _derive_constants(model: Model) -> list[float]:
    """Return the fields of `Constants`."""
    torso_mass = model.torso_mass + 2 * EAR.mass
    # A limb is symmetric about its length, and the torso about the line through its ears.
    torso_axial_inertia = model.torso.inertia[1] + 2 * EAR.inertia[1]
    return [
        model.min_torque,
        model.max_torque,
        model.subnetwork_count,
        model.limb_length / 2,
        model.wall_thickness / 2,
        model.limb_mass,
        torso_mass,
        torso_mass + LEG_COUNT * 2 * model.limb_mass,
        *_derive_inertia(*model.limb.inertia[:2]),
        *_derive_inertia(torso_axial_inertia, torso_axial_inertia + 2 * EAR.mass * EAR_OFFSET**2),
        model.gravity * TIME_STEP,
        model.friction,
        model.episode_steps,
    ]


def _derive_inertia(axial: float, transverse: float) -> tuple[float, float, float]:
    """Return the fields of `Inertia`."""
    return transverse, axial - transverse, axial * transverse * transverse


def _get_joint_order() -> list[int]:
    return [joint for leg in ALL_LEGS for joint in get_joint_indices(leg)]


def _split_indices(*sizes: int) -> list[IndexArray]:
    return np.split(np.arange(sum(sizes)), np.cumsum(sizes[:-1]))


def _select_legs(indices: IndexArray, legs: tuple[int, ...]) -> IndexArray:
    """Return the elements of `legs` from an array whose last axis is divided evenly among all legs."""
    return indices.reshape(*indices.shape[:-1], LEG_COUNT, -1).take(legs, axis=-2).ravel()
