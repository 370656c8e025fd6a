"""The requests that the workflow sends to sbatch under `--profile slurm`, with mock Slurm commands."""

import re

import pytest

from tests.slurm.mock_cluster import MockCluster, mock_cuda_bindings
from tests.synthetic_study import create_synthetic_study
from wallcross.cli import main

# The compile job succeeds. The next job is rejected, which ends the run.
SCENARIOS = {
    "--allowed-rules compile ": [{"succeeds": True, "squeue": "COMPLETED|None"}],
    "": [{"error": "sbatch: error: rejected by the test"}],
}
ONE_REPLICATE = {"widths": 1, "braking": 1, "replicates": 1}


@pytest.fixture
def get_request(tmp_path):
    """Runs Snakemake in a new project, and returns the sbatch arguments of its one job besides `compile`."""
    assert main(["init", str(tmp_path)]) == 0
    cluster = MockCluster(tmp_path, SCENARIOS)

    def run(*arguments, **config):
        entries = [f"{key}={value}" for key, value in (ONE_REPLICATE | config).items()]
        output = cluster.run_snakemake(*arguments, "--profile", "slurm", "--config", *entries)
        submissions = cluster.get_submissions("")
        assert len(submissions) == 1, output
        assert "message: Slurm rejected the job: sbatch: error: rejected by the test" in output
        return " ".join(submissions[0]["arguments"])

    return run


def test_sharded_ode_replicate_requests_twelve_hours_on_one_core(get_request):
    request = get_request("replicates", engine="ode", genomes_per_job=10)
    assert " -t 720 " in request
    assert " --cpus-per-task=1 " in request
    assert " --mem 1014 " in request
    assert "--gpus" not in request
    assert re.findall(r"--cores (\d+)", request)[-1] == "1"  # for the Snakemake inside the job


def test_crosscheck_requests_one_core_per_thread(get_request, tmp_path):
    create_synthetic_study(tmp_path, ONE_REPLICATE | {"generations": 10})
    request = get_request(
        "results/paper/tables/crosscheck.csv", "--set-threads", "crosscheck=8", generations=10
    )
    assert " --cpus-per-task=8 " in request


@pytest.mark.parametrize(("options", "gpu_count"), [((), 1), (("--set-resources", "run_batch:gpu=4"), 4)])
def test_cuda_study_requests_gpus_in_one_job(get_request, tmp_path, options, gpu_count):
    mock_cuda_bindings(tmp_path)
    request = get_request("replicates", *options, device="cuda", replicates=3)
    assert f" --gpus={gpu_count} " in request
    assert " --cpus-per-task=16 " in request
