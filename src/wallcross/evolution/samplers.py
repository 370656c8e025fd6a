"""The built-in samplers. For a task with case groups, read "group" wherever a docstring says "case"."""

from math import ceil, cos, floor, pi
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from wallcross.config.replicate import ReplicateSettings
from wallcross.errors import WallcrossError
from wallcross.evolution.case_groups import CaseGroups
from wallcross.evolution.evaluation import PopulationEvaluator
from wallcross.evolution.interfaces import Sampler, Task
from wallcross.selection.matrix import IndexArray


class _GroupSampler(Sampler):
    samples_groups = True

    def __init__(self, settings: ReplicateSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.groups = CaseGroups(task.cases, task.case_groups)

    @property
    def window(self) -> tuple[int, int]:
        return 0, self.groups.count


class AllCases(_GroupSampler):
    """Every case."""

    def sample(self, generation: int, scoring: PopulationEvaluator, rng: Generator) -> IndexArray:
        return np.arange(self.groups.count)


class RandomSample(_GroupSampler):
    """`sample_size` cases, drawn without replacement."""

    setting_names: ClassVar[tuple[str, ...]] = ("sample_size",)

    def sample(self, generation: int, scoring: PopulationEvaluator, rng: Generator) -> IndexArray:
        return rng.choice(self.groups.count, self.settings.sample_size, replace=False)


class Window(_GroupSampler):
    """A sample from consecutive cases that move every `braking` generations (Moore and Stanton, 2019)."""

    setting_names = ("width", "braking", "sample_size")

    def __init__(self, settings: ReplicateSettings, task: Task) -> None:
        super().__init__(settings, task)
        self._size = settings.get_window_size(self.groups.count)

    def sample(self, generation: int, scoring: PopulationEvaluator, rng: Generator) -> IndexArray:
        if generation % self.settings.braking == 0:
            self.state["start"] = rng.integers(self.groups.count - self._size + 1)
        return int(self.state["start"]) + rng.choice(self._size, self.settings.sample_size, replace=False)

    @property
    def window(self) -> tuple[int, int]:
        start = int(self.state["start"])
        return start, start + self._size


class Rolling(RandomSample):
    """The previous sample, ordered oldest first, with `rolling_step` cases replaced by unsampled ones."""

    setting_names = ("sample_size", "rolling_step", "rolling_drop")

    def sample(self, generation: int, scoring: PopulationEvaluator, rng: Generator) -> IndexArray:
        if generation == 0:
            sample = super().sample(generation, scoring, rng)
        else:
            previous, step = self.state["sample"], self.settings.rolling_step
            if self.settings.rolling_drop == "random":
                retained = np.delete(previous, rng.choice(len(previous), step, replace=False))
            else:
                retained = previous[step:]
            sample = np.concatenate([retained, self._draw_replacements(retained, previous, rng)])
        self.state["sample"] = sample
        return sample

    def _draw_replacements(self, retained: IndexArray, previous: IndexArray, rng: Generator) -> IndexArray:
        return rng.choice(self._get_complement(previous), self.settings.rolling_step, replace=False)

    def _get_complement(self, *samples: IndexArray) -> IndexArray:
        return np.delete(np.arange(self.groups.count), np.concatenate(samples))


class Disjoint(Rolling):
    """A rolling sample in which no case returns until all have been used."""

    def _draw_replacements(self, retained: IndexArray, previous: IndexArray, rng: Generator) -> IndexArray:
        step = self.settings.rolling_step
        unused = (
            self.state["unused"]
            if "unused" in self.state
            else rng.permutation(self._get_complement(previous))
        )
        replacements: IndexArray = unused[:step]
        self.state["unused"] = unused[step:]
        if len(replacements) < step:
            # A new epoch begins, in which the current sample counts as used.
            candidates = self._get_complement(previous, replacements)
            reused = rng.choice(candidates, step - len(replacements), replace=False)
            replacements = np.concatenate([replacements, reused])
            self.state["unused"] = rng.permutation(self._get_complement(retained, replacements))
        return replacements


class Informed(RandomSample):
    """Farthest-first traversal of the cases, by the Hamming distance between their sets of solvers."""

    setting_names = ("sample_size", "informed_interval", "informed_fraction")

    def __init__(self, settings: ReplicateSettings, task: Task) -> None:
        super().__init__(settings, task)
        if task.goal is None:
            raise WallcrossError(
                f"sampler informed requires a task with a goal, and {settings.task} has none."
            )
        self._goal = task.goal

    def sample(self, generation: int, scoring: PopulationEvaluator, rng: Generator) -> IndexArray:
        if generation == 0:
            return super().sample(generation, scoring, rng)
        if (generation - 1) % self.settings.informed_interval == 0:
            self.state["solved"] = self._probe_population(scoring, rng)
        solved = self.state["solved"]
        sample = np.empty(self.settings.sample_size, np.int64)
        distance = np.full(self.groups.count, len(solved))  # to the nearest case in the sample
        for index in range(len(sample)):
            sample[index] = case = rng.choice(np.flatnonzero(distance == distance.max()))
            distance = np.minimum(distance, np.count_nonzero(solved != solved[:, [case]], axis=0))
            distance[case] = -1
        return sample

    def _probe_population(self, evaluator: PopulationEvaluator, rng: Generator) -> NDArray[np.bool_]:
        """Return whether each of some random individuals solves each group."""
        individual_count = len(evaluator.genomes)
        probe_count = max(1, ceil(round(self.settings.informed_fraction * individual_count, 9)))
        fitness_matrix = evaluator.table(np.arange(self.task.cases))
        fitness = fitness_matrix.fetch(rng.choice(individual_count, probe_count, replace=False))
        return self.groups.find_solved_groups(fitness >= self._goal)


# The incremental schedules return one case per generation, and assume that higher cases are harder.


class Direct(_GroupSampler):
    """Always the highest case."""

    def sample(self, generation: int, scoring: PopulationEvaluator, rng: Generator) -> list[int]:
        return [self.groups.count - 1]


class Linear(_GroupSampler):
    """Each case for an equal fraction of the run, in ascending order."""

    def sample(self, generation: int, scoring: PopulationEvaluator, rng: Generator) -> list[int]:
        return [min(floor(round(scoring.progress * self.groups.count, 9)), self.groups.count - 1)]


class Uniform(_GroupSampler):
    """One uniformly random case."""

    def sample(self, generation: int, scoring: PopulationEvaluator, rng: Generator) -> list[int]:
        return [int(rng.integers(self.groups.count))]


class Oscillating(_GroupSampler):
    """A sinusoid from the lowest case to the highest and back, with a period of `period` generations."""

    setting_names = ("period",)

    def sample(self, generation: int, scoring: PopulationEvaluator, rng: Generator) -> list[int]:
        fraction = (1 - cos(2 * pi * (generation % self.settings.period) / self.settings.period)) / 2
        # Rounded twice, so that the last bit of the cosine cannot decide a tie.
        return [round(round(fraction * (self.groups.count - 1), 6))]
