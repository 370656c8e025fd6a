"""Benchmarks of the analysis of the paper's 800 replicates of 5,000 generations, through Snakemake.

Run `python -m benchmarks.analysis`. The digests are synthetic, and contain evolved genomes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.processes import create_empty_project, run_snakemake
from benchmarks.rows import Row, create_upper_bound_row
from tests.synthetic_study import create_synthetic_study
from wallcross.analysis.design import Design
from wallcross.analysis.files import OutputPaths
from wallcross.config.study import load_study
from wallcross.reporting.registry import list_figures
from wallcross.storage.paths import RESULTS_DIRECTORY, StudyPaths
from wallcross.tasks.robot.replays import get_replay_count

_DESIGN = Design(load_study({}))
_STUDY_DIRECTORY = RESULTS_DIRECTORY / _DESIGN.study.name


def measure_analysis() -> Iterator[Row]:
    """Yield rows for every output except the cross-check, the replays and the report."""
    with _create_full_size_project() as project:
        cost = run_snakemake(project, *_list_analysis_targets())
    description = "Tables, statistics and figures of 800 replicates"
    yield create_upper_bound_row(description, cost.wall_seconds, "s", 180, 60)
    yield create_upper_bound_row(description, cost.peak_bytes / 1e9, "GB", 2)


def _list_analysis_targets() -> list[Path]:
    outputs = OutputPaths(_STUDY_DIRECTORY)
    figure_names = [figure.name for figure in list_figures(_DESIGN)]
    return [
        *map(StudyPaths(_STUDY_DIRECTORY).get_summary_path, _DESIGN.settings),
        *(outputs.get_table_path(name) for name in _DESIGN.tables if name != "crosscheck"),
        *(outputs.get_figure_path(name) for name in figure_names if name != "crosscheck"),
    ]


@contextmanager
def _create_full_size_project() -> Iterator[Path]:
    with create_empty_project() as project:
        create_synthetic_study(project, {})
        yield project


def main() -> None:
    """Print the cost of each stage."""
    outputs = OutputPaths(_STUDY_DIRECTORY)
    stages = {
        "Aggregation, statistics and figures": _list_analysis_targets(),
        "Cross-check": [outputs.get_figure_path("crosscheck")],
        "Replays": [outputs.get_replay_path(rank + 1) for rank in range(get_replay_count(_DESIGN))],
        "Report": [outputs.report],
    }
    with _create_full_size_project() as project:
        for name, targets in stages.items():
            cost = run_snakemake(project, *targets)
            print(
                f"{name}: {cost.cpu_seconds:.1f} CPU s, {cost.wall_seconds:.1f} s wall time, "
                f"{cost.peak_bytes / 1e6:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
