"""The results of each scenario, for a study that has another scenario than the wall."""

import pandas as pd
lazy from matplotlib.figure import Figure

from wallcross.analysis.comparisons import compare_pairs
from wallcross.analysis.tables import StudyTables
from wallcross.robot.model import Scenario
from wallcross.tasks.robot.analysis import group_by_scenario
lazy from wallcross.reporting.figures.comparison import draw_comparison


def draw_scenarios(tables: StudyTables) -> Figure:
    """Draw a panel per scenario, and in it the cases that each replicate's best individual solves."""
    replicates, frames, groups = tables.replicates, [], {}
    for scenario, treatments in group_by_scenario(tables.design).items():
        keys = {treatment: f"{scenario}/{treatment}" for treatment in treatments}
        groups[f"Scenario {scenario}"] = {key: treatment for treatment, key in keys.items()}
        runs = replicates[replicates["treatment"].isin(treatments)]
        columns = {"treatment": runs["treatment"].map(keys), "solved": runs[f"{scenario}_solved"]}
        frames.append(pd.DataFrame(columns))
    return draw_comparison(pd.concat(frames), groups, "solved", "Cases solved by the best individual")


def compare_by_scenario(tables: StudyTables) -> dict[Scenario, pd.DataFrame]:
    """Return each scenario's rank-sum tests of the cases solved, between the treatments that have it."""
    design = tables.design
    return {
        scenario: compare_pairs(
            tables.replicates,
            between="treatment",
            measure=f"{scenario}_solved",
            pairs=filter(set(treatments).issuperset, design.pairs),
            significance=design.study.settings.significance,
        )
        for scenario, treatments in group_by_scenario(design).items()
    }
