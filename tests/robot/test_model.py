import math

import numpy as np
import pytest

from wallcross.errors import WallcrossError
from wallcross.robot.controller import get_active_gene_indices
from wallcross.robot.model import NUMERIC_SETTINGS, POSITION, Model, create_model


@pytest.mark.parametrize("setting", NUMERIC_SETTINGS, ids=lambda setting: setting.name)
def test_model_rejects_invalid_value_by_name(setting):
    values = [-1, setting.metadata["maximum"] + 1, math.nan, math.inf, "1", None, True]
    for value in values + ([1.5, 0] if setting.type is int else []):
        with pytest.raises(WallcrossError, match=f"^{setting.name} must be"):
            Model(**{setting.name: value})


@pytest.mark.parametrize("settings", [{"wall_distance": 0.2}, {"wall_thickness": 1.6}, {"limb_length": 0.7}])
def test_model_rejects_wall_that_overlaps_robot(settings):
    ((name, value),) = settings.items()
    with pytest.raises(WallcrossError, match=f"{name} {value} .*must be beyond"):
        Model(**settings)


def test_create_model_rejects_unknown_name():
    with pytest.raises(WallcrossError, match=r"gravty is not a setting.*gravity"):
        create_model(gravty=2)


def test_repr_is_released_text_plus_changed_settings():
    assert repr(Model(friction=2)) == "Model(torque_limit='upper', hip_stops='authors')"
    assert repr(Model(gravity=np.int8(2), hidden_units=3.0)).endswith("gravity=2.0, hidden_units=3)")


def test_cases_are_walls_and_then_turns():
    model = Model(height_count=20, height_step=0.01, wall_distance=1.5, target_distance=3)
    assert model.get_case_indices("wall").tolist() == list(range(20))
    assert model.get_case(19) == pytest.approx((0.19, 1.5, 3, 0))
    turns = [model.get_case(index) for index in model.get_case_indices("turn")]
    assert len(turns) == 100
    assert turns[0] == pytest.approx((0, math.inf, 0, -3))
    assert turns[50] == (0, math.inf, 3, 0)
    assert turns[75] == pytest.approx((0, math.inf, 4.5**0.5, 4.5**0.5))
    with pytest.raises(IndexError):
        model.get_case(120)


def test_initial_state_follows_limb_length():
    thigh, shin = Model(limb_length=0.2).create_initial_state()[1:3, POSITION]
    hip = 0.1, -0.1, 0.3
    assert np.linalg.norm([thigh - hip, shin - hip], axis=1) == pytest.approx([0.1, 0.3])


def test_gene_layout_follows_hidden_units():
    assert (Model().gene_count, Model(hidden_units=2).gene_count) == (396, 76)
    assert get_active_gene_indices(2).tolist() == [*range(8), *range(14, 62)]
