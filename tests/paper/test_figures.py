from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.reporting.helpers import get_texts
from tests.synthetic_study import create_synthetic_tables
from wallcross.config.replicate import ReplicateSettings
from wallcross.paper.figures.sampling import compute_adjacency, simulate_samples
from wallcross.reporting.drawing import draw_figure

pytestmark = pytest.mark.xdist_group("paper-figures")

CONFIG = {"widths": [0.25, 1], "braking": [100, 1, 2500], "replicates": 4, "generations": 20}


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    return create_synthetic_tables(tmp_path_factory.mktemp("grid"), CONFIG)


def test_figure_3_shows_example_window_of_paper(grid):
    bars = draw_figure(grid, 3).axes[0].patches
    assert [(bar.get_x(), bar.get_x() + bar.get_width()) for bar in bars] == [(0, 100), (37, 62), (47, 72)]


def test_simulate_samples_moves_window_despite_braking():
    samples = simulate_samples(ReplicateSettings(width=0.25, braking=5000))
    assert samples.shape == (5000, 10)
    assert (samples.min(), samples.max(), np.ptp(samples, axis=1).max()) == (0, 99, 24)
    distances = [abs(first - second) for first, second in combinations(samples[0], 2)]
    assert (len(distances), compute_adjacency(samples)[0]) == (45, pytest.approx(np.mean(distances)))


def test_figure_6_shows_replicates_and_correlation_of_each_treatment(grid):
    first_axes, *_, last_axes = draw_figure(grid, "fig6_tiebreaks").axes
    for axes, treatment in (first_axes, "1.0W-1B"), (last_axes, "0.25W-2500B"):
        points = grid.replicates.loc[grid.replicates["treatment"] == treatment, ["tiebreaks", "solved"]]
        assert axes.collections[0].get_offsets().tolist() == points.to_numpy().tolist()
        rho = float(axes.texts[0].get_text().split("=")[1].replace("\N{MINUS SIGN}", "-"))
        assert rho == pytest.approx(stats.spearmanr(points).statistic, abs=0.005)


def test_figure_6_separates_small_counts_and_handles_zero_constant_and_missing_counts(tmp_path):
    tables = create_synthetic_tables(tmp_path, CONFIG | {"widths": 1})
    counts = {"1.0W-1B": [1000, 3500, 10_000, 460_000], "1.0W-100B": [0] * 4, "1.0W-2500B": [np.nan] * 4}
    tiebreaks = [counts[row.treatment][row.replicate] for row in tables.replicates.itertuples()]
    tables.write("replicates", tables.replicates.assign(tiebreaks=tiebreaks))
    varied_axes, zero_axes, missing_axes = draw_figure(tables, 6).axes
    to_axes_fraction = varied_axes.transData + varied_axes.transAxes.inverted()
    positions = to_axes_fraction.transform([(count, 50) for count in (0, 1000, 10_000, 460_000)])[:, 0]
    assert positions[0] > 0
    assert positions[-1] < 1
    assert positions[2] - positions[1] > 0.1  # 0.02 on a linear axis
    assert zero_axes.texts[0].get_text().endswith("undefined")
    assert missing_axes.texts[0].get_text() == "not recorded"


def test_figure_7_names_its_braking_interval_and_measure(grid):
    (axes,) = draw_figure(grid.directory, 7).axes
    assert axes.get_title() == "100B, the study's nearest interval to 500B"
    assert "Eq. 3" in axes.get_ylabel()
    expected = grid.curves.query("treatment == '0.25W-100B' and curve == 'diversity'")
    assert list(axes.lines[1].get_ydata()) == list(expected["mean"])


def test_widths_shows_every_run_with_intervals(grid):
    _, axes = draw_figure(grid, "widths").axes
    groups = [grid.replicates[grid.replicates["width"] == width] for width in (1.0, 0.25)]
    assert list(axes.collections[0].get_offsets()[:, 1]) == list(pd.concat(groups)["crossed"])
    for container, column in zip(axes.containers, ("crossed", "retest_crossed"), strict=True):
        actual = [segment[:, 1] for segment in container.lines[2][0].get_segments()]
        expected = [stats.ttest_1samp(group[column], 0).confidence_interval(0.95) for group in groups]
        np.testing.assert_allclose(actual, expected)


def test_widths_brackets_only_significant_pairs(tmp_path):
    tables = create_synthetic_tables(tmp_path, CONFIG | {"widths": [0.25, 0.5, 1], "braking": 1})
    tests = tables["ranksum_widths"].assign(outcome="not_significant", p_holm=0.012)
    tables.write("ranksum_widths", tests)
    bracket_axes, _ = draw_figure(tables, "widths").axes
    assert (len(bracket_axes.lines), bracket_axes.texts[0].get_text()) == (
        0,
        "No two widths differ significantly",
    )

    tests.loc[(tests["first"] == 0.25) & (tests["second"] == 0.5), "outcome"] = "significant"
    tables.write("ranksum_widths", tests)
    bracket_axes, _ = draw_figure(tables, "widths").axes
    assert [list(line.get_xdata()) for line in bracket_axes.lines] == [[1, 1, 2, 2]]
    assert bracket_axes.texts[0].get_text() == "p = 0.012"


def test_draw_figure_draws_readings_where_its_table_exists(tmp_path):
    tables = create_synthetic_tables(tmp_path, CONFIG | {"widths": 1, "braking": 1})
    runs = {
        "treatment": "1.0W-1B",
        "reading": ["default", "torque_limit: both"] * 2,
        "crossed": [90, 55, 94, 57],
    }
    tables.write("reading_runs", pd.DataFrame(runs))
    (axes,) = draw_figure(tables.directory, "readings").axes
    assert list(axes.collections[0].get_offsets()[:, 0]) == [90, 94, 55, 57]
    assert {"1.0W-1B", "default", "torque_limit: both"} <= set(get_texts(axes))
