"""Snakemake's Slurm executor, with submission, polling and error reports that cannot hang or hide the cause.

It overrides private members of snakemake-executor-plugin-slurm. tests/slurm/test_executor.py checks them.
"""

import shlex
import shutil
import threading
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from snakemake_executor_plugin_slurm import Executor
from snakemake_interface_common.exceptions import WorkflowError
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo

from wallcross.errors import WallcrossError
from wallcross.pipeline.snakemake_adapter.slurm_status import (
    FAILURE_STATES,
    JobStatus,
    SlurmCommandError,
    cancel_job,
    is_transient_error,
    query_accounting,
    query_queue,
)

_INITIAL_BACKOFF_SECONDS = 2.0
_MAX_BACKOFF_SECONDS = 120.0
_SUBMISSION_TIMEOUT_SECONDS = 3600.0  # counted only while the run has no job in the queue
_POLL_INCREMENT_SECONDS = 10
_MAX_POLL_FACTOR = 4  # 160 s by default, which is below Slurm's default MinJobAge


def configure_executor(workflow: Any) -> None:
    """Make `workflow` submit its jobs through `SlurmExecutor`. Call it before the scheduler is created.

    Raises:
        WallcrossError: If `sbatch` is not on PATH.
    """
    if not shutil.which("sbatch"):
        raise WallcrossError(
            "Slurm's sbatch is not on PATH. Start Snakemake on a cluster's login node, "
            "or replace --profile slurm with --cores to run the study on this machine."
        )
    workflow.executor_plugin.executor = SlurmExecutor


class SlurmExecutor(Executor):  # type: ignore[misc]
    """Submits one job at a time with exponential backoff, and detects every way in which a job ends."""

    def __init__(self, workflow: Any, logger: Any) -> None:
        # The base class starts the polling thread, which reads these.
        self._stop_event = threading.Event()
        self._submission_lock = threading.Lock()
        self._submission_error: str | None = None
        self._blocked_since: float | None = None
        self._submitted_ids: set[str] = set()
        # Unlike `active_jobs`, which is empty during each poll.
        self._unfinished_jobs: dict[str, Any] = {}
        self._missing_since: dict[str, float] = {}
        self._account_options: dict[str, str] = {}
        super().__init__(workflow, logger)

    def run_jobs(self, jobs: list[Any]) -> None:
        """Submit `jobs` in the background."""
        if self.array_jobs:
            self.logger.warning("wallcross submits each job on its own, so --slurm-array-jobs has no effect.")
            self.array_jobs: set[str] = set()
        super().run_jobs(jobs)

    def run_job(self, job: Any) -> None:
        """Submit `job`. Waiting for the controller or for a submit limit uses none of its attempts."""
        with self._submission_lock:
            backoff_seconds, is_retry = _INITIAL_BACKOFF_SECONDS, False
            while not self._stop_event.is_set():
                if (error := self._try_submission(job, is_retry)) is None:
                    self._blocked_since = None
                    return
                if not is_transient_error(error) or self._is_submission_timed_out():
                    self._fail_without_retry(SubmittedJobInfo(job), f"Slurm rejected the job: {error}")
                    return
                self.logger.warning(f"Retrying the submission in {backoff_seconds:g} s: {error}")
                self._stop_event.wait(backoff_seconds)
                backoff_seconds, is_retry = min(2 * backoff_seconds, _MAX_BACKOFF_SECONDS), True

    def _try_submission(self, job: Any, is_retry: bool) -> str | None:
        """Return the error message, or None if the job was submitted."""
        self._submission_error = None
        try:
            if is_retry:
                self._cancel_unacknowledged_jobs()
            # Within the base method, their errors would print a traceback.
            next(self.get_account_arg(job))
            self.get_partition_arg(job)
        except Exception as error:  # the thread pool would discard it, and the run would hang
            return str(error).strip()
        try:
            super().run_job(job)
        except Exception as error:  # the base method's handler reads job.rule, which a group job lacks
            return str(error.__context__ or error).strip()
        return self._submission_error

    def _report_job_error_threadsafe(self, job_info: Any, msg: str) -> None:
        # The base class wraps sbatch's message, and appends the full command line.
        message = msg.partition("'.\n    sbatch call:")[0]
        self._submission_error = message.removeprefix("SLURM sbatch failed. The error message was '")

    def _cancel_unacknowledged_jobs(self) -> None:
        """An overloaded controller can accept a job after sbatch has reported a timeout."""
        for job_id, status in query_queue(self.run_uuid, self._submitted_job_clusters).items():
            if job_id not in self._submitted_ids and status.state not in {"COMPLETED", *FAILURE_STATES}:
                cancel_job(job_id, self._submitted_job_clusters)

    def _is_submission_timed_out(self) -> bool:
        if self._blocked_since is None or self._unfinished_jobs:
            self._blocked_since = time.monotonic()
        return time.monotonic() - self._blocked_since > _SUBMISSION_TIMEOUT_SECONDS

    def _fail_without_retry(self, job_info: Any, message: str) -> None:
        job_info.job.attempt = job_info.job.restart_times + 1
        self.report_job_error(job_info, msg=message)

    def get_account_arg(self, job: Any) -> Iterator[str]:
        """Yield sbatch's account option. Without `slurm_account`, Slurm uses the user's default."""
        account = str(job.resources.get("slurm_account") or "")
        if account and account not in self._account_options:
            try:
                self._account_options[account] = next(super().get_account_arg(job))
            except WorkflowError as error:
                if "Available accounts" in str(error):
                    raise
                # The accounts cannot be listed, so sbatch decides.
                self._account_options[account] = f" -A {shlex.quote(account)}"
        yield self._account_options.get(account, "")

    def get_job_args(self, job: Any) -> str:
        """Return the arguments of the job's own Snakemake, limited to the cores that the job requested."""
        # The base class passes the run's `--cores`, under which srun could request more than the job has.
        return f"{super().get_job_args(job)} --cores {job.threads}"

    def get_job_exec_suffix(self, job: Any) -> str:
        """Return a command that records the job's success, which Slurm retains only with accounting."""
        return f"touch {shlex.quote(str(self._get_success_marker(job)))}"

    def _get_success_marker(self, job: Any) -> Path:
        return Path(self.tmpdir, f"{job.jobid}.{job.attempt}.succeeded")

    def report_job_submission(self, job_info: Any, register_job: bool = True) -> None:
        """Start to track the submitted job."""
        self._submitted_ids.add(job_info.external_jobid)
        self._unfinished_jobs[job_info.external_jobid] = job_info
        super().report_job_submission(job_info, register_job)

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        """Report each of `active_jobs` that has ended, and yield the others."""
        statuses = self._query_statuses([info.external_jobid for info in active_jobs]) if active_jobs else {}
        has_job_ended = False
        for job_info in active_jobs:
            job_id = job_info.external_jobid
            if (
                job_id in statuses
                and not self._stop_event.is_set()
                and self._report_end(job_info, statuses[job_id])
            ):
                del self._unfinished_jobs[job_id]
                has_job_ended = True
            else:
                yield job_info
        initial_seconds = self.workflow.executor_settings.init_seconds_before_status_checks
        self.next_seconds_between_status_checks: int = (
            initial_seconds
            if has_job_ended or not active_jobs
            else min(
                self.next_seconds_between_status_checks + _POLL_INCREMENT_SECONDS,
                _MAX_POLL_FACTOR * initial_seconds,
            )
        )

    def _query_statuses(self, job_ids: list[str]) -> dict[str, JobStatus | None]:
        """A status is None if Slurm has purged the job, and is omitted if Slurm did not respond."""
        statuses: dict[str, JobStatus | None] = {}
        try:
            queue = query_queue(self.run_uuid, self._submitted_job_clusters)
            statuses = {job_id: queue.get(job_id) for job_id in job_ids}
        except SlurmCommandError as error:
            self.logger.warning(f"Cannot query the jobs; retrying at the next status check: {error}")
        if missing_ids := [job_id for job_id in job_ids if statuses.get(job_id) is None]:
            with suppress(SlurmCommandError):
                for job_id, status in query_accounting(
                    self.run_uuid, missing_ids, self._submitted_job_clusters
                ).items():
                    # The database lags, and shows a job as RUNNING forever if it missed its end.
                    if status.state in {"COMPLETED", *FAILURE_STATES}:
                        statuses[job_id] = status
        return statuses

    def _report_end(self, job_info: Any, status: JobStatus | None) -> bool:
        """Report the job's success or failure, and return False if it has not ended."""
        job_id, log_path = job_info.external_jobid, job_info.aux["slurm_logfile"]
        if status.state == "COMPLETED" if status else self._get_success_marker(job_info.job).exists():
            if not self.workflow.executor_settings.keep_successful_logs:
                with suppress(OSError):
                    log_path.unlink()
            self.report_job_success(job_info)
            return True

        if status is None:
            missing_seconds = time.monotonic() - self._missing_since.setdefault(job_id, time.monotonic())
            if missing_seconds < self.workflow.execution_settings.latency_wait:
                return False  # the shared file system may not show the marker yet
            message = (
                f"Slurm job {job_id} left the queue without finishing, and sacct has no final state for it."
            )
        elif status.state in FAILURE_STATES:
            message = f"Slurm job {job_id} ended in state {status.state}."
        elif status.exceeds_limit or status.is_held_after_failed_launch:
            try:
                cancel_job(job_id, self._submitted_job_clusters)
            except SlurmCommandError:
                return False
            message = f"Slurm job {job_id} cannot start, and was cancelled. Slurm's reason: {status.reason}."
            if status.exceeds_limit:
                message += " Lower its request with --set-resources, or choose another partition."
                self._fail_without_retry(job_info, message)
                return True
        else:
            return False
        self.report_job_error(job_info, msg=message, aux_logs=[str(log_path)])
        return True

    def print_job_error(self, job_info: Any, msg: str | None = None, **kwargs: Any) -> None:
        """Log `msg` for each rule of the job. Snakemake would drop the message of a group job."""
        for job in job_info.job if job_info.job.is_group() else [job_info.job]:
            job.log_error(msg, **kwargs)

    async def sleep(self) -> None:
        """Wait for the next status check, or for the shutdown."""
        self._stop_event.wait(self.next_seconds_between_status_checks)  # the event loop runs nothing else

    def cancel(self) -> None:
        """Cancel every submitted job, after stopping the submission of more."""
        self._stop_threads()
        with self._submission_lock:
            unfinished_jobs = list(self._unfinished_jobs.values())
        try:
            self.cancel_jobs(unfinished_jobs)
        finally:
            self.shutdown()

    def shutdown(self) -> None:
        """Stop the submission and polling threads."""
        if not self.workflow.remote_execution_settings.immediate_submit:
            self._stop_threads()
        super().shutdown()

    def _stop_threads(self) -> None:
        self.wait = False
        self._stop_event.set()
