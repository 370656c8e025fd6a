"""Find every contact and assign it to a leg, in an order that depends on that robot alone."""

from wallcross.engines.native.compiler.memory import (
    FixedArray,
    copy_lane,
    count_trailing_zeros,
    get_lane,
    set_lane,
)
from wallcross.engines.native.compiler.simd import (
    SimdFloat,
    broadcast,
    extract_lane,
    from_bitmask,
    jit_inline,
    jit_noinline,
    to_bitmask,
    where,
)
from wallcross.engines.native.compiler.target import LANE_COUNT, THREAD_LEG_COUNT
from wallcross.engines.native.physics.algebra import make_vec
from wallcross.engines.native.physics.ground import GROUND_POINT_COUNT, collide_box_plane
from wallcross.engines.native.physics.state import (
    THREAD_BOX_COUNT,
    THREAD_LINK_COUNT,
    Contact,
    LegContacts,
    Scratch,
    Workspace,
)
from wallcross.engines.native.physics.wall import collide_box_wall
from wallcross.engines.native.primitives import get_leg_index, get_leg_slot, owns_leg
from wallcross.robot.model import LEG_COUNT

NO_LINK, TORSO_LINK, THIGH_LINK, SHIN_LINK = -1.0, 0.0, 1.0, 2.0


@jit_inline
def _get_contact_leg(box: int, point_index: int) -> int:
    # The torso's contacts move no joint, so any leg can hold them. Distributing them keeps the lists short.
    return get_leg_index((box - 1) >> 1) if 0 < box < THREAD_LINK_COUNT else point_index % LEG_COUNT


@jit_inline
def _get_link(box: int) -> float:
    return (THIGH_LINK if box & 1 else SHIN_LINK) if 0 < box < THREAD_LINK_COUNT else TORSO_LINK


@jit_inline
def _allocate_contact(leg: LegContacts, index: int) -> Contact:
    contact = leg.contacts[index]
    if index == leg.max_count:
        leg.max_count += 1
        contact.link[0], contact.normal.direction = broadcast(NO_LINK), make_vec(0.0, 0.0, 1.0)
    return contact


@jit_inline
def _append_lane_contacts(scratch: Scratch, source_lane: int, box: int, lane: int) -> None:
    """Append one lane of the manifold to the contacts of robot `lane`."""
    contact_mask = int(extract_lane(scratch.manifold.contact_mask, source_lane))
    while contact_mask:
        point_index = count_trailing_zeros(contact_mask)
        contact_mask &= contact_mask - 1
        leg_index = _get_contact_leg(box, point_index)
        if not owns_leg(leg_index):
            continue
        leg = scratch.leg_contacts[get_leg_slot(leg_index)]
        index = int(get_lane(leg.counts, 0, lane))
        set_lane(leg.counts, 0, lane, index + 1)
        contact = _allocate_contact(leg, index)
        copy_lane(scratch.manifold.points[point_index], source_lane, contact.point, lane)
        copy_lane(scratch.manifold.normal, source_lane, contact.normal, lane)
        set_lane(contact.link, 0, lane, _get_link(box))


@jit_inline
def _append_ground_contacts(scratch: Scratch, box: int) -> None:
    """Append each lane of the ground's manifold to the contacts of the same lane."""
    for point_index in range(GROUND_POINT_COUNT):
        point, leg_index = scratch.manifold.points[point_index], _get_contact_leg(box, point_index)
        is_contact = point.depth >= 0.0
        pending_lanes = to_bitmask(is_contact)
        if not pending_lanes:
            break  # the points are in order of depth
        if not owns_leg(leg_index):
            continue
        leg = scratch.leg_contacts[get_leg_slot(leg_index)]
        counts = leg.counts[0]
        leg.counts[0] = where(is_contact, counts + 1.0, counts)
        index = leg.max_count if LANE_COUNT == 1 else 0
        while pending_lanes:
            appends = from_bitmask(pending_lanes) & (counts <= index)
            contact = _allocate_contact(leg, index)
            contact.point.position = where(appends, point.position, contact.point.position)
            contact.point.depth = where(appends, point.depth, contact.point.depth)
            contact.link[0] = where(appends, _get_link(box), contact.link[0])
            pending_lanes &= ~to_bitmask(appends)
            index += 1


@jit_noinline
def _collide_packed_geoms(workspace: Workspace, scratch: Scratch, packed_count: int) -> int:
    """Append the wall contacts of `packed_geoms`. Return a bitmask of the robots that have any."""
    collide_box_wall(workspace.packed_geoms, workspace.packed_walls, scratch.manifold)
    colliding = to_bitmask(scratch.manifold.contact_mask > 0.0) & ((1 << packed_count) - 1)
    lanes = 0
    while colliding:
        packed_lane = count_trailing_zeros(colliding)
        colliding &= colliding - 1
        lane = scratch.packed_lanes[packed_lane] & LANE_COUNT - 1
        _append_lane_contacts(scratch, packed_lane, scratch.packed_boxes[packed_lane], lane)
        lanes |= 1 << lane
    return lanes


@jit_inline
def _find_boxes_below(heights: FixedArray[SimdFloat], max_height: SimdFloat) -> int:
    """Return a bitmask of the boxes whose height is at most `max_height` in any lane."""
    boxes = 0
    for box in range(THREAD_BOX_COUNT):
        boxes |= (to_bitmask(heights[box] <= max_height) != 0) << box
    return boxes


@jit_noinline
def find_contacts(workspace: Workspace, scratch: Scratch) -> None:
    """Fill `scratch.leg_contacts` for this thread's legs: first from the ground, then from the wall."""
    for slot in range(THREAD_LEG_COUNT):
        scratch.leg_contacts[slot].counts[0] = broadcast(0.0)
        scratch.leg_contacts[slot].max_count = 0
    boxes = _find_boxes_below(scratch.min_heights, broadcast(0.0))
    while boxes:
        box = count_trailing_zeros(boxes)
        boxes &= boxes - 1
        collide_box_plane(scratch.geoms[box], scratch.min_heights[box], scratch.manifold)
        _append_ground_contacts(scratch, box)

    # Few of a robot's boxes are near the wall, so those of all lanes are packed into full vectors.
    packed_count = touching_lanes = 0
    boxes = _find_boxes_below(scratch.wall_clearances, workspace.wall.height)
    while boxes:
        box = count_trailing_zeros(boxes)
        boxes &= boxes - 1
        lanes = to_bitmask(scratch.wall_clearances[box] <= workspace.wall.height)
        while lanes:
            lane = count_trailing_zeros(lanes)
            lanes &= lanes - 1
            scratch.packed_boxes[packed_count], scratch.packed_lanes[packed_count] = box, lane
            copy_lane(scratch.geoms[box], lane, workspace.packed_geoms, packed_count)
            copy_lane(workspace.wall, lane, workspace.packed_walls, packed_count)
            packed_count = packed_count + 1 & LANE_COUNT - 1
            if not packed_count:
                touching_lanes |= _collide_packed_geoms(workspace, scratch, LANE_COUNT)
    if packed_count:
        touching_lanes |= _collide_packed_geoms(workspace, scratch, packed_count)
    workspace.state.touched_wall = where(from_bitmask(touching_lanes), 1.0, workspace.state.touched_wall)
