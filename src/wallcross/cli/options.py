"""The arguments that `evaluate` and `replay` share."""

import argparse
import re
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args

from wallcross.engines.batch_evaluation import validate_heights
from wallcross.engines.interface import EngineName
from wallcross.errors import WallcrossError
from wallcross.robot.model import NUMERIC_SETTINGS, HipStops, Model, Scenario, TorqueLimit, create_model
from wallcross.tasks.robot.genome_loading import LoadedGenomes

_HEIGHT_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")


def add_genome_and_physics_arguments(parser: argparse.ArgumentParser) -> None:
    """Add GENOMES, `--scenario`, `--engine` and an option for each model setting to `parser`."""
    parser.add_argument(
        "genomes",
        type=Path,
        metavar="GENOMES",
        help="a text or .npy file of genomes, or a replicate's directory, population.npz or digest.json",
    )
    group = parser.add_argument_group(
        "physics",
        "Each default is the value that a stored population evolved under, otherwise the one shown.",
    )
    for option, choices, default in (
        ("--scenario", Scenario, "wall"),
        ("--engine", EngineName, "native"),
        ("--torque-limit", TorqueLimit, Model.torque_limit),
        ("--hip-stops", HipStops, Model.hip_stops),
    ):
        group.add_argument(option, type=str.lower, choices=get_args(choices), help=f"({default})")
    for setting in NUMERIC_SETTINGS:
        group.add_argument(
            f"--{setting.name.replace('_', '-')}",
            type=int if setting.type is int else float,
            metavar="N",
            help=f"{setting.metadata['description']} ({setting.default:g})",
        )


def resolve_physics_settings(arguments: argparse.Namespace, loaded: LoadedGenomes) -> dict[str, Any]:
    """Return the stored physics settings, overridden by those on the command line."""
    names = ["scenario", "engine", *(setting.name for setting in fields(Model))]
    overrides = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    return loaded.settings | overrides


def extract_model(settings: dict[str, Any]) -> Model:
    """Return the model in the result of `resolve_physics_settings`, or raise WallcrossError."""
    return create_model(**{name: settings[name] for name in settings.keys() - {"scenario", "engine"}})


def parse_heights(text: str, model: Model | None = None, scenario: Scenario = "wall") -> list[int]:
    """Parse heights and inclusive ranges, keeping their order: `50,0-2` gives [50, 0, 1, 2].

    They must be cases of `scenario` under `model`, which is by default the paper's.

    Raises:
        WallcrossError: An item is malformed, out of range, or a descending range.
    """
    heights: list[int] = []
    normalized = "-".join(bound.strip() for bound in text.replace("\N{EN DASH}", "-").split("-"))
    for item in normalized.replace(",", " ").split() or [text]:
        if not (match := _HEIGHT_RANGE.fullmatch(item)):
            raise WallcrossError(
                f"Cannot read {item!r} as heights. Expected integers and ranges, as in 0-24,50,99."
            )
        first, last = int(match[1]), int(match[2] or match[1])
        validate_heights([first, last], model or Model(), scenario)
        if last < first:
            raise WallcrossError(f"The range {item} is descending. Write it as {last}-{first}.")
        heights += range(first, last + 1)
    return heights
