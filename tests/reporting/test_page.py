"""Reports of synthetic studies, built by Snakemake or in process, and opened in Chromium."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from PIL import Image
from scipy import stats

from tests.synthetic_study import create_synthetic_study, create_synthetic_tables
from wallcross.analysis.files import OutputPaths
from wallcross.analysis.tables import load_tables
from wallcross.paper.crosscheck import write_crosscheck
from wallcross.reporting.drawing import write_figure
from wallcross.reporting.html.page import render_report, write_report
from wallcross.reporting.registry import list_figures

pytestmark = pytest.mark.xdist_group("report")

ROOT = Path(__file__).parents[2]
CONFIG = {"study": "é 1", "widths": [0.5], "braking": [1, 9], "replicates": 2, "generations": 2, "replays": 1}
CONFIG["figure_dpi"] = 50  # for speed

# Opens the report in an iframe, and writes properties of its DOM to the outer page as JSON.
INSPECTOR = """<iframe src="report.html" width="500" onload="
    const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
    document.body.textContent = JSON.stringify({
        title: page.querySelector('h1').textContent,
        text: page.body.textContent,
        sections: all('section').map(section => section.id),
        links: all('a').map(link => link.getAttribute('href')),
        verdicts: all('.verdict').map(verdict => verdict.textContent),
        images: all('img').map(image => [image.src.split(';')[0], image.naturalWidth > 0]),
        captions: all('figcaption').filter(caption => caption.textContent.length > 30).length,
        visibleVerdicts: all('.verdict').filter(verdict => verdict.checkVisibility()).length,
        scripts: all('script, marquee').length,
        overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    })"></iframe>"""


def open_in_chromium(report, temporary_directory):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    shutil.copy(report, temporary_directory / "report.html")  # without the figure files
    (temporary_directory / "inspector.html").write_text(INSPECTOR)
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update", "--allow-file-access-from-files"),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        f"--user-data-dir={temporary_directory / 'profile'}",
    ]
    command = [chromium, *flags, "--dump-dom", (temporary_directory / "inspector.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", page, re.DOTALL)[1]))


def run_snakemake(project, *arguments, **settings):
    (project / "config/config.yaml").write_text(json.dumps(CONFIG | settings))
    command = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile", "--cores", "1"]
    process = subprocess.run([*command, *arguments], cwd=project, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr[-3000:]
    return process.stdout + process.stderr


def list_pending_rules(project, **settings):
    output = run_snakemake(project, "-n", **settings)
    return set(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE)) - {"all"}


def create_report_tables(directory, config):
    """Create a robot study with blank figures and without the outputs that need a simulation."""
    tables = create_synthetic_tables(directory, config | {"replays": 0, "crosscheck_genomes": 0})
    write_crosscheck(tables, cores=1)
    (tables.directory / "figures").mkdir()
    for spec in list_figures(tables.design):
        Image.new("RGB", (1, 1)).save(OutputPaths(tables.directory).get_figure_path(spec.name))
    return tables


def render_sections(tables):
    """Return the text of each section of the report, with cells separated by spaces."""
    sections = re.findall(r'<section id="(\w+)">(.*?)</section>', render_report(tables), re.DOTALL)
    return {name: " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split()) for name, body in sections}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    (project / "config").mkdir()
    create_synthetic_study(project, CONFIG)
    run_snakemake(project)
    return project


def test_report_from_digests_opens_offline_and_leads_with_result(project, tmp_path):
    tables = load_tables(project / "results/é 1")
    page = open_in_chromium(tables.directory / "report.html", tmp_path)
    assert page["title"] == "é 1"
    assert page["sections"] == [
        *("result", "retest", "figures", "statistics", "verdicts", "sensitivity", "crosscheck", "replays"),
        "settings",
    ]
    section_links = [f"#{section}" for section in page["sections"]]
    assert page["links"][: len(section_links)] == section_links
    assert set(page["links"]) == set(section_links)
    assert (page["verdicts"], page["visibleVerdicts"]) == (["not testable"] * 10, 0)
    assert page["images"] == [["data:image/png", True]] * 12 + [["data:image/gif", True]]
    assert (page["captions"], page["overflow"]) == (13, 0)
    assert f"{tables.replicates['episodes'].sum():,}" in page["text"]
    assert len(list(tables.directory.glob("figures/fig[1-7]_*.pdf"))) == 7


def test_snakemake_report_has_same_captions(project):
    run_snakemake(project, "--report", "report.zip")
    with zipfile.ZipFile(project / "report.zip") as archive:
        snakemake_report = archive.read("report/report.html").decode()
    report = (project / "results/é 1/report.html").read_text()
    for phrase in "Tiebreaks against success", "noise floor", "Holm-corrected within its claim":
        assert phrase in snakemake_report
        assert phrase in report
    assert "System Message" not in snakemake_report  # docutils' marker of a syntax error in a caption


def test_changed_setting_reruns_only_dependent_rules(project):
    rules = list_pending_rules(project, figure7_diversity="euclidean", significance=0.01)
    assert rules == {"draw_diversity", "compare", "draw_comparison", "write_report"}


def test_crosscheck_reruns_once_pyode_is_installed(project):
    sidecar_path = project / "results/é 1/tables/crosscheck.csv.json"
    original_text = sidecar_path.read_text()
    try:
        sidecar_path.write_text(json.dumps(json.loads(original_text) | {"awaits_pyode": True}))
        assert list_pending_rules(project) == {"crosscheck", "draw_crosscheck", "write_report"}
    finally:
        sidecar_path.write_text(original_text)


def test_report_of_other_task_escapes_user_text(tmp_path):
    text = "<marquee>&amp;</marquee><script>1</script>{{ 7 * 7 }}"
    treatments = {"a": {"options": {"note": text}}, "b": {}}
    config = {"task": "constraints", "sampler": "all", "replicates": 4, "generations": 5}
    tables = create_synthetic_tables(
        tmp_path, config | {"treatments": treatments, "compare_within": "options"}
    )
    for spec in list_figures(tables.design):
        write_figure(tables, spec.name)
    write_report(tables)
    page = open_in_chromium(tables.directory / "report.html", tmp_path)
    assert page["sections"] == ["result", "figures", "statistics", "settings"]
    assert page["text"].count(text) == 2  # in the group's name and in the table of settings
    assert (page["scripts"], len(page["images"])) == (0, 2)


def test_report_with_testable_claims_shows_retest_sensitivity_and_noise_floor(tmp_path):
    config = {"widths": [0.75, 1], "braking": [1, 9], "replicates": 3, "generations": 2500}
    tables = create_report_tables(tmp_path, config)
    retest_claims = tables["retest_claims"].assign(changed=False)
    retest_claims.loc[1, ["retest_verdict", "changed", "measured"]] = "partly", True, "Evidence."
    tables.write("retest_claims", retest_claims)
    sections, replicates = render_sections(tables), tables.replicates

    assert list(sections)[:4] == ["result", "verdicts", "sensitivity", "retest"]
    low, high = stats.ttest_1samp(replicates["retest_crossed"], 0).confidence_interval(0.95)
    assert (
        f"it crosses {replicates['retest_crossed'].mean():.1f} ({low:.1f} to {high:.1f})"
        in sections["result"]
    )
    assert f"crosses a mean of {replicates['crossed'].mean():.1f} (95%" in sections["result"]
    assert "The retest changes the verdict on claim 2." in sections["result"]
    means = replicates.groupby("treatment")["crossed"].mean()
    assert f"highest in {means.idxmax()} , at {means.max():.1f}" in sections["result"]
    assert (
        f"span {means.filter(like='1.0W').min():.3g} to {means.filter(like='1.0W').max():.3g}"
        in sections["result"]
    )
    assert re.search(r"Retest: Evidence\. [a-z ]+ partly 3 ", sections["verdicts"])
    assert sections["verdicts"].count("unchanged") == 9
    row = tables["sensitivity"].query("cutoff == 0.8").iloc[0]
    assert f"0.8 m {row['mean']:.1f} {row['1.0W']:.1f} {row['0.75W']:.1f}" in sections["sensitivity"]


@pytest.mark.parametrize(
    "design", [{"widths": 1, "braking": 1}, {"cross": {"selector": ["pooled", "tournament"]}}]
)
@pytest.mark.parametrize("retest_runs", [0, 5])
def test_report_renders_with_one_replicate_with_and_without_retest(tmp_path, design, retest_runs):
    tables = create_report_tables(
        tmp_path, design | {"replicates": 1, "generations": 2, "retest_runs": retest_runs}
    )
    sections = render_sections(tables)
    assert ("retest" in sections) == (retest_runs > 0)
    assert "cannot test any of the paper's 10 claims" in sections["verdicts"]
    assert not re.search(r"\bnan\b", " ".join(sections.values()), re.IGNORECASE)
