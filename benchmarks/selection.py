"""Benchmarks of wallcross.selection against DEAP and the `lexicase` package, one parent per individual."""

import argparse
import tracemalloc
from collections.abc import Callable
from functools import partial
from time import process_time
from types import SimpleNamespace

import lexicase as lexicase_package
import numpy as np
from deap import tools as deap

from wallcross import selection

SIZES = ((100, 20), (1000, 200), (10_000, 1000))
REQUIRED_SPEEDUP = 10
EPSILON = 0.1
MIN_TIMING_SECONDS = 0.05  # the minimum duration of a timing

SelectFunction = Callable[[int], object]  # takes the number of parents to select


def create_matrices(shape: tuple[int, int], rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Return fitness matrices of `shape` (individuals, cases), by distribution name."""
    individual_count, case_count = shape
    originals = rng.integers(10, size=(individual_count // 20, case_count)).astype(float)
    return {
        "pass/fail": (rng.random(shape) < rng.random(case_count)).astype(float),  # cases from easy to hard
        "continuous": rng.random(shape),
        "duplicates": originals[rng.integers(len(originals), size=individual_count)],
    }


def create_select_functions(
    matrix: np.ndarray, rng: np.random.Generator
) -> dict[str, dict[str, SelectFunction]]:
    """Return selection functions on `matrix`, by variant and then by library."""
    # DEAP's Fitness recomputes `values` on every access, so plain attributes are its fastest case.
    weights = (1.0,) * matrix.shape[1]
    deap_population = [
        SimpleNamespace(fitness=SimpleNamespace(values=row, weights=weights)) for row in matrix.tolist()
    ]
    epsilon_lexicase = partial(selection.epsilon_lexicase, matrix, rng=rng)
    return {
        "plain": {
            "wallcross": partial(selection.lexicase, matrix, rng=rng),
            "DEAP": partial(deap.selLexicase, deap_population),
            "lexicase": partial(lexicase_package.lexicase_selection, matrix, seed=0),
        },
        f"semi-dynamic, {EPSILON}": {
            "wallcross": partial(epsilon_lexicase, epsilon=EPSILON),
            "DEAP": partial(deap.selEpsilonLexicase, deap_population, epsilon=EPSILON),
            "lexicase": partial(lexicase_package.epsilon_lexicase_selection, matrix, epsilon=EPSILON, seed=0),
        },
        "semi-dynamic, MAD": {
            "wallcross": epsilon_lexicase,
            "lexicase": partial(lexicase_package.epsilon_lexicase_selection, matrix, seed=0),
        },
        "dynamic, MAD": {
            "wallcross": partial(epsilon_lexicase, variant="dynamic"),
            "DEAP": partial(deap.selAutomaticEpsilonLexicase, deap_population),
        },
    }


def time_selection(select: SelectFunction, parent_count: int) -> float:
    """Return the minimum CPU seconds of at least two calls."""
    durations: list[float] = []
    while len(durations) < 2 or sum(durations) < MIN_TIMING_SECONDS:
        start_time = process_time()
        select(parent_count)
        durations.append(process_time() - start_time)
    return min(durations)


def time_baseline(select: SelectFunction, parent_count: int) -> float:
    """Return CPU seconds, extrapolated from fewer parents if slow. The fixed cost of a call is not scaled."""
    single_parent_seconds, timed_count = time_selection(select, 1), 1
    while True:
        timed_count = min(parent_count, 8 * timed_count)
        extra_seconds = time_selection(select, timed_count) - single_parent_seconds
        if timed_count == parent_count or extra_seconds > max(MIN_TIMING_SECONDS, single_parent_seconds / 2):
            return single_parent_seconds + extra_seconds * (parent_count - 1) / (timed_count - 1)


def measure_peak_memory(select: SelectFunction, parent_count: int) -> int:
    """Return the peak bytes that one call allocates."""
    tracemalloc.start()
    select(parent_count)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def main(sizes: tuple[tuple[int, int], ...] = SIZES) -> None:
    """Print a table with a row for each of `sizes` (individuals, cases), distribution and variant."""
    rng = np.random.default_rng(0)
    print(f"Selection, in CPU time. The target is {REQUIRED_SPEEDUP} times the faster peer.\n")
    print("| Size | Scores | Variant | wallcross, ms | Faster peer, ms | Times faster | Memory / matrix |")
    print("|---|---|---|---|---|---|---|")
    for individual_count, case_count in sizes:
        for distribution, matrix in create_matrices((individual_count, case_count), rng).items():
            for variant, functions in create_select_functions(matrix, rng).items():
                select = functions.pop("wallcross")
                select(1)  # loads the compiled filter
                wallcross_seconds = time_selection(select, individual_count)
                memory_ratio = measure_peak_memory(select, individual_count) / matrix.nbytes
                baseline_seconds, baseline_name = min(
                    (time_baseline(function, individual_count), name) for name, function in functions.items()
                )
                speedup = baseline_seconds / wallcross_seconds
                verdict = "" if speedup >= REQUIRED_SPEEDUP else " MISSED"
                print(
                    f"| {individual_count:,} x {case_count:,} | {distribution} | {variant} "
                    f"| {wallcross_seconds * 1e3:.3g} | {baseline_seconds * 1e3:,.1f} ({baseline_name}) "
                    f"| {speedup:,.1f}{verdict} | {memory_ratio:.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="omit the largest size")
    main(SIZES[:-1] if parser.parse_args().quick else SIZES)
