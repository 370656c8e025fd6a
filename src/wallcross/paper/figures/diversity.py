"""Figure 7: genetic diversity over the generations, with a line per width."""

from matplotlib.figure import Figure

from wallcross.analysis.tables import StudyTables
from wallcross.reporting.figures.curves import create_history_plot
from wallcross.reporting.text import format_braking, format_width

_COLUMNS = {"variance": "diversity", "euclidean": "diversity_euclidean"}


def draw_diversity(tables: StudyTables) -> Figure:
    """Draw `figure7_diversity` at the study's braking interval that is nearest to `figure7_braking`."""
    settings, treatments = tables.design.study.settings, tables.design.settings
    intervals = sorted({treatment.braking for treatment in treatments.values()})
    braking = min(intervals, key=lambda interval: abs(interval - settings.figure7_braking))
    title = format_braking(braking)
    if braking != settings.figure7_braking:
        title += f", the study's nearest interval to {format_braking(settings.figure7_braking)}"
    widths = {name: treatment.width for name, treatment in treatments.items() if treatment.braking == braking}
    labels = {name: format_width(widths[name]) for name in sorted(widths, key=lambda name: -widths[name])}
    return create_history_plot(tables, _COLUMNS[settings.figure7_diversity]).draw_overlaid({title: labels})
