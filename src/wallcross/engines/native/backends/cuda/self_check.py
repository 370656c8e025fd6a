"""The check that a GPU computes the CPU's results, which runs before it gets any other episode."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from wallcross.engines.interface import DeviceError, Engine, evaluate_all_pairs
from wallcross.robot.controller import GENES
from wallcross.robot.model import Model
from wallcross.robot.outcome import CONTACT_OUTCOME_DTYPE
lazy from wallcross.engines.native.backends.cpu.engine import NativeEngine

EXPECTED_HASH = "fe6f58678ed0ae80-8b0a8686"  # of the paper's models, and of _CHANGED_MODEL

_HEIGHTS = np.array([0, 45, 99])
_CHANGED_MODEL = Model(
    wall_distance=0.32, wall_thickness=0.1, gravity=3.0, episode_steps=80, limb_length=0.1, hidden_units=30
)
_CHANGED_MODEL_CASES = np.array([99, 120])  # a wall and a turn


def hash_check_episodes(create_engine: Callable[[Model], Engine]) -> str:
    """Return the hashes of fixed episodes, under two variants of the paper's model and a changed one.

    The evolved genomes climb the walls. The random ones fall over, which takes the most pivoting iterations.
    """
    evolved = np.load(Path(__file__).with_name("self_check_genomes.npy"))
    rng = np.random.Generator(np.random.PCG64(0))
    random = rng.random((4, GENES)) * 6 - 3
    genomes, digest = np.concatenate([evolved, random]), hashlib.sha256()
    for model in (Model(), Model(torque_limit="both", hip_stops="table1")):
        digest.update(evaluate_all_pairs(create_engine(model), genomes, _HEIGHTS).tobytes())
    genomes, engine = rng.random((4, _CHANGED_MODEL.gene_count)) * 2 - 1, create_engine(_CHANGED_MODEL)
    outcomes = evaluate_all_pairs(engine, genomes, _CHANGED_MODEL_CASES, CONTACT_OUTCOME_DTYPE)
    return f"{digest.hexdigest()[:16]}-{hashlib.sha256(outcomes.tobytes()).hexdigest()[:8]}"


def validate_results(create_engine: Callable[[Model], Engine], gpu_name: str) -> None:
    """Compare a GPU's results on the fixed episodes with the CPU's.

    Raises:
        DeviceError: They differ.
    """
    actual_hash = hash_check_episodes(create_engine)
    # A user who has edited the model's constants has other results on both.
    if actual_hash != EXPECTED_HASH and actual_hash != (expected_hash := hash_check_episodes(NativeEngine)):
        raise DeviceError(
            f"{gpu_name} failed the self-check: its results have hash {actual_hash}; expected the CPU's "
            f"{expected_hash}. It has stored nothing. Use device=cpu, or another GPU or driver."
        )
