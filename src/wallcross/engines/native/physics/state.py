"""The memory of one thread: THREAD_LEG_COUNT legs and the torso, for each of LANE_COUNT robots.

Vectors are in world coordinates. A Vec of joint values is (yaw, pitch, knee). Bodies and boxes are numbered
as in `robot.model`, over this thread's legs only.
"""

from typing import Annotated

from wallcross.engines.native.compiler.memory import WORD_BITS, FixedArray, Struct
from wallcross.engines.native.compiler.simd import SimdFloat, SimdStruct
from wallcross.engines.native.compiler.target import IS_CUDA, LANE_COUNT, THREAD_LEG_COUNT
from wallcross.engines.native.physics.algebra import LdlFactorization, Matrix, Symmetric, Vec
from wallcross.robot.controller import SENSOR_COUNT
from wallcross.robot.model import JOINT_COUNT, LEG_COUNT, MAX_HIDDEN_UNIT_COUNT, SUBNETWORK_UNIT_COUNT

MAX_SUBNETWORK_COUNT = -(-MAX_HIDDEN_UNIT_COUNT // SUBNETWORK_UNIT_COUNT)
LEG_JOINT_COUNT = JOINT_COUNT // LEG_COUNT
THREAD_JOINT_COUNT = THREAD_LEG_COUNT * LEG_JOINT_COUNT
THREAD_LINK_COUNT = 1 + 2 * THREAD_LEG_COUNT
THREAD_BOX_COUNT = THREAD_LINK_COUNT + 2  # the ears have boxes, but move as part of the torso

MANIFOLD_POINT_COUNT = 12  # candidates from one pair of boxes: two on each edge of a face, and four corners
# The thigh and shin on ground and wall, and a quarter of the torso's and ears' contacts.
MAX_LEG_CONTACTS = 2 * (4 + MANIFOLD_POINT_COUNT) + 3 * (4 + MANIFOLD_POINT_COUNT) // LEG_COUNT
ROWS_PER_CONTACT = 3  # the normal, then two friction directions
MAX_ROWS = ROWS_PER_CONTACT * THREAD_LEG_COUNT * MAX_LEG_CONTACTS


class Body(SimdStruct):
    position: Vec
    velocity: Vec
    angular_velocity: Vec
    quaternion_w: SimdFloat
    quaternion_xyz: Vec


class State(Struct):
    """All that one step passes to the next. An episode resumes exactly from one lane of it."""

    bodies: Annotated[FixedArray[Body], THREAD_LINK_COUNT]
    last_angles: Annotated[FixedArray[Vec], THREAD_LEG_COUNT]
    steps: SimdFloat
    touched_wall: SimdFloat  # 1 once a box of this thread has touched it
    top_speed: SimdFloat
    fallback_steps: SimdFloat
    foot_contact_steps: Annotated[FixedArray[SimdFloat], THREAD_LEG_COUNT]


class Subnetwork(Struct):
    """The weights of SUBNETWORK_UNIT_COUNT hidden units. Those that a network lacks have zero weights.

    Each leg computes three hidden units and three outputs. A layer has a Vec per input and leg.
    """

    hidden_weights: Annotated[FixedArray[Vec], SENSOR_COUNT * THREAD_LEG_COUNT]
    output_weights: Annotated[FixedArray[Vec], SUBNETWORK_UNIT_COUNT * THREAD_LEG_COUNT]


class Inertia(SimdStruct):
    """The inertia of a body that is symmetric about one axis."""

    transverse: SimdFloat  # the principal moment about any perpendicular axis
    axial_excess: SimdFloat  # the principal moment about the axis, minus `transverse`
    determinant: SimdFloat


class Constants(SimdStruct):
    """The model's values. The host derives them in float64, so that each is rounded once."""

    min_torque: SimdFloat
    max_torque: SimdFloat
    subnetwork_count: SimdFloat
    half_limb_length: SimdFloat
    half_wall_thickness: SimdFloat
    limb_mass: SimdFloat
    torso_mass: SimdFloat  # with the ears
    robot_mass: SimdFloat
    limb_inertia: Inertia
    torso_inertia: Inertia  # with the ears
    gravity_step: SimdFloat  # the speed that a free body gains in one step
    friction: SimdFloat
    episode_steps: SimdFloat


class Parameters(Struct):
    """The genome's first subnetwork, and the model. `inputs.pack_parameters` fills it."""

    subnetwork: Subnetwork
    lower_limits: Annotated[FixedArray[Vec], THREAD_LEG_COUNT]
    upper_limits: Annotated[FixedArray[Vec], THREAD_LEG_COUNT]
    constants: Constants


class Case(Struct):
    """A `robot.model.Case`. `inputs.pack_cases` fills it."""

    wall_height: SimdFloat  # NO_WALL for no wall
    wall_x: SimdFloat
    target_x: SimdFloat
    target_y: SimdFloat


class WallGeom(Struct):
    height: SimdFloat
    x: SimdFloat
    half_thickness: SimdFloat


class BoxGeom(Struct):
    centre: Vec
    rotation: Matrix
    half_extents: Vec


class ContactPoint(Struct):
    position: Vec
    depth: SimdFloat


class ContactNormal(Struct):
    direction: Vec  # of the force on the robot


class Manifold(Struct):
    """The contacts of one pair of geoms."""

    normal: ContactNormal
    points: Annotated[FixedArray[ContactPoint], MANIFOLD_POINT_COUNT]
    contact_mask: SimdFloat  # an integer whose bit k is set if point k is a contact


class Contact(Struct):
    point: ContactPoint
    normal: ContactNormal
    link: Annotated[FixedArray[SimdFloat], 1]  # 0 the torso, 1 the thigh, 2 the shin, -1 for no contact


class LegContacts(Struct):
    contacts: Annotated[FixedArray[Contact], MAX_LEG_CONTACTS]
    counts: Annotated[FixedArray[SimdFloat], 1]
    max_count: int  # over lanes


class SpatialVector(SimdStruct):
    """A velocity of the torso's centre, a momentum about it, or a row of a Jacobian."""

    linear: Vec
    angular: Vec


class ConstraintRow(Struct):
    """One direction of a contact.

    Its velocity is `torso_jacobian` . the torso's velocity + `joint_jacobian` . the leg's joint velocities.
    """

    torso_jacobian: SpatialVector
    joint_jacobian: Vec
    target_velocity: SimdFloat
    lower_bound: SimdFloat  # on the impulse
    upper_bound: SimdFloat
    is_free: SimdFloat  # 1 where the impulse lies between the bounds, and 0 where it is `clamped_impulse`
    clamped_impulse: SimdFloat
    unclamped_impulse: SimdFloat  # from the last velocity residual


class RankOneUpdate(Struct):
    """A pending change of the equations along one row's Jacobian."""

    mass: SimdFloat
    momentum: SimdFloat
    row_index: int


class JointLimitRows(Struct):
    """A constraint row for each joint of a leg. A clamped row has no impulse."""

    target_velocity: Vec
    limit_sign: Vec  # of the impulse: 1 at the lower limit, -1 at the upper limit, and 0 between them
    is_free: Vec
    violation: Vec


class TorsoEquations(Struct):
    """[[linear, coupling], [coupling', angular]] velocity = momentum"""

    linear: Symmetric
    coupling: Matrix
    angular: Symmetric
    linear_momentum: Vec
    angular_momentum: Vec


class JointEquations(Struct):
    """joints * joint velocities + linear * torso velocity + angular * torso angular velocity = momentum"""

    joints: Symmetric
    linear: Matrix
    angular: Matrix
    momentum: Vec


class Limb(SimdStruct):
    centre: Vec  # relative to the torso's centre, without joint drift
    stabilization_linear_velocity: Vec  # corrects the joint drift
    stabilization_angular_velocity: Vec


class Leg(Struct):
    angles: Vec
    torques: Vec
    hip: Vec  # relative to the torso's centre
    knee: Vec
    axes: Matrix  # the angular velocity per unit velocity of each joint
    thigh: Limb
    shin: Limb
    equations: JointEquations
    factorization: LdlFactorization  # of the joints' mass matrix, with the joint limits
    forward_substituted: JointEquations
    torso_contribution: TorsoEquations  # first the leg's inertia, then in each iteration its Schur complement
    joint_velocities: Vec
    joint_limits: JointLimitRows
    max_violation: SimdFloat
    pivot_threshold: SimdFloat


class Workspace(Struct):
    """Memory whose indices are constant once a thread has one leg, so that CUDA keeps it in registers."""

    state: State
    parameters: Parameters
    case: Case
    fork_height: Annotated[FixedArray[SimdFloat], 1]  # the highest wall whose episode shares this prefix
    # The fields from here to `row_count` are rebuilt on every step.
    sensors: Annotated[FixedArray[SimdFloat], SENSOR_COUNT]
    hidden: Annotated[FixedArray[SimdFloat], SUBNETWORK_UNIT_COUNT]
    network_outputs: Annotated[FixedArray[Vec], THREAD_LEG_COUNT]
    extra_outputs: Annotated[FixedArray[Vec], THREAD_LEG_COUNT]  # of a subnetwork after the first
    target_angles: Annotated[FixedArray[SimdFloat], THREAD_JOINT_COUNT]
    wall: WallGeom
    packed_geoms: BoxGeom  # each lane holds a box of any robot that is near its wall
    packed_walls: WallGeom  # and that wall
    torso_equations: TorsoEquations
    torso_velocity: SpatialVector
    legs: Annotated[FixedArray[Leg], THREAD_LEG_COUNT]
    row_count: int
    # The subnetworks after the first. CUDA reads them from global memory instead.
    extra_networks: Annotated[FixedArray[Subnetwork], 0 if IS_CUDA else MAX_SUBNETWORK_COUNT - 1]


class Scratch(Struct):
    """Memory that is indexed at run time, and rebuilt on every step. Structs come first, for alignment."""

    geoms: Annotated[FixedArray[BoxGeom], THREAD_BOX_COUNT]
    manifold: Manifold
    leg_contacts: Annotated[FixedArray[LegContacts], THREAD_LEG_COUNT]
    updates: Annotated[FixedArray[RankOneUpdate], MAX_ROWS]
    rows: Annotated[FixedArray[ConstraintRow], MAX_ROWS]  # in order of leg
    min_heights: Annotated[FixedArray[SimdFloat], THREAD_BOX_COUNT]
    wall_clearances: Annotated[FixedArray[SimdFloat], THREAD_BOX_COUNT]
    packed_boxes: Annotated[FixedArray[int], LANE_COUNT]  # the source of each lane of `packed_geoms`
    packed_lanes: Annotated[FixedArray[int], LANE_COUNT]
    row_legs: Annotated[FixedArray[int], MAX_ROWS]
    row_lanes: Annotated[FixedArray[int], MAX_ROWS + WORD_BITS]  # see `primitives.set_row_lanes`
    violated_rows: Annotated[FixedArray[int], MAX_ROWS]
