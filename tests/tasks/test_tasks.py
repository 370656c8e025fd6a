import numpy as np
import pytest
from pymoo.operators.crossover.sbx import cross_sbx
from pymoo.operators.mutation.pm import mut_pm
from pymoo.problems import get_problem
from scipy.stats import ks_2samp

from wallcross.config.replicate import ReplicateSettings
from wallcross.evolution import variation
from wallcross.evolution.evaluation import evaluate_all_cases, measure_population
from wallcross.evolution.registry import create_task
from wallcross.evolution.rng import create_rng


def create_test_task(replicate=0, **settings):
    return create_task(ReplicateSettings(sampler="all", **settings), replicate)


def test_constraint_passes_when_each_clause_has_a_true_literal():
    task = create_test_task(task="constraints", variables=6, constraints=9, clauses=5)
    genomes = np.vstack([task.first_genomes(20, create_rng(0)), task.hidden_solution])
    expected = [
        [
            all(any(genome[literal % 6] != (literal >= 6) for literal in clause) for clause in constraint)
            for constraint in task.literals.transpose(2, 0, 1)
        ]
        for genome in genomes
    ]
    fitness = evaluate_all_cases(task, genomes)["fitness"]
    assert np.array_equal(fitness, expected) and fitness[-1].all() and 0.3 < fitness.mean() < 0.8
    variables = np.sort(task.literals % 6, axis=1)
    assert np.diff(variables, axis=1).min() > 0 and set(variables.ravel()) == set(range(6))


def test_constraints_problem_depends_on_replicate_unless_instance_is_set():
    def get_literals(replicate, **settings):
        return create_test_task(replicate, task="constraints", **settings).literals.tobytes()

    assert (
        get_literals(0)
        != get_literals(1)
        == get_literals(1, selector="tournament")
        == get_literals(5, instance=1)
    )


@pytest.mark.parametrize(("index", "variables"), [(1, 9), (2, 14), (3, 14), (4, 14)])
def test_dtlz_matches_pymoo_and_convergence_is_zero_on_front(index, variables):
    task = create_test_task(task="dtlz", dtlz=index, objectives=5)
    genomes = task.first_genomes(30, create_rng(0))
    fitness = evaluate_all_cases(task, genomes)["fitness"]
    np.testing.assert_allclose(
        -fitness, get_problem(f"dtlz{index}", n_var=variables, n_obj=5).evaluate(genomes)
    )
    assert task.measures(fitness)["convergence"] > 1
    genomes[:, 4:] = 0.5
    assert task.measures(evaluate_all_cases(task, genomes)["fitness"])["convergence"] < 1e-12


def test_measure_population_returns_expected_measures():
    fitness = np.array([[1, 0.0], [1, -0.0], [0, 1], [1, 1]])
    task = create_test_task(task="constraints")
    assert measure_population(task, fitness) == {
        "best_fitness": 1,
        "distinct_errors": 0.75,
        "solution_found": 1,
    }
    assert measure_population(task, fitness[:3])["solution_found"] == 0


def test_sbx_and_polynomial_mutation_match_pymoo_distributions():
    rng, count, bounds = create_rng(0), 20_000, (np.zeros(1), np.ones(1))
    mothers, fathers, ones = np.full((count, 1), 0.05), np.full((count, 1), 0.6), np.ones((count, 1))
    actual = variation.simulated_binary_crossover(mothers, fathers, 1, 2, rng)
    expected = cross_sbx(
        np.stack([mothers, fathers]), *bounds, 2 * ones, ones / 2, ones / 2, random_state=rng
    )[0]
    assert ks_2samp(actual.ravel(), expected.ravel(), method="asymp").pvalue > 0.01
    actual = variation.polynomial_mutation(mothers, 0.5, 3, rng)
    expected = mut_pm(mothers, *bounds, 3 * ones[:, 0], ones[:, 0] / 2, False, random_state=rng)
    assert ks_2samp(actual.ravel(), expected.ravel(), method="asymp").pvalue > 0.01
