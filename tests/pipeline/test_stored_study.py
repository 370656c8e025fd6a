"""Every version must open tests/fixtures/stored_study, even if its physics has changed."""

import csv
import shutil
from pathlib import Path

import pytest

import wallcross
from wallcross.cli import main
from wallcross.config.manifest import read_study
from wallcross.config.study import load_study
from wallcross.engines import PHYSICS_VERSIONS
from wallcross.pipeline.digests import write_digest
from wallcross.pipeline.evolve import evolve_replicate
from wallcross.pipeline.replicate import ConflictError, list_replicates
from wallcross.pipeline.staleness import get_pending_stages
from wallcross.pipeline.tables import aggregate_study
from wallcross.storage.digest import hash_population, read_digest
from wallcross.storage.paths import StudyPaths

STORED_STUDY = Path(__file__).parents[1] / "fixtures/stored_study"
POPULATION_HASH = "b59853636fc2ef57eb1bb75c53dba2232ce59dcbb8e125f3f26d1ea54ee59b45"


@pytest.fixture
def paths(tmp_path, monkeypatch):
    """A copy of the study, under the physics and evolution versions that produced it."""
    monkeypatch.setitem(PHYSICS_VERSIONS, "native", 1)
    monkeypatch.setattr("wallcross.config.replicate.EVOLUTION_VERSION", 1)
    return StudyPaths(shutil.copytree(STORED_STUDY, tmp_path / "stored"))


def load_replicates(paths, **changes):
    return list_replicates(load_study(read_study(paths.path).config | changes), paths)


def test_stored_study_has_no_pending_stage(paths, capsys):
    assert [get_pending_stages(replicate) for replicate in load_replicates(paths)] == [set(), set()]
    assert main(["status", str(paths.path)]) == 0
    assert "2 done" in capsys.readouterr().out


def test_stored_digest_can_be_regenerated(paths):
    complete = load_replicates(paths)[0]
    stored, _ = read_digest(complete.paths.digest)
    complete.paths.digest.unlink()
    assert get_pending_stages(complete) == {"digest"}
    write_digest(complete)
    regenerated, _ = read_digest(complete.paths.digest)
    assert regenerated.population_hash == POPULATION_HASH
    assert stored.summary.items() <= regenerated.summary.items()


def test_stored_evolution_resumes(paths):
    longer = load_replicates(paths, generations=5)[0]
    history = longer.paths.history.read_text()
    evolve_replicate(longer)
    with longer.paths.history.open() as file:
        assert [row["generation"] for row in csv.DictReader(file)] == ["0", "1", "2", "3", "4"]
    assert longer.paths.history.read_text().startswith(history)


def test_stored_study_is_readable_but_not_resumable_under_other_physics(paths, monkeypatch):
    aggregate_study(paths.path)
    monkeypatch.setitem(PHYSICS_VERSIONS, "native", 999)
    complete, digest_only = load_replicates(paths)
    with pytest.raises(ConflictError, match="physics_version was 1 and is now 999"):
        get_pending_stages(complete)

    with pytest.warns(UserWarning, match="another version of the physics"):
        assert hash_population(wallcross.load_genomes(complete.paths.path).genomes) == POPULATION_HASH
        assert wallcross.load_genomes(complete.paths.get_snapshot_path(3)).genomes.shape == (3, 396)
        assert wallcross.load_genomes(digest_only.paths.path).genomes.shape == (3, 396)
    table = wallcross.load_tables(paths.path).replicates
    assert table[["width", "braking", "replicate", "tiebreaks"]].to_numpy().tolist() == [
        [0.25, 2, 0, 12],
        [0.25, 2, 1, 13],
    ]
