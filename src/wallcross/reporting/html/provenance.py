"""The report's tables of settings, versions and cost."""

import json
import platform
from collections.abc import Mapping, Sequence
from importlib import metadata
from typing import Any

import pandas as pd

import wallcross
from wallcross.analysis.design import Design
from wallcross.analysis.files import OutputPaths
from wallcross.analysis.tables import StudyTables
from wallcross.config.analysis import AnalysisSettings
from wallcross.reporting.registry import create_providers
from wallcross.reporting.text import format_count
from wallcross.storage.files import Metadata, read_json
from wallcross.storage.paths import ReplicatePaths, StudyPaths
from wallcross.storage.progress import read_cpu_seconds

type DigestMetadata = Mapping[str, Sequence[Metadata]]  # by treatment name and replicate index

_METADATA_KEYS = ("wallcross", "settings", "validation")


def describe_size(design: Design) -> str:
    """Return the number of treatments and replicates, and the run length if all treatments share it."""
    lengths = {
        format_count(settings.length, "episode" if settings.budget else "generation")
        for settings in design.settings.values()
    }
    dimensions = [
        format_count(len(design.settings), "treatment"),
        format_count(design.study.settings.replicates, "replicate"),
    ]
    return " \N{MULTIPLICATION SIGN} ".join([*dimensions, *(lengths if len(lengths) == 1 else [])])


def read_digest_metadata(tables: StudyTables) -> DigestMetadata:
    """Read the package version, result parameters and validation metadata of every digest."""
    return {
        treatment: [
            {key: digest[key] for key in _METADATA_KEYS}
            for digest in (read_json(paths.digest) for paths in _list_replicate_paths(tables, treatment))
        ]
        for treatment in tables.design.settings
    }


def build_cost_table(tables: StudyTables) -> pd.DataFrame:
    """Build a table of the CPU time of evolution and the totals that the tasks list in `cost_labels`."""
    rows = {"CPU time of evolution": _describe_cpu_time(tables)}
    for provider in reversed(create_providers(tables.design)):
        for column, label in provider.cost_labels.items():
            rows[label] = f"{tables.replicates[column].sum():,.0f}"
    return _build_listing(rows, "cost", "total")


def build_version_table(design: Design, digests: DigestMetadata) -> pd.DataFrame:
    """Build a table of the versions that produced the replicates and the report."""
    all_digests = [digest for replicates in digests.values() for digest in replicates]
    rows = {
        "wallcross, for the replicates": ", ".join(sorted({digest["wallcross"] for digest in all_digests})),
        "evolution": all_digests[0]["settings"]["evolution_version"],
    }
    providers = create_providers(design)[::-1]
    for provider in providers:
        for treatment in provider.treatments:
            rows |= provider.get_versions(digests[treatment][0])
    rows |= {"wallcross, for this report": wallcross.__version__, "Python": platform.python_version()}
    rows |= {name: _get_installed_version(name) for provider in providers for name in provider.package_names}
    return _build_listing(rows, "component", "version")


def build_settings_table(design: Design, digests: DigestMetadata) -> pd.DataFrame:
    """Build a table of the settings that affect this study and are equal in all treatments."""
    effective_names = {name for replicates in digests.values() for name in replicates[0]["settings"]}
    effective_names |= {
        "budget" if settings.budget else "generations" for settings in design.settings.values()
    }
    shared_names = effective_names - set(design.factors)
    rows = {
        name: value
        for settings in design.settings.values()  # a plugin task can have settings that the others lack
        for name, value in settings.model_dump(mode="json", include=shared_names).items()
    }
    study_names = ["study", "replicates", "validation_engine", *AnalysisSettings.model_fields]
    rows |= {name: design.study.config[name] for name in study_names}
    rows |= {"measure": design.measure, "curve": design.curve}
    return _build_listing({name: _format_setting(value) for name, value in rows.items()}, "setting", "value")


def build_factor_table(design: Design) -> pd.DataFrame:
    """Build a table with a row per treatment and a column per setting in which treatments differ."""
    rows = [
        [name, *(_format_setting(getattr(settings, factor, None)) for factor in design.factors)]
        for name, settings in design.settings.items()
    ]
    return pd.DataFrame(rows, columns=["treatment", *design.factors])


def _list_replicate_paths(tables: StudyTables, treatment: str) -> list[ReplicatePaths]:
    replicate_count = tables.design.study.settings.replicates
    return [
        StudyPaths(tables.directory).get_replicate_paths(treatment, index) for index in range(replicate_count)
    ]


def _describe_cpu_time(tables: StudyTables) -> str:
    replicates = [paths for name in tables.design.settings for paths in _list_replicate_paths(tables, name)]
    if (cost_path := OutputPaths(tables.directory).cost).is_file():
        costs = pd.read_csv(cost_path)
        is_included = costs["replicate"] < tables.design.study.settings.replicates
        cpu_times = list(costs["cpu_seconds"][is_included].dropna())
    else:
        cpu_times = [seconds for paths in replicates if (seconds := read_cpu_seconds(paths)) is not None]
    if not cpu_times:
        return "not recorded"
    total = sum(cpu_times)
    text = f"{total / 3600:,.1f} core-hours" if total >= 3600 else f"{total:,.1f} core-seconds"
    if len(cpu_times) < len(replicates):
        text += f" for {len(cpu_times):,} of {len(replicates):,} replicates"
    return text


def _format_setting(value: Any) -> str:
    if value is None:
        return "default"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _get_installed_version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"


def _build_listing(rows: Mapping[str, Any], key_heading: str, value_heading: str) -> pd.DataFrame:
    return pd.DataFrame({key_heading: list(rows), value_heading: [str(value) for value in rows.values()]})
