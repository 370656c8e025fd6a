import numpy as np
import pytest

from tests.engines.native.result_hashes import FIXTURES
from wallcross.engines.interface import evaluate_all_pairs
from wallcross.engines.native import NativeEngine
from wallcross.engines.native.backends.cpu.engine import create_batch
from wallcross.engines.native.backends.cpu.episode_batch import SUSPENDED
from wallcross.engines.native.inputs import pack_initial_state
from wallcross.robot.genome_io import read_genomes
from wallcross.robot.model import LINK_COUNT, POSITION, VELOCITY, Model
from wallcross.robot.outcome import Behaviour, compute_outcomes

GENOMES = read_genomes(FIXTURES / "upper.txt")[::3]
HEIGHTS = np.array([0, 1, 30, 60, 99])
ROWS, COLUMNS = np.divmod(np.arange(len(GENOMES) * len(HEIGHTS)), len(HEIGHTS))
EPISODES = ROWS * (len(HEIGHTS) + 1) + COLUMNS


def evaluate_without_prefix_sharing(engine, modify_states=lambda states: None):
    batch = create_batch(GENOMES, HEIGHTS, Model())
    batch.status[EPISODES], batch.states[EPISODES] = SUSPENDED, pack_initial_state(Model())
    modify_states(batch.states)
    engine._run_kernel(batch, EPISODES, 10**9)
    return compute_outcomes(batch.terminal_states[EPISODES])


def test_prefix_sharing_is_exact():
    engine = NativeEngine(Model())
    outcomes = engine.episodes(GENOMES, HEIGHTS)(ROWS, COLUMNS)
    assert len(set(outcomes["behaviour"])) >= 4
    assert outcomes.tobytes() == evaluate_without_prefix_sharing(engine).tobytes()


def test_lazy_requests_on_mixed_scenarios_match_separate_episodes():
    engine, genomes = NativeEngine(Model(wall_distance=0.5, episode_steps=400)), GENOMES[:4]
    case_indices = np.array([120, 60, 199, 0, 150, 10])
    get_outcomes, rows = engine.episodes(genomes, case_indices), np.arange(len(genomes))
    for column, case_index in enumerate(case_indices):  # the idle lanes speculate on the next columns
        expected = evaluate_all_pairs(engine, genomes, np.array([case_index]))
        assert get_outcomes(rows, np.full(len(rows), column)).tobytes() == expected.tobytes()


@pytest.mark.parametrize("velocity", [np.nan, np.inf, 1e30, 1e5])
def test_diverged_episode_scores_minus_ten_and_leaves_other_lanes_unchanged(velocity):
    def corrupt_states(states):
        states[EPISODES[::7], VELOCITY] = velocity

    engine = NativeEngine(Model())
    stable, corrupt = (
        evaluate_without_prefix_sharing(engine),
        evaluate_without_prefix_sharing(engine, corrupt_states),
    )
    assert corrupt["blew_up"].nonzero()[0].tolist() == list(range(0, len(EPISODES), 7))
    assert set(corrupt[::7][["fitness", "behaviour"]].tolist()) == {(-10, Behaviour.DID_NOT_REACH_WALL)}
    assert (corrupt == stable)[~corrupt["blew_up"]].all()


@pytest.mark.parametrize("max_iterations", [1, 3])
def test_iteration_limit_counts_fallback_steps_and_adds_no_energy(max_iterations):
    outcomes = NativeEngine(Model(), max_iterations=max_iterations).episodes(GENOMES, HEIGHTS)(ROWS, COLUMNS)
    assert outcomes["fallback_steps"].min() > 0
    assert outcomes["top_speed"].max() < 1.0


def test_fallback_solution_stops_fall_without_bounce():
    masses = np.array([box.mass for box in Model().boxes[:LINK_COUNT]])
    states = NativeEngine(Model(), max_iterations=0).trajectory(np.zeros(396), 0)[:, :LINK_COUNT]
    heights = states[..., POSITION][..., 2] @ masses / masses.sum()
    landing = np.argmax(np.abs(states[..., VELOCITY][..., 2] @ masses))
    assert heights[landing] < heights[0] / 2
    assert heights[landing:].max() == heights[landing]
