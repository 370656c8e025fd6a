"""Content hashes that decide whether a table, figure, replay or report is current.

The job that generates one records the hashes of its settings, inputs, code and outputs. The outputs are
current while all four match. The code is whatever the job imported, with any file of the project that it
read, so no rule has to list it.
"""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import wallcross
from wallcross.analysis.task_analysis import create_task_analysis
from wallcross.config.content_hash import hash_dependency
from wallcross.config.study import Study
from wallcross.errors import WallcrossError
from wallcross.pipeline.project import get_template_directory
from wallcross.storage.files import read_json, write_json
from wallcross.storage.paths import RESULTS_DIRECTORY, StudyPaths

_WORKFLOW_KEY = "workflow"
_LIBRARY_OR_CACHE_PATH = re.compile(r"^\.|site-packages/|\.(pyc|nbc|nbi)$")


class AnalysisJob(NamedTuple):
    """A job that derives its outputs from digests or tables."""

    name: str  # unique within the study
    setting_names: Sequence[str]  # the analysis settings that it reads
    inputs: Sequence[str]  # a missing file is hashed as missing
    outputs: Sequence[str]


class Provenance:
    """Reads and writes the provenance files of one study. It reads each hashed file at most once."""

    def __init__(self, study: Study, paths: StudyPaths) -> None:
        self._study, self._paths = study, paths
        self._file_hashes: dict[str, str | None] = {}

    def is_current(self, job: AnalysisJob) -> bool:
        """Return whether `job` last ran with the present settings, inputs and code, and its outputs match."""
        try:
            stored = read_json(self._get_path(job))
            return (
                stored["settings"] == self._hash_settings(job)
                and all(self._code_hashes.get(name) == value for name, value in stored["code"].items())
                and all(hash_dependency(Path(path)) == value for path, value in stored["user_files"].items())
                and stored["outputs"] == self._hash_files(job.outputs)
                and stored["inputs"] == self._hash_files(job.inputs)
            )
        except WallcrossError, KeyError, AttributeError:  # missing or corrupt
            return False

    @contextmanager
    def record(self, job: AnalysisJob) -> Iterator[None]:
        """Write the provenance file of `job` if the block, which generates its outputs, completes."""
        # Hash before the job reads anything, so that an edit while it runs leaves the outputs outdated.
        hashes = {"settings": self._hash_settings(job), "inputs": self._hash_files(job.inputs)}
        code_hashes = self._code_hashes
        read_paths = _track_reads()
        yield
        used_names = {_WORKFLOW_KEY, *sys.modules}
        write_json(
            self._get_path(job),
            {
                **hashes,
                "code": {name: value for name, value in code_hashes.items() if name in used_names},
                "user_files": {
                    path: hash_dependency(Path(path)) for path in _list_user_files(list(read_paths))
                },
                "outputs": self._hash_files(job.outputs),
            },
        )

    def _get_path(self, job: AnalysisJob) -> Path:
        return self._paths.provenance / f"{job.name}.json"

    def _hash_settings(self, job: AnalysisJob) -> str:
        return _hash_json([self._design_hash, {name: self._study.config[name] for name in job.setting_names}])

    @cached_property
    def _design_hash(self) -> str:
        """Every job depends on all treatments, since their differences determine the tables' columns."""
        treatments = [
            [
                name,
                treatment.settings.model_dump(mode="json"),
                treatment.result_parameters,
                create_task_analysis(self._study, treatment.settings).validation_metadata,
            ]
            for name, treatment in self._study.treatments.items()
        ]
        return _hash_json([self._study.settings.replicates, treatments])

    @cached_property
    def _code_hashes(self) -> dict[str, str]:
        """A hash of the workflow, and of each package by its module name, with its data files."""
        package_directory = Path(wallcross.__file__).parent
        directories = {_WORKFLOW_KEY: get_template_directory() / "workflow"} | {
            ".".join(path.parent.relative_to(package_directory.parent).parts): path.parent
            for path in package_directory.rglob("__init__.py")
        }
        return {
            name: _hash_json(
                {path: self._hash_file(f"{directory}/{path}") for path in _list_files(directory)}
            )
            for name, directory in directories.items()
        }

    def _hash_files(self, paths: Iterable[str]) -> str:
        # Marker files, such as .compiled, only order the jobs.
        return _hash_json(
            {path: self._hash_file(path) for path in paths if path.rpartition("/")[2][0] != "."}
        )

    def _hash_file(self, path: str) -> str | None:
        if path not in self._file_hashes:
            try:
                self._file_hashes[path] = hashlib.sha256(Path(path).read_bytes()).hexdigest()
            except OSError:
                self._file_hashes[path] = None
        return self._file_hashes[path]


def _hash_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _list_files(directory: Path) -> Iterator[str]:
    """Yield the relative path of each file under `directory`, except subpackages, caches and hidden files."""
    for path in directory.iterdir():
        if path.name.startswith(".") or path.name == "__pycache__":
            continue
        if not path.is_dir():
            yield path.name
        elif not (path / "__init__.py").exists():
            yield from (f"{path.name}/{name}" for name in _list_files(path))


def _track_reads() -> set[str]:
    """Return a set that receives the path of every file that this process reads from now on."""
    paths: set[str] = set()

    def handle_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int) and not arguments[2] & os.O_ACCMODE:
            paths.add(os.fsdecode(arguments[0]))

    sys.addaudithook(handle_audit_event)
    return paths


def _list_user_files(read_paths: Iterable[str]) -> list[str]:
    """Return the project's own files among `read_paths` and the imported modules, as relative paths."""
    module_paths = [
        getattr(module, "__dict__", {}).get("__file__")
        for name, module in list(sys.modules.items())
        if name not in ("__main__", "__mp_main__")
    ]
    project_directory = Path.cwd()
    excluded_directories = (
        Path(sys.base_prefix),
        Path(wallcross.__file__).parent,
        RESULTS_DIRECTORY.absolute(),
    )
    user_files = set()
    for path in (Path(path).absolute() for path in (*read_paths, *module_paths) if isinstance(path, str)):
        if path.is_relative_to(project_directory) and not any(map(path.is_relative_to, excluded_directories)):
            relative_path = path.relative_to(project_directory)
            if path.is_file() and not _LIBRARY_OR_CACHE_PATH.search(str(relative_path)):
                user_files.add(str(relative_path))
    return sorted(user_files)
