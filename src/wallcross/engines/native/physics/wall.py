"""Box-wall collision, with the contacts of ODE's box-box collider.

Two boxes intersect unless one of 15 axes separates them: a face normal, or the cross product of an edge of
each. The axis of minimum penetration is the contact normal. An edge-edge contact has one point. A face
contact has the vertices of the incident face, clipped to the reference face.

The wall is axis-aligned, which shortens each test.
"""

import numpy as np

from wallcross.engines.native.compiler.simd import (
    SimdFloat,
    SimdMask,
    SimdStruct,
    broadcast,
    jit_inline,
    jit_noinline,
    maximum,
    minimum,
    sqrt,
    to_bitmask,
    where,
)
from wallcross.engines.native.physics.algebra import (
    Matrix,
    Vec,
    cross,
    dot,
    make_vec,
    multiply_transposed,
    multiply_vector,
)
from wallcross.engines.native.physics.state import BoxGeom, Manifold, WallGeom
from wallcross.engines.native.physics.transcendental import sign
from wallcross.robot.terrain import WALL_LENGTH

_EDGE_BIAS = 1.05  # as in ODE, an edge axis must penetrate this many times less than the best so far
_MIN_SQUARED_SINE = 1e-4  # squared sine of the angle below which two edges have no nearest points
_BOX_FACE, _WALL_FACE, _EDGES = 0.0, 1.0, 2.0


class _Box(SimdStruct):
    centre: Vec
    rotation: Matrix
    half_extents: Vec


class _Axis(SimdStruct):
    penetration_depth: SimdFloat
    feature: SimdFloat
    box_index: SimdFloat  # the axis of the box, and of the wall, that defines it
    wall_index: SimdFloat


@jit_inline
def _select_vector(values: Matrix, index: SimdFloat) -> Vec:
    return where(index < 0.5, values.x, where(index < 1.5, values.y, values.z))


@jit_inline
def _cycle_components(v: Vec) -> Vec:
    return Vec(v.y, v.z, v.x)


@jit_inline
def _update_best_axis(
    best: _Axis, penetration_depth: SimdFloat, bias: float, feature: float, box_index: int, wall_index: int
) -> _Axis:
    """Return the axis of smaller depth. A negative depth always wins, so a separating axis is kept."""
    incident_box = _Axis(penetration_depth, broadcast(feature), broadcast(box_index), broadcast(wall_index))
    return where(penetration_depth * bias < best.penetration_depth, incident_box, best)


@jit_inline
def _compute_edge_penetration(
    edge: Vec, box_radius: SimdFloat, centre: Vec, wall_half_extents: Vec
) -> SimdFloat:
    """Return the penetration depth along the cross product of `edge` and the x axis."""
    length = sqrt(edge.y * edge.y + edge.z * edge.z)
    projected_radius = box_radius + wall_half_extents.y * abs(edge.z) + wall_half_extents.z * abs(edge.y)
    return where(
        length > 1e-4, (projected_radius - abs(centre.y * edge.z - centre.z * edge.y)) / length, np.inf
    )


@jit_inline
def _test_edge_axes(
    best: _Axis, index: int, edge: Vec, box_radii: Vec, centre: Vec, wall_half_extents: Vec
) -> _Axis:
    for wall_index in range(3):
        penetration_depth = _compute_edge_penetration(edge, box_radii.x, centre, wall_half_extents)
        best = _update_best_axis(best, penetration_depth, _EDGE_BIAS, _EDGES, index, wall_index)
        edge, box_radii, centre, wall_half_extents = (
            _cycle_components(edge),
            _cycle_components(box_radii),
            _cycle_components(centre),
            _cycle_components(wall_half_extents),
        )
    return best


@jit_inline
def _find_min_penetration_axis(box: _Box, wall_half_extents: Vec) -> _Axis:
    centre, rotation, half_extents = box
    absolute_rotation = Matrix(abs(rotation.x), abs(rotation.y), abs(rotation.z))
    box_term = (
        half_extents
        + multiply_transposed(absolute_rotation, wall_half_extents)
        - abs(multiply_transposed(rotation, centre))
    )
    wall_term = wall_half_extents + multiply_vector(absolute_rotation, half_extents) - abs(centre)
    best = _Axis(box_term.x, broadcast(_BOX_FACE), broadcast(0.0), broadcast(0.0))
    best = _update_best_axis(best, box_term.y, 1.0, _BOX_FACE, 1, 0)
    best = _update_best_axis(best, box_term.z, 1.0, _BOX_FACE, 2, 0)
    best = _update_best_axis(best, wall_term.x, 1.0, _WALL_FACE, 0, 0)
    best = _update_best_axis(best, wall_term.y, 1.0, _WALL_FACE, 0, 1)
    best = _update_best_axis(best, wall_term.z, 1.0, _WALL_FACE, 0, 2)
    best = _test_edge_axes(
        best,
        0,
        rotation.x,
        absolute_rotation.z * half_extents.y + absolute_rotation.y * half_extents.z,
        centre,
        wall_half_extents,
    )
    best = _test_edge_axes(
        best,
        1,
        rotation.y,
        absolute_rotation.z * half_extents.x + absolute_rotation.x * half_extents.z,
        centre,
        wall_half_extents,
    )
    return _test_edge_axes(
        best,
        2,
        rotation.z,
        absolute_rotation.y * half_extents.x + absolute_rotation.x * half_extents.y,
        centre,
        wall_half_extents,
    )


@jit_inline
def _get_support_point(box: _Box, direction: Vec) -> Vec:
    local_direction = multiply_transposed(box.rotation, direction)
    return box.centre + multiply_vector(
        box.rotation,
        box.half_extents * Vec(sign(local_direction.x), sign(local_direction.y), sign(local_direction.z)),
    )


@jit_inline
def _compute_edge_contact(box: _Box, wall: _Box, box_edge: Vec, wall_edge: Vec, normal: Vec) -> Vec:
    """Return the midpoint between the nearest points of the two crossing edges."""
    box_term, wall_term = _get_support_point(box, -normal), _get_support_point(wall, normal)
    separation, cosine = wall_term - box_term, dot(box_edge, wall_edge)
    box_projection, wall_projection, squared_sine = (
        dot(box_edge, separation),
        dot(wall_edge, separation),
        1.0 - cosine * cosine,
    )
    scale = where(squared_sine > _MIN_SQUARED_SINE, 1.0 / squared_sine, 0.0)
    box_term += box_edge * ((box_projection - cosine * wall_projection) * scale)
    wall_term += wall_edge * ((cosine * box_projection - wall_projection) * scale)
    return (box_term + wall_term) * 0.5


@jit_inline
def _cycle_axes(box: _Box, index: SimdFloat) -> _Box:
    """Return the same box with its axes cycled so that the one at `index` comes first."""
    rotation, half_extents = box.rotation, box.half_extents
    cycled_once = _Box(
        box.centre, Matrix(rotation.y, rotation.z, rotation.x), _cycle_components(half_extents)
    )
    cycled_twice = _Box(
        box.centre,
        Matrix(rotation.z, rotation.x, rotation.y),
        _cycle_components(_cycle_components(half_extents)),
    )
    return where(index < 0.5, box, where(index < 1.5, cycled_once, cycled_twice))


@jit_inline
def _intersect_slab(start: SimdFloat, slope: SimdFloat, limit: SimdFloat) -> tuple[SimdFloat, SimdFloat]:
    """Return the interval of t in which start + t * slope lies within +-limit."""
    inverse_slope = 1.0 / where(abs(slope) > 1e-20, slope, 1e-20)
    middle, half_width = -start * inverse_slope, limit * abs(inverse_slope)
    return middle - half_width, middle + half_width


@jit_inline
def _add_contact_candidate(
    manifold: Manifold, index: int, reference_box: _Box, point: Vec, valid: SimdMask
) -> None:
    """Store a candidate point, and mark it as a contact in lanes where it is valid and penetrates."""
    contact_point = manifold.points[index]
    contact_point.position, contact_point.depth = (
        reference_box.centre + multiply_vector(reference_box.rotation, point),
        reference_box.half_extents.x - point.x,
    )
    manifold.contact_mask += where(valid & (contact_point.depth >= 0.0), 1 << index, 0.0)


@jit_inline
def _clip_faces(manifold: Manifold, reference_box: _Box, incident_box: _Box, valid: SimdMask) -> None:
    """Clip the incident face to the reference face, whose outward normal is `reference_box.rotation.x`."""
    alignment = abs(multiply_transposed(incident_box.rotation, reference_box.rotation.x))
    nearest = where(
        alignment.y > alignment.x,
        where(alignment.y > alignment.z, 1.0, 2.0),
        where(alignment.x > alignment.z, 0.0, 2.0),
    )
    incident_box = _cycle_axes(incident_box, nearest)
    inward = incident_box.half_extents.x * sign(dot(incident_box.rotation.x, reference_box.rotation.x))
    centre = multiply_transposed(
        reference_box.rotation, incident_box.centre - reference_box.centre - incident_box.rotation.x * inward
    )
    u = multiply_transposed(reference_box.rotation, incident_box.rotation.y * incident_box.half_extents.y)
    v = multiply_transposed(reference_box.rotation, incident_box.rotation.z * incident_box.half_extents.z)
    limit = reference_box.half_extents

    # Each incident edge contributes the point where it starts or enters, and the point where it leaves.
    middle, half_edge = -v, u
    for edge in range(4):
        start = centre + middle
        enter_y, leave_y = _intersect_slab(start.y, half_edge.y, limit.y)
        enter_z, leave_z = _intersect_slab(start.z, half_edge.z, limit.z)
        enter, leave = maximum(maximum(enter_y, enter_z), -1.0), minimum(leave_y, leave_z)
        inside = valid & (enter < minimum(leave, 1.0))
        _add_contact_candidate(manifold, 2 * edge, reference_box, start + half_edge * enter, inside)
        _add_contact_candidate(
            manifold, 2 * edge + 1, reference_box, start + half_edge * leave, inside & (leave < 1.0)
        )
        middle, half_edge = half_edge, -middle

    # A corner of the reference face is a contact if the incident face covers it.
    scale = 1.0 / (u.y * v.z - u.z * v.y)
    for corner in range(4):
        y, z = limit.y * (1.0 if corner & 1 else -1.0), limit.z * (1.0 if corner & 2 else -1.0)
        u_coordinate = ((y - centre.y) * v.z - (z - centre.z) * v.y) * scale
        v_coordinate = ((z - centre.z) * u.y - (y - centre.y) * u.z) * scale
        covered = valid & (abs(u_coordinate) < 1.0) & (abs(v_coordinate) < 1.0)
        _add_contact_candidate(
            manifold,
            8 + corner,
            reference_box,
            Vec(centre.x + u.x * u_coordinate + v.x * v_coordinate, y, z),
            covered,
        )


@jit_noinline
def collide_box_wall(geom: BoxGeom, wall_geom: WallGeom, manifold: Manifold) -> None:
    """Set `manifold` to the contacts of `geom` with `wall_geom`."""
    half_height = wall_geom.height * 0.5
    wall_half_extents = Vec(wall_geom.half_thickness, broadcast(WALL_LENGTH / 2), half_height)
    wall_axes = Matrix(make_vec(1.0, 0.0, 0.0), make_vec(0.0, 1.0, 0.0), make_vec(0.0, 0.0, 1.0))
    wall = _Box(Vec(wall_geom.x, broadcast(0.0), half_height), wall_axes, wall_half_extents)
    box = _Box(geom.centre, geom.rotation, geom.half_extents)
    offset = box.centre - wall.centre
    axis = _find_min_penetration_axis(_Box(offset, box.rotation, box.half_extents), wall_half_extents)
    is_colliding = axis.penetration_depth >= 0.0
    manifold.contact_mask = broadcast(0.0)
    if not to_bitmask(is_colliding):
        return

    box_axis, wall_axis = (
        _select_vector(box.rotation, axis.box_index),
        _select_vector(wall_axes, axis.wall_index),
    )
    on_box_face, on_edges = axis.feature < _WALL_FACE, axis.feature > _WALL_FACE
    edge_normal = cross(box_axis, wall_axis)
    normal = where(
        on_edges,
        edge_normal * (1.0 / sqrt(dot(edge_normal, edge_normal))),
        where(on_box_face, box_axis, wall_axis),
    )
    normal *= sign(dot(normal, offset))
    manifold.normal.direction = normal

    reference_box = _cycle_axes(
        where(on_box_face, box, wall), where(on_box_face, axis.box_index, axis.wall_index)
    )
    outward = Matrix(where(on_box_face, -normal, normal), reference_box.rotation.y, reference_box.rotation.z)
    incident_box = where(on_box_face, wall, box)
    _clip_faces(
        manifold,
        _Box(reference_box.centre, outward, reference_box.half_extents),
        incident_box,
        is_colliding & ~on_edges,
    )

    first = manifold.points[0]
    first.position = where(
        on_edges, _compute_edge_contact(box, wall, box_axis, wall_axis, normal), first.position
    )
    first.depth = where(on_edges, axis.penetration_depth, first.depth)
    manifold.contact_mask += where(is_colliding & on_edges, 1.0, 0.0)
