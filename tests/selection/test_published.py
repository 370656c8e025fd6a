"""Against La Cava, Helmuth, Spector and Moore (Evolutionary Computation 27(3), 2019), and against DEAP."""

import random
from fractions import Fraction
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from deap import tools as deap

from wallcross import selection

DISCRETE = -np.array([[2, 2, 4, 2], [1, 2, 4, 3], [2, 2, 3, 4], [0, 2, 5, 5], [0, 3, 5, 2]])
# The paper's errors times ten: its decimals lie exactly on the thresholds.
GRADED = -np.array(
    [
        [0, 11, 22, 30, 50],
        [1, 12, 20, 20, 60],
        [2, 10, 21, 10, 70],
        [10, 21, 2, 0, 80],
        [11, 22, 0, 40, 40],
        [12, 20, 1, 50, 30],
        [20, 1, 12, 60, 20],
        [21, 2, 10, 70, 10],
        [22, 0, 11, 80, 0],
    ]
)
SAMPLE_COUNT = 40_000


def assert_frequencies_match(probabilities, parents):
    """Allow 4.5 standard errors, and so no deviation where the probability is 0."""
    frequencies = np.bincount(parents, minlength=len(probabilities)) / len(parents)
    assert np.all(
        np.abs(frequencies - probabilities)
        <= 4.5 * np.sqrt(probabilities * (1 - probabilities) / len(parents))
    )


def parse_fractions(text):
    return np.array([float(Fraction(word)) for word in text.split()])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("fitness", "published"), [(DISCRETE, "1/4 0 1/3 5/24 5/24"), (GRADED, "1/5 0 0 1/5 1/5 0 0 0 2/5")]
)
@pytest.mark.parametrize("selector", [selection.lexicase, selection.fast_lexicase])
def test_lexicase_matches_published_probabilities(fitness, published, selector, rng):
    assert np.array_equal(selection.lexicase_probabilities(fitness), parse_fractions(published))
    assert_frequencies_match(parse_fractions(published), selector(fitness, SAMPLE_COUNT, rng=rng))


@pytest.mark.parametrize(
    ("variant", "published"),
    [
        ("static", "0 3/20 3/20 3/10 0 0 2/15 2/15 2/15"),
        ("semi-dynamic", "1/15 7/60 7/60 1/5 1/20 1/20 2/15 2/15 2/15"),
        ("dynamic", "1/30 1/5 7/60 1/6 1/20 1/30 2/15 13/60 1/20"),
    ],
)
def test_epsilon_lexicase_matches_published_probabilities(variant, published, rng):
    exact = selection.lexicase_probabilities(GRADED, variant=variant, epsilon=None)
    assert np.array_equal(exact, parse_fractions(published))
    assert_frequencies_match(
        exact, selection.epsilon_lexicase(GRADED, SAMPLE_COUNT, variant=variant, rng=rng)
    )


def test_tournament_matches_published_probabilities(rng):
    published = parse_fractions("0.28 0.28 0.12 0.04 0.28")
    assert np.array_equal(selection.tournament_probabilities(DISCRETE, size=2), published)
    assert_frequencies_match(published, selection.tournament(DISCRETE, SAMPLE_COUNT, size=2, rng=rng))


@pytest.mark.parametrize(
    ("deap_selector", "options"),
    [
        (deap.selLexicase, {}),
        (partial(deap.selEpsilonLexicase, epsilon=0.2), {"epsilon": 0.2}),
        (deap.selAutomaticEpsilonLexicase, {"variant": "dynamic", "epsilon": None}),
    ],
)
def test_exact_probabilities_match_deap_frequencies(deap_selector, options, rng):
    fitness = rng.integers(8, size=(12, 5)) / 10  # tenths, so that rounding decides some thresholds
    individuals = [
        SimpleNamespace(index=index, fitness=SimpleNamespace(values=row, weights=[1.0] * 5))
        for index, row in enumerate(fitness.tolist())
    ]
    probabilities = selection.lexicase_probabilities(fitness, **options)
    random.seed(0)
    assert_frequencies_match(
        probabilities, [individual.index for individual in deap_selector(individuals, 4000)]
    )
    assert_frequencies_match(
        probabilities, selection.epsilon_lexicase(fitness, SAMPLE_COUNT, **{"epsilon": 0, **options}, rng=rng)
    )


def test_pooled_lexicase_matches_analytic_probabilities(rng):
    # In pairs: 0 and 1 tie within 10%, as do 1 and 2, but 0 beats 2. All beat 3.
    fitness = [[-1.0], [-1.08], [-1.16], [-2.0]]
    expected = parse_fractions("5/12 4/12 3/12 0")
    assert np.array_equal(selection.lexicase_probabilities(fitness, pool_size=2, fuzz=0.1), expected)
    assert_frequencies_match(expected, selection.pooled_lexicase(fitness, SAMPLE_COUNT, pool_size=2, rng=rng))


def test_pooled_lexicase_samples_pools_uniformly(rng):
    probabilities = selection.lexicase_probabilities(GRADED, pool_size=5, fuzz=0.1)
    assert_frequencies_match(probabilities, selection.pooled_lexicase(GRADED, SAMPLE_COUNT, rng=rng))


def test_fast_lexicase_shuffles_cases_by_weight(rng):
    # Each specialist wins when its case comes first.
    assert_frequencies_match(
        parse_fractions("1/8 2/8 5/8"),
        selection.fast_lexicase(np.eye(3), SAMPLE_COUNT, weights=[1, 2, 5], rng=rng),
    )
    probabilities = selection.lexicase_probabilities(DISCRETE, weights=[1, 9, 3, 2])
    assert_frequencies_match(
        probabilities, selection.fast_lexicase(DISCRETE, SAMPLE_COUNT, weights=[1, 9, 3, 2], rng=rng)
    )


def test_behavioural_lexicase_skips_absent_behaviours(rng):
    shown = [[1, 0, 0, 0], [0, 1, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]]
    assert_frequencies_match(
        parse_fractions("1/3 2/3 0 0"), selection.behavioural_lexicase(shown, SAMPLE_COUNT, rng=rng)
    )


def test_random_selection_is_uniform(rng):
    assert_frequencies_match(np.full(5, 0.2), selection.random_selection(DISCRETE, SAMPLE_COUNT, rng=rng))
