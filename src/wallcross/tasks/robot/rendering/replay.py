"""Write one episode as an animation or as a CSV trajectory."""

from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from wallcross.engines import create_engine
from wallcross.engines.batch_evaluation import evaluate_cases, validate_heights
from wallcross.engines.interface import EngineName, FloatArray
from wallcross.errors import WallcrossError
from wallcross.robot import model as robot_model
from wallcross.robot import terrain
from wallcross.robot.controller import compute_target_distance
from wallcross.robot.genome_io import validate_genomes
from wallcross.robot.model import Case, Scenario, create_model, validate_choice
from wallcross.robot.outcome import Behaviour
from wallcross.storage.files import write_atomically
from wallcross.tasks.robot.rendering.animation import is_replay_animation, render_frames, write_gif, write_mp4

FORMATS = (".gif", ".mp4", ".csv")
WIDTHS = range(160, 1921)

_BODY_NAMES = [
    "torso",
    *(f"{link}{leg}" for leg in range(robot_model.LEG_COUNT) for link in ("thigh", "shin")),
    "ear1",
    "ear2",
]
_STATE_NAMES = ["x", "y", "z", "vx", "vy", "vz", "wx", "wy", "wz", "qw", "qx", "qy", "qz"]
_CSV_HEADER = ",".join(
    ["step", "time", "distance", *(f"{body}_{name}" for body in _BODY_NAMES for name in _STATE_NAMES)]
)


def replay(
    genome: ArrayLike,
    height: int,
    path: str | Path,
    *,
    scenario: Scenario = "wall",
    engine: EngineName = "native",
    width: int = 640,
    overwrite: bool = False,
    **model_settings: Any,
) -> None:
    """Write an episode that is bit-identical to the one that `evaluate` scores.

    Args:
        genome: Shape (genes,).
        height: The case of `scenario`. By default it is the wall's height in millimetres, from 0 to 99.
        path: The output file. Its suffix selects the format: `.gif`, `.mp4` or `.csv`.
        scenario: As for `evaluate`.
        engine: As for `evaluate`.
        width: Width of an animation in pixels, from 160 to 1,920.
        overwrite: If true, replace any file at `path`. By default, only a replay is replaced.
        **model_settings: As for `evaluate`, such as `torque_limit` and `gravity`.

    Raises:
        WallcrossError: An argument is invalid, or `path` holds other data or cannot be written.
    """
    path = Path(path)
    validate_output_path(path, overwrite=overwrite)
    validate_choice("engine", engine, EngineName)
    model = create_model(**model_settings)
    genomes, cases = validate_genomes(genome, model.gene_count), validate_heights(height, model, scenario)
    if len(genomes) != 1 or len(cases) != 1:
        raise WallcrossError(
            f"A replay needs one genome and one height; got {len(genomes)} and {len(cases)}."
        )
    if width not in WIDTHS:
        raise WallcrossError(f"width must be from {WIDTHS[0]} to {WIDTHS[-1]} pixels; got {width}.")
    case_index = int(cases[0])
    states = create_engine(engine, model).trajectory(genomes[0], case_index)

    suffix = path.suffix.lower()
    with write_atomically(path) as temporary_path:
        if suffix == ".csv":
            _write_csv(states, model.get_case(case_index), temporary_path)
            return
        outcome = evaluate_cases(model, genomes, cases, engine=engine, cores=1)[0, 0]
        behaviour = Behaviour(outcome["behaviour"])
        label = behaviour.name.lower().replace("_", " ")
        if outcome["blew_up"]:
            label = "blew up"
        elif scenario == "turn" and behaviour != Behaviour.REACHED_TARGET:
            label = "did not reach target"
        frames = render_frames(states, case_index, label, int(width), model)
        (write_gif if suffix == ".gif" else write_mp4)(frames, temporary_path)


def validate_output_path(path: Path, *, overwrite: bool = False) -> None:
    """Raise a WallcrossError if the suffix is unsupported or, unless `overwrite`, `path` holds other data."""
    if path.suffix.lower() not in FORMATS:
        raise WallcrossError(f"Cannot write {path}. A replay's name must end in one of {', '.join(FORMATS)}.")
    if not overwrite and path.exists() and not _is_replaceable(path):
        raise WallcrossError(f"{path} exists and is not a replay. Delete it, or choose another path.")


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        first_line = file.readline(len(_CSV_HEADER) + 1)
    if first_line and path.suffix.lower() != ".csv":
        return is_replay_animation(path)
    return first_line in (b"", f"{_CSV_HEADER}\n".encode())


def _write_csv(states: FloatArray, case: Case, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        print(_CSV_HEADER, file=file)
        for step, state in enumerate(states):
            values = state.ravel().tolist()
            distance = compute_target_distance(values[0], values[1], case.target_x, case.target_y)
            print(step, f"{step * terrain.TIME_STEP:.2f}", distance, *values, sep=",", file=file)
