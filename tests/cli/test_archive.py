"""`wallcross archive`."""

import json
import shutil
import tarfile
from contextlib import chdir
from pathlib import Path

import pytest

from tests.synthetic_study import create_synthetic_study
from wallcross import load_tables
from wallcross.cli import main
from wallcross.config.manifest import Invocation, write_study
from wallcross.config.study import load_study
from wallcross.pipeline.archive import extract_archive, list_archives
from wallcross.pipeline.digests import load_digests, write_digest
from wallcross.pipeline.evolve import evolve_replicate
from wallcross.pipeline.replicate import list_replicates
from wallcross.pipeline.validate import validate
from wallcross.storage.paths import StudyPaths

pytestmark = pytest.mark.xdist_group("archive")

ROOT = Path(__file__).parents[2]
SOURCE, ARCHIVE = Path("results/trial"), Path("results/archive/trial.tar.xz")
CONFIG = {
    **{"study": "trial", "task": "symbolic_regression", "target": "y", "selector": "tournament"},
    **{"population": 4, "generations": 2, "replicates": 2, "figure_dpi": 50},
    "cross": {"data": ["a.csv", "b.csv"]},
}


@pytest.fixture(scope="module")
def finished_project(tmp_path_factory):
    with chdir(directory := tmp_path_factory.mktemp("project")):
        for name, slope in ("a.csv", 2), ("b.csv", 3):
            Path(name).write_text("x,y\n" + "".join(f"{x},{slope * x}\n" for x in range(20)))
        study = load_study(CONFIG)
        write_study(SOURCE, study, Invocation.create(restart=False))
        for replicate in list_replicates(study, StudyPaths(SOURCE)):
            evolve_replicate(replicate)
            validate(replicate)
            write_digest(replicate)
        assert main(["archive", "store", "trial"]) == 0
    return directory


@pytest.fixture
def project(finished_project, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished_project, tmp_path / "project"))


@pytest.fixture
def run_rejected(capsys):
    def run(*arguments):
        assert main(["archive", *arguments]) == 1
        return capsys.readouterr().err

    return run


def edit_digest(name, section, key):
    path = SOURCE / name / "digest.json"
    digest = json.loads(path.read_text())
    digest[section][key] += 1
    path.write_text(json.dumps(digest))


def test_redraw_writes_tables_and_report_without_study_or_data_files(project):
    expected = json.loads((SOURCE / "b/rep01/digest.json").read_text())["summary"]["best_fitness"]
    shutil.rmtree(SOURCE)
    for name in "a.csv", "b.csv":
        Path(name).unlink()
    assert main(["archive", "redraw"]) == 0
    assert load_tables("results/archive/trial").replicates["best_fitness"][3] == pytest.approx(expected)
    assert "core-seconds" in Path("results/archive/trial/report.html").read_text()
    assert not SOURCE.exists()


def test_store_writes_identical_bytes_without_launch(project):
    expected = ARCHIVE.read_bytes()
    assert main(["archive", "store", str(SOURCE.absolute())]) == 0
    assert ARCHIVE.read_bytes() == expected
    with tarfile.open(ARCHIVE) as archive:
        assert "launch" not in json.load(archive.extractfile("study.json"))


def test_store_accepts_unfinished_study_only_with_replicate_count(project, run_rejected):
    (SOURCE / "a/rep01/digest.json").unlink()
    assert "such as a/rep01. Finish the study, or pass --replicates 1." in run_rejected("store", "trial")
    assert "from 1 to 2; got 0" in run_rejected("store", "trial", "--replicates", "0")
    assert main(["archive", "store", "trial", "--replicates", "1"]) == 0
    assert extract_archive(ARCHIVE, Path("copy")).study.settings.replicates == 1
    assert not Path("copy/b/rep01").exists()


def test_store_rejects_stale_digest_and_robot_study(project, run_rejected):
    edit_digest("a/rep00", "settings", "seed")
    assert "seed was 1 and is now 0" in run_rejected("store", "trial")
    create_synthetic_study(Path(), {"widths": [1], "braking": [1], "replicates": 1, "generations": 2})
    assert "cannot be archived" in run_rejected("store", "paper")


def test_rerun_confirms_replicate_given_only_its_own_data(project, capsys, run_rejected):
    Path("b.csv").unlink()
    assert main(["archive", "rerun", "trial", "a/rep01"]) == 0
    assert "a/rep01 is bit-identical" in capsys.readouterr().out
    assert "b.csv is not a file" in run_rejected("rerun", "trial", "b/rep01")


def test_rerun_names_differing_section_or_changed_data(project, run_rejected):
    edit_digest("a/rep00", "summary", "best_fitness")
    assert main(["archive", "store", "trial"]) == 0
    assert "differs in summary." in run_rejected("rerun", str(ARCHIVE), "a/rep00")
    shutil.copy("b.csv", "a.csv")
    assert "cannot be reproduced: data was table:" in run_rejected("rerun", "trial", "a/rep00")


def test_redraw_rejects_unknown_or_truncated_archive(project, run_rejected):
    assert "Did you mean trial?" in run_rejected("redraw", "trail")
    ARCHIVE.write_bytes(ARCHIVE.read_bytes()[:-500])
    assert "is corrupt" in run_rejected("redraw", "trial")


def test_committed_archives_match_their_manifests_and_total_under_10_mb(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    archives = list_archives()
    assert sum(path.stat().st_size for path in archives.values()) < 10_000_000
    for name, path in archives.items():
        design = extract_archive(path, tmp_path / name)
        assert load_digests(tmp_path / name, design).keys() == design.settings.keys()


def test_redraw_without_archives_advises_clone_or_store(tmp_path, monkeypatch, run_rejected):
    monkeypatch.chdir(tmp_path)
    assert "root of a clone of wallcross, or of a project in which" in run_rejected("redraw")
