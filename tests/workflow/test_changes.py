"""After a change, exactly the dependent jobs rerun, and no result is mixed, outdated or lost."""

import csv
import os
import shutil
import sys
from pathlib import Path

import pytest

import wallcross
from tests.workflow.project import REPLICATE, SUMMARY, Project, count_jobs, read_output_files, wait_for_exit
from wallcross.pipeline.project import get_template_directory
from wallcross.storage.files import read_json

TABLE = "results/trial/tables/replicates.csv"
RANKSUM_TABLE = "results/trial/tables/ranksum_treatments.csv"
TREATMENTS_TABLE = "results/trial/tables/treatments.csv"
PRINT_THREAD_COUNT = """
onsuccess:
    import threading
    print("Threads left:", threading.active_count())
"""
ONE_REPLICATE = {"evolve": 1, "validate": 1, "digest": 1}


def read_rows(path, *columns):
    with path.open() as file:
        return [tuple(row[name] for name in columns) for row in csv.DictReader(file)]


def test_timestamps_comments_and_moving_rerun_nothing(completed_project, uninterrupted_project, tmp_path):
    sources = [completed_project.root / "Snakefile", completed_project.root / "blocking_sampler.py"]
    for pattern in ("envs/*", "config/*.yaml"):
        sources += completed_project.root.glob(pattern)
    for source in sources:
        source.write_text(source.read_text() + "\n# A comment.\n")
    for output in completed_project.results.glob("a/summary.csv*"):
        os.utime(output, (1, 1))
    moved = Project(completed_project.root.rename(tmp_path / 'Zoë\'s "new" directory'))
    assert count_jobs(moved.run(targets=[SUMMARY])) == {}

    shutil.rmtree(moved.root / ".snakemake")
    (moved.root / ".venv").symlink_to(sys.prefix)  # so that Python's own path needs quoting too
    moved.python = moved.root / ".venv/bin/python"
    (moved.root / SUMMARY).write_text("edited")
    assert count_jobs(moved.run(targets=[SUMMARY])) == {"summarise": 1}
    assert moved.read_generations() == []
    assert read_output_files(moved.results / "a") == read_output_files(uninterrupted_project.results / "a")


def test_changed_analysis_setting_or_code_reruns_only_dependent_rules(completed_project):
    project = completed_project
    project.run(targets=[], cores=2)
    project.run("--report", "snakemake.html", targets=[], cores=None)
    assert "ranksum_treatments" in (project.root / "snakemake.html").read_text()
    shutil.rmtree(project.root / ".snakemake")
    job_counts = count_jobs(project.run("--dry-run", targets=[], figure_dpi=60))
    assert job_counts.pop("write_report") == 1
    assert job_counts
    assert all(rule.startswith("draw_") for rule in job_counts)

    # As in a second checkout, where the user edits the package. Its jobs must not run the installed one.
    shutil.copytree(Path(wallcross.__file__).parent, project.root / "src/wallcross")
    shutil.copytree(get_template_directory() / "workflow", project.root / "workflow")
    with (project.root / "src/wallcross/reporting/html/templates/page.css").open("a") as style:
        style.write("h1 { color: red }")
    assert count_jobs(project.run(targets=[])) == {"write_report": 1}
    assert "h1 { color: red }" in (project.results / "report.html").read_text()

    assert count_jobs(project.run(targets=[RANKSUM_TABLE, SUMMARY], significance=0.01)) == {"compare": 1}

    project.run("--touch", targets=[TREATMENTS_TABLE], measure="solved")
    assert count_jobs(project.run(targets=[TREATMENTS_TABLE], measure="solved")) == {"compare": 1}
    assert read_rows(project.root / TREATMENTS_TABLE, "measure") == [("solved",)]
    assert project.read_generations() == []


def test_added_replicates_run_alone_and_removed_ones_stay_on_disk(
    completed_project, uninterrupted_project, tmp_path
):
    larger_config = {"replicates": 2, "treatments": "{b: {tournament_size: 2}}"}
    with (completed_project.root / "Snakefile").open("a") as snakefile:
        snakefile.write(PRINT_THREAD_COUNT)
    output = completed_project.run(targets=[TABLE], cores=2, **larger_config)
    assert count_jobs(output) == {"evolve": 3, "validate": 3, "digest": 3, "aggregate": 1}
    assert "Threads left: 1\n" in output, "Snakemake gains a thread with each job"
    all_rows = [("a", "0"), ("a", "1"), ("b", "0"), ("b", "1")]
    assert read_rows(completed_project.root / TABLE, "treatment", "replicate") == all_rows
    assert read_output_files(completed_project.replicate) == read_output_files(
        uninterrupted_project.replicate
    )

    other_files = read_output_files(completed_project.results / "b")
    second_checkout = Project.create(tmp_path / "second")
    (second_checkout.root / "results").symlink_to(completed_project.root / "results")
    assert count_jobs(second_checkout.run(targets=[TABLE])) == {"aggregate": 1}
    assert read_rows(completed_project.root / TABLE, "treatment", "replicate") == [("a", "0")]
    assert read_output_files(completed_project.results / "b") == other_files
    assert (completed_project.results / "a/rep01/population.npz").exists()

    assert count_jobs(completed_project.run(targets=[TABLE], **larger_config)) == {"aggregate": 1}
    assert read_rows(completed_project.root / TABLE, "treatment", "replicate") == all_rows


def test_raised_generations_resume_and_update_tables_of_copied_project(
    empty_project, uninterrupted_project, tmp_path
):
    empty_project.run(targets=[SUMMARY], generations=6)
    empty_project.run()
    assert empty_project.read_generations() == list(range(12))
    copy = empty_project.copy(tmp_path / "copy")
    (copy.root / SUMMARY).touch()  # newer than the digest, whatever the order of copying
    assert count_jobs(copy.run(targets=[SUMMARY])) == {"summarise": 1}
    assert read_output_files(copy.results / "a") == read_output_files(uninterrupted_project.results / "a")


@pytest.mark.parametrize(
    ("options", "change", "difference"),
    [
        ([], {"generations": 11}, "generations is now 11, but it has already reached 12"),
        (["--forceall"], {"seed": 5}, "seed was 0 and is now 5"),
    ],
)
def test_conflicting_setting_is_rejected_before_any_job(completed_project, options, change, difference):
    shutil.rmtree(completed_project.root / ".snakemake")
    before = read_output_files(completed_project.results)
    output = completed_project.run(*options, fails=True, replicates=2, **change)
    assert f"a/rep00: {difference}" in output
    assert "--config study=NAME" in output
    assert "Traceback" not in output
    assert read_output_files(completed_project.results) == before


def test_copied_digest_is_sufficient(empty_project, uninterrupted_project):
    empty_project.replicate.mkdir(parents=True)
    shutil.copy2(uninterrupted_project.replicate / "digest.json", empty_project.replicate)
    assert count_jobs(empty_project.run(targets=[SUMMARY])) == {"summarise": 1}
    assert (empty_project.root / SUMMARY).read_bytes() == (uninterrupted_project.root / SUMMARY).read_bytes()

    assert count_jobs(empty_project.run("--force", targets=[f"{REPLICATE}/digest.json"])) == {}
    assert read_output_files(empty_project.replicate) == {
        "digest.json": (uninterrupted_project.replicate / "digest.json").read_bytes()
    }


def test_copied_population_is_validated_and_not_evolved(empty_project, uninterrupted_project):
    empty_project.replicate.mkdir(parents=True)
    shutil.copy2(uninterrupted_project.replicate / "population.npz", empty_project.replicate)
    assert count_jobs(empty_project.run(genomes_per_job=3, cores=2)) == {
        "history": 1,
        "validate_shard": 3,
        "validate": 1,
        "digest": 1,
    }
    assert (
        read_output_files(empty_project.replicate).items()
        <= read_output_files(uninterrupted_project.replicate).items()
    )


def test_deleted_replicate_is_evolved_again(completed_project):
    shutil.rmtree(completed_project.replicate)
    assert count_jobs(completed_project.run("--dry-run", targets=[SUMMARY])) == ONE_REPLICATE | {
        "summarise": 1
    }


def test_deleted_validation_and_history_tables_are_restored(completed_project, uninterrupted_project):
    for name in ("validation.csv", "history.csv"):
        (completed_project.replicate / name).unlink()
    assert count_jobs(completed_project.run(targets=[SUMMARY])) == {"history": 1, "validate": 1}
    assert read_output_files(completed_project.replicate) == read_output_files(
        uninterrupted_project.replicate
    )


def test_delete_all_output_deletes_tables_and_keeps_replicates(completed_project):
    expected = read_output_files(completed_project.replicate)
    names = ("population.npz", "history.csv", "validation.npz", "digest.json")
    targets = [SUMMARY, *(f"{REPLICATE}/{name}" for name in names)]
    completed_project.run("--delete-all-output", targets=targets, generations=20)
    assert not (completed_project.root / SUMMARY).exists()
    assert read_output_files(completed_project.replicate) == expected


def test_lone_digest_survives_forceall_until_longer_run_replaces_it(empty_project, uninterrupted_project):
    empty_project.replicate.mkdir(parents=True)
    expected = Path(
        shutil.copy(uninterrupted_project.replicate / "digest.json", empty_project.replicate)
    ).read_bytes()
    process = empty_project.start_paused(7, "--forceall", "--all-temp", targets=[SUMMARY], generations=13)
    assert (empty_project.replicate / "previous/digest.json").read_bytes() == expected
    empty_project.unpause()
    wait_for_exit(process)
    assert read_json(empty_project.replicate / "digest.json")["reached"]["generations"] == 13
    assert (empty_project.replicate / "validation.csv").exists()
