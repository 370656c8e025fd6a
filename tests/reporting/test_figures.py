import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

from tests.reporting.helpers import find_by_gid, get_texts
from tests.synthetic_study import create_synthetic_tables
from wallcross.errors import WallcrossError
from wallcross.reporting.drawing import draw_figure, write_figure
from wallcross.reporting.figures.comparison import draw_comparison
from wallcross.reporting.figures.panels import format_row_title
from wallcross.reporting.figures.style import create_line_styles

pytestmark = pytest.mark.xdist_group("figures")


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    config = {"widths": [0.25, 1], "braking": [100, 1, 2500], "replicates": 3, "generations": 20}
    return create_synthetic_tables(tmp_path_factory.mktemp("grid"), config)


def test_comparison_draws_each_mean_with_its_95_percent_interval(grid):
    sample = grid.replicates.query("treatment == '0.25W-2500B'")["crossed"]
    low, high = stats.ttest_1samp(sample, 0).confidence_interval(0.95)
    line = find_by_gid(draw_figure(grid, "comparison").axes[1], "mean")[-1]
    assert list(line.get_xdata()) == pytest.approx([low, sample.mean(), high])


def test_comparison_omits_mean_of_sample_with_infinite_value():
    replicates = pd.DataFrame({"treatment": list("aaabbb"), "fitness": [1, 2, -np.inf, 3, 5, np.nan]})
    figure = draw_comparison(replicates, {"": {"a": "a", "b": "b"}}, "fitness", "Fitness")
    assert [line.get_xdata()[1] for line in find_by_gid(figure, "mean")] == [4]


def test_comparison_shades_range_of_full_width_means_in_every_panel(grid):
    means = grid.replicates.query("width == 1").groupby("braking")["crossed"].mean()
    figure = draw_figure(grid, "comparison")
    assert [axes.get_title() for axes in figure.axes] == ["1.0W (one experiment)", "0.25W"]
    for axes in figure.axes:
        (band,) = find_by_gid(axes, "noise_floor")
        assert tuple(band.get_bbox().intervalx) == pytest.approx((means.min(), means.max()))


@pytest.mark.parametrize(("replicate_count", "has_quartiles"), [(4, False), (5, True)])
def test_draw_figure_shows_quartiles_from_five_replicates(tmp_path, replicate_count, has_quartiles):
    config = {"widths": 1, "braking": 1, "replicates": replicate_count, "generations": 2}
    tables = create_synthetic_tables(tmp_path, config)
    assert len(draw_figure(tables, 7).axes[0].collections) == has_quartiles
    (axes,) = draw_figure(tables, "comparison").axes
    (box,) = axes.patches  # a single 1.0W treatment has no noise floor
    assert np.isfinite(box.get_path().vertices).all() == has_quartiles
    assert axes.get_title() == "1.0W"
    assert f"{replicate_count} replicates" in draw_figure(tables, 5).axes[0].get_title("left")


def test_draw_figure_rejects_unknown_name_and_lists_figures(grid):
    for name in 9, "readings":
        with pytest.raises(WallcrossError, match=r"no figure .*fig5_performance"):
            draw_figure(grid, name)


def test_draw_figure_handles_one_replicate_of_one_generation(tmp_path):
    config = {"widths": 0.9, "braking": 7, "replicates": 1, "generations": 1, "sample_size": 1}
    tables = create_synthetic_tables(tmp_path, config)
    for name in 3, 4, 5, 6, 7, "widths", "comparison", "learning", "curves":
        figure = draw_figure(tables, name)
        assert figure._repr_png_().startswith(b"\x89PNG")
        assert any(text.splitlines()[0] == "0.9W" for text in get_texts(figure))


def test_write_figure_is_reproducible_and_stores_format_version(grid):
    def write_and_read():
        write_figure(grid, "fig3_windows")
        return [(grid.directory / f"figures/fig3_windows.{suffix}").read_bytes() for suffix in ("png", "pdf")]

    assert write_and_read() == write_and_read()
    with Image.open(grid.directory / "figures/fig3_windows.png") as image:
        assert image.width == 7 * 200
        assert '"format": 1' in image.text["Comment"]


def test_curves_has_panel_per_comparison_group_and_logarithmic_axis(tmp_path):
    cross = {"objectives": [5, 25], "selector": ["epsilon", "nsga2"]}
    analysis = {"compare_within": "objectives", "curve": "convergence", "measure": "final_convergence"}
    config = {"task": "dtlz", "sampler": "all", "cross": cross, "replicates": 4, "generations": 30}
    tables = create_synthetic_tables(tmp_path, config | analysis)
    figure = draw_figure(tables, "curves")
    assert [(axes.get_title(), axes.get_yscale(), len(axes.lines)) for axes in figure.axes] == [
        ("objectives: 5", "log", 2),
        ("objectives: 25", "log", 2),
    ]
    assert get_texts(figure.legends[0]) == ["4 replicates", "epsilon", "nsga2"]
    assert figure.get_supylabel() == "Distance from the true front (median)"
    points = draw_figure(tables, "comparison").axes[1].collections[0].get_offsets()[:, 0]
    assert list(points) == list(tables.replicates.query("objectives == 25")["final_convergence"])
    assert len(tables.ranksum_treatments) == 2


def test_curves_uses_small_multiples_for_six_treatments(tmp_path):
    config = {"task": "constraints", "sampler": "all", "replicates": 1, "generations": 5}
    tables = create_synthetic_tables(tmp_path, config | {"treatments": {name: {} for name in "abcdef"}})
    panels = draw_figure(tables, "curves").axes
    assert [(axes.get_title(), len(axes.lines)) for axes in panels] == [(name, 1) for name in "abcdef"]


def test_draw_figure_escapes_mathtext_in_labels(tmp_path):
    treatments = {"_hidden": {"options": {"note": r"$\nonsense^$"}}, "b": {}}
    config = {"treatments": treatments, "compare_within": "options", "replicates": 1, "generations": 2}
    tables = create_synthetic_tables(tmp_path, config)
    for name in "performance", "comparison", "curves", "learning":
        figure = draw_figure(tables, name)
        figure.draw_without_rendering()
        assert any("_hidden" in text.splitlines() for text in get_texts(figure))
        assert any("nonsense" in text for text in get_texts(figure))


@pytest.mark.parametrize(
    ("title", "expected_lines"),
    [
        ("data: d_enh.txt", ["data: d_enh.txt"]),
        ("data: d_airfoil.txt", ["data:", "d_airfoil.txt"]),
        ("data: data/airfoil.xlsx", ["data: data/", "airfoil.xlsx"]),
        ("problem: replace_space_with_newline", ["problem:", "replace_space_", "with_newline"]),
        ("abcdefghijklmnopqrstuvwxyz", ["abcdefghijklmnop", "qrstuvwxyz"]),
        ("1.0W (one experiment)", ["1.0W", "(one experiment)"]),
    ],
)
def test_format_row_title_breaks_only_long_words_and_prefers_separators(title, expected_lines):
    assert format_row_title(title).splitlines() == expected_lines


def test_create_line_styles_returns_28_distinct_styles():
    assert len({str(style) for style in create_line_styles(28)}) == 28
