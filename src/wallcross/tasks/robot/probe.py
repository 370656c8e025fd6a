"""A replicate's learning curves: every snapshot on the same cases, regardless of the training window."""

from collections.abc import Callable, Sequence

import numpy as np

from wallcross.engines.interface import FloatArray, IndexArray
from wallcross.robot.outcome import Behaviour, Outcomes
from wallcross.storage.files import Arrays
from wallcross.tasks.robot.cases import PAPER_CASES, CaseSet

# Constants and not settings, so that the curves of any two digests are comparable.
PROBE_HEIGHTS = np.arange(5, 100, 10)  # as percentiles of each scenario's cases
PROBE_GENOME_COUNT = 10  # the last rows, which are a random sample because children follow elites
MAX_PROBED_SNAPSHOTS = 51


def probe_snapshots(
    generations: Sequence[int],
    read_snapshot: Callable[[int], FloatArray | None],
    evaluate: Callable[[FloatArray, IndexArray], Outcomes],
    case_set: CaseSet = PAPER_CASES,
) -> Arrays:
    """Evaluate a sample of each of up to `MAX_PROBED_SNAPSHOTS` evenly spaced snapshots.

    Args:
        generations: Generations that have a snapshot, in ascending order.
        read_snapshot: Returns a generation's population, or None to skip it.
        evaluate: Returns the outcomes of genomes on cases, of shape (genomes, cases).
        case_set: The task's cases.

    Returns:
        `generation`, the fractions `solved` and `crossed`, and the mean `fitness`, of shape (points,).
        `crossed` covers the wall scenario alone. With several scenarios, each also has its own curves, such
        as `turn_solved` and `turn_fitness`.
    """
    snapshot_count = min(len(generations), MAX_PROBED_SNAPSHOTS)
    indices = np.linspace(0, len(generations) - 1, snapshot_count).round().astype(int)
    samples = {
        generations[index]: population[-PROBE_GENOME_COUNT:].copy()
        for index in indices
        if (population := read_snapshot(generations[index])) is not None
    }
    scenario_cases = case_set.select_percentiles(PROBE_HEIGHTS)
    cases = np.concatenate([*scenario_cases.values()])
    outcomes = evaluate(np.concatenate([*samples.values()]), cases)
    columns = {scenario: np.isin(cases, selected) for scenario, selected in scenario_cases.items()}
    values = {"solved": outcomes["behaviour"] == Behaviour.REACHED_TARGET}
    if "wall" in columns:
        values["crossed"] = outcomes["behaviour"][:, columns["wall"]] >= Behaviour.CROSSED_WALL
    values["fitness"] = outcomes["fitness"]
    if case_set.is_union:
        for scenario, mask in columns.items():
            values |= {f"{scenario}_{name}": values[name][:, mask] for name in ("solved", "fitness")}
    curves = {
        name: array.reshape(len(samples), -1).mean(axis=1).astype(np.float32)
        for name, array in values.items()
    }
    return {"generation": np.array([*samples], np.int32), **curves}
