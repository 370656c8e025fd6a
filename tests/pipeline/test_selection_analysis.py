"""A study with `lineage: true`, from its jobs to its report, run in this process."""

import numpy as np
import pytest

import wallcross
from tests.pipeline.test_evolve import evolve_one_generation
from tests.reporting.helpers import get_texts
from wallcross.analysis.columns import validate_column_names
from wallcross.analysis.comparisons import write_comparisons
from wallcross.analysis.tables import open_output_tables
from wallcross.errors import WallcrossError
from wallcross.pipeline.digests import write_digest
from wallcross.pipeline.evolve import evolve_replicate
from wallcross.pipeline.replicate import ConflictError
from wallcross.pipeline.staleness import get_pending_stages
from wallcross.pipeline.tables import aggregate_study
from wallcross.pipeline.validate import validate
from wallcross.reporting.drawing import write_figure
from wallcross.reporting.html.page import render_report
from wallcross.reporting.registry import list_figures


def finish_study(replicates):
    for replicate in replicates:
        evolve_replicate(replicate)
        validate(replicate)
        write_digest(replicate)
    directory = replicates[0].study_paths.path
    aggregate_study(directory)
    write_comparisons(open_output_tables(directory))
    return wallcross.load_tables(directory)


def test_interrupted_and_extended_run_stores_lineage_of_uninterrupted_run(launch):
    config = {"lineage": True, "selector": "lexicase"}
    replicate = launch(**config, generations=3)[0]
    evolve_one_generation(replicate)
    assert len(wallcross.load_lineage(replicate.paths.checkpoints[0]).parents) == 1
    evolve_replicate(replicate)
    evolve_replicate(launch(**config, generations=7)[0])
    run = wallcross.evolve(
        task="constraints", sampler="all", population=8, generations=7, progress=False, **config
    )
    for name, array in wallcross.load_lineage(replicate.paths.path).to_arrays().items():
        np.testing.assert_array_equal(array, run.lineage.to_arrays()[name], strict=True)


def test_result_without_lineage_is_reported(launch):
    replicate = launch()[0]
    evolve_replicate(replicate)
    with pytest.raises(WallcrossError, match="has no lineage"):
        wallcross.load_lineage(replicate.paths.path)
    with pytest.raises(ConflictError, match="lineage was False and is now True"):
        get_pending_stages(launch(lineage=True)[0])


def test_report_has_selection_table_and_figures(launch):
    treatments = {
        "lazy": {"selector": "lexicase", "lineage": True, "monitor": False},
        "tournament": {"lineage": True},
        "unrecorded": None,
    }
    replicates = launch(treatments=treatments, measure="hyperselection", figure_dpi=50, clauses=3)
    tables = finish_study(replicates)
    validate_column_names(tables.design)
    table = tables.selection.set_index("treatment")
    lineages = [wallcross.load_lineage(replicate.paths.path) for replicate in replicates[:2]]
    assert table["cases_used"]["lazy"] == pytest.approx(
        np.mean([lineage.case_counts for lineage in lineages])
    )
    assert table[["cases_used", "specialist_fraction"]].isna().to_numpy().tolist() == [
        [False, True],
        [True, False],
    ]
    fractions = tables.selection_distributions.groupby("distribution")["fraction"]
    assert (fractions.last()["cases_used"], fractions.sum()["parent_rank"]) == pytest.approx((1, 1))

    for spec in list_figures(tables.design):
        write_figure(tables, spec.name)
    page = render_report(tables)
    for name in (
        "selection",
        "selection_over_time-figure",
        "selection_events-figure",
        "line_of_descent-figure",
    ):
        assert f'id="{name}"' in page


def test_figure_of_study_without_known_events_says_so(launch):
    tables = finish_study(launch(lineage=True, monitor=False, replicates=1, generations=1))
    assert "no lexicase events" in get_texts(wallcross.draw_figure(tables, "selection_events"))[0]
