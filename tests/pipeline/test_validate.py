import numpy as np

from wallcross.pipeline.evolve import evolve_replicate
from wallcross.pipeline.validate import probe
from wallcross.storage.files import read_arrays
from wallcross.storage.population import read_population
from wallcross.tasks.robot import analysis

ROBOT_CONFIG = {"task": "robot", "sampler": "direct", "replicates": 1}


def test_probe_shuffles_survivors_that_may_be_sorted_by_fitness(launch, monkeypatch):
    (replicate,) = launch(**ROBOT_CONFIG, selector="nsga2", generations=1)
    evolve_replicate(replicate)
    probed = []
    monkeypatch.setattr(
        analysis, "probe_snapshots", lambda generations, read, *_: probed.append(read(generations[-1])) or {}
    )
    probe(replicate)
    final_genomes = read_population(replicate.paths.population).genomes
    assert not np.array_equal(probed[0], final_genomes)
    assert sorted(map(bytes, probed[0])) == sorted(map(bytes, final_genomes))


def test_probe_skips_corrupt_snapshot(launch, caplog):
    (replicate,) = launch(**ROBOT_CONFIG, population=2, generations=3, snapshot_interval=1)
    evolve_replicate(replicate)
    probe(replicate)
    complete_curves, _ = read_arrays(replicate.paths.learning)
    replicate.paths.get_snapshot_path(1).write_bytes(b"PK")
    probe(replicate)
    curves, _ = read_arrays(replicate.paths.learning)
    assert list(curves["generation"]) == [0, 2, 3]
    assert list(curves["fitness"]) == list(complete_curves["fitness"][[0, 2, 3]])
    assert "000001.npz is corrupt" in caplog.text
