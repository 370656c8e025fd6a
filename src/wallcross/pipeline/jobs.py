"""The logging, error handling and arguments that every rule's script shares."""

import logging
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from wallcross.config.manifest import read_study, validate_launch
from wallcross.errors import WallcrossError
from wallcross.pipeline.job_status import format_error, record_job_status
from wallcross.pipeline.provenance import AnalysisJob, Provenance
from wallcross.pipeline.replicate import Replicate
from wallcross.storage.paths import StudyPaths

_PACKAGE_LOGGER = logging.getLogger("wallcross")


@contextmanager
def run_job(snakemake: Any) -> Iterator[None]:
    """Run the body of a script as a job, with the `wallcross` logger sent to stderr and the job's log.

    The job fails first if a plug-in or the model has changed since the study was launched.

    Args:
        snakemake: The object that Snakemake passes to a script.

    Raises:
        SystemExit: The body raised. The cause is on the log's last line, after a traceback unless it is a
            `WallcrossError` or an `OSError`.
    """
    log_path = Path(snakemake.log[0])
    logging.raiseExceptions = False  # a closed terminal or a full disk must not affect the other handler
    _PACKAGE_LOGGER.setLevel(logging.INFO)
    _PACKAGE_LOGGER.propagate = False
    _PACKAGE_LOGGER.addHandler(logging.StreamHandler())
    with suppress(OSError):
        _PACKAGE_LOGGER.addHandler(logging.FileHandler(log_path, encoding="utf-8"))
    try:
        with record_job_status(log_path):
            validate_launch(get_job_directory(snakemake), snakemake.wildcards.get("treatment"))
            yield
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if not isinstance(error, WallcrossError | OSError):
            _PACKAGE_LOGGER.exception("Unexpected error:")
        _PACKAGE_LOGGER.error("Failed: %s", format_error(error))
        sys.exit(1)


@contextmanager
def run_analysis_job(snakemake: Any) -> Iterator[Path]:
    """Run a job as `run_job` does, record the provenance of its outputs, and yield the study's directory."""
    with run_job(snakemake):
        study_directory = get_job_directory(snakemake)
        job = create_analysis_job(snakemake.log[0], snakemake.params, snakemake.input, snakemake.output)
        with Provenance(read_study(study_directory), StudyPaths(study_directory)).record(job):
            yield study_directory


def create_analysis_job(
    log: str, params: Mapping[str, Any], inputs: Sequence[str], outputs: Sequence[str]
) -> AnalysisJob:
    """Describe a job of a rule that generates tables, figures, replays or the report.

    Args:
        log: The job's log, whose stem names the job.
        params: The rule's parameters. `analysis_settings` names the settings that the job reads, and
            `extra_inputs`, if present, lists the files that it reads besides `inputs`.
        inputs: The job's input paths.
        outputs: The job's output paths.
    """
    all_inputs = [*inputs, *params.get("extra_inputs", [])]
    return AnalysisJob(Path(log).stem, params["analysis_settings"], all_inputs, list(outputs))


def get_job_directory(snakemake: Any) -> Path:
    """Return `results/<study>`, the directory that holds the job's log and outputs."""
    return Path(*Path(snakemake.log[0]).parts[:2])


def load_job_replicate(snakemake: Any) -> Replicate:
    """Return the replicate that the job's wildcards name, with the settings in `study.json`."""
    study_directory = get_job_directory(snakemake)
    study = read_study(study_directory)
    treatment = study.treatments[snakemake.wildcards.treatment]
    return Replicate(study, StudyPaths(study_directory), treatment, int(snakemake.wildcards.replicate))
