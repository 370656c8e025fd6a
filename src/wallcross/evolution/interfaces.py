"""The base class of all tasks, and the generation loop's components: a task, a sampler and a selector.

Subclass one to write a plug-in. Draw every random number from the `rng` argument, and keep whatever must
persist between generations in `self.state`. A resumed run is then bit-identical to an uninterrupted one.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from wallcross.config.replicate import ReplicateSettings
from wallcross.config.task import TaskSettings
from wallcross.errors import WallcrossError
from wallcross.selection.matrix import FloatArray, IndexArray
from wallcross.selection.options import Selections
from wallcross.storage.genomes import AnyGenomes, RaggedGenomes
from wallcross.storage.population import read_stored_genomes
lazy from wallcross.evolution.evaluation import (
    FitnessMatrix,
    PopulationEvaluator,
)  # which imports this module

__all__ = [
    "BaseTask",
    "Genomes",
    "RaggedGenomes",
    "Sampler",
    "Scorer",
    "Selector",
    "State",
    "Task",
    "TaskSettings",
]

Genomes = NDArray[Any]  # of fixed length, with shape (individuals, genes)
State = dict[str, Any]  # the values are numbers and numeric arrays

# Maps (rows, columns) to the result of individual `rows[k]` on case `columns[k]`, independently of any other
# request. A result is a fitness, or a structured value with the field `fitness` and optionally `behaviour`,
# `steps`, `blew_up` and `fallback_steps`.
Scorer = Callable[[IndexArray, IndexArray], ArrayLike]


class BaseTask(ABC):
    """A problem, and the classes that solve and analyse it. Subclass it for a task with its own algorithm.

    Attributes:
        cases: Number of training cases. Required.
        settings_type: The task's typed settings and its defaults for the general ones.
        algorithm_type: Subclass of `Algorithm`. Like the next three, it is a class or a "module:Class"
            string that defers the import.
        analysis_type: Subclass of `TaskAnalysis`, or None for the default.
        figures_type: Subclass of `TaskFigures`, or None for the default.
        cost_type: Subclass of `TaskCost`, or None for the default.
        has_compiled_kernels: Whether the workflow calls `compile_kernels` before the first job.
        uses_episode_queue: Whether the task submits episodes to the batch job's queue, as the robot does.
    """

    cases: int

    settings_type: ClassVar[type[TaskSettings]] = TaskSettings
    algorithm_type: type | str
    analysis_type: type | str | None = None
    figures_type: type | str | None = None
    cost_type: type | str | None = None
    has_compiled_kernels = False
    uses_episode_queue = False

    def __init__(self, settings: ReplicateSettings, rng: Generator) -> None:
        """Create the problem instance.

        Args:
            settings: The replicate's settings.
            rng: For generating the instance. Its stream is the same in every treatment.
        """
        self.settings = settings

    @classmethod
    def validate_dependencies(cls, settings: ReplicateSettings, validation_engine: str | None) -> None:
        """Raise `WallcrossError` before any job if an optional package that the task needs is missing."""
        return

    @classmethod
    def compile_kernels(cls, settings: ReplicateSettings, validation_engine: str | None) -> None:
        """Fill the compile cache, so that parallel jobs do not each compile."""
        return

    @classmethod
    def supports_cuda(cls, settings: ReplicateSettings, validation_engine: str | None = None) -> bool:
        """Return whether the task can evolve on a GPU, and also validate there with `validation_engine`."""
        return False

    @classmethod
    def validate_gpu(cls, settings: ReplicateSettings) -> None:
        """Raise `WallcrossError` if this machine cannot run the task's own jobs with `device: cuda`."""
        return

    @classmethod
    def count_queued_genomes(cls, settings: ReplicateSettings) -> int:
        """Return the genomes that a replicate holds in the episode queue, if `uses_episode_queue`."""
        return settings.population

    @classmethod
    def use_cuda(cls, settings: ReplicateSettings) -> AbstractContextManager[None]:
        """Return a context within which a task that is created and run computes on a GPU."""
        return nullcontext()


class Task(BaseTask):
    """A problem with indexed cases, for the generation loop. Higher fitness is better, and NaN is worst.

    Attributes:
        test_cases: Number of held-out cases. They have the indices from `cases` upward, and only the best
            individual of the final population is scored on them.
        case_groups: Shape (cases,). A label per training case; cases with one label are sampled together.
        case_name: Name of the history column that lists each generation's cases, or None for no column.
        goal: The fitness that solves a case.
        span: The fitness values at which the reward of fitness sharing is 0 and 1.
        behaviours: Number of values of a result's `behaviour` field, which counts from 0.
        variable_length: If true, methods receive genomes as `RaggedGenomes`, and may return any sequence of
            one-dimensional arrays. Otherwise genomes are an array of shape (individuals, genes).
        measures_diversity: Whether the history has `diversity` and `diversity_euclidean`, which treat genes
            as quantities.
        pairs_parents: If true, a generation has one selection event per child instead of two, and the
            winners of events 2k and 2k + 1 are the parents of two children, in both orders.
        block_dtype: The dtype of `score_all`, for which selection is compiled before the jobs start.
    """

    test_cases = 0
    case_groups: ArrayLike | None = None
    case_name: str | None = "cases"
    goal: float | None = None
    span: tuple[float, float] | None = None
    behaviours = 0
    variable_length = False
    measures_diversity = True
    pairs_parents = False
    block_dtype: type[np.floating] = np.float64

    algorithm_type: type | str = "wallcross.evolution.loop:Evolution"

    @cached_property
    def state(self) -> State:
        """Checkpointed values. Validation sees them as they were at the end of the run."""
        return {}

    @classmethod
    def read_genomes(cls, settings: ReplicateSettings, path: Path) -> AnyGenomes:
        """Return the genomes at the existing `path`, the value of `start`. It is called during planning too.

        By default, `path` is a replicate's directory, a stored population or a `.npy` file.

        Raises:
            WallcrossError: If `path` holds no genomes.
        """
        return read_stored_genomes(path)

    def validate_start_genomes(self, genomes: AnyGenomes) -> None:
        """Raise `WallcrossError` if the `genomes` of `start`, of valid length and dtype, are invalid."""
        return

    def get_sampler_type(self, sampler_type: type[Sampler]) -> type[Sampler]:
        """Return the class that implements `sampler_type` for this task, such as a subclass of it."""
        return sampler_type

    @abstractmethod
    def first_genomes(self, count: int, rng: Generator) -> AnyGenomes:
        """Return the `count` genomes of the initial population."""

    def vary(self, mothers: AnyGenomes, fathers: AnyGenomes, rng: Generator) -> AnyGenomes:
        """Return one child for each pair of parents `mothers[k]` and `fathers[k]`."""
        raise NotImplementedError

    def vary_on_cases(
        self, mothers: AnyGenomes, fathers: AnyGenomes, cases: IndexArray, rng: Generator
    ) -> AnyGenomes:
        """Like `vary`, which it replaces, for variation that uses the generation's sampled `cases`."""
        return self.vary(mothers, fathers, rng)

    def refine(self, genomes: AnyGenomes, cases: IndexArray, rng: Generator) -> AnyGenomes:
        """Return the children, with any elites among them, after a local search on the sampled `cases`."""
        return genomes

    def score(self, genomes: AnyGenomes, cases: IndexArray) -> ArrayLike:
        """Return the result of `genomes[k]` on `cases[k]`, with shape (pairs,)."""
        raise WallcrossError(f"The task {type(self).__name__} must define score or scorer, or score_all.")

    def scorer(self, genomes: AnyGenomes, cases: IndexArray) -> Scorer:
        """Return a `Scorer` for `genomes` x `cases`. Define it instead of `score` if pairs can share work.

        `cases` are in the order in which they are likely to be requested.
        """
        if self.scores_blocks and type(self).score is Task.score:
            get_fitness = cache(lambda: np.asarray(self.score_all(genomes, cases)))
            return lambda rows, columns: get_fitness()[rows, columns]
        return lambda rows, columns: self.score(genomes[rows], cases[columns])

    def score_all(self, genomes: AnyGenomes, cases: IndexArray) -> ArrayLike:
        """Return the fitness of every pair, with shape (individuals, len(cases)). Optional.

        It is faster than `scorer` for monitoring, validation and `evaluation: eager`. A float32 or float64
        array in Fortran order is used without a copy, and must not be modified afterwards.
        """
        raise NotImplementedError

    @property
    def scores_blocks(self) -> bool:
        """Whether the task defines `score_all`, and no subclass overrides `score` or `scorer` instead."""
        defining_class = next(
            cls for cls in type(self).__mro__ if vars(cls).keys() & {"score", "scorer", "score_all"}
        )
        return defining_class is not Task and "score_all" in vars(defining_class)

    def score_aggregates(self, genomes: AnyGenomes, cases: IndexArray) -> ArrayLike | None:
        """Return the fitness on all of `cases` by which tournaments and elitism rank `genomes`.

        Returns:
            Shape (individuals,), or None for the mean over the cases.
        """
        return None

    def measures(self, fitness: FloatArray) -> dict[str, float]:
        """Return more columns of a monitored history, from `fitness` of shape (individuals, cases)."""
        return {}

    def measure_genomes(self, genomes: AnyGenomes, fitness: FloatArray | None) -> dict[str, float]:
        """Return more history columns, such as program size.

        Args:
            genomes: The population.
            fitness: Shape (individuals, cases). None in the generations of an unmonitored run.
        """
        return {}

    def measure_test_fitness(self, genome: NDArray[Any], test_fitness: FloatArray) -> dict[str, float]:
        """Return more columns of `replicates.csv` for the best individual.

        Args:
            genome: Shape (genes,). It was chosen on the training cases.
            test_fitness: Shape (test_cases,).
        """
        return {}


class Sampler(ABC):
    """Chooses the cases that all selection events of a generation use.

    Attributes:
        settings: The replicate's settings.
        task: The replicate's task.
        state: Checkpointed values.
        samples_groups: If true, `sample` returns indices of case groups. Otherwise it returns indices of
            cases, and the loop adds the other cases of their groups.
        setting_names: For a built-in sampler, the settings that it reads.
    """

    samples_groups = False
    setting_names: ClassVar[tuple[str, ...]] = ()

    def __init__(self, settings: ReplicateSettings, task: Task) -> None:
        self.settings, self.task = settings, task
        self.state: State = {}

    @abstractmethod
    def sample(self, generation: int, scoring: PopulationEvaluator, rng: Generator) -> ArrayLike:
        """Return one or more distinct indices.

        Args:
            generation: Index of the generation.
            scoring: Evaluates this generation's population. Its evaluations count as episodes.
            rng: The generation's random stream.
        """

    @property
    def window(self) -> tuple[int, int]:
        """The half-open range of indices that the latest sample was drawn from."""
        return 0, self.task.cases


class Selector(ABC):
    """Chooses parents, and requests only the scores that it needs.

    Attributes:
        settings: The replicate's settings.
        task: The replicate's task.
        state: Checkpointed values.
        has_survival_step: If true, the children are evaluated too, and `survivors` chooses the next
            population from parents and children.
        reads_known: Whether the parents depend on `table.known`, so that evaluation must be lazy during
            selection even under `evaluation: eager`.
        setting_names: For a built-in selector, the settings that it reads.
    """

    has_survival_step = False
    reads_known = False
    setting_names: ClassVar[tuple[str, ...]] = ()

    def __init__(self, settings: ReplicateSettings, task: Task) -> None:
        self.settings, self.task = settings, task
        self.state: State = {}

    @abstractmethod
    def select(self, table: FitnessMatrix, n: int, rng: Generator) -> NDArray[np.integer] | Selections:
        """Return `n` row indices of `table`: all first parents, then all second parents.

        Args:
            table: Shape (individuals, sampled cases). The columns are shuffled.
            n: Twice the population size, or the population size if the task sets `pairs_parents`.
            rng: The generation's random stream.
        """

    def survivors(self, fitness: FloatArray, n: int, rng: Generator) -> NDArray[np.integer]:
        """Return `n` row indices of `fitness`, which has shape (2 * n, sampled cases), parents first."""
        raise WallcrossError(
            f"The selector {type(self).__name__} sets has_survival_step, so it must define survivors."
        )
