"""Heights crossed under each model variant."""

from matplotlib.figure import Figure

from wallcross.analysis.tables import StudyTables
from wallcross.reporting.figures.comparison import draw_comparison
from wallcross.reporting.figures.panels import Groups
from wallcross.reporting.registry import get_column_label


def draw_variants(tables: StudyTables) -> Figure:
    """Draw a panel per treatment, and in it a row per model variant."""
    runs = tables["reading_runs"]
    keys = runs["treatment"] + " " + runs["reading"]
    groups: Groups = {}
    for key, treatment, variant in zip(keys, runs["treatment"], runs["reading"], strict=True):
        groups.setdefault(treatment, {})[key] = variant
    return draw_comparison(
        runs.assign(treatment=keys), groups, "crossed", get_column_label(tables.design, "crossed")
    )
