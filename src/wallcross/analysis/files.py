"""The paths of a study's tables, figures and replays, and the CSV writer for tables."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wallcross.errors import WallcrossError
from wallcross.storage.files import get_sidecar_path, read_json, write_csv

# A spreadsheet evaluates text with one of these prefixes, so such text is escaped with an apostrophe.
_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r", "'")


@dataclass(frozen=True)
class OutputPaths:
    """The study-level outputs under the study's `directory`."""

    directory: Path

    def get_table_path(self, name: str) -> Path:
        """Return the path of the table `name`."""
        return self.directory / "tables" / f"{name}.csv"

    def get_figure_path(self, name: str, suffix: str = "png") -> Path:
        """Return the path of the figure `name` in the format `suffix`."""
        return self.directory / "figures" / f"{name}.{suffix}"

    def get_replay_path(self, rank: int | str) -> Path:
        """Return the path of the replay with `rank`, counted from 1."""
        return self.directory / "replays" / f"best{rank}.gif"

    @property
    def cost(self) -> Path:
        """The cost table, which the reference results have in place of each replicate's `progress.json`."""
        return self.directory / "cost.csv"

    @property
    def report(self) -> Path:
        """The HTML report."""
        return self.directory / "report.html"


def awaits_pyode(crosscheck_path: Path) -> bool:
    """Return whether the table at `crosscheck_path` is empty only because PyODE was unavailable."""
    try:
        return bool(read_json(get_sidecar_path(crosscheck_path)).get("awaits_pyode"))
    except WallcrossError:
        return False


def write_table(
    path: Path, columns: Sequence[str], rows: Iterable[Iterable[Any]], metadata: Mapping[str, Any]
) -> None:
    """Write a CSV table and its sidecar atomically.

    Args:
        path: The CSV file.
        columns: The header.
        rows: The rows. None and NaN become empty cells.
        metadata: Content of the sidecar.

    Raises:
        WallcrossError: If a file cannot be written.
    """
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([_format_cell(value) for value in row] for row in (columns, *rows))
    write_csv(path, text.getvalue(), metadata)


def _format_cell(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(_FORMULA_PREFIXES):
        return f"'{value}"
    return None if value != value else value
