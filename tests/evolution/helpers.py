import io

import numpy as np

from wallcross.config.replicate import ReplicateSettings
from wallcross.evolution.loop import Evolution

MINIMAL_SETTINGS = {
    "task": "constraints",
    "constraints": 20,
    "clauses": 4,
    "sample_size": 5,
    "population": 12,
}


def run_replicate(state=None, treatment="test", replicate=0, **settings):
    """Return a small finished `Evolution` and its history."""
    evolution = Evolution(ReplicateSettings(**MINIMAL_SETTINGS | settings), treatment, replicate, state)
    history = []
    while not evolution.finished:
        history.append(evolution.step())
    return evolution, history


def round_trip_state(evolution):
    """Return the state of `evolution` after saving it to an archive and loading it."""
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **evolution.get_state())
    return dict(np.load(io.BytesIO(file.getvalue())))


def assert_resume_is_identical(stop_generation, generations, **settings):
    uninterrupted, expected_history = run_replicate(generations=generations, **settings)
    stopped, first_rows = run_replicate(generations=stop_generation, **settings)
    resumed, remaining_rows = run_replicate(round_trip_state(stopped), generations=generations, **settings)
    np.testing.assert_equal(first_rows + remaining_rows, expected_history)
    np.testing.assert_equal(resumed.get_state(), uninterrupted.get_state())
