"""Collect a study's figures, sections, captions and labels from its tasks, without pandas or matplotlib."""

from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from wallcross.analysis.design import Design
from wallcross.analysis.files import OutputPaths
from wallcross.analysis.task_analysis import TaskAnalysis
from wallcross.config.plugins import parse_plugin_spec
from wallcross.config.registry import TASKS
from wallcross.evolution.registry import load_task_extension
from wallcross.reporting.common import CommonFigures
from wallcross.reporting.interfaces import FigureSpec, Section, TaskFigures
lazy from wallcross.analysis.tables import StudyTables


class DrawingJob(NamedTuple):
    """The figures that one rule draws, and the tables and analysis settings that they read."""

    figures: tuple[str, ...]
    tables: tuple[str, ...]
    settings: tuple[str, ...]


def create_providers(design: Design) -> list[TaskFigures]:
    """Create one instance of each `TaskFigures` class that applies to `design`.

    Returns:
        The instances in order of precedence: extensions, the tasks' classes with subclasses before their
        bases, and `CommonFigures`. Where two define the same figure, caption or label, the first is used.
    """
    types = {treatment: _load_figures_type(design, treatment) for treatment in design.settings}
    providers = [
        provider_type(design, [name for name in types if issubclass(types[name], provider_type)])
        for provider_type in sorted(dict.fromkeys(types.values()), key=lambda cls: -len(cls.__mro__))
    ]
    extensions = [
        resolve_name(name)(
            design, [treatment for treatment in types if name in types[treatment].extension_types]
        )
        for name in dict.fromkeys(name for provider in providers for name in provider.extension_types)
    ]
    return [*extensions, *providers, CommonFigures(design, list(types))]


def _load_figures_type(design: Design, treatment: str) -> type[TaskFigures]:
    settings = design.settings[treatment]
    plugin = parse_plugin_spec(settings.task)
    if plugin is None or plugin.path.exists():
        return load_task_extension(settings, "figures_type", TaskFigures)
    # Without the plugin's file, its stored analysis class identifies the built-in task that it extends.
    analysis_type = type(design.analyses[treatment])
    for task in TASKS if analysis_type is not TaskAnalysis else ():
        built_in_settings = settings.model_copy(update={"task": task})
        if load_task_extension(built_in_settings, "analysis_type", TaskAnalysis) is analysis_type:
            return load_task_extension(built_in_settings, "figures_type", TaskFigures)
    return TaskFigures


def list_figures(design: Design, directory: Path | None = None) -> list[FigureSpec]:
    """List a study's figures, in the report's order.

    Args:
        design: The study's design.
        directory: The study's directory. If given, optional figures whose tables exist are included.

    Returns:
        One specification per figure. Its `tables` are limited to those that the study has, and its `settings`
        include `figure_dpi`.
    """
    table_names = set(design.tables)
    figures: dict[str, FigureSpec] = {}
    for provider in create_providers(design):
        specs = [
            replace(spec, tables=tuple(name for name in spec.tables if name in table_names))
            for spec in provider.list_figures()
        ]
        if directory is not None:
            specs += [
                spec
                for spec in provider.list_optional_figures()
                if all(OutputPaths(directory).get_table_path(name).is_file() for name in spec.tables)
            ]
        for spec in specs:
            figures.setdefault(spec.name, replace(spec, settings=("figure_dpi", *spec.settings)))
    return list(figures.values())


def list_drawing_jobs(design: Design) -> dict[str, DrawingJob]:
    """Group the figures of `design` by `FigureSpec.job`."""
    groups: dict[str, list[FigureSpec]] = {}
    for spec in list_figures(design):
        groups.setdefault(spec.job, []).append(spec)
    return {
        job: DrawingJob(
            tuple(spec.name for spec in specs),
            tuple(dict.fromkeys(name for spec in specs for name in spec.tables)),
            tuple(dict.fromkeys(name for spec in specs for name in spec.settings)),
        )
        for job, specs in groups.items()
    }


def list_sections(tables: StudyTables) -> list[Section]:
    """List the report's sections by `Section.position`, each template once."""
    sections: dict[Path, Section] = {}
    for provider in create_providers(tables.design):
        for section in provider.list_sections(tables):
            sections.setdefault(section.template, section)
    return sorted(sections.values(), key=lambda section: section.position)


def find_caption(design: Design, name: str) -> Path | None:
    """Return the reStructuredText caption of the figure or table `name`, or None if it has none."""
    for provider in create_providers(design):
        for spec in (*provider.list_figures(), *provider.list_optional_figures()):
            if spec.name == name:
                return spec.caption
        if provider.caption_directory and (path := provider.caption_directory / f"{name}.rst").is_file():
            return path
    return None


def get_column_label(design: Design, column: str) -> str:
    """Return the axis label of a table column: the label that a task defines, or else the column's name."""
    for provider in create_providers(design):
        if column in provider.column_labels:
            return provider.column_labels[column]
    words = column.replace("_", " ")
    return words[:1].upper() + words[1:]
