import json

import numpy as np
import pytest

from wallcross.analysis.design import Design
from wallcross.analysis.digest import MAX_COLUMNS, make_digest
from wallcross.config.study import load_study
from wallcross.errors import WallcrossError
from wallcross.robot.outcome import OUTCOME_DTYPE, Behaviour
from wallcross.storage.digest import Digest, hash_population
from wallcross.storage.genomes import RaggedGenomes
from wallcross.tasks.robot.probe import PROBE_HEIGHTS, probe_snapshots

MAX_DIGEST_BYTES = 27_000  # of 30 KB, which leaves the rest to the metadata
ROBOT_ANALYSIS = Design(load_study({})).analyses["1.0W-1B"]
(DEFAULT_ANALYSIS,) = Design(load_study({"task": "constraints", "sampler": "all"})).analyses.values()


def create_outcomes(individual_count, height_count=100):
    results = np.zeros((individual_count, height_count), OUTCOME_DTYPE)
    results["fitness"], results["steps"] = -1, 1000
    return results


def create_digest(population=None, validation=None, generations=10, analysis=ROBOT_ANALYSIS, **arguments):
    population = np.random.default_rng(0).normal(size=(5, 396)) if population is None else population
    history = {
        "generation": range(generations),
        "heights": ["1 2"] * generations,
        "episodes": [7] * generations,
    }
    return make_digest(
        analysis=analysis,
        population=population,
        validation=create_outcomes(len(population)) if validation is None else validation,
        history=history | arguments.pop("history", {}),
        cases_seen=[3, 97],
        **arguments,
    )


def serialize(digest):
    return json.dumps(digest.to_json(), separators=(",", ":"))


def round_trip(digest):
    return Digest.from_json(json.loads(serialize(digest)))


def evaluate_first_gene(genomes, heights):
    """A genome reaches the target on walls below its first gene."""
    results = np.zeros((len(genomes), len(heights)), OUTCOME_DTYPE)
    results["behaviour"][heights < genomes[:, :1]] = Behaviour.REACHED_TARGET
    return results


def test_digest_size_is_bounded_for_large_population_and_long_run():
    rng = np.random.default_rng(0)
    history = {f"a_long_column_{index}": rng.random(50_000) for index in range(MAX_COLUMNS - 1)}
    learning = probe_snapshots(range(50_001), lambda _: np.zeros((500, 396)), evaluate_first_gene)
    digest = create_digest(rng.random((500, 396)), generations=50_000, history=history, learning=learning)
    assert digest.examples["random_genomes"].shape == (2, 396)
    assert len(serialize(digest)) < MAX_DIGEST_BYTES
    with pytest.raises(WallcrossError, match="at most 32"):
        create_digest(history=history, measures={"one_more": 1.0}, generations=50_000)


@pytest.mark.parametrize(("gene_count", "case_count"), [(401, 100), (396, 107), (100_000, 5000)])
def test_digest_keeps_examples_of_any_size(gene_count, case_count):
    population, validation = np.random.default_rng(0).random((3, gene_count)), create_outcomes(3, case_count)
    validation["behaviour"][1] = Behaviour.REACHED_TARGET
    examples = round_trip(create_digest(population, validation)).examples
    assert np.array_equal(examples["best_genome"], population[1])
    assert list(examples["behaviour"]) == [Behaviour.REACHED_TARGET] * case_count


def test_digest_round_trip_is_bit_identical():
    population, validation = np.random.default_rng(1).normal(size=(9, 396)), create_outcomes(9)
    validation["behaviour"][4, :30], validation["behaviour"][4, 30:45] = 4, 3
    digest = round_trip(create_digest(population, validation))
    assert digest.examples["best_genome"].tobytes() == population[4].tobytes()
    random_genomes = {genome.tobytes() for genome in digest.examples["random_genomes"]}
    assert len(random_genomes & {genome.tobytes() for genome in population}) == 2
    assert list(digest.examples["behaviour"]) == list(validation["behaviour"][4])
    assert [digest.summary[name] for name in ("best", "solved", "crossed", "episodes")] == [4, 30, 45, 70]
    assert (list(np.flatnonzero(digest.examples["seen"])), digest.summary["cases_seen"]) == ([3, 97], 2)
    assert digest.summary["population_crossed"] == 45 / 9
    assert digest.population_hash == hash_population(population) != hash_population(population[::-1])


def test_population_hash_distinguishes_genome_boundaries():
    first, second = (RaggedGenomes.from_sequences(genomes) for genomes in ([[1, 2], [3]], [[1], [2, 3]]))
    assert hash_population(first) != hash_population(second)


def test_random_genomes_do_not_depend_on_results():
    validation = create_outcomes(5)
    validation["behaviour"][3] = Behaviour.REACHED_TARGET
    first, second = create_digest(), create_digest(validation=validation)
    assert np.array_equal(first.examples["random_genomes"], second.examples["random_genomes"])


def test_find_best_individual_ranks_by_solved_then_fitness_then_index():
    results = create_outcomes(5)
    results["fitness"][0], results["behaviour"][0] = -0.01, Behaviour.CROSSED_WALL
    results["behaviour"][1:, :10] = Behaviour.REACHED_TARGET
    assert ROBOT_ANALYSIS.find_best_individual(results) == 1
    results["fitness"][3:, 50] = -0.5
    assert ROBOT_ANALYSIS.find_best_individual(results) == 3
    assert (
        DEFAULT_ANALYSIS.find_best_individual(np.array([[(np.nan,)], [(-9.0,)]], [("fitness", float)])) == 1
    )


def test_default_measure_is_highest_mean_fitness_even_if_another_individual_solves_more():
    fitness = np.array([[0.0, -10.0], [-1.0, -2.0]])
    validation = np.rec.fromarrays([fitness, fitness >= 0], names="fitness,solved")
    summary = create_digest(np.zeros((2, 3)), validation, analysis=DEFAULT_ANALYSIS).summary
    assert (summary["best"], summary["best_fitness"]) == (0, -5)
    assert summary[Design(DEFAULT_ANALYSIS.study).measure] == -1.5


def test_default_analysis_does_not_infer_robot_from_result_fields():
    digest = create_digest(analysis=DEFAULT_ANALYSIS)
    assert "crossed" not in digest.summary
    assert "behaviour" not in digest.examples


def test_curves_average_every_generation_and_confine_missing_values():
    spike, incomplete = np.zeros(1000), np.ones(1000)
    spike[123], incomplete[0] = 10, np.nan
    digest = round_trip(create_digest(generations=1000, history={"spike": spike, "incomplete": incomplete}))
    assert (digest.curves["generation"][12], digest.curves["spike"][12]) == (124.5, 1)
    assert digest.curves["spike"].sum() == 1
    assert np.isnan(digest.curves["incomplete"]).sum() == 1
    assert (digest.summary["mean_spike"], digest.summary["final_incomplete"]) == (0.01, 1)


def test_probe_evaluates_each_snapshot_on_the_same_heights():
    curves = probe_snapshots(
        [0, 30, 100], lambda generation: np.full((4, 396), generation), evaluate_first_gene
    )
    assert list(PROBE_HEIGHTS) == list(range(5, 100, 10))
    assert list(curves["generation"]) == [0, 30, 100]
    assert curves["solved"] == pytest.approx([0, 0.3, 1])
