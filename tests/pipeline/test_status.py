import time

import pytest

from wallcross.cli import main
from wallcross.errors import WallcrossError
from wallcross.pipeline.job_status import record_job_status
from wallcross.storage.files import write_json
from wallcross.storage.progress import Progress


@pytest.fixture
def run_status(capsys):
    def run(*arguments):
        assert main(["status", *arguments]) == 0
        return capsys.readouterr().out

    return run


def write_remote_progress(replicate, *, seconds_ago):
    progress = Progress(
        generation=3,
        episodes=300,
        cpu_seconds=70,
        seconds_left=60,
        running=True,
        updated=time.time() - seconds_ago,
        quiet_seconds=3,
        host="another node",
        process=1,
    )
    write_json(replicate.paths.progress, progress._asdict())


def test_status_shows_remote_job_and_remaining_time(launch, run_status):
    write_remote_progress(launch()[0], seconds_ago=5)
    output = run_status()
    assert "all/rep00  running, generation 3 (50%), 0:01:00 left" in output
    # The other replicate needs the full two minutes.
    assert "1 waiting, 1 running, 0 done, 0 failed. Evolution has about 0:03:00 left" in output


def test_status_is_waiting_when_heartbeat_ended_before_launch(launch, run_status):
    write_remote_progress(launch()[0], seconds_ago=600)
    assert "2 waiting, 0 running" in run_status("paper")


def test_status_is_failed_when_heartbeat_ended_during_launch(launch, run_status, monkeypatch):
    write_remote_progress(launch()[0], seconds_ago=0)
    later = time.time() + 600
    monkeypatch.setattr(time, "time", lambda: later)
    assert "all/rep00  failed, generation 3 (50%): its job was killed" in run_status("results/paper")


def test_status_is_waiting_when_study_has_not_started(tmp_path, monkeypatch, run_status):
    monkeypatch.chdir(tmp_path)
    assert "80 replicates: 80 waiting" in run_status("--config", "replicates=2")


def test_status_suggests_name_for_misspelt_study(launch, capsys):
    launch()
    assert main(["status", "papr"]) == 1
    assert "Did you mean paper?" in capsys.readouterr().err


@pytest.mark.parametrize("content", ["", "[]", '{"format": 1, "launch": 1}', '{"format": 9}'])
@pytest.mark.parametrize("arguments", [[], ["paper"]])
def test_status_ignores_corrupt_manifest_of_another_study(launch, run_status, tmp_path, content, arguments):
    launch()
    (tmp_path / "results/other").mkdir()
    (tmp_path / "results/other/study.json").write_text(content)
    assert "Study paper" in run_status(*arguments)


def test_status_reports_failure_until_retry_starts(launch, run_status):
    log = launch()[0].paths.logs / "validate.log"
    with pytest.raises(WallcrossError), record_job_status(log):
        raise WallcrossError("First line.\nSecond line.")
    assert f"all/rep00  failed, generation 0 (0%): First line. Second line. ({log})" in run_status()
    with record_job_status(log):
        assert "0 failed" in run_status()
