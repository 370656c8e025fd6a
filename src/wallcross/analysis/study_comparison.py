"""Tables and rank-sum tests across finished studies."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from wallcross.analysis.comparisons import compare_pairs, describe_groups
from wallcross.analysis.tables import StudyTables, load_tables
from wallcross.config.replicate import ReplicateSettings
from wallcross.errors import WallcrossError
from wallcross.storage.files import StrPath, read_json
from wallcross.storage.paths import StudyPaths

type _Condition = tuple[str, str]  # a study's label and one of its treatments

_STUDY_SETTINGS = ("replicates", "retest_runs")


class StudyComparison(NamedTuple):
    """The result of `compare_studies`.

    Attributes:
        measure: The compared column of `replicates.csv`.
        settings: A row per setting that differs between tested treatments, and a column of values per study.
        replicates: The rows of every study's `replicates.csv`, with the column `study`.
        treatments: Descriptive statistics of the measure, by study and treatment.
        ranksum: A rank-sum test per pair of treatments, with the names of their `differing_settings`.
    """

    measure: str
    settings: pd.DataFrame
    replicates: pd.DataFrame
    treatments: pd.DataFrame
    ranksum: pd.DataFrame


def load_studies(directories: Sequence[StrPath]) -> dict[str, StudyTables]:
    """Open studies, labelled by their directories' names, or by their paths if two names are equal.

    Raises:
        WallcrossError: If there are fewer than two studies, or one is repeated or unfinished.
    """
    if isinstance(directories, str | Path) or len(directories) < 2:
        raise WallcrossError(f"A comparison needs a list of two or more studies; got {directories!r}.")
    paths = [Path(directory).expanduser().resolve() for directory in directories]
    for path in paths:
        if paths.count(path) > 1:
            raise WallcrossError(f"The study {path} is listed twice.")
    labels = [path.name for path in paths]
    if len({*labels, "setting"}) <= len(labels):  # `setting` is the first column of the table of settings
        labels = [
            str(Path(directory) if "/" in str(Path(directory)) else path)
            for directory, path in zip(directories, paths, strict=True)
        ]
    return dict(zip(labels, map(load_tables, directories), strict=True))


def build_study_comparison(
    studies: Mapping[str, StudyTables], measure: str | None, all_pairs: bool, significance: float
) -> StudyComparison:
    """Compare the studies of `load_studies`. The other arguments are those of `compare_studies`."""
    if not 0 < significance < 1:
        raise WallcrossError(f"significance must be between 0 and 1; got {significance!r}.")
    measure = _validate_measure(studies, measure)
    frames = {label: tables.replicates for label, tables in studies.items()}
    replicates = pd.concat(frames, names=["study"]).reset_index(level=0).reset_index(drop=True)
    treatments = pd.concat(
        {label: describe_groups(frame, "treatment", measure) for label, frame in frames.items()},
        names=["study"],
    )

    pairs = _list_pairs(studies, all_pairs)
    keyed = replicates.assign(condition=format_conditions(replicates))
    keys = [("/".join(first), "/".join(second)) for first, second in pairs]
    ranksum = compare_pairs(
        keyed, between="condition", measure=measure, pairs=keys, significance=significance
    )
    parameters = {
        (label, name): _read_parameters(tables, name)
        for label, tables in studies.items()
        for name in tables.design.settings
    }
    differences = [_find_differences(parameters[first], parameters[second]) for first, second in pairs]
    ranksum["differing_settings"] = [" ".join(names) for names in differences]

    rows = []
    tested_conditions = list(dict.fromkeys(condition for pair in pairs for condition in pair))
    for name in dict.fromkeys(name for names in differences for name in names):
        values: dict[str, dict[str, None]] = {label: {} for label in studies}
        for condition in tested_conditions:
            values[condition[0]][_format_value(parameters[condition].values.get(name))] = None
        rows.append([name, *("; ".join(texts) for texts in values.values())])
    settings = pd.DataFrame(rows, columns=["setting", *studies])
    return StudyComparison(
        measure, settings, replicates, treatments.reset_index(level=0).reset_index(drop=True), ranksum
    )


def format_conditions(table: pd.DataFrame) -> pd.Series:
    """Return `study/treatment` for each row of `table`."""
    return table["study"] + "/" + table["treatment"]


class _Parameters(NamedTuple):
    values: dict[str, Any]
    effective_names: set[str]  # those that the treatment's results depend on


def _validate_measure(studies: Mapping[str, StudyTables], measure: str | None) -> str:
    defaults = {label: tables.design.measure for label, tables in studies.items()}
    if measure is None and len(set(defaults.values())) > 1:
        listing = ", ".join(f"{name} in {label}" for label, name in defaults.items())
        raise WallcrossError(f"The studies compare different measures ({listing}). Choose one measure.")
    measure = measure or next(iter(defaults.values()))
    for label, tables in studies.items():
        study = tables.design.study
        study = replace(study, settings=study.settings.model_copy(update={"measure": measure}))
        try:
            replace(tables, design=replace(tables.design, study=study)).get_validated_measure()
        except WallcrossError as error:
            raise WallcrossError(f"In {label}: {error}") from None
    return measure


def _list_pairs(studies: Mapping[str, StudyTables], all_pairs: bool) -> list[tuple[_Condition, _Condition]]:
    pairs = []
    for first, second in combinations(studies, 2):
        first_names, second_names = studies[first].design.settings, studies[second].design.settings
        is_matched = not all_pairs and first_names.keys() & second_names.keys()
        pairs += [
            ((first, first_name), (second, second_name))
            for first_name in first_names
            for second_name in second_names
            if first_name == second_name or not is_matched
        ]
    return pairs


def _read_parameters(tables: StudyTables, treatment: str) -> _Parameters:
    """Read the digest's metadata, which has the versions and hashes of that time and needs no plug-in."""
    settings: ReplicateSettings = tables.design.settings[treatment]
    metadata = read_json(StudyPaths(tables.directory).get_replicate_paths(treatment, 0).digest)
    effective = {
        **metadata["settings"],
        "generations": None if settings.budget else settings.generations,
        "budget": settings.budget,
        **{f"validation_{name}": value for name, value in metadata["validation"].items()},
        **metadata.get("dependencies", {}),
        **{name: getattr(tables.design.study.settings, name) for name in _STUDY_SETTINGS},
    }
    return _Parameters(settings.model_dump(mode="json") | effective, set(effective))


def _find_differences(first: _Parameters, second: _Parameters) -> list[str]:
    effective_names = first.effective_names | second.effective_names
    return [
        name
        for name in first.values | second.values
        if name in effective_names and first.values.get(name) != second.values.get(name)
    ]


def _format_value(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
