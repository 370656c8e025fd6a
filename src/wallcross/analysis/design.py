"""A study's experimental design, which determines what is compared and which tables the study has."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

from wallcross.analysis.lineage import SELECTION_TABLES
from wallcross.analysis.task_analysis import TaskAnalysis, create_task_analysis
from wallcross.config.replicate import ReplicateSettings
from wallcross.config.study import Study
from wallcross.config.treatments import format_list

GRID_FACTORS = ("width", "braking")


@dataclass(frozen=True)
class Design:
    """The design of a study.

    Attributes:
        study: The study.
        analysis_types: Analysis classes by the value of the setting `task`. A plug-in task that is listed
            here is not loaded, so that its tables can be read without its source file.
    """

    study: Study
    analysis_types: Mapping[str, type[TaskAnalysis]] = field(default_factory=dict)

    @cached_property
    def settings(self) -> dict[str, ReplicateSettings]:
        """Each treatment's settings, in the study's order."""
        return {name: treatment.settings for name, treatment in self.study.treatments.items()}

    @cached_property
    def analyses(self) -> dict[str, TaskAnalysis]:
        """Each treatment's analysis."""
        return {
            name: self.analysis_types.get(settings.task, create_task_analysis)(self.study, settings)
            for name, settings in self.settings.items()
        }

    @cached_property
    def treatments_by_analysis_type(self) -> dict[type[TaskAnalysis], list[str]]:
        """The treatments that each analysis class covers."""
        treatments: dict[type[TaskAnalysis], list[str]] = {}
        for name, analysis in self.analyses.items():
            treatments.setdefault(type(analysis), []).append(name)
        return treatments

    @cached_property
    def factors(self) -> list[str]:
        """The settings in which treatments differ."""
        return find_varying_settings(self.settings.values())

    @cached_property
    def is_grid(self) -> bool:
        """Whether the treatments are distinct cells of widths x braking, on a task that compares widths."""
        cells = {
            (settings.width, settings.braking)
            for name, settings in self.settings.items()
            if settings.sampler == "window" and self.analyses[name].grid_columns
        }
        return len(cells) == len(self.settings) and set(self.factors) <= set(GRID_FACTORS)

    @property
    def non_default_settings(self) -> list[str]:
        """The settings that any treatment changes from the default, but width, braking, seed and lineage."""
        names = find_varying_settings([ReplicateSettings(), *self.settings.values()])
        return [name for name in names if name not in (*GRID_FACTORS, "seed", "lineage")]

    @property
    def measure(self) -> str:
        """The column of `replicates.csv` that is compared."""
        defaults = {analysis.default_measure for analysis in self.analyses.values()}
        # Every task has `best_fitness`, so it serves a study whose tasks have different defaults.
        return self.study.settings.measure or (defaults.pop() if len(defaults) == 1 else "best_fitness")

    @property
    def curve(self) -> str:
        """The history column that the curves figure shows."""
        monitored = all(settings.monitored for settings in self.settings.values())
        defaults = {analysis.default_curve for analysis in self.analyses.values()}
        default = defaults.pop() if len(defaults) == 1 else None
        return self.study.settings.curve or default or ("best_fitness" if monitored else "mean_fitness")

    @property
    def time_axis(self) -> str:
        """The axis on which runs are aligned: `episodes` under a budget, otherwise `generation`."""
        return "episodes" if any(settings.budget for settings in self.settings.values()) else "generation"

    @property
    def is_binary(self) -> bool:
        """Whether the measure is 0 or 1 in every treatment."""
        measure = self.measure
        return all(measure in analysis.binary_measures for analysis in self.analyses.values())

    @property
    def is_paired(self) -> bool:
        """Whether the measure is also compared between replicates with the same index."""
        is_paired = all(analysis.is_paired for analysis in self.analyses.values())
        return is_paired and not self.is_binary and bool(self.pairs)

    @property
    def is_lower_better(self) -> bool:
        """Whether the measure is an error in every treatment."""
        measure = self.measure
        return all(measure in analysis.lower_is_better for analysis in self.analyses.values())

    @property
    def statistic(self) -> str:
        """The column of `treatments.csv` that summarises the measure: `mean` or `median`."""
        is_median = all(analysis.published_statistic == "median" for analysis in self.analyses.values())
        return "median" if is_median and not self.is_binary else "mean"

    @cached_property
    def published(self) -> dict[str, float]:
        """The published value of the measure, for each treatment that has one."""
        measure = self.measure
        values = {name: analysis.get_published(measure) for name, analysis in self.analyses.items()}
        return {name: value for name, value in values.items() if value is not None}

    @cached_property
    def problem_factors(self) -> list[str]:
        """The factors that select a problem or data set, and so change the scale of the results."""
        names = (name for analysis in self.analyses.values() for name in analysis.default_compare_within)
        return [name for name in dict.fromkeys(names) if name in self.factors]

    @cached_property
    def comparison_groups(self) -> dict[str, str]:
        """For each treatment, the label of the group within which it is compared."""
        names = self.study.settings.compare_within or self.problem_factors
        levels = {name: self._format_levels(name) for name in names}
        return {
            treatment: ", ".join(f"{name}: {levels[name][treatment]}" for name in names)
            for treatment in self.settings
        }

    def _format_levels(self, name: str) -> dict[str, str]:
        """Return each treatment's value of a setting as text, and of `data` the file name if unambiguous."""
        levels = {
            treatment: str(format_list(getattr(settings, name, None)))
            for treatment, settings in self.settings.items()
        }
        if name != "data":
            return levels
        file_names = {treatment: Path(path).name for treatment, path in levels.items()}
        return file_names if len(set(file_names.values())) == len(set(levels.values())) else levels

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The pairs of treatments that are tested against each other."""
        groups = self.comparison_groups
        return [
            (first, second) for first, second in combinations(groups, 2) if groups[first] == groups[second]
        ]

    @property
    def lineage_treatments(self) -> list[str]:
        """The treatments that have a selection analysis."""
        return [name for name, settings in self.settings.items() if settings.lineage]

    @property
    def aggregate_tables(self) -> list[str]:
        """The tables that `write_aggregates` writes."""
        analysis_types = self.treatments_by_analysis_type
        learning = ["learning"] if any(analysis_type.has_probe for analysis_type in analysis_types) else []
        task_tables = (name for analysis_type in analysis_types for name in analysis_type.list_tables(self))
        selection = SELECTION_TABLES if self.lineage_treatments else ()
        return list(dict.fromkeys(["replicates", "curves", *learning, *selection, *task_tables]))

    @property
    def comparison_tables(self) -> list[str]:
        """The tables that `write_comparisons` writes."""
        return [
            *("treatments", "ranksum_treatments"),
            *(["widths", "ranksum_widths"] if self.is_grid else []),
            *(["proportions", "fisher_treatments"] if self.is_binary else []),
            *(["differences"] if self.is_paired else []),
        ]

    @cached_property
    def tables(self) -> list[str]:
        """All tables of the study."""
        analysis_types = self.treatments_by_analysis_type
        derived = (
            name for analysis_type in analysis_types for name in analysis_type.list_derived_tables(self)
        )
        return list(dict.fromkeys([*self.aggregate_tables, *self.comparison_tables, *derived]))


def find_varying_settings(treatments: Iterable[ReplicateSettings]) -> list[str]:
    """Return the names of the settings whose values differ among `treatments`, in field order."""
    first_values: dict[str, Any] = {}
    varying_names = set()
    for settings in treatments:  # a plug-in task can have settings that the others lack
        varying_names |= {name for name, value in settings if first_values.setdefault(name, value) != value}
    return [name for name in first_values if name in varying_names]
