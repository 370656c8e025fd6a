"""`study.json`: the settings and code that a study was last launched with. Jobs read it, never the config."""

import json
import os
import secrets
import socket
import time
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import wallcross
from wallcross.config.identity import find_conflicts, get_dependency_metadata
from wallcross.config.study import Study, load_stored_study
from wallcross.errors import WallcrossError
from wallcross.storage.files import CorruptFileError, Metadata, StrPath, read_json, write_json
from wallcross.storage.paths import StudyPaths


class Invocation(NamedTuple):
    """One start of Snakemake. The field names are stored keys."""

    token: str
    restart: bool  # whether its evolution jobs restart from generation 0
    started: float  # Unix time
    host: str
    process: int

    @classmethod
    def create(cls, *, restart: bool) -> Self:
        """Return a new invocation of the current process."""
        return cls(secrets.token_hex(8), restart, time.time(), socket.gethostname(), os.getpid())


def write_study(directory: StrPath, study: Study, invocation: Invocation) -> None:
    """Write the manifest of `study` to `directory`, with the current identity of each treatment.

    Raises:
        WallcrossError: If a plug-in cannot be read or the file cannot be written.
    """
    identities = {
        name: {"settings": treatment.result_parameters} | get_dependency_metadata(treatment.settings)
        for name, treatment in study.treatments.items()
    }
    manifest = {"wallcross": wallcross.__version__, **study.to_metadata(), "settings": study.config}
    write_json(_get_path(directory), manifest | {"identities": identities, "launch": invocation._asdict()})


def read_study(directory: StrPath) -> Study:
    """Return the study that was last launched in `directory`.

    Raises:
        WallcrossError: If there is no manifest. `CorruptFileError` if it is corrupt.
    """
    return load_stored_study(_read_manifest(directory))


def read_invocation(directory: StrPath) -> Invocation:
    """Return the invocation that last launched the study in `directory`.

    Raises:
        WallcrossError: If there is no manifest. `CorruptFileError` if it is corrupt.
    """
    try:
        return Invocation(**_read_manifest(directory)["launch"])
    except (KeyError, TypeError) as error:
        raise CorruptFileError(
            f"{_get_path(directory)} is corrupt: its launch is invalid ({error})."
        ) from None


def validate_launch(directory: StrPath, treatment: str | None = None) -> None:
    """Check that the plug-ins, their files and the tasks' models are unchanged since the study's launch.

    Args:
        directory: The study's directory.
        treatment: The name of the treatment to check. By default, all are checked.

    Raises:
        WallcrossError: If anything that determines the results has changed.
    """
    manifest = _read_manifest(directory)
    study = _load_cached_study(json.dumps(manifest))
    for name, identity in manifest.get("identities", {}).items():
        # `replace` copies the treatment without its cached result parameters.
        if treatment in (None, name) and (
            conflicts := find_conflicts(identity, replace(study.treatments[name]))
        ):
            raise WallcrossError(
                f"Treatment {name} changed after study {study.name} was launched: {', '.join(conflicts)}. "
                "Undo the change and run the study again, or use a new study name."
            )


@lru_cache(maxsize=1)
def _load_cached_study(manifest_text: str) -> Study:
    return load_stored_study(json.loads(manifest_text))


def _get_path(directory: StrPath) -> Path:
    return StudyPaths(Path(directory)).manifest


def _read_manifest(directory: StrPath) -> Metadata:
    path = _get_path(directory)
    if not path.exists():
        raise WallcrossError(f"No study has been started in {directory}: it has no {path.name}.")
    manifest: dict[str, Any] = read_json(path)
    if not isinstance(manifest.get("settings"), dict):
        raise CorruptFileError(f"{path} is corrupt: it has no settings.")
    return manifest
