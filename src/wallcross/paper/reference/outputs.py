"""Build the reference results' tables, figures and report with the functions that a study's rules call."""

import logging
import os
from pathlib import Path

from wallcross.analysis.aggregation import write_aggregates
from wallcross.analysis.comparisons import write_comparisons
from wallcross.analysis.files import OutputPaths
from wallcross.analysis.summary import update_retests
from wallcross.analysis.tables import StudyTables, open_output_tables
from wallcross.engines import ode_setup
from wallcross.errors import WallcrossError
from wallcross.paper.claim_tables import write_claim_tables
from wallcross.paper.crosscheck import reuse_crosscheck, write_crosscheck
from wallcross.paper.model_variants import write_variant_tables
from wallcross.paper.reference.studies import NO_RESULTS_MESSAGE, PAPER, READINGS
from wallcross.pipeline.digests import load_digests
from wallcross.reporting.drawing import write_figure
from wallcross.reporting.html.page import render_report
from wallcross.reporting.registry import list_figures
from wallcross.storage.files import write_text
from wallcross.tasks.robot.replays import get_replay_count, write_replay

_logger = logging.getLogger(__name__)
_REPORT_PATH = PAPER.paths.path.with_suffix(".html")  # not committed, because it duplicates the figures


def update_simulated_outputs(source_directory: Path, cores: int | None) -> None:
    """Update the retests, the cross-check and the replays, which `redraw` only reads.

    Args:
        source_directory: A study whose cross-check is copied if it has the same sample.
        cores: Maximum number of cores, or None for all.

    Raises:
        WallcrossError: If there are no reference results, or a digest is missing or corrupt.
    """
    tables, cores = _open_paper_tables(), cores or os.process_cpu_count() or 1
    digests = load_digests(tables.directory, tables.design)
    _logger.info("Retesting the best individuals of new replicates.")
    update_retests(tables.directory, tables.design, digests, cores=cores)
    if READINGS.count_complete_batches():
        variants = open_output_tables(READINGS.paths.path)
        variant_digests = load_digests(variants.directory, variants.design)
        update_retests(variants.directory, variants.design, variant_digests, cores=cores)
    if not any(reuse_crosscheck(tables, directory) for directory in (tables.directory, source_directory)):
        if (
            ode_setup.is_installed()
            or not OutputPaths(tables.directory).get_table_path("crosscheck").exists()
        ):
            _logger.info("Running the cross-check on ODE.")
            write_crosscheck(tables, cores=cores)
        else:
            _logger.warning(
                "The cross-check of the earlier replicates is kept, because PyODE is not installed."
            )
    write_aggregates(tables, digests)
    for rank in range(1, get_replay_count(tables.design) + 1):
        write_replay(tables, rank)


def redraw() -> Path:
    """Write the tables, figures and report without simulating anything.

    Returns:
        The path of the report.

    Raises:
        WallcrossError: If there are no reference results, or a digest or retest is missing or corrupt.
    """
    tables = _open_paper_tables()
    write_aggregates(tables, load_digests(tables.directory, tables.design))
    write_comparisons(tables)
    write_claim_tables(tables)
    if READINGS.count_complete_batches():
        write_variant_tables(tables, open_output_tables(READINGS.paths.path))
    for spec in list_figures(tables.design, tables.directory):
        write_figure(tables, spec.name)
    write_text(_REPORT_PATH, render_report(tables))
    return _REPORT_PATH


def _open_paper_tables() -> StudyTables:
    if not PAPER.count_complete_batches():
        raise WallcrossError(NO_RESULTS_MESSAGE)
    return open_output_tables(PAPER.paths.path)
