"""The figures of the selection analysis."""

from collections.abc import Callable, Mapping
from math import ceil

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from wallcross.analysis.tables import StudyTables
from wallcross.reporting.figures.curves import TIME_LABELS, CurvePlot, LineStyle
from wallcross.reporting.figures.panels import create_panels, group_treatments, list_labels
from wallcross.reporting.figures.style import compute_figure_width, create_line_styles, escape_mathtext

_SELECTION_LABELS = {
    "cases_used": "Cases used per event",
    "hyperselection": "Largest fraction of events\nwon by one individual",
    "specialist_fraction": "Fraction of events\nwon by specialists",
    "mrca_depth": "Generations to the most\nrecent common ancestor",
}
_DESCENT_LABELS = {
    "ancestor_win_fraction": "Fraction of events won",
    "ancestor_cases_used": "Cases used to select it",
    "ancestor_rank": "Rank on total fitness\n(0 is best, 1 is worst)",
    "ancestor_total_fitness": "Total fitness",
}
_DISTRIBUTION_LABELS = {"cases_used": "Cumulative fraction of events", "parent_rank": "Fraction of events"}
_MAX_LEGEND_ROWS = 16

type _PanelDrawer = Callable[[Axes, str, Mapping[str, LineStyle]], None]


def draw_selection_curves(tables: StudyTables) -> Figure:
    """Draw the cases used, hyperselection, specialists and the depth of the common ancestor over the run."""
    return _draw_curves(tables, _SELECTION_LABELS)


def draw_line_of_descent(tables: StudyTables) -> Figure:
    """Draw the ancestors of the replicates' best individuals over the run."""
    return _draw_curves(tables, _DESCENT_LABELS)


def draw_selection_distributions(tables: StudyTables) -> Figure:
    """Draw the distributions of the cases that an event used and of its winner's rank."""
    table = tables["selection_distributions"]

    def draw_panel(axes: Axes, name: str, styles: Mapping[str, LineStyle]) -> None:
        for treatment, style in styles.items():
            rows = table[(table["treatment"] == treatment) & (table["distribution"] == name)]
            axes.plot(rows["limit"] * (10 if name == "parent_rank" else 1), rows["fraction"], ".", **style)
        if name == "parent_rank":
            axes.axhline(0.1, color="0.72", linewidth=0.5, zorder=1)
            axes.set(xlabel="Winner's decile on total fitness (1 is best)", xticks=range(1, 11))
        else:
            axes.set(xlabel="Cases used", xscale="log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
            axes.xaxis.set_minor_formatter(NullFormatter())

    names = set(table["distribution"])
    return _draw_matrix(tables, {name: _DISTRIBUTION_LABELS[name] for name in sorted(names)}, draw_panel)


def _draw_curves(tables: StudyTables, labels: Mapping[str, str]) -> Figure:
    table = tables["selection_curves"]
    known_names = set(table["curve"][table["mean"].notna()])
    plots = {
        name: CurvePlot(tables.design, table[table["curve"] == name], label, is_linear=True)
        for name, label in labels.items()
        if name in known_names
    }

    def draw_panel(axes: Axes, name: str, styles: Mapping[str, LineStyle]) -> None:
        plots[name].draw_panel(axes, styles, tick_bins=4)
        axes.set_xlabel(TIME_LABELS[tables.design.time_axis])

    return _draw_matrix(tables, {name: plot.label for name, plot in plots.items()}, draw_panel)


def _draw_matrix(tables: StudyTables, value_labels: Mapping[str, str], draw_panel: _PanelDrawer) -> Figure:
    """Draw a panel for each quantity and group, with a row per group if there are several."""
    design = tables.design
    if not value_labels:
        figure, (axes,) = create_panels(1, 0.2)
        axes.set_axis_off()
        figure.text(0.5, 0.5, "This study has no lexicase events and no total fitness.", ha="center")
        return figure
    groups = group_treatments(design, design.lineage_treatments)
    labels = list_labels(groups)
    styles = dict(zip(labels, create_line_styles(len(labels), ordered=design.is_grid), strict=True))
    legend_columns = ceil(len(labels) / _MAX_LEGEND_ROWS)
    column_count = len(value_labels) if len(groups) > 1 else 2
    figure, panels = create_panels(
        len(groups) * len(value_labels),
        1.7 if len(groups) > 1 else 2.0,
        max_columns=column_count,
        width=compute_figure_width(labels, legend_columns) + max(0, column_count - 3),
    )
    for column, (name, value_label) in enumerate(value_labels.items()):
        column_panels = panels[column :: len(value_labels)]
        for axes, (title, group) in zip(column_panels, groups.items(), strict=True):
            if axes is not column_panels[0]:
                axes.sharey(column_panels[0])
            draw_panel(axes, name, {treatment: styles[label] for treatment, label in group.items()})
            axes.set(title=escape_mathtext(title), ylabel=value_label)
        if name != "ancestor_total_fitness":  # the others are counts and fractions
            column_panels[0].set_ylim(bottom=0)
    figure.legend(
        [Line2D([], [], **style) for style in styles.values()],
        [escape_mathtext(label) for label in labels],
        loc="outside right center",
        ncols=legend_columns,
        handlelength=2.6,
    )
    return figure
