"""However a run is interrupted, the next run resumes it and gives bit-identical results."""

import os
import signal

import psutil
import pytest

from tests.workflow.project import SUMMARY, read_output_files, wait_for_exit, wait_until
from wallcross.cli import main

POWER_FAILURE_RULE = f"""
rule power_failure:
    output: "{SUMMARY}"
    script: "power_failure.py"

ruleorder: power_failure > summarise
"""


def run_status(project, monkeypatch, capsys):
    monkeypatch.chdir(project.root)
    capsys.readouterr()
    assert main(["status"]) == 0
    return capsys.readouterr().out


def has_exited(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_killed_job_resumes_from_checkpoint(empty_project, uninterrupted_project, monkeypatch, capsys):
    process = empty_project.start_paused(7)
    assert "a/rep00  running, generation 7 (58%)" in run_status(empty_project, monkeypatch, capsys)
    assert psutil.Process(empty_project.read_evolution_pid()).num_threads() == 1
    os.kill(empty_project.read_evolution_pid(), signal.SIGKILL)
    wait_for_exit(process, fails=True)
    assert "a/rep00  failed, generation 7 (58%): its job was killed" in run_status(
        empty_project, monkeypatch, capsys
    )

    empty_project.unpause()
    empty_project.run()
    assert empty_project.read_generations() == [*range(8), *range(7, 12)]
    assert read_output_files(empty_project.replicate) == read_output_files(uninterrupted_project.replicate)
    assert "0 waiting, 0 running, 1 done, 0 failed" in run_status(empty_project, monkeypatch, capsys)


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "sigterm"])
def test_stop_signal_loses_no_generation(empty_project, uninterrupted_project, signal_number):
    process = empty_project.start_paused(7, checkpoint_seconds=3600)
    job_pid = empty_project.read_evolution_pid()
    os.killpg(process.pid, signal_number)
    empty_project.unpause()
    process.wait(timeout=300)
    wait_until(lambda: has_exited(job_pid))
    assert not (empty_project.replicate / "population.npz").exists()

    empty_project.run()
    assert empty_project.read_generations() == list(range(12))
    assert read_output_files(empty_project.replicate) == read_output_files(uninterrupted_project.replicate)


def test_orphan_job_exits_when_study_is_started_again(empty_project, uninterrupted_project):
    first = empty_project.start_paused(7)
    orphan = empty_project.read_evolution_pid()
    first.kill()
    first.wait()

    second = empty_project.start()
    wait_until(lambda: "waiting for an earlier job" in second.log.read_text() or second.poll() is not None)
    assert empty_project.read_evolution_pid() == orphan
    empty_project.unpause()
    wait_for_exit(second)
    # The orphan finishes generation 7 and saves nothing more, so the new job repeats that generation.
    assert empty_project.read_generations() == [*range(8), *range(7, 12)]
    assert has_exited(orphan)
    assert read_output_files(empty_project.replicate) == read_output_files(uninterrupted_project.replicate)


def test_rerun_after_power_failure_needs_no_flag_and_replaces_partial_file(completed_project):
    summary, snakefile = completed_project.root / SUMMARY, completed_project.root / "Snakefile"
    expected, original_snakefile = summary.read_bytes(), snakefile.read_text()
    summary.unlink()
    script = completed_project.root / "power_failure.py"
    script.write_text("import os\nopen(snakemake.output[0], 'w').close()\nos.killpg(0, 9)\n")
    snakefile.write_text(original_snakefile + POWER_FAILURE_RULE)
    completed_project.run(targets=[SUMMARY], fails=True)
    assert summary.read_bytes() == b""

    snakefile.write_text(original_snakefile)
    completed_project.run(targets=[SUMMARY])
    assert summary.read_bytes() == expected


def test_job_fails_when_plugin_is_edited_after_launch(empty_project):
    process = empty_project.start_paused(7, "--keep-going", replicates=2)
    plugin = empty_project.root / "blocking_sampler.py"
    plugin.write_text(plugin.read_text().replace("range(10)", "range(9)"))
    empty_project.unpause()
    wait_for_exit(process, fails=True)
    assert empty_project.read_generations() == list(range(8))
    assert not list(empty_project.results.glob("a/*/population.npz"))
    for name in ("rep00", "rep01"):
        assert (
            "changed after study trial was launched"
            in (empty_project.results / f"a/{name}/logs/evolve.log").read_text()
        )


def test_second_start_of_running_study_is_rejected(empty_project, uninterrupted_project):
    first = empty_project.start_paused(7)
    assert "Study trial is already running" in empty_project.run("--forceall", fails=True)
    empty_project.unpause()
    wait_for_exit(first)
    assert empty_project.read_generations() == list(range(12))
    assert read_output_files(empty_project.replicate) == read_output_files(uninterrupted_project.replicate)


def test_full_disk_is_reported_and_loses_no_checkpoint(
    empty_project, uninterrupted_project, monkeypatch, capsys
):
    process = empty_project.start_paused(6)
    psutil.Process(empty_project.read_evolution_pid()).rlimit(psutil.RLIMIT_FSIZE, (1000, 1000))
    empty_project.unpause()
    wait_for_exit(process, fails=True)
    log = (empty_project.replicate / "logs/evolve.log").read_text()
    assert log == "Failed: Cannot write results/trial/a/rep00/checkpoint.npz: File too large.\n"
    assert "failed, generation 6 (50%): Cannot write" in run_status(empty_project, monkeypatch, capsys)

    empty_project.run()
    assert empty_project.read_generations() == [*range(7), *range(6, 12)]
    assert read_output_files(empty_project.replicate) == read_output_files(uninterrupted_project.replicate)


def test_resume_uses_previous_checkpoint_when_latest_is_truncated(
    empty_project, uninterrupted_project, tmp_path
):
    empty_project.start_paused(7)
    empty_project.kill_processes()
    empty_project.unpause()
    os.truncate(empty_project.replicate / "checkpoint.npz", 500)
    corrupt_project = empty_project.copy(tmp_path / "both")
    os.truncate(corrupt_project.replicate / "checkpoint-before.npz", 0)
    assert "is corrupt" in corrupt_project.run(fails=True)

    empty_project.run()
    assert empty_project.read_generations() == [*range(8), *range(6, 12)]
    assert read_output_files(empty_project.replicate) == read_output_files(uninterrupted_project.replicate)


def test_forceall_restarts_and_keeps_old_result_until_replacement_is_complete(
    completed_project, uninterrupted_project
):
    completed_project.start_paused(7, "--forceall", targets=[SUMMARY])
    completed_project.kill_processes()
    backup = read_output_files(completed_project.replicate / "previous")
    assert read_output_files(uninterrupted_project.replicate).items() <= backup.items()

    completed_project.unpause()
    completed_project.run(targets=[SUMMARY])
    assert completed_project.read_generations() == [*range(8), *range(7, 12)]
    assert read_output_files(completed_project.results / "a") == read_output_files(
        uninterrupted_project.results / "a"
    )
