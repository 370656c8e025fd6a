from functools import partial

import numpy as np
import pytest
from greenlet import greenlet

from wallcross import selection
from wallcross.selection.options import NO_TIEBREAK, SOLVED_TIEBREAK, TIEBREAK, LexicaseOptions
from wallcross.selection.recording import record_selections
from wallcross.selection.variants import select

# Rows 0 and 1 solve both cases, rows 2 and 3 tie without solving them, and row 4 is worst.
SCORES = np.array([[0, 0], [0, 0], [0, -1], [0, -1], [-1, -1.0]])
select_pooled = partial(selection.pooled_lexicase, pool_size=2)


def create_rng():
    return np.random.default_rng(0)


def create_fitness():
    return selection.LazyFitness(lambda rows, cases: SCORES[rows, cases], SCORES.shape)


def select_directly():
    expected = select(SCORES, 60, LexicaseOptions(fuzz=0.1, pool_size=2), rng=create_rng(), goal=0)
    assert set(expected.tiebreak_kinds) == {NO_TIEBREAK, TIEBREAK, SOLVED_TIEBREAK}
    return expected


@pytest.mark.parametrize(
    "derive", [lambda lazy: lazy, lambda lazy: lazy.fetch(), lambda lazy: lazy.fetch() >= 0]
)
def test_recorder_matches_direct_selection_for_lazy_and_derived_matrices(derive):
    fitness, expected = create_fitness(), select_directly()
    with record_selections(fitness, goal=0) as recorder:
        parents = select_pooled(derive(fitness), 60, rng=create_rng())
    assert parents.tolist() == expected.parents.tolist()
    assert recorder.get_tiebreak_kinds(parents).tolist() == expected.tiebreak_kinds.tolist()


def test_recorder_combines_calls_whose_results_are_concatenated_and_shuffled():
    fitness, expected = create_fitness(), select_directly()
    with record_selections(fitness, goal=0) as recorder:
        first = select_pooled(fitness, 60, rng=create_rng())
        second = selection.tournament(fitness, 10, rng=create_rng())
    tiebreak_kinds = recorder.get_tiebreak_kinds(create_rng().permutation([*first, *second]))
    assert sorted(tiebreak_kinds) == sorted([*expected.tiebreak_kinds, *[NO_TIEBREAK] * 10])


@pytest.mark.parametrize("selector", [selection.random_selection, selection.fitness_sharing, selection.nsga2])
def test_recorder_reports_no_tiebreaks_for_baselines(selector):
    with record_selections(fitness := create_fitness()) as recorder:
        parents = selector(fitness, 3, rng=create_rng())
    assert recorder.get_tiebreak_kinds(parents).tolist() == [NO_TIEBREAK] * 3


def test_recorder_returns_none_when_selector_modifies_parents_in_place():
    with record_selections(fitness := create_fitness()) as recorder:
        parents = select_pooled(fitness, 60, rng=create_rng())
        parents[0] = 4
    assert recorder.get_tiebreak_kinds(parents) is None


def test_recorder_returns_none_when_unevaluated_scores_decide_tiebreak_kind():
    with record_selections(fitness := create_fitness(), goal=0) as recorder:
        parents = selection.lexicase(fitness.fetch(cases=slice(1)), 10, rng=create_rng())
    assert recorder.get_tiebreak_kinds(parents) is None


def test_recorder_ignores_selections_of_other_greenlets_and_after_block():
    with record_selections(fitness := create_fitness()) as recorder:
        parents = greenlet(lambda: select_pooled(fitness, 60, rng=create_rng())).switch()
    select_pooled(fitness, 60, rng=create_rng())
    assert recorder.get_tiebreak_kinds(parents) is None
