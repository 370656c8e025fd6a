from contextlib import contextmanager

import pytest

from wallcross.config.study import load_study
from wallcross.errors import WallcrossError
from wallcross.pipeline.in_memory import evolve
from wallcross.tasks.constraints import Constraints

MINIMAL_CONFIG = {
    "task": "constraints",
    "selector": "tournament",
    "population": 8,
    "generations": 5,
    "sample_size": 2,
}


def test_evolve_shows_progress_bar_and_names_treatment_after_window(capsys):
    evolved = evolve(width=0.5, braking=2, **MINIMAL_CONFIG)
    assert "0.5W-2B: 100%" in capsys.readouterr().err
    assert evolved.history.equals(evolve("0.50w-2b", progress=False, **MINIMAL_CONFIG).history)
    assert not evolved.history.equals(
        evolve("other", width=0.5, braking=2, progress=False, **MINIMAL_CONFIG).history
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"generation": 3}, "Did you mean generations"),
        ({"replicate": -1}, "replicate must be"),
        ({"treatment": "0.5W-2B", "width": 1}, "already sets width"),
        ({"treatment": 0.5}, "treatment must be a name"),
        ({"device": "gpu"}, "device is 'gpu', but must be 'cpu' or 'cuda'"),
        ({"device": "cuda", "task": "constraints"}, "task constraints runs only on the CPU"),
        ({"device": "cuda", "engine": "ode"}, "task robot runs only on the CPU with these settings"),
        ({"generations": 3, "budget": 10}, r"Both generations \(3\) and budget \(10\)"),
        ({"selector": dict}, "must be a subclass of wallcross.evolution.interfaces.Selector"),
    ],
)
def test_evolve_rejects_invalid_argument(arguments, message):
    with pytest.raises(WallcrossError, match=message):
        evolve(**arguments)


def test_evolve_without_window_uses_same_treatment_name_as_study():
    settings = MINIMAL_CONFIG | {"sampler": "all"}
    (name,) = load_study(settings).treatments
    assert evolve(progress=False, **settings).history.equals(evolve(name, progress=False, **settings).history)


def test_evolve_on_cuda_scores_inside_device_context_of_task():
    events = []

    class CudaTask(Constraints):
        @classmethod
        def supports_cuda(cls, settings):
            return True

        @classmethod
        @contextmanager
        def use_cuda(cls, settings):
            events.append("enter")
            yield
            events.append("exit")

        def scorer(self, genomes, cases):
            events.append("score")
            return super().scorer(genomes, cases)

    for device in ("cpu", "cuda"):
        evolve(device=device, progress=False, **MINIMAL_CONFIG | {"task": CudaTask, "generations": 1})
    assert events == ["score", "enter", "score", "exit"]
