"""The figure behind claims 2 and 3: every run by width, with intervals and the significant pairs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wallcross.analysis.tables import StudyTables
from wallcross.reporting.figures.style import (
    MEAN_STYLE,
    PAGE_WIDTH,
    REPLICATE_STYLE,
    compute_jitter,
    create_figure,
    escape_mathtext,
)
from wallcross.reporting.registry import get_column_label
from wallcross.reporting.text import format_count, format_width

_PLOT_HEIGHT, _BRACKET_HEIGHT = 2.7, 0.17  # inches
_RUNS_OFFSET, _MEAN_OFFSET, _RETEST_OFFSET = -0.14, 0.17, 0.29  # from a width's tick, in tick spacings
_RETEST_STYLE = MEAN_STYLE | {"color": "0.25", "marker": "s", "markerfacecolor": "white"}


def draw_widths(tables: StudyTables) -> Figure:
    """Draw the study's `measure` by width, pooled over braking, below a bracket per significant pair."""
    design, measure = tables.design, tables.get_validated_measure()
    means = tables["widths"].sort_values("width", ascending=False)
    positions = {width: index for index, width in enumerate(means["width"])}
    tests = tables["ranksum_widths"]
    significant_tests = tests[tests["outcome"] == "significant"]

    bracket_height = _BRACKET_HEIGHT * max(1, len(significant_tests))
    figure = create_figure(_PLOT_HEIGHT + bracket_height + 0.8, max(PAGE_WIDTH, 0.7 * len(positions)))
    bracket_axes, axes = figure.subplots(2, sharex=True, height_ratios=[bracket_height, _PLOT_HEIGHT])
    _draw_brackets(bracket_axes, significant_tests, positions)
    if significant_tests.empty and len(tests):
        is_too_small = (tests["outcome"] == "too_small").all()
        message = "Too few runs to test the widths" if is_too_small else "No two widths differ significantly"
        bracket_axes.text(0.5, 0, message, transform=bracket_axes.transAxes, ha="center", fontsize=7)

    runs = tables.replicates[np.isfinite(tables.replicates[measure])]
    samples = [runs.loc[runs["width"] == width, measure].to_numpy() for width in positions]
    offsets = [
        index + _RUNS_OFFSET + compute_jitter(len(sample), 0.22) for index, sample in enumerate(samples)
    ]
    point_size = 10 if max(map(len, samples)) <= 50 else 6
    style = REPLICATE_STYLE | {"s": point_size, "alpha": 0.55}
    axes.scatter(np.concatenate(offsets), np.concatenate(samples), label="Run", **style)
    _draw_means(axes, means[["mean", "ci_low", "ci_high"]], _MEAN_OFFSET, "Mean and 95% interval", MEAN_STYLE)
    if "retest_means" in design.tables and (column := f"retest_{measure}") in tables["retest_means"]:
        retest = tables["retest_means"].query("level == 'width'").set_index("group")
        retest = retest.loc[map(format_width, positions), [column, f"{column}_ci_low", f"{column}_ci_high"]]
        _draw_means(axes, retest, _RETEST_OFFSET, "Retest mean and 95% interval", _RETEST_STYLE)

    labels = [f"{format_width(row.width)}\n{format_count(row.n, 'run')}" for row in means.itertuples()]
    axes.set_xticks(range(len(labels)), labels)
    axes.set(xlim=(-0.55, len(labels) - 0.45), ylabel=escape_mathtext(get_column_label(design, measure)))
    axes.grid(axis="y", color="0.92", linewidth=0.5)
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def _draw_means(
    axes: Axes, intervals: pd.DataFrame, offset: float, label: str, style: dict[str, Any]
) -> None:
    means, lows, highs = intervals.to_numpy(dtype=float).T
    positions = np.arange(len(means)) + offset
    axes.errorbar(positions, means, np.abs([means - lows, highs - means]), linestyle="", label=label, **style)


def _draw_brackets(axes: Axes, tests: pd.DataFrame, positions: Mapping[float, int]) -> None:
    spans = [
        (*sorted((positions[test.first], positions[test.second])), test.p_holm) for test in tests.itertuples()
    ]
    for level, (left, right, p) in enumerate(sorted(spans, key=lambda span: (span[1] - span[0], span[0]))):
        axes.plot(
            [left, left, right, right], level + np.array([0, 0.25, 0.25, 0]), color="0.2", linewidth=0.7
        )
        axes.text((left + right) / 2, level + 0.33, f"p = {p:.2g}", ha="center", va="bottom", fontsize=6.5)
    axes.set_ylim(-0.05, max(1, len(spans)))
    axes.set_axis_off()
