"""Benchmarks of evolution through Snakemake. Every cost includes the Snakemake process."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import wallcross
from benchmarks.ode_baseline import time_ode
from benchmarks.processes import ProcessCost, create_empty_project, run_python, run_snakemake
from benchmarks.rows import Row, create_upper_bound_row
from benchmarks.scoring import measure_populations
from wallcross.engines.interface import FloatArray
from wallcross.robot.model import Model

TREATMENTS = ("1.0W-1B", "0.5W-100B", "0.1W-5000B")
_SEED = "seed=2019"  # the engine was tuned on gaits from other seeds
_ONE_GENERATION_PROGRAM = "import wallcross; wallcross.evolve('1.0W-1B', generations=1)"


def measure_replicates() -> Iterator[Row]:
    """Yield rows for three full replicates, and for evaluating their final populations."""
    populations, max_process_bytes = {}, 0
    with create_empty_project() as project:
        run_python(project, "-c", _ONE_GENERATION_PROGRAM)  # fills the compile cache
        for name in TREATMENTS:
            cost, directory = _evolve_replicate(project, name)
            history = pd.read_csv(directory / "history.csv")
            step_count, world_step_seconds = (
                history["steps"].sum(),
                time_ode(_sample_episodes(directory, history), Model()).world_step_seconds,
            )
            details = f"{cost.cpu_seconds:.0f} s; {step_count / 1e6:.0f} million steps"
            details += f" of {world_step_seconds * 1e6:.1f} µs"
            yield Row(
                f"A replicate of {name}",
                step_count * world_step_seconds / cost.cpu_seconds,
                "x ODE",
                50,
                100,
                details,
            )
            populations[name] = wallcross.load_genomes(directory).genomes
            max_process_bytes = max(max_process_bytes, cost.max_process_bytes)
    yield create_upper_bound_row("A replicate's memory", max_process_bytes / 1e6, "MB", 500)
    yield from measure_populations(populations)


def measure_scaling() -> Iterator[Row]:
    """Yield rows for time and memory at ten times the population and ten times the generations."""

    def measure_cost(*settings: str) -> ProcessCost:
        with create_empty_project() as project:
            return _evolve_replicate(
                project, "0.5W-100B", "widths=0.5", "braking=100", "replicates=1", *settings
            )[0]

    measure_cost("generations=1")  # fills the compile cache
    base_cost = measure_cost("generations=100")
    for name, scaled_cost in (
        ("population", measure_cost("generations=100", "population=500")),
        ("generations", measure_cost("generations=1000")),
    ):
        details = f"{scaled_cost.cpu_seconds:.0f} and {base_cost.cpu_seconds:.1f} s"
        yield create_upper_bound_row(
            f"Ten times the {name}",
            scaled_cost.cpu_seconds / base_cost.cpu_seconds,
            "x the time",
            10,
            None,
            details,
        )
        yield create_upper_bound_row(
            f"Ten times the {name}",
            scaled_cost.max_process_bytes / base_cost.max_process_bytes,
            "x the memory",
            10,
        )


def measure_workflow() -> Iterator[Row]:
    """Yield rows for compilation, a dry run and the speedup on two cores."""
    with create_empty_project() as project:
        compile_cost = run_python(
            project, "-c", _ONE_GENERATION_PROGRAM, WALLCROSS_CACHE=str(project / "cache")
        )
        yield create_upper_bound_row("Compiling with an empty cache", compile_cost.wall_seconds, "s", 90)
        yield create_upper_bound_row(
            "`snakemake -n` on the paper", run_snakemake(project, "-n").wall_seconds, "s", 10, 5
        )
        run_python(project, "-c", _ONE_GENERATION_PROGRAM)
        arguments = (
            "replicates",
            "--config",
            _SEED,
            "widths=1.0",
            "braking=1",
            "replicates=6",
            "generations=400",
        )
        serial_seconds, parallel_seconds = (
            run_snakemake(project, *arguments, f"study=on{core_count}", cores=core_count).wall_seconds
            for core_count in (1, 2)
        )
        yield Row(
            "`--cores 2`",
            serial_seconds / parallel_seconds,
            "x `--cores 1`",
            1.8,
            None,
            f"{parallel_seconds:.0f} and {serial_seconds:.0f} s",
        )


def _evolve_replicate(project: Path, treatment: str, *settings: str) -> tuple[ProcessCost, Path]:
    directory = Path("results/paper", treatment, "rep00")
    return run_snakemake(
        project, directory / "history.csv", "--config", _SEED, *settings
    ), project / directory


def _sample_episodes(directory: Path, history: pd.DataFrame) -> Iterator[tuple[FloatArray, int]]:
    """Yield (genome, height) pairs from each snapshot, with heights from that generation's sample."""
    rng = np.random.default_rng(0)
    for snapshot in sorted(directory.glob("snapshots/*.npz")):
        genomes = wallcross.load_genomes(snapshot).genomes
        heights = history["heights"][min(int(snapshot.stem), len(history) - 1)].split()
        yield from zip(rng.permutation(genomes), map(int, heights[:5]), strict=False)
