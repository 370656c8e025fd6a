"""From evolution to tables, in one process."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from wallcross.analysis.columns import list_measure_names
from wallcross.analysis.comparisons import write_comparisons
from wallcross.analysis.tables import load_tables
from wallcross.errors import WallcrossError
from wallcross.pipeline.digests import write_digest
from wallcross.pipeline.evolve import evolve_replicate
from wallcross.pipeline.staleness import get_pending_stages
from wallcross.pipeline.tables import aggregate_study
from wallcross.pipeline.validate import probe, validate, validate_shard
from wallcross.storage.digest import read_digest
from wallcross.storage.files import read_json, write_json
from wallcross.storage.genomes import unpack_genomes
from wallcross.tasks.robot.replays import choose_replays

ROBOT_CONFIG = {"task": "robot", "sampler": "direct", "population": 2, "generations": 2, "replicates": 1}


def run_stages(replicate):
    pending_stages = get_pending_stages(replicate)
    stages = {"evolve": evolve_replicate, "validate": validate, "probe": probe, "digest": write_digest}
    for name, run_stage in stages.items():
        if name in pending_stages:
            run_stage(replicate)


def run_study(replicates):
    for replicate in replicates:
        run_stages(replicate)
    aggregate_study(replicates[0].study_paths.path)
    return load_tables(replicates[0].study_paths.path)


def edit_digest(replicate, edit):
    stored = read_json(replicate.paths.digest)
    edit(stored)
    write_json(replicate.paths.digest, stored)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda stored: stored.update(replicate=0), "replicate was 0"),
        (lambda stored: stored["settings"].update(seed=5), "seed was 5"),
        (lambda stored: stored["reached"].update(generations=3), "stopped after 3 generations"),
        (lambda stored: stored["reached"].update(generations=9), "generations"),
        (lambda stored: stored.update(validation={"engine": "ode"}), "validation was"),
        (lambda stored: stored.pop("reached"), "lacks reached"),
    ],
)
def test_aggregation_rejects_digest_of_another_run(launch, edit, message):
    replicates = launch()
    run_study(replicates)
    edit_digest(replicates[1], edit)
    with pytest.raises(WallcrossError, match=f"rep01/digest.json does not belong to this study: .*{message}"):
        aggregate_study(replicates[0].study_paths.path)


@pytest.mark.parametrize("task", ["constraints", "dtlz"])
def test_default_measure_is_highest_mean_fitness_also_for_digests_that_predate_it(launch, task):
    replicates = launch(task=task, replicates=4, generations=1)
    expected = list(run_study(replicates).replicates["max_mean_fitness"])
    validations = [pd.read_csv(replicate.paths.validation_table) for replicate in replicates]
    assert expected == pytest.approx(
        [table.groupby("genome")["fitness"].mean().max() for table in validations]
    )
    for replicate in replicates:
        edit_digest(replicate, lambda stored: stored["summary"].pop("max_mean_fitness"))
        if task == "dtlz":  # which has no goal, so the digest suffices
            replicate.paths.validation.unlink()
    tables = run_study(replicates)
    write_comparisons(tables)
    assert list(tables.replicates["max_mean_fitness"]) == expected
    assert list(tables.treatments[["measure", "highest"]].iloc[0]) == ["max_mean_fitness", max(expected)]


def test_comparison_rejects_unrecoverable_measure_and_accepts_another(launch):
    replicates = launch()
    run_study(replicates)
    edit_digest(replicates[0], lambda stored: stored["summary"].pop("max_mean_fitness"))
    shutil.copy(replicates[1].paths.validation, replicates[0].paths.validation)
    with pytest.raises(WallcrossError, match="predates the column max_mean_fitness"):
        write_comparisons(run_study(replicates))
    tables = run_study(launch(measure="best_fitness"))
    write_comparisons(tables)
    assert list(tables.replicates["max_mean_fitness"].isna()) == [True, False]


def test_unknown_tiebreaks_are_empty_cells(launch):
    Path("first.py").write_text(
        "from wallcross.evolution.interfaces import Selector\n"
        "class First(Selector):\n"
        "    def select(self, table, n, rng):\n"
        "        return table.fetch().sum(axis=1).argmax().repeat(n)\n"
    )
    tables = run_study(
        launch(
            treatments={"a": {"selector": "pooled"}, "b": {"selector": "first.py:First"}}, selector="pooled"
        )
    )
    cells = pd.read_csv(tables.directory / "tables/replicates.csv", dtype=str, keep_default_na=False)
    assert [cell.isdecimal() for cell in cells["tiebreaks"][:2]] == [True, True]
    assert set(cells.filter(like="tiebreaks")[2:].to_numpy().flat) == {""}
    is_unknown = tables.curves.query("curve == 'tiebreaks'").set_index("treatment")["mean"].isna()
    assert is_unknown["b"].all() and not is_unknown["a"].any()


@pytest.mark.parametrize("result", ["outcomes", "outcomes['fitness']"])
def test_robot_subclass_has_robot_tables_with_its_own_fitness(launch, result):
    Path("shifted.py").write_text(
        "from wallcross.tasks.robot.task import Robot\n"
        "class Shifted(Robot):\n"
        "    def scorer(self, genomes, cases):\n"
        "        run = super().scorer(genomes, cases)\n"
        "        def score(rows, columns):\n"
        "            outcomes = run(rows, columns)\n"
        "            outcomes['fitness'] -= 100\n"
        f"            return {result}\n"
        "        return score\n"
    )
    directory = run_study(launch(**ROBOT_CONFIG | {"task": "shifted.py:Shifted", "retest_runs": 1})).directory
    Path("shifted.py").unlink()
    tables = load_tables(directory)
    assert tables.design.measure == "crossed"
    assert {"crossed", "retest_crossed"} <= set(tables.replicates)
    assert tables.replicates["validation_steps"].item() > 0
    assert tables.replicates["best_fitness"].item() < -100
    assert (tables.learning.query("curve == 'fitness'")["mean"] < -100).all()
    assert (len(tables.heights), len(choose_replays(tables))) == (100, 1)


def test_rewritten_digest_keeps_learning_curve_when_snapshots_are_missing(launch):
    (replicate,) = launch(**ROBOT_CONFIG, snapshot_interval=1)
    run_stages(replicate)
    expected, _ = read_digest(replicate.paths.digest)
    shutil.rmtree(replicate.paths.snapshots)
    probe(replicate)
    write_digest(replicate)
    actual, _ = read_digest(replicate.paths.digest)
    assert list(actual.learning["generation"]) == [0, 1, 2]
    assert np.array_equal(actual.learning["fitness"], expected.learning["fitness"])


VARIABLE_LENGTH_TASK = """
import numpy as np
from wallcross.evolution.interfaces import Task

class Lengths(Task):
    cases, test_cases, goal, variable_length = 3, 2, 0.0, True

    def first_genomes(self, count, rng):
        return [np.arange(length) for length in range(count)]

    def vary(self, mothers, fathers, rng):
        self.state["target_length"] = 2
        return self.first_genomes(len(mothers), rng)

    def score(self, genomes, cases):  # the test cases favour another individual than the training cases
        target_lengths = np.where(cases < self.cases, self.state.get("target_length", 0), 7)
        return -abs(genomes.lengths - target_lengths)

    def measure_genomes(self, genomes, fitness):
        return {"max_length": genomes.lengths.max()}
"""


@pytest.mark.parametrize("genomes_per_job", [None, 3])
def test_digest_supports_variable_length_task_state_and_test_cases(launch, genomes_per_job):
    Path("lengths.py").write_text(VARIABLE_LENGTH_TASK)
    (replicate,) = launch(task="lengths.py:Lengths", replicates=1, genomes_per_job=genomes_per_job)
    evolve_replicate(replicate)
    shard_starts = range(0, 8, genomes_per_job) if genomes_per_job else ()
    for start in shard_starts:
        validate_shard(replicate, start)
    validate(replicate, [replicate.paths.get_validation_shard_path(start) for start in shard_starts])
    tables = run_study([replicate])
    columns = ["best", "solved", "test_fitness", "test_solved", "success", "max_length", "final_max_length"]
    assert list(tables.replicates.loc[0, columns]) == [2, 3, -5, 0, 0, 7, 7]
    (analysis,) = tables.design.analyses.values()
    assert list_measure_names(analysis) == set(tables.replicates) - {"treatment", "replicate"}
    examples = read_digest(replicate.paths.digest)[0].examples
    assert list(examples["best_genome"]) == [0, 1]
    first, second = unpack_genomes(examples, "random_genomes")
    assert len(first) != len(second)
    assert [list(first), list(second)] == [list(range(len(first))), list(range(len(second)))]


def test_validate_rejects_shard_of_shorter_run(launch):
    (replicate,) = launch(replicates=1)
    evolve_replicate(replicate)
    validate_shard(replicate, 0)
    (extended,) = launch(replicates=1, generations=7)
    evolve_replicate(extended)
    with pytest.raises(WallcrossError, match=r"Validation shard .*generations=6.*expected .*generations=7"):
        validate(extended, [replicate.paths.get_validation_shard_path(0)])
