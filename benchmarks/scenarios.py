"""The CPU time of scenarios and changed models, through Python, the command line and Snakemake."""

import time
from collections.abc import Iterator
from typing import Any

import wallcross
from benchmarks.processes import ROOT, create_empty_project, run_python, run_snakemake
from benchmarks.rows import HEADER, Row, create_upper_bound_row

_GENOMES_PATH = ROOT / "tests/fixtures/upper.txt"
_GENERATION_COUNT = 5
_VARIANTS: dict[str, dict[str, Any]] = {
    "both scenarios": {"scenarios": ["wall", "turn"], "scenario_sampling": "even"},
    "another gravity and limb length": {"gravity": 1.3, "limb_length": 0.08},
}


def measure_scenarios() -> Iterator[Row]:
    """Yield rows for evolution relative to the paper's settings, and for each interface's overhead."""
    _time_evolution_step(generations=1)  # fills the compile cache
    base_seconds = _time_evolution_step()
    for name, settings in _VARIANTS.items():
        seconds = _time_evolution_step(**settings)
        details = f"{seconds * 1e9:.0f} ns against {base_seconds * 1e9:.0f} ns"
        yield create_upper_bound_row(f"A step with {name}", seconds / base_seconds, "x", 2, None, details)

    genomes = wallcross.load_genomes(_GENOMES_PATH).genomes
    with create_empty_project() as project:
        for count in 1, len(genomes):
            wallcross.write_genomes(project / "genomes.txt", genomes[:count])
            start_seconds = time.process_time()
            wallcross.evaluate(genomes[:count], scenario="turn", foot_contact=True, cores=1)
            python_seconds = time.process_time() - start_seconds
            options = "--scenario=turn", "--descriptors", "--cores=1"
            seconds = run_python(project, "-m", "wallcross", "evaluate", "genomes.txt", *options).cpu_seconds
            description = f"The command line's overhead on {100 * count:,} turn episodes"
            details = f"{seconds:.2f} s against {python_seconds:.2f} s in Python"
            yield create_upper_bound_row(description, seconds - python_seconds, "s", 3, None, details)

        base_seconds = run_snakemake(project, "-n").cpu_seconds
        settings_arguments = "scenarios=wall,turn", "gravity=2", f"start={_GENOMES_PATH}"
        seconds = run_snakemake(project, "-n", "--config", *settings_arguments).cpu_seconds
        description = "Planning 40 treatments with both scenarios and a start file"
        details = f"{seconds:.1f} s against {base_seconds:.1f} s"
        yield create_upper_bound_row(description, seconds / base_seconds, "x", 1.5, None, details)


def _time_evolution_step(generations: int = _GENERATION_COUNT, **settings: Any) -> float:
    """Return the CPU seconds per requested physics step of a run that starts from evolved genomes."""
    start_seconds = time.process_time()
    run = wallcross.evolve(generations=generations, start=_GENOMES_PATH, progress=False, **settings)
    return float((time.process_time() - start_seconds) / run.history["steps"].sum())


if __name__ == "__main__":
    print(HEADER)
    for row in measure_scenarios():
        print(row, flush=True)
