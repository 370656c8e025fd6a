import pytest

from tests.reporting.helpers import get_texts
from tests.synthetic_study import create_synthetic_tables
from wallcross.reporting.drawing import draw_figure

pytestmark = pytest.mark.xdist_group("robot-figures")


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    config = {"widths": [0.25, 1], "braking": [100, 1, 2500], "replicates": 3, "generations": 20}
    return create_synthetic_tables(tmp_path_factory.mktemp("grid"), config)


def test_performance_groups_by_width_with_braking_increasing_upward(grid):
    rank_axes, crossed_axes, *_ = draw_figure(grid, "fig5").axes
    treatments = [f"{width}W-{braking}B" for width in (1.0, 0.25) for braking in (2500, 100, 1)]
    for axes, column in (rank_axes, "mean_rank"), (crossed_axes, "crossed"):
        expected = [list(grid.heights[column][grid.heights["treatment"] == name]) for name in treatments]
        assert axes.yaxis_inverted()
        assert axes.collections[0].get_array().tolist() == expected
    assert [label.get_text() for label in rank_axes.get_yticklabels()] == ["2500B", "100B", "1B"] * 2
    assert "1.0W\n(one experiment)" in get_texts(crossed_axes)


def test_performance_labels_rank_scale_as_mean(grid):
    *_, rank_bar, crossed_bar = draw_figure(grid, 5).axes
    assert (rank_bar.get_xlim(), crossed_bar.get_xlim()) == ((0, 4), (0, 1))
    assert [label.get_text() for label in rank_bar.get_xticklabels()] == list("01234")
    assert rank_bar.get_xlabel().startswith("Mean")
    assert rank_bar.get_xlabel().endswith("4 reached target")


def test_learning_has_panel_per_treatment_with_equal_limits(grid):
    panels = draw_figure(grid, "learning").axes
    treatments = [f"{width}W-{braking}B" for width in (1.0, 0.25) for braking in (1, 100, 2500)]
    fitness = grid.learning.query("curve == 'fitness'")
    for axes, treatment in zip(panels, treatments, strict=True):
        (line,) = axes.lines
        assert list(line.get_ydata()) == list(fitness["mean"][fitness["treatment"] == treatment])
        assert len(axes.collections[0].get_segments()) == 2  # the other treatments of its width
    ((lower_limit, upper_limit),) = {axes.get_ylim() for axes in panels}
    assert lower_limit < fitness["mean"].min() < fitness["mean"].max() < upper_limit
