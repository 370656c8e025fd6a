"""The task: a case is a training row, and its score is minus the absolute error."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from wallcross.config.replicate import ReplicateSettings
from wallcross.evolution.interfaces import Task
from wallcross.selection.matrix import FloatArray, IndexArray
from wallcross.tasks.symbolic_regression.generated import generate_dataset
from wallcross.tasks.symbolic_regression.settings import DEFAULT_MUTATION_RATE, RegressionSettings
from wallcross.tasks.symbolic_regression.trees import (
    ARITIES,
    FUNCTION_KINDS,
    NODE_WEIGHTS,
    Trees,
    count_nodes,
    validate_trees,
)
lazy from wallcross.tasks.symbolic_regression.evaluation import PopulationErrors, RowBlocks
lazy from wallcross.tasks.symbolic_regression.kernels.interpreter import (
    load_score_writer,
    load_tree_evaluator,
)
lazy from wallcross.tasks.symbolic_regression.kernels.matching import load_tree_matcher
lazy from wallcross.tasks.symbolic_regression.kernels.variation import (
    load_constant_perturbation,
    load_tree_generator,
    load_tree_variation,
)
lazy from wallcross.tasks.symbolic_regression.model import RegressionModel, create_model, standardise


class SymbolicRegression(Task):
    """Evolves an expression tree that predicts one column of a data set from the others.

    Attributes:
        features: Shape (cases + test_cases, features). The shuffled rows, in the data's units.
        targets: Shape (cases + test_cases,).
        row_indices: Shape (cases + test_cases,). The index of each case's row in the data set.
        column_names: The names of the features, then of the target.
        offsets: Shape (features + 1,). Subtracted from each column before a tree sees it.
        scales: Shape (features + 1,). What each column is then divided by.
    """

    settings_type = RegressionSettings
    analysis_type = "wallcross.tasks.symbolic_regression.analysis:RegressionAnalysis"
    figures_type = "wallcross.tasks.symbolic_regression.report:RegressionFigures"
    cost_type = "wallcross.tasks.symbolic_regression.cost:RegressionCost"
    has_compiled_kernels = True
    case_name = None
    measures_diversity = False
    pairs_parents = True
    block_dtype = np.float32

    def __init__(self, settings: ReplicateSettings, rng: Generator) -> None:
        super().__init__(settings, rng)
        self.task_settings = options = RegressionSettings.from_settings(settings)
        if options.data and options.generated_row_count:
            dataset = generate_dataset(options.data, options.generated_row_count, options.target_noise, rng)
        else:
            dataset = options.load_dataset()
            options.validate_dataset(dataset, settings)
        self.row_indices = rng.permutation(len(dataset.target))
        table = np.column_stack([dataset.features, dataset.target])[self.row_indices]
        self.features, self.targets = table[:, :-1], table[:, -1]
        self.column_names = (*dataset.feature_names, dataset.target_name)
        self.cases = options.count_training_rows(len(table))
        self.test_cases = len(table) - self.cases

        self.offsets, self.scales = np.zeros(table.shape[1]), np.ones(table.shape[1])
        if options.standardise:
            training_rows = table[: self.cases]  # so that nothing leaks from the test rows
            # The rounding error of a constant column's mean would otherwise pass for its deviation.
            is_constant = np.ptp(training_rows, axis=0) == 0
            self.offsets = np.where(is_constant, training_rows[0], training_rows.mean(axis=0))
            self.scales = np.where(is_constant, 1.0, training_rows.std(axis=0))

        is_enabled = ARITIES == 0
        is_enabled[[FUNCTION_KINDS[name] for name in options.functions]] = True
        self._node_weights = NODE_WEIGHTS * is_enabled
        self._errors_by_scope: dict[bool, tuple[IndexArray, PopulationErrors]] = {}

    @classmethod
    def compile_kernels(cls, settings: ReplicateSettings, validation_engine: str | None) -> None:
        load_tree_generator()
        load_tree_variation()
        load_constant_perturbation()
        load_tree_evaluator()
        load_score_writer()
        load_tree_matcher()

    def first_genomes(self, count: int, rng: Generator) -> Trees:
        trees = np.zeros((count, self.task_settings.max_tree_size), np.int64)
        load_tree_generator()(trees, self._node_weights, self.features.shape[1], rng)
        return trees

    def validate_start_genomes(self, genomes: Trees) -> None:
        validate_trees(genomes, self.features.shape[1], "start")

    def vary(self, mothers: Trees, fathers: Trees, rng: Generator) -> Trees:
        children, options = mothers.copy(), self.task_settings
        load_tree_variation()(
            children,
            np.require(fathers, np.int64, ["C", "W"]),
            options.crossover_rate,
            options.get_mutation_rate(DEFAULT_MUTATION_RATE),
            self._node_weights,
            self.features.shape[1],
            rng,
        )
        return children

    def refine(self, genomes: Trees, cases: IndexArray, rng: Generator) -> Trees:
        """Perturb all constants of each tree, and keep the result where it lowers the MSE on `cases`."""
        if not self.task_settings.hill_climbing_sigma:
            return genomes
        candidates = genomes.copy()
        load_constant_perturbation()(candidates.ravel(), self.task_settings.hill_climbing_sigma, rng)
        return self._get_errors(np.sort(cases), len(genomes)).choose_improved(genomes, candidates)

    def score_all(self, genomes: Trees, cases: IndexArray) -> NDArray[np.float32]:
        """Return minus the absolute errors of the standardised target, with shape (individuals, cases)."""
        order = np.argsort(cases)
        return self._get_errors(cases[order], len(genomes)).compute_scores(genomes, order).T

    def score_aggregates(self, genomes: Trees, cases: IndexArray) -> FloatArray:
        """Return minus the mean squared error of the standardised target, with shape (individuals,)."""
        return -self._get_errors(np.sort(cases), len(genomes)).compute_mse(genomes)

    def score_training_rows(self, genomes: Trees) -> FloatArray:
        """Return `score_aggregates` on all training rows."""
        return self.score_aggregates(genomes, np.arange(self.cases))

    def measure_genomes(self, genomes: Trees, fitness: FloatArray | None) -> dict[str, float]:
        measures = {"mean_tree_size": int(np.count_nonzero(genomes)) / len(genomes)}
        if records_best_mse(self.settings):
            measures["best_mse"] = (
                -self.score_training_rows(genomes).max() * self.scales[-1] * self.scales[-1]
            )
        return measures

    def measure_test_fitness(self, genome: NDArray[Any], test_fitness: FloatArray) -> dict[str, float]:
        """Return the size of `genome`, and its errors in the data's units."""
        errors = np.abs(self.build_model(genome).predict(self.features) - self.targets)
        training_errors, test_errors = np.split(np.where(np.isnan(errors), np.inf, errors), [self.cases])
        test_mse, test_targets = np.square(test_errors).mean(), self.targets[self.cases :]
        return {
            "train_mse": np.square(training_errors).mean(),
            "test_mse": test_mse,
            "test_mae": test_errors.mean(),
            "test_r2": 1 - test_mse / test_targets.var() if np.ptp(test_targets) else np.nan,
            "tree_size": count_nodes(genome),
        }

    def build_model(self, genome: Trees) -> RegressionModel:
        """Return the model of one `genome`, which takes and returns values in the data's units."""
        return create_model(genome, self.column_names, self.offsets, self.scales, self.features)

    def _get_errors(self, sorted_cases: IndexArray, tree_count: int) -> PopulationErrors:
        """Return the cache for `sorted_cases`. That of all training rows outlives those of samples."""
        is_complete = len(sorted_cases) == self.cases
        cached_cases, errors = self._errors_by_scope.get(is_complete, (sorted_cases, None))
        if errors is None or errors.tree_count < tree_count or not np.array_equal(cached_cases, sorted_cases):
            rows = np.column_stack([self.features[sorted_cases], self.targets[sorted_cases]])
            rows = standardise(rows, self.offsets, self.scales)
            errors = PopulationErrors(RowBlocks(rows[:, :-1], rows[:, -1]), tree_count)
            self._errors_by_scope[is_complete] = sorted_cases, errors
        return errors


def records_best_mse(settings: ReplicateSettings) -> bool:
    """Return whether the history has `best_mse`, which needs every individual on every training row."""
    return settings.sampler == "all" or settings.monitored
