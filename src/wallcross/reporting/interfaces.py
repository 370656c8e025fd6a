"""The interface through which a task adds figures and report sections.

The workflow imports this module to build its job graph, so it loads neither pandas nor matplotlib.
"""

from __future__ import annotations  # otherwise @dataclass would resolve the lazy imports

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any, ClassVar

lazy from matplotlib.figure import Figure

from wallcross.analysis.design import Design
from wallcross.storage.files import Metadata
lazy from wallcross.analysis.tables import StudyTables


@dataclass(frozen=True)
class FigureSpec:
    """A figure and its dependencies.

    Attributes:
        name: File name in `figures/`, without the suffix.
        draw: Function that draws the figure from the study's tables. A "module:function" string defers
            the import.
        caption: Absolute path of a reStructuredText file.
        tables: Names of the tables that `draw` reads.
        settings: Names of the analysis settings that `draw` reads.
        job: Figures with the same `job` are drawn by one rule, `draw_<job>`, because importing the
            plotting libraries takes longer than drawing.
        in_gallery: Whether the report's "Figures" section shows it. If false, another section should.
    """

    name: str
    draw: Callable[[StudyTables], Figure] | str
    caption: Path
    tables: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    job: str = "task"
    in_gallery: bool = True


class Position(IntEnum):
    """The order of the report's sections."""

    HEADLINE = 0
    RESULT = 1
    FINDINGS = 2
    FIGURES = 3
    STATISTICS = 4
    APPENDIX = 5
    SETTINGS = 6


@dataclass(frozen=True)
class Section:
    """A section of the report. Sections with the same `name` are concatenated under one heading.

    Attributes:
        name: The section's HTML id.
        title: Its heading and navigation link.
        template: Path of a Jinja template. It receives `context`, `tables`, `design`, `study` and the
            functions `table(frame)`, `figure(name)` and `caption(name)`. Values are escaped.
        position: Where the section appears.
        context: Further variables for the template.
    """

    name: str
    title: str
    template: Path
    position: Position = Position.APPENDIX
    context: Mapping[str, Any] = field(default_factory=dict)


class TaskFigures:
    """A task's figures, report sections and labels. `Task.figures_type` names a subclass.

    Attributes:
        design: The study's design.
        treatments: Names of the treatments whose task uses this class or a subclass of it.
        column_labels: Axis label for each of the task's table columns.
        cost_labels: Label for each column of `replicates.csv` whose total the report's cost table lists.
        package_names: Distributions whose installed version the report lists.
        caption_directory: Directory with a `<name>.rst` for each of the task's tables that has a caption.
        extension_types: "module:Class" names of further `TaskFigures` classes, from higher layers, that
            apply to the same treatments.
    """

    column_labels: ClassVar[Mapping[str, str]] = {}
    cost_labels: ClassVar[Mapping[str, str]] = {}
    package_names: ClassVar[tuple[str, ...]] = ()
    caption_directory: ClassVar[Path | None] = None
    extension_types: ClassVar[tuple[str, ...]] = ()

    def __init__(self, design: Design, treatments: Sequence[str]) -> None:
        self.design, self.treatments = design, treatments

    def list_figures(self) -> list[FigureSpec]:
        """Return the figures that the workflow draws, in the report's order."""
        return []

    def list_optional_figures(self) -> list[FigureSpec]:
        """Return the figures whose tables no rule writes. Each is available where its tables exist."""
        return []

    def list_sections(self, tables: StudyTables) -> list[Section]:
        """Return the report sections for the finished `tables`."""
        return []

    def get_versions(self, digest_metadata: Metadata) -> dict[str, Any]:
        """Return the task's entries in the report's version table, given one digest of its treatments."""
        return {}
