"""The paper's evolution, compared with a reference that simulates each episode separately."""

import gc
import hashlib
from pathlib import Path

import numpy as np
import pytest

from tests.selection.reference import run_reference_selections
from wallcross.config.replicate import EVOLUTION_VERSION, ReplicateSettings
from wallcross.engines import create_engine
from wallcross.evolution.loop import Evolution
from wallcross.evolution.registry import create_task
from wallcross.evolution.rng import create_rng
from wallcross.robot.genome_io import read_genomes
from wallcross.robot.outcome import Behaviour
from wallcross.selection.options import LexicaseOptions

EVOLVED_GENOMES_PATH = Path(__file__).parents[2] / "fixtures" / "upper.txt"
FIRST_INDEX = np.zeros(1, np.int64)


def run_reference_generation(genomes, start, settings, rng):
    engine, outcomes = create_engine("native", settings.task_settings.model), {}
    heights = rng.permutation(start + rng.choice(50, settings.sample_size, replace=False))

    def score(individual, case):
        if (individual, case) not in outcomes:
            outcomes[individual, case] = engine.episodes(genomes[[individual]], heights[[case]])(
                FIRST_INDEX, FIRST_INDEX
            )[0]
        return float(outcomes[individual, case]["fitness"])

    options = LexicaseOptions(fuzz=0.1, pool_size=5, in_order=settings.case_order == "generation")
    selections = run_reference_selections(score, (len(genomes), len(heights)), 2 * len(genomes), options, rng)
    parents = [parent for parent, _ in selections]
    ties = [survivors for _, survivors in selections if len(survivors) > 1]
    unsolved = {
        individual
        for (individual, _), outcome in outcomes.items()
        if outcome["behaviour"] != Behaviour.REACHED_TARGET
    }
    row = {
        "window_start": start,
        "window_stop": start + 50,
        "heights": " ".join(map(str, heights)),
        "tiebreaks": len(ties),
        "tiebreaks_solved": sum(unsolved.isdisjoint(survivors) for survivors in ties),
        "distinct_parents": len(set(parents)),
        "diversity": pytest.approx(genomes.var(axis=0).mean()),
        "diversity_euclidean": pytest.approx(np.linalg.norm(genomes - genomes.mean(axis=0), axis=1).mean()),
        "blow_ups": sum(outcome["blew_up"] for outcome in outcomes.values()),
        "episodes": len(outcomes),
        "steps": sum(outcome["steps"] for outcome in outcomes.values()),
    }
    mothers, fathers = genomes[parents[: len(genomes)]], genomes[parents[len(genomes) :]]
    return create_task(settings, 0).vary(mothers, fathers, rng), row


@pytest.mark.parametrize("case_order", ["generation", "selection"])
def test_generation_matches_reference_that_simulates_each_episode_separately(case_order):
    """Covers batching, prefix sharing, duplicates and speculation, on robots that reach the wall."""
    # Crossing these unrelated genomes mostly breaks their gaits, so few children are crossed.
    settings = ReplicateSettings(
        population=12, width=0.5, braking=2, sample_size=4, case_order=case_order, crossover_rate=0.25
    )
    genomes = read_genomes(EVOLVED_GENOMES_PATH)[[0, 0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7]]
    evolution = Evolution(settings, "0.5W-2B", 3)
    evolution.population = genomes
    for generation in range(3):
        rng = create_rng(0, "0.5W-2B", 3, generation)
        if generation % 2 == 0:
            start = rng.integers(51)
        genomes, expected = run_reference_generation(genomes, start, settings, rng)
        row = evolution.step()
        assert {name: row[name] for name in expected} == expected
        assert evolution.population.tobytes() == genomes.tobytes()
        assert row["steps"] < 1000 * row["episodes"]  # some robots reached the target


def test_evolution_hash_is_pinned_to_evolution_version():
    """Synthetic scores exclude the engine. The hash also detects a change in NumPy's random streams."""
    evolution = Evolution(ReplicateSettings(width=0.25, braking=7), "0.25W-7B", 0)
    evolution.task.scorer = lambda genomes, heights: (
        lambda rows, columns: np.minimum(0, 0.2 - np.abs(genomes[rows, heights[columns]]))
    )
    history = [evolution.step() for _ in range(200)]
    result_hash = hashlib.sha256(repr(history).encode() + evolution.population.tobytes()).hexdigest()
    assert (EVOLUTION_VERSION, result_hash[:16]) == (1, "0a9b558c56f8aaf9")


@pytest.fixture
def task():
    return create_task(ReplicateSettings(), 0)


def test_first_genomes_are_uniform_from_minus_one_to_one(task):
    genomes = task.first_genomes(200, create_rng(0))
    assert genomes.shape == (200, 396) and genomes.dtype == np.float64
    assert np.quantile(genomes, [0, 0.25, 0.5, 1]) == pytest.approx([-1, -0.5, 0, 1], abs=0.02)


def test_vary_applies_one_cut_and_two_standard_normal_mutations(task):
    children = task.vary(np.zeros((5000, 396)), np.full((5000, 396), 100.0), create_rng(0))
    fathers_genes = children > 50
    assert np.all(np.diff(fathers_genes.astype(int)) >= 0)
    assert set(396 - fathers_genes.sum(axis=1)) == set(range(396))
    changes = children - 100 * fathers_genes
    changes = changes[changes != 0]
    assert (len(changes) / 5000, changes.mean(), changes.std()) == pytest.approx((2, 0, 1), abs=0.06)


def test_mutation_noise_is_rounded_to_float32(task):
    changes = task.vary(*np.zeros((2, 500, 396)), create_rng(0))
    assert changes.any() and np.array_equal(changes, changes.astype(np.float32))


def test_behavioural_lexicase_retains_individual_with_unique_behaviour():
    settings = ReplicateSettings(
        population=6, selector="behavioural", sampler="linear", mutation_rate=0, crossover_rate=0
    )
    walker, motionless = read_genomes(EVOLVED_GENOMES_PATH)[0], np.zeros(396)
    survivors = {}
    for selector in ("behavioural", "lexicase"):
        evolution = Evolution(settings.model_copy(update={"selector": selector}), "test", 0)
        evolution.population = np.array([walker] * 5 + [motionless])
        evolution.step()
        survivors[selector] = {genome.tobytes() for genome in evolution.population}
    assert survivors == {
        "behavioural": {walker.tobytes(), motionless.tobytes()},
        "lexicase": {walker.tobytes()},
    }


def test_generation_leaves_no_reference_cycle():
    evolution = Evolution(ReplicateSettings(population=5), "1.0W-1B", 0)
    evolution.step()
    gc.collect()
    evolution.step()
    assert gc.collect() == 0
