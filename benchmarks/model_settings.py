"""Benchmarks of the native engine's step under changed models, relative to the default model."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

import wallcross
from benchmarks.processes import ROOT
from benchmarks.rows import Row, create_upper_bound_row
from tests.engines.changed_models import resize_networks
from wallcross.engines.interface import FloatArray
from wallcross.robot.model import Model

_GENOME_COUNT = 160  # enough that the lanes are full for nearly all of a call
_REPETITION_COUNT = 9  # each time is the minimum of this many, interleaved with the baseline's
# The keywords of `evaluate`, and the maximum time per step relative to the default. Every variant keeps the
# trajectories, since the solver's work depends on the gait.
_VARIANTS: tuple[tuple[dict[str, Any], float], ...] = (
    ({"wall_distance": 1.5, "wall_thickness": 0.1}, 1.2),
    ({"scenario": "turn"}, 1.2),
    ({"foot_contact": True}, 1.2),
    ({"hidden_units": 48}, 1.5),
    ({"hidden_units": 256}, 4.0),
)


def measure_model_settings() -> Iterator[Row]:
    """Yield a row per variant, for the test fixtures' gaits without a wall."""
    fixture_genomes = wallcross.load_genomes(ROOT / "tests/fixtures/upper.txt").genomes
    genomes = np.resize(fixture_genomes, (_GENOME_COUNT, wallcross.GENES))
    genomes += np.random.default_rng(0).normal(0, 1e-4, genomes.shape)  # duplicates are simulated once
    for settings, max_ratio in _VARIANTS:
        resized = resize_networks(genomes, settings.get("hidden_units", Model.hidden_units))
        timings = [(_time_step(resized, settings), _time_step(genomes, {})) for _ in range(_REPETITION_COUNT)]
        seconds, default_seconds = np.min(timings, axis=0)
        yield create_upper_bound_row(
            f"A step with {', '.join(f'`{name}={value}`' for name, value in settings.items())}",
            seconds / default_seconds,
            "x the default's",
            max_ratio,
            details=f"{seconds * 1e6:.2f} and {default_seconds * 1e6:.2f} µs",
        )


def _time_step(genomes: FloatArray, settings: dict[str, Any]) -> float:
    case = 50 if "scenario" in settings else 0  # both have the target straight ahead
    start_time = time.process_time()
    outcomes = wallcross.evaluate(genomes, case, cores=1, **settings)
    return (time.process_time() - start_time) / int(outcomes["steps"].sum())
