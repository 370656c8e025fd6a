"""Confirm a stored digest by running its replicate again."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from wallcross.config.manifest import Invocation, write_study
from wallcross.config.validation import suggest_name
from wallcross.errors import WallcrossError
from wallcross.pipeline.digests import write_digest
from wallcross.pipeline.replicate import Replicate
from wallcross.storage.digest import read_digest
from wallcross.storage.paths import StudyPaths
lazy from wallcross.evolution.registry import load_task_class
lazy from wallcross.pipeline.evolve import evolve_replicate
lazy from wallcross.pipeline.validate import probe, validate


def select_replicate(replicates: Iterable[Replicate], name: str, source: Path) -> Replicate:
    """Return the replicate `name`: `0.25W-500B/rep00`, or the path of its directory or digest.

    Raises:
        WallcrossError: If it is not among `replicates`, which are stored in `source`.
    """
    by_name = {str(replicate): replicate for replicate in replicates}
    path = Path(name)
    name = "/".join((path.parent if path.suffix == ".json" else path).parts[-2:])
    if name not in by_name:
        hint = suggest_name(name, by_name) or f" Expected a name such as {next(iter(by_name))}."
        raise WallcrossError(f"{source} has no replicate {name}.{hint}")
    return by_name[name]


def rerun_replicate(stored_replicate: Replicate) -> str:
    """Evolve and validate `stored_replicate` again, on the CPU and in a temporary directory.

    Returns:
        A sentence that confirms the replicate, with the SHA-256 of its final population.

    Raises:
        WallcrossError: If a package that the task needs is missing, or the digests differ.
    """
    settings, study_settings = stored_replicate.settings, stored_replicate.study.settings
    load_task_class(settings).validate_dependencies(settings, study_settings.validation_engine)
    with TemporaryDirectory(prefix="wallcross-rerun-") as directory:
        replicate = replace(stored_replicate, study_paths=StudyPaths(Path(directory)))
        write_study(directory, replicate.study, Invocation.create(restart=False))
        evolve_replicate(replicate)
        validate(replicate)
        if replicate.analysis.has_probe:
            probe(replicate)
        write_digest(replicate)
        if sections := find_differing_sections(replicate.paths.digest, stored_replicate.paths.digest):
            raise WallcrossError(
                f"The rerun of {replicate} is not bit-identical. Its digest differs in {', '.join(sections)}."
            )
        population_hash = read_digest(replicate.paths.digest)[0].population_hash
    return f"The rerun of {replicate} is bit-identical. Its final population's SHA-256 is {population_hash}."


def find_differing_sections(first_path: Path, second_path: Path) -> list[str]:
    """Return the sections in which two digests differ, ignoring the wallcross version that wrote them."""
    first, second = (read_digest(path)[0].to_json() for path in (first_path, second_path))
    return [name for name in first | second if first.get(name) != second.get(name)]
