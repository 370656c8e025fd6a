"""Validation, probe, summary columns and tables of the robot task and its subclasses."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from wallcross.analysis.design import Design
from wallcross.analysis.task_analysis import Row, TaskAnalysis
from wallcross.config.replicate import ReplicateSettings
from wallcross.config.study import Study
from wallcross.engines.interface import EngineName, FloatArray, IndexArray
from wallcross.errors import WallcrossError
from wallcross.evolution.evaluation import evaluate_cases
from wallcross.evolution.interfaces import Task
from wallcross.evolution.registry import create_task
from wallcross.robot.model import Model, Scenario
from wallcross.robot.outcome import OUTCOME_DTYPE, Behaviour, Outcomes
from wallcross.storage.digest import Digest, Digests
from wallcross.storage.files import Arrays, Metadata
from wallcross.tasks.robot.cases import CaseSet
from wallcross.tasks.robot.counts import count_heights
from wallcross.tasks.robot.identity import get_physics_parameters
from wallcross.tasks.robot.settings import RobotSettings
lazy from wallcross.engines import batch_evaluation
lazy from wallcross.tasks.robot import retest, tables
lazy from wallcross.tasks.robot.probe import probe_snapshots

# 5 runs cost a tenth of the default population's validation. ODE is far slower, so it gets fewer.
_DEFAULT_RETEST_RUNS: dict[EngineName, int] = {"native": 5, "ode": 2}


class RobotAnalysis(TaskAnalysis):
    """The analysis of a task whose genomes are the robot's network weights."""

    default_measure = "crossed"
    has_probe = True
    example_fields = ("fitness", "behaviour", "steps")
    grid_columns: tuple[str, ...] = (
        "width",
        "braking",
        "replicate",
        "solved",
        "crossed",
        "tiebreaks",
        "heights_seen",
        "treatment",
    )
    optional_tables = ("readings", "reading_runs")

    def __init__(self, study: Study, settings: ReplicateSettings) -> None:
        super().__init__(study, settings)
        if not _is_wall_only(settings):
            self.default_measure, self.grid_columns = "solved", ()  # the paper's figures are about walls

    @cached_property
    def robot_settings(self) -> RobotSettings:
        """The treatment's engine and model."""
        return RobotSettings.from_settings(self.settings)

    @cached_property
    def case_set(self) -> CaseSet:
        """The treatment's model and scenarios."""
        return self.robot_settings.case_set

    @cached_property
    def reports_scenarios(self) -> bool:
        """Whether rows have columns for each scenario, because a treatment of the study is not wall-only."""
        return not all(_is_wall_only(treatment.settings) for treatment in self.study.treatments.values())

    @property
    def validation_engine(self) -> EngineName:
        """The engine of validation, the retest and the replays."""
        return self.study.settings.validation_engine or self.robot_settings.engine

    @cached_property
    def validation_metadata(self) -> Metadata:
        return {"engine": self.validation_engine, **get_physics_parameters(self.validation_engine)}

    @property
    def retest_run_count(self) -> int:
        """The number of perturbed reruns of each best individual. 0 disables the retest."""
        run_count = self.study.settings.retest_runs
        return _DEFAULT_RETEST_RUNS[self.validation_engine] if run_count is None else run_count

    @property
    def is_subclass(self) -> bool:
        """Whether the task subclasses the built-in one, and so can have its own fitness and measures."""
        return self.settings.task != "robot"

    @property
    def validation_settings(self) -> ReplicateSettings:
        return self.settings.model_copy(update={"engine": self.validation_engine})

    def _evaluate(self, task: Task, genomes: FloatArray, cases: IndexArray, cores: int = 1) -> Outcomes:
        """Return outcomes of shape (genomes, cases). One core means the calling thread."""
        simulate = partial(
            batch_evaluation.evaluate_cases,
            self.case_set.model,
            genomes,
            self.case_set.to_engine_indices(cases),
            engine=RobotSettings.from_settings(task.settings).engine,
            cores=cores,
        )
        if not self.is_subclass:
            return simulate()
        results = evaluate_cases(task, genomes, cases)
        if results.dtype == OUTCOME_DTYPE:
            return results
        # The subclass's scorer does not report behaviours, so they come from the engine.
        outcomes = simulate()
        outcomes["fitness"] = results["fitness"]
        return outcomes

    def validate(self, task: Task, genomes: FloatArray) -> Outcomes:
        return self._evaluate(task, genomes, np.arange(task.cases))

    def compute_measures(self, task: Task, genomes: FloatArray, results: Outcomes) -> dict[str, float]:
        return super().compute_measures(task, genomes, results) if self.is_subclass else {}

    def build_validation_columns(self, results: Outcomes) -> dict[str, list[Any]]:
        """Return the same columns as `wallcross evaluate`."""
        columns = super().build_validation_columns(results[list(self.example_fields)])
        columns["behaviour"] = [Behaviour(rank).name.lower() for rank in columns["behaviour"]]
        if self.case_set.is_wall_only:
            return {"height" if name == "case" else name: values for name, values in columns.items()}
        ranges, genome_count = self.case_set.ranges, len(results)
        scenarios = [scenario for scenario, cases in ranges.items() for _ in cases]
        columns["case"] = [index for cases in ranges.values() for index in range(len(cases))] * genome_count
        return {"genome": columns.pop("genome"), "scenario": scenarios * genome_count, **columns}

    def probe(
        self, task: Task, generations: Sequence[int], read_snapshot: Callable[[int], FloatArray | None]
    ) -> Arrays:
        return probe_snapshots(generations, read_snapshot, partial(self._evaluate, task), self.case_set)

    @staticmethod
    def find_solved(results: Outcomes) -> NDArray[np.bool_]:
        solved: NDArray[np.bool_] = results["behaviour"] == Behaviour.REACHED_TARGET
        return solved

    def summarise_validation(self, results: Outcomes, best_index: int) -> Row:
        case_set, summary = self.case_set, self._summarise_solved(results, best_index)
        if "wall" in case_set.scenarios:
            behaviours = case_set.select_scenario(results["behaviour"], "wall")
            crossed_counts = (behaviours >= Behaviour.CROSSED_WALL).sum(axis=1)
            summary |= {"crossed": crossed_counts[best_index], "population_crossed": crossed_counts.mean()}
        return {
            **summary,
            "validation_blow_ups": results["blew_up"].sum(),
            "validation_steps": results["steps"].sum(dtype=np.int64),
            **self._summarise_fitness(results, best_index),
        }

    def complete_digest(self, digest: Digest, read_validation: Callable[[], Outcomes | None]) -> Digest:
        return digest

    def compute_retest_key(self, digest: Digest) -> str:
        """Return the hash of everything that determines the retest of `digest`."""
        settings = self.robot_settings
        parameters = {
            "run_count": self.retest_run_count,
            "torque_limit": settings.torque_limit,
            "hip_stops": settings.hip_stops,
            **self.case_set.changed_settings,
            **self.validation_metadata,
        }
        if self.is_subclass:  # whose scorer can depend on its code and on any setting
            parameters["task"] = self.settings.get_result_parameters()
        return retest.compute_key(digest.examples["best_genome"], parameters)

    def update_retest(self, digests: Sequence[Digest], treatment_directory: Path, cores: int) -> None:
        if not self.retest_run_count:
            return
        results = retest.read_cache(treatment_directory, self.case_set)
        for index, digest in enumerate(digests):
            key = self.compute_retest_key(digest)
            if index not in results or results[index].key != key:
                genomes = retest.create_retest_genomes(digest.examples["best_genome"], self.retest_run_count)
                task = create_task(self.validation_settings, index)
                outcomes = self._evaluate(task, genomes, np.arange(task.cases), cores)
                results[index] = retest.RetestResult(key, retest.compute_means(outcomes, self.case_set))
                # After each replicate, so that an interrupted job resumes.
                retest.write_cache(treatment_directory, results, self.case_set)

    def build_rows(self, digests: Sequence[Digest], treatment_directory: Path) -> list[Row]:
        rows = [_build_row(digest, self.case_set) for digest in digests]
        if self.retest_run_count:
            results = retest.read_cache(treatment_directory, self.case_set)
            for index, (digest, row) in enumerate(zip(digests, rows, strict=True)):
                if index not in results or results[index].key != self.compute_retest_key(digest):
                    raise WallcrossError(
                        f"{treatment_directory / retest.CACHE_NAME} lacks replicate {index}'s retest. "
                        "Run Snakemake, or `wallcross reference add` for the reference results."
                    )
                row |= results[index].means
        if self.reports_scenarios:
            for digest, row in zip(digests, rows, strict=True):
                row |= _build_scenario_columns(digest, row, self.case_set)
        return rows

    def list_validation_columns(self) -> set[str]:
        columns = {"solved", "population_solved", "best", "best_fitness", "population_fitness"}
        columns |= {"validation_steps", "validation_blow_ups"}
        if "wall" in self.case_set.scenarios:
            columns |= {"crossed", "population_crossed", "low_solved", "low_crossed", "high_crossed"}
            columns |= {"highest_solved", "heights_seen", "lowest_seen", "highest_seen"}
        if self.retest_run_count:
            columns.update(retest.list_columns(self.case_set))
        for scenario in self.case_set.scenarios if self.reports_scenarios else ():
            columns |= {f"{scenario}_solved", f"{scenario}_fitness"}
            if self.retest_run_count:
                columns.add(f"retest_{scenario}_solved")
        return columns

    @classmethod
    def list_tables(cls, design: Design) -> list[str]:
        full_width_count = sum(settings.width == 1 for settings in design.settings.values())
        scenarios = group_by_scenario(design)
        return [
            *(["heights"] if "wall" in scenarios else []),
            *(["angles", "scenario_means"] if "turn" in scenarios else []),
            *(["retest_means"] if _has_retest(design) else []),
            *(["noise_floor"] if design.is_grid and full_width_count > 1 else []),
        ]

    @classmethod
    def list_derived_tables(cls, design: Design) -> list[str]:
        # `sensitivity` derives distances from fitness, which a subclass can redefine, and its cutoffs
        # are positions in the paper's world.
        has_sensitivity = (
            design.is_grid and "task" not in design.non_default_settings and not list_changed_settings(design)
        )
        return [
            "claims",
            *(["retest_claims"] if _has_retest(design) else []),
            *(["sensitivity"] if has_sensitivity else []),
            "crosscheck",
        ]

    @classmethod
    def build_tables(
        cls, design: Design, digests: Digests, replicates: pd.DataFrame
    ) -> dict[str, pd.DataFrame]:
        analyses = get_robot_analyses(design)
        case_sets = {treatment: analyses[treatment].case_set for treatment in digests}
        builders: dict[str, Callable[[], pd.DataFrame]] = {
            "heights": lambda: tables.build_heights(digests, case_sets),
            "angles": lambda: tables.build_angles(digests, case_sets),
            "scenario_means": lambda: tables.build_scenario_means(replicates, case_sets),
            "retest_means": lambda: tables.build_retest_means(replicates, by_width=design.is_grid),
            "noise_floor": lambda: tables.build_noise_floor(replicates),
        }
        return {name: builders[name]() for name in RobotAnalysis.list_tables(design)}


def get_robot_analyses(design: Design) -> dict[str, RobotAnalysis]:
    """Return the analyses of the treatments whose task is the robot or a subclass of it."""
    return {
        name: analysis for name, analysis in design.analyses.items() if isinstance(analysis, RobotAnalysis)
    }


def get_robot_treatments(design: Design) -> list[str]:
    """Return the names of the treatments whose task is the robot or a subclass of it."""
    return list(get_robot_analyses(design))


def group_by_scenario(design: Design) -> dict[Scenario, list[str]]:
    """Return the names of the robot treatments of each scenario that the study has."""
    analyses = get_robot_analyses(design)
    groups = {
        scenario: [name for name, analysis in analyses.items() if scenario in analysis.case_set.scenarios]
        for scenario in get_args(Scenario)
    }
    return {scenario: treatments for scenario, treatments in groups.items() if treatments}


def get_first_model(design: Design, scenario: Scenario = "wall") -> Model:
    """Return the model of the first treatment that has `scenario`."""
    return get_robot_analyses(design)[group_by_scenario(design)[scenario][0]].case_set.model


def list_changed_settings(design: Design) -> list[str]:
    """Return the numeric model settings, and `scenarios`, in which any treatment differs from the paper."""
    analyses = get_robot_analyses(design).values()
    return list(dict.fromkeys(name for analysis in analyses for name in analysis.case_set.changed_settings))


def find_best_robot(outcomes: Outcomes) -> int:
    """Return the index of the best individual, given `outcomes` of shape (individuals, heights)."""
    return RobotAnalysis.find_best_individual(outcomes)


def _has_retest(design: Design) -> bool:
    return any(analysis.retest_run_count for analysis in get_robot_analyses(design).values())


def _is_wall_only(settings: ReplicateSettings) -> bool:
    return getattr(settings, "scenarios", ["wall"]) == ["wall"]


def _build_row(digest: Digest, case_set: CaseSet) -> Row:
    behaviour = digest.examples["behaviour"]
    solved = behaviour == Behaviour.REACHED_TARGET
    row: Row = {}
    if "wall" in case_set.scenarios:
        heights_seen, heights_solved = (
            np.flatnonzero(case_set.select_scenario(mask, "wall")).tolist()
            for mask in (digest.examples["seen"], solved)
        )
        row = {
            **{name: digest.summary[name] for name in ("solved", "crossed", "tiebreaks")},
            "heights_seen": len(heights_seen),
            "lowest_seen": min(heights_seen, default=None),
            "highest_seen": max(heights_seen, default=None),
            **count_heights(solved, behaviour >= Behaviour.CROSSED_WALL, case_set),
            "highest_solved": max(heights_solved, default=None),
        }
    return row | {name: value for name, value in digest.summary.items() if name != "cases_seen"}


def _build_scenario_columns(digest: Digest, row: Row, case_set: CaseSet) -> Row:
    columns: Row = {}
    for scenario in case_set.scenarios:
        behaviours, fitness = (
            case_set.select_scenario(digest.examples[name], scenario) for name in ("behaviour", "fitness")
        )
        columns[f"{scenario}_solved"] = int((behaviours == Behaviour.REACHED_TARGET).sum())
        columns[f"{scenario}_fitness"] = float(fitness.mean())
        if not case_set.is_union and "retest_solved" in row:
            columns[f"retest_{scenario}_solved"] = row["retest_solved"]
    return columns
