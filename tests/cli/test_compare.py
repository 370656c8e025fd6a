from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

import wallcross
from tests.pipeline.test_selection_analysis import finish_study
from wallcross.cli import main
from wallcross.config.manifest import Invocation, write_study
from wallcross.config.study import load_study
from wallcross.errors import WallcrossError
from wallcross.pipeline.replicate import list_replicates
from wallcross.storage.paths import StudyPaths

BASE_CONFIG = {"task": "constraints", "sampler": "all", "population": 10, "clauses": 12, "replicates": 6}
CROSS = {"cross": {"selector": ["tournament", "random"]}}
STUDIES = {
    "short": {"generations": 1, **CROSS},
    "long": {"generations": 20, "mutation_rate": 0.05, "pool_size": 3, **CROSS},
    "other": {"generations": 1, "selector": "sharing", "measure": "solved", "replicates": 2},
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    directory = tmp_path_factory.mktemp("project")
    for name, config in STUDIES.items():
        study = load_study(BASE_CONFIG | {"study": name, "figure_dpi": 50} | config)
        paths = StudyPaths(directory / "results" / name)
        write_study(paths.path, study, Invocation.create(restart=False))
        finish_study(list_replicates(study, paths))
    return directory


@pytest.fixture(autouse=True)
def enter_project(project):
    with chdir(project):
        yield


def test_compare_names_effective_differences_and_tests_shared_treatments(capsys):
    assert main(["compare", "short", "results/long"]) == 0
    directory = Path("comparisons/short-vs-long")
    settings = pd.read_csv(directory / "tables/settings.csv", dtype=str, keep_default_na=False)
    # No selector of these studies reads pool_size.
    assert settings.to_numpy().tolist() == [["generations", "1", "20"], ["mutation_rate", "null", "0.05"]]
    assert "mutation_rate" in capsys.readouterr().out
    tests = pd.read_csv(directory / "tables/ranksum.csv")
    assert tests[["first", "second"]].to_numpy().tolist() == [
        ["short/tournament", "long/tournament"],
        ["short/random", "long/random"],
    ]
    samples = [
        wallcross.load_tables(f"results/{name}").replicates.query("treatment == 'tournament'")[
            "max_mean_fitness"
        ]
        for name in ("short", "long")
    ]
    assert tests["u"][0] == stats.mannwhitneyu(*samples).statistic
    assert tests["median_second"][0] == samples[1].median() and tests["outcome"][0] == "significant"
    assert len(pd.read_csv(directory / "tables/replicates.csv")) == 24
    assert (directory / "figures/comparison.png").read_bytes().startswith(b"\x89PNG")


def test_studies_without_shared_treatments_are_compared_on_all_pairs():
    directories = [f"results/{name}" for name in STUDIES]
    comparison = wallcross.compare_studies(directories, measure="solved")
    assert len(comparison.ranksum) == 2 + 2 + 2 and len(comparison.treatments) == 5
    assert comparison.ranksum["differing_settings"][2] == "selector replicates"
    assert len(wallcross.compare_studies(directories, measure="solved", all_pairs=True).ranksum) == 4 + 2 + 2


def test_studies_with_equal_names_are_labelled_by_path():
    Path("results/long").copy(Path("short"))
    try:
        comparison = wallcross.compare_studies(["results/short", "short"])
    finally:
        Path("short").rename("copy")
    assert list(comparison.settings) == ["setting", "results/short", str(Path("short").resolve())]


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["short"], {}, "two or more studies"),
        (["short", "short"], {}, "is listed twice"),
        (["short", "missing"], {}, "No study has been started in results/missing"),
        (["short", "other"], {}, "max_mean_fitness in short, solved in other"),
        (["short", "long"], {"measure": "solve"}, "In short: measure is 'solve'.*Did you mean solved"),
        (["short", "long"], {"significance": 5}, "significance must be between 0 and 1"),
        (["short", "long"], {"output_directory": "results/other"}, "holds a study"),
    ],
)
def test_invalid_comparison_is_rejected(names, options, message):
    with pytest.raises(WallcrossError, match=message):
        wallcross.compare_studies([f"results/{name}" for name in names], **options)
