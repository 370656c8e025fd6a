import runpy
from pathlib import Path

import numpy as np
import pytest
from deap import base


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(Path(__file__).parents[2] / "examples/deap_lexicase.py"))


def test_deap_example_recovers_polynomial(example):
    best = example["fit_polynomial"]()
    np.testing.assert_allclose(best, example["TARGET_COEFFICIENTS"], atol=0.1)


def test_select_operator_follows_deap_weights_and_published_probabilities(example):
    class Fitness(base.Fitness):
        weights = (-1, -1, 1, -1)

    class Individual:
        def __init__(self, errors):
            self.fitness = Fitness(tuple(np.multiply(errors, (1, 1, -1, 1))))

    errors = [[2, 2, 4, 2], [1, 2, 4, 3], [2, 2, 3, 4], [0, 2, 5, 5], [0, 3, 5, 2]]
    individuals = list(map(Individual, errors))
    parents = example["select_parents"](individuals, 20_000, rng=np.random.default_rng(0))
    fractions = [parents.count(individual) / len(parents) for individual in individuals]
    np.testing.assert_allclose(fractions, [1 / 4, 0, 1 / 3, 5 / 24, 5 / 24], atol=0.015)
