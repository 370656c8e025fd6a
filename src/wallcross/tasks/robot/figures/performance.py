"""Heat maps of the best individuals' results, by treatment and by wall height or target direction."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from wallcross.analysis.tables import StudyTables
from wallcross.reporting.figures.panels import format_row_title, group_treatments
from wallcross.reporting.figures.style import compute_figure_width, create_figure, escape_mathtext
from wallcross.reporting.text import format_count
from wallcross.robot.model import Scenario
from wallcross.robot.outcome import Behaviour
from wallcross.tasks.robot.analysis import get_robot_analyses, group_by_scenario
from wallcross.tasks.robot.cases import compute_wall_millimetres

_COLOUR_BAR_HEIGHT = 0.1  # inches
_MAX_COLUMNS = 2000


class _HeatMap(NamedTuple):
    title: str
    values: pd.DataFrame  # indexed by treatment
    limits: tuple[float, float]
    colour_map: str
    bar_label: str


def draw_performance(tables: StudyTables) -> Figure:
    """Draw two heat maps with a row per treatment with walls: mean behaviour rank, and fraction crossed."""
    cells = tables["heights"].pivot(index="treatment", columns="height")
    analyses = get_robot_analyses(tables.design)
    steps = {name: compute_wall_millimetres(analyses[name].case_set.model, 1) for name in cells.index}
    ranks, column_step = _align_heights(cells["mean_rank"], steps)
    crossed, _ = _align_heights(cells["crossed"], steps)
    # The names are not tick labels, because a mean rank of 3 does not imply that the robots crossed.
    key = [f"{behaviour.value} {behaviour.name.replace('_', ' ').lower()}" for behaviour in Behaviour]
    rank_label = f"Mean rank: {', '.join(key[:2])},\n{', '.join(key[2:])}"
    crossed_label = "Fraction of the best individuals that cross the wall"
    heat_maps = [
        _HeatMap("Mean behaviour rank", ranks, (0, max(Behaviour)), "viridis", rank_label),
        _HeatMap("Fraction crossed", crossed, (0, 1), "mako", crossed_label),
    ]
    last_column = ranks.shape[1] - 1
    round_heights = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, max(1, last_column) * column_step)
    columns = [
        column for height in round_heights if 0 <= (column := height / column_step) < 0.9 * last_column
    ]
    ticks = {column: f"{column * column_step:.4g}" for column in [*columns, last_column]}
    figure, (rank_bar, _) = _draw_heat_maps(tables, "wall", heat_maps, ticks, "Wall height (mm)")
    rank_bar.set_ticks(list(Behaviour))
    return figure


def draw_angles(tables: StudyTables) -> Figure:
    """Draw two heat maps with a row per treatment with turns: mean fitness, and fraction solved."""
    cells = tables["angles"].pivot(index="treatment", columns="angle")
    fitness, solved = cells["fitness"], cells["solved"]
    solved_label = "Fraction of the best individuals that reach the target"
    heat_maps = [
        _HeatMap("Mean fitness", fitness, (min(-0.1, fitness.min(axis=None)), 0), "viridis", "Mean fitness"),
        _HeatMap("Fraction solved", solved, (0, 1), "mako", solved_label),
    ]
    angles = fitness.columns
    columns = [*range(0, len(angles), len(angles) // 4), len(angles) - 1]
    ticks = {float(column): f"{angles[column]:.0f}".replace("-", "\N{MINUS SIGN}") for column in columns}
    return _draw_heat_maps(tables, "turn", heat_maps, ticks, "Direction of the target (degrees)")[0]


def _align_heights(values: pd.DataFrame, steps: Mapping[str, float]) -> tuple[pd.DataFrame, float]:
    """Return `values` on columns of one height step, and that step. `steps` is each row's own, in mm."""
    if len(set(steps.values())) == 1:
        return values, min(steps.values())
    max_height = max((row.count() - 1) * steps[str(name)] for name, row in values.iterrows())
    column_step = max(min(steps.values()), max_height / _MAX_COLUMNS)
    heights = column_step * np.arange(ceil(round(max_height / column_step, 6)) + 1)
    rows = [
        row.reindex(np.floor(heights / steps[str(name)] + 0.5)).to_numpy() for name, row in values.iterrows()
    ]
    return pd.DataFrame(rows, values.index), column_step


def _draw_heat_maps(
    tables: StudyTables,
    scenario: Scenario,
    heat_maps: Sequence[_HeatMap],
    ticks: Mapping[float, str],
    axis_label: str,
) -> tuple[Figure, list[Colorbar]]:
    """Draw `heat_maps` side by side. `ticks` maps a column index to its label."""
    design = tables.design
    groups = group_treatments(design, group_by_scenario(design)[scenario])
    if design.is_grid:  # braking increases upward, as in the paper
        groups = {title: dict(reversed(group.items())) for title, group in groups.items()}
    labels = {treatment: label for group in groups.values() for treatment, label in group.items()}
    edges = np.cumsum([0, *map(len, groups.values())])
    replicates = format_count(design.study.settings.replicates, "replicate")

    map_height = max(0.9, 0.125 * len(labels))
    figure = create_figure(1.6 + map_height, compute_figure_width(labels.values()))
    map_axes, bar_axes = figure.subplots(2, len(heat_maps), height_ratios=[map_height, _COLOUR_BAR_HEIGHT])
    bars = []
    for heat_map, axes, colour_axes in zip(heat_maps, map_axes, bar_axes, strict=True):
        axes.set_title(f"{heat_map.title}, {replicates}", loc="left")
        _draw_cells(axes, heat_map, list(labels))
        axes.set_xticks(np.array([*ticks]) + 0.5, [*ticks.values()])
        axes.set(xlabel=axis_label, ylabel="")
        bars.append(figure.colorbar(axes.collections[0], cax=colour_axes, orientation="horizontal"))
        bars[-1].set_label(heat_map.bar_label, fontsize=7)
        axes.hlines(edges[1:-1], 0, heat_map.values.shape[1], color="white", linewidth=2)

    row_labels = [escape_mathtext(label) for label in labels.values()]
    map_axes[0].set_yticks(np.arange(len(labels)) + 0.5, row_labels, rotation=0)
    if any(groups):
        title_axis = map_axes[-1].secondary_yaxis("right")
        titles = [format_row_title(title) for title in groups]
        title_axis.set_yticks((edges[:-1] + edges[1:]) / 2, titles)
        title_axis.tick_params(length=0)
        title_axis.spines["right"].set_visible(False)
    return figure, bars


def _draw_cells(axes: Axes, heat_map: _HeatMap, treatments: list[str]) -> None:
    sns.heatmap(
        heat_map.values.loc[treatments],
        vmin=heat_map.limits[0],
        vmax=heat_map.limits[1],
        cmap=heat_map.colour_map,
        cbar=False,
        xticklabels=False,
        yticklabels=False,
        rasterized=True,  # PDF viewers show seams between vector cells
        ax=axes,
    )
