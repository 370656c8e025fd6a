"""Render the robot on the ground, with the wall and the target, from a fixed camera."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from wallcross.engines.interface import FloatArray
from wallcross.robot import model as robot_model
from wallcross.robot import terrain
from wallcross.tasks.robot.rendering.rays import Camera, OrientedBox, PixelRegion, compute_rotation_matrix

_SUPERSAMPLING = 2  # rays per pixel along each axis, for anti-aliasing
_VIEW_DIRECTION = (0.42, 1.0, -0.5)
_LIGHT_DIRECTION = np.array([-0.45, -0.2, 0.87])  # toward the light
_AMBIENT_BRIGHTNESS, _SHADOW_BRIGHTNESS = 0.55, 0.78
_TILE_SIZE = 0.25  # metres
_TARGET_MARKER_SIZE = 0.06
_ROBOT_RADIUS = 0.26  # from the torso's centre, with the default limb_length

# The Okabe-Ito palette, which is distinguishable with colour blindness.
_TILE_COLOURS = np.array([(238, 238, 234), (226, 226, 221)], np.uint8)
_GOAL_AREA_COLOUR, _TARGET_COLOUR, _WALL_COLOUR = (178, 222, 205), (0, 158, 115), (213, 94, 0)
_BODY_COLOURS = [
    (0, 114, 178),
    *[(86, 180, 233), (230, 159, 0)] * robot_model.LEG_COUNT,
    (250, 250, 250),
    (250, 250, 250),
]


class Renderer:
    """Renders the static background once, and the robot on top of it for each frame.

    Args:
        case_index: The case, as `Model.get_case` takes it. In the wall scenario it is the height.
        torso_positions: Shape (positions, 3). The camera frames these and the target.
        size: Image width and height in pixels.
        model: The model, by default the paper's.
        marked_points: Further points on the ground to frame, each of which gets a small marker.
    """

    def __init__(
        self,
        case_index: int,
        torso_positions: FloatArray,
        size: tuple[int, int],
        model: robot_model.Model | None = None,
        marked_points: Sequence[robot_model.Point] = (),
    ) -> None:
        self._model = model = model or robot_model.Model()
        case = model.get_case(case_index)
        target = np.array([case.target_x, case.target_y, _TARGET_MARKER_SIZE / 2])
        centres = np.vstack([torso_positions, target])
        radius = _ROBOT_RADIUS + 2 * max(0, model.limb_length - robot_model.LIMB.size[0])
        offsets = radius * np.vstack([np.eye(3), -np.eye(3)])
        wall_tops = [(case.wall_x, 0, case.wall_height)] if case.wall_height else []
        framed_points = np.vstack(
            [(centres[:, None] + 1.2 * offsets).reshape(-1, 3), *wall_tops, *marked_points]
        )
        self._camera = Camera(
            framed_points, _VIEW_DIRECTION, size[0] * _SUPERSAMPLING, size[1] * _SUPERSAMPLING
        )
        self._ray_origin = self._camera.position.astype(np.float32)[:, None, None]

        self._depth = -self._ray_origin[2] / self._camera.rays[2]  # every ray points downward
        x, y, _ = self._ray_origin + self._depth * self._camera.rays
        tile_parity = (np.floor(x / _TILE_SIZE) + np.floor(y / _TILE_SIZE)).astype(np.int32) & 1
        self._colours = _TILE_COLOURS[tile_parity]
        is_goal_area = np.hypot(x - case.target_x, y - case.target_y) < terrain.TARGET_RADIUS
        self._colours[is_goal_area] = _GOAL_AREA_COLOUR

        full_image = slice(None), slice(None)
        marker = OrientedBox(target, np.eye(3), np.full(3, _TARGET_MARKER_SIZE))
        self._draw_box(marker, _TARGET_COLOUR, full_image, self._colours, self._depth)
        for point in marked_points:
            marker = OrientedBox(np.array(point), np.eye(3), np.full(3, _TARGET_MARKER_SIZE / 2))
            region = self._camera.compute_bounding_region(marker.compute_corners())
            self._draw_box(marker, _TARGET_COLOUR, region, self._colours, self._depth)
        if wall_height := case.wall_height:
            wall_size = np.array([model.wall_thickness, terrain.WALL_LENGTH, wall_height])
            wall = OrientedBox(np.array([case.wall_x, 0, wall_height / 2]), np.eye(3), wall_size)
            self._draw_box(wall, _WALL_COLOUR, full_image, self._colours, self._depth)
        self._surface_points = self._ray_origin + self._depth * self._camera.rays

    def project_point(self, point: robot_model.Point) -> tuple[float, float]:
        """Return the (column, row) of a world point in the rendered image."""
        column, row = self._camera.project_points(point) / _SUPERSAMPLING
        return column, row

    def render_frame(self, state: FloatArray) -> Image.Image:
        """Render the robot in `state`, which has shape (bodies, 13) like one step of a trajectory."""
        colours, depth = self._colours.copy(), self._depth.copy()
        boxes = [
            OrientedBox(
                body[robot_model.POSITION],
                compute_rotation_matrix(body[robot_model.QUATERNION]),
                np.array(box.size),
            )
            for body, box in zip(state, self._model.boxes, strict=True)
        ]
        for box in boxes[: robot_model.LINK_COUNT]:
            self._draw_shadow(box, colours)
        for box, colour in zip(boxes, _BODY_COLOURS, strict=True):
            self._draw_box(
                box, colour, self._camera.compute_bounding_region(box.compute_corners()), colours, depth
            )
        return Image.fromarray(colours).reduce(_SUPERSAMPLING)

    def _draw_shadow(self, box: OrientedBox, colours: np.ndarray) -> None:
        corners = box.compute_corners()
        ground_corners = corners - np.outer(corners[:, 2] / _LIGHT_DIRECTION[2], _LIGHT_DIRECTION)
        region = self._camera.compute_bounding_region(np.vstack([corners, ground_corners]))
        distance, _ = box.intersect_rays(self._surface_points[:, *region], _LIGHT_DIRECTION[:, None, None])
        is_shadowed = np.isfinite(distance)
        colours[region][is_shadowed] = self._colours[region][is_shadowed] * _SHADOW_BRIGHTNESS

    def _draw_box(
        self,
        box: OrientedBox,
        colour: robot_model.Point,
        region: PixelRegion,
        colours: np.ndarray,
        depth: np.ndarray,
    ) -> None:
        distance, axis = box.intersect_rays(self._ray_origin, self._camera.rays[:, *region])
        is_visible = distance < depth[region]
        # Of two opposite faces, only the one that faces the camera is visible.
        normals = box.axes * np.sign((self._camera.position - box.centre) @ box.axes)
        diffuse = np.maximum(0, _LIGHT_DIRECTION @ normals)
        brightness = _AMBIENT_BRIGHTNESS + (1 - _AMBIENT_BRIGHTNESS) * diffuse
        colours[region][is_visible] = np.outer(brightness, colour)[axis[is_visible]]
        depth[region][is_visible] = distance[is_visible]
