"""The documentation's examples, links and generated API reference."""

import inspect
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import wallcross
from tests.synthetic_study import create_synthetic_tables
from wallcross import selection

DOCS = Path(__file__).parents[1] / "docs"


def extract_examples(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A directory with synthetic results in place of those of `make demo`."""
    create_synthetic_tables(
        tmp_path, {"study": "demo", "widths": [0.25, 1.0], "braking": [1], "replicates": 2}
    )
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_python_examples_run(project):
    namespace = {}
    exec(extract_examples("python.md", "python"), namespace)
    assert namespace["outcomes"].shape == (len(namespace["stored"].genomes), 10)
    assert namespace["run"].population.shape == (50, wallcross.GENES)
    assert len(namespace["follow_up"].lineage.trace_descent(0)) == 3
    assert "<svg" in (project / "performance.svg").read_text()
    best = wallcross.evaluate(wallcross.load_genomes("cma.txt").genomes, [0, 25, 50])
    assert best["fitness"].mean() == pytest.approx(-namespace["search"].result.fbest)
    assert namespace["info"]["fitness"] == wallcross.evaluate(namespace["search"].result.xbest, 40)["fitness"]
    assert namespace["observations"].shape == (64, 16)


def test_command_line_examples_run(project):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    script = extract_examples("command-line.md", "sh")
    subprocess.run(["sh", "-ec", script], env=os.environ | {"PATH": path}, check=True)
    assert len((project / "scores.csv").read_text().splitlines()) == 1 + 3 * 7
    assert (project / "best.gif").read_bytes().startswith(b"GIF89a")
    assert (project / "walk.csv").read_text().startswith("step,time,distance,torso_x,")


def test_outputs_example_reads_population_with_numpy(tmp_path, monkeypatch):
    stored = Path(__file__).parent / "fixtures/stored_study/0.25W-2B/rep00"
    shutil.copytree(stored, tmp_path / "results/demo/1.0W-1B/rep00")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    exec(extract_examples("outputs.md", "python"), namespace)
    assert (namespace["genomes"].shape, namespace["metadata"]["format"]) == ((3, wallcross.GENES), 1)


def test_api_reference_is_current():
    generate_reference = runpy.run_path(DOCS.parent / "scripts/generate_api_reference.py")[
        "generate_reference"
    ]
    assert (DOCS / "api.md").read_text() == generate_reference(), "Run `make docs`."


def test_every_export_is_documented():
    page = (DOCS / "api.md").read_text()
    for module in (wallcross, selection):
        for name in module.__all__:
            assert f"### `{name}`" in page
            value = getattr(module, name)
            assert value.__doc__
            if inspect.isfunction(value):
                for parameter in inspect.signature(value).parameters:
                    assert re.search(rf"^ +[\w, *]*\b{parameter}\b[\w, ]*:", value.__doc__, re.MULTILINE), (
                        name
                    )


@pytest.mark.parametrize(
    "page", [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name
)
def test_relative_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], (
                target
            )


def test_package_import_does_not_load_numpy():
    program = "import sys, wallcross; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
