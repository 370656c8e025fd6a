"""Control of the real Slurm that cluster.sh starts."""

import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.workflow.project import wait_until

CONFIG_PATH = Path("/etc/slurm/slurm.conf")


class QueuedJob(NamedTuple):
    state: str
    cpu_count: str
    time_limit: str
    comment: str


def run_command(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def list_jobs():
    """Return every job that the controller still holds, by ID."""
    lines = run_command(
        "squeue", "--all", "--noheader", "--states=all", "--format=%i|%T|%C|%l|%k"
    ).splitlines()
    return {job_id: QueuedJob(*fields) for job_id, *fields in (line.split("|") for line in lines)}


def get_job_id(process_id):
    return psutil.Process(process_id).environ()["SLURM_JOB_ID"]


def is_running(name):
    return any(process.info["name"] == name for process in psutil.process_iter(["name"]))


@contextmanager
def stop_controller():
    run_command("scontrol", "shutdown", "slurmctld")
    wait_until(lambda: not is_running("slurmctld"))
    try:
        yield
    finally:
        subprocess.run(["slurmctld"], check=True)


@contextmanager
def override_config(old_line, new_line):
    original_text = CONFIG_PATH.read_text()
    assert old_line in original_text
    try:
        with stop_controller():
            CONFIG_PATH.write_text(original_text.replace(old_line, new_line))
        yield
    finally:
        with stop_controller():
            CONFIG_PATH.write_text(original_text)


@contextmanager
def limit_submitted_jobs(job_count):
    run_command("sacctmgr", "--immediate", "modify", "user", "root", "set", f"MaxSubmitJobs={job_count}")
    try:
        yield
    finally:
        run_command("sacctmgr", "--immediate", "modify", "user", "root", "set", "MaxSubmitJobs=-1")
