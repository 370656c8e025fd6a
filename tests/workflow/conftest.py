import pytest

from tests.workflow.project import SUMMARY, Project


@pytest.fixture(scope="session")
def uninterrupted_project(tmp_path_factory):
    """One finished replicate and its treatment's summary. Tests must not modify it."""
    project = Project.create(tmp_path_factory.mktemp("uninterrupted"))
    project.run(targets=[SUMMARY])
    assert project.read_generations() == list(range(12))
    return project


@pytest.fixture
def empty_project(tmp_path):
    project = Project.create(tmp_path / "empty")
    yield project
    project.kill_processes()


@pytest.fixture
def completed_project(uninterrupted_project, tmp_path):
    project = uninterrupted_project.copy(tmp_path / "completed")
    yield project
    project.kill_processes()
