"""The settings `data` and `target`, which every task that reads a data file shares."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, field_validator

from wallcross.config.content_hash import get_file_version
from wallcross.config.fields import Nullable, Real, define_setting, normalize_name
from wallcross.config.replicate import ReplicateSettings
from wallcross.config.task import TaskSettings
from wallcross.config.validation import suggest_name
from wallcross.datasets.dataset import DataKind, Dataset, read_dataset
from wallcross.datasets.table import read_table
from wallcross.errors import WallcrossError


def _parse_text(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    # A config parses a column name such as 2024 as a number.
    return (str(value).strip() or None) if isinstance(value, str | int | float) else value


_Text = Annotated[str | None, BeforeValidator(_parse_text)]


class DataSettings(TaskSettings):
    """The settings of a task that reads a data file.

    Validating them does not read the file, so a study's tables open without it. `get_derived_parameters`
    does, which reports an invalid file during planning.

    Attributes:
        built_in_data: The lower-case values of `data` that name a data set of the task and not a file.
        data_kind: How `load_dataset` parses the columns. See `read_dataset`.
    """

    built_in_data: ClassVar[tuple[str, ...]] = ()
    data_kind: ClassVar[DataKind] = "regression"

    data: Annotated[_Text, Nullable] = define_setting(
        None, "Path of a [data file](data.md), or the name of one of the task's built-in data sets."
    )
    target: _Text = define_setting(None, "Name of the data file's column to predict, in any letter case.")

    @field_validator("data")
    @classmethod
    def _normalize_built_in_name(cls, data: str | None) -> Any:
        return normalize_name(data) if normalize_name(data) in cls.built_in_data else data

    @property
    def data_path(self) -> Path | None:
        """The file that `data` names, or None if `data` is unset or built in."""
        return None if self.data is None or self.data in self.built_in_data else Path(self.data).expanduser()

    def load_dataset(self) -> Dataset:
        """Return the content of the data file. It is parsed again only if the file has changed.

        Raises:
            WallcrossError: If the file is missing or invalid, or `target` is not one of its columns.
        """
        path = self._get_existing_path()
        if self.target is None:
            raise WallcrossError(
                f"target must name the column of {path} to predict. {read_table(path).describe_columns()}"
            )
        return _read_cached_dataset(path, self.target, self.data_kind, get_file_version(path))

    def validate_dataset(self, dataset: Dataset, settings: ReplicateSettings) -> None:
        """Raise `WallcrossError` if the task cannot run on `dataset` with `settings`."""

    def hash_data(self, settings: ReplicateSettings) -> str:
        """Return a hash of the data file's parsed content, or raise `WallcrossError` if it is invalid."""
        dataset = self.load_dataset()
        self.validate_dataset(dataset, settings)
        return dataset.content_hash

    def get_derived_parameters(self, settings: ReplicateSettings) -> dict[str, Any]:
        """Identify a data file by its content, which covers the choice of `target`, and not by its path."""
        if self.data_path is None:
            return {"target": None}
        self._get_existing_path()
        return {"data": f"table:{self.hash_data(settings)}", "target": None}

    def _get_existing_path(self) -> Path:
        path = self.data_path
        if path is None or not path.is_file():
            problem = f"{path.absolute()} is not a file" if path else "it must be the path of a file"
            names = f" Built in: {', '.join(self.built_in_data)}." if self.built_in_data else ""
            suggestion = suggest_name(str(self.data), self.built_in_data)
            raise WallcrossError(f"data is {self.data!r}, but {problem}.{suggestion}{names}")
        return path


class SplitDataSettings(DataSettings):
    """The settings of a task that divides its data into training rows and test rows."""

    training_fraction: Real = define_setting(
        0.7, "Fraction of the rows that are trained on. The others are the test set.", gt=0, lt=1
    )

    def count_training_rows(self, row_count: int) -> int:
        """Return how many of `row_count` rows are trained on."""
        return count_training_rows(self.training_fraction, row_count)


def count_training_rows(training_fraction: float, row_count: int) -> int:
    """Round `training_fraction` of `row_count` rows, leaving at least one row on each side of the split."""
    return min(max(round(training_fraction * row_count), 1), row_count - 1)


@lru_cache(maxsize=8)
def _read_cached_dataset(path: Path, target: str, kind: DataKind, version: tuple[int, ...]) -> Dataset:
    return read_dataset(path, target, kind)
