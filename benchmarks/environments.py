"""Steps per second of the Gymnasium environments on one core, relative to Gymnasium's MuJoCo Ant.

Every environment runs through `make_vec` with uniformly random actions, which are drawn before the timing.
Resets are included. A step of Ant is five MuJoCo steps of 0.01 s, and a step of WallCross is one of 0.02 s.
"""

import time
from collections.abc import Iterator
from statistics import median

import gymnasium
import numpy as np

from benchmarks.rows import HEADER, Row

_REQUIRED_SPEEDUP = 10
_REPETITION_COUNT = 3  # each ratio is the median of this many, with its timings interleaved
_ANT_COUNT = 16  # Ant's time per step does not depend on it, beyond a few environments


def measure_environments() -> Iterator[Row]:
    """Yield a row for each size of the vector environment."""
    robot_counts = 16, 64, 1024
    ant_rates, rates = [], {robot_count: [] for robot_count in robot_counts}
    for _ in range(_REPETITION_COUNT):
        ant_rates.append(_measure_step_rate(gymnasium.make_vec("Ant-v5", _ANT_COUNT, "sync"), 200))
        for robot_count in robot_counts:
            environment = gymnasium.make_vec("wallcross:WallCross-v0", robot_count, height=40)
            rates[robot_count].append(_measure_step_rate(environment, 1000))
    for robot_count in robot_counts:
        yield Row(
            f"Gymnasium vector environment, {robot_count:,} robots",
            median(np.divide(rates[robot_count], ant_rates)),
            "x Ant-v5",
            _REQUIRED_SPEEDUP,
            details=f"{median(rates[robot_count]):,.0f} steps/s; Ant {median(ant_rates):,.0f}",
        )


def _measure_step_rate(environment: gymnasium.vector.VectorEnv, step_count: int) -> float:
    """Return the steps per CPU second, summed over the sub-environments, and close `environment`."""
    environment.action_space.seed(0)
    actions = [environment.action_space.sample() for _ in range(step_count)]
    environment.reset(seed=0)
    start_time = time.process_time()
    for action in actions:
        environment.step(action)
    seconds = time.process_time() - start_time
    environment.close()
    return step_count * environment.num_envs / seconds


if __name__ == "__main__":
    print(HEADER, *measure_environments(), sep="\n")
