import logging
from types import SimpleNamespace

import pytest

from wallcross.pipeline import progress
from wallcross.pipeline.replicate import RunPosition
from wallcross.storage.progress import read_progress


def test_meter_estimates_remaining_time_from_resumed_job_alone(launch, monkeypatch, caplog):
    replicate, now = launch(generations=100)[0], [0.0]
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: now[0], time=lambda: now[0]))
    caplog.set_level(logging.INFO)
    meter = progress.ProgressMeter(
        replicate,
        RunPosition(40, 0),
        logger=logging.getLogger("test"),
        cpu_clock=lambda: now[0],
        device="cpu",
        write_interval=25,
    )
    with meter:
        now[0] = 24.0
        assert not meter.is_write_due()
        now[0] = 30.0
        assert meter.is_write_due()
        meter.update(RunPosition(50, 0))
        assert read_progress(replicate.paths).seconds_left == pytest.approx(150)
    assert caplog.messages == [
        "all/rep00: resuming after generation 40",
        "all/rep00: generation 50, 50%, 0:02:30 left",
    ]
    assert not read_progress(replicate.paths).running
