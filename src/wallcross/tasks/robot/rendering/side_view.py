"""Figure 2: the robot beside the highest wall, to scale."""

from math import degrees

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from wallcross.robot import model as robot_model

_LEG_INDEX = 3  # the front leg whose hip has the wider joint limits
_WALL_GAP = 0.07  # metres between the foot and the wall, chosen for the layout


def draw_side_view(model: robot_model.Model | None = None) -> Figure:
    """Draw one leg, rotated to face the wall, at its initial pitch and at both hip limits of `model`."""
    model = model or robot_model.Model()
    min_pitch, max_pitch = model.stops[2 * _LEG_INDEX + 1]
    leg_length, torso_size = 2 * model.limb_length, model.torso.size[0]
    hip = torso_size / 2, leg_length  # its height when the legs are vertical
    wall_x, wall_height = hip[0] + leg_length + _WALL_GAP, (model.height_count - 1) * model.height_step

    figure = Figure(figsize=(5.2, 3.7), layout="constrained")
    axes = figure.add_subplot()
    axes.add_patch(
        Rectangle((-torso_size / 2, hip[1]), torso_size, model.torso.size[2], fill=False, zorder=2)
    )
    axes.text(-0.01, hip[1] + torso_size / 2, "Torso", ha="center", va="center")
    for pitch in (min_pitch, max_pitch):
        _draw_leg(axes, model.limb, hip, pitch, "0.7")
    _draw_leg(axes, model.limb, hip, 0.0, "black")
    axes.plot(*hip, "o", markerfacecolor="white", markeredgecolor="black", markersize=5)
    axes.text(hip[0] + leg_length + 0.008, hip[1], "Start", va="center")
    axes.text(hip[0] + 0.033, 0.03, f"Stop at {degrees(max_pitch):.0f}°", color="0.35")
    if min_pitch:
        label = f"Stop at {degrees(min_pitch):.0f}°".replace("-", "\N{MINUS SIGN}")
        axes.text(hip[0] + 0.033, hip[1] + leg_length - 0.04, label, color="0.35")

    axes.add_patch(
        Rectangle((wall_x, 0), model.wall_thickness, wall_height, facecolor="#d55e00", edgecolor="none")
    )
    axes.text(
        wall_x + model.wall_thickness / 2,
        wall_height + 0.007,
        f"Wall, {wall_height * 1000:g} mm",
        ha="center",
    )
    right, top = wall_x + model.wall_thickness, max(hip[1] + torso_size, hip[1] + leg_length, wall_height)
    axes.set(xlim=(-0.14, round(right + 0.05, 6)), ylim=(0, round(top + 0.03, 6)), aspect="equal")
    axes.set(xlabel="Distance from the torso's centre (m)", ylabel="Height (m)")
    axes.grid(False)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def _draw_leg(axes: Axes, box: robot_model.Box, hip: tuple[float, float], pitch: float, colour: str) -> None:
    """Draw a thigh and a shin with a straight knee. A positive pitch is downward."""
    length, _, thickness = box.size
    for offset in (0, length):
        corner = hip[0] + offset, hip[1] - thickness / 2
        limb = Rectangle(corner, length, thickness, angle=-degrees(pitch), rotation_point=hip)
        limb.set(facecolor=colour, edgecolor="white", linewidth=0.8)
        axes.add_patch(limb)
