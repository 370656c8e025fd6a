"""Figure 1: the scene in perspective."""

import numpy as np
from matplotlib.figure import Figure

from wallcross.robot import model as robot_model
from wallcross.robot import terrain
from wallcross.robot.model import Model, Point, Scenario
from wallcross.tasks.robot.cases import compute_target_degrees, compute_wall_millimetres
from wallcross.tasks.robot.rendering.renderer import Renderer

_IMAGE_SIZE = (1400, 630)
_SHOWN_TURN_CASE = 60


def draw_scene(model: Model | None = None, scenario: Scenario = "wall") -> Figure:
    """Draw the robot in its initial state and the target, with the highest wall or every turn case."""
    model = model or Model()
    state, case_indices = model.create_initial_state(), model.get_case_indices(scenario)
    case_index = int(case_indices[-1 if scenario == "wall" else _SHOWN_TURN_CASE])
    case = model.get_case(case_index)
    target_label = f"Target at {model.target_distance:g} m,\nreached within {terrain.TARGET_RADIUS:g} m"
    annotations = [
        (
            "Robot, before its drop",
            (0.0, 0.0, robot_model.START_HEIGHT + 0.1),
            (-46, 28) if scenario == "wall" else (-125, -14),
        ),
        (target_label, (case.target_x, case.target_y, 0.06), (-60, 36) if scenario == "wall" else (44, 2)),
    ]
    targets: list[Point] = []
    if scenario == "turn":
        targets = [(other.target_x, other.target_y, 0.0) for other in map(model.get_case, case_indices)]
        first, last = (compute_target_degrees(model, index) for index in (0, len(targets) - 1))
        label = f"{len(targets)} directions,\nfrom {first:g}° to {last:g}°".replace("-", "\N{MINUS SIGN}")
        annotations.append((label, targets[len(targets) // 4], (-130, 14)))
    elif case.wall_height:
        label = f"Wall at {case.wall_x:g} m,\nup to {compute_wall_millimetres(model, case_index):g} mm high"
        annotations.insert(1, (label, (case.wall_x, -0.5, case.wall_height), (48, -8)))

    torso_positions = np.array([state[0, robot_model.POSITION], (0, 0, 0.1)])
    renderer = Renderer(case_index, torso_positions, _IMAGE_SIZE, model, targets)
    figure = Figure(figsize=(7, 7 * _IMAGE_SIZE[1] / _IMAGE_SIZE[0]))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(renderer.render_frame(state))
    axes.set_axis_off()
    for text, point, offset in annotations:
        axes.annotate(
            text,
            renderer.project_point(point),
            offset,
            textcoords="offset points",
            fontsize=9,
            arrowprops={"arrowstyle": "-", "color": "0.2", "linewidth": 0.7},
        )
    return figure
