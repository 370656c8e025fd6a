"""Compute the step counts that `wallcross estimate` uses from the reference results.

python -m benchmarks.step_counts > src/wallcross/tasks/robot/cost/steps.csv
"""

import wallcross
from wallcross.paper.reference.studies import PAPER

# Each point of a curve is the mean of 50 generations, so these are multiples of 50.
GENERATION_COUNTS = (50, 100, 300, 1000, 2500, 5000)


def main() -> None:
    """Print the mean cumulative step count by width and generation count, as CSV."""
    tables = wallcross.load_tables(PAPER.paths.path)
    curves = tables.curves.query("curve == 'steps'")
    widths = curves["treatment"].map(lambda name: tables.design.settings[name].width)
    print("width,generations,steps")
    for width, points in curves.groupby(widths):
        for generation_count in GENERATION_COUNTS:
            steps_per_generation = points["mean"][points["generation"] < generation_count].mean()
            print(width, generation_count, round(generation_count * steps_per_generation), sep=",")


if __name__ == "__main__":
    main()
