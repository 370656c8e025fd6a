"""One step of an episode, and its terminal state."""

from typing import Any

import numpy as np

from wallcross.engines.native.compiler.simd import (
    SimdFloat,
    SimdStruct,
    extract_lane,
    from_bitmask,
    jit_inline,
    to_bitmask,
    where,
)
from wallcross.engines.native.physics.algebra import Vec
from wallcross.engines.native.physics.collision import find_contacts
from wallcross.engines.native.physics.constraints import build_contact_rows, build_joint_limit_rows
from wallcross.engines.native.physics.control import run_controller
from wallcross.engines.native.physics.integration import integrate_bodies
from wallcross.engines.native.physics.kinematics import get_thigh_index, update_joint_kinematics
from wallcross.engines.native.physics.mass import build_equations
from wallcross.engines.native.physics.solver import solve_constraints
from wallcross.engines.native.physics.state import Scratch, State, Workspace
from wallcross.engines.native.primitives import get_leg_slot, merge_robot_threads, read_from_leg
from wallcross.robot.controller import compute_target_distance
from wallcross.robot.model import LEG_COUNT
from wallcross.robot.terrain import TARGET_RADIUS

NO_WALL = -np.inf


class _LegValues(SimdStruct):
    leg0: SimdFloat
    leg1: SimdFloat
    leg2: SimdFloat
    leg3: SimdFloat


class TerminalState(SimdStruct):
    """The fields of TERMINAL_STATE_DTYPE, for every lane."""

    distance: SimdFloat
    links_past_wall: SimdFloat
    touched_wall: SimdFloat
    steps: SimdFloat
    blew_up: SimdFloat
    top_speed: SimdFloat
    fallback_steps: SimdFloat
    position: Vec
    foot_contact_steps: _LegValues


@jit_inline
def _compute_distance(workspace: Workspace) -> SimdFloat:
    position, case = workspace.state.bodies[0].position, workspace.case
    distance: SimdFloat = compute_target_distance(position.x, position.y, case.target_x, case.target_y)
    return distance


@jit_inline
def step_simulation(
    workspace: Workspace, scratch: Scratch, extra_networks: Any, max_iterations: int
) -> tuple[int, int]:
    """Run the controller and `advance_physics`. `compute_target_angles` describes `extra_networks`."""
    run_controller(workspace, scratch, extra_networks)
    return advance_physics(workspace, scratch, max_iterations)


@jit_inline
def advance_physics(workspace: Workspace, scratch: Scratch, max_iterations: int) -> tuple[int, int]:
    """Advance every lane by one step.

    `update_geom_poses`, `read_sensors` and `compute_motor_torques` must have run since the last step.

    Returns:
        Bitmasks of the lanes whose episode has ended, and of those among them that diverged.
    """
    state = workspace.state
    state.steps += 1.0
    build_joint_limit_rows(workspace)
    find_contacts(workspace, scratch)
    update_joint_kinematics(workspace, scratch)
    build_contact_rows(workspace, scratch)
    build_equations(workspace, scratch)
    solve_constraints(workspace, scratch, max_iterations)
    is_diverged = integrate_bodies(workspace) & (state.steps > 0.0)  # an idle lane holds NaN
    diverged_lanes = merge_robot_threads(to_bitmask(is_diverged))
    episode_steps = workspace.parameters.constants.episode_steps
    has_ended = (_compute_distance(workspace) < TARGET_RADIUS) | (state.steps >= episode_steps)
    return diverged_lanes | to_bitmask(has_ended), diverged_lanes


@jit_inline
def _is_past_wall(workspace: Workspace, body_index: int) -> SimdFloat:
    return where(workspace.state.bodies[body_index].position.x > workspace.case.wall_x, 1.0, 0.0)


@jit_inline
def _read_foot_contact_steps(state: State, leg_index: int) -> SimdFloat:
    return read_from_leg(state.foot_contact_steps[get_leg_slot(leg_index)], leg_index)


@jit_inline
def compute_terminal_state(workspace: Workspace, diverged_lanes: int) -> TerminalState:
    """Return the terminal state that each lane has if its episode ends now."""
    state, links_past_wall = workspace.state, _is_past_wall(workspace, 0)
    for leg_index in range(LEG_COUNT):
        thigh = get_thigh_index(get_leg_slot(leg_index))
        links_past_wall += read_from_leg(
            _is_past_wall(workspace, thigh) + _is_past_wall(workspace, thigh + 1), leg_index
        )
    touched_lanes = merge_robot_threads(to_bitmask(state.touched_wall > 0.0))
    return TerminalState(
        _compute_distance(workspace),
        links_past_wall,
        where(from_bitmask(touched_lanes), 1.0, 0.0),
        state.steps,
        where(from_bitmask(diverged_lanes), 1.0, 0.0),
        state.top_speed,
        state.fallback_steps,
        state.bodies[0].position,
        _LegValues(
            _read_foot_contact_steps(state, 0),
            _read_foot_contact_steps(state, 1),
            _read_foot_contact_steps(state, 2),
            _read_foot_contact_steps(state, 3),
        ),
    )


@jit_inline
def store_terminal_state(terminal: TerminalState, lane: int, record: Any) -> None:
    """Copy one lane of `terminal` to a TERMINAL_STATE_DTYPE record."""
    record.distance = extract_lane(terminal.distance, lane)
    record.links_past_wall = extract_lane(terminal.links_past_wall, lane)
    record.touched_wall = extract_lane(terminal.touched_wall, lane) > 0
    record.steps = extract_lane(terminal.steps, lane)
    record.blew_up = extract_lane(terminal.blew_up, lane) > 0
    record.top_speed = extract_lane(terminal.top_speed, lane)
    record.fallback_steps = extract_lane(terminal.fallback_steps, lane)
    record.final_x = extract_lane(terminal.position.x, lane)
    record.final_y = extract_lane(terminal.position.y, lane)
    record.final_z = extract_lane(terminal.position.z, lane)
    record.foot_contact_steps[0] = extract_lane(terminal.foot_contact_steps.leg0, lane)
    record.foot_contact_steps[1] = extract_lane(terminal.foot_contact_steps.leg1, lane)
    record.foot_contact_steps[2] = extract_lane(terminal.foot_contact_steps.leg2, lane)
    record.foot_contact_steps[3] = extract_lane(terminal.foot_contact_steps.leg3, lane)
