import sys

import numpy as np
import pytest

from tests.synthetic_study import create_synthetic_tables
from wallcross.analysis.files import OutputPaths, awaits_pyode
from wallcross.engines.batch_evaluation import evaluate
from wallcross.paper import crosscheck
from wallcross.pipeline.digests import load_digests
from wallcross.robot.model import Model
from wallcross.robot.outcome import OUTCOME_DTYPE
from wallcross.tasks.robot.cases import CaseSet

SMALL_CONFIG = {"widths": [1, 0.5], "braking": 1, "replicates": 2, "generations": 2}


@pytest.mark.parametrize("steps", np.geomspace(2e7, 1e13, 12))
@pytest.mark.parametrize("available", [2, 30, 1600])
def test_sample_size_costs_at_most_a_tenth_of_the_study(steps, available):
    genomes, heights = crosscheck.compute_sample_size(steps, available)
    assert genomes * len(heights) * 1000 * 152 <= steps / 10
    assert 1 <= genomes <= available


def test_sample_size_is_maximal_for_the_paper_and_minimal_for_a_tiny_study():
    sizes = [crosscheck.compute_sample_size(steps, 1600) for steps in (6e11, 1000)]
    assert [(genomes, len(heights)) for genomes, heights in sizes] == [(200, 100), (1, 10)]


def test_choose_sample_takes_random_genomes_of_every_treatment_by_model(tmp_path):
    config = {"cross": {"torque_limit": ["upper", "both"]}, "replicates": 3, "generations": 2}
    tables = create_synthetic_tables(tmp_path, config | {"crosscheck_genomes": 4})
    digests = load_digests(tables.directory, tables.design)
    sample = crosscheck.choose_sample(tables.design, digests)
    for limit in "upper", "both":
        expected = [digest.examples["random_genomes"][0] for digest in digests[limit][:2]]
        assert np.array_equal(sample.genomes[CaseSet(Model(torque_limit=limit))], expected)


def test_compare_engines_reports_differences_between_runs(monkeypatch):
    def evaluate_with_bias(model, genomes, heights, *, engine, **_):
        """On ODE the first genome fails, and any perturbation fails the last height."""
        results = np.zeros((len(genomes), len(heights)), OUTCOME_DTYPE)
        results["behaviour"][engine == "ode" :, : -1 if genomes.any() else None] = 4
        assert set(np.abs(genomes).flat) <= {0, 1e-6}
        return results

    monkeypatch.setattr(crosscheck, "evaluate_cases", evaluate_with_bias)
    sample = crosscheck.Sample({CaseSet(): np.zeros((4, 396))}, np.array([10, 60]))
    table, metadata = crosscheck.compare_engines(sample, cores=1)
    assert table.to_numpy().tolist() == [[10, 4, 1, 0.75, 1], [60, 4, 1, 0.75, 0]]
    assert [list(row.values()) for row in metadata["totals"]] == [
        ["ode", "native", 0.75, 1, -0.25, 0.25, 0.75],
        ["nudged", "native", 0.5, 1, -0.5, 0, 0.5],
        ["ode", "nudged", 0.75, 0.5, 0.25, 0.25, 0.5],
    ]


def test_compare_engines_reports_each_scenario_under_each_model(monkeypatch):
    def solve_turn_cases_on_ode(model, genomes, cases, *, engine, **_):
        results = np.zeros((len(genomes), len(cases)), OUTCOME_DTYPE)
        results["behaviour"][:, (cases >= model.height_count) & (engine == "ode")] = 4
        return results

    monkeypatch.setattr(crosscheck, "evaluate_cases", solve_turn_cases_on_ode)
    union = CaseSet(Model(height_count=20, height_step=0.005), ("wall", "turn"))
    genomes = {union: np.zeros((2, 396)), CaseSet(scenarios=("turn",)): np.zeros((3, 396))}
    table, metadata = crosscheck.compare_engines(crosscheck.Sample(genomes, np.array([75])), cores=1)
    assert table.fillna(-1).to_numpy().tolist() == [
        ["turn", 75, -1, 45, 5, 0, 1, 0],
        ["wall", 15, 75, -1, 2, 0, 0, 0],
    ]
    differences = [(row["scenario"], row["difference"]) for row in metadata["totals"][::3]]
    assert differences == [("wall", 0), ("turn", 1)]


def test_fingerprint_depends_on_model_and_scenarios():
    case_sets = [CaseSet(), CaseSet(Model(gravity=2)), CaseSet(scenarios=("turn",))]
    samples = [crosscheck.Sample({case_set: np.zeros((1, 396))}, np.arange(2)) for case_set in case_sets]
    assert len({sample.compute_fingerprint() for sample in samples}) == 3


def test_write_crosscheck_stores_each_engine_in_its_column(tmp_path):
    tables = create_synthetic_tables(tmp_path, SMALL_CONFIG)
    crosscheck.write_crosscheck(tables, cores=1)
    sample = crosscheck.load_sample(tables)
    for engine in "native", "ode":
        solved = evaluate(sample.genomes[CaseSet()], sample.heights, engine=engine, cores=1)["behaviour"] == 4
        assert list(tables.crosscheck[engine]) == list(solved.mean(axis=0))


@pytest.mark.parametrize(
    ("genomes", "reason"), [("auto", "wallcross setup-ode"), (0, "crosscheck_genomes is 0")]
)
def test_write_crosscheck_records_reason_when_disabled_or_ode_is_wrong(
    tmp_path, monkeypatch, genomes, reason
):
    (tmp_path / "ode.py").write_text("def solve(): ...")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "ode", raising=False)
    tables = create_synthetic_tables(tmp_path, SMALL_CONFIG | {"crosscheck_genomes": genomes})
    crosscheck.write_crosscheck(tables, cores=1)
    assert tables.crosscheck.empty
    assert reason in tables.read_metadata("crosscheck")["not_run"]
    assert awaits_pyode(OutputPaths(tables.directory).get_table_path("crosscheck")) == (genomes == "auto")
