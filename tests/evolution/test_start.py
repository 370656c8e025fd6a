from pathlib import Path

import numpy as np
import pytest

import wallcross
from tests.evolution.helpers import MINIMAL_SETTINGS, assert_resume_is_identical
from tests.evolution.sequence_task import Sequence
from wallcross.config.identity import find_conflicts
from wallcross.config.replicate import create_replicate_settings
from wallcross.config.study import load_stored_study, load_study
from wallcross.errors import WallcrossError
from wallcross.evolution.loop import Evolution
from wallcross.evolution.registry import validate_components
from wallcross.storage.population import write_population

GENOMES = np.random.default_rng(0).random((5, 30)) < 0.5


@pytest.fixture(autouse=True)
def stored_genomes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("Genomes.npy", GENOMES)
    write_population("rep00/population.npz", GENOMES, {})


def create_settings(**settings):
    return create_replicate_settings(MINIMAL_SETTINGS | settings)


def evolve(**settings):
    return wallcross.evolve(progress=False, **MINIMAL_SETTINGS | {"generations": 3} | settings)


@pytest.mark.parametrize("start", ["Genomes.npy", "rep00", Path("rep00/population.npz")])
def test_start_path_repeats_genomes_to_fill_population(start):
    population = Evolution(create_settings(start=start), "test", 0).population
    np.testing.assert_array_equal(population, [*GENOMES, *GENOMES, *GENOMES[:2]], strict=True)


def test_start_array_and_path_give_equal_results_and_identity():
    from_array, from_path = evolve(start=GENOMES), evolve(start="rep00")
    np.testing.assert_array_equal(from_array.population, from_path.population)
    assert from_array.settings.get_result_parameters() == from_path.settings.get_result_parameters()
    assert not np.array_equal(evolve(start=~GENOMES).population, from_array.population)


def test_start_accepts_single_genome_of_convertible_dtype():
    run = evolve(start=GENOMES[0].astype(int).tolist(), mutation_rate=0)
    np.testing.assert_array_equal(run.population, np.tile(GENOMES[0], (12, 1)), strict=True)


def test_start_accepts_genomes_of_variable_length():
    run = wallcross.evolve(task=Sequence, start=[[1], [2, 3, 4]], generations=1, progress=False)
    assert run.history["mean_genome_length"][0] == 2 and run.population.genes.dtype == np.int16


def test_run_from_start_path_resumes_identically():
    assert_resume_is_identical(2, 4, start="rep00")


def test_stored_result_conflicts_with_changed_genomes_but_not_with_moved_file():
    def load_treatment(start):
        return load_study({"task": "constraints", "sampler": "all", "start": start}).treatments["all"]

    metadata = {"settings": load_treatment("Genomes.npy").result_parameters}
    assert find_conflicts(metadata, load_treatment("rep00")) == []
    np.save("Genomes.npy", GENOMES[::-1])
    (conflict,) = find_conflicts(metadata, load_treatment("Genomes.npy"))
    assert conflict.startswith("start was genomes:")


def test_stored_study_with_crossed_starts_opens_without_start_file():
    study = load_study({"task": "constraints", "cross": {"start": ["random", "rep00"]}})
    Path("rep00").rename("moved")
    assert list(load_stored_study(study.to_metadata()).treatments) == ["random", "rep00"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"start": "randon"}, "Allowed: random, low_diversity, high_diversity, or the path"),
        ({"start": "missing.npy"}, "missing.npy does not exist"),
        ({"start": "."}, "Cannot read population.npz"),
        ({"start": __file__}, "must be a replicate's directory"),
        ({"start": "rep00", "variables": 31}, "has 30 genes, but task constraints has 31"),
        ({"start": "rep00", "population": 4, "pool_size": 2}, "holds 5 genomes, but population is 4"),
    ],
)
def test_invalid_start_path_is_rejected_during_planning(settings, message):
    with pytest.raises(WallcrossError, match=message):
        validate_components(create_settings(**settings))


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (np.full(30, 0.5), "has the gene 0.5, but the genes of task constraints are bool"),
        ([np.zeros(30), np.full(30, np.nan)], "Genome 1 of start has a gene that is NaN"),
        ([np.zeros(30), np.zeros(29)], "Genome 1 of start has 29 genes"),
        (np.zeros((0, 30)), "one or more numeric genomes"),
        (["a.npy"], "one or more numeric genomes"),
        (None, "one or more numeric genomes"),
    ],
)
def test_invalid_start_array_is_rejected(start, message):
    with pytest.raises(WallcrossError, match=message):
        evolve(start=start)


def test_dtlz_rejects_start_outside_unit_interval():
    with pytest.raises(WallcrossError, match="those of dtlz are from 0 to 1"):
        evolve(task="dtlz", sampler="all", start=np.full(14, 2.0))
