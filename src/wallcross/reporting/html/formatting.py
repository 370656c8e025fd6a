"""Format numbers, intervals and tables as text for the report."""

from collections import Counter
from collections.abc import Iterable, Mapping
from math import floor, log10, nan
from typing import Any, NamedTuple

import pandas as pd

_ENUMERATED_COLUMNS = ("outcome", "verdict")


class TableColumn(NamedTuple):
    """A column of a table in the report."""

    heading: str
    cells: list[str]
    is_numeric: bool


def format_name(name: str) -> str:
    """Return a column name or an enumerated value with spaces in place of underscores."""
    return name.replace("_", " ")


def format_counts(values: Iterable[str]) -> str:
    """Count enumerated values, most frequent first, as in "7 not significant, 3 significant"."""
    return ", ".join(f"{count} {format_name(value)}" for value, count in Counter(values).most_common())


def format_cell(value: Any) -> str:
    """Format a float to three significant digits, or as an integer from 1,000. A missing value is empty."""
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e12 else f"{value:z.3g}"


def format_estimate(row: Mapping[str, Any], column: str, prefix: str = "") -> str:
    """Format `row[column]` with its interval, if it has one, as in "82.6 (80.5 to 84.7)".

    Args:
        row: A row of a table.
        column: The estimate's column.
        prefix: Text to insert before the interval's bounds.
    """
    low, high = (row.get(name, nan) for name in _get_interval_columns(column))
    if pd.isna(low) or pd.isna(high):
        return format_cell(row[column])
    # The three numbers share their decimal places, unless they need an exponent.
    scale = max(abs(row[column]), (high - low) / 2)
    spec = f"z,.{max(0, 2 - floor(log10(scale)))}f" if 1e-4 <= scale < 1e12 else "z.3g"
    return f"{row[column]:{spec}} ({prefix}{low:{spec}} to {high:{spec}})"


def format_table(table: pd.DataFrame) -> list[TableColumn]:
    """Format each column of `table`, merging the bounds of an interval into the column of its estimate."""
    estimates = [column for column in table if set(_get_interval_columns(column)) <= set(table)]
    bounds = {name for column in estimates for name in _get_interval_columns(column)}
    rows: list[dict[Any, Any]] = table.to_dict("records")
    columns = []
    for column in table.columns.drop(list(bounds)):
        heading = format_name(column) + (" (95%\N{NO-BREAK SPACE}interval)" if column in estimates else "")
        cells = [format_estimate(row, column) for row in rows]
        if column in _ENUMERATED_COLUMNS:
            cells = [format_name(cell) for cell in cells]
        columns.append(TableColumn(heading, cells, pd.api.types.is_numeric_dtype(table[column])))
    return columns


def _get_interval_columns(column: str) -> tuple[str, str]:
    prefix = "" if column == "mean" else f"{column}_"
    return f"{prefix}ci_low", f"{prefix}ci_high"
