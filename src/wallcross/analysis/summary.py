"""The rows of `replicates.csv`. One job per treatment imports this module, so it does not use pandas."""

import json
from pathlib import Path
from typing import Any

from wallcross.analysis.design import GRID_FACTORS, Design
from wallcross.analysis.files import write_table
from wallcross.config.treatments import format_list
from wallcross.storage.digest import Digests
from wallcross.storage.paths import StudyPaths


def write_summaries(study_directory: Path, design: Design, digests: Digests) -> None:
    """Write `summary.csv` for each treatment in `digests`. See `build_replicate_rows`."""
    for treatment, replicate_digests in digests.items():
        columns, rows = build_replicate_rows(study_directory, design, {treatment: replicate_digests})
        write_table(
            StudyPaths(study_directory).get_summary_path(treatment), columns, rows, design.study.to_metadata()
        )


def update_retests(study_directory: Path, design: Design, digests: Digests, *, cores: int) -> None:
    """Run the uncached evaluations that the rows of `digests` need, on up to `cores` cores."""
    for treatment, replicate_digests in digests.items():
        design.analyses[treatment].update_retest(replicate_digests, study_directory / treatment, cores)


def build_replicate_rows(
    study_directory: Path, design: Design, digests: Digests
) -> tuple[list[str], list[list[Any]]]:
    """Build one row of `replicates.csv` per digest.

    Args:
        study_directory: The directory that contains the treatments' directories.
        design: The study's design.
        digests: Digests of some or all treatments.

    Returns:
        The column names and the rows. A value that a treatment lacks is None.

    Raises:
        WallcrossError: If `update_retests` has not been run for `digests`.
    """
    factors = GRID_FACTORS if design.is_grid else design.factors
    rows = []
    for treatment, replicate_digests in digests.items():
        levels = {name: _format_level(getattr(design.settings[treatment], name, None)) for name in factors}
        results = design.analyses[treatment].build_rows(replicate_digests, study_directory / treatment)
        rows += [
            levels | row | {"treatment": treatment, "replicate": index} for index, row in enumerate(results)
        ]
    leading_columns = (
        design.analyses[next(iter(digests))].grid_columns
        if design.is_grid
        else ("treatment", *factors, "replicate")
    )
    columns = list(dict.fromkeys([*leading_columns, *(name for row in rows for name in row)]))
    return columns, [[row.get(name) for name in columns] for row in rows]


def _format_level(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else format_list(value)
