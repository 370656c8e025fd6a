"""The window sampler for several scenarios."""

import numpy as np
from numpy.random import Generator

from wallcross.config.replicate import ReplicateSettings
from wallcross.evolution.evaluation import PopulationEvaluator
from wallcross.evolution.interfaces import Sampler, Task
from wallcross.selection.matrix import IndexArray
from wallcross.tasks.robot.settings import RobotSettings


class ScenarioWindows(Sampler):
    """One window per scenario, from which `scenario_sampling` determines how the sample is drawn."""

    def __init__(self, settings: ReplicateSettings, task: Task) -> None:
        super().__init__(settings, task)
        robot_settings = RobotSettings.from_settings(settings)
        self._method = robot_settings.scenario_sampling
        self._ranges = list(robot_settings.case_set.ranges.values())
        self._sizes = [settings.get_window_size(len(cases)) for cases in self._ranges]
        self._bounds = 0, task.cases

    def sample(self, generation: int, scoring: PopulationEvaluator, rng: Generator) -> IndexArray:
        if generation % self.settings.braking == 0:
            self.state["starts"] = [
                rng.integers(cases.start, cases.stop - size + 1)
                for cases, size in zip(self._ranges, self._sizes, strict=True)
            ]
        windows = [
            np.arange(start, start + size)
            for start, size in zip(self.state["starts"], self._sizes, strict=True)
        ]
        if self._method == "alternating":
            windows = [windows[generation % len(windows)]]
        elif self._method == "uniform":
            windows = [np.concatenate(windows)]
        self._bounds = int(windows[0][0]), int(windows[-1][-1]) + 1
        count = self.settings.sample_size // len(windows)
        return np.concatenate([rng.choice(window, count, replace=False) for window in windows])

    @property
    def window(self) -> tuple[int, int]:
        return self._bounds
