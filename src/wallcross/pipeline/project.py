"""The location of the workflow and the project template that are installed with the package."""

from pathlib import Path

import wallcross

TEMPLATE_PATHS = ("Snakefile", "config", "envs", "slurm")  # which `wallcross init` copies
PACKAGED_PATHS = (*TEMPLATE_PATHS, "workflow")


def get_template_directory() -> Path:
    """Return the directory that holds `PACKAGED_PATHS`: in a wheel `project/`, in a checkout its root."""
    package_directory = Path(wallcross.__file__).parent
    wheel_directory = package_directory / "project"
    return wheel_directory if wheel_directory.is_dir() else package_directory.parents[1]


def get_workflow_path() -> Path:
    """Return the file that a project's Snakefile includes. Existing projects depend on this function."""
    return get_template_directory() / "workflow" / "rules" / "main.smk"
