"""A check that clients with different models can share one device."""

from functools import partial

import numpy as np
from greenlet import getcurrent, greenlet

from tests.engines.changed_models import FIXTURES, resize_networks
from wallcross.engines.interface import evaluate_all_pairs
from wallcross.engines.native import NativeEngine
from wallcross.engines.native.job_queue.client import QueueClient, QueueEngine
from wallcross.robot.genome_io import read_genomes
from wallcross.robot.model import Model
from wallcross.robot.outcome import CONTACT_OUTCOME_DTYPE

MODELS = (
    Model(wall_distance=0.3, hidden_units=30, episode_steps=150, limb_length=0.09, gravity=2, friction=1),
    Model(wall_distance=0.35, hidden_units=9, episode_steps=200, wall_thickness=0.2, limb_mass=0.4),
    Model(wall_distance=0.3, hidden_units=13, episode_steps=170, torso_mass=1, max_torque=0.3),
)
CASE_INDICES = np.array([110, 90, 30, 180])  # a turn case first, which must not become the prefix


def assert_concurrent_models_match_cpu(queue, device):
    """Evaluate each of MODELS in its own slot of `queue`, all at the same time."""
    genomes, scheduler, actual = read_genomes(FIXTURES / "upper.txt")[[1, 20]], getcurrent(), {}

    def evaluate_model(engine, model):
        resized = resize_networks(genomes, model.hidden_units, 0.3)
        return evaluate_all_pairs(engine, resized, CASE_INDICES, CONTACT_OUTCOME_DTYPE)

    def wait_until(is_ready):
        while not is_ready():
            scheduler.switch()

    def run_client(slot, model):
        actual[model] = evaluate_model(QueueEngine(QueueClient(queue, slot, wait_until), model), model)

    queue.set_robot_capacity(1)  # so that wall jobs resume from checkpoints
    clients = [greenlet(partial(run_client, slot, model)) for slot, model in enumerate(MODELS)]
    while len(actual) < len(MODELS):
        for client in clients:
            client.switch()
        device.advance()
    assert set(queue.jobs["client_index"][queue.jobs["from_checkpoint"] > 0]) == set(range(len(MODELS)))
    for model in MODELS:
        assert actual[model].tobytes() == evaluate_model(NativeEngine(model), model).tobytes(), model
