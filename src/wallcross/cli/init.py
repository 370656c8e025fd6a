"""`wallcross init`."""

import argparse
import shlex
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from wallcross.errors import WallcrossError
from wallcross.pipeline.project import TEMPLATE_PATHS, get_template_directory
from wallcross.storage.files import write_atomically

_USER_DIRECTORIES = ("config", "slurm")  # whose files an upgrade never replaces
_COPIED_RULES = Path("workflow/rules/common.smk")  # present in a project that holds a copy of the workflow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument(
        "directory", metavar="DIR", type=Path, help="created if necessary; no file in it is overwritten"
    )
    parser.add_argument(
        "--upgrade",
        action="store_true",
        help="replace an existing project's Snakefile and envs/, and back up the old files",
    )


def run(arguments: argparse.Namespace) -> None:
    """Create or upgrade the project in `arguments.directory`."""
    directory = arguments.directory.expanduser()
    if directory.exists() and not directory.is_dir():
        raise WallcrossError(f"{directory} is a file; expected a directory.")
    template = _read_template()
    changed_paths = [
        path
        for path, content in template.items()
        if (directory / path).exists() and (directory / path).read_bytes() != content
    ]
    if arguments.upgrade:
        _upgrade_project(directory, template, changed_paths)
        return
    if changed_paths:
        raise WallcrossError(
            "Nothing was written, because these files would be overwritten: "
            f"{', '.join(str(directory / path) for path in changed_paths)}. "
            "Move them, choose another directory, or add --upgrade to upgrade an existing project."
        )
    _write_missing_files(directory, template)
    print(
        f"The project is ready. To run a small study:\n  cd {shlex.quote(str(directory))}\n"
        "  snakemake --cores 2 --configfile config/demo.yaml"
    )


def _upgrade_project(directory: Path, template: Mapping[Path, bytes], changed_paths: list[Path]) -> None:
    if not (directory / "Snakefile").exists():
        raise WallcrossError(f"{directory} has no Snakefile. To create a project there, omit --upgrade.")
    if (directory / "src" / "wallcross").is_dir():
        raise WallcrossError(f"{directory} is a checkout of wallcross. Upgrade it with git.")
    obsolete_paths = [path for path in changed_paths if path.parts[0] not in _USER_DIRECTORIES]
    if (directory / _COPIED_RULES).exists() and b"get_workflow_path" not in (
        directory / "Snakefile"
    ).read_bytes():
        obsolete_paths.append(Path("workflow"))
    backup_directory = next(
        path for index in count(1) if not (path := directory / f"backup-{index}").exists()
    )
    for path in obsolete_paths:
        (backup_directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).rename(backup_directory / path)
    _write_missing_files(directory, template)
    print("The project is up to date.")
    if obsolete_paths:
        print(f"Moved to {backup_directory}, with any edits of yours: {', '.join(map(str, obsolete_paths))}")


def _write_missing_files(directory: Path, template: Mapping[Path, bytes]) -> None:
    for path, content in template.items():
        if not (directory / path).exists():
            with write_atomically(directory / path) as temporary_path:
                temporary_path.write_bytes(content)


def _read_template() -> dict[Path, bytes]:
    """Return the content of each template file by its relative path."""
    root = get_template_directory()
    paths = (path for name in TEMPLATE_PATHS for path in (root / name, *(root / name).rglob("*")))
    return {path.relative_to(root): path.read_bytes() for path in paths if path.is_file()}
