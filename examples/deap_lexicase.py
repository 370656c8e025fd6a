"""Use `wallcross.selection` as the `select` operator of DEAP, to fit a polynomial by epsilon-lexicase.

Run it with `python examples/deap_lexicase.py`, after `pip install deap`.
"""

import random

import numpy as np
from deap import algorithms, base, creator, tools

from wallcross import selection

INPUTS = np.linspace(-1, 1, 20)  # one case each
TARGET_COEFFICIENTS = [1.0, -2.0, 0.5, 0.25]

creator.create("CaseErrors", base.Fitness, weights=(-1.0,) * len(INPUTS))
creator.create("Polynomial", list, fitness=creator.CaseErrors)


def select_parents(individuals, k, *, rng, selector=selection.lexicase, **options):
    """Select `k` of DEAP's `individuals` with `selector`, any parent selector of `wallcross.selection`."""
    # `wvalues` are the values times their weights, so higher is better whether DEAP minimizes or maximizes.
    fitness = np.array([individual.fitness.wvalues for individual in individuals])
    return [individuals[index] for index in selector(fitness, k, rng=rng, **options)]


def compute_errors(coefficients):
    """Return the absolute error of a polynomial on each case."""
    return tuple(np.abs(np.polyval(coefficients, INPUTS) - np.polyval(TARGET_COEFFICIENTS, INPUTS)))


def fit_polynomial(generation_count=40, seed=0):
    """Run DEAP's `eaSimple`, and return the final individual with the lowest total error."""
    random.seed(seed)  # for DEAP's own operators
    toolbox = base.Toolbox()
    toolbox.register("evaluate", compute_errors)
    toolbox.register("mate", tools.cxBlend, alpha=0.5)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.1, indpb=0.25)
    rng = np.random.default_rng(seed)
    toolbox.register("select", select_parents, selector=selection.epsilon_lexicase, rng=rng)

    population = [creator.Polynomial(rng.uniform(-3, 3, len(TARGET_COEFFICIENTS))) for _ in range(100)]
    population, _ = algorithms.eaSimple(population, toolbox, 0.9, 0.2, generation_count, verbose=False)
    return min(population, key=lambda individual: sum(individual.fitness.values))


if __name__ == "__main__":
    best = fit_polynomial()
    print("coefficients:", np.round(best, 2), "mean error:", round(np.mean(best.fitness.values), 4))
