"""The rule for each of the paper's ten claims. The rules were fixed before any full study was run.

A rule takes the rows of `replicates.csv`, and returns what it measured and which of its criteria hold. It
raises `NotTestableError` if the study lacks a group that it compares.
"""

from collections.abc import Iterable, Mapping
from itertools import product
from math import isnan
from typing import NamedTuple

import pandas as pd

from wallcross.analysis.intervals import compute_hodges_lehmann_interval
from wallcross.analysis.statistics import (
    CorrelationResult,
    RankSumResult,
    adjust_holm,
    compute_rank_sum_test,
    compute_spearman,
)

ALPHA = 0.05
MIN_GROUP_SIZE = 6
_WIDE, _NARROW = (1.0, 0.75, 0.5), (0.25, 0.1)
_LONG_BRAKING = 500
_MAX_NEGLIGIBLE_RHO = 0.3


class ClaimResult(NamedTuple):
    """The result of a rule.

    Attributes:
        measured: The measured values, as text.
        criteria: Whether each of the claim's criteria holds.
        not_testable_reason: Why there is no verdict although values could be measured, or empty.
    """

    measured: str
    criteria: list[bool]
    not_testable_reason: str = ""


class NotTestableError(Exception):
    """The study lacks what a rule compares."""


def evaluate_low_walls(runs: pd.DataFrame) -> ClaimResult:
    """Claim 1: every treatment crosses the low walls, and fewer walls above height 50."""
    means = runs.groupby("treatment", sort=False)["low_crossed"].mean()
    crossed_below_50 = runs["crossed"] - runs["high_crossed"]
    drop = (crossed_below_50 - runs["high_crossed"]).mean()
    return ClaimResult(
        f"The worst of {len(means)} treatments ({means.idxmin()}) crosses {means.min():.1f} of the 25 low "
        f"walls. The fraction crossed is {drop / 50:.3f} lower on heights 50 to 99 than on 0 to 49.",
        [means.min() >= 20, drop >= 10],
        _describe_small_treatment(runs),
    )


def evaluate_widest_windows(runs: pd.DataFrame) -> ClaimResult:
    """Claim 2: width 1.0 crosses the most heights, and width 0.75 is equivalent."""
    widest, next_widest = (_select_group(runs, [width])["crossed"] for width in (1.0, 0.75))
    means = pd.Series(
        {width: _select_group(runs, [width])["crossed"].mean() for width in runs["width"].unique()}
    )
    p = compute_rank_sum_test(widest, next_widest).p
    low, high = compute_hodges_lehmann_interval(widest, next_widest, 0.9)
    return ClaimResult(
        f"Mean crossed: {', '.join(f'{width}W {mean:.1f}' for width, mean in means.items())}. "
        f"1.0W against 0.75W: p = {p:.2g}, shift {low:g} to {high:g} (90% interval).",
        [widest.mean() >= means.max(), p >= ALPHA and low >= -10 and high <= 10],
    )


def evaluate_narrow_windows(runs: pd.DataFrame) -> ClaimResult:
    """Claim 3: each narrow width crosses fewer heights than each wide one."""
    crossed = {width: _select_group(runs, [width])["crossed"] for width in _NARROW + _WIDE}
    return _evaluate_negative_effects(
        {
            f"{narrow}W against {wide}W": compute_rank_sum_test(crossed[narrow], crossed[wide])
            for narrow, wide in product(_NARROW, _WIDE)
        }
    )


def evaluate_braking(runs: pd.DataFrame) -> ClaimResult:
    """Claim 4: at widths up to 0.5, heights crossed decrease with braking."""
    groups = {width: _select_braking_series(runs, width) for width in (0.5, *_NARROW)}
    return _evaluate_negative_effects(
        {f"{width}W": compute_spearman(group["braking"], group["crossed"]) for width, group in groups.items()}
    )


def evaluate_specialists(runs: pd.DataFrame) -> ClaimResult:
    """Claim 5: narrow windows with long braking solve more low walls than widths 1.0 and 0.75."""
    narrow = _select_group(runs, _NARROW, min_braking=_LONG_BRAKING)["low_solved"]
    wide = _select_group(runs, [1.0, 0.75])["low_solved"]
    test = compute_rank_sum_test(narrow, wide)
    return ClaimResult(
        f"Low walls solved: {narrow.mean():.1f} when narrow and long, {wide.mean():.1f} at 1.0W and 0.75W "
        f"({_format_effect(test)}, p = {test.p:.2g}).",
        [test.effect > 0 and test.p < ALPHA],
    )


def evaluate_worst_treatment(runs: pd.DataFrame) -> ClaimResult:
    """Claim 6: the worst treatment crosses about 60 heights."""
    means = runs.groupby("treatment", sort=False)["crossed"].mean()
    return ClaimResult(
        f"The worst of {len(means)} treatments ({means.idxmin()}) crosses {means.min():.1f} heights.",
        [means.min() >= 55],
        _describe_small_treatment(runs),
    )


def evaluate_tiebreaks_by_width(runs: pd.DataFrame) -> ClaimResult:
    """Claim 7: tiebreaks decrease with width and are unrelated to braking."""
    groups = {width: _select_braking_series(runs, width) for width in runs["width"].unique()}
    if len(groups) < 2:
        raise NotTestableError("The study has only one width.")
    trend = compute_spearman(runs["width"], runs["tiebreaks"])
    by_braking = {
        width: compute_spearman(group["braking"], group["tiebreaks"]) for width, group in groups.items()
    }
    return ClaimResult(
        f"With width: {_format_effect(trend)}, p = {trend.p:.2g}. With braking: "
        f"{', '.join(f'{width}W {_format_effect(test)}' for width, test in by_braking.items())}.",
        [
            trend.rho < 0 and trend.p < ALPHA,
            max(abs(test.rho) for test in by_braking.values()) <= _MAX_NEGLIGIBLE_RHO,
        ],
    )


def evaluate_tiebreaks_by_success(runs: pd.DataFrame) -> ClaimResult:
    """Claim 8: tiebreaks correlate with heights solved, unless the window is narrow and braking long."""
    groups = {
        "Wide and short": _select_group(runs, _WIDE, max_braking=100),
        "Narrow and long": _select_group(runs, _NARROW, min_braking=_LONG_BRAKING),
    }
    compared_runs = pd.concat(groups.values())
    if compared_runs["treatment"].is_unique:
        raise NotTestableError(_describe_small_treatment(compared_runs))
    tests = [_correlate_with_solved(group, group["tiebreaks"]) for group in groups.values()]
    p_values = adjust_holm([test.p for test in tests])
    sentences, is_positive = [], []
    for (name, group), test, p in zip(groups.items(), tests, p_values, strict=True):
        solved_rho = _correlate_with_solved(group, group["tiebreaks_solved"]).rho
        unsolved_rho = _correlate_with_solved(group, group["tiebreaks"] - group["tiebreaks_solved"]).rho
        sentences.append(
            f"{name}: {_format_effect(test)}, p = {p:.2g} ({solved_rho:+.2f} for tiebreaks "
            f"among robots that solved every height, {unsolved_rho:+.2f} for the rest)."
        )
        is_positive.append(test.rho > 0 and p < ALPHA)
    return ClaimResult(
        " ".join(sentences), [is_positive[0], not is_positive[1]], _describe_small_treatment(compared_runs)
    )


def evaluate_diversity_by_width(runs: pd.DataFrame, diversity: str) -> ClaimResult:
    """Claim 9: the column `diversity` is equal among wide windows, and higher for narrow ones."""

    def compute_gap(**braking: int) -> float:
        narrow, wide = (
            _select_group(runs, widths, **braking)[diversity].mean() for widths in (_NARROW, _WIDE)
        )
        return float(narrow - wide)

    means = [_select_group(runs, [width])[diversity].mean() for width in _WIDE]
    test = compute_rank_sum_test(
        _select_group(runs, _NARROW)[diversity], _select_group(runs, _WIDE)[diversity]
    )
    long_gap, short_gap = compute_gap(min_braking=_LONG_BRAKING), compute_gap(max_braking=10)
    return ClaimResult(
        f"Means at 1.0W, 0.75W and 0.5W: {', '.join(f'{mean:.3g}' for mean in means)}. "
        f"Narrow against these: {_format_effect(test)}, p = {test.p:.2g}. "
        f"The gap is {long_gap:+.3g} when long and {short_gap:+.3g} up to 10B.",
        [max(means) <= 1.1 * min(means), test.effect > 0 and test.p < ALPHA, long_gap > short_gap],
    )


def evaluate_diversity_range(runs: pd.DataFrame, diversity: str) -> ClaimResult:
    """Claim 10: the column `diversity` is between 6 and 8, and unrelated to heights solved."""
    test = _correlate_with_solved(runs, runs[diversity])
    fraction = runs[diversity].between(6, 8).mean()
    correlation = "" if runs["treatment"].is_unique else f" With heights solved: {_format_effect(test)}."
    return ClaimResult(
        f"{fraction:.1%} of replicates lie between 6 and 8 (they span {runs[diversity].min():.3g} to "
        f"{runs[diversity].max():.3g}).{correlation}",
        [fraction >= 0.9, abs(test.rho) <= _MAX_NEGLIGIBLE_RHO],
        _describe_small_treatment(runs),
    )


def _select_group(
    runs: pd.DataFrame, widths: Iterable[float], min_braking: int = 1, max_braking: int = 0
) -> pd.DataFrame:
    """Return the runs of `widths`, each of which must be present. A `max_braking` of 0 means no limit."""
    widths, condition = list(widths), ""
    if min_braking > 1:
        runs, condition = runs[runs["braking"] >= min_braking], f" with braking of {min_braking} or more"
    if max_braking:
        runs, condition = runs[runs["braking"] <= max_braking], f" with braking up to {max_braking}"
    for width in widths:
        if not (runs["width"] == width).any():
            raise NotTestableError(f"The study has no {width}W treatment{condition}.")
    group = runs[runs["width"].isin(widths)]
    if reason := _describe_small_group(", ".join(f"{width}W" for width in widths) + condition, len(group)):
        raise NotTestableError(reason)
    return group


def _select_braking_series(runs: pd.DataFrame, width: float) -> pd.DataFrame:
    group = _select_group(runs, [width])
    if group["braking"].nunique() < 2:
        raise NotTestableError(f"{width}W has only one braking interval.")
    return group


def _correlate_with_solved(runs: pd.DataFrame, values: pd.Series) -> CorrelationResult:
    """Return the correlation of `values` with heights solved, within treatments."""
    return compute_spearman(values, runs["solved"], runs["treatment"].factorize()[0])


def _describe_small_treatment(runs: pd.DataFrame) -> str:
    """Return `_describe_small_group` of the smallest treatment, for a rule whose groups are treatments."""
    sizes = runs["treatment"].value_counts()
    return _describe_small_group("each treatment" if sizes.nunique() == 1 else sizes.idxmin(), sizes.min())


def _describe_small_group(group: str, size: int) -> str:
    """Return why `group` is too small, or an empty string if it is not."""
    if size >= MIN_GROUP_SIZE:
        return ""
    return f"A compared group needs {MIN_GROUP_SIZE} runs, and {group} has {size}."


def _get_effect(test: RankSumResult | CorrelationResult) -> float:
    return test.effect if isinstance(test, RankSumResult) else test.rho


def _format_effect(test: RankSumResult | CorrelationResult) -> str:
    """Return the effect size with its 95% interval, as in `rho -0.52 [-0.80, -0.04]`."""
    interval = "" if isnan(test.ci_low) else f" [{test.ci_low:+.2f}, {test.ci_high:+.2f}]"
    return f"{'effect' if isinstance(test, RankSumResult) else 'rho'} {_get_effect(test):+.2f}{interval}"


def _evaluate_negative_effects(tests: Mapping[str, RankSumResult | CorrelationResult]) -> ClaimResult:
    """Make each test a criterion, which holds if its effect is significantly negative."""
    results = list(zip(tests.items(), adjust_holm([test.p for test in tests.values()]), strict=True))
    return ClaimResult(
        "; ".join(f"{name}: {_format_effect(test)}, p = {p:.2g}" for (name, test), p in results) + ".",
        [_get_effect(test) < 0 and p < ALPHA for (_, test), p in results],
    )
