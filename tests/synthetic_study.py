"""A study whose digests are synthetic, for testing and timing the code that reads them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from wallcross.analysis.comparisons import write_comparisons
from wallcross.analysis.design import Design
from wallcross.analysis.digest import make_digest
from wallcross.analysis.tables import StudyTables, open_output_tables
from wallcross.config.manifest import Invocation, write_study
from wallcross.config.replicate import ReplicateSettings
from wallcross.config.study import load_study
from wallcross.paper.claim_tables import write_claim_tables
from wallcross.pipeline.replicate import RunPosition, list_replicates
from wallcross.pipeline.tables import aggregate_study
from wallcross.robot.genome_io import read_genomes
from wallcross.robot.outcome import OUTCOME_DTYPE, Behaviour
from wallcross.robot.terrain import HEIGHT_COUNT
from wallcross.storage.files import write_json
from wallcross.storage.paths import RESULTS_DIRECTORY, StudyPaths
from wallcross.tasks.robot import retest
from wallcross.tasks.robot.analysis import RobotAnalysis
from wallcross.tasks.robot.cases import PAPER_CASES, CaseSet
from wallcross.tasks.robot.cost.model import resize_genomes

# Real gaits, so that the cross-check and the replays cost what they would.
_GENOMES_PATH = Path(__file__).resolve().parents[1] / "tests/fixtures/upper.txt"


def create_synthetic_study(project: Path, config: Mapping[str, Any]) -> Path:
    """Fill `project/results/<study>/` with digests and retests that count as current. Return its path."""
    study = load_study(config)
    paths = StudyPaths(project / RESULTS_DIRECTORY / study.name)
    write_study(paths.path, study, Invocation.create(restart=False))
    genomes, rng, retest_rng = read_genomes(_GENOMES_PATH), np.random.default_rng(0), np.random.default_rng(1)
    for treatment, analysis in Design(study).analyses.items():
        settings, retests = analysis.settings, {}
        case_set = analysis.case_set if isinstance(analysis, RobotAnalysis) else PAPER_CASES
        for replicate in list_replicates(study, paths, treatment):
            history = _create_history(settings, rng)
            generations, episodes = len(history["episodes"]), int(history["episodes"].sum())
            max_height = rng.normal(45 + 40 * settings.width - 2 * np.log(settings.braking), 10)
            digest = make_digest(
                analysis=analysis,
                population=resize_genomes(rng.choice(genomes, 4), case_set.model)
                if case_set.changed_settings
                else rng.choice(genomes, 4),
                validation=_create_outcomes(max_height, rng, case_set),
                history=history,
                cases_seen=range(settings.get_window_size(case_set.count)),
                learning=_create_learning_curves(max_height, generations, case_set)
                if analysis.has_probe
                else {},
            )
            position = RunPosition(generations, episodes, episodes - int(history["episodes"][-1]))
            metadata = replicate.create_metadata(position) | {"validation": replicate.validation_metadata}
            write_json(replicate.paths.digest, metadata | digest.to_json())
            if isinstance(analysis, RobotAnalysis):
                means = retest.compute_means(_create_outcomes(max_height - 8, retest_rng, case_set), case_set)
                retests[replicate.index] = retest.RetestResult(analysis.compute_retest_key(digest), means)
        if retests:
            retest.write_cache(paths.path / treatment, retests, case_set)
    return paths.path


def create_synthetic_tables(project: Path, config: Mapping[str, Any]) -> StudyTables:
    """Create a synthetic study and write its tables, except the cross-check, without Snakemake."""
    tables = open_output_tables(create_synthetic_study(project, config))
    aggregate_study(tables.directory)
    write_comparisons(tables)
    if "claims" in tables:
        write_claim_tables(tables)
    return tables


def _create_learning_curves(
    max_height: float, generations: int, case_set: CaseSet
) -> dict[str, NDArray[Any]]:
    snapshots = np.unique([*range(0, generations, max(250, generations // 50)), generations])
    curve = (
        (max_height / HEIGHT_COUNT * (1 - np.exp(-4 * snapshots / generations))).clip(0, 1).astype(np.float32)
    )
    curves = {"generation": snapshots, "solved": curve, "crossed": curve, "fitness": curve - 1}
    for divisor, scenario in enumerate(case_set.scenarios if case_set.is_union else (), 2):
        curves |= {f"{scenario}_solved": curve / divisor, f"{scenario}_fitness": curve / divisor - 1}
    return curves


def _create_history(settings: ReplicateSettings, rng: Generator) -> dict[str, NDArray[Any]]:
    episodes = rng.poisson(
        rng.uniform(150, 250), settings.budget // 100 if settings.budget else settings.generations
    )
    if settings.budget:
        episodes = episodes[: np.searchsorted(episodes.cumsum(), settings.budget) + 1]
    count = len(episodes)
    decay = np.exp(-5 * np.arange(count) / count)
    diversity = rng.uniform(0.03, 0.05) / settings.width**0.4 * rng.gamma(20, 1 / 20, count) + 0.3 * decay**20
    tiebreaks = rng.binomial(100, rng.uniform(0.1, 0.3) / settings.width**0.4 * (1 - decay) % 1)
    history = {
        "window_start": np.zeros(count, int),
        "tiebreaks": tiebreaks,
        "tiebreaks_solved": rng.binomial(tiebreaks, 0.7),
        "distinct_parents": rng.binomial(50, 0.6, count),
        "diversity": diversity,
        "diversity_euclidean": np.sqrt(396 * diversity),
        "blow_ups": rng.poisson(0.001, count),
        "fallback_steps": rng.poisson(0.01, count),
        "episodes": episodes,
        "steps": 800 * episodes,
        "mean_fitness": -1.5 * decay - rng.uniform(0.1, 0.4) * rng.gamma(5, 0.2, count),
    }
    if settings.monitored:
        history |= {"best_fitness": -decay, "convergence": decay ** rng.uniform(1, 3)}
    return history


def _create_outcomes(max_height: float, rng: Generator, case_set: CaseSet) -> NDArray[np.void]:
    outcomes = np.zeros((4, case_set.count), OUTCOME_DTYPE)
    ranks = (
        3 + (max_height - np.arange(case_set.count) % HEIGHT_COUNT) / 20 + rng.normal(0, 0.7, outcomes.shape)
    )
    outcomes["behaviour"] = ranks.round().clip(min(Behaviour), max(Behaviour))
    outcomes["fitness"] = 0.4 * (outcomes["behaviour"] - 4)
    outcomes["steps"] = 800
    return outcomes
