"""Physics steps of real runs of the paper. `python -m benchmarks.step_counts` regenerates `steps.csv`."""

import csv
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np

STEP_COUNTS_PATH = Path(__file__).with_name("steps.csv")
MEASURED_POPULATION = 50


@cache
def load_step_counts() -> dict[float, dict[int, int]]:
    """Return a replicate's mean cumulative step count, by window width and then by generation count."""
    step_counts: dict[float, dict[int, int]] = defaultdict(dict)
    with STEP_COUNTS_PATH.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            step_counts[float(row["width"])][int(row["generations"])] = int(row["steps"])
    return dict(step_counts)


def estimate_step_count(width: float, generation_count: float, population: int) -> float:
    """Interpolate the step count at the nearest measured width, and extrapolate linearly past its end."""
    step_counts = load_step_counts()
    nearest_width = min(step_counts, key=lambda measured_width: abs(measured_width - width))
    generations, steps = zip((0, 0), *step_counts[nearest_width].items(), strict=True)
    final_slope = (steps[-1] - steps[-2]) / (generations[-1] - generations[-2])
    extrapolated_steps = final_slope * max(0, generation_count - generations[-1])
    step_count = np.interp(generation_count, generations, steps) + extrapolated_steps
    return float(step_count * population / MEASURED_POPULATION)
