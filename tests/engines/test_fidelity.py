"""Both engines against results recorded from ODE. tests/fixtures/README.md describes the files."""

import csv
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from wallcross.engines import create_engine
from wallcross.engines.batch_evaluation import evaluate
from wallcross.robot.genome_io import read_genomes
from wallcross.robot.model import ANGULAR_VELOCITY, LINK_COUNT, POSITION, VELOCITY, Model
from wallcross.robot.outcome import Behaviour

FIXTURES = Path(__file__).parents[1] / "fixtures"

STEP_ERRORS = {"ode": (1e-8, 1e-8, 1e-8), "native": (0.003, 0.01, 0.15)}  # median, 90th percentile, worst
START_STEPS_AND_ERROR = {"ode": (100, 1e-8), "native": (25, 1e-3)}

pytestmark = pytest.mark.parametrize("limit", ["upper", "both"])
both_engines = pytest.mark.parametrize("engine", ["ode", "native"])


@cache
def load_fixture_genomes(limit):
    return read_genomes(FIXTURES / f"{limit}.txt")


@both_engines
@pytest.mark.parametrize("on_wall", [True, False], ids=["on the wall", "off the wall"])
def test_single_step_matches_ode(engine, limit, on_wall):
    simulator = create_engine(engine, Model(torque_limit=limit))
    with np.load(FIXTURES / f"{limit}_steps.npz") as archive:
        is_selected = (archive["wall_contacts"] > 0) == on_wall
        steps = {name: column[is_selected] for name, column in archive.items()}
    step_arguments = (
        load_fixture_genomes(limit)[steps["genome"]],
        steps["height"],
        steps["step"],
        steps["last_angles"],
        steps["before"],
    )
    actual = np.array([simulator.step(*arguments) for arguments in zip(*step_arguments, strict=True)])

    assert len(actual) >= 30
    for quantity in (VELOCITY, ANGULAR_VELOCITY):
        expected = steps["after"][:, :LINK_COUNT, quantity]
        error = np.linalg.norm(actual[:, :LINK_COUNT, quantity] - expected, axis=(1, 2))
        relative = error / np.linalg.norm(expected, axis=(1, 2))
        np.testing.assert_array_less(np.percentile(relative, [50, 90, 100]), STEP_ERRORS[engine])


@both_engines
def test_first_steps_match_ode(engine, limit):
    simulator = create_engine(engine, Model(torque_limit=limit))
    steps, tolerance = START_STEPS_AND_ERROR[engine]
    with np.load(FIXTURES / f"{limit}_starts.npz") as starts:
        for genome, torso in zip(starts["genome"], starts["torso"], strict=True):
            actual = simulator.trajectory(load_fixture_genomes(limit)[genome], 0)[1 : steps + 1, 0, POSITION]
            assert np.linalg.norm(actual - torso[:steps], axis=1).max() < tolerance


def test_native_outcome_fractions_match_ode(limit):
    actual = evaluate(load_fixture_genomes(limit), torque_limit=limit, cores=1)
    fitness, behaviour = np.full(actual.shape, np.nan), np.full(actual.shape, -1)
    with (FIXTURES / f"{limit}_ode.csv").open() as file:
        for row in csv.DictReader(file):
            episode = int(row["genome"]), int(row["height"])
            fitness[episode], behaviour[episode] = float(row["fitness"]), Behaviour[row["behaviour"].upper()]

    def compute_fraction_difference(category, heights=slice(None)):
        return abs(
            np.mean(actual["behaviour"][:, heights] == category) - np.mean(behaviour[:, heights] == category)
        )

    assert actual.shape == (45, 100)
    assert compute_fraction_difference(Behaviour.REACHED_TARGET) <= 0.05
    for first_height in range(0, 100, 25):
        assert (
            compute_fraction_difference(Behaviour.REACHED_TARGET, slice(first_height, first_height + 25))
            <= 0.10
        ), first_height
    assert abs(actual["fitness"].mean() - fitness.mean()) <= 0.05
    for category in Behaviour:
        assert compute_fraction_difference(category) <= 0.06, category.name
    assert actual["top_speed"].max() < 1.5
