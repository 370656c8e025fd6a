"""Figures 1 and 2: the scene and the robot."""

from matplotlib.figure import Figure

from wallcross.analysis.tables import StudyTables
from wallcross.tasks.robot.analysis import get_first_model
from wallcross.tasks.robot.rendering.scene import draw_scene
from wallcross.tasks.robot.rendering.side_view import draw_side_view


def draw_task_scene(tables: StudyTables) -> Figure:
    """Draw Figure 1 for the model of the study's first treatment with walls."""
    return draw_scene(get_first_model(tables.design))


def draw_robot(tables: StudyTables) -> Figure:
    """Draw Figure 2 for the model of the study's first treatment with walls."""
    return draw_side_view(get_first_model(tables.design))
