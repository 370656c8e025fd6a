import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.reporting.helpers import get_texts
from tests.synthetic_study import create_synthetic_tables
from wallcross.analysis.design import Design
from wallcross.analysis.tables import StudyTables, load_tables
from wallcross.config.study import load_study
from wallcross.reporting.drawing import draw_figure, write_figure
from wallcross.reporting.html.page import render_report
from wallcross.reporting.registry import find_caption, list_drawing_jobs, list_figures

ROOT = Path(__file__).parents[2]
GRID = {"widths": [0.5, 1], "braking": [1, 9], "replicates": 1, "generations": 2}
TASK_WITH_FIGURES = """
from wallcross.tasks.constraints import Constraints

class MyTask(Constraints):
    figures_type = MyFigures
"""
ROBOT_SUBCLASS = "from wallcross.tasks.robot.task import Robot\n\nclass Walker(Robot):\n    pass\n"


def list_figure_names(config):
    return [spec.name for spec in list_figures(Design(load_study(config)))]


def test_list_figures_depends_on_task_and_design():
    assert list_figure_names({"task": "constraints", "sampler": "all"}) == ["comparison", "curves"]
    assert list_figure_names({"treatments": {"a": {}, "b": {"selector": "tournament"}}}) == [
        *("fig1_scene", "fig2_robot", "crosscheck", "performance", "learning", "comparison", "curves")
    ]
    assert list_figure_names(GRID) == [
        *("fig1_scene", "fig2_robot", "fig3_windows", "fig4_sampling", "fig5_performance", "fig6_tiebreaks"),
        *("fig7_diversity", "widths", "crosscheck", "learning", "comparison", "curves"),
    ]


def test_list_drawing_jobs_omits_tables_that_study_lacks():
    design = Design(load_study({"task": "constraints", "sampler": "all"}))
    assert list_drawing_jobs(design)["comparison"] == (
        ("comparison",),
        ("replicates",),
        ("figure_dpi", "measure", "compare_within"),
    )
    assert find_caption(design, "treatments").is_file()
    assert find_caption(design, "claims") is None


def test_list_drawing_jobs_imports_no_heavy_library():
    script = (
        "import sys\n"
        "from wallcross.analysis.design import Design\n"
        "from wallcross.config.study import load_study\n"
        "from wallcross.reporting.registry import list_drawing_jobs\n"
        "assert len(list_drawing_jobs(Design(load_study({})))) == 6\n"
        "print(sorted({'matplotlib', 'numba', 'pandas', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_figure_specs_declare_exactly_the_tables_that_they_read(tmp_path, monkeypatch):
    tables = create_synthetic_tables(tmp_path, GRID)
    read_table, table_names = StudyTables.__getitem__, set()
    monkeypatch.setattr(
        StudyTables, "__getitem__", lambda self, name: table_names.add(name) or read_table(self, name)
    )
    for spec in list_figures(tables.design):
        if spec.name not in (
            "fig1_scene",
            "fig4_sampling",
            "crosscheck",
        ):  # these need a simulation or rendering
            table_names.clear()
            draw_figure(tables, spec.name)
            assert table_names == set(spec.tables), spec.name


def test_robot_subclass_keeps_figures_with_and_without_its_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("walker.py").write_text(ROBOT_SUBCLASS)
    assert list_figure_names(GRID | {"task": "walker.py:Walker"}) == list_figure_names(GRID)
    treatments = {"built-in": {}, "subclass": {"task": "walker.py:Walker"}}
    tables = create_synthetic_tables(tmp_path, {"treatments": treatments, "replicates": 1, "generations": 2})
    assert set(treatments) <= set(get_texts(draw_figure(tables, "performance")))

    tables = create_synthetic_tables(tmp_path, GRID | {"task": "walker.py:Walker", "study": "copied"})
    Path("walker.py").unlink()
    assert "0.5W" in get_texts(draw_figure(load_tables(tables.directory), 5))


def test_documented_task_figures_appear_in_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/report.md").read_text(), re.DOTALL)[1]
    Path("my_task.py").write_text(example + TASK_WITH_FIGURES)
    Path("histogram.rst").write_text("The *distribution* of fitness.")
    config = {"task": "my_task.py:MyTask", "sampler": "all", "measure": "best_fitness", "figure_dpi": 50}
    tables = create_synthetic_tables(tmp_path, config | {"replicates": 2, "generations": 2})
    assert list_drawing_jobs(tables.design)["task"].figures == ("histogram",)
    assert draw_figure(tables, "comparison").axes[0].get_xlabel() == "Negative error of the best individual"
    for spec in list_figures(tables.design):
        write_figure(tables, spec.name)
    assert "The <em>distribution</em> of fitness." in render_report(tables)


@pytest.mark.parametrize("suffix", ["py", "html", "rst"])
def test_reporting_package_does_not_name_robot(suffix):
    paths = list((ROOT / "src/wallcross/reporting").rglob(f"*.{suffix}"))
    assert paths
    assert [
        path.name for path in paths if re.search(r"robot|\bwalls?\b", path.read_text(), re.IGNORECASE)
    ] == []
