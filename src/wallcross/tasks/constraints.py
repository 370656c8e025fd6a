"""Boolean constraint satisfaction. A case is a conjunction of clauses, and its fitness is 1 or 0."""

import numpy as np
from numpy.random import Generator

from wallcross.config.fields import Integer, define_setting
from wallcross.config.registry import TASKS
from wallcross.config.replicate import ReplicateSettings
from wallcross.config.task import VariationSettings
from wallcross.evolution.cost import TaskCost
from wallcross.evolution.interfaces import Genomes, Scorer, Task
from wallcross.evolution.variation import bit_flip_mutation, one_point_crossover
from wallcross.selection.matrix import IndexArray


class ConstraintsSettings(VariationSettings):
    """The size of the random problem."""

    variables: Integer = define_setting(30, "Bits per genome.", ge=3, le=10_000)
    constraints: Integer = define_setting(16, "Cases, each a conjunction of clauses.", ge=1, le=10_000)
    clauses: Integer = define_setting(30, "Clauses of three literals per constraint.", ge=1, le=1000)

    @property
    def case_count(self) -> int:
        return self.constraints

    def validate_replicate(self, settings: ReplicateSettings) -> None:
        if settings.selector == "behavioural" and settings.task in TASKS:  # a subclass may add behaviours
            raise ValueError(
                "selector behavioural requires a task with behaviours, and constraints has none."
            )


class ConstraintsCost(TaskCost):
    """Resource bounds that do not require generating the problem instance."""

    episode_seconds = 2e-5

    @property
    def case_count(self) -> int:
        return ConstraintsSettings.from_settings(self.settings).constraints

    @property
    def gene_count(self) -> int:
        return ConstraintsSettings.from_settings(self.settings).variables


class Constraints(Task):
    """A random 3-SAT problem with a planted solution.

    Attributes:
        hidden_solution: Shape (variables,). An assignment that satisfies every constraint.
        literals: Shape (clauses, 3, constraints). Literal v is variable v, and v + variables is its negation.
    """

    goal = 1.0
    span = (0.0, 1.0)
    settings_type = ConstraintsSettings
    cost_type = ConstraintsCost

    def __init__(self, settings: ReplicateSettings, rng: Generator) -> None:
        super().__init__(settings, rng)
        self.task_settings = task_settings = ConstraintsSettings.from_settings(settings)
        variable_count = task_settings.variables
        self.cases = task_settings.constraints
        self.hidden_solution = rng.random(variable_count) < 0.5
        shape = (task_settings.clauses, task_settings.constraints)
        # Three distinct variables per clause: each draw skips the values of the earlier draws.
        first, second, third = (rng.integers(variable_count - draw, size=shape) for draw in range(3))
        second += second >= first
        third += third >= np.minimum(first, second)
        third += third >= np.maximum(first, second)
        variables = np.stack([first, second, third], axis=1)
        # One of the seven sign patterns under which the planted solution satisfies at least one literal.
        is_satisfied = (rng.integers(1, 8, size=shape)[:, None] >> np.arange(3)[:, None]) & 1
        is_negated = is_satisfied != self.hidden_solution[variables]
        self.literals = variables + variable_count * is_negated

    def first_genomes(self, count: int, rng: Generator) -> Genomes:
        return rng.random((count, self.task_settings.variables)) < 0.5

    def vary(self, mothers: Genomes, fathers: Genomes, rng: Generator) -> Genomes:
        settings = self.task_settings
        children = one_point_crossover(mothers, fathers, settings.crossover_rate, rng)
        return bit_flip_mutation(children, settings.get_mutation_rate(1 / settings.variables), rng)

    def scorer(self, genomes: Genomes, cases: IndexArray) -> Scorer:
        # With one bit per individual, evaluating the full matrix is cheaper than gathering pairs.
        bits = np.packbits(genomes.T, axis=1)
        literal_values = np.concatenate([bits, ~bits])
        passed = np.full((len(cases), bits.shape[1]), 255, np.uint8)
        for clause in self.literals[:, :, cases]:
            passed &= np.bitwise_or.reduce(literal_values[clause])
        fitness = np.unpackbits(passed, axis=1)
        return lambda rows, columns: fitness[columns, rows]
