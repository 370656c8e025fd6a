import re

import pytest

from wallcross.cli import main
from wallcross.config.study import load_study
from wallcross.evolution.cost import GenerationCost, Timing
from wallcross.pipeline.cost import estimate, timing
from wallcross.pipeline.digests import write_digest
from wallcross.pipeline.evolve import evolve_replicate
from wallcross.pipeline.validate import validate
from wallcross.tasks.robot.cost import model
from wallcross.tasks.robot.cost.step_counts import load_step_counts

ONE_TREATMENT = {"widths": 1, "braking": 1, "generations": 100}


@pytest.fixture(autouse=True)
def short_timing_duration(monkeypatch, tmp_path):
    monkeypatch.setattr(timing, "_TIMING_SECONDS", 0.01)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def estimate_synthetic(monkeypatch):
    """Estimates for a machine on which a step takes 1 microsecond, and a genome's validation 50,000 steps."""
    synthetic_timing = Timing(GenerationCost(0.1, 100, 100_000, 120), 0.05, 3168)
    monkeypatch.setattr(estimate, "time_treatment", lambda *_: synthetic_timing)
    return lambda cores=1, **config: estimate.estimate_study(
        load_study({"crosscheck_genomes": 0} | config), cores
    )


def get_midpoint(values):
    return (values.low * values.high) ** 0.5


def test_estimate_study_uses_measured_step_counts_for_paper_settings(estimate_synthetic):
    actual = estimate_synthetic(**ONE_TREATMENT, replicates=1000)
    step_count = load_step_counts()[1.0][100]
    validated_genome_count = 50 + 2 + 5  # the population, the probed snapshots and the retest
    expected_seconds = 1000 * (step_count * 1e-6 + validated_genome_count * 0.05 + 4 * 0.7) + 20
    assert get_midpoint(actual.cpu_seconds) == pytest.approx(expected_seconds)
    assert actual.gpu_seconds is None


def test_estimate_study_converts_budget_to_generations(estimate_synthetic):
    expected = estimate_synthetic(sampler="random", generations=700)
    assert estimate_synthetic(sampler="random", budget=70_000) == expected


def test_estimate_study_gains_nothing_from_more_cores_than_replicates(estimate_synthetic):
    serial, parallel, oversized = (estimate_synthetic(cores).wall_seconds.low for cores in (1, 800, 8000))
    assert serial / 800 < parallel == oversized < serial / 300


@pytest.fixture
def synthetic_gpu(monkeypatch):
    monkeypatch.setattr(model, "CUDA_STEPS_PER_SECOND", 1e8)
    monkeypatch.setattr(model, "CUDA_GENERATION_LATENCY_SECONDS", 0.1)
    monkeypatch.setattr(model, "CUDA_HOST_SECONDS_PER_INDIVIDUAL", 2e-5)


@pytest.mark.parametrize(
    ("replicate_count", "core_count", "bottleneck"),
    [(1, 16, "latency"), (1000, 16, "gpu"), (1000, 1, "host")],
)
def test_estimate_study_on_cuda_follows_slowest_resource(
    estimate_synthetic, synthetic_gpu, replicate_count, core_count, bottleneck
):
    actual = estimate_synthetic(core_count, **ONE_TREATMENT, replicates=replicate_count, device="cuda")
    step_count = load_step_counts()[1.0][100] + (50 + 2 + 5) * 50_000
    seconds = {
        "latency": 100 * 0.1,
        "gpu": replicate_count * step_count / 1e8,
        "host": replicate_count * (100 * 50 * 2e-5 + 0.7) / core_count,
    }
    assert get_midpoint(actual.gpu_seconds) == pytest.approx(seconds["gpu"])
    assert get_midpoint(actual.wall_seconds) == pytest.approx(seconds[bottleneck] + 20 / min(core_count, 4))


def test_estimate_command_prints_gpu_time_for_cuda(estimate_synthetic, synthetic_gpu, capsys):
    assert main(["estimate", "--cores", "16", "--config", "device=cuda"]) == 0
    assert re.search(
        r"^GPU time: .*\nWall time on 16 cores and 1 GPU: ", capsys.readouterr().out, re.MULTILINE
    )


def test_estimate_study_bounds_disk_usage_of_real_replicate(launch, monkeypatch):
    monkeypatch.setattr(estimate, "_ANALYSIS_BYTES", (0, 0))
    (replicate,) = launch(replicates=1, population=200, generations=200, snapshot_interval=10)
    evolve_replicate(replicate)
    validate(replicate)
    write_digest(replicate)
    actual_bytes = sum(path.stat().st_size for path in replicate.paths.path.rglob("*.*"))
    low, high = estimate.estimate_study(replicate.study, 1).disk_bytes
    assert low < actual_bytes < high


def test_estimate_command_times_robot_and_writes_no_file(capsys, tmp_path):
    assert main(["estimate", "--cores", "32", "--config", "torque_limit=both"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "Study paper: 40 treatments x 20 replicates"
    for line, label in zip(lines[1:], ("Processor time", "Wall time on 32 cores", "Disk"), strict=True):
        low, high = re.fullmatch(rf"{label}: (\S+) to (\S+) \S+", line.replace(",", "")).groups()
        assert 0 < float(low) < float(high)
    assert not any(tmp_path.iterdir())
