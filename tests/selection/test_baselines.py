import numpy as np
import pytest
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.operators.survival.rank_and_crowding import RankAndCrowding

from wallcross import selection


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_tournament_ranks_nan_below_minus_infinity():
    probabilities = selection.tournament_probabilities([[np.nan, 9], [-np.inf, 0], [0, 0]], size=2)
    assert probabilities.tolist() == [1 / 9, 3 / 9, 5 / 9]


def test_tournament_ties_permuted_scores():
    assert selection.tournament_probabilities([[0.1, 0.2, 0.3], [0.3, 0.2, 0.1]]).tolist() == [0.5, 0.5]


def test_tournament_evaluates_only_contestants(rng):
    matrix = rng.random((100, 3))
    lazy = selection.LazyFitness(lambda rows, cases: matrix[rows, cases], matrix.shape)
    parents = selection.tournament(lazy, 4, size=2, rng=np.random.default_rng(1))
    assert np.array_equal(parents, selection.tournament(matrix, 4, size=2, rng=np.random.default_rng(1)))
    assert lazy.evaluations <= 4 * 2 * 3


def test_fitness_sharing_prefers_rarely_solved_case(rng):
    fitness = [[1, 1, 0], [1, 1, 0], [1, 1, 0], [0, 0, 1]]
    assert set(selection.fitness_sharing(fitness, 50, size=100, rng=rng)) == {3}
    assert set(selection.tournament(fitness, 50, size=100, rng=rng)) == {0, 1, 2}


def test_fitness_sharing_clips_reward_to_span(rng):
    # Rewards are 0 and 1, 0.5 and 0, 0.5 and 0.5, which makes shares of 2/3, 1/2 and 5/6.
    fitness = [[-10, 0], [-0.9, -1.8], [-0.9, -0.9]]
    counts = np.bincount(selection.fitness_sharing(fitness, 9000, size=2, span=(-1.8, 0), rng=rng))
    assert counts / 9000 == pytest.approx([3 / 9, 1 / 9, 5 / 9], abs=0.02)


def test_nsga2_ranks_by_front_then_crowding_distance(rng):
    # The first front is 0 to 3, with 0 and 3 at its ends, and 2 less crowded than 1.
    fitness = [[0, 10], [1, 9], [2, 8], [10, 0], [0, 0], [np.nan, -np.inf]]
    counts = np.bincount(selection.nsga2(fitness, 36_000, rng=rng))
    assert counts / 1000 == pytest.approx([10, 5, 7, 10, 3, 1], abs=0.3)


def test_nsga2_survivors_match_pymoo(rng):
    fitness = rng.random((80, 3))
    population = Population.new(F=-fitness, X=np.arange(80)[:, None])
    expected = RankAndCrowding().do(Problem(), population, n_survive=40, random_state=rng).get("X")
    assert sorted(selection.nsga2_survivors(fitness, 40, rng=rng)) == sorted(expected[:, 0])
