"""Run a command in a subprocess, and measure the time and memory of its process tree."""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).resolve().parents[1]


class ProcessCost(NamedTuple):
    """The resource usage of a process tree. Memory is resident set size."""

    cpu_seconds: float
    wall_seconds: float
    peak_bytes: int  # summed over the processes
    max_process_bytes: int  # of the largest single process


@contextmanager
def create_empty_project() -> Iterator[Path]:
    """Yield a temporary directory that holds only the shipped config."""
    with tempfile.TemporaryDirectory(prefix="wallcross-bench-") as directory:
        shutil.copytree(ROOT / "config", Path(directory, "config"))
        yield Path(directory)


def run_snakemake(project: Path, *arguments: str | Path, cores: int = 1) -> ProcessCost:
    """Run the checkout's workflow in `project`, as `run_python` does."""
    return run_python(project, "-m", "snakemake", "-s", ROOT / "Snakefile", "-c", str(cores), *arguments)


def run_python(directory: Path, *arguments: str | Path, **environment: str) -> ProcessCost:
    """Run Python with `arguments` in `directory`, with the extra variables in `environment`.

    Raises:
        subprocess.SubprocessError: If the exit status is not 0.
    """
    log_path, initial_cpu_seconds, start_time = (
        directory / "benchmark.log",
        _get_children_cpu_seconds(),
        time.perf_counter(),
    )
    command, peak_bytes, max_process_bytes = [sys.executable, *arguments], 0, 0
    with (
        log_path.open("w") as output,
        psutil.Popen(
            command, cwd=directory, env=os.environ | environment, stdout=output, stderr=output
        ) as process,
    ):
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                resident_sizes = [
                    member.memory_info().rss for member in (process, *process.children(recursive=True))
                ]
                peak_bytes, max_process_bytes = (
                    max(peak_bytes, sum(resident_sizes)),
                    max(max_process_bytes, *resident_sizes),
                )
            # The polling interval grows: short commands need resolution, and long ones low overhead.
            time.sleep(min(0.2, 0.005 + (time.perf_counter() - start_time) / 100))
    if process.returncode:
        raise subprocess.SubprocessError(f"{arguments} failed:\n{log_path.read_text()[-3000:]}")
    return ProcessCost(
        _get_children_cpu_seconds() - initial_cpu_seconds,
        time.perf_counter() - start_time,
        peak_bytes,
        max_process_bytes,
    )


def _get_children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
