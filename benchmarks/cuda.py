"""The speed of the CUDA back end."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import wallcross
from benchmarks.processes import ROOT
from benchmarks.rows import HEADER, Row, create_upper_bound_row
from wallcross.config.identity import find_conflicts
from wallcross.config.manifest import Invocation, write_study
from wallcross.config.study import load_study
from wallcross.engines import create_engine, devices
from wallcross.engines.interface import DeviceError, FloatArray
from wallcross.pipeline.batch.runner import run_batch
from wallcross.pipeline.batch.worker import BatchItem
from wallcross.pipeline.replicate import list_replicates
from wallcross.pipeline.staleness import get_applicable_stages
from wallcross.robot.model import Model
from wallcross.robot.terrain import HEIGHT_COUNT
from wallcross.storage.digest import read_digest
from wallcross.storage.paths import StudyPaths

REFERENCE_DIRECTORY = ROOT / "results/reference"
_RAW_GENOME_COUNT = 65536
_EVALUATED_GENOME_COUNT = 10_000


def measure_cuda(*overrides: str) -> Iterator[Row]:
    """Yield the rows of the CUDA back end, or none without a GPU. `overrides` are for `measure_paper`."""
    try:
        devices.count_gpus()
    except DeviceError as error:
        print(f"The CUDA benchmarks are skipped: {error}")
        return
    yield measure_raw_steps()
    yield measure_evaluate()
    yield measure_paper(*overrides)


def create_distinct_genomes(count: int) -> FloatArray:
    """Return copies of the reference results' evolved genomes, perturbed so that no two are equal."""
    paths = sorted(REFERENCE_DIRECTORY.glob("*/rep0[0-2]/digest.json"))
    evolved = np.concatenate([read_digest(path)[0].examples["random_genomes"] for path in paths])
    rng = np.random.default_rng(0)
    return evolved[rng.integers(len(evolved), size=count)] + rng.normal(0, 1e-4, (count, wallcross.GENES))


def measure_raw_steps() -> Row:
    """Time one episode per genome, so that no work is shared."""
    genomes, rows = create_distinct_genomes(_RAW_GENOME_COUNT), np.arange(_RAW_GENOME_COUNT)
    with devices.use_device("cuda", len(genomes)):
        get_outcomes = create_engine("native", Model()).episodes(genomes, np.arange(HEIGHT_COUNT))
        get_outcomes(rows[:1], rows[:1])  # packs the genomes
        start_time = time.perf_counter()
        step_count = get_outcomes(rows[1:], rows[1:] % HEIGHT_COUNT)["steps"].sum()
        seconds = time.perf_counter() - start_time
    details = f"{step_count / 1e6:.0f} million steps in {seconds:.3f} s"
    return Row("CUDA: raw steps", step_count / seconds / 1e6, "million/s", 250, 600, details)


def measure_evaluate() -> Row:
    """Time `wallcross.evaluate` in a process that has already loaded the kernel."""
    genomes = create_distinct_genomes(_EVALUATED_GENOME_COUNT)
    start_time = time.perf_counter()
    outcomes = wallcross.evaluate(genomes, device="cuda")
    seconds = time.perf_counter() - start_time
    if outcomes[::100].tobytes() != wallcross.evaluate(genomes[::100]).tobytes():
        raise RuntimeError("The GPU's outcomes differ from the CPU's.")
    return create_upper_bound_row(f"CUDA: `evaluate` of {len(genomes):,} genomes", seconds, "s", 3, 1)


def measure_paper(*overrides: str) -> Row:
    """Time the paper's batch job, and compare its populations with the reference results of equal length.

    Args:
        overrides: Settings as for `--config`, such as `replicates=3`.
    """
    study = load_study(dict(override.split("=") for override in overrides))
    with tempfile.TemporaryDirectory(prefix="wallcross-bench-") as directory:
        write_study(directory, study, Invocation.create(restart=False))
        replicates = list_replicates(study, StudyPaths(Path(directory)))
        items = [BatchItem(replicate, get_applicable_stages(replicate)) for replicate in replicates]
        start_time = time.perf_counter()
        run_batch(items, device="cuda", cores=len(os.sched_getaffinity(0)))
        minutes = (time.perf_counter() - start_time) / 60
        compared_count = 0
        for replicate in replicates:
            path = REFERENCE_DIRECTORY / str(replicate) / "digest.json"
            if path.exists() and not find_conflicts((stored := read_digest(path))[1], replicate.treatment):
                actual, expected = read_digest(replicate.paths.digest)[0], stored[0]
                if actual.summary["generations"] == expected.summary["generations"]:
                    compared_count += 1
                    if actual.population_hash != expected.population_hash:
                        raise RuntimeError(f"The GPU's population differs from {path}.")
    description = f"CUDA: {len(replicates)} replicates of the paper {' '.join(overrides)}".strip()
    details = f"{compared_count} compared with the reference results"
    return create_upper_bound_row(description, minutes, "minutes", 30, 15, details)


if __name__ == "__main__":
    devices.count_gpus()
    print(HEADER)
    for row in measure_cuda(*sys.argv[1:]):
        print(row)
