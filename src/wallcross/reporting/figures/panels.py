"""Group and label treatments, and lay out their panels."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from math import ceil
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wallcross.analysis.design import Design, find_varying_settings
from wallcross.config.treatments import format_list
from wallcross.reporting.figures.style import (
    PAGE_WIDTH,
    PUBLISHED_STYLE,
    compute_figure_width,
    create_figure,
    escape_mathtext,
)
from wallcross.reporting.text import format_braking, format_width

type Groups = dict[str, dict[str, str]]  # group title -> treatment name -> label

_MAX_MATRIX_COLUMNS = 12
_ROW_TITLE_LENGTH = 16  # characters per line of a rotated title
# At most a line of one word. A longer word breaks after a separator, if it has one.
_ROW_TITLE_CHUNK = re.compile(rf"\S{{1,{_ROW_TITLE_LENGTH}}}(?:(?!\S)|(?<=[/_+-]))|\S{{{_ROW_TITLE_LENGTH}}}")
_TITLE_CHARACTER_WIDTH = 0.068  # inches


def group_treatments(design: Design, treatments: Iterable[str] | None = None) -> Groups:
    """Group treatments by width in a width x braking study, and otherwise by comparison group.

    Args:
        design: The study's design.
        treatments: The treatments to include. By default, all.
    """
    settings = {name: design.settings[name] for name in treatments or design.settings}
    groups: Groups = {}
    if design.is_grid:
        for name in sorted(settings, key=lambda name: (-settings[name].width, settings[name].braking)):
            groups.setdefault(format_width(settings[name].width), {})[name] = format_braking(
                settings[name].braking
            )
        # A window of width 1.0 cannot move, so its braking interval has no effect.
        return {
            f"{title} (one experiment)" if title == format_width(1.0) and len(group) > 1 else title: group
            for title, group in groups.items()
        }

    for name in settings:
        groups.setdefault(design.comparison_groups[name], {})[name] = name
    factors = {
        factor
        for group in groups.values()
        for factor in find_varying_settings(settings[name] for name in group)
    }
    if len(groups) == 1:
        return groups
    if len(factors) != 1:
        return _remove_group_prefixes(groups)
    # Every group varies the same setting, so its values are the labels and have one colour in all panels.
    (factor,) = factors
    levels = {name: format_list(getattr(settings[name], factor, None)) for name in settings}
    labels = {
        name: level if isinstance(level, str) else f"{factor} {level}" for name, level in levels.items()
    }
    relabelled = {title: {name: labels[name] for name in group} for title, group in groups.items()}
    labels_are_unique = all(len(set(group.values())) == len(group) for group in relabelled.values())
    return relabelled if labels_are_unique else groups


def _remove_group_prefixes(groups: Groups) -> Groups:
    """Label `a-x`, `a-y`, `b-x` and `b-y` as `x` and `y`, if all groups then have the same labels."""
    relabelled = {title: {name: name.partition("-")[2] for name in group} for title, group in groups.items()}
    first_labels, *other_labels = ([*group.values()] for group in relabelled.values())
    is_distinct = all(first_labels) and len(set(first_labels)) == len(first_labels) > 1
    return relabelled if is_distinct and all(labels == first_labels for labels in other_labels) else groups


def list_labels(groups: Groups) -> list[str]:
    """Return the distinct labels, beginning with those of the largest group."""
    largest_first = sorted(groups.values(), key=len, reverse=True)
    return list(dict.fromkeys(label for group in largest_first for label in group.values()))


def format_row_title(title: str) -> str:
    """Wrap and escape a group's title for display beside a row."""
    lines = (" ".join(_ROW_TITLE_CHUNK.findall(line)) for line in title.replace(" (", "\n(").splitlines())
    wrapper = textwrap.TextWrapper(_ROW_TITLE_LENGTH, break_on_hyphens=False)
    return escape_mathtext("\n".join(map(wrapper.fill, lines)))


def create_panels(
    panel_count: int, height: float, *, max_columns: int = 3, width: float = PAGE_WIDTH, **options: Any
) -> tuple[Figure, list[Axes]]:
    """Create a figure with `panel_count` axes, in rows.

    Args:
        panel_count: Number of axes.
        height: Height of a row, in inches.
        max_columns: Maximum number of axes in a row.
        width: Width of the figure, in inches.
        **options: Passed to `Figure.subplots`.
    """
    row_count = ceil(panel_count / max_columns)
    figure = create_figure(0.55 + height * row_count, width)
    panels = list(figure.subplots(row_count, ceil(panel_count / row_count), squeeze=False, **options).flat)
    for unused_axes in panels[panel_count:]:
        unused_axes.remove()
    return figure, panels[:panel_count]


def create_row_panels(groups: Groups, label: str, *, shares_axis: bool) -> tuple[Figure, list[Axes]]:
    """Create a panel per group, in which the y coordinate is the index of a labelled row.

    Args:
        groups: The rows of each panel, and their labels.
        label: Label of the x axis.
        shares_axis: Whether all panels have the same x axis.
    """
    labels = list_labels(groups)
    # A title spans its panel and the labels beside it, so it can be about 2.5 times as long as they are.
    label_length = max(*map(len, labels), *(len(title) / 2.5 for title in groups))
    figure, panels = create_panels(
        len(groups),
        0.5 + 0.27 * max(2, *map(len, groups.values())),
        max_columns=3 if label_length <= 10 else 2 if label_length <= 20 else 1,
        width=compute_figure_width(labels),
        sharex=shares_axis,
    )
    for axes, (title, group) in zip(panels, groups.items(), strict=True):
        axes.set_yticks(range(len(group)), [escape_mathtext(text) for text in group.values()])
        axes.set(title=escape_mathtext(title), ylim=(len(group) - 0.5, -0.5))
        axes.tick_params(labelbottom=True)
        for row_index in range(1, len(group)):
            axes.axhline(row_index - 0.5, color="0.88", linewidth=0.5, zorder=1)
    (panels[0].set_xlabel if len(panels) == 1 else figure.supxlabel)(escape_mathtext(label))
    return figure, panels


def draw_published(axes: Axes, values: Sequence[float | None], offset: float) -> None:
    """Mark each row's published value, if it has one, `offset` rows from the row's tick."""
    if points := [(value, index + offset) for index, value in enumerate(values) if value is not None]:
        axes.plot(*zip(*points, strict=True), gid="published", **PUBLISHED_STYLE)


def create_small_multiples(groups: Groups) -> tuple[Figure, dict[str, Axes]]:
    """Create a figure with one titled panel per treatment.

    Groups that share their labels form a matrix, with a row per group and a column per label. Otherwise the
    panels fill rows in order. The caller sets equal limits, because the time that matplotlib's shared axes
    take is quadratic in their number.

    Returns:
        The figure, and each treatment's axes.
    """
    labels, treatment_count = list_labels(groups), sum(map(len, groups.values()))
    shares_labels = len(labels) < treatment_count and len(labels) <= _MAX_MATRIX_COLUMNS
    if shares_labels and max(map(len, groups)) <= 2 * _ROW_TITLE_LENGTH:
        return _create_matrix(groups, labels)

    titles = {
        name: f"{title}\n{label}".strip() for title, group in groups.items() for name, label in group.items()
    }
    panel_width = _compute_panel_width([*groups, *labels])
    max_columns = min(4, max(1, int((PAGE_WIDTH - 0.6) / panel_width)))
    width = max(PAGE_WIDTH, 0.6 + panel_width)
    height = 2.3 if treatment_count == 1 else 1.6
    figure, panels = create_panels(treatment_count, height, max_columns=max_columns, width=width)
    for axes, title in zip(panels, titles.values(), strict=True):
        axes.set_title(escape_mathtext(title))
        axes.tick_params(labelleft=axes.get_subplotspec().is_first_col())  # type: ignore[union-attr]
    return figure, dict(zip(titles, panels, strict=True))


def _create_matrix(groups: Groups, labels: list[str]) -> tuple[Figure, dict[str, Axes]]:
    width = max(PAGE_WIDTH, 0.9 + len(labels) * _compute_panel_width(labels))
    figure = create_figure(0.9 + max(0.95 * len(groups), 3.0), width)
    matrix = figure.subplots(len(groups), len(labels), squeeze=False)
    for axes in matrix.flat:
        axes.label_outer()
    for axes, label in zip(matrix[0], labels, strict=True):
        axes.set_title(escape_mathtext(label))
    panels: dict[str, Axes] = {}
    for row, (title, group) in zip(matrix, groups.items(), strict=True):
        row[-1].yaxis.set_label_position("right")
        row[-1].set_ylabel(format_row_title(title), rotation=270, va="bottom", visible=True)
        panels |= {name: row[labels.index(label)] for name, label in group.items()}
    return figure, panels


def _compute_panel_width(titles: Iterable[str]) -> float:
    return max(0.7, 0.15 + _TITLE_CHARACTER_WIDTH * max(map(len, titles)))
