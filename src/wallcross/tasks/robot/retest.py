"""The retest: an estimate of the best individual's performance that is free of selection bias.

The best individual is chosen and reported on the same chaotic episodes, so it is partly chosen for chance
successes. A tiny perturbation of its weights gives new episodes of the same gait.
"""

import csv
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from wallcross.analysis.files import write_table
from wallcross.engines.interface import FloatArray
from wallcross.robot.outcome import Behaviour, Outcomes
from wallcross.tasks.robot.cases import PAPER_CASES, CaseSet
from wallcross.tasks.robot.counts import count_heights, list_count_columns

PERTURBATION = 1e-6
CACHE_NAME = "retest.csv"
_RETEST_VERSION = 1  # part of the key: raise it whenever the retest's results change


class RetestResult(NamedTuple):
    """The retest of one replicate: the `key` from `compute_key`, and the `means` from `compute_means`."""

    key: str
    means: dict[str, float]


def perturb_genomes(genomes: FloatArray, rng: Generator) -> FloatArray:
    """Return `genomes` with `PERTURBATION` added to or subtracted from each weight at random."""
    return genomes + PERTURBATION * rng.choice([-1, 1], genomes.shape)


def create_retest_genomes(genome: FloatArray, run_count: int) -> FloatArray:
    """Return perturbed copies of `genome`, of shape (run_count, genes), seeded by `genome` alone."""
    rng = np.random.default_rng(int(hashlib.sha256(genome.tobytes()).hexdigest(), 16))
    return perturb_genomes(np.tile(genome, (run_count, 1)), rng)


def compute_key(genome: FloatArray, parameters: Mapping[str, Any]) -> str:
    """Return a hash of `genome` and the JSON `parameters` that together determine its retest."""
    description = json.dumps([_RETEST_VERSION, PERTURBATION, parameters], sort_keys=True)
    return hashlib.sha256(genome.tobytes() + description.encode()).hexdigest()[:24]


def list_columns(case_set: CaseSet) -> list[str]:
    """Return the names of the means that a retest on `case_set` has."""
    return [f"retest_{name}" for name in list_count_columns(case_set)]


def compute_means(outcomes: Outcomes, case_set: CaseSet = PAPER_CASES) -> dict[str, float]:
    """Return the value of each of `list_columns(case_set)` for `outcomes` of shape (runs, cases)."""
    behaviour = outcomes["behaviour"]
    counts = count_heights(
        behaviour == Behaviour.REACHED_TARGET, behaviour >= Behaviour.CROSSED_WALL, case_set
    )
    return {f"retest_{name}": count / len(outcomes) for name, count in counts.items()}


def read_cache(treatment_directory: Path, case_set: CaseSet = PAPER_CASES) -> dict[int, RetestResult]:
    """Return a treatment's stored results by replicate index. A missing or corrupt cache is empty."""
    columns = list_columns(case_set)
    try:
        text = (treatment_directory / CACHE_NAME).read_text(encoding="utf-8")
        # A last line without a newline is truncated, possibly in the middle of a number.
        return {
            int(row["replicate"]): RetestResult(row["key"], {name: float(row[name]) for name in columns})
            for row in csv.DictReader(text.split("\n")[:-1])
        }
    except OSError, ValueError, KeyError, TypeError, csv.Error:
        return {}


def write_cache(
    treatment_directory: Path, results: Mapping[int, RetestResult], case_set: CaseSet = PAPER_CASES
) -> None:
    """Store a treatment's `results`, given by replicate index."""
    columns = list_columns(case_set)
    rows = (
        [index, results[index].key, *(results[index].means[name] for name in columns)]
        for index in sorted(results)
    )
    write_table(treatment_directory / CACHE_NAME, ["replicate", "key", *columns], rows, {})
