"""Generate docs/api.md from the signatures and Google-style docstrings of the public API."""

import inspect
import re
import textwrap
from annotationlib import Format
from collections.abc import Iterator
from enum import EnumType
from importlib import import_module
from pathlib import Path
from typing import Any

OUTPUT_PATH = Path(__file__).parents[1] / "docs/api.md"

# The documented names of each module. None selects its `__all__`, or else its public definitions.
MODULES = {
    "wallcross": None,
    "wallcross.selection": None,
    "wallcross.evolution.interfaces": ["Task", "Sampler", "Selector"],
    "wallcross.evolution.evaluation": ["PopulationEvaluator", "FitnessMatrix"],
    "wallcross.evolution.loop": ["Generation"],
    "wallcross.evolution.variation": None,
    "wallcross.storage.genomes": ["RaggedGenomes"],
    "wallcross.storage.lineage": ["Lineage"],
    "wallcross.reporting.interfaces": ["TaskFigures", "FigureSpec", "Section", "Position"],
}
# Functions whose result class is documented with them, because users neither import nor construct it.
FUNCTIONS_WITH_RESULT_CLASS = {"compare_studies", "evolve", "load_genomes", "load_tables"}
INTRODUCTION = """# API reference

`make docs` generates this page from the docstrings. For examples, see [Python](python.md),
[selection](selection.md) and [extending](extending.md)."""

_MAX_SIGNATURE_WIDTH = 100
_SECTION = re.compile(r"^(Args|Attributes|Returns|Yields|Raises):\n((?:    .*\n?)+)", re.MULTILINE)


def generate_reference() -> str:
    """Return the page as Markdown."""
    blocks = [INTRODUCTION]
    for module_name, names in MODULES.items():
        module = import_module(module_name)
        blocks += [f"## `{module_name}`", _format_docstring(module)]
        for name in names or getattr(module, "__all__", None) or _list_public_definitions(module):
            blocks += _format_object(name, getattr(module, name), "###")
    return "\n\n".join(filter(None, blocks)) + "\n"


def _list_public_definitions(module: Any) -> list[str]:
    return [
        name
        for name, value in vars(module).items()
        if not name.startswith("_") and inspect.isfunction(value) and value.__module__ == module.__name__
    ]


def _format_object(name: str, value: Any, heading: str) -> Iterator[str]:
    yield f"{heading} `{name}`"
    if isinstance(value, int):
        yield f"The constant {value}."
        return
    if isinstance(value, EnumType):
        yield _format_docstring(value)
        yield "\n".join(f"- `{member.name}` = {member.value!r}" for member in value)
        return
    if inspect.isfunction(value) or inspect.isfunction(getattr(value, "__init__", None)):
        yield _format_signature(name, value)
    yield _format_docstring(value)
    if name in FUNCTIONS_WITH_RESULT_CLASS:
        result_class = inspect.get_annotations(value)["return"]
        yield f"{heading}# `{result_class.__name__}`"
        yield _format_docstring(result_class)
    if not isinstance(value, type):
        return
    for member_name, member in vars(value).items():
        if isinstance(member, classmethod | staticmethod):
            member = member.__func__
        is_routine = inspect.isfunction(member) or isinstance(member, property)
        if is_routine and not member_name.startswith("_") and member.__doc__:
            yield from _format_object(f"{name}.{member_name}", member, "####")


def _format_signature(name: str, function: Any) -> str:
    signature = inspect.signature(function, annotation_format=Format.STRING)
    parameters = [item for item in signature.parameters.values() if item.name not in ("self", "cls")]
    signature = signature.replace(parameters=parameters)
    if isinstance(function, type):
        signature = signature.replace(return_annotation=inspect.Signature.empty)
    text = signature.format(max_width=_MAX_SIGNATURE_WIDTH - len(name), quote_annotation_strings=False)
    return f"```text\n{name}{text}\n```"


def _format_docstring(value: Any) -> str:
    return _SECTION.sub(_format_section, inspect.cleandoc(value.__doc__ or "")).strip()


def _format_section(match: re.Match[str]) -> str:
    title, body = match[1], textwrap.dedent(match[2])
    if title in ("Returns", "Yields"):
        return f"**{title}:** {body}"
    return f"**{title}:**\n\n" + re.sub(r"^([*\w][\w, *]*):", r"- `\1`:", body, flags=re.MULTILINE)


if __name__ == "__main__":
    OUTPUT_PATH.write_text(generate_reference(), encoding="utf-8")
