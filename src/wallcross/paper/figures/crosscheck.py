"""The fraction of a sample of genomes that solves each case, on each engine."""

import textwrap
from typing import get_args

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wallcross.analysis.tables import StudyTables
from wallcross.reporting.figures.style import create_figure, create_line_styles, escape_mathtext
from wallcross.reporting.text import format_count
from wallcross.robot.model import Scenario
from wallcross.tasks.robot.analysis import get_robot_analyses
from wallcross.tasks.robot.cases import compute_wall_millimetres

_RUN_LABELS = {"native": "native", "ode": "ode", "nudged": "native, weights perturbed by 1e-6"}
_MAX_MARKED_HEIGHTS = 20


def draw_crosscheck(tables: StudyTables) -> Figure:
    """Draw a panel per scenario with a line per run, or state why the cross-check was not run."""
    table = tables["crosscheck"]
    if table.empty:
        message = f"The cross-check was not run: {tables.read_metadata('crosscheck').get('not_run', '')}"
        figure = create_figure(0.6)
        figure.text(0.5, 0.5, escape_mathtext(textwrap.fill(message, 110)), ha="center", va="center")
        return figure
    scenarios = dict(list(table.groupby("scenario"))) if "scenario" in table else {"wall": table}
    figure = create_figure(2.8)
    panels = figure.subplots(1, len(scenarios), squeeze=False)[0]
    for axes, scenario in zip(panels, sorted(scenarios, key=get_args(Scenario).index), strict=True):
        if scenario == "turn":
            _draw_runs(axes, scenarios[scenario], "angle")
            axes.set(xlabel="Direction of the target (degrees)", xlim=(-92, 92), xticks=range(-90, 91, 45))
        else:
            _draw_runs(axes, scenarios[scenario], "height_mm" if "height_mm" in table else "height")
            models = (analysis.case_set.model for analysis in get_robot_analyses(tables.design).values())
            limit = max(compute_wall_millimetres(model, model.height_count) for model in models)
            axes.set(xlabel="Wall height (mm)", xlim=(-limit / 100, limit))
    figure.legend(
        handles=panels[0].lines, loc="outside upper center", ncols=len(_RUN_LABELS), handlelength=2.6
    )
    return figure


def _draw_runs(axes: Axes, rows: pd.DataFrame, position_column: str) -> None:
    # Models with different height steps can have the same height under different indices.
    counts = rows.groupby(position_column)["genomes"].sum()
    solved = rows[list(_RUN_LABELS)].mul(rows["genomes"], axis="index").groupby(rows[position_column]).sum()
    markers = "osx" if len(counts) <= _MAX_MARKED_HEIGHTS else [""] * len(_RUN_LABELS)
    styles = create_line_styles(len(_RUN_LABELS))
    for (column, label), style, marker in zip(_RUN_LABELS.items(), styles, markers, strict=True):
        fractions = solved[column] / counts
        axes.plot(counts.index, fractions, label=label, marker=marker, markerfacecolor="none", **style)
    prefix = "up to " if counts.nunique() > 1 else ""
    axes.set(ylabel=f"Fraction solved, of {prefix}{format_count(counts.max(), 'genome')}", ylim=(-0.03, 1.03))
