"""Figure 3: each width as a window on the axis of wall heights."""

from math import ceil, floor

import seaborn as sns
from matplotlib.figure import Figure

from wallcross.analysis.tables import StudyTables
from wallcross.reporting.figures.style import COLOURS, create_figure
from wallcross.reporting.text import format_width
from wallcross.tasks.robot.analysis import get_first_model
from wallcross.tasks.robot.cases import format_height_unit

_EXAMPLE_WIDTH, _EXAMPLE_MIDPOINT = 0.25, 60  # the midpoint is a percentage of the heights


def draw_windows(tables: StudyTables) -> Figure:
    """Draw a centred window for each of the study's widths, and one off-centre example."""
    model = get_first_model(tables.design)
    count = model.height_count
    sizes = {settings.width: settings.get_window_size(count) for settings in tables.design.settings.values()}
    example_width = min(sizes, key=lambda width: abs(width - _EXAMPLE_WIDTH))
    # A window lies entirely within the range of heights.
    example_midpoint = min(_EXAMPLE_MIDPOINT * count / 100, count - sizes[example_width] / 2)
    rows = [(format_width(width), sizes[width], count / 2) for width in sorted(sizes, reverse=True)]
    rows.append(
        (f"{format_width(example_width)} at {example_midpoint:g}", sizes[example_width], example_midpoint)
    )

    figure = create_figure(0.7 + 0.3 * len(rows))
    axes = figure.subplots()
    for row_index, (_, size, midpoint) in enumerate(rows):
        start = floor(midpoint - size / 2)
        colour = COLOURS[1 if row_index == len(sizes) else 0]
        axes.barh(row_index, size, left=start, height=0.6, color=colour, zorder=2)
        axes.plot([midpoint] * 2, [row_index - 0.3, row_index + 0.3], color="white", linewidth=1, zorder=3)
        for bound, alignment, offset in ((start, "right", -3), (start + size, "left", 3)):
            axes.annotate(
                str(bound),
                (bound, row_index),
                (offset, 0),
                textcoords="offset points",
                ha=alignment,
                va="center",
            )
    axes.set_yticks(range(len(rows)), [label for label, _, _ in rows])
    axes.set(
        xlim=(-4 * count / 100, 106 * count / 100),
        ylim=(len(rows) - 0.4, -0.6),
        xticks=range(0, count + 1, ceil(count / 10)),
    )
    axes.set_xlabel(f"Wall height ({format_height_unit(model)})")
    axes.tick_params(axis="y", length=0)
    sns.despine(ax=axes, left=True, trim=True)
    return figure
