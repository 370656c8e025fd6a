"""Read and write a study's tables as DataFrames."""

from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd

from wallcross.analysis.columns import validate_name
from wallcross.analysis.design import Design
from wallcross.analysis.files import OutputPaths, write_table
from wallcross.analysis.task_analysis import MAX_MEAN_FITNESS, TaskAnalysis
from wallcross.config.analysis import AnalysisSettings
from wallcross.config.manifest import read_study
from wallcross.config.plugins import parse_plugin_spec
from wallcross.config.study import Study, load_stored_study
from wallcross.errors import WallcrossError
from wallcross.storage.files import Metadata, StrPath, get_sidecar_path, read_json

# Read as text, so that a treatment named `NA` or `007` keeps its name.
_TEXT_COLUMNS = ("treatment", "first", "second", "curve", "measure", "group", "changed_claims")
_PACKAGE_PREFIX = "wallcross."


@dataclass(frozen=True)
class StudyTables:
    """A study's tables. Each is read from `tables/` on first access, as `tables.name` or `tables["name"]`.

    Attributes:
        directory: The study's directory.
        design: The study's design.
    """

    directory: Path
    design: Design = field(repr=False)
    _cache: dict[str, pd.DataFrame] = field(default_factory=dict, repr=False)

    @property
    def names(self) -> list[str]:
        """The names of the study's tables."""
        optional_names = (
            name
            for analysis_type in self.design.treatments_by_analysis_type
            for name in analysis_type.optional_tables
            if OutputPaths(self.directory).get_table_path(name).exists()
        )
        return list(dict.fromkeys([*self.design.tables, *optional_names]))

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._cache:
            self.read_metadata(name)
            text_columns = () if name == "ranksum_widths" else _TEXT_COLUMNS  # its groups are numbers
            self._cache[name] = pd.read_csv(
                OutputPaths(self.directory).get_table_path(name),
                converters=dict.fromkeys(text_columns, lambda text: text.removeprefix("'")),
                keep_default_na=False,
                na_values=[""],
            )
        return self._cache[name]

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name.startswith("_") or hasattr(type(self), name):
            raise AttributeError(name)
        return self[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.names]

    def read_metadata(self, name: str) -> Metadata:
        """Read a table's sidecar.

        Args:
            name: The table's name.

        Returns:
            The format version, the study's settings and any values specific to the table.

        Raises:
            WallcrossError: If the study has no such table, or the table has not been written yet.
        """
        path = OutputPaths(self.directory).get_table_path(name)
        if name not in self:
            raise UnknownTableError(f"This study has no table {name!r}. It has {', '.join(self.names)}.")
        return _read_sidecar(path)

    def get_validated_measure(self) -> str:
        """Return the name of the column that the study compares.

        Raises:
            WallcrossError: If `replicates.csv` has no such numeric column, or a digest predates it.
        """
        measure, replicates = self.design.measure, self.replicates
        if measure == MAX_MEAN_FITNESS:
            # Omitting such replicates from the comparison would bias it without notice.
            is_unknown = (
                replicates.reindex(columns=[measure])[measure].isna() & replicates["best_fitness"].notna()
            )
            for run in replicates[is_unknown].itertuples():
                if self.design.analyses[run.treatment].default_measure == measure:
                    raise WallcrossError(
                        f"The digest of replicate {run.replicate} of {run.treatment} predates the column "
                        f"{measure}. Set another measure, such as best_fitness, or copy the replicate's "
                        "validation.npz beside its digest and run Snakemake with --forcerun aggregate."
                    )
        validate_name("measure", measure, list(replicates.select_dtypes("number")))
        return measure

    def write(self, name: str, table: pd.DataFrame, **metadata: Any) -> None:
        """Write `table` as `tables/<name>.csv`, with the study's settings and `metadata` in its sidecar."""
        rows = zip(*(table[column].to_numpy() for column in table), strict=True)
        path = OutputPaths(self.directory).get_table_path(name)
        write_table(path, list(table), rows, self.design.study.to_metadata() | metadata)
        self._cache.pop(name, None)


class UnknownTableError(WallcrossError, AttributeError):
    """A study has no table of the requested name."""


def open_output_tables(study_directory: StrPath) -> StudyTables:
    """Return the tables of the study as it was last started, for the jobs that write them."""
    return StudyTables(Path(study_directory), Design(read_study(study_directory)))


def load_tables(folder: StrPath) -> StudyTables:
    """Open the tables of a finished study.

    Args:
        folder: The study's directory, such as `results/paper`.

    Returns:
        The tables, each of which is read as a DataFrame on first access.

    Raises:
        WallcrossError: If the directory holds no study, or the study has no tables yet.
    """
    directory = Path(folder).expanduser()
    latest_config = read_study(directory).config
    # The study may since have been restarted with other treatments and not have reached its tables yet.
    metadata = _read_sidecar(OutputPaths(directory).get_table_path("replicates"))
    presentation = {
        name: latest_config[name] for name in AnalysisSettings.model_fields if name != "retest_runs"
    }
    study = load_stored_study(metadata | {"settings": metadata["settings"] | presentation})
    return StudyTables(directory, Design(study, _resolve_analysis_types(study, metadata.get("analyses", {}))))


def describe_analysis_types(design: Design) -> dict[str, str]:
    """Return the `module:Class` name of the analysis of each task in `design`, for `load_tables`."""
    return {
        analysis.settings.task: f"{type(analysis).__module__}:{type(analysis).__qualname__}"
        for analysis in design.analyses.values()
    }


def _resolve_analysis_types(study: Study, class_names: dict[str, str]) -> dict[str, type[TaskAnalysis]]:
    """Return the built-in analyses of plug-in tasks, which can be resolved without loading the plug-in."""
    tasks = {treatment.settings.task for treatment in study.treatments.values()}
    return {
        task: resolve_name(class_names[task]) if task in class_names else TaskAnalysis
        for task in filter(parse_plugin_spec, tasks)
        if class_names.get(task, _PACKAGE_PREFIX).startswith(_PACKAGE_PREFIX)
    }


def _read_sidecar(table_path: Path) -> Metadata:
    if not table_path.exists():
        raise WallcrossError(f"{table_path} has not been made yet. Run Snakemake to finish the study.")
    return read_json(get_sidecar_path(table_path))
