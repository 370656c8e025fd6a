"""NSGA-II selection and survival, with each case as an objective. pymoo computes fronts and crowding."""

import numpy as np
from numpy.random import Generator
lazy from pymoo.operators.survival.rank_and_crowding.metrics import calc_crowding_distance
lazy from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

from wallcross.selection.matrix import (
    Fitness,
    FloatArray,
    IndexArray,
    rank_large_integers,
    to_matrix,
    validate_count,
    validate_request,
)
from wallcross.selection.recording import record_parents


def nsga2(fitness: Fitness, n: int, *, rng: Generator) -> IndexArray:
    """Select parents by NSGA-II's binary tournaments, on Pareto front and then on crowding distance.

    Args:
        fitness: Shape (individuals, cases), or a `LazyFitness`.
        n: Number of parents to select.
        rng: The source of randomness.

    Returns:
        Row indices of `fitness`, with shape (n,).

    Raises:
        WallcrossError: An argument has an invalid shape, type or value.
    """
    validate_request(n, rng)
    fronts, crowding = _compute_fronts_and_crowding(fitness)
    first, second = rng.integers(len(fronts), size=(2, n))
    second_wins = np.where(
        fronts[first] == fronts[second], crowding[second] > crowding[first], fronts[second] < fronts[first]
    )
    return record_parents(np.where(second_wins, second, first))


def nsga2_survivors(fitness: Fitness, n: int, *, rng: Generator) -> IndexArray:
    """Select distinct survivors by Pareto front and then by crowding distance, as NSGA-II does.

    Args:
        fitness: Shape (individuals, cases), or a `LazyFitness`. It holds both parents and offspring.
        n: Number of survivors, at most the number of individuals.
        rng: The source of randomness.

    Returns:
        Row indices of `fitness`, with shape (n,).

    Raises:
        WallcrossError: An argument has an invalid shape, type or value.
    """
    validate_request(n, rng)
    fronts, crowding = _compute_fronts_and_crowding(fitness)
    # pymoo's truncation orders ties by an unstable sort, whose result differs between CPUs.
    order = np.lexsort((rng.random(len(fronts)), -crowding, fronts))
    return order[: validate_count("n", n, 0, len(fronts))]


def _compute_fronts_and_crowding(fitness: Fitness) -> tuple[IndexArray, FloatArray]:
    costs = -_replace_non_finite(np.array(rank_large_integers(to_matrix(fitness)), np.float64, order="C"))
    fronts, crowding = np.empty(len(costs), np.int64), np.full(len(costs), np.inf)
    for front_index, members in enumerate(NonDominatedSorting().do(costs)):
        fronts[members] = front_index
        if len(members) > 2:
            members = np.sort(members)
            crowding[members] = calc_crowding_distance(costs[members])
    return fronts, crowding


def _replace_non_finite(matrix: FloatArray) -> FloatArray:
    """Map infinities to values outside each case's finite range, and NaN to a value below those."""
    is_finite = np.isfinite(matrix)
    if is_finite.all():
        return matrix
    bounds = 2 * np.abs(matrix).max(axis=0, where=is_finite, initial=1.0)
    return np.where(np.isnan(matrix), -2 * bounds, np.clip(matrix, -bounds, bounds))
