"""`wallcross estimate`."""

import argparse
import os

from wallcross.cli.study_options import add_config_options, load_configured_study
from wallcross.errors import WallcrossError
lazy from wallcross.pipeline.cost.estimate import Range, estimate_study

_DURATION_UNITS = (("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1))
_SIZE_UNITS = (("TB", 1e12), ("GB", 1e9), ("MB", 1e6))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to `parser`."""
    add_config_options(parser)
    parser.add_argument("--cores", "-c", type=int, default=os.cpu_count(), help="default: this machine's")


def run(arguments: argparse.Namespace) -> None:
    """Print the estimated cost of the configured study.

    Raises:
        WallcrossError: If `--cores` is below 1 or the config is invalid.
    """
    if arguments.cores < 1:
        raise WallcrossError(f"--cores must be at least 1; got {arguments.cores}.")
    study = load_configured_study(arguments)
    print(
        f"Study {study.name}: {len(study.treatments)} treatments x {study.settings.replicates} replicates",
        flush=True,
    )
    estimate = estimate_study(study, arguments.cores)
    hardware = f"{arguments.cores} cores"
    print(f"Processor time: {_format_range(estimate.cpu_seconds, (('core-hours', 3600),))}")
    if estimate.gpu_seconds:
        hardware += " and 1 GPU"
        print(f"GPU time: {_format_range(estimate.gpu_seconds, _DURATION_UNITS)}")
    print(f"Wall time on {hardware}: {_format_range(estimate.wall_seconds, _DURATION_UNITS)}")
    print(f"Disk: {_format_range(estimate.disk_bytes, _SIZE_UNITS)}")


def _format_range(values: Range, units: tuple[tuple[str, float], ...]) -> str:
    """Round to two significant figures, in the largest unit that does not exceed `values.low`."""
    unit_name, unit_size = next((unit for unit in units if values.low >= unit[1]), units[-1])
    low, high = (f"{float(f'{value / unit_size:.2g}'):,.10g}" for value in values)
    return f"{low} to {high} {unit_name}"
