"""Contract tests of the executor, on the installed Snakemake and Slurm plugin with mock Slurm commands."""

import re
import signal
from types import SimpleNamespace

import pytest

from tests.slurm.mock_cluster import MockCluster, read_output
from tests.slurm.mock_commands import ACCOUNT
from wallcross.errors import WallcrossError
from wallcross.pipeline.snakemake_adapter.slurm import configure_executor
from wallcross.pipeline.snakemake_adapter.slurm_status import is_transient_error

pytestmark = pytest.mark.xdist_group("slurm_executor")

# Each scenario is a group job, like a replicate. `single` is an ordinary job.
SNAKEFILE = """
from wallcross.pipeline.snakemake_adapter import slurm

slurm._INITIAL_BACKOFF_SECONDS = config.get("backoff", 0.01)
slurm._SUBMISSION_TIMEOUT_SECONDS = config.get("timeout", 3600)
wildcard_constraints: scenario="[a-z_]+"

def get_inputs(wildcards):
    slurm.configure_executor(workflow)
    return []

def get_account(wildcards):
    return "typo" if wildcards.scenario == "unknown_account" else config["account"]

rule first:
    input: get_inputs
    output: "{scenario}.first"
    group: "group"
    resources: slurm_account=get_account
    shell: "false"

rule second:
    input: "{scenario}.first"
    output: "{scenario}.second"
    group: "group"
    resources:
        slurm_extra=lambda wildcards: "--job-name=x" if wildcards.scenario == "invalid_option" else "--nice"
    shell: "false"

rule single:
    input: get_inputs
    output: "{scenario}.single"
    shell: "false"
"""
ERROR_PREFIX = "sbatch: error: Batch job submission failed: "
OUTAGE = {"error": f"{ERROR_PREFIX}Unable to contact slurm controller (connect failure)"}
POLICY_ERROR = (
    f"{ERROR_PREFIX}Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
)
SUBMIT_LIMIT = {"error": f"sbatch: error: QOSMaxSubmitJobPerUserLimit\n{POLICY_ERROR}"}
REJECTION = {"error": f"{ERROR_PREFIX}Requested node configuration is not available"}
# The outcome of the first attempt, and the message that it must cause.
RETRIED_FAILURES = {
    "preempted": ({"squeue": "PREEMPTED|None"}, "ended in state PREEMPTED"),
    "node_failure": ({"squeue": "NODE_FAIL|NodeDown"}, "ended in state NODE_FAIL"),
    "purged": ({}, "left the queue without finishing"),
    "purged_and_cancelled": ({"sacct": "CANCELLED by 1000"}, "ended in state CANCELLED"),
    "purged_with_stale_accounting": ({"sacct": "RUNNING"}, "left the queue without finishing"),
    "held": ({"squeue": "PENDING|launch failed requeued held"}, "cannot start"),
}


def create_cluster(directory, scenarios):
    (directory / "Snakefile").write_text(SNAKEFILE)
    return MockCluster(directory, {f"scenario={name}'": outcomes for name, outcomes in scenarios.items()})


def get_arguments(targets, *config):
    options = [
        "--executor",
        "slurm",
        "--jobs",
        "100",
        "--retries",
        "1",
        "--keep-going",
        "--scheduler",
        "greedy",
    ]
    return [*targets, *options, "--config", f"account={ACCOUNT}", *config]


def create_success(name, **states):
    return {"succeeds": True, "outputs": [f"{name}.first", f"{name}.second"], **states}


def get_job_ids(cluster, name):
    return [call["id"] for call in cluster.get_submissions(f"scenario={name}'")]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """One Snakemake run, with two attempts per job, in which every job meets a different fault."""
    before_success = {name: [outcome] for name, (outcome, _) in RETRIED_FAILURES.items()} | {
        "outage": 4 * [OUTAGE],
        "submit_limit": 4 * [SUBMIT_LIMIT],
        "unacknowledged": [
            {"error": f"{ERROR_PREFIX}Socket timed out on send/recv", "squeue": "PENDING|None"}
        ],
    }
    scenarios = {
        name: [*outcomes, create_success(name, squeue="COMPLETED|None")]
        for name, outcomes in before_success.items()
    } | {
        "purged_success": [create_success("purged_success")],
        "over_time_limit": [{"squeue": "PENDING|PartitionTimeLimit"}],
        "rejected": [REJECTION],
        "unknown_account": [{}],
        "invalid_option": [{}],
    }
    targets = [*(f"{name}.second" for name in scenarios), "rejected_single.single"]
    scenarios["rejected_single"] = [{"error": "sbatch: error: invalid partition specified: typo"}]
    cluster = create_cluster(tmp_path_factory.mktemp("faults"), scenarios)
    return SimpleNamespace(cluster=cluster, output=cluster.run_snakemake(*get_arguments(targets)))


def is_finished(run, name):
    """Snakemake deletes the outputs of a job that it considers failed."""
    return (run.cluster.project_directory / f"{name}.second").exists()


@pytest.mark.parametrize("name", RETRIED_FAILURES)
def test_executor_resubmits_job_that_ended_without_success(run, name):
    first_id, _ = get_job_ids(run.cluster, name)
    assert f"message: Slurm job {first_id} {RETRIED_FAILURES[name][1]}" in run.output
    assert is_finished(run, name)


def test_executor_accepts_successful_job_that_slurm_has_purged(run):
    assert len(get_job_ids(run.cluster, "purged_success")) == 1
    assert is_finished(run, "purged_success")


@pytest.mark.parametrize("name", ["outage", "submit_limit"])
def test_executor_uses_no_attempt_on_transient_submission_error(run, name):
    assert len(get_job_ids(run.cluster, name)) == 5
    assert is_finished(run, name)


def test_executor_doubles_backoff_after_each_transient_error(run):
    delays = re.findall(r"Retrying the submission in (\S+) s: .*Unable to contact", run.output)
    assert delays == ["0.01", "0.02", "0.04", "0.08"]


def test_executor_cancels_only_jobs_that_are_duplicates_or_cannot_start(run):
    expected_ids = [
        get_job_ids(run.cluster, name)[0] for name in ("unacknowledged", "held", "over_time_limit")
    ]
    assert sorted(run.cluster.get_cancelled_ids()) == sorted(expected_ids)


@pytest.mark.parametrize(
    ("name", "submission_count", "message"),
    [
        ("rejected", 1, f"message: Slurm rejected the job: {REJECTION['error']}\n"),
        (
            "rejected_single",
            1,
            "message: Slurm rejected the job: sbatch: error: invalid partition specified: typo\n",
        ),
        (
            "unknown_account",
            0,
            f"The given account typo appears to be invalid. Available accounts:\n{ACCOUNT}",
        ),
        ("invalid_option", 0, "job-name"),
        ("over_time_limit", 1, "Slurm's reason: PartitionTimeLimit."),
    ],
)
def test_executor_reports_permanent_error_without_retry(run, name, submission_count, message):
    assert len(get_job_ids(run.cluster, name)) == submission_count
    assert message in run.output
    assert not is_finished(run, name)


def test_executor_prints_no_empty_message_or_traceback(run):
    assert "message: None" not in run.output
    assert "Traceback" not in run.output


def test_executor_fails_when_submission_timeout_expires(tmp_path):
    cluster = create_cluster(tmp_path, {"outage": [OUTAGE]})
    output = cluster.run_snakemake(*get_arguments(["outage.second"], "timeout=0.05"))
    assert f"message: Slurm rejected the job: {OUTAGE['error']}" in output
    assert len(get_job_ids(cluster, "outage")) > 1


def test_executor_cancels_jobs_and_submits_no_more_when_interrupted_during_backoff(tmp_path):
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    cluster = MockCluster(tmp_path, {"scenario=": [{"squeue": "RUNNING|None"}, SUBMIT_LIMIT]})
    process = cluster.start_snakemake(*get_arguments(["a.second", "b.second", "c.second"], "backoff=3600"))
    assert any("Retrying the submission" in line for line in process.stdout)
    process.send_signal(signal.SIGINT)
    read_output(process)
    assert len(cluster.get_submissions("scenario=")) == 2
    assert cluster.get_cancelled_ids() == ["1"]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (POLICY_ERROR, True),
        (f"sbatch: error: AssocMaxSubmitJobLimit\n{POLICY_ERROR}", True),
        (f"sbatch: error: QOSMaxWallDurationPerJobLimit\n{POLICY_ERROR}", False),
        (f"{ERROR_PREFIX}Resource temporarily unavailable", True),
        (f"{ERROR_PREFIX}Invalid account or account/partition combination specified", False),
    ],
)
def test_is_transient_error_separates_queue_limits_from_invalid_requests(message, expected):
    assert is_transient_error(message) == expected


def test_configure_executor_raises_without_sbatch(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(WallcrossError, match="sbatch is not on PATH"):
        configure_executor(workflow=None)
