"""The ODE baseline: the time of PyODE's `world.step()` alone, which a C++ program would also spend."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from wallcross.engines.interface import FloatArray
from wallcross.engines.ode.episode import Episode
from wallcross.robot.model import Model


class OdeCost(NamedTuple):
    """Mean CPU seconds per step, over `step_count` steps."""

    world_step_seconds: float
    engine_step_seconds: (
        float  # of the ode engine: sensors, network, contacts and building the scene included
    )
    step_count: int


class _Timer:
    """Accumulates the CPU time spent in a function."""

    def __init__(self) -> None:
        self.nanoseconds = 0

    def wrap_step(self, function: Callable[[float], None]) -> Callable[[float], None]:
        def call_timed(argument: float) -> None:
            calibration_time, start_time = time.thread_time_ns(), time.thread_time_ns()
            function(argument)
            # The interval between two consecutive readings is the clock's overhead.
            self.nanoseconds += time.thread_time_ns() - start_time - (start_time - calibration_time)

        return call_timed


def time_ode(episodes: Iterable[tuple[FloatArray, int]], model: Model) -> OdeCost:
    """Time each (genome, height) of `episodes` twice: with a timer around `world.step()`, and without."""
    timer, engine_nanoseconds, step_count = _Timer(), 0, 0
    for genome, height in episodes:
        timed_episode = Episode(model, genome, height)
        timed_episode.step_world = timer.wrap_step(timed_episode.step_world)
        deque(timed_episode.simulate_steps(), maxlen=0)
        step_count += timed_episode.steps

        start_time = time.thread_time_ns()
        deque(Episode(model, genome, height).simulate_steps(), maxlen=0)
        engine_nanoseconds += time.thread_time_ns() - start_time
    return OdeCost(timer.nanoseconds / step_count / 1e9, engine_nanoseconds / step_count / 1e9, step_count)
