"""Studies on a real Slurm. `make test-slurm` runs this file inside the cluster that cluster.sh starts."""

import re
import signal
from contextlib import contextmanager

import pytest

from tests.slurm.commands import (
    CONFIG_PATH,
    get_job_id,
    limit_submitted_jobs,
    list_jobs,
    override_config,
    run_command,
    stop_controller,
)
from tests.slurm.mock_cluster import mock_cuda_bindings
from tests.workflow.project import Project, read_output_files, wait_for_exit, wait_until
from wallcross.cli import main

ROBOT_CONFIG = {
    "study": "trial",
    "sampler": "blocking_sampler.py:BlockingSampler",
    "treatments": {"a": None},
    "population": 6,
    "generations": 12,
    "replicates": 2,
    "checkpoint_seconds": 0,
    "snapshot_interval": 4,
    "genomes_per_job": 2,
    "crosscheck_genomes": 1,
    "replays": 1,
}
PROFILE = ("--profile", "slurm", "--slurm-init-seconds-before-status-checks", "2")
REPLICATES = ("a/rep00", "a/rep01")


@pytest.fixture(scope="module")
def local_robot_project(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("local"), ROBOT_CONFIG)
    project.run(targets=["results/trial/tables/replicates.csv"], cores=2)
    return project


@pytest.fixture
def robot_project(tmp_path):
    project = Project.create(tmp_path / "on the cluster é", ROBOT_CONFIG)
    yield project
    project.kill_processes()


@pytest.fixture
def project(tmp_path):
    """One replicate of a task without physics."""
    project = Project.create(tmp_path / "project")
    yield project
    project.kill_processes()


@pytest.fixture(autouse=True)
def cancel_remaining_jobs():
    yield
    run_command("scancel", "--user", "root")


def set_default_resources(*resources):
    return "--default-resources", "mem_mb=2000", "runtime=30", *resources


def count_submissions(output):
    return output.count("has been submitted with SLURM jobid")


def wait_for_output(process, text, count=1):
    wait_until(lambda: process.log.read_text().count(text) >= count or process.poll() is not None)
    assert process.poll() is None, process.log.read_text()


@contextmanager
def suspend(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def test_study_with_cancelled_job_is_bit_identical_to_local_run(
    local_robot_project, robot_project, monkeypatch, capsys
):
    project, earlier_jobs = robot_project, list_jobs()
    process = project.start_paused(7, *PROFILE, targets=[], cores=None)
    wait_until(lambda: project.read_generations().count(7) == 2)
    monkeypatch.chdir(project.root)
    main(["status"])
    assert "2 running" in capsys.readouterr().out

    # Queued and retried jobs must not read the config of the user's next study.
    (project.root / "trial.yaml").write_text("study: next\n")
    job_id = get_job_id(project.read_evolution_pid())
    run_command("scancel", job_id)
    wait_until(lambda: list_jobs()[job_id].state == "CANCELLED")
    project.unpause()
    wait_for_exit(process)

    assert project.read_generations().count(0) == 2, "the retry did not resume from the checkpoint"
    for name in REPLICATES:
        assert read_output_files(project.results / name) == read_output_files(
            local_robot_project.results / name
        )
    table = "tables/replicates.csv"
    assert (project.results / table).read_bytes() == (local_robot_project.results / table).read_bytes()
    assert (project.results / "report.html").exists()
    replicate_jobs = [
        job
        for job_id, job in list_jobs().items()
        if job_id not in earlier_jobs and "replicate" in job.comment
    ]
    assert sorted(job.state for job in replicate_jobs) == ["CANCELLED", "COMPLETED", "COMPLETED"]
    assert {job.cpu_count for job in replicate_jobs} == {"1"}


def test_forced_job_resumes_after_time_limit(local_robot_project, tmp_path):
    project = local_robot_project.copy(tmp_path / "forced")
    try:
        process = project.start_paused(7, *PROFILE, "--forceall", cores=None, replicates=1)
        job_id = get_job_id(project.read_evolution_pid())
        run_command("scontrol", "update", f"JobId={job_id}", "TimeLimit=1")
        wait_until(lambda: list_jobs()[job_id].state == "TIMEOUT")
        backup_files = read_output_files(project.replicate / "previous")
        for name in ("population.npz", "history.csv", "digest.json"):
            assert backup_files[name] == (local_robot_project.replicate / name).read_bytes()
        project.unpause()
        wait_for_exit(process)
    finally:
        project.kill_processes()
    assert project.read_generations().count(0) == 1
    assert read_output_files(project.replicate) == read_output_files(local_robot_project.replicate)


@pytest.mark.parametrize(("partition", "expected_submission_count"), [("test", 2), ("requeue", 1)])
def test_preempted_job_resumes_from_checkpoint(project, partition, expected_submission_count):
    options = set_default_resources(f"slurm_partition={partition}")
    process = project.start_paused(7, *PROFILE, *options, cores=None)
    job_id = get_job_id(project.read_evolution_pid())
    run_command("sbatch", "--partition=urgent", "--exclusive", "--output=/dev/null", "--wrap=true")
    wait_until(lambda: list_jobs()[job_id].state in ("PREEMPTED", "PENDING"))
    project.unpause()
    if partition == "requeue":
        run_command("scontrol", "update", f"JobId={job_id}", "StartTime=now")  # Slurm delays it by 2 minutes
    output = wait_for_exit(process)
    assert count_submissions(output) == expected_submission_count
    assert project.read_generations().count(0) == 1
    assert (project.replicate / "digest.json").exists()


@pytest.mark.parametrize(
    ("accounting", "message"),
    [("slurmdbd", "ended in state CANCELLED"), ("none", "left the queue without finishing")],
)
def test_job_purged_between_polls_is_retried_only_if_it_failed(project, monkeypatch, accounting, message):
    with override_config("MinJobAge=300", "MinJobAge=2"):
        client_config_path = project.root / "slurm.conf"
        client_config_path.write_text(
            CONFIG_PATH.read_text().replace("accounting_storage/slurmdbd", f"accounting_storage/{accounting}")
        )
        monkeypatch.setenv("SLURM_CONF", str(client_config_path))
        process = project.start_paused(7, *PROFILE, "--latency-wait", "1", cores=None)
        monkeypatch.delenv("SLURM_CONF")
        with suspend(process):
            cancelled_id = get_job_id(project.read_evolution_pid())
            run_command("scancel", cancelled_id)
            wait_until(lambda: cancelled_id not in list_jobs())
        wait_for_output(process, "has been submitted", count=2)
        with suspend(process):
            project.unpause()
            wait_until(lambda: not list_jobs())
        output = wait_for_exit(process)
    assert f"Slurm job {cancelled_id} {message}" in output
    assert count_submissions(output) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (set_default_resources("slurm_account=typo"), "The given account typo appears to be invalid"),
        (set_default_resources("slurm_partition=typo"), "Invalid partition name specified"),
        (set_default_resources("slurm_partition=short"), "Slurm's reason: PartitionTimeLimit"),
        (("--set-resources", "evolve:mem_mb=1000000"), "Requested node configuration is not available"),
    ],
    ids=["account", "partition", "time_limit", "memory"],
)
def test_invalid_request_fails_once_with_slurm_message(project, options, message):
    output = project.run(*PROFILE, *options, cores=None, fails=True)
    assert message in output
    assert "message: None" not in output
    assert "Trying to restart" not in output


def test_controller_outage_uses_no_attempt(project):
    (project.root / "pause-7").touch()
    with stop_controller():
        process = project.start(*PROFILE, "--retries", "0", cores=None)
        wait_for_output(process, "Retrying the submission", count=2)
    wait_until(lambda: 7 in project.read_generations() or process.poll() is not None)
    with stop_controller():
        wait_for_output(process, "Cannot query the jobs")
    project.unpause()
    output = wait_for_exit(process)
    assert "Unable to contact slurm controller" in output
    assert count_submissions(output) == 1


def test_submit_limit_uses_no_attempt(project):
    with limit_submitted_jobs(1):
        output = project.run(*PROFILE, "--retries", "0", cores=None, replicates=2)
    assert "AssocMaxSubmitJobLimit" in output
    assert count_submissions(output) == 2


def inspect_request(project, rule, *options, **keywords):
    """Return scontrol's fields for the job that `rule` is in. Interrupting Snakemake must cancel that job."""
    earlier_jobs = list_jobs()

    def find_job_ids():
        return [
            job_id
            for job_id, job in list_jobs().items()
            if job_id not in earlier_jobs and rule in job.comment
        ]

    process = project.start(*PROFILE, *options, cores=None, **keywords)
    wait_until(lambda: find_job_ids() or process.poll() is not None)
    assert process.poll() is None, process.log.read_text()
    (job_id,) = find_job_ids()
    fields = dict(re.findall(r"(\w+)=(\S+)", run_command("scontrol", "show", "job", job_id)))
    process.send_signal(signal.SIGINT)
    wait_for_exit(process, fails=True)
    assert list_jobs()[job_id].state == "CANCELLED"
    return fields


def test_long_ode_replicate_requests_twelve_hours_on_one_core(robot_project):
    options = (
        *set_default_resources("slurm_partition=offline"),
        "--set-resources",
        "compile:slurm_partition=test",
    )
    fields = inspect_request(
        robot_project, "replicate", *options, engine="ode", generations=50_000, replicates=1
    )
    assert (fields["TimeLimit"], fields["NumCPUs"]) == ("12:00:00", "1")


def test_crosscheck_requests_one_core_per_thread(local_robot_project, tmp_path):
    project = local_robot_project.copy(tmp_path / "crosscheck")
    options = "--set-threads", "crosscheck=8", "--set-resources", "crosscheck:slurm_partition=offline"
    try:
        fields = inspect_request(
            project, "crosscheck", *options, targets=["results/trial/tables/crosscheck.csv"]
        )
    finally:
        project.kill_processes()
    assert fields["NumCPUs"] == "8"


def test_cuda_study_requests_one_gpu(robot_project):
    mock_cuda_bindings(robot_project.root)
    options = "--set-resources", "run_batch:slurm_partition=offline"
    fields = inspect_request(robot_project, "run_batch", *options, device="cuda")
    assert re.fullmatch(r"gres.gpu.1", fields["TresPerJob"])
    assert fields["NumCPUs"] == "16"
