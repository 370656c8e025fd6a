"""The study that a Snakemake process runs."""

import os
import sys
from pathlib import Path
from typing import Any

from wallcross.config.files import DEFAULT_CONFIG, read_config, reject_repeated_options
from wallcross.config.manifest import read_study
from wallcross.config.study import Study, load_study
from wallcross.pipeline.snakemake_adapter import get_config_sources, is_main_process
from wallcross.storage.paths import RESULTS_DIRECTORY

_STUDY_VARIABLE = "WALLCROSS_LAUNCHED_STUDY"


def load_workflow_study(workflow: Any, project_directory: Path) -> Study:
    """Load the study from the config in the main process, and from `study.json` in a cluster job.

    A cluster job reads the Snakefile again, by which time the config may describe the user's next study.

    Args:
        workflow: The Snakefile's `workflow` object.
        project_directory: Supplies the default config if the working directory (`--directory`) has none.

    Raises:
        WallcrossError: A config file cannot be read, or a setting is invalid.
    """
    if not is_main_process(workflow) and _STUDY_VARIABLE in os.environ:
        return read_study(RESULTS_DIRECTORY / os.environ[_STUDY_VARIABLE])
    reject_repeated_options(sys.argv)
    sources = get_config_sources(workflow)
    default_file = DEFAULT_CONFIG if DEFAULT_CONFIG.exists() else project_directory / DEFAULT_CONFIG
    study = load_study(
        read_config(
            sources.files, sources.entries, default_file=None if sources.replaces_default else default_file
        )
    )
    os.environ[_STUDY_VARIABLE] = study.name
    return study
