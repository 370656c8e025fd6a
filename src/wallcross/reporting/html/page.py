"""Render the report. Templates escape every value except captions, which are files of the package or task."""

import base64
from functools import cache, partial
from pathlib import Path
from typing import Any

from docutils.core import publish_parts
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from PIL import Image

from wallcross.analysis.design import Design
from wallcross.analysis.files import OutputPaths
from wallcross.analysis.tables import StudyTables
from wallcross.errors import WallcrossError
from wallcross.reporting.html import formatting, provenance
from wallcross.reporting.registry import find_caption, list_figures, list_sections
from wallcross.reporting.text import format_count, format_width
from wallcross.storage.files import FORMAT_VERSION, write_text

_PIXELS_PER_INCH = 128
_MACRO_NAMES = ("table", "collapsed_table", "figure", "tests")


def write_report(tables: StudyTables) -> None:
    """Write `report.html` in the study's directory. Its figures and replays must exist."""
    write_text(OutputPaths(tables.directory).report, render_report(tables))


def render_report(tables: StudyTables) -> str:
    """Render a study's report as HTML with embedded images.

    Raises:
        WallcrossError: If a table or a caption that a section shows does not exist.
    """
    design, environment = tables.design, _create_environment()
    digests = provenance.read_digest_metadata(tables)
    context: dict[str, Any] = {
        "tables": tables,
        "design": design,
        "study": design.study,
        "caption": cache(partial(_render_caption, design)),
        "format_width": format_width,
        "figure_specs": list_figures(design, tables.directory),
        "get_figure_path": OutputPaths(tables.directory).get_figure_path,
        "get_display_width": partial(_get_display_width, dpi=design.study.settings.figure_dpi),
        "cost_table": provenance.build_cost_table(tables),
        "version_table": provenance.build_version_table(design, digests),
        "settings_table": provenance.build_settings_table(design, digests),
        "factor_table": provenance.build_factor_table(design),
    }
    macros = environment.get_template("macros.html").make_module(context)
    context |= {name: getattr(macros, name) for name in _MACRO_NAMES}

    titles: dict[str, str] = {}
    bodies: dict[str, Markup] = {}
    for section in list_sections(tables):
        template = environment.from_string(section.template.read_text(encoding="utf-8"))
        titles.setdefault(section.name, section.title)
        body = Markup(template.render({**context, **section.context}))
        bodies[section.name] = bodies.get(section.name, Markup()) + body
    return environment.get_template("page.html").render(
        study=design.study,
        size=provenance.describe_size(design),
        format_version=FORMAT_VERSION,
        titles=titles,
        bodies=bodies,
    )


def _create_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("wallcross.reporting.html"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(
        encode_image=_encode_image,
        format_cell=formatting.format_cell,
        format_count=format_count,
        format_counts=formatting.format_counts,
        format_estimate=formatting.format_estimate,
        format_name=formatting.format_name,
        format_table=formatting.format_table,
    )
    return environment


def _render_caption(design: Design, name: str) -> Markup:
    if (path := find_caption(design, name)) is None or not path.is_file():
        raise WallcrossError(
            f"The caption of {name!r} does not exist; expected the file {path or f'{name}.rst'}."
        )
    return Markup(publish_parts(path.read_text(encoding="utf-8"), writer="html5")["fragment"])


def _encode_image(path: Path) -> str:
    return f"data:image/{path.suffix[1:]};base64,{base64.b64encode(path.read_bytes()).decode()}"


def _get_display_width(path: Path, dpi: int) -> int:
    """Return a width in CSS pixels at one scale for all figures, so that their type has one size."""
    with Image.open(path) as image:
        return image.width * _PIXELS_PER_INCH // dpi
