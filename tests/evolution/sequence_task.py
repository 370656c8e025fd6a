"""A task that uses every optional member of the interface. Tests also load this file as a plug-in."""

import numpy as np

from wallcross.config.fields import Integer, define_setting
from wallcross.evolution.interfaces import Task, TaskSettings


class SequenceSettings(TaskSettings):
    defaults = {"sampler": "random", "sample_size": 2, "selector": "tournament", "population": 10}  # noqa: RUF012

    group_count: Integer = define_setting(4, "Pairs of training cases.", ge=2)


class Sequence(Task):
    """Case i is solved if a genome has more than i genes. Only an overlong genome solves a test case."""

    settings_type = SequenceSettings
    variable_length = True
    test_cases = 3
    goal = 1

    def __init__(self, settings, rng):
        super().__init__(settings, rng)
        self.cases = 2 * settings.group_count
        self.case_groups = [f"group {case % settings.group_count}" for case in range(self.cases)]
        self.state["variation_count"] = 0

    def first_genomes(self, count, rng):
        return [np.zeros(length, np.int16) for length in rng.integers(2, size=count)]

    def vary_on_cases(self, mothers, fathers, cases, rng):
        """Append the lowest sampled case to half of the genomes."""
        self.state["variation_count"] += 1
        return [np.append(genes, np.int16(cases.min())) if rng.random() < 0.5 else genes for genes in mothers]

    def score(self, genomes, cases):
        return genomes.lengths > cases

    def measure_genomes(self, genomes, fitness):
        return {"longest": genomes.lengths.max(), "variation_count": self.state["variation_count"]}

    def measure_test_fitness(self, genome, test_fitness):
        return {"best_length": len(genome)}
