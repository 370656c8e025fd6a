"""The job that fills the compile cache, so that the jobs after it do not all compile the same kernels."""

from collections.abc import Iterable

import numpy as np

from wallcross.config.replicate import ReplicateSettings
from wallcross.config.study import Study
from wallcross.evolution.interfaces import Task
from wallcross.evolution.registry import load_task_class
from wallcross.selection.kernels.compilation import compile_advance_selections


def compile_kernels(study: Study) -> None:
    """Compile the selection kernel and the kernels of each treatment's task.

    Raises:
        WallcrossError: A library that a task needs is not installed in the job's environment.
    """
    treatments = [treatment.settings for treatment in study.treatments.values()]
    compile_task_kernels(treatments, study.settings.validation_engine)
    compile_selection_kernels(treatments)


def compile_task_kernels(treatments: Iterable[ReplicateSettings], validation_engine: str | None) -> None:
    """Compile the kernels of the task of each of `treatments`."""
    for settings in treatments:
        load_task_class(settings).compile_kernels(settings, validation_engine)


def compile_selection_kernels(treatments: Iterable[ReplicateSettings]) -> None:
    """Compile the selection kernel in each variant that the generation loop uses under `treatments`."""
    for settings in treatments:
        if issubclass(task_class := load_task_class(settings), Task) and settings.uses_generation_loop:
            dtype = task_class.block_dtype if settings.evaluation == "eager" else np.float64
            compile_advance_selections(np.dtype(dtype), settings.lineage)
