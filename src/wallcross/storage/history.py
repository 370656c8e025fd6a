"""A replicate's history, with one row per generation. It is held as CSV text, which is compact."""

import csv
import io
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wallcross.errors import WallcrossError
from wallcross.storage.files import Arrays

csv.field_size_limit(2**24)  # one cell can list a million cases


class History:
    """An append-only table. A value of None is written as an empty cell."""

    def __init__(self, text: str = "", text_columns: Sequence[str] = ()) -> None:
        self._text = io.StringIO()
        self._text.write(text)
        self._writer = csv.writer(self._text, lineterminator="\n")
        self._columns: list[str] = next(csv.reader(io.StringIO(text)), [])
        self._text_columns = list(text_columns)  # stored, because a sample of one case looks like a number

    def append(self, row: Mapping[str, Any]) -> None:
        """Append `row`. The first row defines the columns.

        Raises:
            WallcrossError: If `row` has other columns than the first row.
        """
        if not self._columns:
            self._columns = list(row)
            self._text_columns = [name for name, value in row.items() if isinstance(value, str)]
            self._writer.writerow(self._columns)
        if mismatched := row.keys() ^ self._columns:
            raise WallcrossError(
                "A task's measures must have the same names in every generation; "
                f"only some generations have {', '.join(sorted(mismatched))}."
            )
        self._writer.writerow(map(row.__getitem__, self._columns))

    def get_text(self) -> str:
        """Return the table as CSV."""
        return self._text.getvalue()

    def to_arrays(self) -> Arrays:
        """Return the entries that store this history in a checkpoint."""
        return {
            "history": np.frombuffer(zlib.compress(self.get_text().encode(), 1), np.uint8),
            "history_text_columns": np.array(self._text_columns, np.str_),
        }

    @classmethod
    def pop_from_arrays(cls, arrays: Arrays) -> Self:
        """Remove the entries of `to_arrays` from `arrays`, and return the history that they store."""
        text = zlib.decompress(arrays.pop("history").tobytes()).decode()
        return cls(text, arrays.pop("history_text_columns").tolist())

    def get_numeric_columns(self) -> Arrays:
        """Return each numeric column as an array of shape (generations,). An empty cell becomes NaN."""
        names, *rows = csv.reader(io.StringIO(self.get_text()))
        columns = zip(names, zip(*rows, strict=True), strict=True)
        return {name: _parse_numbers(cells) for name, cells in columns if name not in self._text_columns}


def _parse_numbers(cells: Sequence[str]) -> NDArray[Any]:
    try:
        return np.array(cells, np.int64)
    except ValueError:
        return np.array([cell or "nan" for cell in cells], np.float64)
