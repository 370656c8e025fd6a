"""Figure 6: each replicate's tiebreak count against the heights that its best individual solves."""

from math import ceil, floor, log10
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FixedLocator, MaxNLocator, NullLocator

from wallcross.analysis.statistics import compute_spearman
from wallcross.analysis.tables import StudyTables
from wallcross.reporting.figures.panels import create_small_multiples, group_treatments
from wallcross.reporting.figures.style import REPLICATE_STYLE

_MIN_CORRELATION_REPLICATES = 3  # two points always have a rank correlation of +1 or -1
_MAX_NARROW_PANEL_TICKS = 2


def draw_tiebreaks(tables: StudyTables) -> Figure:
    """Draw a scatter plot per treatment, on a logarithmic axis and with its Spearman correlation."""
    replicates = tables.replicates.dropna(subset="tiebreaks").astype({"tiebreaks": float})
    figure, panels = create_small_multiples(group_treatments(tables.design))
    is_narrow = len(panels) > 12
    limits, ticks = _compute_count_axis(replicates["tiebreaks"], is_narrow)
    solved_limits, solved_ticks = _compute_solved_axis(tables.replicates["solved"])
    for axes in figure.axes:
        axes.set_xscale("symlog", linthresh=1, linscale=0.5)  # logarithmic from 1, and able to show 0
        axes.xaxis.set(
            major_locator=FixedLocator(ticks),
            minor_locator=NullLocator(),
            major_formatter=EngFormatter(sep=""),
        )
        axes.set(xlim=limits, ylim=solved_limits, yticks=solved_ticks)
    style: dict[str, Any] = REPLICATE_STYLE | {"s": 7 if is_narrow else 16}
    for treatment, axes in panels.items():
        rows = replicates[replicates["treatment"] == treatment]
        axes.scatter(rows["tiebreaks"], rows["solved"], **style)
        axes.text(0.06, 0.99, _format_correlation(rows), transform=axes.transAxes, va="top", fontsize=6.5)
    figure.supxlabel("Tiebreaks in the run (logarithmic scale)")
    figure.supylabel("Heights solved by the best individual")
    return figure


def _compute_count_axis(counts: pd.Series, is_narrow: bool) -> tuple[tuple[float, float], list[float]]:
    """Return limits that contain `counts` and at least two powers of ten, and ticks at such powers."""
    min_count, max_count = (counts.min(), counts.max()) if len(counts) else (0, 0)
    min_exponent, max_exponent = log10(max(1, min_count)), log10(max(1, max_count))
    # The two powers nearest to the middle of the range, and any others within the range.
    middle_exponent = floor((min_exponent + max_exponent) / 2)
    first_exponent = min(middle_exponent, ceil(min_exponent))
    last_exponent = max(middle_exponent + 1, floor(max_exponent))
    ticks = [*([0.0] if min_count == 0 else []), *(10.0**e for e in range(first_exponent, last_exponent + 1))]
    stride = ceil(len(ticks) / _MAX_NARROW_PANEL_TICKS) if is_narrow else 1
    lower_limit = -0.4 if min_count == 0 else min(min_count, ticks[0]) / 1.4
    return (lower_limit, 1.4 * max(max_count, ticks[-1])), ticks[::-stride][::-1]


def _compute_solved_axis(counts: pd.Series) -> tuple[tuple[float, float], list[float]]:
    """Return limits that leave space for the correlation above `counts`, and ticks below that space."""
    min_count, max_count = counts.min(), max(counts.max(), counts.min() + 1)
    margin = 0.05 * (max_count - min_count)
    ticks = MaxNLocator(4, integer=True, steps=[1, 2, 2.5, 5, 10]).tick_values(min_count, max_count)
    visible_ticks = [tick for tick in ticks if min_count - margin <= tick <= max_count + margin]
    return (min_count - margin, max_count + 5 * margin), visible_ticks


def _format_correlation(rows: pd.DataFrame) -> str:
    if rows.empty:
        return "not recorded"
    if len(rows) < _MIN_CORRELATION_REPLICATES:
        return ""
    if rows["tiebreaks"].nunique() == 1 or rows["solved"].nunique() == 1:
        return "\N{GREEK SMALL LETTER RHO} undefined"
    rho = compute_spearman(rows["tiebreaks"], rows["solved"]).rho
    return f"\N{GREEK SMALL LETTER RHO} = {rho:+z.2f}".replace("-", "\N{MINUS SIGN}")
