"""The comparison of several studies, and its files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

lazy from matplotlib.figure import Figure

from wallcross.analysis.files import OutputPaths, write_table
from wallcross.analysis.study_comparison import (
    StudyComparison,
    build_study_comparison,
    format_conditions,
    load_studies,
)
from wallcross.analysis.tables import StudyTables
from wallcross.errors import WallcrossError
from wallcross.reporting.registry import get_column_label
from wallcross.storage.files import StrPath
from wallcross.storage.paths import StudyPaths
lazy from wallcross.reporting.drawing import save_figure
lazy from wallcross.reporting.figures.comparison import draw_comparison
lazy from wallcross.reporting.figures.style import use_figure_style

_TABLE_NAMES = ("settings", "replicates", "treatments", "ranksum")


def compare_studies(
    directories: Sequence[StrPath],
    *,
    measure: str | None = None,
    all_pairs: bool = False,
    significance: float = 0.05,
    output_directory: StrPath | None = None,
) -> StudyComparison:
    """Compare finished studies by rank-sum tests, and name the settings in which they differ.

    Args:
        directories: The directories of two or more studies.
        measure: The column of `replicates.csv` to compare. The default is the one that the studies use.
        all_pairs: Test each treatment against every treatment of the other studies. By default, two studies
            are compared on the treatment names that they share, or on all pairs if they share none.
        significance: The threshold for p, after Holm's correction over all the tests.
        output_directory: If given, receives the tables in `tables/` and the figure in `figures/`.

    Returns:
        The tables.

    Raises:
        WallcrossError: If a study is missing or unfinished, an argument is invalid, or `output_directory` is
            a study's directory.
    """
    studies = load_studies(directories)
    comparison = build_study_comparison(studies, measure, all_pairs, significance)
    if output_directory is not None:
        metadata = {
            "measure": comparison.measure,
            "all_pairs": all_pairs,
            "significance": significance,
            "studies": {label: tables.design.study.to_metadata() for label, tables in studies.items()},
        }
        _write_files(OutputPaths(Path(output_directory).expanduser()), studies, comparison, metadata)
    return comparison


def draw_study_comparison(comparison: StudyComparison, label: str) -> Figure:
    """Draw a panel per treatment with a row per study, or one panel if no treatment is in two studies."""
    treatments = comparison.treatments
    is_shared = treatments["treatment"].duplicated().any()
    groups: dict[str, dict[str, str]] = {}
    for key, study, name in zip(
        format_conditions(treatments), treatments["study"], treatments["treatment"], strict=True
    ):
        groups.setdefault(name if is_shared else "", {})[key] = study if is_shared else key
    replicates = comparison.replicates.assign(treatment=format_conditions(comparison.replicates))
    with use_figure_style():
        return draw_comparison(replicates, groups, comparison.measure, label)


def _write_files(
    paths: OutputPaths,
    studies: Mapping[str, StudyTables],
    comparison: StudyComparison,
    metadata: dict[str, Any],
) -> None:
    if StudyPaths(paths.directory).manifest.exists():
        raise WallcrossError(
            f"{paths.directory} holds a study, whose tables would be overwritten. Choose another output."
        )
    for name in _TABLE_NAMES:
        table = getattr(comparison, name)
        write_table(paths.get_table_path(name), list(table), table.itertuples(index=False), metadata)
    design = next(iter(studies.values())).design
    figure = draw_study_comparison(comparison, get_column_label(design, comparison.measure))
    save_figure(figure, paths, "comparison", design.study.settings.figure_dpi, metadata)
