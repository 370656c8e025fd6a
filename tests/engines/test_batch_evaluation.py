from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wallcross.engines import batch_evaluation
from wallcross.engines.batch_evaluation import evaluate
from wallcross.errors import WallcrossError
from wallcross.robot.genome_io import read_genomes

GENOMES = read_genomes(Path(__file__).parents[1] / "fixtures/upper.txt")[:3]

both_engines = pytest.mark.parametrize("engine", ["ode", "native"])


@both_engines
@pytest.mark.parametrize("count", [1, 3])
def test_evaluate_is_bit_identical_across_cores_and_block_sizes(engine, count, monkeypatch):
    expected = evaluate(GENOMES[:count], [80, 0, 33], engine=engine, cores=1)
    assert evaluate(GENOMES[:count], [80, 0, 33], engine=engine, cores=2).tobytes() == expected.tobytes()
    monkeypatch.setitem(batch_evaluation._MAX_BLOCK_EPISODES, engine, 2)
    assert evaluate(GENOMES[:count], [80, 0, 33], engine=engine, cores=1).tobytes() == expected.tobytes()


def test_evaluate_orders_columns_as_heights():
    outcomes = evaluate(GENOMES.tolist(), (99, 0, 99.0))
    assert outcomes.shape == (3, 3)
    for column, height in enumerate((99, 0, 99)):
        np.testing.assert_array_equal(outcomes[:, column], evaluate(GENOMES, height)[:, 0])
    assert (outcomes[:, 0] != outcomes[:, 1]).all()


def test_evaluate_defaults_to_all_cases_of_scenario():
    assert evaluate(GENOMES, height_count=7, episode_steps=1).shape == (3, 7)
    assert evaluate(GENOMES, height_count=7, episode_steps=1, scenario="turn").shape == (3, 100)


def test_simulate_trajectory_rejects_several_genomes():
    with pytest.raises(WallcrossError, match="one genome and one height; got 3 and 1"):
        batch_evaluation.simulate_trajectory(GENOMES)


def test_evaluate_returns_empty_array_for_empty_input():
    assert evaluate(GENOMES[:0]).shape == (0, 100)
    assert evaluate(GENOMES, []).shape == (3, 0)


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(st.integers(1, 300), st.integers(1, 100), st.integers(1, 64), st.sampled_from([20, 6400]))
def test_blocks_partition_the_batch_within_size_limit(genome_count, height_count, cores, max_episodes):
    covered = np.zeros((genome_count, height_count), int)
    for block in batch_evaluation._split_into_blocks(covered.shape, cores, 1024, max_episodes):
        assert 0 < covered[block].size <= max_episodes
        covered[block] += 1
    assert (covered == 1).all()


@both_engines
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"genomes": GENOMES[:, 1:]}, "rows of 396 genes"),
        ({"genomes": [GENOMES[0], GENOMES[1, 1:]]}, "differ in length"),
        ({"genomes": GENOMES * [[1], [1], [np.inf]]}, "of genome 2 is -?inf"),
        ({"genomes": "genomes.txt"}, r"real numbers.*pass load_genomes\(path\).genomes"),
        ({"heights": [0, 100]}, "no height 100"),
        ({"heights": -1}, "no height -1"),
        ({"heights": [0.05]}, "no height 0.05"),
        ({"heights": "0-99"}, "list of integers"),
        ({"heights": [True, False]}, "list of integers"),
        ({"torque_limit": "lower"}, "torque_limit must be 'upper' or 'both'"),
        ({"hip_stops": "paper"}, "hip_stops must be"),
        ({"engine": "mujoco"}, "engine must be"),
        ({"device": "gpu"}, "device must be 'cpu' or 'cuda'"),
        ({"device": "cuda", "engine": "ode"}, "needs engine 'native'"),
        ({"heights": 20, "height_count": 20}, "no height 20.*0 to 19"),
        ({"heights": 100, "height_count": 200, "scenario": "turn"}, "no turn case 100"),
        ({"scenario": "jump"}, "scenario must be 'wall' or 'turn'"),
        ({"gravity": -1}, "gravity must be"),
        ({"gravty": 1}, "gravty is not a setting"),
        ({"hidden_units": 6}, "204 genes"),
        ({"cores": 0}, "cores must be"),
    ],
)
def test_evaluate_rejects_invalid_argument(engine, arguments, message):
    with pytest.raises(WallcrossError, match=message):
        evaluate(**{"genomes": GENOMES, "engine": engine} | arguments)
