"""The task's settings, identity, configs and cost, and its run through the pipeline's jobs."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import wallcross
from tests.tasks.gradient_lexicase.helpers import BLOBS, USER_FILE, create_settings, start_run
from tests.test_documentation import extract_examples
from tests.workflow.project import read_output_files
from wallcross.config.identity import find_conflicts
from wallcross.config.manifest import Invocation, write_study
from wallcross.config.study import load_study
from wallcross.errors import WallcrossError
from wallcross.evolution.cost import create_task_cost
from wallcross.pipeline.digests import write_digest
from wallcross.pipeline.evolve import StoppedError, evolve_replicate
from wallcross.pipeline.replicate import list_replicates
from wallcross.pipeline.signals import StopRequest
from wallcross.pipeline.validate import validate
from wallcross.storage.checkpoints import read_checkpoint
from wallcross.storage.paths import StudyPaths
from wallcross.tasks.gradient_lexicase.task import GradientLexicase

CONFIG_DIRECTORY = Path(__file__).parents[3] / "config"


def launch_replicate(directory, **config):
    study = load_study({"task": "gradient_lexicase", "replicates": 1} | config)
    write_study(directory, study, Invocation.create(restart=False))
    return list_replicates(study, StudyPaths(directory))[0]


def finish_replicate(replicate):
    for run_stage in evolve_replicate, validate, write_digest:
        run_stage(replicate)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({}, 1000),
        ({"selector": "SGD"}, 200),
        ({"population": "2"}, 600),
    ],
)
def test_default_generations_follow_selector_and_population(values, expected):
    assert create_settings(**values).generations == expected


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"network": "vgg16"}, "requires 3 x 32 x 32 images"),
        ({"network": "transformer"}, "must be one of mlp, cnn"),
        ({"selector": "nsga2"}, "must be one of lexicase, tournament, random, sgd"),
        ({"population": 101}, "can be at most 100"),
        ({"population": "many"}, "population"),
        ({"budget": 1000}, "budget is 1000, but does not apply"),
        ({"crop_padding": 8}, "axes longer than crop_padding"),
        ({"training_fraction": 0.001}, "2 training rows"),
        ({"data": "rows.csv", "horizontal_flip": True}, "do not apply to the table"),
    ],
)
def test_settings_reject_invalid_value(values, message):
    with pytest.raises(WallcrossError, match=message):
        create_settings(**values)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([f"1,{index}" for index in range(20)], "has 20 classes in 20 rows"),
        (["1e200,a", "1,b"] * 10, r"Column 'x' .* magnitude 1e\+200"),
        (["1,a", "2,b"] * 2, "3 training rows"),
    ],
)
def test_result_parameters_reject_unsuitable_table(tmp_path, lines, message):
    (tmp_path / "rows.csv").write_text("\n".join(["x,y", *lines]))
    with pytest.raises(WallcrossError, match=message):
        create_settings(data=str(tmp_path / "rows.csv"), target="y").get_result_parameters()


def test_result_parameters_include_run_length_but_not_data_directory():
    expected = create_settings(data="cifar10").get_result_parameters()
    equivalent = create_settings(data="cifar10", data_directory="other", download=True, crop_padding=4)
    assert equivalent.get_result_parameters() == expected
    assert create_settings(data="cifar10", generations=1001).get_result_parameters() != expected


def test_missing_extra_names_the_install_command_and_planning_needs_no_torch():
    """Subprocesses cannot import torch."""
    program = """
import wallcross
from wallcross.config.study import load_study
from wallcross.pipeline.resources import StudyResources
study = load_study({"task": "gradient_lexicase"})
print(StudyResources(study).get_evolution_minutes("lexicase"))
wallcross.evolve(task="gradient_lexicase")
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert int(result.stdout) > 0
    assert "pip install 'path/to/wallcross[torch]'" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    "statement", ["wallcross.load_algorithm(replicate.paths.path)", "rerun_replicate(replicate)"]
)
def test_stored_replicate_without_extra_names_the_install_command(tmp_path, statement):
    """Subprocesses cannot import torch."""
    finish_replicate(launch_replicate(tmp_path, generations=1))
    program = f"""
import pathlib, wallcross
from wallcross.config.manifest import read_study
from wallcross.pipeline.replicate import list_replicates
from wallcross.pipeline.rerun import rerun_replicate
from wallcross.storage.paths import StudyPaths
(replicate,) = list_replicates(read_study("."), StudyPaths(pathlib.Path()))
{statement}
"""
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert "pip install 'path/to/wallcross[torch]'" in result.stderr.splitlines()[-1]


def test_cuda_without_gpu_is_rejected(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(WallcrossError, match="finds no GPU"):
        GradientLexicase.validate_gpu(create_settings())
    with pytest.raises(WallcrossError, match="finds no GPU"):
        wallcross.evolve(task="gradient_lexicase", device="cuda", progress=False)


@pytest.mark.parametrize("name", ["gradient", "gradient_cifar10"])
def test_config_has_sgd_at_equal_epochs_and_equal_steps(name):
    study = load_study(yaml.safe_load((CONFIG_DIRECTORY / f"{name}.yaml").read_text()))
    lexicase, _, _, equal_epochs, equal_steps = (item.settings for item in [*study.treatments.values()][:5])
    assert (lexicase.selector, equal_epochs.selector, equal_steps.selector) == ("lexicase", "sgd", "sgd")
    assert lexicase.generations == equal_steps.generations == 5 * equal_epochs.generations
    assert lexicase.batch_size == equal_steps.batch_size


@pytest.mark.parametrize("selector", ["lexicase", "sgd"])
def test_stopped_job_resumes_to_identical_files(tmp_path, selector):
    config = BLOBS | {"network": f"{USER_FILE}:Stochastic", "selector": selector}
    expected, replicate = (launch_replicate(tmp_path / name, **config) for name in ("whole", "parts"))
    with pytest.raises(StoppedError):
        evolve_replicate(replicate, stop_request=StopRequest("SIGTERM"))
    finish_replicate(replicate)
    finish_replicate(expected)
    files = read_output_files(replicate.paths.path)
    assert files == read_output_files(expected.paths.path)
    restored = wallcross.load_algorithm(replicate.paths.path)
    assert restored.validate().files["model.pt"] == files["model.pt"]


def test_editing_a_network_or_a_file_that_it_reads_is_a_conflict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("width.txt").write_text("3")
    source = """
from pathlib import Path
from torch import nn

class Network(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Flatten(), nn.Linear(16, int(Path("width.txt").read_text())))
"""
    Path("network.py").write_text(source)
    config = BLOBS | {"network": "network.py:Network"}
    replicate = launch_replicate(tmp_path / "results", **config)
    evolve_replicate(replicate)
    metadata = read_checkpoint(replicate.paths.population).metadata
    assert find_conflicts(metadata, replicate.treatment) == []
    Path("width.txt").write_text("30")
    Path("network.py").write_text(source.replace("16", "17"))
    (treatment,) = load_study({"task": "gradient_lexicase"} | config).treatments.values()
    conflicts = find_conflicts(metadata, treatment)
    assert [conflict.split()[0] for conflict in conflicts] == ["network_code", "width.txt,"]


def test_estimate_times_a_subset_and_scales_it_to_all_rows():
    config = BLOBS | {"batch_size": 2}
    algorithm = start_run(**config)
    cost = create_task_cost(load_study({"task": "gradient_lexicase"} | config), algorithm.settings)
    scale = cost.prepare_timed_algorithm(algorithm)
    assert (algorithm.step()["episodes"], scale) == (16, 49 / 16)


def test_documented_network_and_data_learn_the_spirals():
    namespace = {}
    exec(extract_examples("gradient.md", "python"), namespace)
    assert namespace["run"].history["test_accuracy"].iloc[-1] > 0.9


def test_cost_bounds_follow_the_size_of_user_defined_data():
    study = load_study({"task": "gradient_lexicase"})
    small, large = (
        create_task_cost(study, create_settings(data=data)) for data in (BLOBS["data"], "mnist1d")
    )
    assert small.step_seconds < large.step_seconds and small.memory_bytes < large.memory_bytes
