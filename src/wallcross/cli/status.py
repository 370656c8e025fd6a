"""`wallcross status`."""

import argparse
from collections import Counter
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from wallcross.cli.study_options import add_config_options, load_configured_study
from wallcross.config.manifest import Invocation, read_invocation, read_study
from wallcross.config.study import Study
from wallcross.config.validation import suggest_name
from wallcross.errors import WallcrossError
from wallcross.pipeline.progress import format_duration
from wallcross.pipeline.replicate import list_replicates
from wallcross.pipeline.status import STATES, Status, estimate_remaining_cpu_seconds, get_replicate_status
from wallcross.storage.files import read_json
from wallcross.storage.paths import RESULTS_DIRECTORY, StudyPaths


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("study", nargs="?", help="a name or a directory (default: the study started last)")
    parser.add_argument(
        "--all", action="store_true", help="list every replicate, not only running and failed ones"
    )
    add_config_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Print the status of the study that `arguments` select."""
    study, paths = _select_study(arguments)
    invocation = _find_invocation(paths)
    statuses = [get_replicate_status(replicate, invocation) for replicate in list_replicates(study, paths)]
    print(f"Study {study.name}, in {paths.path}\n")
    _print_treatments(statuses)
    listed = [status for status in statuses if arguments.all or status.state in ("running", "failed")]
    print(*([""] if listed else []), *map(_format_status, listed), "", _format_total(statuses), sep="\n")


def _select_study(arguments: argparse.Namespace) -> tuple[Study, StudyPaths]:
    has_config = arguments.configfile or arguments.config
    if arguments.study:
        if has_config:
            raise WallcrossError("Specify either a study name or --configfile/--config, not both.")
        for paths in map(StudyPaths, (RESULTS_DIRECTORY / arguments.study, Path(arguments.study))):
            if paths.manifest.exists():
                return read_study(paths.path), paths
        hint = suggest_name(
            Path(arguments.study).name, [paths.path.name for paths in _list_started_studies()]
        )
        raise WallcrossError(f"No study {arguments.study} has been started here.{hint}")
    if not has_config and (started_studies := _list_started_studies()):
        return read_study(started_studies[-1].path), started_studies[-1]
    study = load_configured_study(arguments)
    paths = StudyPaths(RESULTS_DIRECTORY / study.name)
    # The options only select the study. Its replicates are compared with the settings in study.json.
    return read_study(paths.path) if paths.manifest.exists() else study, paths


def _list_started_studies() -> list[StudyPaths]:
    """Return the studies with a readable invocation, in order of their start time."""
    start_times = {}
    for paths in map(StudyPaths, RESULTS_DIRECTORY.glob("*")):
        with suppress(WallcrossError, TypeError):
            if invocation := _find_invocation(paths):
                start_times[paths] = float(invocation.started)
    return sorted(start_times, key=start_times.__getitem__)


def _find_invocation(paths: StudyPaths) -> Invocation | None:
    """The reference results have a `study.json` without an invocation."""
    is_started = paths.manifest.exists() and "launch" in read_json(paths.manifest)
    return read_invocation(paths.path) if is_started else None


def _print_treatments(statuses: list[Status]) -> None:
    width = max(len("treatment"), *(len(status.replicate.treatment.name) for status in statuses))
    print("treatment".ljust(width), *(state.rjust(8) for state in STATES), "  generations")
    for name, group in groupby(statuses, key=lambda status: status.replicate.treatment.name):
        treatment_statuses = list(group)
        counts = Counter(status.state for status in treatment_statuses)
        generations = sorted(status.generation for status in treatment_statuses)
        generation_range = " to ".join(dict.fromkeys(map(str, (generations[0], generations[-1]))))
        print(name.ljust(width), *(f"{counts[state]:8}" for state in STATES), f"  {generation_range}")


def _format_status(status: Status) -> str:
    line = (
        f"{status.replicate}  {status.state}, generation {status.generation} ({status.progress_fraction:.0%})"
    )
    if status.remaining_seconds is not None:
        line += f", {format_duration(status.remaining_seconds)} left"
    return f"{line}: {status.message}" if status.message else line


def _format_total(statuses: list[Status]) -> str:
    counts = Counter(status.state for status in statuses)
    line = f"{len(statuses)} replicates: " + ", ".join(f"{counts[state]} {state}" for state in STATES) + "."
    cpu_seconds = estimate_remaining_cpu_seconds(statuses)
    if not cpu_seconds:
        return line
    if not (running_count := counts["running"]):
        return f"{line} Evolution has about {format_duration(cpu_seconds)} left on one core."
    wall_seconds = max(cpu_seconds / running_count, *(status.remaining_seconds or 0 for status in statuses))
    return f"{line} Evolution has about {format_duration(wall_seconds)} left, at {running_count} at a time."
