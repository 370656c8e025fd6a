import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from wallcross.config.reference import build_schema, generate_files
from wallcross.config.replicate import ReplicateSettings
from wallcross.config.study import StudySettings

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def validator():
    schema = build_schema()
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_generated_files_are_up_to_date():
    for path, expected in generate_files(ROOT).items():
        assert path.read_text("utf-8") == expected, "Run `python -m wallcross.config.reference`."


def test_reference_lists_every_setting_with_its_default():
    rows = re.findall(
        r"(?m)^\| `(\w+)` \| `([^`]*)` \| [^|]+ \|", (ROOT / "docs/settings.md").read_text("utf-8")
    )
    listed = {
        name: yaml.safe_load(default) for name, default in reversed(rows)
    }  # the study's braking is first
    assert listed == ReplicateSettings().model_dump() | StudySettings().model_dump()


def test_schema_accepts_shipped_configs_and_plugin_settings(validator):
    for path in ROOT.glob("config/*.yaml"):
        validator.validate(yaml.safe_load(path.read_text()))
    validator.validate({"task": "polynomial.py:Polynomial", "points": 30})


@pytest.mark.parametrize(
    "config",
    [
        {"replicate": 2},
        {"generations": 0},
        {"budget": 0},
        {"widths": [2]},
        {"engine": "mujoco"},
        {"selector": "lexcase"},
        {"treatments": {"a": {"fuzz": -1}}},
    ],
    ids=str,
)
def test_schema_rejects_invalid_config(validator, config):
    assert not validator.is_valid(config)
