"""Expected values come from R 4.2.2: wilcox.test, p.adjust, cor.test and lm, unless a test says otherwise."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from wallcross.analysis.comparisons import compare_pairs
from wallcross.analysis.intervals import compute_hodges_lehmann_interval
from wallcross.analysis.statistics import adjust_holm, compute_rank_sum_test, compute_spearman

# Hollander and Wolfe's membrane permeabilities, the example in R's manual.
UNTIED = [0.80, 0.83, 1.89, 1.04, 1.45, 1.38, 1.91, 1.64, 0.73, 1.46], [1.15, 0.88, 0.90, 0.74, 1.21]
TIED = [88, 100, 100, 75, 91, 100, 64, 88, 97, 83, 100, 72], [60, 88, 55, 71, 64, 100, 49, 64, 80]
LARGE = np.arange(1, 61) * 1.5, np.arange(1, 56) * 1.5 + 12.25
TIED_P = 0.014071377538869799  # SciPy's permutation test over all 293,930 assignments
PAIRED_WITH_TIED = [3, 9, 7, 1, 4, 9, 2, 6, 5, 5, 8, 4]


@pytest.mark.parametrize(
    ("samples", "u", "p"),
    [
        (UNTIED, 35, 0.254412254412254),
        (LARGE, 1326, 0.07010180992935),
        (([1, 2, 3], [4, 5, 6]), 0, 0.1),
    ],
)
def test_rank_sum_agrees_with_r(samples, u, p):
    test = compute_rank_sum_test(*samples)
    assert (test.u, test.p) == (u, pytest.approx(p, rel=1e-10))
    assert test.effect == pytest.approx(np.sign(np.subtract.outer(*samples)).mean())


@pytest.mark.parametrize(
    ("samples", "u", "p"),
    [
        (TIED, 88, TIED_P),
        (([5] * 4, [7] * 4), 0, 2 / 70),
        # The normal approximation gives 0.040. With two values, the test is Fisher's exact test.
        (([1] * 4 + [0] * 16, [0] * 20), 240, stats.fisher_exact([[4, 16], [0, 20]]).pvalue),
        (([1] * 9 + [0] * 40, [1] * 2 + [0] * 47), 1372, stats.fisher_exact([[9, 40], [2, 47]]).pvalue),
    ],
)
def test_rank_sum_is_exact_with_ties(samples, u, p):
    test = compute_rank_sum_test(*samples)
    assert (test.u, test.p) == (u, pytest.approx(p, rel=1e-10))
    assert test.effect == pytest.approx(np.sign(np.subtract.outer(*samples)).mean())


@pytest.mark.parametrize("sizes", [(1, 6), (7, 2), (5, 5), (4, 8)])
def test_rank_sum_with_ties_agrees_with_exhaustive_permutation(sizes):
    rng = np.random.default_rng(0)
    for _ in range(5):
        first, second = (rng.integers(4, size=size) for size in sizes)
        ranks = stats.rankdata([*first, *second])
        sums = np.array([*map(sum, combinations(ranks, len(first)))])
        observed = ranks[: len(first)].sum()
        expected = min(1, 2 * (sums <= observed).mean(), 2 * (sums >= observed).mean())
        assert compute_rank_sum_test(first, second).p == pytest.approx(expected)


def test_rank_sum_uses_normal_approximation_from_50_values():
    first, second = [1] * 4 + [0] * 46, [0] * 49
    assert (
        compute_rank_sum_test(first, second).p
        == stats.mannwhitneyu(first, second, method="asymptotic").pvalue
    )


@pytest.mark.parametrize(
    ("samples", "interval"), [(UNTIED, (-0.08, 0.72)), (TIED, (8, 33)), (LARGE, (-16.75, -0.25))]
)
def test_hodges_lehmann_interval_agrees_with_r(samples, interval):
    assert compute_hodges_lehmann_interval(*samples, 0.9) == pytest.approx(interval)


def test_hodges_lehmann_interval_of_constant_samples_is_their_difference():
    assert compute_hodges_lehmann_interval([100] * 6, [97] * 6, 0.9) == (3, 3)


def test_holm_agrees_with_r():
    assert adjust_holm([0.04, 0.001, 0.03, 0.6, 0.03, 0.012]) == pytest.approx(
        [0.12, 0.006, 0.12, 0.6, 0.12, 0.06]
    )
    assert list(adjust_holm([0.7, 0.9])) == [1, 1]


def test_spearman_agrees_with_r():
    assert compute_spearman(TIED[0], PAIRED_WITH_TIED)[:2] == pytest.approx(
        (0.845965083548203, 0.000524163483429731)
    )
    within = compute_spearman(TIED[0], PAIRED_WITH_TIED, [0] * 6 + [1] * 6)
    assert within[:2] == pytest.approx((0.925476222741125, 4.42327104879901e-05))


def test_spearman_is_exact_for_small_samples():
    # The t approximation gives 0 for the first and 0.015 for the second. 878 of the 8! orders are as extreme.
    assert compute_spearman(range(6), range(6))[:2] == pytest.approx((1, 2 / 720))
    assert compute_spearman(range(8), [2, 1, 0, 5, 4, 3, 6, 7])[:2] == pytest.approx((17 / 21, 878 / 40320))


def test_spearman_within_groups_ignores_differences_between_groups():
    assert compute_spearman([1, 2, 3, 11, 12, 13], [3, 2, 1, 13, 12, 11], list("aaabbb")).rho == -1
    assert compute_spearman([1, 2, 3, 4], [5, 5, 9, 9], list("aabb"))[:2] == (0, 1)


def test_spearman_of_unknown_values_is_unknown():
    assert np.isnan(compute_spearman([1, 2, 3, 4], [np.nan] * 4)).all()


def build_replicates(**samples):
    rows = [(name, value) for name, values in samples.items() for value in values]
    return pd.DataFrame(rows, columns=["treatment", "crossed"])


def compare_treatments(replicates, **options):
    return compare_pairs(replicates, between="treatment", measure="crossed", **options)


def test_compare_pairs_tests_every_pair_with_holm_correction():
    tests = compare_treatments(build_replicates(a=TIED[0], b=TIED[1], c=TIED[0]))
    assert list(tests["first"] + tests["second"]) == ["ab", "ac", "bc"]
    assert list(tests["p_holm"]) == pytest.approx([3 * TIED_P, 1, 3 * TIED_P])
    assert list(tests["outcome"]) == ["significant", "not_significant", "significant"]
    assert list(np.sign(tests["rank_biserial"])) == [1, 0, -1]
    assert list(np.sign(tests["rank_biserial_ci_low"])) == [1, -1, -1]
    assert list(np.sign(tests["rank_biserial_ci_high"])) == [1, 1, -1]
    assert set(
        compare_treatments(build_replicates(a=TIED[0], b=TIED[1], c=TIED[0]), significance=0.03)["outcome"]
    ) == {"not_significant"}


@pytest.mark.parametrize(
    ("a", "b", "outcome"),
    [
        ([4] * 5, [4] * 5, "all_equal"),
        ([1], [2], "too_small"),
        ([1], range(2, 99), "too_small"),
        ([0, 0, 0], [9, 9, 9], "too_small"),  # the normal approximation would give p = 0.047
        ([0, 1, 2, 3], [5, 6, 7, np.inf], "significant"),
    ],
)
def test_compare_pairs_classifies_degenerate_groups(a, b, outcome):
    tests = compare_treatments(build_replicates(a=a, b=b))
    assert list(tests["outcome"]) == [outcome]
    assert not tests.loc[:, :"outcome"].isna().any(axis=None)
    assert tests["rank_biserial_ci_low"].isna().item() == (len(a) == 1)


def test_compare_pairs_omits_missing_values():
    (test,) = compare_treatments(build_replicates(a=[np.nan] * 5, b=[1, 2, np.nan])).itertuples()
    assert (test.n_first, test.n_second, test.p, test.outcome) == (0, 2, 1, "too_small")


def test_compare_pairs_returns_empty_table_for_one_treatment():
    tests = compare_treatments(build_replicates(a=[1, 2]))
    assert tests.empty
    assert {"p", "p_holm", "rank_biserial", "outcome"} <= set(tests)


def test_compare_pairs_reports_too_small_when_correction_rules_out_significance():
    # Full separation of 4 against 4 gives p = 2/70, which stays below 0.05 only in a table of one test.
    replicates = build_replicates(a=range(4), b=range(4, 8), c=range(8, 12))
    assert list(compare_treatments(replicates)["outcome"]) == ["too_small"] * 3
    assert list(compare_treatments(replicates, pairs=[("c", "a")])["outcome"]) == ["significant"]


@pytest.mark.parametrize(("size", "outcome"), [(8, "too_small"), (9, "significant")])
def test_compare_pairs_needs_nine_tied_values_for_780_pairs(size, outcome):
    tied = np.array([0, *range(size - 1)])
    tests = compare_treatments(build_replicates(a=tied, b=tied + 100), pairs=[("a", "b")] * 780)
    assert set(tests["outcome"]) == {outcome}
