import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from wallcross.robot.model import Model
from wallcross.tasks.robot.rendering.animation import render_frames
from wallcross.tasks.robot.rendering.rays import Camera, OrientedBox, compute_rotation_matrix
from wallcross.tasks.robot.rendering.renderer import Renderer
from wallcross.tasks.robot.rendering.side_view import draw_side_view


def test_rotation_matrix_matches_scipy():
    rotation = Rotation.from_rotvec([0.3, -1.1, 2.0])
    np.testing.assert_allclose(
        compute_rotation_matrix(rotation.as_quat(scalar_first=True)), rotation.as_matrix(), atol=1e-12
    )


def test_intersect_rays_hits_near_face_of_rotated_box():
    box = OrientedBox(
        np.array([5.0, 0, 0]), Rotation.from_euler("z", 90, degrees=True).as_matrix(), np.array([1, 4, 1])
    )
    directions = np.array([(1, 0.01, 0.01), (1, 0.5, 0.01), (-1, 0.01, 0.01)]).T[:, None]
    distance, axis = box.intersect_rays(np.zeros((3, 1, 1)), directions)
    np.testing.assert_allclose(distance, [[3, np.inf, np.inf]], rtol=1e-5)
    assert axis[0, 0] == 1


@pytest.mark.parametrize("seed", range(5))
def test_camera_frames_points_without_margin(seed):
    framed_points = np.random.default_rng(seed).normal(size=(20, 3)) * (3, 1 + seed, 0.2)
    pixels = Camera(framed_points, (0.4, 1, -0.5), 64, 36).project_points(framed_points)
    margins = np.concatenate([pixels, (64, 36) - pixels])
    assert margins.min() == pytest.approx(0, abs=1e-9)


def test_render_frame_wall_area_grows_with_height():
    def count_wall_pixels(height):
        state = Model().create_initial_state()
        red, green, blue = np.asarray(
            Renderer(height, state[:1, :3], (320, 180)).render_frame(state), float
        ).T
        return np.sum((blue < 10) & (green < red / 2))

    assert 0 == count_wall_pixels(0) < count_wall_pixels(20) < count_wall_pixels(99)


@pytest.mark.filterwarnings("error")
def test_render_frames_handles_diverged_episode():
    states = np.array([Model().create_initial_state()] * 3)
    states[1, :, :3] *= -1e6
    states[2] = np.nan
    assert len(list(render_frames(states, 50, "blew up", 160))) == 2


@pytest.mark.parametrize(("hip_stops", "angles"), [("authors", {-90, 0, 90}), ("table1", {-90, 0})])
def test_side_view_is_to_scale_and_shows_joint_limits(hip_stops, angles):
    (axes,) = draw_side_view(Model(hip_stops=hip_stops)).axes
    sizes = {(round(box.get_width(), 6), round(box.get_height(), 6)) for box in axes.patches}
    assert sizes == {(0.2, 0.2), (0.075, 0.05), (0.05, 0.099)}
    assert {round(box.angle) for box in axes.patches} == angles
    assert axes.get_aspect() == 1


def test_side_view_follows_model():
    (axes,) = draw_side_view(Model(limb_length=0.2, wall_thickness=0.3, height_step=0.01)).axes
    sizes = {(round(box.get_width(), 6), round(box.get_height(), 6)) for box in axes.patches}
    assert sizes == {(0.2, 0.2), (0.2, 0.05), (0.3, 0.99)}
    assert axes.get_xlim()[1] > 0.87 and axes.get_ylim()[1] > 0.99


def test_renderer_draws_turn_target_at_its_position_without_wall():
    model = Model(target_distance=1)
    state = model.create_initial_state()
    renderer = Renderer(model.height_count, state[:1, :3], (320, 180), model)
    red, green, blue = np.asarray(renderer.render_frame(state), float).T
    marker_pixels = np.argwhere((red < 10) & (green > blue))
    assert marker_pixels.mean(axis=0) == pytest.approx(renderer.project_point((0, -1, 0.03)), abs=2)
    assert not np.any((blue < 10) & (green < red / 2))


def test_render_frames_skips_more_steps_in_long_episode():
    states = np.array([Model().create_initial_state()] * 3001)
    assert sum(1 for _ in render_frames(states, 0, "", 32)) == 251
