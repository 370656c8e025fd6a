import numpy as np
import pytest
from scipy import stats

from wallcross.analysis.intervals import compute_mean_interval, compute_rank_biserial_interval
from wallcross.analysis.statistics import compute_spearman


def test_mean_interval_agrees_with_scipy_and_omits_missing_values():
    values = [88, 100, 75, 91, 64]
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.95)
    assert compute_mean_interval([*values, np.nan]) == pytest.approx(expected)
    assert compute_mean_interval([7, 7, 7]) == (7, 7)


@pytest.mark.parametrize("values", [[], [3], [3, np.nan], [1, 2, np.inf]])
def test_mean_interval_is_undefined_without_two_finite_values(values):
    assert np.isnan(compute_mean_interval(values)).all()


def test_rank_biserial_interval_of_separated_samples_narrows_with_size():
    lows, highs = zip(
        *(compute_rank_biserial_interval(1, size, size) for size in (2, 6, 20, 1000)), strict=True
    )
    assert set(highs) == {1}
    assert lows[0] < 0 < lows[1] < lows[2] < lows[3] < 1
    assert compute_rank_biserial_interval(-1, 6, 6) == (-1, -lows[1])


@pytest.mark.parametrize(("sizes", "shift"), [((6, 6), 1.0), ((20, 20), 0.0), ((8, 24), -1.5)])
def test_rank_biserial_interval_has_nominal_coverage(sizes, shift):
    rng = np.random.default_rng(0)
    first, second = rng.normal(shift, size=(1000, sizes[0], 1)), rng.normal(size=(1000, 1, sizes[1]))
    effects = np.sign(first - second).mean(axis=(1, 2))
    lows, highs = np.array([compute_rank_biserial_interval(effect, *sizes) for effect in effects]).T
    true_effect = 2 * stats.norm.cdf(shift / np.sqrt(2)) - 1
    assert 0.93 <= ((lows <= true_effect) & (true_effect <= highs)).mean() <= 0.98


def test_correlation_interval_has_nominal_coverage():
    samples = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], (500, 24))
    true_rho = 6 / np.pi * np.arcsin(0.6 / 2)
    results = [compute_spearman(*sample.T) for sample in samples]
    assert 0.93 <= np.mean([result.ci_low <= true_rho <= result.ci_high for result in results]) <= 0.98
