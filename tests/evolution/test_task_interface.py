"""The optional members of `Task`, and the registration of a new task."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import wallcross
from tests.evolution.helpers import assert_resume_is_identical, round_trip_state, run_replicate
from tests.evolution.sequence_task import Sequence
from wallcross.config.files import read_config
from wallcross.config.reference import build_schema
from wallcross.config.registry import SAMPLERS, TASKS
from wallcross.config.replicate import ReplicateSettings
from wallcross.config.study import load_stored_study, load_study
from wallcross.errors import WallcrossError
from wallcross.evolution.evaluation import contains_solution, evaluate_all_cases, measure_test_cases
from wallcross.evolution.interfaces import RaggedGenomes, Sampler
from wallcross.evolution.loop import Evolution
from wallcross.evolution.metrics import compute_diversity_metrics
from wallcross.evolution.registry import create_task
from wallcross.tasks.constraints import Constraints

DEFAULT_CONFIG = Path(__file__).parents[2] / "config/config.yaml"
SETTINGS = {"task": Sequence, "sample_size": 2}


@pytest.fixture
def registered_task(monkeypatch):
    """The one registry line that a built-in task needs besides its module."""
    monkeypatch.setitem(TASKS, "sequence", "tests.evolution.sequence_task:Sequence")


def load_entries(*entries):
    return load_study(read_config([], entries, DEFAULT_CONFIG))


def test_registered_task_supplies_settings_defaults_identity_and_schema(registered_task):
    (treatment,) = load_entries("task=Sequence", "group_count=3").treatments.values()
    settings = treatment.settings
    assert (treatment.name, settings.selector, settings.population, settings.sample_size) == (
        "random",
        "tournament",
        10,
        2,
    )
    assert treatment.result_parameters["group_count"] == 3
    assert "group_count" not in ReplicateSettings().get_result_parameters()
    assert "group_count" in build_schema()["properties"]
    assert Evolution(settings, treatment.name, 0).step()["longest"] == 1
    with pytest.raises(WallcrossError, match=r"group_count is 1, .* at least 2"):
        load_entries("task=sequence", "group_count=1")


def test_written_value_overrides_task_default_even_if_it_equals_general_default(registered_task):
    assert load_entries("task=sequence", "population=50").treatments["random"].settings.population == 50


def test_crossed_tasks_have_their_own_defaults_also_when_stored(registered_task, monkeypatch):
    study = load_entries("cross={task: [robot, sequence]}")
    assert [treatment.settings.population for treatment in study.treatments.values()] == [50, 10]
    assert load_study(study.config) == study
    metadata = study.to_metadata()
    monkeypatch.setattr(Sequence.settings_type, "defaults", {"population": 99})
    assert load_stored_study(metadata) == study


@pytest.mark.parametrize(
    "changes",
    [{"selector": "lexicase", "elites": 2}, {"selector": "nsga2"}, {"sampler": "informed"}],
    ids=str,
)
def test_ragged_genomes_and_task_state_resume_identically(changes):
    assert_resume_is_identical(3, 6, **SETTINGS | changes)


def test_create_task_restores_checkpointed_state():
    evolution, history = run_replicate(generations=3, monitor=False, **SETTINGS)
    assert [row["variation_count"] for row in history] == [0, 1, 2]
    assert create_task(evolution.settings, 0, round_trip_state(evolution)).state == {"variation_count": 3}


def test_variation_receives_sampled_cases():
    evolution, (row,) = run_replicate(generations=1, **SETTINGS | {"sampler": "direct"})
    assert sorted(row["cases"].split()) == ["3", "7"]
    assert set(evolution.population.genes) == {0, 3} and evolution.population.genes.dtype == np.int16


class FirstCase(Sampler):
    def sample(self, generation, scoring, rng):
        return [0]


@pytest.mark.parametrize("sampler", [*SAMPLERS, FirstCase], ids=str)
def test_samples_contain_complete_groups_and_no_test_case(sampler):
    _, history = run_replicate(generations=6, **SETTINGS | {"sampler": sampler})
    group_counts = {"all": 4} | dict.fromkeys(("window", "random", "rolling", "disjoint", "informed"), 2)
    for row in history:
        cases = set(map(int, row["cases"].split()))
        assert len(cases) == 2 * group_counts.get(sampler, 1)
        assert cases == {case % 4 + offset for case in cases for offset in (0, 4)}


def test_sample_size_is_checked_against_group_count():
    with pytest.raises(WallcrossError, match="holds only 4 case groups"):
        run_replicate(task=Sequence, sample_size=5)


def test_sampler_cannot_evaluate_test_case():
    class LeakingSampler(Sampler):
        def sample(self, generation, scoring, rng):
            scoring.table([self.task.cases])

    with pytest.raises(WallcrossError, match="only training cases, 0 to 7"):
        run_replicate(**SETTINGS, sampler=LeakingSampler)


@pytest.mark.parametrize(("length", "solved_count", "success"), [(8, 0, 0), (10, 2, 0), (11, 3, 1)])
def test_measure_test_cases_scores_held_out_cases(length, solved_count, success):
    task = create_task(ReplicateSettings(task=Sequence), 0)
    genomes = RaggedGenomes.from_sequences([np.zeros(length)])
    (fitness,) = evaluate_all_cases(task, genomes)["fitness"]
    assert fitness.tolist() == [1] * 8
    expected = {"test_fitness": solved_count / 3, "test_solved": solved_count, "success": success}
    assert measure_test_cases(task, genomes, fitness) == expected | {"best_length": length}
    assert measure_test_cases(task, genomes, fitness - 1)["success"] == 0


@pytest.mark.parametrize("monitor", [True, False])
def test_stop_at_solution_ends_with_first_population_that_contains_one(monitor):
    settings = {"selector": "tournament", "generations": 200, "constraints": 30}
    full_history = run_replicate(**settings)[1]
    first_generation = [row["solution_found"] for row in full_history].index(1)
    evolution, history = run_replicate(stop_at_solution=True, monitor=monitor, **settings)
    assert first_generation > 0 and [row["solution_found"] for row in history] == [0] * first_generation + [1]
    assert evolution.stopped_early and contains_solution(evolution.task, evolution.population)
    assert evolution.episodes == sum(row["episodes"] for row in full_history[: first_generation + 1])
    resumed, later_rows = run_replicate(round_trip_state(evolution), stop_at_solution=True, **settings)
    assert resumed.stopped_early and later_rows == []


def test_ragged_diversity_equals_rectangular_diversity_for_equal_lengths():
    genomes = np.random.default_rng(0).random((6, 5))
    ragged = compute_diversity_metrics(RaggedGenomes.from_sequences(genomes))
    assert ragged == pytest.approx(
        compute_diversity_metrics(genomes) | {"mean_genome_length": 5, "distinct_genomes": 1}
    )


@pytest.mark.parametrize("offset", [0, 100])
def test_ragged_diversity_involves_no_padding_value(offset):
    """Any padding value would make the result depend on `offset`."""
    genomes = RaggedGenomes.from_sequences(np.add(genes, offset) for genes in ([0], [0], [3, 5], [1, 1, 7]))
    assert compute_diversity_metrics(genomes) == pytest.approx(
        {
            "diversity": (1 + 1 + 8 + 4) / 7,
            "diversity_euclidean": (1 + 1 + 8**0.5 + 2) / 4,
            "mean_genome_length": 7 / 4,
            "distinct_genomes": 3 / 4,
        }
    )


@pytest.mark.parametrize("name", ["episodes", "best_fitness"])
def test_measure_with_name_of_existing_column_is_rejected(name):
    class CollidingTask(Constraints):
        def measure_genomes(self, genomes, fitness):
            return {name: 0}

    with pytest.raises(WallcrossError, match=f"measure '{name}' has the name of an existing column"):
        run_replicate(task=CollidingTask, generations=1)


def test_evolve_with_class_matches_evolve_with_file():
    path = Path(__file__).with_name("sequence_task.py")
    from_class, from_file = (
        wallcross.evolve(task=task, generations=4, progress=False) for task in (Sequence, f"{path}:Sequence")
    )
    assert from_class.history.equals(from_file.history) and len(from_class.population) == 10
    assert pickle.loads(pickle.dumps(from_class)).settings.task_settings.group_count == 4
