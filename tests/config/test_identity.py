"""Whether a stored result is current, across versions of wallcross that add settings or change defaults."""

import json
from pathlib import Path
from typing import Annotated

import pytest

from wallcross.config.fields import HistoricalDefault, get_historical_default
from wallcross.config.identity import find_conflicts
from wallcross.config.manifest import Invocation, read_study, validate_launch, write_study
from wallcross.config.registry import DEFAULT_TASK
from wallcross.config.study import StudySettings, get_historical_defaults, load_stored_study, load_study
from wallcross.errors import WallcrossError
from wallcross.robot import terrain
from wallcross.storage.files import CorruptFileError
from wallcross.tasks.constraints import Constraints, ConstraintsSettings

STORED_STUDY = Path(__file__).parents[1] / "fixtures/stored_study"
PLUGIN_SOURCE = "from wallcross.evolution.samplers import AllCases\nclass Custom(AllCases): pass\n"


class SettingsWithNewField(ConstraintsSettings):
    noise: float = 0.0


class SettingsWithChangedDefault(ConstraintsSettings):
    noise: Annotated[float, HistoricalDefault(0.0)] = 0.5


def create_study(**config):
    return load_study({"task": "constraints", "treatments": {"a": None}} | config)


def create_metadata(**config):
    return json.loads(json.dumps({"settings": create_study(**config).treatments["a"].result_parameters}))


@pytest.fixture(params=["all", "custom.py:Custom"])
def sampler(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("custom.py").write_text(PLUGIN_SOURCE)
    return request.param


def test_historical_defaults_are_pinned():
    """If a default changes, annotate its field with `HistoricalDefault`. Only ever add to the pinned file."""
    study_defaults = {
        name: get_historical_default(field) for name, field in StudySettings.model_fields.items()
    }
    actual = {"study": study_defaults, "replicate": get_historical_defaults(DEFAULT_TASK)}
    assert actual == json.loads(Path(__file__).with_name("historical_defaults.json").read_text())


def test_result_parameters_equal_those_of_stored_study():
    metadata = json.loads((STORED_STUDY / "0.25W-2B/rep00/digest.json").read_text())
    assert read_study(STORED_STUDY).treatments["0.25W-2B"].result_parameters == metadata["settings"]


def test_new_setting_conflicts_only_when_it_differs_from_default(sampler, monkeypatch):
    metadata = create_metadata(sampler=sampler)
    monkeypatch.setattr(Constraints, "settings_type", SettingsWithNewField)
    treatment = create_study(sampler=sampler).treatments["a"]
    assert treatment.result_parameters["noise"] == 0
    assert find_conflicts(metadata, treatment) == []
    changed = create_study(sampler=sampler, noise=0.1).treatments["a"]
    assert find_conflicts(metadata, changed) == ["noise was 0.0 and is now 0.1"]


def test_changed_default_does_not_reinterpret_stored_files(sampler, monkeypatch):
    metadata, study_metadata = create_metadata(sampler=sampler), create_study(sampler=sampler).to_metadata()
    monkeypatch.setattr(Constraints, "settings_type", SettingsWithChangedDefault)
    treatment = create_study(sampler=sampler).treatments["a"]
    assert find_conflicts(metadata, treatment) == ["noise was 0.0 and is now 0.5"]
    assert find_conflicts(metadata, load_stored_study(study_metadata).treatments["a"]) == []


@pytest.mark.parametrize(
    ("stored", "current", "expected"),
    [
        ({"selector": "tournament"}, {}, "selector was tournament and is now pooled"),
        ({"stop_at_solution": True}, {}, "stop_at_solution was True and is now False"),
        ({}, {"stop_at_solution": True}, "stop_at_solution was False and is now True"),
        ({"sampler": "linear"}, {"sampler": "linear", "budget": 9}, "budget was None and is now 9"),
    ],
)
def test_find_conflicts_names_changed_setting(stored, current, expected):
    assert find_conflicts(create_metadata(**stored), create_study(**current).treatments["a"]) == [expected]


def test_validate_launch_rejects_plugin_edited_after_launch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("custom.py").write_text(PLUGIN_SOURCE)
    study = create_study(treatments={"a": {"sampler": "custom.py:Custom"}, "b": None})
    write_study("results", study, Invocation.create(restart=False))
    validate_launch("results")
    Path("custom.py").write_text(PLUGIN_SOURCE + "LIMIT = 1\n")
    validate_launch("results", "b")
    with pytest.raises(WallcrossError, match=r"Treatment a changed after .* launched: sampler_code was"):
        validate_launch("results")


def test_validate_launch_rejects_model_edited_after_launch(tmp_path, monkeypatch):
    write_study(tmp_path, create_study(task="robot", device="cuda"), Invocation.create(restart=False))
    assert read_study(tmp_path).settings.device == "cuda"
    monkeypatch.setattr(terrain, "WALL_THICKNESS", 0.1)
    with pytest.raises(WallcrossError, match=r"WALL_THICKNESS was the released value and is now 0\.1"):
        validate_launch(tmp_path, "a")


def test_read_study_rejects_manifest_without_settings(tmp_path):
    (tmp_path / "study.json").write_text('{"format": 1}')
    with pytest.raises(CorruptFileError, match="has no settings"):
        read_study(tmp_path)
