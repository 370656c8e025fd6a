"""Fill a pyribs archive with diverse gaits, using MAP-Elites. It needs `pip install ribs`.

The objective is the fitness on one wall. The two measures are the fractions of steps in which the front
feet and the rear feet are in contact.
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from ribs.archives import GridArchive
from ribs.emitters import IsoLineEmitter
from ribs.schedulers import Scheduler

import wallcross

HEIGHT = 20
BATCH_SIZE = 128  # many genomes per call keep the engine's SIMD lanes and cores busy
FRONT_LEGS, REAR_LEGS = [0, 3], [1, 2]


def evaluate_gaits(genomes: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the objectives, of shape (genomes,), and the measures, of shape (genomes, 2)."""
    outcomes = wallcross.evaluate(genomes, HEIGHT, foot_contact=True)[:, 0]
    contact = outcomes["foot_contact"]
    measures = np.column_stack([contact[:, legs].mean(axis=1) for legs in (FRONT_LEGS, REAR_LEGS)])
    return outcomes["fitness"], measures


def fill_archive(iteration_count: int, seed: int) -> GridArchive:
    """Return the archive after `iteration_count` batches. The first batch is uniformly random."""
    archive = GridArchive(solution_dim=wallcross.GENES, dims=[20, 20], ranges=[(0, 1), (0, 1)], seed=seed)
    initial_genomes = np.random.default_rng(seed).uniform(-1, 1, (BATCH_SIZE, wallcross.GENES))
    emitter = IsoLineEmitter(
        archive, initial_solutions=initial_genomes, iso_sigma=0.1, batch_size=BATCH_SIZE, seed=seed
    )
    scheduler = Scheduler(archive, [emitter])
    for _ in range(iteration_count):
        scheduler.tell(*evaluate_gaits(scheduler.ask()))
    return archive


def main() -> None:
    """Fill an archive, and write its elites in descending order of fitness."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the genome file to write")
    parser.add_argument("--iterations", type=int, default=200, help="number of batches (default: 200)")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.iterations < 1:
        parser.error(f"--iterations must be at least 1; got {arguments.iterations}")

    archive = fill_archive(arguments.iterations, arguments.seed)
    elites = archive.data(["solution", "objective"])
    wallcross.write_genomes(arguments.output, elites["solution"][np.argsort(-elites["objective"])])
    print(f"{len(archive)} of {archive.cells} cells filled; best fitness {archive.stats.obj_max:.3f}")


if __name__ == "__main__":
    main()
