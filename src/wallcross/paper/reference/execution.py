"""Run new replicate batches of the reference results, and find a stored replicate to run again."""

import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from wallcross.config.study import Study
from wallcross.errors import WallcrossError
from wallcross.paper.reference.studies import NO_RESULTS_MESSAGE, PAPER, READINGS, ReferenceStudy
from wallcross.pipeline.replicate import ConflictError, Replicate
from wallcross.pipeline.rerun import select_replicate
from wallcross.pipeline.staleness import get_pending_stages
from wallcross.storage.files import read_json, write_json
from wallcross.storage.paths import RESULTS_DIRECTORY, StudyPaths


def run_batches(
    reference: ReferenceStudy,
    planned_study: Study,
    *,
    replicate_count: int | None,
    device: str | None,
    snakemake_options: Sequence[str],
) -> StudyPaths:
    """Run the replicates that `reference` lacks as an ordinary study, with Snakemake.

    Args:
        reference: The reference study to extend.
        planned_study: The result of `load_validated_plan(reference)`.
        replicate_count: Replicates per treatment afterwards, or None for one more than now.
        device: The `device` setting, or None for the config's.
        snakemake_options: Further command-line options for Snakemake.

    Returns:
        The directory of the study that ran.

    Raises:
        WallcrossError: If `replicate_count` is out of range, or Snakemake fails.
    """
    batch_count, planned_count = reference.count_complete_batches(), planned_study.settings.replicates
    if batch_count == planned_count:
        raise WallcrossError(
            f"{reference.paths.path} already has all {batch_count} replicates of each treatment."
        )
    if replicate_count is None:
        replicate_count = batch_count + 1
    if not batch_count < replicate_count <= planned_count:
        raise WallcrossError(
            f"--replicates must be from {batch_count + 1} to {planned_count}; got {replicate_count}. "
            f"{reference.paths.path} has {batch_count} per treatment, of the config's {planned_count}."
        )
    study_paths = StudyPaths(RESULTS_DIRECTORY / planned_study.name)
    for stored_replicate in reference.get_stored_replicates(planned_study):
        # A digest alone marks a replicate as finished.
        replicate = replace(stored_replicate, study_paths=study_paths)
        if not replicate.paths.digest.exists():
            with suppress(ConflictError):  # Snakemake reports the conflict
                get_pending_stages(replicate)
                write_json(replicate.paths.digest, read_json(stored_replicate.paths.digest))

    command = [sys.executable, "-m", "snakemake", "replicates"]
    if reference.config_files:
        command += ["--configfile", *map(str, reference.config_files)]
    command += ["--config", f"replicates={replicate_count}", *([f"device={device}"] if device else [])]
    if subprocess.run([*command, *snakemake_options]).returncode:
        raise WallcrossError("Snakemake did not finish. Run the same command to resume.")
    return study_paths


def find_replicate(name: str) -> Replicate:
    """Return the stored replicate `name`: `0.25W-500B/rep00`, or the path of its directory or digest.

    Raises:
        WallcrossError: If no such replicate is stored.
    """
    replicates = [
        replicate
        for reference in (PAPER, READINGS)
        if reference.count_complete_batches()
        for replicate in reference.get_stored_replicates(reference.load_planned_study())
    ]
    if not replicates:
        raise WallcrossError(NO_RESULTS_MESSAGE)
    return select_replicate(replicates, name, PAPER.paths.path)
