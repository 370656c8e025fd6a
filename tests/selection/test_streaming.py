from collections import Counter

import numpy as np
import pytest

from wallcross.errors import WallcrossError
from wallcross.selection import lexicase_probabilities, streaming_lexicase


def select_from(passes, seed, **options):
    return streaming_lexicase(
        lambda rows, cases: passes[np.ix_(rows, cases)],
        passes.shape,
        rng=np.random.default_rng(seed),
        **options,
    )


def test_streaming_lexicase_has_the_probabilities_of_lexicase():
    passes = np.random.default_rng(0).random((5, 7)) < 0.5
    counts = Counter(select_from(passes, seed).parent for seed in range(2000))
    frequencies = [counts[individual] / 2000 for individual in range(5)]
    np.testing.assert_allclose(frequencies, lexicase_probabilities(passes), atol=0.035)


def select_from_full_matrix(passes, seed, stop_if_all_fail):
    rng = np.random.default_rng(seed)
    pool = rng.permutation(len(passes))
    for case in rng.permutation(passes.shape[1]):
        if passes[pool, case].any():
            pool = pool[passes[pool, case]]
        elif stop_if_all_fail:
            break
    return pool[0]


@pytest.mark.parametrize("stop_if_all_fail", [False, True])
@pytest.mark.parametrize("block_size", [1, 7, 500])
def test_streaming_lexicase_selects_the_winner_of_the_full_matrix(stop_if_all_fail, block_size):
    for seed in range(300):
        rng = np.random.default_rng([1, seed])
        pass_probabilities = rng.choice([0, 0.5, 0.97, 1], rng.integers(1, 120), p=[0.01, 0.03, 0.3, 0.66])
        passes = rng.random((rng.integers(1, 7), len(pass_probabilities))) < pass_probabilities
        result = select_from(passes, seed, block_size=block_size, stop_if_all_fail=stop_if_all_fail)
        assert result.parent == select_from_full_matrix(passes, seed, stop_if_all_fail)


def test_streaming_lexicase_evaluates_other_individuals_only_where_the_leader_fails():
    passes, evaluation_counts = np.tile(np.arange(1000) >= 3, (4, 1)), np.zeros(4, int)

    def evaluate(individuals, cases):
        evaluation_counts[individuals] += len(cases)
        return passes[np.ix_(individuals, cases)]

    streaming_lexicase(evaluate, passes.shape, rng=np.random.default_rng(0))
    assert sorted(evaluation_counts) == [3, 3, 3, 1000]


def test_streaming_lexicase_stops_at_or_skips_a_case_that_all_fail():
    passes = np.zeros((3, 10), bool)
    assert select_from(passes, 0, stop_if_all_fail=True).cases_used == 1
    assert select_from(passes, 0).cases_used == 10


def test_streaming_lexicase_rejects_scores_that_are_not_boolean():
    with pytest.raises(WallcrossError, match=r"must return Booleans of shape \(1, 3\)"):
        select_from(np.ones((2, 3)), 0)
