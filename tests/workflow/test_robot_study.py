"""A robot study run through the workflow, with the paper's sampler and selector."""

import csv
import os

import numpy as np
import pytest

from tests.workflow.project import Project, count_jobs, read_output_files
from wallcross.cli import main
from wallcross.pipeline.in_memory import evolve
from wallcross.storage.digest import read_digest
from wallcross.storage.files import read_json
from wallcross.storage.population import read_population

pytestmark = pytest.mark.xdist_group("robot study")

SMALL_SETTINGS = {"population": 3, "pool_size": 2, "generations": 4}
ROBOT_CONFIG = {
    "study": "trial",
    "widths": 0.25,
    "braking": 2,
    "replicates": 2,
    "snapshot_interval": 3,
    **SMALL_SETTINGS,
}
FIRST_REPLICATE = "results/trial/0.25W-2B/rep00"
CPU_IN_PLACE_OF_GPU = """
from wallcross.engines import devices
from wallcross.pipeline.batch import runner

run_batch = runner.run_batch
runner.run_batch = lambda items, device, cores: run_batch(items, device="cpu", cores=cores)
devices.validate_launcher = devices.count_gpus = lambda: 1
"""


@pytest.fixture(scope="module")
def robot_project(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("robots"), ROBOT_CONFIG)
    assert count_jobs(project.run()) == {"compile": 1, "evolve": 2, "validate": 2, "probe": 2, "digest": 2}
    return project


def test_finished_replicate_has_documented_files(robot_project):
    directory = robot_project.root / FIRST_REPLICATE
    population = read_population(directory / "population.npz")
    assert (population.genomes.shape, population.genomes.dtype) == ((3, 396), np.float64)
    with (directory / "history.csv").open() as file:
        assert [row["generation"] for row in csv.DictReader(file)] == ["0", "1", "2", "3"]
    for table in ("history.csv", "validation.csv"):
        metadata = read_json(directory / f"{table}.json")
        assert (metadata["format"], metadata["settings"]["width"], metadata["settings"]["braking"]) == (
            1,
            0.25,
            2,
        )
    assert (directory / "digest.json").stat().st_size <= 30_000
    assert read_digest(directory / "digest.json")[0].learning["generation"].tolist() == [0, 3, 4]


def test_validation_table_equals_evaluate_output(robot_project, capsys):
    capsys.readouterr()
    assert main(["evaluate", str(robot_project.root / FIRST_REPLICATE)]) == 0
    assert capsys.readouterr().out == (robot_project.root / FIRST_REPLICATE / "validation.csv").read_text()


def test_in_memory_evolution_is_bit_identical(robot_project):
    evolved = evolve("0.25W-2B", 0, progress=False, **SMALL_SETTINGS)
    assert (
        evolved.population.tobytes()
        == read_population(robot_project.root / FIRST_REPLICATE / "population.npz").genomes.tobytes()
    )
    assert (
        evolved.history.to_csv(index=False)
        == (robot_project.root / FIRST_REPLICATE / "history.csv").read_text()
    )


def test_results_are_independent_of_cores_and_genomes_per_job(robot_project, tmp_path):
    split = Project.create(tmp_path, ROBOT_CONFIG)
    assert count_jobs(split.run(cores=2, genomes_per_job=2))["validate_shard"] == 4
    assert read_output_files(split.results / "0.25W-2B") == read_output_files(
        robot_project.results / "0.25W-2B"
    )


def test_changed_validation_engine_reruns_validation_only(robot_project, tmp_path):
    project = robot_project.copy(tmp_path / "ode")
    job_counts = count_jobs(project.run(replicates=1, validation_engine="ODE"))
    assert job_counts == {"compile": 1, "validate": 1, "digest": 1}
    before, after = (
        read_output_files(robot_project.root / FIRST_REPLICATE),
        read_output_files(project.root / FIRST_REPLICATE),
    )
    changed = {name for name in before if before[name] != after[name]}
    assert changed == {"digest.json", "validation.csv", "validation.csv.json", "validation.npz"}
    assert read_digest(project.root / FIRST_REPLICATE / "digest.json")[1]["validation"]["engine"] == "ode"


def test_changed_physics_version_is_rejected_before_any_job(robot_project, tmp_path):
    project = robot_project.copy(tmp_path / "upgraded")
    snakefile = project.root / "Snakefile"
    upgrade = "import wallcross.engines\nwallcross.engines.PHYSICS_VERSIONS['native'] = 999\n"
    snakefile.write_text(upgrade + snakefile.read_text())
    output = project.run(fails=True)
    assert "0.25W-2B/rep00: physics_version was" in output
    assert "is now 999" in output
    assert read_output_files(project.results) == read_output_files(robot_project.results)


def test_batch_job_runs_only_requested_replicates_and_is_bit_identical(robot_project, tmp_path, monkeypatch):
    project = Project.create(tmp_path / "batch", ROBOT_CONFIG | {"device": "cuda"})
    (tmp_path / "sitecustomize.py").write_text(CPU_IN_PLACE_OF_GPU)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    output = project.run(targets=[f"{FIRST_REPLICATE}/digest.json"])
    assert count_jobs(output) == {"run_batch": 1, "batched_digest": 1}
    assert read_output_files(project.root / FIRST_REPLICATE) == read_output_files(
        robot_project.root / FIRST_REPLICATE
    )
    assert not (project.results / "0.25W-2B/rep01").exists()

    treatments = "{native: {}, ode: {engine: ode}}"
    output = project.run(
        "--dry-run", study="mixed", replicates=1, treatments=treatments, validation_engine="ode"
    )
    batched = {"run_batch": 1, "batched_evolve": 1}
    assert count_jobs(output) == batched | {"compile": 1, "evolve": 1, "validate": 2, "probe": 2, "digest": 2}


def test_large_local_cpu_study_uses_batch_job_and_is_bit_identical(robot_project, tmp_path, monkeypatch):
    project = Project.create(tmp_path / "batch", ROBOT_CONFIG)
    (tmp_path / "sitecustomize.py").write_text(
        "from wallcross.pipeline.batch import planning\n"
        "planning.MIN_CPU_BATCH_REPLICATES_PER_CORE = planning.MIN_CPU_BATCH_EPISODES_PER_CORE = 2\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert count_jobs(project.run()) == {"run_batch": 1, "batched_digest": 2}
    assert read_output_files(project.results / "0.25W-2B") == read_output_files(
        robot_project.results / "0.25W-2B"
    )
