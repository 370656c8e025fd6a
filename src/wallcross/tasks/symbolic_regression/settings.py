"""The typed settings of symbolic regression. The defaults are those of La Cava et al. (2019)."""

from collections.abc import Mapping
from math import floor
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import AfterValidator, BeforeValidator

from wallcross.config.fields import Integer, Nullable, Real, define_setting, normalize_name, parse_names
from wallcross.config.replicate import ReplicateSettings
from wallcross.config.task import VariationSettings, reject_goal_and_behaviour_settings
from wallcross.datasets import Dataset, SplitDataSettings
from wallcross.errors import WallcrossError
from wallcross.tasks.symbolic_regression.generated import GENERATED_SETS
from wallcross.tasks.symbolic_regression.trees import FUNCTION_KINDS, MAX_TREE_SIZE, MIN_TREE_SIZE

# Incremented whenever the task's results change, so that results of different versions are never mixed.
REGRESSION_VERSION = 1
DEFAULT_MUTATION_RATE = 0.025
UBALL5D_DEFAULTS = {"standardise": False, "functions": ["add", "sub", "mul", "div", "sin", "cos"]}

_MIN_TRAINING_ROWS = 2
# Magnitudes whose squares, and the sums of those, stay within float32 or float64.
_UNSTANDARDISED_RANGE = 1e-15, 1e15
_STANDARDISED_RANGE = 1e-100, 1e100


def _sort_functions(names: list[str]) -> list[str]:
    if not names or not FUNCTION_KINDS.keys() >= set(names):
        raise ValueError(f"must list one or more of {', '.join(FUNCTION_KINDS)}")
    return [name for name in FUNCTION_KINDS if name in names]


class RegressionSettings(SplitDataSettings, VariationSettings):
    """The data, its split, and the trees and their variation."""

    defaults: ClassVar[Mapping[str, Any]] = {
        "data": "uball5d",
        "sampler": "all",
        "selector": "epsilon",
        "tournament_size": 2,
        "evaluation": "eager",
        "population": 1000,
        "generations": 1000,
        "elites": 1,
        "crossover_rate": 0.6,
        "mutation_rate": DEFAULT_MUTATION_RATE,
    }
    built_in_data = tuple(GENERATED_SETS)
    is_monitored_by_default = False

    generated_rows: Annotated[Integer | None, Nullable] = define_setting(
        None,
        "Rows of a [generated data set](regression.md#generated-data). The default depends on the set.",
        ge=4,
        le=1_000_000,
    )
    target_noise: Real = define_setting(
        0.0, "Standard deviation of the normal noise on a generated set's target.", ge=0, le=1e6
    )
    standardise: bool = define_setting(
        True, "Scale each column to mean 0 and variance 1. For `uball5d` the default is false."
    )
    functions: Annotated[list[str], BeforeValidator(parse_names), AfterValidator(_sort_functions)] = (
        define_setting(
            [*FUNCTION_KINDS], "Functions of a tree. For `uball5d` the default omits `exp` and `log`."
        )
    )
    max_tree_size: Integer = define_setting(
        50, "Maximum number of nodes in a tree.", ge=MIN_TREE_SIZE, le=MAX_TREE_SIZE
    )
    hill_climbing_sigma: Real = define_setting(
        0.1, "Relative standard deviation of a constant's hill-climbing step. 0 disables it.", ge=0, le=10
    )

    @classmethod
    def get_defaults(cls, values: Mapping[str, Any]) -> Mapping[str, Any]:
        defaults = dict(cls.defaults)
        if normalize_name(values.get("data", defaults["data"])) == "uball5d":
            defaults |= UBALL5D_DEFAULTS
        if normalize_name(values.get("selector")) == "nsga2":  # which has its own survival step
            defaults["elites"] = 0
        return defaults

    @property
    def generated_row_count(self) -> int | None:
        """The number of rows of a generated set, or None if `data` is a file."""
        generated_set = GENERATED_SETS.get(self.data or "")
        return (self.generated_rows or generated_set.row_count) if generated_set else None

    def count_training_rows(self, row_count: int) -> int:
        """Round down, unlike the other tasks. Stored results depend on it."""
        return min(row_count - 1, floor(round(self.training_fraction * row_count, 9)))

    @property
    def case_count(self) -> int | None:
        return self.count_training_rows(self.generated_row_count) if self.generated_row_count else None

    def validate_replicate(self, settings: ReplicateSettings) -> None:
        if self.data is None:
            raise ValueError(f"data must be the path of a file, or one of {', '.join(GENERATED_SETS)}.")
        if self.generated_row_count:
            if self.target not in (None, "y", "Y"):
                raise ValueError(
                    f"target is {self.target!r}, but data is the generated set {self.data}, whose target is "
                    "y. Set data to the path of your file."
                )
            self._validate_split(self.generated_row_count)
        elif self.generated_rows or self.target_noise:
            name = "generated_rows" if self.generated_rows else "target_noise"
            raise ValueError(f"{name} applies only to a generated set, but data is the file {self.data}.")
        reject_goal_and_behaviour_settings(settings)

    def validate_dataset(self, dataset: Dataset, settings: ReplicateSettings) -> None:
        self._validate_split(len(dataset.target))
        settings.validate_case_count(self.count_training_rows(len(dataset.target)))
        lower_bound, upper_bound = _STANDARDISED_RANGE if self.standardise else _UNSTANDARDISED_RANGE
        magnitudes = [*np.abs(dataset.features).max(axis=0), np.abs(dataset.target).max()]
        for name, magnitude in zip([*dataset.feature_names, dataset.target_name], magnitudes, strict=True):
            if magnitude and not lower_bound <= magnitude <= upper_bound:
                raise WallcrossError(
                    f"{self.data}: the largest magnitude in column {name!r} is {magnitude:g}, but must be "
                    f"from {lower_bound:g} to {upper_bound:g}. "
                    f"Rescale it{'' if self.standardise else ', or set standardise: true'}."
                )

    def get_derived_parameters(self, settings: ReplicateSettings) -> dict[str, Any]:
        return super().get_derived_parameters(settings) | {"regression_version": REGRESSION_VERSION}

    def _validate_split(self, row_count: int) -> None:
        if (training_count := self.count_training_rows(row_count)) < _MIN_TRAINING_ROWS:
            raise WallcrossError(
                f"{self.data} has {row_count} rows, of which training_fraction {self.training_fraction} "
                f"leaves {training_count} for training; expected at least {_MIN_TRAINING_ROWS}."
            )
