import contextlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import wallcross
from tests.workflow.project import Project
from wallcross.analysis.comparisons import write_comparisons
from wallcross.analysis.design import Design
from wallcross.config.study import load_study
from wallcross.pipeline.tables import aggregate_study
from wallcross.reporting.drawing import write_figure
from wallcross.reporting.figures.panels import group_treatments
from wallcross.reporting.html.page import render_report
from wallcross.reporting.registry import list_figures

CONFIG = {
    "study": "trial",
    "task": "symbolic_regression",
    "data": "table.csv",
    "target": "<b>price</b>",
    "selector": "tournament",
    "population": 30,
    "generations": 5,
    "replicates": 5,  # enough for the batch job, which runs them in one process
    "figure_dpi": 50,
}


def test_study_reports_models_that_reproduce_test_mse_without_storing_rows(tmp_path):
    project, dose = Project.create(tmp_path, CONFIG), np.random.default_rng(0).random(200)
    table = pd.DataFrame({"dose": dose, "<b>price</b>": 100 + 40 * dose**2})
    table.to_csv(tmp_path / "table.csv", index=False)
    project.run()
    with contextlib.chdir(tmp_path):  # the remaining rules, without starting a process for each
        aggregate_study(project.results)
        tables = wallcross.load_tables(project.results)
        write_comparisons(tables)
        for spec in list_figures(tables.design, tables.directory):
            write_figure(tables, spec.name)
        report = render_report(tables)

    (best,) = tables.models.query("best == 1").itertuples()
    assert best.train_mse == tables.replicates["train_mse"].min()
    settings = {name: CONFIG[name] for name in ("task", "target", "selector", "population", "generations")}
    result = wallcross.evolve(
        replicate=best.replicate, progress=False, data=tmp_path / "table.csv", **settings
    )
    (tmp_path / "table.csv").unlink()
    model = wallcross.load_model(project.results / "all" / f"rep{best.replicate:02d}")
    assert model.formula == best.formula == wallcross.load_model(result).formula

    test_rows = table.iloc[result.algorithm.task.row_indices[140:]]
    predicted, actual = model.predict(test_rows), test_rows["<b>price</b>"]
    assert np.mean(np.square(predicted - actual)) == pytest.approx(best.test_mse)
    cells = tables.predictions
    assert cells["rows"].sum() == 60
    binned_means = np.average(cells[["predicted", "actual"]], weights=cells["rows"], axis=0)
    np.testing.assert_allclose(binned_means, [predicted.mean(), actual.mean()], atol=0.4)  # half a bin

    assert 'id="predictions-figure"' in report
    assert "`&lt;b&gt;price&lt;/b&gt;` = " in report
    assert "<b>price" not in report


def test_shipped_study_labels_methods_alike_in_each_data_set_and_has_published_medians():
    config_path = Path(__file__).parents[3] / "config" / "regression.yaml"
    design = Design(load_study(yaml.safe_load(config_path.read_text())))
    methods = ["tournament", "lexicase", "static", "semi-dynamic", "dynamic"]
    assert [[*group.values()] for group in group_treatments(design).values()] == [methods] * 3
    medians = [design.analyses[f"yacht-{method}"].get_published("test_mse") for method in methods]
    assert medians == [3.53, 4.16, 1.68, 1.76, 1.48]


@pytest.mark.parametrize(
    ("paths", "expected_labels"),
    [
        (("data/yacht.csv", "data/airfoil.csv"), ["data: yacht.csv", "data: airfoil.csv"]),
        (("old/yacht.csv", "new/yacht.csv"), ["data: old/yacht.csv", "data: new/yacht.csv"]),
    ],
)
def test_comparison_groups_name_directory_only_if_file_names_are_equal(paths, expected_labels):
    treatments = {name: {"data": path} for name, path in zip("ab", paths, strict=True)}
    design = Design(load_study({"task": "symbolic_regression", "target": "y", "treatments": treatments}))
    assert list(design.comparison_groups.values()) == expected_labels
