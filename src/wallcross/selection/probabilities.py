"""Exact selection probabilities, computed with rational arithmetic and rounded once."""

from collections import defaultdict
from fractions import Fraction
from itertools import combinations
from math import comb

import numpy as np
from numpy.typing import ArrayLike

from wallcross.errors import WallcrossError
from wallcross.selection.baselines import rank_by_mean
from wallcross.selection.matrix import Fitness, FloatArray, rank_large_integers, to_matrix, validate_count
from wallcross.selection.options import DYNAMIC, STATIC, LexicaseOptions, Variant
lazy from wallcross.selection.kernels.compilation import compile_filter_on_case

# The problem is NP-hard, so the work is limited. A step filters one pool on one case.
MAX_STEPS = 200_000

_State = tuple[tuple[int, ...], tuple[int, ...]]  # a pool and its remaining cases


def lexicase_probabilities(
    fitness: Fitness,
    *,
    variant: Variant = "semi-dynamic",
    epsilon: ArrayLike | None = 0.0,
    pool_size: int | None = None,
    fuzz: float = 0.0,
    weights: ArrayLike | None = None,
) -> FloatArray:
    """Compute each individual's exact selection probability under a lexicase variant.

    The defaults give plain lexicase. The running time is exponential in the number of cases.

    Args:
        fitness: Shape (individuals, cases), or a `LazyFitness`.
        variant: As for `epsilon_lexicase`.
        epsilon: As for `epsilon_lexicase`, except that the default is 0. Pass None for the MAD.
        pool_size: As for `pooled_lexicase`. By default, the whole population.
        fuzz: As for `pooled_lexicase`.
        weights: As for `fast_lexicase`.

    Returns:
        Probabilities of shape (individuals,).

    Raises:
        WallcrossError: An argument is invalid, or the problem needs more than 200,000 filtering steps.
    """
    options = LexicaseOptions(variant, epsilon, fuzz, pool_size, weights)
    matrix, fuzz = to_matrix(fitness), options.get_fuzz()
    individual_count, case_count = matrix.shape
    variant_code, epsilons = options.get_variant_code(), options.build_epsilons(case_count)
    filter_on_case = compile_filter_on_case()
    scores = np.array(
        (matrix if fuzz or epsilons.any() else rank_large_integers(matrix)).T, np.float64, order="C"
    )
    case_weights = [Fraction(weight) for weight in options.build_weights(case_count)]
    all_indices = np.arange(individual_count, dtype=np.uint32)
    if variant_code != DYNAMIC:
        epsilons[:] = [
            filter_on_case(case_scores, all_indices, all_indices.copy(), case_epsilon, fuzz)[1]
            for case_scores, case_epsilon in zip(scores, epsilons, strict=True)
        ]

    if pool_size is None:
        pool_size = individual_count
    pool_size = validate_count("pool_size", pool_size, 1, individual_count)
    pool_count = comb(individual_count, pool_size)
    remaining_steps = _consume_steps(MAX_STEPS, pool_count)
    # Breadth-first search: the probability of reaching each state at the current depth.
    states: dict[_State, Fraction] = {
        (pool, tuple(range(case_count))): Fraction(1, pool_count)
        for pool in combinations(range(individual_count), pool_size)
    }
    probabilities = [Fraction(0)] * individual_count
    while states:
        next_states = defaultdict[_State, Fraction](Fraction)
        for (pool, remaining_cases), probability in states.items():
            if not remaining_cases or len(pool) == 1:
                for member in pool:
                    probabilities[member] += probability / len(pool)
                continue
            steps_per_case = 1 + (len(pool) + len(remaining_cases)) // 100
            remaining_steps = _consume_steps(remaining_steps, len(remaining_cases) * steps_per_case)
            probability_per_weight = probability / sum(case_weights[case] for case in remaining_cases)
            for index, case in enumerate(remaining_cases):
                members = np.array(pool, np.uint32)
                reference_indices = all_indices if variant_code == STATIC else members
                survivor_count, _ = filter_on_case(
                    scores[case], reference_indices, members, epsilons[case], fuzz
                )
                survivors = tuple(members[:survivor_count].tolist())
                next_cases = (
                    remaining_cases[:index] + remaining_cases[index + 1 :] if survivor_count > 1 else ()
                )
                next_states[survivors, next_cases] += probability_per_weight * case_weights[case]
        states = next_states
    return np.array(probabilities, np.float64)


def tournament_probabilities(fitness: Fitness, *, size: int = 7) -> FloatArray:
    """Compute each individual's exact selection probability under `tournament`.

    Args:
        fitness: Shape (individuals, cases), or a `LazyFitness`.
        size: Number of contestants per tournament, from 1 to 1,000.

    Returns:
        Probabilities of shape (individuals,).

    Raises:
        WallcrossError: An argument has an invalid shape, type or value.
    """
    size = validate_count("size", size, 1, 1000)
    ranks = rank_by_mean(to_matrix(fitness))
    counts = np.bincount(ranks)
    # The winner has a given rank if no contestant ranks above it and not all rank below it.
    probabilities = [
        Fraction(cumulative**size - (cumulative - count) ** size, len(ranks) ** size * max(count, 1))
        for count, cumulative in zip(counts.tolist(), counts.cumsum().tolist(), strict=True)
    ]
    return np.array(probabilities, np.float64)[ranks]


def _consume_steps(remaining_steps: int, step_count: int) -> int:
    if step_count > remaining_steps:
        raise WallcrossError(
            f"Exact probabilities for this problem need more than {MAX_STEPS:,} steps. "
            "Use fewer cases, or estimate them from the parents of many selections."
        )
    return remaining_steps - step_count
