"""A user's problem: a table with one row per case, and columns of inputs and outputs."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from wallcross.config.content_hash import get_file_version
from wallcross.datasets.settings import count_training_rows
from wallcross.datasets.table import Table, read_table
from wallcross.errors import WallcrossError
from wallcross.tasks.program_synthesis.metrics import Distance, Metric
from wallcross.tasks.program_synthesis.problems.definition import Enumerated, Problem
from wallcross.tasks.program_synthesis.problems.random_values import ANY_CHARACTER
from wallcross.tasks.program_synthesis.push.gene_set import Erc
from wallcross.tasks.program_synthesis.push.language import ELEMENT_STACKS, Stack, flatten_value

MAX_ROWS = 10_000
MAX_COLUMNS = 20

_OUTPUT_PREFIX = "output"
_PENALTY = 1e6
_METRIC_BY_STACK = {
    Stack.INTEGER: Metric(Distance.ABSOLUTE, _PENALTY),
    Stack.FLOAT: Metric(Distance.ABSOLUTE, _PENALTY),
    Stack.BOOLEAN: Metric(Distance.MISMATCH, 1),
    Stack.CHAR: Metric(Distance.MISMATCH, 1),
    Stack.VECTOR_FLOAT: Metric(Distance.ELEMENTWISE, 1e9),
}
_GENERATORS = (
    Erc(Stack.INTEGER, -100, 100),
    Erc(Stack.FLOAT, -100, 100),
    Erc(Stack.CHAR, alphabet=ANY_CHARACTER),
)


def load_table_problem(
    path: Path, target: str | None, column_types: Mapping[str, str], training_fraction: float
) -> Problem:
    """Return the problem that a data file defines. The file is parsed again only if it has changed.

    Args:
        path: The file.
        target: The comma-separated names of the output columns. By default, those that start with "output".
        column_types: The label of a stack by column name, for columns whose type is not to be inferred.
        training_fraction: The fraction of the rows that are training inputs.

    Raises:
        WallcrossError: If the file or a cell is invalid, or the table exceeds a limit.
    """
    return _read_problem(path, target, tuple(column_types.items()), training_fraction, get_file_version(path))


@lru_cache(maxsize=8)
def _read_problem(
    path: Path,
    target: str | None,
    column_types: tuple[tuple[str, str], ...],
    training_fraction: float,
    file_version: tuple[int, ...],
) -> Problem:
    target_names = target.split(",") if target else []
    header_name = target_names[0].strip() if target else f"{_OUTPUT_PREFIX}1"
    table = read_table(path, header_name=header_name, has_text=True)
    if not 2 <= table.row_count <= MAX_ROWS or len(table.names) > MAX_COLUMNS:
        raise WallcrossError(
            f"{path} has {table.row_count:,} rows and {len(table.names):,} columns. "
            f"program_synthesis allows 2 to {MAX_ROWS:,} rows and at most {MAX_COLUMNS} columns."
        )
    output_indices = _find_output_columns(table, target_names)
    input_indices = [index for index in range(len(table.names)) if index not in output_indices]
    indices, input_count = input_indices + output_indices, len(input_indices)
    type_names = {table.find_column(name): type_name for name, type_name in column_types}
    column_stacks = [Stack[(type_names.get(index) or table.infer_type(index)).upper()] for index in indices]
    columns = [_parse_column(table, *column) for column in zip(indices, column_stacks, strict=True)]

    output_stacks = column_stacks[input_count:]
    if Stack.STRING in output_stacks:  # as in the suite, text is printed
        output_stacks[output_stacks.index(Stack.STRING)] = Stack.PRINT
    metrics = tuple(
        _METRIC_BY_STACK.get(stack, Metric(Distance.LEVENSHTEIN, _PENALTY))._replace(output_index=index)
        for index, stack in enumerate(output_stacks)
    )
    stacks = {Stack.EXEC, Stack.INTEGER, Stack.BOOLEAN, *column_stacks, *output_stacks}
    for sequence_stack, element_stack in reversed(ELEMENT_STACKS.items()):  # a vector's strings have chars
        if sequence_stack in stacks:
            stacks.add(element_stack)
    training_count = count_training_rows(training_fraction, table.row_count)
    return Problem(
        stacks=tuple(sorted(stacks)),
        input_stacks=tuple(column_stacks[:input_count]),
        output_stacks=tuple(output_stacks),
        constants="0 1",
        generators=tuple(generator for generator in _GENERATORS if generator.stack in stacks),
        metrics=metrics,
        domains=(
            Enumerated(list(zip(*columns, strict=True)), training_count, table.row_count - training_count),
        ),
        solve=lambda *row: row[input_count:],
        size_limit=400,
        step_limit=1000,
        max_error=max(metric.penalty for metric in metrics),
    )


def _find_output_columns(table: Table, names: list[str]) -> list[int]:
    indices = list(dict.fromkeys(map(table.find_column, names))) or [
        index for index, name in enumerate(table.names) if name.lower().startswith(_OUTPUT_PREFIX)
    ]
    if not 0 < len(indices) < len(table.names):
        raise WallcrossError(
            f"target must name the output columns of {table.path}, and leave at least one input column. "
            f"By default they are those whose names start with {_OUTPUT_PREFIX!r}. {table.describe_columns()}"
        )
    return indices


def _parse_column(table: Table, index: int, stack: Stack) -> list[Any]:
    values = table.parse_values(index, "string" if stack == Stack.CHAR else stack.label)
    for row_index, value in enumerate(values):
        try:
            flatten_value(stack, value)
        except WallcrossError as error:
            raise table.create_error(row_index, index, f"is invalid. {str(error).rstrip('.')}") from None
    return values
