"""Render a trajectory as annotated frames, and encode them as GIF or MP4."""

from collections.abc import Iterator
from itertools import chain
from math import ceil, hypot
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
lazy import av

from wallcross.engines.interface import FloatArray
from wallcross.robot import model as robot_model
from wallcross.robot import terrain
from wallcross.tasks.robot.cases import compute_target_degrees, compute_wall_millimetres
from wallcross.tasks.robot.rendering.renderer import Renderer

_STEPS_PER_FRAME = 4  # a multiple of it for an episode longer than MAX_STEPS, which bounds the frame count
_FRAME_RATE = 25  # twice the simulated speed
_LAST_FRAME_SECONDS = 2
_TEXT_COLOUR = (30, 30, 30)
_MAX_FRAMED_OVERSHOOT = (
    3.0  # metres beyond the target's distance; a robot that moves farther leaves the image
)
_FILE_COMMENT = "wallcross replay"  # identifies the files that a replay may overwrite


def render_frames(
    states: FloatArray,
    case_index: int,
    outcome_label: str,
    width: int,
    model: robot_model.Model | None = None,
) -> Iterator[Image.Image]:
    """Render an episode.

    Args:
        states: The trajectory, with shape (steps + 1, bodies, 13).
        case_index: The case, as `Model.get_case` takes it.
        outcome_label: Shown on the last frame.
        width: Image width in pixels.
        model: The model, by default the paper's.

    Yields:
        One RGB frame for every fourth step, or fewer in a long episode, and one for the last step.
    """
    states = states[np.isfinite(states).all(axis=(1, 2))]  # a diverged episode can end in NaN
    size = width // 2 * 2, width * 9 // 32 * 2  # H.264 needs even dimensions
    model = model or robot_model.Model()
    case, max_distance = model.get_case(case_index), model.target_distance + _MAX_FRAMED_OVERSHOOT
    torso_positions = states[:, 0, robot_model.POSITION].clip(-max_distance, max_distance)
    renderer = Renderer(case_index, torso_positions, size, model)
    font, caption_height, last_step = ImageFont.load_default(width / 46), width / 24, len(states) - 1
    steps_per_frame = _STEPS_PER_FRAME * max(1, ceil(last_step / terrain.MAX_STEPS))
    speed = steps_per_frame * _FRAME_RATE * terrain.TIME_STEP
    case_label = _format_case(model, case_index)
    for step in [*range(0, last_step, steps_per_frame), last_step]:
        frame = renderer.render_frame(states[step])
        draw = ImageDraw.Draw(frame)
        distance = hypot(states[step, 0, 0] - case.target_x, states[step, 0, 1] - case.target_y)
        draw.rectangle((0, 0, size[0], caption_height), "white")
        for x_fraction, anchor, text in (
            (0.02, "lm", f"{case_label}: {outcome_label}" if step == last_step else case_label),
            (0.42, "lm", f"time {step * terrain.TIME_STEP:.1f} s, played at {speed:g}x"),
            (0.98, "rm", f"distance to target {distance:.2f} m"),
        ):
            draw.text((x_fraction * width, caption_height / 2), text, _TEXT_COLOUR, font, anchor)
        yield frame


def _format_case(model: robot_model.Model, case_index: int) -> str:
    if case_index >= model.height_count:
        return f"turn {compute_target_degrees(model, case_index - model.height_count):+g}\N{DEGREE SIGN}"
    return f"wall {compute_wall_millimetres(model, case_index):g} mm" if case_index else "no wall"


def write_gif(frames: Iterator[Image.Image], path: Path) -> None:
    """Write `frames` as a looping GIF that pauses on the last frame."""
    # With a global palette, each frame stores only the pixels that changed.
    first_frame = next(frames)
    palette = _build_palette(first_frame)
    first, *rest = (
        frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in chain([first_frame], frames)
    )
    milliseconds = [1000 // _FRAME_RATE] * len(rest) + [1000 * _LAST_FRAME_SECONDS]
    first.save(path, save_all=True, append_images=rest, duration=milliseconds, loop=0, comment=_FILE_COMMENT)


def write_mp4(frames: Iterator[Image.Image], path: Path) -> None:
    """Write `frames` as an H.264 video that pauses on the last frame."""
    first_frame = next(frames)
    with path.open("wb") as file, av.open(file, "w", format="mp4") as video:
        video.metadata["comment"] = _FILE_COMMENT
        options = {"crf": "20", "threads": "1"}
        stream = video.add_stream(
            "h264", _FRAME_RATE, options, width=first_frame.width, height=first_frame.height
        )
        for frame in chain([first_frame], frames):
            video.mux(stream.encode(av.VideoFrame.from_image(frame)))
        for _ in range(_FRAME_RATE * _LAST_FRAME_SECONDS):
            video.mux(stream.encode(av.VideoFrame.from_image(frame)))
        video.mux(stream.encode())


def is_replay_animation(path: Path) -> bool:
    """Return whether `write_gif` or `write_mp4` wrote the file."""
    try:
        if path.suffix.lower() == ".gif":
            with Image.open(path, formats=["GIF"]) as image:
                return image.info.get("comment") == _FILE_COMMENT.encode()
        with path.open("rb") as file, av.open(file, format="mp4") as video:
            return video.metadata.get("comment") == _FILE_COMMENT
    except OSError, ValueError, EOFError:
        return False


def _build_palette(frame: Image.Image) -> Image.Image:
    """Return the frame's colours, plus lighter and darker shades for faces that rotate in later frames."""
    pixels = np.asarray(frame)
    shades = np.vstack([(pixels * shade).clip(0, 255) for shade in (0.65, 0.8, 1.0, 1.2)]).astype(np.uint8)
    frequent_colours = frame.quantize(32, Image.Quantize.MEDIANCUT)
    palette = Image.fromarray(shades).quantize(223, Image.Quantize.MAXCOVERAGE)
    palette.putpalette([*(frequent_colours.getpalette() or ()), *(palette.getpalette() or ())])
    return palette
