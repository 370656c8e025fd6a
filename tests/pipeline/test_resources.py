import pytest

from wallcross.config.study import load_study
from wallcross.pipeline.resources import StudyResources

PLUGIN = """
from wallcross.evolution.cost import TaskCost
from wallcross.evolution.interfaces import Task
from wallcross.tasks.robot.task import Robot

class Wide(Task):
    cases = 60

    def first_genomes(self, count, rng):
        return rng.random((count, 100_000))

    def vary(self, mothers, fathers, rng):
        return mothers

class SlowCost(TaskCost):
    episode_seconds = 0.1

class Slow(Wide):
    cost_type = SlowCost

class RobotSubclass(Robot):
    pass
"""


def create_resources(**config):
    return StudyResources(load_study({"treatments": {"a": None}} | config))


def get_runtimes(resources):
    return resources.get_evolution_minutes("a"), resources.validation_minutes, resources.probe_minutes


@pytest.fixture
def plugin_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plugin.py").write_text(PLUGIN)


def test_paper_replicate_requests_about_one_hour_and_one_gigabyte():
    resources = create_resources()
    assert get_runtimes(resources) == (47, 6, 6)  # 5 minutes each, plus 1 ms per episode
    assert 1000 < resources.memory_mb < 1100


@pytest.mark.parametrize(
    "config",
    [
        {"engine": "ode"},
        {"generations": 1_000_000},
        {"validation_engine": "ode", "population": 100_000, "genomes_per_job": 100},
    ],
)
def test_long_replicate_requests_twelve_hours_in_total(config):
    runtimes = get_runtimes(create_resources(**config))
    assert sum(runtimes) == 720
    assert min(runtimes) >= 5


def test_crosscheck_requests_eight_threads_for_paper_and_at_most_twelve_hours():
    resources = StudyResources(load_study({"crosscheck_genomes": 1600}))
    assert resources.crosscheck_threads == 8
    assert [resources.get_crosscheck_minutes(1, attempt) for attempt in (1, 2, 3)] == [272, 544, 720]


def test_plugin_task_memory_follows_its_genome_length(plugin_file):
    assert create_resources(task="plugin.py:Wide").memory_mb > 1500 > create_resources().memory_mb


def test_plugin_task_runtime_follows_its_cost_type(plugin_file):
    config = {"sampler": "all", "generations": 20}  # 60,000 episodes
    assert create_resources(task="plugin.py:Wide", **config).get_evolution_minutes("a") == 5 + 1
    assert create_resources(task="plugin.py:Slow", **config).get_evolution_minutes("a") == 5 + 100


def test_robot_subclass_inherits_robot_cost(plugin_file):
    resources = create_resources(task="plugin.py:RobotSubclass", engine="ode")
    assert get_runtimes(resources) == get_runtimes(create_resources(engine="ode"))
