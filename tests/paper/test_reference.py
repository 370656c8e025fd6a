"""Every `wallcross reference` action on a minimal paper. It evolves real robots, to check bit-identity."""

import json
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest
from llvmlite.binding import get_host_cpu_name

from tests.synthetic_study import create_synthetic_study
from wallcross.cli import main
from wallcross.config.files import read_config
from wallcross.engines import PHYSICS_VERSIONS, ode_setup
from wallcross.paper import crosscheck
from wallcross.paper.reference import execution, outputs, studies
from wallcross.paper.reference.execution import find_replicate
from wallcross.paper.reference.importing import import_replicates, load_validated_plan
from wallcross.paper.reference.studies import PAPER, READINGS
from wallcross.reporting.drawing import write_figure
from wallcross.reporting.html.provenance import build_cost_table
from wallcross.storage.files import write_json
from wallcross.storage.paths import StudyPaths
from wallcross.storage.progress import Progress

pytestmark = pytest.mark.xdist_group("reference")

REPOSITORY = Path(__file__).parents[2]
REFERENCE = Path("results/reference")
MINIMAL_CONFIG = {
    "widths": [1.0],
    "braking": [1],
    "replicates": 3,
    "generations": 3,
    "population": 3,
    "pool_size": 2,
}
MINIMAL_CONFIG |= {"figure_dpi": 50, "replays": 0, "retest_runs": 1}  # only to save time
PROGRESS = Progress(3, 90, 12.0, None, False, 0.0, 3.0, "node", 1)


def write_config(**changes):
    Path("config/config.yaml").write_text(json.dumps(MINIMAL_CONFIG | changes))


def read_files(directory=REFERENCE):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def create_source_study(*config_files, **changes):
    return StudyPaths(create_synthetic_study(Path(), read_config(config_files, []) | changes))


def import_paper(source):
    return import_replicates(PAPER, load_validated_plan(PAPER), source)


@pytest.fixture(scope="module")
def published_repository(tmp_path_factory):
    """A repository as cloned: one batch of reference results, without the study that produced it."""
    root = tmp_path_factory.mktemp("published")
    assert main(["init", str(root)]) == 0
    with chdir(root):
        write_config()
        assert main(["reference", "extend", "--cores", "1"]) == 0
        shutil.rmtree("results/paper")
        shutil.rmtree(".snakemake")
    return root


@pytest.fixture
def clone(published_repository, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(published_repository, tmp_path / "clone"))


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A project with the shipped config and no results."""
    monkeypatch.chdir(tmp_path)
    assert main(["init", "."]) == 0


@pytest.fixture
def run_rejected(capsys):
    """Runs an action that must fail and leave the reference results unchanged. Returns its stderr."""

    def run(*arguments):
        previous_files = read_files()
        assert main(["reference", *arguments]) == 1
        assert read_files() == previous_files
        return capsys.readouterr().err

    return run


def test_redraw_regenerates_identical_files_without_engines(clone):
    previous_files = read_files()
    shutil.rmtree(REFERENCE / "figures")
    for table in REFERENCE.glob("tables/*"):
        if "crosscheck" not in table.name:
            table.unlink()
    program = (
        "import sys; sys.modules['ode'] = sys.modules['wallcross.engines.native'] = None;"
        "from wallcross.cli import main; sys.exit(main(['reference', 'redraw']))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    assert read_files() == previous_files
    assert b"core-seconds" in Path("results/reference.html").read_bytes()
    assert len(pd.read_csv(REFERENCE / "tables/crosscheck.csv")) == 10


@pytest.mark.parametrize("arguments", [["redraw"], ["rerun", "1.0W-1B/rep00"]])
def test_action_in_project_without_results_advises_clone(project, run_rejected, arguments):
    assert "not in its package: run this command in the root of a clone" in run_rejected(*arguments)


def test_extend_evolves_only_missing_replicates(clone, monkeypatch, caplog):
    monkeypatch.setattr(outputs, "write_figure", lambda *_: None)
    monkeypatch.setattr(ode_setup, "is_installed", lambda: False)
    monkeypatch.setattr(outputs, "reuse_crosscheck", lambda *_: False)
    crosscheck_text = (REFERENCE / "tables/crosscheck.csv").read_text()
    assert main(["reference", "extend", "--cores", "1"]) == 0
    assert [path.parent.name for path in Path("results").rglob("population.npz")] == ["rep01"]
    assert list(pd.read_csv(REFERENCE / "tables/replicates.csv")["replicate"]) == [0, 1]
    cost = pd.read_csv(REFERENCE / "cost.csv")
    assert list(cost["cpu_seconds"] > 0) == [True, True]
    assert list(cost["processor"]) == [get_host_cpu_name()] * 2
    assert list(cost["device"]) == ["cpu", "cpu"]
    assert (REFERENCE / "tables/crosscheck.csv").read_text() == crosscheck_text
    assert "PyODE is not installed" in caplog.text


def test_add_records_machine_of_evolution_job_or_empty_cells(project):
    write_config()
    source = create_source_study()
    for index, machine in enumerate([{"processor": "elsewhere", "device": "cuda"}, None]):
        progress = PROGRESS._replace(machine=machine)._asdict()
        stored_fields = {name: value for name, value in progress.items() if name != "machine" or machine}
        write_json(source.get_replicate_paths("1.0W-1B", index).progress, stored_fields)
    import_paper(source)
    cost = pd.read_csv(REFERENCE / "cost.csv", dtype=str, keep_default_na=False)
    assert list(cost["cpu_seconds"]) == ["12.0", "12.0", ""]
    assert list(cost["processor"]) == ["elsewhere", "", ""]
    assert list(cost["device"]) == ["cuda", "cpu", ""]


def test_add_reads_cost_table_without_device_column_as_cpu(project):
    write_config()
    import_paper(create_source_study(replicates=1))
    header = "treatment,replicate,cpu_seconds,processor,python,numpy,numba,llvmlite,snakemake"
    row = "1.0W-1B,0,529.3,znver3,3.15.1,2.5.5,0.68.1,0.50.0,9.27.2"
    (REFERENCE / "cost.csv").write_text(f"{header}\n{row}\n")
    import_paper(StudyPaths(Path("results/paper")))
    assert (REFERENCE / "cost.csv").read_text().splitlines() == [f"{header},device", f"{row},cpu"]


def test_extend_passes_replicate_count_and_device_to_snakemake(project, monkeypatch, run_rejected):
    commands = []

    def fail_command(command):
        commands.append(" ".join(command))
        return subprocess.CompletedProcess(command, 1)

    monkeypatch.setattr(execution.subprocess, "run", fail_command)
    assert "Run the same command" in run_rejected(
        "extend", "--replicates", "20", "--device", "cuda", "-c", "16"
    )
    (command,) = commands
    assert command.endswith("snakemake replicates --config replicates=20 device=cuda --cores 16")


@pytest.mark.parametrize("replicate_count", ["0", "1", "4"])
def test_extend_rejects_replicate_count_out_of_range(clone, run_rejected, replicate_count):
    assert f"must be from 2 to 3; got {replicate_count}." in run_rejected(
        "extend", "--replicates", replicate_count
    )


def test_extend_copies_no_digest_over_run_with_different_settings(clone, run_rejected):
    arguments_with_other_seed = [
        "results/paper/1.0W-1B/rep00/history.csv",
        "--cores",
        "1",
        "--config",
        "seed=1",
    ]
    subprocess.run([sys.executable, "-m", "snakemake", *arguments_with_other_seed], check=True)
    run_rejected("extend")
    assert not list(Path("results/paper").rglob("digest.json"))


def test_add_reuses_crosscheck_of_same_sample(clone, monkeypatch):
    monkeypatch.setattr(outputs, "write_figure", lambda *_: None)
    monkeypatch.setattr(crosscheck, "compare_engines", None)
    previous_files = read_files()
    shutil.copytree(REFERENCE, "results/paper")
    (REFERENCE / "tables/crosscheck.csv.json").unlink()
    assert main(["reference", "add", "paper"]) == 0
    assert read_files() == previous_files


def test_rerun_confirms_digest_or_names_differing_section(clone, capsys, run_rejected):
    path = REFERENCE / "1.0W-1B/rep00/digest.json"
    digest = json.loads(path.read_text())
    assert main(["reference", "rerun", "1.0W-1B/rep00"]) == 0
    assert digest["population_hash"] in capsys.readouterr().out
    digest["summary"]["tiebreaks"] += 1
    path.write_text(json.dumps(digest))
    assert "differs in summary." in run_rejected("rerun", str(path))
    assert "Did you mean 1.0W-1B/rep00?" in run_rejected("rerun", "1.0W-1B/rep0")


def test_rerun_and_extend_reject_different_physics_version(clone, monkeypatch, run_rejected):
    monkeypatch.setitem(PHYSICS_VERSIONS, "native", 999)
    for arguments in ["rerun", "1.0W-1B/rep00"], ["extend"]:
        assert "physics_version was" in run_rejected(*arguments)


def test_replay_accepts_reference_replicate(clone):
    assert main(["replay", str(REFERENCE / "1.0W-1B/rep00"), "-o", "walk.csv"]) == 0
    assert len(pd.read_csv("walk.csv")) > 1


def test_status_does_not_default_to_reference_study(clone, capsys):
    assert main(["status"]) == main(["status", "reference"]) == 0
    first, second = capsys.readouterr().out.split("Study ")[1:]
    assert "3 waiting" in first and "1 done" in second


@pytest.mark.parametrize(
    "arguments", [["--config", "study=Reference"], ["--forceall", "results/reference/tables/claims.csv"]]
)
def test_snakemake_cannot_overwrite_reference_results(clone, arguments):
    previous_files = read_files()
    process = subprocess.run(
        [sys.executable, "-m", "snakemake", "-c1", *arguments], capture_output=True, text=True
    )
    assert process.returncode != 0
    assert "wallcross: " in process.stderr
    assert read_files() == previous_files


def test_incomplete_batch_is_excluded_until_extend_completes_it(project, monkeypatch, capsys):
    monkeypatch.setattr(outputs, "write_figure", lambda *_: None)
    monkeypatch.setattr(outputs, "render_report", lambda tables, *_: build_cost_table(tables).to_csv())
    write_config(braking=[1, 2], replicates=2, crosscheck_genomes=0)
    source = create_source_study()
    source.get_replicate_paths("1.0W-2B", 1).digest.unlink()
    for name, index in ("1.0W-1B", 0), ("1.0W-2B", 0), ("1.0W-1B", 1):
        write_json(source.get_replicate_paths(name, index).progress, PROGRESS._asdict())
    config_reader = Mock(wraps=read_config)
    monkeypatch.setattr(studies, "read_config", config_reader)
    assert main(["reference", "add", "paper"]) == 0
    assert config_reader.call_count == 1
    assert "until their batch is complete: 1." in capsys.readouterr().out
    assert list(pd.read_csv(REFERENCE / "tables/replicates.csv")["replicate"]) == [0, 0]
    assert "24.0 core-seconds\n" in Path("results/reference.html").read_text()

    assert find_replicate("1.0W-1B/rep01").paths.digest.exists()

    shutil.rmtree(source.path)
    source.get_replicate_paths("1.0W-1B", 1).logs.mkdir(parents=True)  # as if it had also started here
    assert main(["reference", "extend", "--cores", "1"]) == 0
    assert list(Path("results").rglob("population.npz")) == [
        source.get_replicate_paths("1.0W-2B", 1).population
    ]
    assert list(pd.read_csv(REFERENCE / "tables/replicates.csv")["replicate"]) == [0, 1, 0, 1]
    assert list(pd.read_csv(REFERENCE / "cost.csv")["cpu_seconds"] == 12) == [True, True, True, False]


def test_import_replicates_counts_batches_up_to_first_missing_replicate(project, run_rejected):
    write_config(braking=[1, 2])
    source = create_source_study()
    source.get_replicate_paths("1.0W-2B", 1).digest.unlink()
    assert import_paper(source) == 1
    pending_replicates = PAPER.get_pending_replicates(PAPER.load_planned_study())
    assert sorted(map(str, pending_replicates)) == ["1.0W-1B/rep01", "1.0W-1B/rep02", "1.0W-2B/rep02"]
    assert "launch" not in json.loads(PAPER.paths.manifest.read_text())  # it holds a host name

    shutil.rmtree(REFERENCE)
    source.get_replicate_paths("1.0W-2B", 0).digest.unlink()
    assert "1 of 2 treatments lack their first replicate, such as 1.0W-2B/rep00" in run_rejected(
        "add", "paper"
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 1}, "has seed=1, but the config has seed=0"),
        ({"generations": 2}, "has generations=2"),
        ({"validation_engine": "ode"}, "has validation_engine=ode"),
        ({"snapshot_interval": 1}, "has snapshot_interval=1"),
        ({"braking": [2]}, "differ in their treatments, such as 1.0W-1B"),
        ({}, "differs from the stored"),
    ],
)
def test_add_rejects_study_with_different_settings_or_results(clone, run_rejected, changes, message):
    create_source_study(study="other", **changes)
    assert message in run_rejected("add", "other")


def test_add_rejects_config_that_differs_from_stored_settings(clone, run_rejected):
    write_config(braking=[2])
    create_source_study()
    assert "differ in their treatments" in run_rejected("add", "paper")


def test_add_compares_each_model_variant_with_default(project, monkeypatch):
    def write_only_variant_figure(tables, name):
        if name == "readings":
            write_figure(tables, name)

    monkeypatch.setattr(outputs, "write_figure", write_only_variant_figure)
    monkeypatch.setattr(outputs, "render_report", lambda *_: "")
    write_config(widths=[0.1, 0.5, 1.0], braking=[1, 100, 5000], replicates=2, crosscheck_genomes=0)
    assert import_paper(create_source_study()) == 2
    # The variants define their own windows, so the config must not also set a grid.
    config = {key: value for key, value in MINIMAL_CONFIG.items() if key not in ("widths", "braking")}
    Path("config/config.yaml").write_text(json.dumps(config))
    create_source_study(*READINGS.config_files, replicates=3)
    assert main(["reference", "add", "readings"]) == 0

    table = pd.read_csv(REFERENCE / "tables/readings.csv")
    assert list(table["treatment"][::4]) == ["1.0W-1B", "0.5W-100B", "0.1W-5000B"]
    readings = ["default", "torque_limit: both", "case_order: selection", "hip_stops: table1"]
    assert (list(table["reading"]), list(table["n"])) == (3 * readings, 3 * [2, 3, 3, 3])
    assert list(table["outcome"].dropna()) == 9 * ["too_small"]
    default_values = pd.read_csv(REFERENCE / "tables/replicates.csv").query("treatment == '0.1W-5000B'")[
        "crossed"
    ]
    variant_values = [
        json.loads(path.read_text())["summary"]["crossed"]
        for path in REFERENCE.glob("readings/0.1W-5000B-torque_both/*/digest.json")
    ]
    assert list(table["crossed"][8:10]) == pytest.approx([default_values.mean(), sum(variant_values) / 3])
    signs = [(a > b) - (a < b) for a in variant_values for b in default_values]
    assert table["rank_biserial"][9] == pytest.approx(sum(signs) / 6)
    assert (REFERENCE / "figures/readings.pdf").exists()


def test_committed_reference_results_are_current_and_under_30_mb(monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    if not PAPER.count_complete_batches():
        pytest.skip("no reference results are stored")
    for reference in PAPER, READINGS:
        load_validated_plan(reference)
    assert sum(map(len, read_files().values())) <= 30e6
