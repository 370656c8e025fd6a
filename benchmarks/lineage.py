"""The time and space that `lineage: true` adds. Run it with `python -m benchmarks.lineage [--robot]`."""

import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.rows import HEADER, Row, create_upper_bound_row
from wallcross.analysis.lineage import analyse_lineage
from wallcross.config.replicate import ReplicateSettings
from wallcross.evolution.loop import Evolution
from wallcross.storage.history import History

_CONSTRAINTS = {"task": "constraints", "sampler": "all", "selector": "lexicase"}
RUNS: dict[str, dict[str, Any]] = {
    "constraints, 50 x 16": _CONSTRAINTS | {"generations": 2000},
    "constraints, 1,000 x 200": _CONSTRAINTS
    | {"generations": 100, "population": 1000, "constraints": 200, "variables": 100, "clauses": 10},
    "dtlz, 250 x 50": {"task": "dtlz", "sampler": "all", "selector": "epsilon"}
    | {"generations": 100, "population": 250, "objectives": 50},
}
ROBOT_RUNS: dict[str, dict[str, Any]] = {"robot, 50 x 10": {"generations": 30}}


def measure_lineage(runs: dict[str, dict[str, Any]] = RUNS) -> Iterator[Row]:
    """Yield the added CPU time of each run, including its selection analysis."""
    for name, settings in runs.items():
        for flag in False, True:
            Evolution(ReplicateSettings(**settings, lineage=flag), name, 0).step()  # loads the compiled code
        evolutions = [
            Evolution(ReplicateSettings(**settings, lineage=flag), name, 0) for flag in (False, True)
        ]
        seconds, history = np.zeros(2), History()
        # Alternating generations exposes both runs to the same load on the machine.
        for generation in range(settings["generations"]):
            for index in (0, 1) if generation % 2 else (1, 0):
                start_time = time.process_time()
                history.append(evolutions[index].step())
                seconds[index] += time.process_time() - start_time
        start_time = time.process_time()
        lineage = evolutions[1].build_lineage()
        assert lineage is not None
        analyse_lineage(lineage, 0, np.ones(settings["generations"]))
        analysis_seconds = time.process_time() - start_time
        details = (
            f"{1000 * seconds[0] / settings['generations']:.3g} ms per generation; "
            f"analysis {analysis_seconds / seconds[0]:.1%}; "
            f"{lineage.nbytes / settings['generations']:,.0f} bytes per generation"
        )
        percentage = 100 * ((seconds[1] + analysis_seconds) / seconds[0] - 1)
        yield create_upper_bound_row(f"Lineage, {name}", percentage, "% more time", 5, details=details)


if __name__ == "__main__":
    print(HEADER)
    for row in measure_lineage(RUNS | (ROBOT_RUNS if "--robot" in sys.argv[1:] else {})):
        print(row, flush=True)
