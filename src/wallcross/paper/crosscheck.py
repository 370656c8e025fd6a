"""Evaluate evolved genomes on ODE, with a perturbed rerun on the native engine as the baseline for chaos."""

import hashlib
from collections import defaultdict
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from wallcross.analysis.design import Design
from wallcross.analysis.files import OutputPaths
from wallcross.analysis.tables import StudyTables
from wallcross.config.analysis import MAX_AUTO_GENOMES
from wallcross.engines import PHYSICS_VERSIONS, ode_setup
from wallcross.engines.batch_evaluation import evaluate_cases
from wallcross.engines.interface import FloatArray, IndexArray
from wallcross.pipeline.digests import load_digests
from wallcross.robot.model import Model, Scenario
from wallcross.robot.outcome import Behaviour
from wallcross.robot.terrain import HEIGHT_COUNT, HEIGHT_STEP, MAX_STEPS
from wallcross.storage.digest import Digests
from wallcross.storage.files import get_sidecar_path, read_json, write_csv
from wallcross.tasks.robot.analysis import get_robot_analyses, get_robot_treatments
from wallcross.tasks.robot.cases import CaseSet, compute_target_degrees, compute_wall_millimetres
from wallcross.tasks.robot.identity import get_changed_model_values
from wallcross.tasks.robot.retest import PERTURBATION, perturb_genomes

RUN_NAMES = ("native", "ode", "nudged")

_BUDGET_FRACTION = 0.1
_STEP_COST = 150 + 2  # in native steps: once on ODE and twice on native
_TARGET_GENOME_COUNT = 20  # heights are subsampled to reach it, since genomes vary more than heights do
_HEIGHT_STRIDES = (1, 2, 5, 10)


class Sample(NamedTuple):
    """The cross-check's episodes.

    Attributes:
        genomes: Shape (genomes, genes), for each model and set of scenarios.
        heights: The cases, as percentiles of each scenario's. In the paper's model they are the heights.
    """

    genomes: dict[CaseSet, FloatArray]
    heights: IndexArray

    def compute_fingerprint(self) -> str:
        """Return a hash of everything that determines the cross-check's result."""
        genomes = [(case_set.model, rows.tolist()) for case_set, rows in self.genomes.items()]
        inputs: tuple[Any, ...] = genomes, self.heights.tolist(), PERTURBATION, PHYSICS_VERSIONS
        if changed_values := get_changed_model_values():  # so that the released model keeps its fingerprints
            inputs += (changed_values,)
        if not all(case_set.is_wall_only for case_set in self.genomes):
            inputs += ([case_set.scenarios for case_set in self.genomes],)
        return hashlib.sha256(repr(inputs).encode()).hexdigest()


def write_crosscheck(tables: StudyTables, *, cores: int) -> None:
    """Write `crosscheck.csv`. If it cannot run, the table is empty and its sidecar gives the reason.

    Args:
        tables: The tables of a robot study.
        cores: Maximum number of cores.

    Raises:
        WallcrossError: If a digest is missing, corrupt or not of this study.
    """
    is_enabled = tables.design.study.settings.crosscheck_genomes != 0
    if reason := ode_setup.find_installation_error() if is_enabled else "crosscheck_genomes is 0.":
        empty = pd.DataFrame(columns=["height", "genomes", *RUN_NAMES])
        tables.write("crosscheck", empty, not_run=reason, awaits_pyode=is_enabled)
        return
    sample = load_sample(tables)
    table, metadata = compare_engines(sample, cores=cores)
    tables.write("crosscheck", table, sample=sample.compute_fingerprint(), **metadata)


def reuse_crosscheck(tables: StudyTables, source_directory: Path) -> bool:
    """Copy the cross-check in `source_directory` if its sample is the same. Return whether it was."""
    source_path = OutputPaths(source_directory).get_table_path("crosscheck")
    sidecar_path = get_sidecar_path(source_path)
    metadata = read_json(sidecar_path) if sidecar_path.exists() else {}
    if metadata.get("sample") != load_sample(tables).compute_fingerprint():
        return False
    text = source_path.read_text(encoding="utf-8")
    write_csv(
        OutputPaths(tables.directory).get_table_path("crosscheck"),
        text,
        metadata | tables.design.study.to_metadata(),
    )
    return True


def compute_sample_size(
    study_steps: float, available_count: int, steps_per_height: int = MAX_STEPS
) -> tuple[int, IndexArray]:
    """Size a sample that costs at most a tenth of the study, but is at least one genome on ten heights.

    Args:
        study_steps: Physics steps in the study's evolution and validation.
        available_count: Number of genomes to choose from.
        steps_per_height: The most steps that one genome takes on one case of each of its scenarios.

    Returns:
        The number of genomes, and the heights.
    """
    episode_count = int(_BUDGET_FRACTION * study_steps / (steps_per_height * _STEP_COST))
    target_count = min(available_count, _TARGET_GENOME_COUNT)
    stride = next(
        (stride for stride in _HEIGHT_STRIDES if target_count * HEIGHT_COUNT // stride <= episode_count),
        _HEIGHT_STRIDES[-1],
    )
    heights = np.arange(stride // 2, HEIGHT_COUNT, stride)
    return max(1, min(episode_count // len(heights), available_count, MAX_AUTO_GENOMES)), heights


def load_sample(tables: StudyTables) -> Sample:
    """Return the sample that `choose_sample` takes from the study's robot treatments."""
    design = tables.design
    return choose_sample(design, load_digests(tables.directory, design, get_robot_treatments(design)))


def choose_sample(design: Design, digests: Digests) -> Sample:
    """Return random genomes from `digests`, distributed evenly over treatments and then over replicates."""
    # The hash shuffles the treatments in an order that adding replicates does not change.
    candidates = sorted(
        (
            ((draw_index, replicate_index, digest.population_hash), treatment, genome)
            for treatment, replicate_digests in digests.items()
            for replicate_index, digest in enumerate(replicate_digests)
            for draw_index, genome in enumerate(digest.examples["random_genomes"])
        ),
        key=lambda candidate: candidate[:2],
    )
    case_sets = {name: analysis.case_set for name, analysis in get_robot_analyses(design).items()}
    genome_count, heights = design.study.settings.crosscheck_genomes, np.arange(HEIGHT_COUNT)
    if genome_count == "auto":
        summaries = [digest.summary for replicate_digests in digests.values() for digest in replicate_digests]
        study_steps = sum(summary["steps"] + summary["validation_steps"] for summary in summaries)
        max_steps = max(cases.model.episode_steps * len(cases.scenarios) for cases in case_sets.values())
        genome_count, heights = compute_sample_size(study_steps, len(candidates), max_steps)
    genomes = defaultdict(list)
    for _, treatment, genome in candidates[:genome_count]:
        genomes[case_sets[treatment]].append(genome)
    return Sample({case_set: np.array(rows) for case_set, rows in genomes.items()}, heights)


def compare_engines(sample: Sample, *, cores: int) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Evaluate `sample` on the native engine, on ODE, and perturbed on the native engine.

    Args:
        sample: The genomes and cases.
        cores: Maximum number of cores.

    Returns:
        The fraction solved by case in each run, and sidecar metadata that compares each pair of runs in each
        scenario.
    """
    rng = np.random.default_rng(0)
    episodes = _list_episodes(sample).assign(
        **{name: _evaluate_run(sample, name, rng, cores) for name in RUN_NAMES}
    )
    is_wall_only = all(case_set.is_wall_only for case_set in sample.genomes)
    keys = ["height"] if is_wall_only else ["scenario", "case"]
    if not is_wall_only:
        keys += ["height_mm", "angle"]
    elif any(case_set.model.height_step != HEIGHT_STEP for case_set in sample.genomes):
        keys.append("height_mm")
    groups = episodes.assign(height=episodes["case"]).groupby(keys, dropna=False)
    table = groups.agg(genomes=("genome", "size"), **{name: (name, "mean") for name in RUN_NAMES})
    totals = [
        ({} if is_wall_only else {"scenario": scenario})
        | {"first": first, "second": second, **_compare_runs(rows, first, second)}
        for scenario, rows in episodes.groupby("scenario", sort=False)
        for first, second in (("ode", "native"), ("nudged", "native"), ("ode", "nudged"))
    ]
    return table.reset_index(), {"totals": totals}


def _list_episodes(sample: Sample) -> pd.DataFrame:
    """Return the genome and the case of each episode of a run, in the order of `_evaluate_run`."""
    rows, genome_indices = [], count()
    for case_set, genomes in sample.genomes.items():
        labels = [
            _label_case(case_set.model, scenario, int(case) - case_set.ranges[scenario].start)
            for scenario, cases in case_set.select_percentiles(sample.heights).items()
            for case in cases
        ]
        rows += [(genome, *label) for genome in islice(genome_indices, len(genomes)) for label in labels]
    return pd.DataFrame(rows, columns=["genome", "scenario", "case", "height_mm", "angle"])


def _evaluate_run(sample: Sample, name: str, rng: Generator, cores: int) -> FloatArray:
    """Return 1 for each solved episode of the run `name`, and 0 for each other."""
    behaviours = []
    for case_set, genomes in sample.genomes.items():
        perturbed = perturb_genomes(genomes, rng)  # drawn in every run, as for the stored cross-checks
        cases = np.concatenate([*case_set.select_percentiles(sample.heights).values()])
        outcomes = evaluate_cases(
            case_set.model,
            perturbed if name == "nudged" else genomes,
            case_set.to_engine_indices(cases),
            engine="ode" if name == "ode" else "native",
            cores=cores,
        )
        behaviours.append(outcomes["behaviour"].ravel())
    return np.where(np.concatenate(behaviours) == Behaviour.REACHED_TARGET, 1.0, 0.0)


def _label_case(model: Model, scenario: Scenario, case: int) -> tuple[Scenario, int, float, float]:
    if scenario == "wall":
        return scenario, case, compute_wall_millimetres(model, case), np.nan
    return scenario, case, np.nan, compute_target_degrees(model, case)


def _compare_runs(episodes: pd.DataFrame, first: str, second: str) -> dict[str, float | None]:
    # A genome's episodes are not independent, so the standard error is taken over genomes.
    differences = (episodes[first] - episodes[second]).groupby(episodes["genome"]).mean().to_numpy()
    genome_count = len(differences)
    return {
        "solved_first": float(episodes[first].mean()),
        "solved_second": float(episodes[second].mean()),
        "difference": float(differences.mean()),
        "standard_error": float(differences.std(ddof=1) / np.sqrt(genome_count))
        if genome_count > 1
        else None,
        "episodes_that_agree": float((episodes[first] == episodes[second]).mean()),
    }
