"""The user modules and data files that a plug-in's results depend on."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.evolution.helpers import run_replicate
from wallcross.config.identity import find_conflicts, get_dependency_metadata
from wallcross.config.treatments import Treatment
from wallcross.errors import WallcrossError

PLUGIN_TEMPLATE = """
import os
from concurrent.futures import ThreadPoolExecutor
from threading import Thread
import numpy as np
from pathlib import Path
from wallcross.tasks.constraints import Constraints
{module}

class FileTask(Constraints):
    def __init__(self, settings, rng):
        super().__init__(settings, rng)
        {constructor}

    def scorer(self, genomes, cases):
        {scorer}
        return super().scorer(genomes, cases)
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    directory = tmp_path / "project"
    (directory / "user_package").mkdir(parents=True)
    monkeypatch.chdir(directory)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    Path("target.txt").write_text("0.5 0.5 0.5")
    Path("user_helper.py").write_text("import user_package\nSCALE = 1\n")
    Path("user_package/__init__.py").write_text("from . import data\n")
    Path("user_package/data.py").write_text(
        "from pathlib import Path\nTEXT = Path('target.txt').read_text()\n"
    )
    yield directory
    unload_user_modules()


def unload_user_modules():
    for name in ("user_helper", "user_package", "user_package.data"):
        sys.modules.pop(name, None)


def run_plugin(name="file_task.py", module="", constructor="", scorer=""):
    """Return the treatment, and the metadata that its results would store."""
    Path(name).write_text(PLUGIN_TEMPLATE.format(module=module, constructor=constructor, scorer=scorer))
    evolution, _ = run_replicate(task=f"{name}:FileTask", selector="tournament", generations=2)
    treatment = Treatment("a", {}, evolution.settings)
    return treatment, {"settings": treatment.result_parameters} | get_dependency_metadata(treatment.settings)


@pytest.mark.parametrize(
    "code",
    [
        {"module": "np.loadtxt('target.txt')"},
        {"constructor": "np.loadtxt('target.txt')"},
        {"scorer": "(Path(__file__).parent / 'user_package/../target.txt').read_bytes()"},
        {"scorer": "np.memmap('target.txt')"},
        {"scorer": "t = Thread(target=lambda: np.loadtxt('target.txt')); t.start(); t.join()"},
        {"scorer": "list(ThreadPoolExecutor().map(np.loadtxt, ['target.txt']))"},
    ],
    ids=["import", "constructor", "scorer", "memory map", "thread", "thread pool"],
)
def test_changed_data_file_conflicts(code):
    treatment, metadata = run_plugin(**code)
    assert list(metadata["dependencies"]) == ["target.txt"]
    assert find_conflicts(metadata, treatment) == []
    Path("target.txt").write_text("100 100 100")
    assert find_conflicts(metadata, treatment) == ["target.txt, which a plug-in reads, has changed"]
    Path("target.txt").unlink()
    assert find_conflicts(metadata, treatment) == ["target.txt, which a plug-in reads, is missing"]


@pytest.mark.parametrize("location", ["module", "scorer"])
def test_imported_user_modules_are_recorded_transitively(location):
    expected = ["target.txt", "user_helper.py", "user_package/__init__.py", "user_package/data.py"]
    treatment, metadata = run_plugin(**{location: "import user_helper"})
    assert list(metadata["dependencies"]) == expected
    _, from_loaded_modules = run_plugin("second.py", **{location: "import user_helper"})
    unload_user_modules()
    _, from_bytecode = run_plugin("third.py", **{location: "__import__('user_helper')"})
    assert from_loaded_modules["dependencies"] == from_bytecode["dependencies"] == metadata["dependencies"]

    Path("user_helper.py").write_text("import user_package  # a comment\n\nSCALE = 1\n")
    assert find_conflicts(metadata, treatment) == []
    Path("user_helper.py").write_text("import user_package\nSCALE = 2\n")
    assert find_conflicts(metadata, treatment) == ["user_helper.py, which a plug-in reads, has changed"]


def test_library_files_and_written_files_are_not_recorded():
    _, metadata = run_plugin(
        module="import colorsys, wallcross; [Path(m.__file__).read_text() for m in (np, wallcross)]",
        constructor="Path('a.tmp').write_text('1'); os.replace('a.tmp', 'cache.txt'); os.listdir('.')",
        scorer="np.savetxt('log.txt', np.loadtxt('cache.txt', ndmin=1)); np.loadtxt('log.txt')",
    )
    assert "dependencies" not in metadata


def test_subprocess_output_is_not_recorded_but_input_is():
    os.utime("target.txt", (0, 0))
    _, metadata = run_plugin(
        module="from tempfile import TemporaryDirectory",
        constructor="with TemporaryDirectory() as d: os.system(f'cp -p target.txt {d}'); os.listdir(d)",
        scorer="os.system('echo $$ > output.txt'); np.loadtxt('output.txt'); np.loadtxt('target.txt')",
    )
    assert list(metadata["dependencies"]) == ["target.txt"]


def test_new_file_conflicts_when_plugin_listed_its_directory_or_failed_to_open_it():
    Path("data").mkdir()
    treatment, metadata = run_plugin(
        module="from contextlib import suppress",
        constructor="list(Path('data').glob('*.csv'))",
        scorer="with suppress(FileNotFoundError): open('weights.txt')",
    )
    assert find_conflicts(metadata, treatment) == []
    Path("data/new.csv").touch()
    Path("weights.txt").touch()
    assert [conflict.split(",")[0] for conflict in find_conflicts(metadata, treatment)] == [
        "data",
        "weights.txt",
    ]


def test_copied_project_is_current(project):
    treatment, metadata = run_plugin(constructor="Path(__file__).with_name('target.txt').read_text()")
    os.chdir(shutil.copytree(project, project.with_name("copy")))
    shutil.rmtree(project)
    assert find_conflicts(metadata, treatment) == []


def test_file_changed_between_two_reads_is_rejected():
    treatment, _ = run_plugin(scorer="np.loadtxt('target.txt')")
    Path("target.txt").write_text("100 100 100")
    run_replicate(**treatment.settings.model_dump())
    Path("target.txt").write_text("0.5 0.5 0.5")
    with pytest.raises(WallcrossError, match=r"target\.txt, .* changed during the run"):
        get_dependency_metadata(treatment.settings)


def test_dependencies_of_source_files_are_inherited_and_must_agree():
    treatment, _ = run_plugin(scorer="np.loadtxt('target.txt')")
    merged = get_dependency_metadata(treatment.settings, {"dependencies": {"early.txt": "1"}}, {})
    assert list(merged["dependencies"]) == ["early.txt", "target.txt"]
    with pytest.raises(WallcrossError, match="changed during the run"):
        get_dependency_metadata(treatment.settings, {"dependencies": {"target.txt": "1"}})
