"""A project in its own directory, run through Snakemake's command line."""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import yaml

from wallcross.cli import main

# No physics and no compiled code, so that a job costs little more than starting Python.
MINIMAL_CONFIG = {
    "study": "trial",
    "task": "constraints",
    "selector": "tournament",
    "sampler": "blocking_sampler.py:BlockingSampler",
    "population": 8,
    "generations": 12,
    "replicates": 1,
    "treatments": {"a": None},
    "checkpoint_seconds": 0,
    "snapshot_interval": 4,
}
REPLICATE = "results/trial/a/rep00"
SUMMARY = "results/trial/a/summary.csv"
NONDETERMINISTIC_NAMES = ("progress.json", "logs", ".lock", ".evolved")


class Project:
    def __init__(self, root):
        self.root = root
        self.results = root / "results" / "trial"
        self.replicate = root / REPLICATE
        self.processes = []
        self.python = sys.executable

    @classmethod
    def create(cls, root, settings=MINIMAL_CONFIG):
        assert main(["init", str(root)]) == 0
        shutil.copy(Path(__file__).with_name("blocking_sampler.py"), root)
        (root / "trial.yaml").write_text(yaml.safe_dump(settings))
        return cls(root)

    def copy(self, root):
        """Copy the project as `cp -r` does, which gives every file a new timestamp."""
        shutil.copytree(self.root, root, copy_function=shutil.copy)
        (root / "generations.log").unlink(missing_ok=True)
        return Project(root)

    def start(self, *options, targets=("replicates",), cores=1, **config):
        entries = [f"{key}={value}" for key, value in config.items()]
        command = [self.python, "-m", "snakemake", *targets, "--configfile", "trial.yaml", *options]
        command += [*(["--config", *entries] if entries else []), *(["--cores", str(cores)] if cores else [])]
        log = self.root / f"snakemake-{time.monotonic_ns()}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                command, cwd=self.root, stdout=output, stderr=output, start_new_session=True
            )
        process.log = log
        self.processes.append(process)
        return process

    def run(self, *options, fails=False, **keywords):
        return wait_for_exit(self.start(*options, **keywords), fails=fails)

    def start_paused(self, generation, *options, **keywords):
        """Start Snakemake, and return once an evolution job is blocked at the start of `generation`."""
        (self.root / f"pause-{generation}").touch()
        process = self.start(*options, **keywords)
        wait_until(lambda: generation in self.read_generations() or process.poll() is not None)
        assert process.poll() is None, process.log.read_text()
        return process

    def unpause(self):
        (pause_file,) = self.root.glob("pause-*")
        pause_file.unlink()

    def read_generations(self):
        """Return every generation that any job has started, in order."""
        return [generation for _, generation in self._read_generation_log()]

    def read_evolution_pid(self):
        return self._read_generation_log()[-1][0]

    def _read_generation_log(self):
        log = self.root / "generations.log"
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [tuple(map(int, line.split())) for line in lines]

    def kill_processes(self):
        for process in self.processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, 9)
            process.wait()


def wait_for_exit(process, fails=False):
    process.wait(timeout=600)
    output = process.log.read_text()
    assert (process.returncode != 0) == fails, output[-5000:]
    return output


def count_jobs(output):
    """Return the number of jobs of each rule that Snakemake scheduled."""
    table = re.search(r"Job stats:\n.*\n-.*\n((?:\w+ +\d+\n)+)", output)
    counts = dict(line.split() for line in table[1].splitlines()) if table else {}
    return {rule: int(count) for rule, count in counts.items() if rule not in ("total", "all", "replicates")}


def read_output_files(directory):
    """Return the content of every file that must be bit-identical between equivalent runs."""
    paths = {path.relative_to(directory): path for path in directory.rglob("*") if path.is_file()}
    contents = {
        str(name): path.read_bytes()
        for name, path in paths.items()
        if set(name.parts).isdisjoint(NONDETERMINISTIC_NAMES)
    }
    assert contents, f"{directory} is empty"
    return contents


def wait_until(condition, timeout=300):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"timed out after {timeout} s"
        time.sleep(0.02)
