"""Query and classify the states of Slurm jobs, and the errors of Slurm's commands."""

import os
import re
import subprocess
from collections.abc import Collection, Sequence
from typing import NamedTuple

from wallcross.errors import WallcrossError

# A job that Slurm requeues goes from COMPLETING to PENDING, so it never shows one of these.
FAILURE_STATES = frozenset(
    {"BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}
)
_COMMAND_TIMEOUT_SECONDS = 60
_TRANSIENT_ERROR = re.compile(
    # The controller is unreachable or overloaded.
    r"unable to contact slurm controller|socket timed out|zero bytes were transmitted|standby mode"
    r"|communication \w+ failure|message (send|receive) failure|connection (refused|reset|timed out)"
    r"|transport endpoint|temporarily un(able|available)|try again"
    # A limit on queued jobs, such as QOSMaxSubmitJobPerUserLimit or AssocGrpSubmitJobsLimit.
    r"|(max|grp)submitjob",
    re.IGNORECASE,
)
# Slurm's generic text for every policy violation. A line before it names the limit, where Slurm knows it.
_UNSPECIFIED_POLICY_ERROR = re.compile(
    r"(sbatch: error: )?Batch job submission failed: Job violates accounting"
)
_EXCEEDED_LIMIT_REASON = re.compile(r"PartitionTimeLimit|(QOS|Assoc)Max\w+PerJob(Limit)?")
_FAILED_LAUNCH_REASON = re.compile(r"(launch|user.env.retrieval).failed.requeued.held")


class SlurmCommandError(WallcrossError):
    """A Slurm command failed. The message is the command's own."""


class JobStatus(NamedTuple):
    """A job's Slurm state, such as RUNNING, and the reason that it is pending, if any."""

    state: str
    reason: str = ""

    @property
    def exceeds_limit(self) -> bool:
        """Whether the job can never start, because it requests more than its partition or account allows."""
        return self.state == "PENDING" and bool(_EXCEEDED_LIMIT_REASON.fullmatch(self.reason))

    @property
    def is_held_after_failed_launch(self) -> bool:
        """Whether Slurm failed to start the job, and now holds it until someone releases it."""
        return self.state == "PENDING" and bool(_FAILED_LAUNCH_REASON.fullmatch(self.reason))


def is_transient_error(message: str) -> bool:
    """Return whether a submission that failed with `message` can succeed later without any change."""
    return bool(_TRANSIENT_ERROR.search(message) or _UNSPECIFIED_POLICY_ERROR.match(message))


def query_queue(job_name: str, clusters: Collection[str]) -> dict[str, JobStatus]:
    """Return the status of each job named `job_name` that the controller still holds, by job ID.

    Raises:
        SlurmCommandError: If `squeue` fails.
    """
    # Without --all, squeue omits jobs in hidden partitions.
    command = ["squeue", "--format=%i|%T|%r", "--states=all", "--all", "--noheader", "--name", job_name]
    return _parse_statuses(_run_command(command, clusters))


def query_accounting(
    job_name: str, job_ids: Collection[str], clusters: Collection[str]
) -> dict[str, JobStatus]:
    """Return the status of each of `job_ids` that the accounting database holds, by job ID.

    Raises:
        SlurmCommandError: If `sacct` fails, as it does on a cluster without accounting.
    """
    command = ["sacct", "-X", "--parsable2", "--noheader", "--format=JobIdRaw,State", "--name", job_name]
    return _parse_statuses(_run_command([*command, "--jobs", ",".join(job_ids)], clusters))


def cancel_job(job_id: str, clusters: Collection[str]) -> None:
    """Cancel the job `job_id`.

    Raises:
        SlurmCommandError: If `scancel` fails.
    """
    _run_command(["scancel", job_id], clusters)


def _run_command(command: Sequence[str], clusters: Collection[str]) -> str:
    cluster_options = [f"--clusters={','.join(clusters)}"] if clusters else []
    # Variables such as SQUEUE_PARTITION are filters, which would hide this run's jobs.
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))
    }
    try:
        return subprocess.run(
            [*command, *cluster_options],
            env=environment,
            capture_output=True,
            text=True,
            timeout=_COMMAND_TIMEOUT_SECONDS,
            check=True,
        ).stdout
    except subprocess.CalledProcessError as error:
        raise SlurmCommandError(error.stderr.strip() or str(error)) from None
    except (subprocess.TimeoutExpired, OSError) as error:
        raise SlurmCommandError(str(error)) from None


def _parse_statuses(output: str) -> dict[str, JobStatus]:
    rows = (line.strip().split("|") for line in output.splitlines() if "|" in line)
    # sacct appends the user's ID to a state, as in "CANCELLED by 1000".
    return {job_id: JobStatus(state.partition(" ")[0], *rest[:1]) for job_id, state, *rest in rows}
