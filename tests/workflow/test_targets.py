"""Targets, and the errors that the workflow reports before it writes anything."""

import shutil

import pytest

from tests.workflow.project import count_jobs, read_output_files
from wallcross.cli import main

UNSUPPORTED_FLOCK = """
import errno, fcntl

def flock(descriptor, operation):
    raise OSError(errno.ENOSYS, "Function not implemented")

fcntl.flock = flock
"""


def prepend_to_snakefile(project, code):
    snakefile = project.root / "Snakefile"
    snakefile.write_text(code + snakefile.read_text())


@pytest.mark.parametrize(
    ("target", "config", "message"),
    [
        ("results/paper/0.250W-500B/summary.csv", {}, "no treatment 0.250W-500B. Did you mean 0.25W-500B?"),
        ("results/paper/1.0W-1B/rep20/digest.json", {}, "no rep20. Its replicates are rep00 to rep19."),
        ("results/demo/report.html", {}, "in results/demo/, but the settings are of study paper"),
        ("all", {"device": "cuda", "engine": "ode"}, "device is cuda, but no treatment"),
        ("all", {"device": "cuda", "replicates": 1, "braking": 1}, "cuda-bindings is not installed"),
        ("all", {"generatons": 3}, "Unknown setting 'generatons'. Did you mean generations?"),
    ],
)
def test_invalid_target_or_setting_is_reported_without_traceback(empty_project, target, config, message):
    (empty_project.root / "trial.yaml").write_text("seed: 0\n")
    prepend_to_snakefile(empty_project, "import sys\nsys.modules['cuda.bindings'] = None\n")
    output = empty_project.run(targets=[target], fails=True, **config)
    assert message in output
    assert "Traceback" not in output
    assert not (empty_project.root / "results").exists()


def test_slurm_profile_is_rejected_without_sbatch(empty_project, monkeypatch, tmp_path):
    for command in "bash", "which":
        (tmp_path / command).symlink_to(shutil.which(command))
    monkeypatch.setenv("PATH", str(tmp_path))
    output = empty_project.run("--profile", "slurm", cores=None, fails=True)
    assert "sbatch is not on PATH" in output
    assert not (empty_project.root / "results").exists()


def test_summary_target_schedules_only_its_treatment_without_job_libraries(empty_project):
    # envs/planning.yaml, which `--sdm conda` gives the Snakefile, has none of these libraries.
    job_libraries = ["av", "llvmlite", "matplotlib", "numba", "pandas", "pymoo", "scipy", "seaborn"]
    prepend_to_snakefile(empty_project, f"import sys\nsys.modules.update(dict.fromkeys({job_libraries}))\n")
    (empty_project.root / "trial.yaml").write_text("seed: 0\n")
    job_counts = count_jobs(empty_project.run("--dry-run", targets=["results/paper/0.25W-500B/summary.csv"]))
    assert job_counts == {
        "compile": 1,
        "evolve": 20,
        "validate": 20,
        "probe": 20,
        "digest": 20,
        "summarise": 1,
    }
    assert not (empty_project.root / "results").exists()


def test_directory_option_uses_project_config(empty_project, tmp_path):
    (empty_project.root / "trial.yaml").write_text("widths: 1.0\n")
    (empty_project.root / "config/config.yaml").write_text("braking: 1\nreplicates: 3\n")
    assert count_jobs(empty_project.run("--dry-run", "--directory", str(tmp_path / "scratch")))["evolve"] == 3


def test_history_target_runs_only_evolution(empty_project, uninterrupted_project):
    assert count_jobs(empty_project.run(targets=["results/trial/a/rep00/history.csv"])) == {
        "evolve": 1,
        "history": 1,
    }
    assert (
        read_output_files(empty_project.replicate).items()
        < read_output_files(uninterrupted_project.replicate).items()
    )


def test_missing_population_target_is_reported_and_deletes_nothing(completed_project):
    (completed_project.replicate / "population.npz").unlink()
    expected = read_output_files(completed_project.replicate)
    output = completed_project.run(targets=["results/trial/a/rep00/population.npz"], fails=True)
    assert "a/rep00 is finished, but its population.npz is missing" in output
    assert read_output_files(completed_project.replicate) == expected


def test_ode_engine_is_rejected_before_any_job_without_pyode(empty_project):
    (empty_project.root / "trial.yaml").write_text("widths: 1.0\nbraking: 1\nreplicates: 1\nengine: ode\n")
    prepend_to_snakefile(empty_project, "import sys\nsys.modules['ode'] = None\n")
    output = empty_project.run(fails=True)
    assert "wallcross setup-ode" in output
    assert count_jobs(output) == {}
    assert not (empty_project.root / "results").exists()


def test_file_system_without_flock_is_rejected_before_any_job(empty_project):
    prepend_to_snakefile(empty_project, UNSUPPORTED_FLOCK)
    output = empty_project.run(fails=True)
    assert f"{empty_project.results.resolve()} does not support flock" in output
    assert "Traceback" not in output
    assert count_jobs(output) == {}


def test_project_with_copied_rules_gets_upgrade_step(empty_project):
    rules = empty_project.root / "workflow/rules/common.smk"
    rules.parent.mkdir(parents=True)
    # The first import of the rules that `wallcross init` used to copy.
    rules.write_text("from wallcross.settings.config_files import check_config_file\n")
    (empty_project.root / "Snakefile").write_text('include: "workflow/rules/common.smk"\n')
    assert "wallcross init --upgrade ." in empty_project.run("--dry-run", fails=True)

    assert main(["init", "--upgrade", str(empty_project.root)]) == 0
    assert count_jobs(empty_project.run("--dry-run")) == {"evolve": 1, "validate": 1, "digest": 1}
