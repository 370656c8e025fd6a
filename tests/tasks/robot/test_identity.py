import ast
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

import pytest

import wallcross.robot
from wallcross.config.replicate import ReplicateSettings
from wallcross.tasks.robot import identity

MODULE_NAMES = ("terrain", "model", "controller", "outcome")  # in import order
# These size or index the engines' arrays, so editing one defines no other model.
MEMORY_LAYOUT_NAMES = {"POSITION", "BODY_STATE_SIZE", "MAX_HIDDEN_UNIT_COUNT", "SUBNETWORK_UNIT_COUNT"}


def parse_module(name):
    return ast.parse(Path(wallcross.robot.__file__).with_name(f"{name}.py").read_text())


def find_changed_values(trees):
    """Return the changed model values when the modules of the robot have the syntax `trees`."""
    with pytest.MonkeyPatch.context() as patch:
        for name, tree in trees.items():
            module = ModuleType(f"wallcross.robot.{name}")
            patch.setitem(sys.modules, module.__name__, module)
            patch.setattr(wallcross.robot, name, module)
            exec(compile(tree, name, "exec"), vars(module))
        edited = importlib.util.module_from_spec(identity.__spec__)
        identity.__spec__.loader.exec_module(edited)
        return edited.get_changed_model_values()


def test_model_has_released_values():
    assert identity.get_physics_parameters("native") == {"physics_version": 1}


@pytest.mark.parametrize("module_name", MODULE_NAMES)
def test_editing_any_module_level_number_changes_identity(module_name):
    trees = {name: parse_module(name) for name in MODULE_NAMES}
    assert find_changed_values(trees) == {}
    undetected, detected_count = [], 0
    for statement in trees[module_name].body:
        if not isinstance(statement, ast.Assign | ast.AnnAssign):
            continue
        source = ast.unparse(statement)
        if any(name in source.partition("=")[0] for name in MEMORY_LAYOUT_NAMES):
            continue
        for node in ast.walk(statement.value):
            if isinstance(node, ast.Constant) and type(node.value) in (int, float):
                original = node.value
                node.value = original + 1 if isinstance(original, int) else original * 1.01 + 0.001
                try:
                    if find_changed_values(trees):
                        detected_count += 1
                    else:
                        undetected.append(f"{original} in {source}")
                except IndexError, ValueError:  # an inconsistent model, which cannot produce results
                    pass
                node.value = original
    assert undetected == [] and detected_count > 0


def test_added_constant_leaves_identity_unchanged():
    trees = {name: parse_module(name) for name in MODULE_NAMES}
    trees["terrain"].body += ast.parse("SLOPE = 0.0").body
    assert find_changed_values(trees) == {}


def test_matches_current_physics_detects_changed_value(monkeypatch):
    released = ReplicateSettings().get_result_parameters()
    assert identity.matches_current_physics(released)
    monkeypatch.setattr(identity.terrain, "GRAVITY", 9.81)
    edited = ReplicateSettings().get_result_parameters()
    assert edited == released | {"GRAVITY": 9.81}
    assert identity.matches_current_physics(edited) and not identity.matches_current_physics(released)
