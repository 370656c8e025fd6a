"""The two reference studies. Each grows by replicate batches: one more replicate of every treatment."""

from pathlib import Path
from typing import NamedTuple

from wallcross.config.files import DEFAULT_CONFIG, read_config
from wallcross.config.manifest import read_study
from wallcross.config.study import Study, load_study
from wallcross.errors import WallcrossError
from wallcross.pipeline.replicate import Replicate, list_replicates
from wallcross.storage.paths import RESULTS_DIRECTORY, StudyPaths


class ReferenceStudy(NamedTuple):
    """A study whose digests are committed to the repository.

    Attributes:
        paths: Where its digests are stored.
        config_files: The files that override `config/config.yaml` to define it.
    """

    paths: StudyPaths
    config_files: tuple[Path, ...]

    def load_planned_study(self) -> Study:
        """Return the study with all the replicates that its config requests.

        Raises:
            WallcrossError: If the config is missing or invalid.
        """
        if not DEFAULT_CONFIG.exists():
            raise WallcrossError(f"{DEFAULT_CONFIG} does not exist. Run this command in the project's root.")
        return load_study(read_config(self.config_files, []))

    def count_complete_batches(self) -> int:
        """Return how many replicates per treatment the tables and figures include."""
        return read_study(self.paths.path).settings.replicates if self.paths.manifest.exists() else 0

    def get_pending_replicates(self, planned_study: Study) -> list[Replicate]:
        """Return the stored replicates of `planned_study` whose batch is incomplete."""
        batch_count = self.count_complete_batches()
        return [
            replicate
            for replicate in list_replicates(planned_study, self.paths)
            if replicate.index >= batch_count and replicate.paths.digest.exists()
        ]

    def get_stored_replicates(self, planned_study: Study) -> list[Replicate]:
        """Return the replicates of the complete batches, followed by the pending ones."""
        counted_replicates = (
            list_replicates(read_study(self.paths.path), self.paths) if self.paths.manifest.exists() else []
        )
        return counted_replicates + self.get_pending_replicates(planned_study)


PAPER = ReferenceStudy(StudyPaths(RESULTS_DIRECTORY / "reference"), ())
READINGS = ReferenceStudy(StudyPaths(PAPER.paths.path / "readings"), (Path("config/readings.yaml"),))
NO_RESULTS_MESSAGE = (
    f"{PAPER.paths.path} holds no results. They are in wallcross's repository and not in its package: "
    "run this command in the root of a clone."
)
