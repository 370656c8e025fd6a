"""The stages of a step as two separate kernels, for callers that choose each step's target angles.

One kernel runs the motors, the physics and the sensors, and the other runs a genome's network. Alternating
them gives the bits of a scored episode. Target angles are in radians, in the controller's joint order.
"""

import threading
from collections.abc import Callable
from functools import cache

import numpy as np
from numba import from_dtype, types
from numpy.typing import NDArray

from wallcross.engines.interface import FloatArray, IndexArray
from wallcross.engines.native.backends.cpu.engine import compile_cpu_kernel
from wallcross.engines.native.backends.cpu.lanes import (
    KernelMemory,
    clear_lane,
    load_lane,
    view_kernel_memory,
)
from wallcross.engines.native.compiler.memory import (
    allocate_struct,
    get_lane,
    read_lane,
    set_lane,
    write_lane,
)
from wallcross.engines.native.compiler.simd import jit_noinline
from wallcross.engines.native.compiler.target import LANE_COUNT
from wallcross.engines.native.inputs import (
    ALL_LEGS,
    Float32Array,
    get_parameter_order,
    pack_cases,
    pack_initial_state,
    pack_parameters,
    unpack_bodies,
)
from wallcross.engines.native.physics.control import (
    compute_motor_torques,
    compute_target_angles,
    get_joint_indices,
    read_sensors,
)
from wallcross.engines.native.physics.episode import (
    advance_physics,
    compute_terminal_state,
    store_terminal_state,
)
from wallcross.engines.native.physics.kinematics import update_geom_poses
from wallcross.engines.native.physics.solver import MAX_ITERATIONS
from wallcross.engines.native.physics.state import Scratch, Workspace
from wallcross.robot.controller import SENSOR_COUNT
from wallcross.robot.model import JOINT_COUNT, Model
from wallcross.robot.outcome import TERMINAL_STATE_DTYPE

# The controller's joint index for each element of `Workspace.target_angles`.
_JOINT_ORDER = np.ravel([get_joint_indices(leg) for leg in ALL_LEGS])
_VECTOR, _MATRIX = types.float32[::1], types.float32[:, ::1]


class _ThreadStorage(threading.local):
    """Kernel memory holds nothing between calls. A copy of it would be misaligned, so no object owns it."""

    def __init__(self) -> None:
        self.memory = allocate_struct(KernelMemory)


_THREAD_STORAGE = _ThreadStorage()


@jit_noinline
def _update_sensors(workspace: Workspace, scratch: Scratch) -> None:
    update_geom_poses(workspace, scratch)
    read_sensors(workspace, scratch)


def step_robots(
    memory: Float32Array,
    parameters: Float32Array,
    cases: Float32Array,
    states: Float32Array,
    target_angles: Float32Array,
    is_stepped: NDArray[np.bool_],
    sensors: Float32Array,
    terminal_states: NDArray[np.void],
    max_iterations: int,
) -> None:
    """Advance the `states` where `is_stepped`, then set every robot's `sensors` and `terminal_states`."""
    view = view_kernel_memory(memory)
    workspace, scratch = view.workspace, view.scratch
    for lane in range(min(LANE_COUNT, len(states))):
        write_lane(workspace.parameters, lane, parameters)
    for first_robot in range(0, len(states), LANE_COUNT):
        used_lane_count, stepped_count = min(LANE_COUNT, len(states) - first_robot), 0
        for lane in range(LANE_COUNT):
            robot = first_robot + lane
            if lane < used_lane_count and is_stepped[robot]:
                write_lane(workspace.state, lane, states[robot])
                write_lane(workspace.case, lane, cases[robot])
                for index in range(JOINT_COUNT):
                    set_lane(workspace.target_angles, index, lane, target_angles[robot, _JOINT_ORDER[index]])
                stepped_count += 1
            else:
                clear_lane(workspace, lane)
        diverged_lanes = 0
        if stepped_count:
            _update_sensors(workspace, scratch)
            compute_motor_torques(workspace)
            _, diverged_lanes = advance_physics(workspace, scratch, max_iterations)
        for lane in range(used_lane_count):
            robot = first_robot + lane
            if is_stepped[robot]:
                read_lane(workspace.state, lane, states[robot])
            else:
                write_lane(workspace.state, lane, states[robot])
                write_lane(workspace.case, lane, cases[robot])
        _update_sensors(workspace, scratch)
        terminal = compute_terminal_state(workspace, diverged_lanes)
        for lane in range(used_lane_count):
            read_lane(workspace.sensors, lane, sensors[first_robot + lane])
            store_terminal_state(terminal, lane, terminal_states[first_robot + lane])


def run_networks(
    memory: Float32Array,
    parameters: Float32Array,
    state: Float32Array,
    case: Float32Array,
    sensors: Float32Array,
    target_angles: Float32Array,
) -> None:
    """Set a row of `target_angles` for each row of `sensors`. `parameters` has as many rows, or one.

    `state` and `case` have no effect, except that they make a lane active.
    """
    workspace = view_kernel_memory(memory).workspace
    for first_row in range(0, len(sensors), LANE_COUNT):
        used_lane_count = min(LANE_COUNT, len(sensors) - first_row)
        for lane in range(used_lane_count):
            if first_row == 0 or len(parameters) > 1:
                load_lane(workspace, lane, state, parameters[(first_row + lane) % len(parameters)], case)
            write_lane(workspace.sensors, lane, sensors[first_row + lane])
        compute_target_angles(workspace, workspace.extra_networks)
        for lane in range(used_lane_count):
            for index in range(JOINT_COUNT):
                angle = get_lane(workspace.target_angles, index, lane)
                target_angles[first_row + lane, _JOINT_ORDER[index]] = angle


@cache
def _compile_step_kernel() -> Callable[..., None]:
    inputs = _VECTOR, _VECTOR, _MATRIX, _MATRIX, _MATRIX, types.boolean[::1]
    outputs = _MATRIX, from_dtype(TERMINAL_STATE_DTYPE)[::1]
    return compile_cpu_kernel(step_robots, (*inputs, *outputs, types.int64))


@cache
def _compile_network_kernel() -> Callable[..., None]:
    return compile_cpu_kernel(run_networks, (_VECTOR, _MATRIX, _VECTOR, _VECTOR, _MATRIX, _MATRIX))


class RobotBatch:
    """Robots of one model that advance one step per call. It does not check the shapes of its arguments.

    Args:
        model: The model.
        case_indices: Shape (robots,). The case in which each robot starts.
    """

    def __init__(self, model: Model, case_indices: IndexArray) -> None:
        self._model = model
        self._parameters = pack_parameters(np.zeros((1, model.gene_count)), model, get_parameter_order())[0]
        self._cases = pack_cases(model, case_indices)
        self._states = np.tile(pack_initial_state(model), (len(case_indices), 1))

    def reset(self, is_reset: NDArray[np.bool_], case_indices: IndexArray) -> None:
        """Put the robots where `is_reset` in the initial state of their element of `case_indices`."""
        self._states[is_reset] = pack_initial_state(self._model)
        self._cases[is_reset] = pack_cases(self._model, case_indices[is_reset])

    def step(
        self, target_angles: Float32Array, is_stepped: NDArray[np.bool_]
    ) -> tuple[Float32Array, NDArray[np.void]]:
        """Advance the robots where `is_stepped`, with motors driven by the (robots, 12) `target_angles`.

        Returns:
            For every robot, the network's inputs for the next step, with shape (robots, SENSOR_COUNT), and
            the TERMINAL_STATE_DTYPE record that it has if its episode ends now.
        """
        sensors = np.empty((len(self._states), SENSOR_COUNT), np.float32)
        terminal_states = np.empty(len(self._states), TERMINAL_STATE_DTYPE)
        inputs = self._parameters, self._cases, self._states, target_angles, is_stepped
        _compile_step_kernel()(_THREAD_STORAGE.memory, *inputs, sensors, terminal_states, MAX_ITERATIONS)
        return sensors, terminal_states

    def get_body_states(self) -> FloatArray:
        """Return the (robots, bodies, 13) states."""
        return unpack_bodies(self._states)


class NetworkBatch:
    """The networks of genomes. It does not check the shapes of its arguments.

    Args:
        model: The model, of which only `hidden_units` has an effect.
        genomes: Shape (genomes, model.gene_count).
    """

    def __init__(self, model: Model, genomes: FloatArray) -> None:
        self._inputs = (
            pack_parameters(genomes, model, get_parameter_order()),
            pack_initial_state(model),
            pack_cases(model, np.zeros(1, np.int64))[0],
        )

    def compute_target_angles(self, sensors: Float32Array) -> Float32Array:
        """Return 12 target angles per row of `sensors`: row k is for genome k, or for the only genome."""
        target_angles = np.empty((len(sensors), JOINT_COUNT), np.float32)
        _compile_network_kernel()(_THREAD_STORAGE.memory, *self._inputs, sensors, target_angles)
        return target_angles
