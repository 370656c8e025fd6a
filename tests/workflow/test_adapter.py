"""The adapter's contract with Snakemake, on a workflow that does not involve a study.

The range of Snakemake in pyproject.toml holds only versions on which these tests have passed.
"""

import json
import os
import subprocess
import sys

import pytest

SNAKEFILE = """
import json
from wallcross.pipeline.snakemake_adapter import get_config_sources, install_policy, retain

events = open("events.jsonl", "w", buffering=1)

def log_event(*values):
    print(json.dumps(values, default=sorted), file=events)

class Policy:
    def prepare(self, options):
        log_event("prepare", options.mode.name, *options[1:], get_config_sources(workflow).entries)
        return ["disabled"]

    def select_jobs(self, options, dependencies):
        for job in dependencies:
            if job.rule == "second":
                log_event("job", job.wildcards, job.inputs, job.outputs, job.log, job.params)
                log_event("dependencies", [dependency.rule for dependency in dependencies[job]])
        return {job: bool(config[job.rule]) for job in dependencies if job.rule in config}

    def start(self, options, jobs):
        log_event("start", sorted(job.rule for job in jobs))

install_policy(workflow, Policy())

def get_first(wildcards):
    log_event("input function")
    return "first.txt"

rule all:
    input: "user.txt"

rule first:
    output: retain("first.txt")
    shell: "echo new >> {output}; test ! -e fail"

rule second:
    input: get_first
    output: "second-{name}.txt"
    log: "second-{name}.log"
    params: value=lambda wildcards: 7
    shell: "echo new >> {output}"

rule disabled:
    output: "user.txt"
    shell: "false"

ruleorder: disabled > user

rule user:
    input: "second-x.txt"
    output: "user.txt"
    shell: "test ! -d .snakemake/locks || ls .snakemake/locks > {output}; touch {output}"
"""
OUTPUTS = ("first.txt", "second-x.txt", "user.txt")


@pytest.fixture
def run_snakemake(tmp_path):
    """Run the workflow, whose outputs start out current. It returns the logged events by name."""
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    for timestamp, name in enumerate(OUTPUTS, start=1):
        (tmp_path / name).write_text("old\n")
        os.utime(tmp_path / name, (timestamp, timestamp))

    def run(*arguments, fails=False):
        command = [sys.executable, "-m", "snakemake", "--cores", "1", *arguments]
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert bool(process.returncode) == fails, process.stderr
        events = map(json.loads, (tmp_path / "events.jsonl").read_text().splitlines())
        return {name: values for name, *values in events}

    return run


def test_policy_receives_options_and_jobs_in_call_order(run_snakemake):
    events = run_snakemake("--dry-run", "--forcerun", "first", "user.txt", "--config", "name=007")
    assert list(events.items()) == [
        ("prepare", ["PREVIEW", ["first"], ["user.txt"], [], False, False, 1, [], ["name=007"]]),
        ("input function", []),
        ("job", [{"name": "x"}, ["first.txt"], ["second-x.txt"], "second-x.log", {"value": 7}]),
        ("dependencies", [["first"]]),
        ("start", [["all", "first", "second", "user"]]),
    ]


def test_selected_job_runs_with_its_dependents_and_without_snakemakes_lock(run_snakemake, tmp_path):
    events = run_snakemake("--config", "second=1")
    assert (events["prepare"][0], events["prepare"][5], events["start"]) == (
        "EXECUTE",
        True,
        [["all", "second", "user"]],
    )
    assert events["prepare"][6:8] == [1, ["all"]]
    assert [(tmp_path / name).read_text() for name in OUTPUTS] == ["old\n", "new\n", ""]


def test_skipped_job_ignores_timestamps_and_start_is_called_without_jobs(run_snakemake, tmp_path):
    (tmp_path / "first.txt").touch()
    assert run_snakemake("--config", "second=0")["start"] == [[]]


def test_retained_output_survives_start_and_failure_of_its_job(run_snakemake, tmp_path):
    (tmp_path / "fail").touch()
    run_snakemake("--config", "first=1", fails=True)
    assert (tmp_path / "first.txt").read_text() == "old\nnew\n"


def test_retained_output_survives_delete_all_output(run_snakemake, tmp_path):
    assert run_snakemake("--delete-all-output")["prepare"][0] == "INSPECT"
    assert [name for name in OUTPUTS if (tmp_path / name).exists()] == ["first.txt"]


def test_remote_job_receives_allowed_rules_and_keeps_retained_output(run_snakemake, tmp_path):
    events = run_snakemake("--mode", "remote", "--target-jobs", "first:", "--allowed-rules", "first")
    assert list(events) == ["prepare"]
    assert (events["prepare"][0], events["prepare"][3]) == ("REMOTE_JOB", ["first"])
    assert (tmp_path / "first.txt").read_text() == "old\nnew\n"


def test_missing_script_is_still_reported_before_any_job(run_snakemake, tmp_path):
    with (tmp_path / "Snakefile").open("a") as snakefile:
        snakefile.write('rule scripted:\n    output: "scripted.txt"\n    script: "missing.py"\n')
    assert run_snakemake("scripted", "--dry-run", fails=True)["start"] == [["scripted"]]
