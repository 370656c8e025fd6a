"""One lexicase event over a stream of pass/fail cases, for scores that are cheapest in blocks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from wallcross.errors import WallcrossError
from wallcross.selection.matrix import IndexArray, validate_count, validate_request
lazy from wallcross.selection.kernels.compilation import compile_filter_on_block

_MAX_BLOCK_GROWTH = 32  # bounds the memory of one call of `evaluate`
_MAX_SHARED_FAILURES = 8


class StreamedSelection(NamedTuple):
    """The result of `streaming_lexicase`.

    Attributes:
        parent: The selected individual.
        cases_used: Number of cases that confirmed `parent`. It was evaluated on up to one block more.
    """

    parent: int
    cases_used: int


def streaming_lexicase(
    evaluate: Callable[[IndexArray, IndexArray], ArrayLike],
    shape: tuple[int, int],
    *,
    block_size: int = 32,
    stop_if_all_fail: bool = False,
    rng: Generator,
) -> StreamedSelection:
    """Select one parent from a small population by lexicase selection, evaluating blocks of shuffled cases.

    An unevaluated case counts as passed. The leader, which would win under that assumption, is evaluated on
    its next block, and the others only on the cases that it fails. An evaluation can only lower a rank, so a
    leader that has been evaluated on every applied case also wins on the full matrix.

    Args:
        evaluate: Called as `evaluate(individuals, cases)`. Returns whether each individual passes each
            case, as Booleans of shape (len(individuals), len(cases)).
        shape: The number of individuals and the number of cases.
        block_size: Cases in the first block. Blocks double, up to 32 times this size. It changes no parent.
        stop_if_all_fail: If true, a case that the whole pool fails ends the event. Otherwise it is skipped.
        rng: The source of randomness.

    Raises:
        WallcrossError: An argument or a result of `evaluate` has an invalid shape, type or value.
    """
    validate_request(1, rng)
    # The first survivor in this order wins a tie, so the others need not be evaluated to break it.
    pool = rng.permutation(validate_count("individuals", shape[0], 1))
    cases = rng.permutation(validate_count("cases", shape[1], 1))
    max_block_size = _MAX_BLOCK_GROWTH * validate_count("block_size", block_size, 1)
    if len(pool) == 1:
        return StreamedSelection(0, 0)

    # If the event stops, the leader's first failure decides its rank. The next few only rank the others.
    failure_limit = _MAX_SHARED_FAILURES if stop_if_all_fail else None
    evaluated_counts = [0] * len(pool)  # each individual's evaluated prefix of `cases`
    failures: dict[int, NDArray[np.bool_]] = {}  # the pool's results, by the index in `cases` of a failure
    leader, required_count = 0, len(cases)
    while (start := evaluated_counts[leader]) < required_count:
        # A power of two limits the distinct block lengths, for each of which PyTorch prepares its kernels.
        length = min(start + block_size, max_block_size, 2 ** (required_count - start - 1).bit_length())
        evaluated_counts[leader] = stop = start + length
        passes = _evaluate_block(evaluate, pool[leader : leader + 1], cases[start:stop])
        offsets = np.flatnonzero(~passes)[:failure_limit].tolist()
        if new_indices := [start + offset for offset in offsets if start + offset not in failures]:
            is_rival = np.arange(len(pool)) != leader
            passes = np.zeros((len(new_indices), len(pool)), np.bool_)
            passes[:, is_rival] = _evaluate_block(evaluate, pool[is_rival], cases[new_indices])
            failures.update(zip(new_indices, passes, strict=True))
            indices = sorted(failures)
            survivors, case_count, has_ended = _filter([failures[i] for i in indices], stop_if_all_fail)
            leader, required_count = survivors[0], indices[case_count - 1] + 1 if has_ended else len(cases)
    return StreamedSelection(int(pool[leader]), required_count)


def _evaluate_block(
    evaluate: Callable[..., ArrayLike], individuals: IndexArray, cases: IndexArray
) -> NDArray[np.bool_]:
    """Return the validated result of `evaluate`, transposed to shape (cases, individuals)."""
    passes = np.asarray(evaluate(individuals.copy(), cases.copy()))
    if passes.shape != (len(individuals), len(cases)) or passes.dtype != np.bool_:
        raise WallcrossError(
            f"evaluate must return Booleans of shape {(len(individuals), len(cases))}; "
            f"got dtype {passes.dtype} and shape {passes.shape}."
        )
    return passes.T


def _filter(passes: ArrayLike, stop_if_all_fail: bool) -> tuple[list[int], int, bool]:
    """Return the sorted survivors, the number of cases applied, and whether the event has ended."""
    scores = np.ascontiguousarray(passes, np.float64)
    pool = np.arange(scores.shape[1], dtype=np.uint32)
    pool_size, case_count, has_stopped = compile_filter_on_block()(scores, pool, bool(stop_if_all_fail))
    return sorted(pool[:pool_size].tolist()), case_count, has_stopped or pool_size == 1
