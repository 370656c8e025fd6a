import pytest

from wallcross.config.manifest import Invocation, write_study
from wallcross.config.study import load_study
from wallcross.pipeline.replicate import list_replicates
from wallcross.storage.paths import StudyPaths

MINIMAL_CONFIG = {"task": "constraints", "sampler": "all", "selector": "tournament", "population": 8}


@pytest.fixture
def launch(tmp_path, monkeypatch):
    """A function that writes `study.json` as Snakemake would, and returns the study's replicates."""
    monkeypatch.chdir(tmp_path)

    def launch_study(restart=False, **config):
        length = {} if "budget" in config else {"generations": 6}
        study = load_study(MINIMAL_CONFIG | length | {"replicates": 2} | config)
        paths = StudyPaths(tmp_path / "results/paper")
        write_study(paths.path, study, Invocation.create(restart=restart))
        return list_replicates(study, paths)

    return launch_study
