import importlib
import sys
from pathlib import Path

import pytest

from wallcross.pipeline.provenance import AnalysisJob, Provenance

JOB = AnalysisJob("table", ["significance"], ["input.csv", "absent.csv", "./.compiled"], ["output.csv"])


@pytest.fixture
def create_provenance(launch):
    """A function that returns the provenance of a study in which `JOB` has run with the default config."""

    def create(**config):
        replicate = launch(**config)[0]
        return Provenance(replicate.study, replicate.study_paths)

    Path("input.csv").write_text("1")
    assert not create().is_current(JOB)
    with create().record(JOB):
        Path("output.csv").write_text("2")
    return create


def test_job_is_current_despite_timestamps_markers_and_unread_settings(create_provenance):
    for name in ("input.csv", ".compiled"):
        Path(name).touch()
    assert create_provenance(figure_dpi=60, checkpoint_seconds=1, genomes_per_job=2).is_current(JOB)


@pytest.mark.parametrize(
    "config", [{"significance": 0.01}, {"replicates": 1}, {"generations": 7}, {"seed": 1}]
)
def test_job_is_outdated_when_its_settings_change(create_provenance, config):
    assert not create_provenance(**config).is_current(JOB)


@pytest.mark.parametrize(
    "name", ["input.csv", "absent.csv", "output.csv", "results/paper/.provenance/table.json"]
)
def test_job_is_outdated_when_file_content_changes(create_provenance, name):
    Path(name).write_text("3")
    assert not create_provenance().is_current(JOB)


def test_job_is_outdated_when_input_changes_while_it_runs(create_provenance):
    with create_provenance().record(JOB):
        Path("input.csv").write_text("3")
    assert not create_provenance().is_current(JOB)


@pytest.mark.parametrize("name", ["user_analysis.py", "caption.rst"])
def test_job_is_outdated_when_user_file_changes(create_provenance, monkeypatch, tmp_path, name):
    Path("user_analysis.py").write_text("SCALE = 1\n")
    Path("caption.rst").write_text("A caption.")
    monkeypatch.syspath_prepend(tmp_path)
    with create_provenance().record(JOB):
        importlib.import_module("user_analysis")
        Path("caption.rst").read_text()
    del sys.modules["user_analysis"]
    assert create_provenance().is_current(JOB)
    Path(name).write_text("SCALE = 2\n")
    assert not create_provenance().is_current(JOB)
