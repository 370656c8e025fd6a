"""`wallcross archive`."""

import argparse

from wallcross.cli.study_options import find_study_directory
from wallcross.errors import WallcrossError
from wallcross.pipeline.archive import (
    ARCHIVE_DIRECTORY,
    find_archive,
    list_archives,
    redraw_archive,
    rerun_archived_replicate,
    store_archive,
)

_ARCHIVE_HELP = "an archived study's name, or the path of its .tar.xz"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's actions and their options to `parser`."""
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    store_parser = actions.add_parser("store", help=f"store a finished study in {ARCHIVE_DIRECTORY}")
    store_parser.add_argument("study", help="a study's name or directory")
    store_parser.add_argument(
        "--replicates", type=int, metavar="N", help="only the first N of each treatment"
    )
    store_parser.set_defaults(action=_run_store)

    redraw_parser = actions.add_parser("redraw", help="write the tables, figures and report of archives")
    redraw_parser.add_argument("archives", nargs="*", metavar="STUDY", help=f"{_ARCHIVE_HELP} (default: all)")
    redraw_parser.set_defaults(action=_run_redraw)

    rerun_parser = actions.add_parser("rerun", help="run one replicate again, and compare it with its digest")
    rerun_parser.add_argument("archive", metavar="STUDY", help=_ARCHIVE_HELP)
    rerun_parser.add_argument("replicate", help="such as lexicase/rep00")
    rerun_parser.set_defaults(action=_run_rerun)


def run(arguments: argparse.Namespace) -> None:
    """Run the selected action.

    Raises:
        WallcrossError: If an option is invalid or the action fails.
    """
    arguments.action(arguments)


def _run_store(arguments: argparse.Namespace) -> None:
    path = store_archive(find_study_directory(arguments.study), arguments.replicates)
    print(f"Wrote {path} ({path.stat().st_size / 1000:,.0f} kB)")


def _run_redraw(arguments: argparse.Namespace) -> None:
    paths = [*map(find_archive, arguments.archives)] or list_archives().values()
    if not paths:
        raise WallcrossError(
            f"{ARCHIVE_DIRECTORY} holds no archive. Run this command in the root of a clone of wallcross, "
            "or of a project in which `wallcross archive store` has run."
        )
    for path in paths:
        print(f"Wrote {redraw_archive(path)}", flush=True)


def _run_rerun(arguments: argparse.Namespace) -> None:
    print(rerun_archived_replicate(find_archive(arguments.archive), arguments.replicate))
