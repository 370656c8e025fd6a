"""Crossover and mutation operators.

Each takes genomes of shape (individuals, genes) and returns a new array of that shape.
"""

import numpy as np
from numpy.random import Generator

from wallcross.evolution.interfaces import Genomes

# On some CPUs np.power is vectorized and rounds differently. np.float_power always calls the C library.
_power = np.float_power


def one_point_crossover(mothers: Genomes, fathers: Genomes, rate: float, rng: Generator) -> Genomes:
    """Join the genes of `mothers[k]` before a random cut point to those of `fathers[k]` from it onward.

    Args:
        mothers: First parents.
        fathers: Second parents.
        rate: Probability that a child is recombined. Otherwise it is a copy of its first parent.
        rng: Source of random numbers.
    """
    child_count, gene_count = mothers.shape
    cut_points = np.where(
        rng.random(child_count) < rate, rng.integers(gene_count, size=child_count), gene_count
    )
    return np.where(np.arange(gene_count) < cut_points[:, None], mothers, fathers)


def gaussian_mutation(genomes: Genomes, rate: float, sigma: float, rng: Generator) -> Genomes:
    """Add normal noise to each gene with probability `rate`.

    Args:
        genomes: Floating-point genomes.
        rate: Per-gene mutation probability.
        sigma: Standard deviation of the noise.
        rng: Source of random numbers.
    """
    mutants = genomes.copy()
    flat_indices = np.flatnonzero(rng.random(genomes.shape) < rate)
    # The tail of NumPy's normal uses the C library's log1p, whose last bit varies with the CPU.
    noise = rng.standard_normal(len(flat_indices)).astype(np.float32).astype(np.float64)
    mutants.reshape(-1)[flat_indices] += sigma * noise
    return mutants


def bit_flip_mutation(genomes: Genomes, rate: float, rng: Generator) -> Genomes:
    """Negate each gene of the Boolean `genomes` with probability `rate`."""
    return np.not_equal(genomes, rng.random(genomes.shape) < rate)


def simulated_binary_crossover(
    mothers: Genomes, fathers: Genomes, rate: float, index: float, rng: Generator
) -> Genomes:
    """Apply Deb and Agrawal's bounded simulated binary crossover to each gene with probability 0.5.

    Args:
        mothers: First parents, with genes in [0, 1].
        fathers: Second parents, with genes in [0, 1].
        rate: Probability that a child is recombined. Otherwise it is a copy of its first parent.
        index: Distribution index. A higher value keeps children closer to their parents.
        rng: Source of random numbers.
    """
    is_crossed = (rng.random((len(mothers), 1)) < rate) & (rng.random(mothers.shape) < 0.5)
    is_crossed &= np.abs(mothers - fathers) > 1e-14
    lower, upper = np.minimum(mothers, fathers)[is_crossed], np.maximum(mothers, fathers)[is_crossed]
    uniform, direction = rng.random((2, len(lower)))
    is_upward = direction < 0.5
    distance_to_bound = np.where(is_upward, 1 - upper, lower)
    quantile = uniform * (2 - _power(1 + 2 * distance_to_bound / (upper - lower), -(index + 1)))
    beta = _power(np.where(quantile <= 1, quantile, 1 / (2 - quantile)), 1 / (index + 1))
    children = mothers.copy()
    children[is_crossed] = np.clip(
        (lower + upper + np.where(is_upward, beta, -beta) * (upper - lower)) / 2, 0, 1
    )
    return children


def polynomial_mutation(genomes: Genomes, rate: float, index: float, rng: Generator) -> Genomes:
    """Apply Deb's bounded polynomial mutation.

    Args:
        genomes: Genomes with genes in [0, 1].
        rate: Per-gene mutation probability.
        index: Distribution index. A higher value makes smaller changes.
        rng: Source of random numbers.
    """
    is_mutated = rng.random(genomes.shape) < rate
    genes = genomes[is_mutated]
    uniform, direction = rng.random((2, len(genes)))
    is_upward = direction < 0.5
    distance_from_opposite_bound = np.where(is_upward, genes, 1 - genes)
    delta = 1 - _power(
        uniform + (1 - uniform) * _power(distance_from_opposite_bound, index + 1), 1 / (index + 1)
    )
    mutants = genomes.copy()
    mutants[is_mutated] = np.clip(genes + np.where(is_upward, delta, -delta), 0, 1)
    return mutants
