"""The pinned packages in `envs/`."""

from pathlib import Path

import yaml

ENVS_DIRECTORY = Path(__file__).parents[1] / "envs"


def read_environment(name):
    """Return the conda pins and the pip pins of `envs/<name>.yaml`."""
    *conda, pip = yaml.safe_load((ENVS_DIRECTORY / f"{name}.yaml").read_text())["dependencies"]
    return conda, pip["pip"]


def read_requirements(name):
    """Return the pins of `envs/<name>.txt`."""
    lines = (ENVS_DIRECTORY / f"{name}.txt").read_text().splitlines()
    return [line for line in lines if not line.startswith("#")]
