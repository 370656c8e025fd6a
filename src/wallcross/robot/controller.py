"""The neural network and the PD motors.

The functions use only arithmetic, `min`, `max` and `math`, so that each engine compiles them for its own
scalar type: float64 for `ode`, and a SIMD vector of float32 for `native`.
"""

from math import cos, pi, sin, sqrt, tanh
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wallcross.robot.model import COMMANDED_RANGES, EAR_OFFSET, INPUT_COUNT, JOINT_COUNT, Model
from wallcross.robot.terrain import TIME_STEP

Scalar = Any  # a float, or a SIMD vector with one float per robot
ScalarArray = Any  # any indexable container of Scalars

GENES = Model().gene_count  # of the default model
_ZERO_INPUTS = (4, 5, 6)

# Indices of the inputs that are not always zero. The twelve joint angles come last.
SINE, COSINE, TILT, BEARING, FIRST_ANGLE = range(5)
SENSOR_COUNT = FIRST_ANGLE + JOINT_COUNT

# Row n holds the SINE and COSINE inputs of step n. Later steps repeat it, since it spans whole periods.
CLOCK_STEPS = 1000
CLOCK = np.array([(sin(2 * pi * TIME_STEP * n), cos(2 * pi * TIME_STEP * n)) for n in range(CLOCK_STEPS + 1)])

_STIFFNESS = 0.5
_DAMPING = 0.5  # multiplies the angle's change per step, not per second
_RANGE_CENTRES = np.array([(low + high) / 2 for low, high in COMMANDED_RANGES])
_HALF_RANGES = np.array([(high - low) / 2 for low, high in COMMANDED_RANGES])


def get_active_gene_indices(hidden_units: int) -> NDArray[np.int64]:
    """Return the indices of the genes that have an effect, which are the `weights` of `compute_torques`."""
    genes = np.arange(hidden_units * (INPUT_COUNT + JOINT_COUNT)).reshape(-1, hidden_units)
    return np.delete(genes, _ZERO_INPUTS, axis=0).ravel()


def compute_target_distance(x: Scalar, y: Scalar, target_x: Scalar, target_y: Scalar) -> Scalar:
    """Return the distance in metres from (`x`, `y`) to the target."""
    return sqrt((x - target_x) * (x - target_x) + (y - target_y) * (y - target_y))


def compute_bearing(
    ear1_x: Scalar, ear1_y: Scalar, ear2_x: Scalar, ear2_y: Scalar, target_x: Scalar, target_y: Scalar
) -> Scalar:
    """Return ear 1's distance to the target minus ear 2's, scaled to [-1, 1]."""
    ear1_distance = compute_target_distance(ear1_x, ear1_y, target_x, target_y)
    return (ear1_distance - compute_target_distance(ear2_x, ear2_y, target_x, target_y)) * (0.5 / EAR_OFFSET)


def compute_layer(
    inputs: ScalarArray,
    input_count: int,
    weights: ScalarArray,
    weight_offset: int,
    outputs: ScalarArray,
    output_count: int,
) -> None:
    """Set `outputs` to `inputs` times the (input_count, output_count) matrix at `weights[weight_offset]`."""
    for unit in range(output_count):
        total = weights[weight_offset + unit] * inputs[0]
        for index in range(1, input_count):
            total += weights[weight_offset + output_count * index + unit] * inputs[index]
        outputs[unit] = total


def compute_target_angle(joint: int, network_output: Scalar) -> Scalar:
    """Return the target angle of `joint`, from the network's output before its activation function."""
    # The logistic function is (1 + tanh(x / 2)) / 2.
    return _RANGE_CENTRES[joint] + _HALF_RANGES[joint] * tanh(0.5 * network_output)


def compute_motor_torque(
    target_angle: Scalar, angle: Scalar, last_angle: Scalar, min_torque: Scalar, max_torque: Scalar
) -> Scalar:
    """Return the clipped PD torque of a joint."""
    torque = _STIFFNESS * (target_angle - angle) - _DAMPING * (angle - last_angle)
    return min(max(torque, min_torque), max_torque)


def compute_torques(
    weights: ScalarArray,
    sensors: ScalarArray,
    min_torque: float,
    max_torque: float,
    last_angles: ScalarArray,
    hidden: ScalarArray,
    torques: ScalarArray,
) -> None:
    """Run the controller of a complete robot for one step.

    Args:
        weights: The genes at `get_active_gene_indices`.
        sensors: Shape (SENSOR_COUNT,).
        min_torque: Lower torque limit in N m.
        max_torque: Upper torque limit in N m.
        last_angles: Shape (JOINT_COUNT,). The previous step's joint angles. Updated in place.
        hidden: Shape (hidden_units,). Scratch memory.
        torques: Shape (JOINT_COUNT,). Receives the torques.
    """
    hidden_units = len(hidden)
    compute_layer(sensors, SENSOR_COUNT, weights, 0, hidden, hidden_units)
    for unit in range(hidden_units):
        hidden[unit] = tanh(hidden[unit])
    compute_layer(hidden, hidden_units, weights, hidden_units * SENSOR_COUNT, torques, JOINT_COUNT)
    for joint in range(JOINT_COUNT):
        angle, target_angle = sensors[FIRST_ANGLE + joint], compute_target_angle(joint, torques[joint])
        torques[joint] = compute_motor_torque(target_angle, angle, last_angles[joint], min_torque, max_torque)
        last_angles[joint] = angle
