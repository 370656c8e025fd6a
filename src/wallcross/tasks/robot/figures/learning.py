"""Learning curves: the performance of population snapshots on fixed cases."""

from matplotlib.figure import Figure

from wallcross.analysis.tables import StudyTables
from wallcross.reporting.figures.curves import CurvePlot
from wallcross.reporting.figures.panels import group_treatments
from wallcross.robot.model import Scenario
from wallcross.tasks.robot.analysis import get_robot_analyses, group_by_scenario


def draw_learning_curves(tables: StudyTables) -> Figure:
    """Draw the study's `learning_curve` on walls as small multiples, with a panel per treatment."""
    return _draw_curves(tables, "wall", tables.design.study.settings.learning_curve, "walls")


def draw_turn_learning_curves(tables: StudyTables) -> Figure:
    """Draw the same for the turn scenario, which has no `crossed` and shows `solved` instead."""
    name = tables.design.study.settings.learning_curve
    return _draw_curves(tables, "turn", "solved" if name == "crossed" else name, "turn cases")


def _draw_curves(tables: StudyTables, scenario: Scenario, name: str, case_noun: str) -> Figure:
    design, rows = tables.design, tables["learning"]
    treatments, analyses = group_by_scenario(design)[scenario], get_robot_analyses(design)
    curve_names = {
        treatment: f"{scenario}_{name}"
        if analyses[treatment].case_set.is_union and name != "crossed"
        else name
        for treatment in treatments
    }
    rows = rows[rows["curve"] == rows["treatment"].map(curve_names)]
    if name == "fitness":
        plot = CurvePlot(design, rows, f"Mean fitness on fixed {case_noun}")
    else:
        plot = CurvePlot(design, rows, f"Fraction of fixed {case_noun} {name}", limits=(-0.02, 1.02))
    return plot.draw_small_multiples(group_treatments(design, treatments))
