"""Stages of the step against independent implementations."""

import math

import numpy as np
import ode
import pytest
from numba import njit
from scipy.spatial.transform import Rotation

from wallcross.engines.native.compiler.memory import (
    Struct,
    allocate_struct,
    get_field_offset,
    get_struct_size,
    make_struct_view,
)
from wallcross.engines.native.compiler.simd import broadcast, extract_lane
from wallcross.engines.native.compiler.target import LANE_COUNT
from wallcross.engines.native.physics.state import MANIFOLD_POINT_COUNT, BoxGeom, Manifold, WallGeom
from wallcross.engines.native.physics.transcendental import atan2
from wallcross.engines.native.physics.wall import collide_box_wall
from wallcross.robot.model import LIMB, TORSO
from wallcross.robot.terrain import WALL_LENGTH, WALL_THICKNESS, WALL_X


class Collision(Struct):
    geom: BoxGeom
    wall: WallGeom
    manifold: Manifold


view_collision = make_struct_view(Collision)


@njit
def collide(memory):
    collision = view_collision(memory)
    collide_box_wall(collision.geom, collision.wall, collision.manifold)


def find_native_contacts(centre, rotation, size, wall_height):
    """Return a row of position, normal and depth per contact."""
    memory = allocate_struct(Collision)
    values = memory.reshape(-1, LANE_COUNT)
    values[: get_struct_size(BoxGeom) + get_struct_size(WallGeom)] = np.array(
        [*centre, *rotation.T.ravel(), *np.divide(size, 2), wall_height, WALL_X, WALL_THICKNESS / 2]
    )[:, None]
    collide(memory)
    manifold = values[get_field_offset(Collision, "manifold") :, 0]
    contact_mask = int(manifold[get_field_offset(Manifold, "contact_mask")])
    points = manifold[get_field_offset(Manifold, "points") :][: 4 * MANIFOLD_POINT_COUNT].reshape(-1, 4)
    return [[*point[:3], *manifold[:3], point[3]] for k, point in enumerate(points) if contact_mask >> k & 1]


def find_ode_contacts(centre, rotation, size, wall_height):
    box, wall = ode.GeomBox(None, size), ode.GeomBox(None, (WALL_THICKNESS, WALL_LENGTH, wall_height))
    wall.setPosition((WALL_X, 0, wall_height / 2))
    box.setPosition(centre)
    box.setRotation(rotation.ravel().tolist())
    contacts = (contact.getContactGeomParams() for contact in ode.collide(box, wall))
    return [[*position, *normal, depth] for position, normal, depth, *_ in contacts]


@pytest.mark.parametrize("box", [LIMB, TORSO])
@pytest.mark.parametrize("max_tilt", [0.05, 3.0], ids=["nearly flat", "any orientation"])
def test_collide_box_wall_matches_ode(box, max_tilt):
    rng, colliding_count = np.random.default_rng(1), 0
    for _ in range(400):
        wall_height, margin = rng.integers(1, 100) / 1000, 0.8 * box.size[0]
        centre = (
            WALL_X + rng.uniform(-margin, margin),
            rng.uniform(-2.6, 2.6),
            rng.uniform(0, wall_height + margin),
        )
        pose = (
            centre,
            Rotation.from_rotvec(rng.uniform(-1, 1, 3) * max_tilt).as_matrix(),
            box.size,
            wall_height,
        )
        actual, expected = np.array(find_native_contacts(*pose)), np.array(find_ode_contacts(*pose))
        assert len(actual) == len(expected), pose
        if len(actual):
            colliding_count += 1
            assert np.abs(actual[:, None] - expected).max(axis=2).min(axis=0).max() < 1e-4, pose
    assert 100 < colliding_count < 400


@njit
def compute_tanh_and_atan2(a, b):
    return extract_lane(math.tanh(broadcast(a)), 0), extract_lane(atan2(broadcast(a), broadcast(b)), 0)


def test_tanh_and_atan2_are_accurate():
    a, b = np.random.default_rng(0).normal(0, 4, (2, 2000))
    a[:4], b[:4] = (0, 0, 1e30, -1e30), (1, -1, 0, 0)
    tanhs, angles = np.transpose([compute_tanh_and_atan2(*pair) for pair in zip(a, b, strict=True)])
    np.testing.assert_allclose(tanhs, np.tanh(a), atol=1e-5, rtol=0)
    np.testing.assert_allclose(angles, np.arctan2(a, b), atol=5e-7, rtol=0)
