"""The jobs that build tables from verified digests."""

from pathlib import Path

from wallcross.analysis.design import Design
from wallcross.analysis.summary import update_retests, write_summaries
from wallcross.config.manifest import read_study
from wallcross.pipeline.digests import load_digests
from wallcross.storage.files import StrPath
lazy from wallcross.analysis.aggregation import write_aggregates
lazy from wallcross.analysis.tables import open_output_tables


def summarise_treatment(study_directory: StrPath, treatment: str, *, cores: int = 1) -> None:
    """Run a treatment's missing retests, and write its `summary.csv`.

    Args:
        study_directory: The study's directory.
        treatment: The treatment's name.
        cores: Maximum number of cores for the retests.

    Raises:
        WallcrossError: If a digest is missing, corrupt or not of this study.
    """
    directory, design = Path(study_directory), Design(read_study(study_directory))
    digests = load_digests(directory, design, [treatment])
    update_retests(directory, design, digests, cores=cores)
    write_summaries(directory, design, digests)


def aggregate_study(study_directory: StrPath) -> None:
    """Write the tables in `Design.aggregate_tables`.

    Args:
        study_directory: The study's directory.

    Raises:
        WallcrossError: If a digest is missing, corrupt or not of this study.
    """
    tables = open_output_tables(study_directory)
    digests = load_digests(tables.directory, tables.design)
    # `summarise_treatment` has cached these, unless a cache has been deleted since.
    update_retests(tables.directory, tables.design, digests, cores=1)
    write_aggregates(tables, digests)
