"""The tables that only robot studies have."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wallcross.analysis.intervals import compute_mean_interval
from wallcross.robot.model import Scenario
from wallcross.robot.outcome import Behaviour
from wallcross.robot.terrain import HEIGHT_STEP
from wallcross.storage.digest import Digests
from wallcross.tasks.robot.cases import CaseSet, compute_target_degrees, compute_wall_millimetres

_HEADLINE_MEASURES = ("crossed", "retest_crossed", "solved", "retest_solved")


def build_heights(digests: Digests, case_sets: Mapping[str, CaseSet]) -> pd.DataFrame:
    """Return `heights.csv`: the results of each treatment's best individuals at each wall height."""
    has_other_step = any(case_set.model.height_step != HEIGHT_STEP for case_set in case_sets.values())
    frames = []
    for treatment, ranks in _stack_examples(digests, case_sets, "wall", "behaviour").items():
        heights, model = range(ranks.shape[1]), case_sets[treatment].model
        millimetres = [compute_wall_millimetres(model, height) for height in heights]
        columns = {
            "treatment": treatment,
            "height": heights,
            **({"height_mm": millimetres} if has_other_step else {}),
            "mean_rank": ranks.mean(axis=0),
            "solved": (ranks == Behaviour.REACHED_TARGET).mean(axis=0),
            "crossed": (ranks >= Behaviour.CROSSED_WALL).mean(axis=0),
        }
        frames.append(pd.DataFrame(columns))
    return _concatenate(frames)


def build_angles(digests: Digests, case_sets: Mapping[str, CaseSet]) -> pd.DataFrame:
    """Return `angles.csv`: the results of each treatment's best individuals on each turn case."""
    fitness, frames = _stack_examples(digests, case_sets, "turn", "fitness"), []
    for treatment, ranks in _stack_examples(digests, case_sets, "turn", "behaviour").items():
        cases = range(ranks.shape[1])
        columns = {
            "treatment": treatment,
            "case": cases,
            "angle": [compute_target_degrees(case_sets[treatment].model, case) for case in cases],
            "fitness": fitness[treatment].mean(axis=0),
            "solved": (ranks == Behaviour.REACHED_TARGET).mean(axis=0),
        }
        frames.append(pd.DataFrame(columns))
    return _concatenate(frames)


def build_scenario_means(replicates: pd.DataFrame, case_sets: Mapping[str, CaseSet]) -> pd.DataFrame:
    """Build `scenario_means.csv`: the best individuals' means in each scenario, with their 95% intervals.

    Args:
        replicates: The robot treatments' rows of `replicates.csv`.
        case_sets: The cases of each of those treatments.

    Returns:
        One row per scenario and treatment that has it.
    """
    rows = []
    for scenario in get_args(Scenario):
        columns = {
            "solved": f"{scenario}_solved",
            "retest_solved": f"retest_{scenario}_solved",
            "fitness": f"{scenario}_fitness",
        }
        for treatment, runs in replicates.groupby("treatment", sort=False):
            if cases := case_sets[str(treatment)].ranges.get(scenario):
                row = {"scenario": scenario, "treatment": treatment, "cases": len(cases), "n": len(runs)}
                rows.append(row | _estimate_means(runs, columns))
    return pd.DataFrame(rows)


def build_retest_means(replicates: pd.DataFrame, *, by_width: bool) -> pd.DataFrame:
    """Build `retest_means.csv`: reported and retested means with their 95% intervals.

    Args:
        replicates: The robot treatments' rows of `replicates.csv`.
        by_width: Whether to add a row per width.

    Returns:
        A row for the whole study, then one per width, then one per treatment.
    """
    groups = [("study", "all", replicates)]
    if by_width:
        groups += [("width", f"{width}W", runs) for width, runs in replicates.groupby("width", sort=False)]
    groups += [("treatment", name, runs) for name, runs in replicates.groupby("treatment", sort=False)]
    columns = {name: name for name in _HEADLINE_MEASURES}
    return pd.DataFrame(
        {"level": level, "group": group, "n": len(runs)} | _estimate_means(runs, columns)
        for level, group, runs in groups
    )


def build_noise_floor(replicates: pd.DataFrame) -> pd.DataFrame:
    """Build `noise_floor.csv`: the dispersion of the treatment means at width 1.

    A window of width 1 cannot move, so these treatments are one experiment under different seeds.

    Args:
        replicates: The rows of `replicates.csv` of a study of widths x braking.

    Returns:
        One row per measure.
    """
    runs = replicates[replicates["width"] == 1]
    measures = [name for name in _HEADLINE_MEASURES if name in runs]
    means = runs.groupby("treatment")[measures].mean()
    columns = {
        "treatments": len(means),
        "replicates": len(runs) // len(means),
        "lowest": means.min(),
        "highest": means.max(),
        "range": means.max() - means.min(),
        "sd": means.std(),
    }
    return pd.DataFrame(columns).rename_axis("measure").reset_index()


def _stack_examples(
    digests: Digests, case_sets: Mapping[str, CaseSet], scenario: Scenario, field: str
) -> dict[str, NDArray[Any]]:
    """Return the best individuals' `field`, of shape (replicates, cases), by treatment with `scenario`."""
    return {
        treatment: case_sets[treatment].select_scenario(
            np.array([digest.examples[field] for digest in replicate_digests]), scenario
        )
        for treatment, replicate_digests in digests.items()
        if scenario in case_sets[treatment].scenarios
    }


def _concatenate(frames: list[pd.DataFrame]) -> pd.DataFrame:
    # The list is empty if only the treatments of another analysis class have the scenario.
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def _estimate_means(runs: pd.DataFrame, columns: Mapping[str, str]) -> dict[str, Any]:
    """Return the mean and interval of each of `columns.values()` that `runs` has, named by its key."""
    row: dict[str, Any] = {}
    for name, column in columns.items():
        if column in runs:
            values = runs[column].astype(float)
            low, high = compute_mean_interval(values)
            row |= {name: values.mean(), f"{name}_ci_low": low, f"{name}_ci_high": high}
    return row
