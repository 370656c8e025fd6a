"""Benchmarks of evaluation on one core: raw steps, validation, and one genome from Python and the shell."""

import time
from collections.abc import Iterator
from itertools import cycle
from statistics import median
from typing import Any

import numpy as np

import wallcross
from benchmarks.mujoco_baseline import time_mujoco
from benchmarks.ode_baseline import time_ode
from benchmarks.processes import ROOT, create_empty_project, run_python
from benchmarks.rows import Row, create_upper_bound_row
from wallcross.engines.interface import FloatArray
from wallcross.robot.model import Model

_HEIGHTS = (10, 30, 50, 70, 90)
_RAW_GENOME_COUNT = 480  # enough that the lanes are full for nearly all of a call
_REPETITION_COUNT = 3  # each ratio is the median of this many, with its two timings interleaved


def measure_fixture_steps() -> Iterator[Row]:
    """Yield rows for raw steps of the test fixtures' genomes, relative to ODE."""
    genomes = wallcross.load_genomes(ROOT / "tests/fixtures/upper.txt").genomes
    timings = [
        (time_ode(_sample_episodes(genomes), Model()), _time_raw_step(genomes))
        for _ in range(_REPETITION_COUNT)
    ]
    yield _create_speedup_row(
        "Raw steps, the fixtures' gaits",
        [(ode_cost.world_step_seconds, native_seconds) for ode_cost, native_seconds in timings],
        "ODE",
        15,
    )
    overhead = median(ode_cost.engine_step_seconds / ode_cost.world_step_seconds for ode_cost, _ in timings)
    yield create_upper_bound_row("A step of the `ode` engine", overhead, "x its `world.step()`", 2)


def measure_populations(populations: dict[str, FloatArray]) -> Iterator[Row]:
    """Yield rows for evaluating `populations`: arrays of shape (individuals, genes), by treatment name."""
    for name, genomes in populations.items():
        timings = [
            (time_ode(_sample_episodes(genomes), Model()).world_step_seconds, _time_step(genomes))
            for _ in range(_REPETITION_COUNT)
        ]
        yield _create_speedup_row(f"Validating {name}'s population", timings, "ODE", 70, 150)

    genomes = np.concatenate(list(populations.values()))
    timings = [
        (time_mujoco(_sample_episodes(genomes), Model()).step_seconds, _time_raw_step(genomes))
        for _ in range(_REPETITION_COUNT)
    ]
    yield _create_speedup_row("Raw steps, those populations", timings, "MuJoCo", 15, 25)

    first_genomes = [population[0] for population in populations.values()]
    timings = [(_time_step(genome, engine="ode"), _time_step(genome)) for genome in first_genomes]
    yield _create_speedup_row("One genome on 100 heights, from Python", timings, "`ode`", 30, 100)
    with create_empty_project() as directory:
        command, seconds = ("-m", "wallcross", "evaluate", "genome.txt", "--cores", "1"), []
        for genome in first_genomes:
            wallcross.write_genomes(directory / "genome.txt", genome)
            seconds.append(run_python(directory, *command).wall_seconds)
    yield create_upper_bound_row("The same from the shell", median(seconds), "s", 2, 1)


def _create_speedup_row(
    description: str,
    timings: list[tuple[float, float]],
    baseline_name: str,
    required: float,
    goal: float | None = None,
) -> Row:
    baseline_seconds, native_seconds = sorted(timings, key=lambda timing: timing[0] / timing[1])[
        len(timings) // 2
    ]
    return Row(
        description,
        baseline_seconds / native_seconds,
        f"x {baseline_name}",
        required,
        goal,
        f"{native_seconds * 1e6:.3f} and {baseline_seconds * 1e6:.1f} µs per step",
    )


def _sample_episodes(genomes: FloatArray) -> list[tuple[FloatArray, int]]:
    """20 (genome, height) pairs, which a slow baseline runs in seconds."""
    return list(zip(genomes[np.linspace(0, len(genomes) - 1, 20, dtype=int)], cycle(_HEIGHTS)))


def _time_step(genomes: FloatArray, heights: Any = range(100), **options: Any) -> float:
    """CPU seconds per step. A shared prefix counts once for each episode that uses it."""
    wallcross.evaluate(np.zeros(wallcross.GENES), [0], **options)  # loads the compiled code
    start_time = time.process_time()
    outcomes = wallcross.evaluate(genomes, heights, cores=1, **options)
    return (time.process_time() - start_time) / int(outcomes["steps"].sum())


def _time_raw_step(genomes: FloatArray) -> float:
    """CPU seconds per step without sharing: the genomes are distinct, and each call has one height."""
    copies = np.resize(genomes, (_RAW_GENOME_COUNT, wallcross.GENES))
    perturbed_genomes = copies + np.random.default_rng(0).normal(0, 1e-4, copies.shape)
    return float(np.mean([_time_step(perturbed_genomes, [height]) for height in _HEIGHTS]))
