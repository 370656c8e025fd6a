"""Draw and save a study's figures by name."""

import io
import json
from functools import partial
from pkgutil import resolve_name

from matplotlib.figure import Figure

from wallcross.analysis.files import OutputPaths
from wallcross.analysis.tables import StudyTables, load_tables
from wallcross.errors import WallcrossError
from wallcross.reporting.figures.style import use_figure_style
from wallcross.reporting.registry import list_figures
from wallcross.storage.files import FORMAT_VERSION, Metadata, StrPath, write_atomically

_NOTEBOOK_DPI = 120


def draw_figure(study: StudyTables | StrPath, name: str | int) -> Figure:
    """Draw one of a study's figures.

    Args:
        study: The result of `load_tables`, or the study's directory.
        name: The figure's file name without the suffix, such as `"learning"`. A numbered figure, such as
            `fig5_performance`, can also be named `5` or `"fig5"`.

    Returns:
        A matplotlib figure that is not registered with pyplot.

    Raises:
        WallcrossError: If the study has no such figure, or a table that the figure reads does not exist yet.
    """
    tables = study if isinstance(study, StudyTables) else load_tables(study)
    specs = {spec.name: spec for spec in list_figures(tables.design, tables.directory)}
    numbered_specs = {key.split("_")[0]: spec for key, spec in specs.items()}
    spec = specs.get(str(name)) or numbered_specs.get(f"fig{str(name).removeprefix('fig')}")
    if spec is None:
        raise WallcrossError(f"This study has no figure {name!r}. Available figures: {', '.join(specs)}.")
    draw = resolve_name(spec.draw) if isinstance(spec.draw, str) else spec.draw
    with use_figure_style():
        figure: Figure = draw(tables)
    # Without this method, a notebook displays a figure only after pyplot has been used.
    figure._repr_png_ = partial(_encode_png, figure)  # type: ignore[attr-defined]
    return figure


def write_figure(tables: StudyTables, name: str) -> None:
    """Write `figures/<name>.png` and `.pdf`, with the format version and the settings in their metadata.

    Raises:
        WallcrossError: As `draw_figure` does.
    """
    figure, study = draw_figure(tables, name), tables.design.study
    save_figure(figure, OutputPaths(tables.directory), name, study.settings.figure_dpi, study.to_metadata())


def save_figure(figure: Figure, paths: OutputPaths, name: str, dpi: int, settings: Metadata) -> None:
    """Save `figure` as PNG and PDF, with the format version and `settings` in their metadata."""
    provenance = json.dumps({"format": FORMAT_VERSION, **settings})
    for suffix, metadata in (
        ("png", {"Comment": provenance}),
        ("pdf", {"Subject": provenance, "CreationDate": None}),
    ):
        path = paths.get_figure_path(name, suffix)
        with use_figure_style(), write_atomically(path) as temporary_path:
            figure.savefig(temporary_path, dpi=dpi, metadata=metadata)
        figure.set_layout_engine(None)  # layout takes most of the time, so the PDF reuses that of the PNG


def _encode_png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with use_figure_style():
        figure.savefig(buffer, format="png", dpi=_NOTEBOOK_DPI)
    return buffer.getvalue()
