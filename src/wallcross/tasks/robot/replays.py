"""Choose and render the robots that the report animates."""

from dataclasses import asdict
from typing import NamedTuple

from wallcross.analysis.design import Design
from wallcross.analysis.files import OutputPaths
from wallcross.robot.model import Scenario
from wallcross.storage.digest import read_digest
from wallcross.storage.files import Arrays
from wallcross.storage.paths import StudyPaths
from wallcross.tasks.robot.analysis import get_robot_analyses, group_by_scenario
from wallcross.tasks.robot.cases import choose_replay_case
lazy from wallcross.analysis.tables import StudyTables
lazy from wallcross.tasks.robot.rendering.replay import replay

_WIDTH_PIXELS = 420


class Replay(NamedTuple):
    """A replicate's best individual in one scenario.

    Attributes:
        treatment: The replicate's treatment.
        replicate: Its index.
        scenario: The scenario that is shown.
        height: The index of the case that is shown, within `scenario`.
        solved: The number of cases of `scenario` that the individual solves.
    """

    treatment: str
    replicate: int
    scenario: Scenario
    height: int
    solved: int


def get_replay_count(design: Design) -> int:
    """Return the number of replays that the study has."""
    settings = design.study.settings
    return min(settings.replays, sum(map(len, group_by_scenario(design).values())) * settings.replicates)


def choose_replays(tables: StudyTables) -> list[Replay]:
    """Return the best robots from different treatments if possible, alternating between the scenarios.

    Each is shown on the highest wall, or the widest turn, that it solves.
    """
    count, candidates = get_replay_count(tables.design), []
    for scenario, treatments in group_by_scenario(tables.design).items():
        runs = tables.replicates[tables.replicates["treatment"].isin(treatments)]
        if f"{scenario}_solved" in runs:
            runs = runs.assign(solved=runs[f"{scenario}_solved"], best_fitness=runs[f"{scenario}_fitness"])
        runs = runs.sort_values(["solved", "best_fitness"], ascending=False, kind="stable")
        order = runs.groupby("treatment").cumcount().argsort(kind="stable")
        candidates += [
            (rank, scenario, run) for rank, run in enumerate(runs.iloc[order[:count]].itertuples())
        ]
    replays = []
    for _, scenario, run in sorted(candidates, key=lambda candidate: candidate[0])[:count]:
        if scenario == "wall":
            case = int(run.highest_solved if run.solved else 0)
        else:
            behaviours = _read_examples(tables, run.treatment, run.replicate)["behaviour"]
            case_set = get_robot_analyses(tables.design)[run.treatment].case_set
            case = choose_replay_case(case_set.select_scenario(behaviours, scenario), scenario)
        replays.append(Replay(run.treatment, int(run.replicate), scenario, case, int(run.solved)))
    return replays


def write_replay(tables: StudyTables, rank: int) -> None:
    """Render the replay with `rank`, counted from 1, on the study's validation engine."""
    selected = choose_replays(tables)[rank - 1]
    analysis = get_robot_analyses(tables.design)[selected.treatment]
    replay(
        _read_examples(tables, selected.treatment, selected.replicate)["best_genome"],
        selected.height,
        OutputPaths(tables.directory).get_replay_path(rank),
        scenario=selected.scenario,
        engine=analysis.validation_engine,
        width=_WIDTH_PIXELS,
        overwrite=True,
        **asdict(analysis.case_set.model),
    )


def _read_examples(tables: StudyTables, treatment: str, replicate: int) -> Arrays:
    digest, _ = read_digest(StudyPaths(tables.directory).get_replicate_paths(treatment, replicate).digest)
    return digest.examples
