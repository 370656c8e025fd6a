import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy._core._multiarray_umath import __cpu_dispatch__

from tests.evolution.helpers import (
    MINIMAL_SETTINGS,
    assert_resume_is_identical,
    round_trip_state,
    run_replicate,
)
from wallcross.config.files import read_config
from wallcross.config.registry import SAMPLERS, SELECTORS
from wallcross.config.replicate import ReplicateSettings
from wallcross.config.study import load_study
from wallcross.evolution.evaluation import evaluate_all_cases
from wallcross.evolution.loop import Evolution

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("sampler", sorted(SAMPLERS.keys() - {"linear"}))
@pytest.mark.parametrize("selector", sorted(SELECTORS.keys() - {"behavioural"}))
def test_resume_with_more_generations_matches_uninterrupted_run(sampler, selector):
    assert_resume_is_identical(4, 9, sampler=sampler, selector=selector, width=0.5, braking=3, rolling_step=2)


def test_resume_with_linear_sampler_matches_uninterrupted_run():
    uninterrupted, history = run_replicate(sampler="linear", generations=9)
    stopped = Evolution(uninterrupted.settings, "test", 0)
    first_rows = [stopped.step() for _ in range(4)]
    assert (
        first_rows + run_replicate(round_trip_state(stopped), sampler="linear", generations=9)[1] == history
    )


def test_budget_replaces_generations_and_can_be_raised():
    evolution, history = run_replicate(budget=1000, generations=1)
    cumulative_episodes = np.cumsum([row["episodes"] for row in history])
    assert cumulative_episodes[-2] < 1000 <= cumulative_episodes[-1] == evolution.episodes
    stopped, first_rows = run_replicate(budget=400)
    assert first_rows + run_replicate(round_trip_state(stopped), budget=1000)[1] == history


def test_seed_treatment_and_replicate_each_change_population():
    changes = [{}, {}, {"seed": 1}, {"treatment": "other"}, {"replicate": 1}]
    populations = [
        run_replicate(generations=2, instance=0, **change)[0].population.tobytes() for change in changes
    ]
    assert populations[0] == populations[1] and len(set(populations)) == 4


@pytest.mark.parametrize("selector", ["pooled", "lexicase", "epsilon", "fast", "tournament"])
def test_eager_evaluation_and_monitoring_select_same_parents(selector):
    settings = {"selector": selector, "sampler": "all", "constraints": 60, "population": 6, "generations": 6}
    lazy, lazy_history = run_replicate(monitor=False, tournament_size=1, **settings)
    eager, eager_history = run_replicate(evaluation="eager", tournament_size=1, **settings)
    assert np.array_equal(lazy.population, eager.population)
    assert {row["episodes"] for row in eager_history} == {6 * 60}
    assert lazy.episodes < eager.episodes
    assert "best_fitness" in eager_history[0] and "best_fitness" not in lazy_history[0]


def test_informed_sampler_episodes_are_counted_once():
    settings = {
        "sampler": "informed",
        "informed_interval": 3,
        "informed_fraction": 0.25,
        "evaluation": "eager",
    }
    sample, probe = 12 * 5, 3 * (20 - 5)
    episodes = [row["episodes"] for row in run_replicate(generations=5, **settings)[1]]
    assert episodes == [sample, sample + probe, sample, sample, sample + probe]


def test_fast_lexicase_weights_case_by_failure_count():
    evolution = Evolution(ReplicateSettings(**MINIMAL_SETTINGS, selector="fast", sampler="direct"), "test", 0)
    failures = np.count_nonzero(
        evaluate_all_cases(evolution.task, evolution.population)["fitness"][:, -1] == 0
    )
    evolution.step()
    assert 0 < failures < 12
    assert evolution.get_state()["selector.weights"].tolist() == [13] * 19 + [1 + failures]


def test_elites_prevent_loss_of_best_fitness():
    settings = {"sampler": "all", "mutation_rate": 0.5, "generations": 15}
    gains = [
        np.diff([row["best_fitness"] for row in run_replicate(elites=n, **settings)[1]]).min() for n in (0, 1)
    ]
    assert gains[0] < 0 <= gains[1]


def test_nsga2_retains_best_value_of_each_objective():
    settings = ReplicateSettings(task="dtlz", objectives=2, sampler="all", selector="nsga2", population=12)
    evolution, best_fitness = Evolution(settings, "test", 0), []
    for _ in range(15):
        assert evolution.step()["episodes"] == 2 * 12 * 2
        best_fitness.append(evaluate_all_cases(evolution.task, evolution.population)["fitness"].max(axis=0))
    assert np.diff(best_fitness, axis=0).min() >= 0 and np.all(best_fitness[-1] > best_fitness[0])


def test_solution_found_stays_set_after_solution_is_lost():
    history = run_replicate(selector="random", constraints=5, mutation_rate=0.5, generations=30)[1]
    solved_now = [row["best_fitness"] == 1 for row in history]
    assert not all(solved_now[solved_now.index(True) :])
    assert [row["solution_found"] for row in history] == np.maximum.accumulate(solved_now).tolist()


def test_evolved_start_is_shared_by_all_treatments_and_replicates():
    settings = {
        "population": 60,
        "constraints": 60,
        "variables": 60,
        "start_generations": 8,
        "generations": 1,
    }
    distinct = {}
    for start in ("low_diversity", "high_diversity"):
        first_row = run_replicate(start=start, selector="lexicase", **settings)[1][0]
        second_row = run_replicate(
            start=start, selector="tournament", treatment="other", replicate=4, **settings
        )[1][0]
        assert all(
            first_row[name] == second_row[name] for name in ("diversity", "best_fitness", "distinct_errors")
        )
        distinct[start] = first_row["distinct_errors"]
    assert distinct["low_diversity"] < 0.35 and distinct["high_diversity"] > 0.9


HASH_PROGRAM = """
import hashlib
from tests.evolution.helpers import run_replicate
from wallcross.evolution.metrics import compute_diversity_metrics
from wallcross.evolution.rng import create_rng
from wallcross.tasks.robot.task import Robot

def hash_results():
    results = []
    for dtlz, selector in [(1, "sharing"), (2, "nsga2"), (3, "tournament"), (4, "nsga2")]:
        evolution, history = run_replicate(
            task="dtlz", dtlz=dtlz, selector=selector, population=40, generations=15
        )
        results += [evolution.population.tolist(), history]
    robot, rng = Robot(evolution.settings, create_rng()), create_rng()
    children = robot.vary(robot.first_genomes(50, rng), robot.first_genomes(50, rng), rng)
    results += [children.tolist(), compute_diversity_metrics(children)]
    return hashlib.sha256(repr(results).encode()).hexdigest()
"""


def test_results_are_identical_without_numpy_simd():
    environment = os.environ | {"NPY_DISABLE_CPU_FEATURES": " ".join(__cpu_dispatch__)}
    command = [sys.executable, "-c", HASH_PROGRAM + "print(hash_results())"]
    without_simd = subprocess.run(
        command, env=environment, cwd=ROOT, capture_output=True, text=True, check=True
    )
    exec(HASH_PROGRAM, names := {})
    assert without_simd.stdout.strip() == names["hash_results"]()


@pytest.mark.parametrize("name", ["selectors", "samplers", "lazy", "diversity", "constraints", "objectives"])
def test_shipped_study_records_its_measure_and_curve(name):
    config = read_config([ROOT / f"config/{name}.yaml"], [], ROOT / "config/config.yaml")
    study = load_study(config)
    assert study.name == name and len(study.treatments) > 1
    for treatment in study.treatments.values():
        small_settings = treatment.settings.model_copy(
            update={"population": 5, "sample_size": 2, "start_generations": 1}
        )
        row = Evolution(small_settings, treatment.name, 0).step()
        assert row["episodes"] > 0 and config.get("curve", "steps") in row
        assert config.get("measure", "steps").removeprefix("mean_") in row
