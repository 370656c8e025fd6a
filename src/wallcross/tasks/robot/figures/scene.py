"""The scene of the turn scenario."""

from matplotlib.figure import Figure

from wallcross.analysis.tables import StudyTables
from wallcross.tasks.robot.analysis import get_first_model
from wallcross.tasks.robot.rendering.scene import draw_scene


def draw_turn_scene(tables: StudyTables) -> Figure:
    """Draw the robot and the targets, for the model of the first treatment with the turn scenario."""
    return draw_scene(get_first_model(tables.design, "turn"), "turn")
