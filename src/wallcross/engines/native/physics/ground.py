"""Box-plane collision. The contacts are the corners of the lowest face that are not above z = 0."""

from wallcross.engines.native.compiler.simd import SimdFloat, jit_inline, where
from wallcross.engines.native.physics.algebra import Vec
from wallcross.engines.native.physics.state import BoxGeom, Manifold
from wallcross.engines.native.physics.transcendental import sign

GROUND_POINT_COUNT = 4


@jit_inline
def _sort_by_height(a: Vec, b: Vec) -> tuple[Vec, Vec]:
    return where(a.z < b.z, a, b), where(a.z < b.z, b, a)


@jit_inline
def collide_box_plane(box: BoxGeom, min_z: SimdFloat, manifold: Manifold) -> None:
    """Set GROUND_POINT_COUNT corners, deepest first. A corner above the ground has a negative depth."""
    rotation, half_extents = box.rotation, box.half_extents
    # Half of each edge, pointing upward. The two that rise least span the lowest face.
    a = rotation.x * (half_extents.x * sign(rotation.x.z))
    b = rotation.y * (half_extents.y * sign(rotation.y.z))
    c = rotation.z * (half_extents.z * sign(rotation.z.z))
    corner = box.centre - a - b - c
    deepest = Vec(corner.x, corner.y, min_z)  # the same value that the broad phase tests
    a, b = _sort_by_height(a, b)
    first, second = _sort_by_height(a, _sort_by_height(b, c)[0])
    corners = deepest, deepest + first * 2.0, deepest + second * 2.0, deepest + (first + second) * 2.0
    for index in range(GROUND_POINT_COUNT):
        manifold.points[index].position, manifold.points[index].depth = corners[index], -corners[index].z
