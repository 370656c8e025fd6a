"""`wallcross replay`."""

import argparse
import sys
from pathlib import Path

import numpy as np

from wallcross.cli.options import add_genome_and_physics_arguments, resolve_physics_settings
from wallcross.engines.batch_evaluation import evaluate
from wallcross.errors import WallcrossError
from wallcross.tasks.robot.cases import choose_replay_case
from wallcross.tasks.robot.genome_loading import LoadedGenomes, load_genomes
from wallcross.tasks.robot.rendering.replay import FORMATS, replay, validate_output_path
lazy from wallcross.tasks.robot.analysis import find_best_robot


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    add_genome_and_physics_arguments(parser)
    parser.add_argument(
        "--genome", type=int, help="zero-based index (default: a replicate's best, or a genome file's first)"
    )
    parser.add_argument(
        "--height",
        type=int,
        help="index of the wall height or turn case (default: the hardest with the best behaviour)",
    )
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help=f"output file, ending in {', '.join(FORMATS)}"
    )
    parser.add_argument("--width", type=int, default=640, help="image width in pixels (default: %(default)s)")


def run(arguments: argparse.Namespace) -> None:
    """Write the replay, and report the genome and height on standard error."""
    validate_output_path(arguments.output)
    loaded = load_genomes(arguments.genomes, hidden_units=arguments.hidden_units)
    settings = resolve_physics_settings(arguments, loaded)
    if loaded.validated_on and not arguments.engine:
        settings["engine"] = loaded.validated_on  # reproduce the episode of the replicate's validation
    genome_index = _find_default_genome(loaded) if arguments.genome is None else arguments.genome
    if genome_index not in range(len(loaded.genomes)):
        raise WallcrossError(
            f"There is no genome {genome_index}. "
            f"The indices in {arguments.genomes} are 0 to {len(loaded.genomes) - 1}."
        )

    genome, height = loaded.genomes[genome_index], arguments.height
    scenario = settings.get("scenario", "wall")
    if height is None:
        behaviours = evaluate(genome, **settings)["behaviour"][0]
        height = choose_replay_case(behaviours, scenario)
    replay(genome, height, arguments.output, width=arguments.width, **settings)
    case = f"height {height}" if scenario == "wall" else f"turn case {height}"
    print(f"Wrote genome {genome_index} on {case} to {arguments.output}", file=sys.stderr)


def _find_default_genome(loaded: LoadedGenomes) -> int:
    if loaded.best is not None:
        return loaded.best
    if "engine" not in loaded.settings:  # a genome file
        return 0
    settings = {name: value for name, value in loaded.settings.items() if name != "scenario"}
    outcomes = [evaluate(loaded.genomes, scenario=name, **settings) for name in loaded.scenarios]
    return find_best_robot(np.hstack(outcomes))
