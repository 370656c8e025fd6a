"""Evolution of one replicate in memory, for scripts and notebooks."""

import os
from collections.abc import Callable
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from wallcross.config.device import DeviceName
from wallcross.config.manifest import read_study
from wallcross.config.replicate import ReplicateSettings, create_replicate_settings
from wallcross.config.start import StartGenomes
from wallcross.config.study import StudySettings, reject_generations_with_budget, reject_other_tasks_settings
from wallcross.config.treatments import format_window_name, get_default_name, parse_window_name
from wallcross.config.validation import validate_model
from wallcross.errors import WallcrossError
from wallcross.evolution.algorithm import Algorithm, Step, create_algorithm
from wallcross.evolution.registry import load_task_class, use_task_device
from wallcross.pipeline.replicate import ConflictError, Replicate
from wallcross.storage.checkpoints import read_checkpoint
from wallcross.storage.files import StrPath
from wallcross.storage.genomes import AnyGenomes
from wallcross.storage.lineage import Lineage
from wallcross.storage.paths import ReplicatePaths, StudyPaths


class _EvolvedFields(NamedTuple):
    population: AnyGenomes
    history: pd.DataFrame
    settings: ReplicateSettings


class Evolved(_EvolvedFields):
    """The result of `evolve`: a named tuple of the first three attributes.

    Attributes:
        population: The final genomes: an array of shape (individuals, genes), or `RaggedGenomes`. None
            for a task that has its own algorithm.
        history: One row per generation, with the columns of `history.csv`.
        settings: The settings, with defaults filled in.
        lineage: The selection events and the pedigree, or None without `lineage=True`.
        algorithm: The finished `Algorithm`, with the `task` and the method `validate`.
    """

    lineage: Lineage | None = None
    algorithm: Algorithm[Any]


def evolve(
    treatment: str | None = None,
    replicate: int = 0,
    *,
    progress: bool = True,
    device: DeviceName = "cpu",
    callback: Callable[[Any], object] | None = None,
    **settings: Any,
) -> Evolved:
    """Evolve one replicate. The result is bit-identical to that of a study with the same settings.

    Args:
        treatment: The treatment's name, which is part of the random seed. A name such as "0.25W-500B" also
            sets `width` and `braking`. The default is the name that a study would use.
        replicate: The replicate's index.
        progress: Whether to show a progress bar.
        device: "cpu" or "cuda". It does not change the robot's results.
        callback: Called after each generation with a `Generation`, or with a `Step` if the task has its own
            algorithm. If it returns True, the run ends there.
        **settings: Replicate settings, such as `generations` and `seed`. `task`, `sampler` and `selector`
            also accept a class, and `start` an array of shape (genomes, genes).

    Returns:
        The final population, the history, the settings and the lineage.

    Raises:
        WallcrossError: If an argument is invalid or `device` is unavailable.
    """
    if isinstance(replicate, bool) or not isinstance(replicate, Integral) or replicate < 0:
        raise WallcrossError(f"replicate must be a non-negative integer; got {replicate!r}.")
    if not isinstance(treatment, str | None):
        raise WallcrossError(f"treatment must be a name such as '0.25W-500B'; got {treatment!r}.")
    if callback is not None and not callable(callback):
        raise WallcrossError(f"callback must be a function of one argument; got {callback!r}.")
    device = validate_model(StudySettings, {"device": device}, StudySettings.model_fields).device
    window = parse_window_name(treatment) if treatment else {}
    if duplicates := window.keys() & settings.keys():
        raise WallcrossError(f"The treatment {treatment} already sets {min(duplicates)}.")
    reject_generations_with_budget(settings)
    if not isinstance(settings.get("start", ""), str | os.PathLike):
        settings["start"] = StartGenomes.from_genomes(settings["start"])
    validated = create_replicate_settings(settings | window)
    reject_other_tasks_settings([settings], settings)
    name = format_window_name(validated) if window else treatment or get_default_name(validated)

    task_class = load_task_class(validated)
    if device == "cuda" and not task_class.supports_cuda(validated):
        raise WallcrossError(
            f"device is 'cuda', but task {validated.task} runs only on the CPU with these settings."
        )

    task_class.validate_dependencies(validated, None)
    is_stopped = False

    def invoke_callback(step: Step) -> None:
        nonlocal is_stopped
        result = None if callback is None else callback(step)
        is_stopped = result is True or result is np.True_

    unit = " episodes" if validated.budget else " generations"
    with (
        use_task_device(validated, device),
        tqdm(total=validated.length, desc=name, unit=unit, disable=not progress) as progress_bar,
    ):
        algorithm, rows = create_algorithm(validated, name, replicate, device=device), []
        while not (algorithm.finished or is_stopped):
            row = algorithm.step(None if callback is None else invoke_callback)
            rows.append({column: np.nan if value is None else value for column, value in row.items()})
            progress_bar.update(round(algorithm.progress * validated.length) - progress_bar.n)
    result = Evolved(algorithm.population, pd.DataFrame(rows), validated)
    result.lineage, result.algorithm = algorithm.build_lineage(), algorithm
    return result


def load_algorithm(directory: StrPath) -> Algorithm[Any]:
    """Restore a replicate that a study has evolved, on the CPU.

    Call it in the directory where the study was run, if its settings name files by relative paths.

    Args:
        directory: The replicate's directory, such as `results/mine/lexicase/rep00`.

    Returns:
        The algorithm in its final state, as in `Evolved.algorithm`.

    Raises:
        WallcrossError: If `directory` holds no final state, or the study's settings, plug-ins or data are not
            those that produced it.
    """
    directory = Path(directory).absolute()
    final = read_checkpoint(ReplicatePaths(directory).population)
    study = read_study(study_directory := directory.parent.parent)
    name, index = final.metadata["treatment"], final.metadata["replicate"]
    if name not in study.treatments:
        raise WallcrossError(f"The study in {study_directory} no longer has the treatment {name}.")
    replicate = Replicate(study, StudyPaths(study_directory), study.treatments[name], index)
    try:
        replicate.validate_metadata(final.metadata)
    except ConflictError as error:
        raise ConflictError(f"{directory} cannot be restored: {error}.") from None
    try:
        return create_algorithm(replicate.settings, name, index, final.state)
    except ModuleNotFoundError:
        # Not checked in advance, because restoring needs less than evolving, such as no physics engine.
        load_task_class(replicate.settings).validate_dependencies(replicate.settings, None)
        raise
