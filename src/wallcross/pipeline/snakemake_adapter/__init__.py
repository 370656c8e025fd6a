"""The only package that uses Snakemake's internals. tests/workflow/test_adapter.py is its contract.

Snakemake has no public mechanism for any of these:

- Deciding from content whether a job runs. Its rerun triggers use timestamps, or `.snakemake/`, which a copy
  of the results lacks.
- Keeping an output. `protected()` does not stop root, and `update()` does not stop `--delete-all-output`.
- Running code before the DAG is built, with the knowledge of what the command line requests. `onstart` runs
  only if there are jobs, and never in a dry run.
"""

import os
import shlex
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from snakemake import io
from snakemake.logging import logger

from wallcross.errors import WallcrossError
lazy from wallcross.pipeline.snakemake_adapter.slurm import configure_executor

_RETAINED_FLAG = "wallcross_retained"
_DEFAULT_MAX_JOBS_PER_SECOND = 100


class RunMode(Enum):
    """What a Snakemake process does with its DAG."""

    EXECUTE = auto()
    PREVIEW = auto()  # --dry-run or --touch, which start no job
    INSPECT = auto()  # --dag, --report, --delete-all-output and the like
    REMOTE_JOB = auto()  # a cluster job, which reads the Snakefile again


class RunOptions(NamedTuple):
    """What the command line requests."""

    mode: RunMode
    forced_rules: frozenset[str] = frozenset()  # every rule under --forceall
    forced_files: frozenset[str] = frozenset()
    allowed_rules: frozenset[str] = frozenset()  # empty if all are allowed
    uses_conda: bool = False
    is_local: bool = False  # whether jobs execute on this machine
    cores: int = 1
    target_rules: frozenset[str] = frozenset()  # empty unless they alone determine which jobs the DAG has


class ConfigSources(NamedTuple):
    """The unparsed `--configfile` and `--config` arguments."""

    files: Sequence[Path]
    entries: Sequence[str]
    replaces_default: bool  # --replace-workflow-config


class Job:
    """A read-only view of a job in Snakemake's DAG."""

    def __init__(self, snakemake_job: Any) -> None:
        self._job = snakemake_job
        self.rule: str = snakemake_job.rule.name

    @property
    def wildcards(self) -> Mapping[str, str]:
        """The value of each wildcard."""
        return dict(self._job.wildcards_dict)

    @property
    def inputs(self) -> list[str]:
        """The input paths."""
        return list(map(str, self._job.input))

    @property
    def outputs(self) -> list[str]:
        """The output paths."""
        return list(map(str, self._job.output))

    @property
    def log(self) -> str:
        """The first log path."""
        return str(self._job.log[0])

    @property
    def params(self) -> Mapping[str, Any]:
        """The named parameters."""
        return dict(self._job.params.items())


class RunPolicy(Protocol):
    """The callbacks of `install_policy`, in call order. A `WallcrossError` ends the process."""

    def prepare(self, options: RunOptions) -> Collection[str]:
        """Return the rules to disable. It precedes any input function. A remote job calls only this."""

    def select_jobs(
        self, options: RunOptions, dependencies: Mapping[Job, Collection[Job]]
    ) -> dict[Job, bool]:
        """Return whether each job runs, given each job's direct dependencies. Snakemake decides the rest."""

    def start(self, options: RunOptions, jobs: Sequence[Job]) -> None:
        """Called with the jobs that will run, even if there are none, before the first one starts."""


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Exit with the message of a `WallcrossError` or `OSError`, for which Snakemake prints a traceback."""
    try:
        yield
    except (WallcrossError, OSError) as error:
        sys.exit(f"wallcross: {error}")


def retain(path: str | Path) -> Any:
    """Flag an output that Snakemake must never delete. Its job must replace it atomically."""
    return io.flag(str(path), _RETAINED_FLAG)


def is_main_process(workflow: Any) -> bool:
    """Return false in a cluster job."""
    return bool(workflow.is_main_process)


def uses_conda(workflow: Any) -> bool:
    """Return whether jobs run in conda environments, as with `--sdm conda`."""
    return any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)


def get_config_sources(workflow: Any) -> ConfigSources:
    """Return the config arguments as written. Snakemake's own parser reads `study=007` as 7."""
    settings = workflow.config_settings
    return ConfigSources(settings.configfiles, settings.config_args or [], settings.replace_workflow_config)


def install_policy(workflow: Any, policy: RunPolicy) -> None:
    """Let `policy` decide which jobs run, and make Snakemake honour `retain`.

    Args:
        workflow: The Snakefile's `workflow` object.
        policy: It must lock the files of its jobs by itself, because Snakemake's own lock is disabled.
    """
    _protect_retained_outputs()
    _resolve_python_through_path()
    build_dag = workflow._build_dag

    def build_dag_with_policy() -> None:
        options = _get_run_options(workflow)
        workflow.dag_settings.force_incomplete = True  # as --rerun-incomplete does
        with exit_on_user_error():
            if options.mode is RunMode.EXECUTE:
                _configure_execution(workflow)
            disabled_rules = policy.prepare(options)
        workflow.dag.rules = {rule for rule in workflow.dag.rules if rule.name not in disabled_rules}
        workflow.dag.update_output_index()
        if options.mode is RunMode.REMOTE_JOB:
            build_dag()
            return
        _override_job_selection(workflow.dag, policy, options)
        _exclude_retained_outputs_from_cleaning(workflow.dag)
        _check_scripts_once_per_rule(workflow.dag)
        build_dag()
        with exit_on_user_error():
            policy.start(options, [Job(job) for job in workflow.dag.needrun_jobs()])

    workflow._build_dag = build_dag_with_policy


def _get_run_options(workflow: Any) -> RunOptions:
    if not workflow.is_main_process:
        mode = RunMode.REMOTE_JOB
    elif workflow.dryrun or workflow.touch:
        mode = RunMode.PREVIEW
    else:
        mode = RunMode.EXECUTE if workflow.executor_plugin else RunMode.INSPECT
    dag = workflow.dag
    is_restricted = any(
        (
            dag.targetfiles,
            dag.untilrules,
            dag.untilfiles,
            dag.omitrules,
            dag.omitfiles,
            workflow.dag_settings.allowed_rules,
        )
    )
    return RunOptions(
        mode,
        forced_rules=frozenset(rule.name for rule in dag.forcerules),
        forced_files=frozenset(dag.forcefiles),
        allowed_rules=frozenset(workflow.dag_settings.allowed_rules or ()),
        uses_conda=uses_conda(workflow),
        is_local=mode is RunMode.EXECUTE and workflow.local_exec,
        cores=workflow.resource_settings.cores or 1,
        target_rules=frozenset(() if is_restricted else (rule.name for rule in dag.targetrules)),
    )


def _configure_execution(workflow: Any) -> None:
    if workflow.executor_plugin.name == "slurm":
        configure_executor(workflow)
    # Snakemake's lock would outlast a power failure, and then require --unlock.
    workflow.persistence.lock = nullcontext
    # Under a rate limit, each job leaks a thread that wakes the scheduler every second. No study reaches the
    # default limit.
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and limit.max_jobs >= _DEFAULT_MAX_JOBS_PER_SECOND * limit.timespan:
        workflow.scheduling_settings.max_jobs_per_timespan = None


def _override_job_selection(dag: Any, policy: RunPolicy, options: RunOptions) -> None:
    """`update_needrun` runs every job with a forced output, and ignores every job that has finished."""
    update_needrun, is_finished = dag.update_needrun, dag.finished

    async def update_needrun_with_policy(**keywords: Any) -> None:
        views = {job: Job(job) for job in dag.jobs}
        dependencies = {
            view: [views[other] for other in dag.dependencies[job]] for job, view in views.items()
        }
        with exit_on_user_error():
            decisions = policy.select_jobs(options, dependencies)
        skipped_jobs = {job for job, view in views.items() if decisions.get(view) is False}
        dag.forcefiles.update(
            path for job, view in views.items() if decisions.get(view) for path in job.output
        )
        dag.finished = lambda job: job in skipped_jobs or is_finished(job)
        try:
            await update_needrun(**keywords)
        finally:
            del dag.finished

    dag.update_needrun = update_needrun_with_policy


def _protect_retained_outputs() -> None:
    """Every deletion goes through `_IOFile.remove`: before a job, after a failure, and under `--all-temp`."""
    remove = io._IOFile.remove

    async def remove_unless_retained(file: Any, *arguments: Any, **keywords: Any) -> None:
        if not io.is_flagged(file, _RETAINED_FLAG):
            await remove(file, *arguments, **keywords)

    io._IOFile.remove = remove_unless_retained


def _exclude_retained_outputs_from_cleaning(dag: Any) -> None:
    """`--delete-all-output` would otherwise report retained outputs as deleted."""
    clean = dag.clean

    async def clean_except_retained(**keywords: Any) -> None:
        logger.info("The replicates' results are kept. To delete them, remove their directories.")
        for job in dag.jobs:
            job.output = [path for path in job.output if not io.is_flagged(path, _RETAINED_FLAG)]
        await clean(**keywords)

    dag.clean = clean_except_retained


def _check_scripts_once_per_rule(dag: Any) -> None:
    """Snakemake opens a rule's script once per job to check that it exists, which is 15% of a dry run."""
    (processor,) = (
        processor for processor in dag.dag_processors if type(processor).__name__ == "ScriptProcessor"
    )
    process_job, checked_rules = processor.process_job, set()

    def process_first_job_of_rule(job: Any) -> None:
        if job.rule.name not in checked_rules:
            checked_rules.add(job.rule.name)
            process_job(job)

    processor.process_job = process_first_job_of_rule


def _resolve_python_through_path() -> None:
    """Snakemake inserts `sys.executable` into shell commands unquoted, which fails if it has a space."""
    if shlex.quote(sys.executable) != sys.executable:
        python_directory, sys.executable = os.path.split(sys.executable)
        os.environ.update(PATH=os.pathsep.join([python_directory, *os.get_exec_path()]))
