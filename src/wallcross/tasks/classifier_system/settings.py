"""The settings of `classifier_system`. The defaults are those of Ni and Spector's code (2024)."""

from collections.abc import Mapping
from typing import Any, ClassVar

from wallcross.config.fields import Integer, Real, define_setting
from wallcross.config.replicate import ReplicateSettings
from wallcross.datasets import Dataset, SplitDataSettings
from wallcross.errors import WallcrossError
from wallcross.tasks.classifier_system.problems import PROBLEMS

# Incremented whenever the results of UCS change, so that results of different versions are never mixed.
UCS_VERSION = 1

MAX_CATEGORIES = 100
MAX_RULE_CELLS = 10_000_000  # population x attributes
MAX_MATCH_BITS = 2_000_000_000  # population x training rows


class ClassifierSettings(SplitDataSettings):
    """The data, and the parameters of UCS."""

    selectors = ("roulette", "tournament", "lexicase", "batch_lexicase")
    general_settings = ("generations", "population", "selector")
    defaults: ClassVar[Mapping[str, Any]] = {
        "data": "multiplexer11",
        "selector": "batch_lexicase",
        "population": 1000,
        "generations": 50,
        # Other tasks have these two fields too, with other defaults.
        "crossover_rate": 0.8,
        "mutation_rate": 0.04,
    }
    built_in_data = tuple(PROBLEMS)
    data_kind = "categorical"

    iterations_per_generation: Integer = define_setting(
        1000, "Iterations per row of the history. Each presents one training row.", ge=1, le=1_000_000
    )
    crossover_rate: Real = define_setting(
        defaults["crossover_rate"], "Probability of uniform crossover.", ge=0, le=1
    )
    mutation_rate: Real = define_setting(
        defaults["mutation_rate"],
        "Probability that an attribute is toggled between the wildcard and the row's value.",
        ge=0,
        le=1,
    )
    covering_specificity: Real = define_setting(
        0.5, "Probability that a rule created for an unmatched row specifies an attribute.", ge=0.001, le=1
    )
    fitness_exponent: Integer = define_setting(
        5, "A rule's fitness is its accuracy to this power.", ge=1, le=20
    )
    breeding_interval: Integer = define_setting(
        25, "Mean iterations since a correct set's rules last bred, at which it breeds.", ge=1, le=1_000_000
    )
    tournament_fraction: Real = define_setting(
        0.8, "Fraction of the correct set that competes under `tournament`.", gt=0, le=1
    )
    lexicase_batch_size: Integer = define_setting(
        100, "Rows per batch of `batch_lexicase`.", ge=1, le=1_000_000
    )
    lexicase_batch_threshold: Real = define_setting(
        0.9, "Accuracy on a batch that a rule must exceed under `batch_lexicase`.", ge=0, lt=1
    )

    def validate_replicate(self, settings: ReplicateSettings) -> None:
        super().validate_replicate(settings)
        if self.data is None:
            raise ValueError(f"data must name a file or one of {', '.join(PROBLEMS)}.")

    def validate_dataset(self, dataset: Dataset, settings: ReplicateSettings) -> None:
        columns = zip(
            (*dataset.feature_names, dataset.target_name),
            (*dataset.feature_labels, dataset.class_labels),
            strict=True,
        )
        for name, labels in columns:
            if len(labels) > MAX_CATEGORIES:
                raise WallcrossError(
                    f"Column {name!r} of {self.data} has {len(labels):,} distinct values, but "
                    f"classifier_system takes at most {MAX_CATEGORIES} categories per column. "
                    "Bin or remove the column."
                )
        row_count, attribute_count = dataset.features.shape
        for name, count, max_product in (
            ("attributes", attribute_count, MAX_RULE_CELLS),
            ("training rows", self.count_training_rows(row_count), MAX_MATCH_BITS),
        ):
            if settings.population * count > max_product:
                raise WallcrossError(
                    f"population x {name} is {settings.population * count:,} for {self.data}, "
                    f"but can be at most {max_product:,}."
                )

    def get_derived_parameters(self, settings: ReplicateSettings) -> dict[str, Any]:
        return super().get_derived_parameters(settings) | {"ucs_version": UCS_VERSION}
