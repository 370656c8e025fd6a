"""The pyribs example."""

import runpy
import sys
from pathlib import Path

import numpy as np

import wallcross

EXAMPLE = Path(__file__).parents[1] / "examples/pyribs_map_elites.py"


def test_example_writes_one_elite_per_cell_in_order_of_fitness(tmp_path, monkeypatch, capsys):
    path = tmp_path / "elites.txt"
    monkeypatch.setattr(sys, "argv", [EXAMPLE.name, str(path), "--iterations", "3"])
    example = runpy.run_path(EXAMPLE, run_name="__main__")

    fitness, measures = example["evaluate_gaits"](wallcross.load_genomes(path).genomes)
    first_archive = example["fill_archive"](1, 0)
    assert len(set(first_archive.index_of(measures))) == len(fitness) > len(first_archive) > 20
    assert np.all(np.diff(fitness) <= 0)
    assert capsys.readouterr().out == f"{len(fitness)} of 400 cells filled; best fitness {fitness[0]:.3f}\n"
