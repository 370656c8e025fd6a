"""Aggregate the replicates' digests into tables."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wallcross.analysis.lineage import DISTRIBUTION_PREFIX
from wallcross.analysis.summary import build_replicate_rows
from wallcross.analysis.tables import StudyTables, describe_analysis_types
from wallcross.storage.digest import Digest, Digests
from wallcross.storage.files import Arrays
lazy from wallcross.analysis.selection_tables import build_distribution_table, build_selection_table

_AXES = ("generation", "episodes")


class _RunCurves(NamedTuple):
    axes: Arrays
    curves: Arrays


def write_aggregates(tables: StudyTables, digests: Digests) -> None:
    """Write the tables in `Design.aggregate_tables`, without evaluating any genome.

    Args:
        tables: The study's tables.
        digests: The digests of every treatment.

    Raises:
        WallcrossError: If `update_retests` has not been run for `digests`.
    """
    design = tables.design
    columns, rows = build_replicate_rows(tables.directory, design, digests)
    # The object dtype keeps integers as integers in a column that has missing values.
    replicates = pd.DataFrame(rows, columns=columns, dtype=object)
    tables.write("replicates", replicates, analyses=describe_analysis_types(design))
    extend = any(settings.stop_at_solution for settings in design.settings.values())
    tables.write("curves", build_history_curves(digests, design.time_axis, extend=extend))
    if probed := {name: runs for name, runs in digests.items() if design.analyses[name].has_probe}:
        tables.write("learning", build_learning_curves(probed, design.time_axis, extend=extend))
    if traced := {name: digests[name] for name in design.lineage_treatments}:
        tables.write("selection", build_selection_table(traced))
        tables.write("selection_curves", build_selection_curves(traced, design.time_axis, extend=extend))
        tables.write("selection_distributions", build_distribution_table(traced))

    task_tables = defaultdict(list)
    for analysis_type, treatments in design.treatments_by_analysis_type.items():
        task_digests = {name: digests[name] for name in treatments}
        task_rows = replicates[replicates["treatment"].isin(treatments)].infer_objects()
        for name, table in analysis_type.build_tables(design, task_digests, task_rows).items():
            task_tables[name].append(table)
    for name, frames in task_tables.items():
        tables.write(name, pd.concat(frames, ignore_index=True))


def build_history_curves(digests: Digests, axis: str, *, extend: bool = False) -> pd.DataFrame:
    """Build `curves.csv`.

    Args:
        digests: The digests of every treatment.
        axis: The axis on which a treatment's runs are aligned: `generation` or `episodes`.
        extend: Whether runs can stop early. They then keep their last values until the longest run ends.

    Returns:
        One row per treatment, history column and point.
    """

    def get_curves(digest: Digest) -> _RunCurves:
        curves = dict(digest.curves)
        return _RunCurves(
            {"generation": curves.pop("generation"), "episodes": curves.pop("episodes_so_far")}, curves
        )

    frames = [_aggregate_runs(name, [*map(get_curves, runs)], axis, extend) for name, runs in digests.items()]
    return pd.concat(frames, ignore_index=True)


def build_learning_curves(digests: Digests, axis: str, *, extend: bool = False) -> pd.DataFrame:
    """Build `learning.csv`, with the same arguments and columns as `build_history_curves`."""

    def get_curves(digest: Digest) -> _RunCurves:
        curves = dict(digest.learning)
        generations = curves.pop("generation")
        # A history row includes the episodes of its own generation, whereas a snapshot precedes them.
        episodes = np.interp(
            generations,
            [0, *digest.curves["generation"] + 1, digest.summary["generations"]],
            [0, *digest.curves["episodes_so_far"], digest.summary["episodes"]],
        )
        return _RunCurves({"generation": generations, "episodes": episodes}, curves)

    def select_complete_runs(runs: Sequence[Digest]) -> list[Digest]:
        # A replicate that was copied without its snapshots has only the end of its curve.
        first_generation = min(run.learning["generation"][0] for run in runs)
        return [run for run in runs if run.learning["generation"][0] == first_generation]

    frames = [
        _aggregate_runs(name, [*map(get_curves, select_complete_runs(runs))], axis, extend)
        for name, runs in digests.items()
    ]
    return pd.concat(frames, ignore_index=True)


def build_selection_curves(digests: Digests, axis: str, *, extend: bool = False) -> pd.DataFrame:
    """Build `selection_curves.csv`, with the same arguments and columns as `build_history_curves`."""

    def get_curves(digest: Digest) -> _RunCurves:
        curves = {
            name: curve
            for name, curve in digest.selection.items()
            if not name.startswith(DISTRIBUTION_PREFIX)
        }
        return _RunCurves({name: curves.pop(name) for name in _AXES}, curves)

    frames = [_aggregate_runs(name, [*map(get_curves, runs)], axis, extend) for name, runs in digests.items()]
    return pd.concat(frames, ignore_index=True)


def _aggregate_runs(treatment: str, runs: Sequence[_RunCurves], axis: str, extend: bool) -> pd.DataFrame:
    """Return the mean and quartiles over `runs`, interpolated to the first run's points on `axis`.

    With `extend`, the points are the longest run's, and a run that ended earlier keeps its last values.
    """
    reference_run = max(runs, key=lambda run: run.axes[axis][-1]) if extend else runs[0]
    points, names = reference_run.axes[axis], list(reference_run.curves)

    def resample(run: _RunCurves, values: NDArray[np.floating]) -> NDArray[np.floating]:
        return values if np.array_equal(run.axes[axis], points) else np.interp(points, run.axes[axis], values)

    axes = np.array([[resample(run, run.axes[name]) for name in _AXES] for run in runs], dtype=float)
    if extend:
        axes[:, _AXES.index(axis)] = points
    values = np.array([[resample(run, run.curves[name]) for name in names] for run in runs], dtype=float)
    with np.errstate(invalid="ignore"):  # a plug-in's column can be infinite
        lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75], axis=0)
        statistics = {
            "mean": values.mean(axis=0),
            "lower_quartile": lower,
            "median": median,
            "upper_quartile": upper,
        }
    columns = {name: np.tile(mean, len(names)) for name, mean in zip(_AXES, axes.mean(axis=0), strict=True)}
    table = pd.DataFrame(
        columns | {name: array.ravel() for name, array in statistics.items()}, dtype=np.float32
    )
    table.insert(0, "curve", np.repeat(names, len(points)))
    table.insert(0, "treatment", treatment)
    return table
