"""A plug-in task with every optional member of the interface, run through Snakemake to its report."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from tests.workflow.project import Project

PLUGIN_SOURCE = """
from pathlib import Path

from sequence_task import Sequence


class FileSequence(Sequence):
    def score(self, genomes, cases):
        return super().score(genomes, cases) * int(Path("reward.txt").read_text())
"""
CONFIG = {
    "study": "trial",
    "task": "plugin.py:FileSequence",
    "group_count": 3,
    "stop_at_solution": True,
    "generations": 100,
    "replicates": 2,
    "figure_dpi": 50,
}


def test_plugin_task_runs_to_report_and_stops_when_its_data_changes(tmp_path):
    project = Project.create(tmp_path, CONFIG)
    shutil.copy(Path(__file__).parents[1] / "evolution/sequence_task.py", tmp_path)
    (tmp_path / "plugin.py").write_text(PLUGIN_SOURCE)
    (tmp_path / "reward.txt").write_text("1")
    project.run(targets=["all"])
    assert (project.results / "report.html").exists()

    replicates = pd.read_csv(project.results / "tables/replicates.csv")
    assert len(replicates) == 2
    for row in replicates.itertuples():
        directory = project.results / f"random/rep{row.replicate:02}"
        history = pd.read_csv(directory / "history.csv")
        assert history["solution_found"].tolist() == [0] * (row.generations - 1) + [1]
        assert history["variation_count"].tolist() == list(range(row.generations))
        assert (history["cases"].str.split().str.len() == 4).all()
        with np.load(directory / "population.npz") as population:
            assert len(population["genome_lengths"]) == 10 and population["genome_lengths"].max() == 6
        # The first solution has exactly 6 genes, which solves no test case.
        assert (row.best_length, row.longest, row.test_solved, row.success) == (6, 6, 0, 0)
        assert row.variation_count == row.generations - 1

    (tmp_path / "reward.txt").write_text("100")
    assert "reward.txt, which a plug-in reads, has changed" in project.run(replicates=3, fails=True)
