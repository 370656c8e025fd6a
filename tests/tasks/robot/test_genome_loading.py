"""Stored replicates as a source of genomes."""

import json
from pathlib import Path

import numpy as np
import pytest

import wallcross
from wallcross import WallcrossError, evaluate, load_genomes
from wallcross.analysis.design import Design
from wallcross.analysis.digest import make_digest
from wallcross.cli import main
from wallcross.config.replicate import ReplicateSettings
from wallcross.config.study import load_study
from wallcross.storage.files import write_json
from wallcross.storage.paths import ReplicatePaths
from wallcross.storage.population import write_population
from wallcross.tasks.robot.analysis import find_best_robot
from wallcross.tasks.robot.genome_loading import LoadedGenomes

GENOMES = load_genomes(Path(__file__).parents[2] / "fixtures/both.txt").genomes[:3]
PHYSICS = {"engine": "native", "torque_limit": "both", "hip_stops": "table1"}
METADATA = {"settings": ReplicateSettings(**PHYSICS).get_result_parameters()}


@pytest.fixture(scope="module")
def validation():
    return evaluate(GENOMES, **PHYSICS)


@pytest.fixture
def paths(tmp_path, validation):
    paths = ReplicatePaths(tmp_path / "rep00")
    write_population(paths.population, GENOMES, METADATA)
    digest = make_digest(
        analysis=Design(load_study({})).analyses["1.0W-1B"],
        population=GENOMES,
        validation=validation,
        history={"episodes": [1]},
        cases_seen=1,
    )
    write_json(paths.digest, METADATA | digest.to_json() | {"validation": {"engine": "ode"}})
    return paths


def test_load_genomes_reads_population_settings_and_best_from_directory(paths, validation):
    loaded = load_genomes(paths.path)
    np.testing.assert_array_equal(loaded.genomes, GENOMES)
    assert (loaded.settings, loaded.best) == (PHYSICS, find_best_robot(validation))


@pytest.mark.parametrize(
    "call",
    [
        lambda loaded: evaluate(loaded),
        lambda loaded: wallcross.simulate_trajectory(loaded, 0),
        lambda loaded: wallcross.replay(loaded, 0, "walk.csv"),
        lambda loaded: wallcross.create_policy(loaded),
        lambda loaded: wallcross.write_genomes("genomes.txt", loaded),
        lambda loaded: wallcross.evolve(start=loaded, generations=1),
    ],
    ids=["evaluate", "simulate_trajectory", "replay", "create_policy", "write_genomes", "evolve"],
)
def test_loaded_genomes_in_place_of_array_raises_error_naming_attribute(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(WallcrossError, match=r"got a LoadedGenomes\. Pass its attribute genomes"):
        call(LoadedGenomes(GENOMES, PHYSICS))


def test_load_genomes_uses_digest_when_population_is_missing(paths, validation):
    paths.population.unlink()
    loaded = load_genomes(paths.path)
    np.testing.assert_array_equal(loaded.genomes[loaded.best], GENOMES[find_best_robot(validation)])
    assert loaded.settings == PHYSICS


def test_load_genomes_ignores_stale_digest(paths):
    write_population(paths.population, GENOMES + 1, METADATA)
    assert load_genomes(paths.path).best is None


@pytest.mark.parametrize(
    ("options", "overrides"), [([], {}), (["--torque-limit=upper"], {"torque_limit": "upper"})]
)
def test_evaluate_uses_stored_settings_unless_overridden(paths, capsys, options, overrides):
    assert main(["evaluate", str(paths.population), "--heights=99", *options]) == 0
    fitness = [float(row.split(",")[2]) for row in capsys.readouterr().out.splitlines()[1:]]
    assert fitness == evaluate(GENOMES, 99, **PHYSICS | overrides)["fitness"][:, 0].tolist()


@pytest.mark.parametrize(("name", "engine"), [(".", "ode"), ("population.npz", "native")])
def test_replay_uses_best_individual_and_validation_engine(paths, validation, tmp_path, name, engine):
    assert main(["replay", str(paths.path / name), "--height=99", "-o", str(tmp_path / "walk.csv")]) == 0
    distance = np.loadtxt(tmp_path / "walk.csv", delimiter=",", skiprows=1, usecols=2)[-1]
    outcome = evaluate(GENOMES[find_best_robot(validation)], 99, **PHYSICS | {"engine": engine})
    assert 0.2 - distance == pytest.approx(outcome["fitness"].item(), abs=1e-6)


@pytest.mark.parametrize("change", [{"physics_version": 0}, {"WALL_THICKNESS": 0.1}])
def test_load_genomes_warns_about_other_physics(paths, change):
    write_population(paths.population, GENOMES, {"settings": METADATA["settings"] | change})
    with pytest.warns(UserWarning, match="another version of the physics"):
        load_genomes(paths.population)


def test_load_genomes_accepts_subclass_of_robot_task(paths):
    write_population(
        paths.population, GENOMES, {"settings": METADATA["settings"] | {"task": "my.py:MyRobot"}}
    )
    assert load_genomes(paths.population).settings == PHYSICS


def test_load_genomes_rejects_invalid_sources(paths, tmp_path):
    write_population(tmp_path / "dtlz.npz", GENOMES, {"settings": {"task": "dtlz"}})
    write_json(tmp_path / "study.json", {"settings": []})
    (tmp_path / "genomes.json").write_text(json.dumps(GENOMES.tolist()))
    (tmp_path / "utf16.json").write_text(json.dumps(GENOMES.tolist()), "utf-16")
    np.savez(tmp_path / "user.npz", GENOMES)
    paths.population.write_bytes(paths.population.read_bytes()[:-50])
    for name, message in {
        ".": "has no population.npz or digest.json",
        "missing": "No such file",
        "dtlz.npz": "for the task 'dtlz'",
        "study.json": "not a population or a digest",
        "genomes.json": "other JSON is not supported",
        "utf16.json": "other JSON is not supported",
        "user.npz": "not written by wallcross",
        "rep00": "population.npz is corrupt",
    }.items():
        with pytest.raises(WallcrossError, match=message):
            load_genomes(tmp_path / name)
