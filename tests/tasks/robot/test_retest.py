from dataclasses import asdict

import numpy as np
import pytest

from tests.synthetic_study import create_synthetic_study
from wallcross.analysis.aggregation import write_aggregates
from wallcross.analysis.tables import load_tables, open_output_tables
from wallcross.engines import batch_evaluation
from wallcross.errors import WallcrossError
from wallcross.pipeline.digests import load_digests
from wallcross.pipeline.tables import aggregate_study
from wallcross.robot.outcome import OUTCOME_DTYPE, Behaviour
from wallcross.tasks.robot import retest

CONFIG = {"widths": 1, "braking": 1, "generations": 2, "replicates": 2}
CACHE_PATH = "1.0W-1B/retest.csv"


@pytest.fixture
def evaluations(monkeypatch):
    """Replace the engines, and return the calls. Run k solves 20 k heights and crosses 15 more."""
    calls = []

    def evaluate_cases(model, genomes, heights, **options):
        calls.append((genomes, options | asdict(model)))
        outcomes = np.zeros((len(genomes), len(heights)), OUTCOME_DTYPE)
        solved_counts = 20 * np.arange(len(genomes))[:, None]
        outcomes["behaviour"][heights < solved_counts + 15] = Behaviour.CROSSED_WALL
        outcomes["behaviour"][heights < solved_counts] = Behaviour.REACHED_TARGET
        return outcomes

    monkeypatch.setattr(batch_evaluation, "evaluate_cases", evaluate_cases)
    return calls


def create_study(project, cache_text="", **config):
    """Create a synthetic study whose retest cache has the content `cache_text`."""
    directory = create_synthetic_study(project, CONFIG | config)
    (directory / CACHE_PATH).write_text(cache_text)
    return directory


def test_retest_averages_perturbed_runs_of_the_best_genome(tmp_path, evaluations):
    directory = create_study(tmp_path)
    aggregate_study(directory)
    tables = load_tables(directory)
    row = tables.replicates.iloc[1]
    assert (row.retest_solved, row.retest_crossed) == (40, 55)
    assert (row.retest_low_solved, row.retest_low_crossed, row.retest_high_crossed) == (19, 23, 15)
    best_genome = load_digests(directory, tables.design)["1.0W-1B"][1].examples["best_genome"]
    genomes, _ = evaluations[1]
    assert np.abs(genomes - best_genome) == pytest.approx(np.full((5, 396), 1e-6))
    assert len(np.unique(genomes, axis=0)) == 5
    assert np.array_equal(genomes, retest.create_retest_genomes(best_genome, 5))


def test_retest_uses_validation_engine_and_model_with_fewer_runs_on_ode(tmp_path, evaluations):
    aggregate_study(create_study(tmp_path, validation_engine="ode", torque_limit="both"))
    genomes, options = evaluations[0]
    assert (len(genomes), options["engine"], options["torque_limit"]) == (2, "ode", "both")


@pytest.mark.parametrize(
    ("change", "evaluation_count"),
    [
        ({}, 0),
        ({"replicates": 1}, 0),
        ({"replicates": 3}, 1),
        ({"retest_runs": 3}, 2),
        ({"hip_stops": "table1"}, 2),
        ({"gravity": 2}, 2),
        ({"validation_engine": "ode", "retest_runs": 5}, 2),
    ],
)
def test_retest_simulates_only_replicates_whose_key_changed(tmp_path, evaluations, change, evaluation_count):
    cache_text = (create_synthetic_study(tmp_path, CONFIG) / CACHE_PATH).read_text()
    aggregate_study(create_study(tmp_path, cache_text, **change))
    assert len(evaluations) == evaluation_count


def test_retest_key_depends_on_genome():
    assert retest.compute_key(np.zeros(396), {}) != retest.compute_key(np.full(396, 1e-9), {})


def test_retest_simulates_truncated_cache_row_again(tmp_path, evaluations):
    cache_text = (create_synthetic_study(tmp_path, CONFIG) / CACHE_PATH).read_text()
    aggregate_study(create_study(tmp_path, cache_text[:-3]))
    assert len(evaluations) == 1


def test_write_aggregates_rejects_missing_retest_without_simulating(tmp_path, evaluations):
    tables = open_output_tables(create_study(tmp_path))
    with pytest.raises(WallcrossError, match="lacks replicate 0's retest"):
        write_aggregates(tables, load_digests(tables.directory, tables.design))
    assert not evaluations
