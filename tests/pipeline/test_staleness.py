"""Pending stages, in the cases that do not need Snakemake."""

import shutil

import pytest

from wallcross.errors import WallcrossError
from wallcross.pipeline.digests import write_digest
from wallcross.pipeline.evolve import evolve_replicate, restore_history
from wallcross.pipeline.replicate import ConflictError
from wallcross.pipeline.staleness import get_pending_stages
from wallcross.pipeline.validate import validate
from wallcross.storage.digest import read_digest
from wallcross.storage.files import read_json

ALL_STAGES = {"evolve", "validate", "digest"}


def run_all_stages(replicate):
    evolve_replicate(replicate)
    validate(replicate)
    write_digest(replicate)
    return replicate.paths


def test_each_stage_leaves_later_stages_pending(launch):
    replicate = launch()[0]
    assert get_pending_stages(replicate) == ALL_STAGES
    evolve_replicate(replicate)
    assert get_pending_stages(replicate) == {"validate", "digest"}
    validate(replicate)
    assert get_pending_stages(replicate) == {"digest"}
    write_digest(replicate)
    assert get_pending_stages(replicate) == set()


def test_unused_setting_leaves_no_stage_pending(launch):
    run_all_stages(launch()[0])
    assert get_pending_stages(launch(fuzz=0.5, torque_limit="both", snapshot_interval=1)[0]) == set()


def test_validation_of_shorter_run_is_outdated(launch):
    run_all_stages(launch()[0])
    longer = launch(generations=9)[0]
    evolve_replicate(longer)
    assert get_pending_stages(longer) == {"validate", "digest"}
    with pytest.raises(WallcrossError, match="cannot be digested yet"):
        write_digest(longer)


def test_budget_can_be_raised_but_not_lowered(launch):
    reached = read_json(run_all_stages(launch(budget=500)[0]).digest)["reached"]
    last, before = reached["episodes"], reached["episodes_before_last"]
    assert before < 500 <= last
    assert (
        get_pending_stages(launch(budget=last)[0])
        == get_pending_stages(launch(budget=before + 1)[0])
        == set()
    )
    assert get_pending_stages(launch(budget=last + 1)[0]) == ALL_STAGES
    with pytest.raises(ConflictError, match=f"budget is now {before}, but it has already reached {last}"):
        get_pending_stages(launch(budget=before)[0])


def test_length_dependent_schedule_cannot_be_extended(launch):
    run_all_stages(launch(sampler="linear")[0])
    with pytest.raises(ConflictError, match="generations was 6 and is now 9"):
        get_pending_stages(launch(sampler="linear", generations=9)[0])


def test_replicate_copied_to_another_index_conflicts(launch):
    first, second = launch()
    shutil.copytree(run_all_stages(first).path, second.paths.path)
    with pytest.raises(ConflictError, match="replicate was 0 and is now 1"):
        get_pending_stages(second)


def test_shorter_run_conflicts_with_backup(launch):
    paths = run_all_stages(launch()[0])
    evolve_replicate(launch(restart=True)[0])
    paths.population.unlink()
    with pytest.raises(ConflictError, match="generations is now 3"):
        get_pending_stages(launch(generations=3)[0])


def test_second_restart_keeps_backup_digest(launch):
    paths = run_all_stages(launch()[0])
    digest = paths.digest.read_bytes()
    for _ in range(2):
        evolve_replicate(launch(restart=True)[0])
    assert paths.previous.digest.read_bytes() == digest


@pytest.mark.parametrize("content", [b"", b'{"format": 1, "sett', b'{"format": 1}'])
def test_corrupt_digest_is_reported_by_path(launch, content):
    replicate = launch()[0]
    run_all_stages(replicate).digest.write_bytes(content)
    with pytest.raises(WallcrossError, match=r"digest\.json is .* delete it"):
        get_pending_stages(replicate)


def test_digest_does_not_average_single_case_samples(launch):
    digest, _ = read_digest(run_all_stages(launch(sampler="direct")[0]).digest)
    assert "mean_cases" not in digest.summary
    assert digest.summary["cases_seen"] == 1


def test_shorter_run_conflicts_with_population_that_passed_its_digest(launch):
    run_all_stages(launch()[0])
    evolve_replicate(launch(generations=9)[0])
    with pytest.raises(ConflictError, match="generations is now 6, but it has already reached 9"):
        get_pending_stages(launch()[0])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("validation.csv", {"validate"}),
        ("validation.csv.json", {"validate"}),
        ("validation.npz", {"validate"}),
        ("history.csv", {"history"}),
        ("population.npz", set()),
    ],
)
def test_deleted_file_is_restored_without_new_digest(launch, name, expected):
    replicate = launch()[0]
    (run_all_stages(replicate).path / name).unlink()
    assert get_pending_stages(replicate) == expected


def test_history_of_interrupted_longer_run_is_restored(launch):
    replicate = launch()[0]
    paths = run_all_stages(replicate)
    population, history = paths.population.read_bytes(), paths.history.read_bytes()
    evolve_replicate(launch(generations=9)[0])
    paths.population.write_bytes(population)  # as if the job was killed between its last two writes
    assert get_pending_stages(replicate) == {"history"}
    restore_history(replicate)
    assert paths.history.read_bytes() == history
    assert get_pending_stages(replicate) == set()


@pytest.mark.parametrize("name", ["population.npz", "snapshots/000000.npz", "progress.json"])
def test_current_digest_is_sufficient_beside_corrupt_file(launch, name):
    replicate = launch()[0]
    (run_all_stages(replicate).path / name).write_bytes(b"")
    assert get_pending_stages(replicate) == set()


def test_run_that_stopped_at_solution_is_finished_for_any_longer_run(launch):
    config = {"stop_at_solution": True, "constraints": 1, "clauses": 1}
    paths = run_all_stages(launch(**config)[0])
    assert read_json(paths.digest)["reached"]["generations"] == 1
    assert get_pending_stages(launch(generations=100, **config)[0]) == set()
