import csv
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from tests.synthetic_study import create_synthetic_study, create_synthetic_tables
from wallcross.analysis.aggregation import build_history_curves, build_learning_curves
from wallcross.analysis.columns import list_curve_names, list_measure_names, validate_column_names
from wallcross.analysis.design import Design
from wallcross.analysis.digest import make_digest
from wallcross.analysis.files import write_table
from wallcross.analysis.summary import build_replicate_rows, update_retests
from wallcross.analysis.tables import load_tables
from wallcross.config.study import load_study
from wallcross.errors import WallcrossError
from wallcross.evolution.loop import Evolution
from wallcross.pipeline.digests import load_digests
from wallcross.pipeline.tables import summarise_treatment
from wallcross.tasks.robot.replays import choose_replays

GRID = {"widths": [1, 0.25], "braking": [1, 500], "replicates": 4, "generations": 20}


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    return create_synthetic_tables(tmp_path_factory.mktemp("grid"), GRID)


def test_replicates_has_documented_columns_and_digest_values(grid):
    lines = (grid.directory / "tables/replicates.csv").read_text().splitlines()
    assert lines[0].startswith("width,braking,replicate,solved,crossed,tiebreaks,heights_seen,")
    digest = load_digests(grid.directory, grid.design, ["0.25W-500B"])["0.25W-500B"][3]
    ranks = digest.examples["behaviour"]
    assert lines[-1].startswith(
        f"0.25,500,3,{sum(ranks == 4)},{sum(ranks >= 3)},{digest.summary['tiebreaks']},25,0.25W-500B,0,24,"
    )
    last = grid.replicates.iloc[-1]
    assert (last.low_solved, last.low_crossed) == (sum(ranks[:25] == 4), sum(ranks[:25] >= 3))
    assert (last.high_crossed, ranks[last.highest_solved]) == (sum(ranks[50:] >= 3), 4)
    assert last.mean_diversity == digest.summary["mean_diversity"]
    assert grid.read_metadata("replicates")["settings"]["generations"] == 20


def test_summary_equals_its_treatments_rows_of_replicates(grid):
    summarise_treatment(grid.directory, "1.0W-500B")
    all_lines = (grid.directory / "tables/replicates.csv").read_text().splitlines()
    assert (grid.directory / "1.0W-500B/summary.csv").read_text().splitlines() == all_lines[:1] + all_lines[
        5:9
    ]


def test_heights_and_curves_are_means_over_replicates(grid):
    digests = load_digests(grid.directory, grid.design, ["0.25W-1B"])["0.25W-1B"]
    heights = grid.heights.query("treatment == '0.25W-1B'")
    assert list(heights["mean_rank"]) == list(
        np.mean([digest.examples["behaviour"] for digest in digests], axis=0)
    )
    curve = grid.curves.query("treatment == '0.25W-1B' and curve == 'diversity'")
    assert list(curve["generation"]) == list(range(20))
    assert list(curve["mean"]) == pytest.approx(
        np.mean([digest.curves["diversity"] for digest in digests], axis=0)
    )


def test_widths_are_compared_pooled_over_braking(grid):
    (test,) = grid.ranksum_widths.itertuples()
    assert (test.first, test.second, test.n_first, test.measure) == (1.0, 0.25, 8, "crossed")
    assert len(grid.ranksum_treatments) == 6


def test_treatment_and_width_means_have_student_intervals(grid):
    for table, column in (grid.treatments, "treatment"), (grid.widths, "width"):
        for row in table.itertuples():
            values = grid.replicates["crossed"][grid.replicates[column] == getattr(row, column)]
            assert (row.n, row.mean) == (len(values), values.mean())
            assert (row.ci_low, row.ci_high) == pytest.approx(
                stats.ttest_1samp(values, 0).confidence_interval()
            )


def test_retest_means_cover_study_widths_and_treatments(grid):
    means = grid.retest_means.set_index("group")
    assert list(means["level"]) == ["study", *["width"] * 2, *["treatment"] * 4]
    for group, query in {
        "all": "width > 0",
        "0.25W": "width == 0.25",
        "1.0W-1B": "treatment == '1.0W-1B'",
    }.items():
        values = grid.replicates.query(query)["retest_solved"]
        expected = values.mean(), *stats.ttest_1samp(values, 0).confidence_interval()
        assert list(means.loc[group].filter(like="retest_solved")) == pytest.approx(expected)


def test_noise_floor_is_dispersion_of_full_width_treatment_means(grid):
    means = grid.treatments["mean"][:2]
    expected = ["crossed", 2, 4, means.min(), means.max(), np.ptp(means), pytest.approx(means.std())]
    assert list(grid.noise_floor.iloc[0]) == expected


def test_zero_retest_runs_removes_retest_columns_and_tables(tmp_path):
    tables = create_synthetic_tables(tmp_path, GRID | {"retest_runs": 0})
    assert not [name for name in [*tables.replicates, *tables.names] if "retest" in name]


def test_choose_replays_takes_best_robots_of_distinct_treatments(grid):
    best = grid.replicates.groupby("treatment")["solved"].max().sort_values(ascending=False)
    replays = choose_replays(grid)
    assert [replay.solved for replay in replays] == list(best[:3])
    assert len({replay.treatment for replay in replays}) == 3


def test_curves_are_aligned_by_episodes_under_a_budget(tmp_path):
    tables = create_synthetic_tables(
        tmp_path, {"cross": {"sampler": ["random", "all"]}, "budget": 9000, "replicates": 3}
    )
    assert tables.replicates["generations"].nunique() > 1
    assert list(tables.replicates)[:3] == ["treatment", "sampler", "replicate"]
    assert set(tables.claims["verdict"]) == {"not_testable"}
    for table in tables.curves, tables.learning:
        assert table.groupby("treatment")["episodes"].max().between(8900, 9300).all()
    with pytest.raises(WallcrossError, match="no table 'ranksum_widths'"):
        tables["ranksum_widths"]


def test_tables_read_numeric_treatment_names_as_text(tmp_path):
    names = ["NA", "007", "1e3", "None"]
    config = {"treatments": {name: {"seed": seed} for seed, name in enumerate(names)}}
    tables = create_synthetic_tables(tmp_path, config | {"replicates": 1, "generations": 2})
    assert list(tables.treatments["treatment"]) == names
    assert list(tables.ranksum_treatments["second"][:3]) == names[1:]


def test_write_table_escapes_spreadsheet_formulas(tmp_path):
    write_table(tmp_path / "t.csv", ["=name", "value"], [["@a,b", -1.5], ["-x", np.nan]], {})
    with (tmp_path / "t.csv").open() as file:
        assert list(csv.reader(file)) == [["'=name", "value"], ["'@a,b", "-1.5"], ["'-x", ""]]


def test_load_tables_uses_treatments_of_stored_tables_after_restart(tmp_path):
    directory = create_synthetic_study(tmp_path, GRID)
    with pytest.raises(WallcrossError, match="has not been made yet"):
        load_tables(directory)
    create_synthetic_tables(tmp_path, GRID)
    create_synthetic_study(tmp_path, GRID | {"widths": [0.5], "figure7_braking": 1})
    design = load_tables(directory).design
    assert (len(design.settings), design.study.settings.figure7_braking) == (4, 1)


@pytest.mark.parametrize("monitor", [True, False])
@pytest.mark.parametrize("task", ["robot", "constraints", "dtlz"])
def test_listed_column_names_match_those_of_a_real_run(tmp_path, task, monitor):
    config = {
        "task": task,
        "monitor": monitor,
        "sampler": "direct",
        "selector": "tournament",
        "population": 2,
        "replicates": 1,
    }
    design = Design(load_study(config))
    ((name, settings),) = design.settings.items()
    evolution = Evolution(settings, name, 0)
    history = {column: [value] for column, value in evolution.step().items()}
    analysis, population = design.analyses[name], evolution.population
    results = analysis.validate(evolution.task, population)
    measures = analysis.compute_measures(evolution.task, population, results)
    digest = make_digest(
        analysis=analysis,
        population=population,
        validation=results,
        history=history,
        cases_seen=1,
        measures=measures,
    )
    assert list_curve_names(analysis) == set(digest.curves) - {"generation", "episodes_so_far"}
    update_retests(tmp_path, design, {name: [digest]}, cores=1)
    columns, _ = build_replicate_rows(tmp_path, design, {name: [digest]})
    assert list_measure_names(analysis) == set(columns) - {"treatment", "replicate"}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"measure": "crosed"}, "Did you mean crossed"),
        ({"curve": "convergence"}, "curve is 'convergence'"),
        ({"compare_within": "colour"}, "compare_within"),
        ({"crosscheck_genomes": -1}, "crosscheck_genomes"),
    ],
)
def test_check_names_rejects_invalid_analysis_settings(config, message):
    with pytest.raises(WallcrossError, match=message):
        validate_column_names(Design(load_study(config)))


def test_load_study_normalizes_analysis_settings():
    config = {"compare_within": "Widths", "figure7_braking": "10B", "crosscheck_genomes": "Auto"}
    settings = load_study(config).settings
    assert [getattr(settings, key) for key in config] == [["width"], 10, "auto"]


def test_claims_are_not_testable_under_another_selector(tmp_path):
    config = {"widths": 1, "braking": 1, "replicates": 6, "generations": 2500, "selector": "tournament"}
    tables = create_synthetic_tables(tmp_path, config)
    assert tables.design.non_default_settings == ["generations", "selector"]
    assert tables.claims["measured"].str.endswith("under its selector.").all()


@pytest.mark.parametrize("truncated_index", [0, 1])
def test_learning_curves_omit_replicate_without_snapshots(grid, truncated_index):
    runs = load_digests(grid.directory, grid.design, ["1.0W-1B"])["1.0W-1B"][:2]
    complete_run = runs[1 - truncated_index]
    runs[truncated_index] = replace(
        runs[truncated_index], learning={k: v[-1:] for k, v in runs[truncated_index].learning.items()}
    )
    curve = build_learning_curves({"a": runs}, "generation").query("curve == 'fitness'")
    assert len(curve) > 1
    assert list(curve["mean"]) == list(complete_run.learning["fitness"])


@pytest.mark.parametrize("stopped_index", [0, 1])
def test_history_curves_carry_stopped_run_forward_to_longest_run(grid, stopped_index):
    runs = load_digests(grid.directory, grid.design, ["1.0W-1B"])["1.0W-1B"][:2]
    stopped_curves = {name: values[:5] for name, values in runs[stopped_index].curves.items()}
    runs[stopped_index] = replace(runs[stopped_index], curves=stopped_curves)
    curve = build_history_curves({"a": runs}, "generation", extend=True).query("curve == 'diversity'")
    assert list(curve["generation"]) == list(range(20))
    expected = (stopped_curves["diversity"][-1] + runs[1 - stopped_index].curves["diversity"][5:]) / 2
    assert list(curve["mean"][5:]) == pytest.approx(expected)
