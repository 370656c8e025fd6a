"""A synthetic study satisfies every claim. Each case then modifies it to violate known criteria."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from wallcross.paper.claim_tables import build_retest_claims, build_sensitivity
from wallcross.paper.claims import judge_claims
from wallcross.storage.digest import Digest
from wallcross.tasks.robot.counts import COUNT_COLUMNS

WIDTHS, BRAKING = (1.0, 0.75, 0.5, 0.25, 0.1), (1, 100, 500)


@pytest.fixture(scope="module")
def consistent_runs():
    runs = pd.DataFrame(product(WIDTHS, BRAKING, range(6)), columns=["width", "braking", "replicate"])
    narrow, step, index = runs.width < 0.5, runs.braking.rank(method="dense") - 1, runs.replicate
    crossed = runs.width.map(dict(zip(WIDTHS, (86, 86, 78, 64, 62), strict=True))) + index
    crossed -= 4 * step * (runs.width <= 0.5)
    unrelated = index.map(dict(enumerate([0, 4, 5, 3, 1, 2])))  # its rho with the index is -0.03
    return runs.assign(
        treatment=runs.width.astype(str) + "W-" + runs.braking.astype(str) + "B",
        generations=5000,
        crossed=crossed,
        high_crossed=crossed - 50,
        low_crossed=25,
        solved=40 + index,
        low_solved=15 + 5 * (narrow & (step == 2)) + index % 2,
        tiebreaks=1000 / runs.width + np.where(narrow, unrelated, index),
        tiebreaks_solved=10 * index,
        mean_diversity=6.5 + narrow * 0.3 * (1 + step) + 0.01 * unrelated,
        mean_diversity_euclidean=3.0,
    )


def get_verdict(runs, claim):
    return judge_claims(runs).set_index("claim").loc[claim, "verdict"]


def test_judge_claims_reproduces_every_claim_for_consistent_study(consistent_runs):
    claims = judge_claims(consistent_runs)
    assert list(claims) == ["claim", "statement", "measured", "verdict"]
    assert list(claims["claim"]) == list(range(1, 11))
    assert set(claims["verdict"]) == {"reproduced"}
    assert "Euclidean distance (partly)" in claims["measured"][9]
    assert (
        "+1.00 for tiebreaks among robots that solved every height, -1.00 for the rest"
        in claims["measured"][7]
    )


ALL = "replicate >= 0"
ONE = "treatment == '0.1W-500B'"
NARROW = "width < 0.5"
SMALL_DROP = (ALL, "high_crossed = (crossed - 9.9) / 2")
TIES_FOLLOW_BRAKING = ("width == 0.5", "tiebreaks = tiebreaks + braking / 10")
NARROW_TIES_MARK_SUCCESS = (NARROW, "tiebreaks = solved")
WIDE_TIES_MARK_FAILURE = ("width >= 0.5", "tiebreaks = 99 - solved")
DIVERSITY_MARKS_FAILURE = (ALL, "solved = -mean_diversity")
UNEQUAL_WIDE = ("width == 0.5", "mean_diversity = mean_diversity * 0.9")

VIOLATIONS = [
    (1, "reproduced", [(ONE, "low_crossed = 20"), (ALL, "high_crossed = (crossed - 10) / 2")]),
    (1, "partly", [(ONE, "low_crossed = 19.9")]),
    (1, "partly", [SMALL_DROP]),
    (1, "not_reproduced", [(ONE, "low_crossed = 19.9"), SMALL_DROP]),
    (2, "partly", [("width == 0.5", "crossed = 95")]),
    (2, "partly", [("width == 0.75", "crossed = crossed - 5")]),
    (
        2,
        "partly",
        [("width == 0.75", "crossed = 40 + 60 * (replicate % 2)")],
    ),  # too dispersed for equivalence
    (2, "not_reproduced", [("width == 0.75", "crossed = crossed + 5")]),
    (3, "partly", [("width == 0.25", "crossed = crossed + 14")]),
    (3, "not_reproduced", [(NARROW, "crossed = 100")]),
    (4, "partly", [("width == 0.1", "crossed = 60")]),
    (4, "not_reproduced", [(ALL, "crossed = braking / 10")]),
    (5, "not_reproduced", [(NARROW, "low_solved = 3")]),
    (5, "not_reproduced", [(ALL, "low_solved = 25")]),
    (6, "reproduced", [(ONE, "crossed = 55")]),
    (6, "not_reproduced", [(ONE, "crossed = 54.9")]),
    (7, "partly", [TIES_FOLLOW_BRAKING]),
    (7, "partly", [(ALL, "tiebreaks = 1000 * width + replicate")]),
    (7, "not_reproduced", [(ALL, "tiebreaks = 1000 * width - braking / 10")]),
    (8, "partly", [NARROW_TIES_MARK_SUCCESS]),
    (8, "partly", [WIDE_TIES_MARK_FAILURE]),
    (8, "not_reproduced", [NARROW_TIES_MARK_SUCCESS, WIDE_TIES_MARK_FAILURE]),
    (9, "partly", [UNEQUAL_WIDE]),
    (9, "partly", [(NARROW, "mean_diversity = mean_diversity - 3")]),
    (9, "partly", [(f"{NARROW} and braking == 1", "mean_diversity = 9")]),
    (9, "not_reproduced", [UNEQUAL_WIDE, (NARROW, "mean_diversity = 1 / braking")]),
    (10, "reproduced", [("replicate == 0 and width >= 0.5", "mean_diversity = 5")]),  # one run in ten
    (10, "partly", [("replicate == 0", "mean_diversity = 5")]),
    (10, "partly", [DIVERSITY_MARKS_FAILURE]),
    (10, "not_reproduced", [(ALL, "mean_diversity = mean_diversity / 100"), DIVERSITY_MARKS_FAILURE]),
]


def apply_changes(runs, changes):
    for rows, assignment in changes:
        runs = runs.mask(runs.eval(rows), runs.eval(assignment), axis=0)
    return runs


@pytest.mark.parametrize(("claim", "expected", "changes"), VIOLATIONS)
def test_judge_claims_detects_each_violated_criterion(consistent_runs, claim, expected, changes):
    floats = consistent_runs.astype({name: float for name in consistent_runs.select_dtypes("number")})
    assert get_verdict(apply_changes(floats, changes), claim) == expected


def test_judge_claims_corrects_p_values_within_a_claim(consistent_runs):
    # At each width rho is -0.52 and p is 0.025, which three tests raise to 0.076.
    runs = consistent_runs.assign(
        crossed=consistent_runs.replicate - 1.3 * consistent_runs.braking.rank(method="dense")
    )
    claim = judge_claims(runs).set_index("claim").loc[4]
    assert "rho -0.52 [-0.81, -0.04], p = 0.076" in claim["measured"]
    assert claim["verdict"] == "not_reproduced"


@pytest.mark.parametrize(
    ("row_filter", "untestable"),
    [
        ("width != 0.75", {2, 3, 5, 8, 9}),
        ("width != 0.1", {3, 4, 5, 8, 9}),
        ("braking < 500", {5, 8, 9}),
        ("braking == 500", {4, 7, 8, 9}),
        ("replicate < 5", {1, 6, 8, 10}),
        ("width == 1", {2, 3, 4, 5, 7, 8, 9}),
        ("replicate == 0", set(range(1, 11))),
    ],
)
def test_judge_claims_is_not_testable_without_named_treatments_and_six_runs(
    consistent_runs, row_filter, untestable
):
    claims = judge_claims(consistent_runs.query(row_filter))
    assert set(claims["claim"][claims["verdict"] == "not_testable"]) == untestable


def test_judge_claims_reports_values_without_verdict_for_few_replicates(consistent_runs):
    one, three = (
        judge_claims(consistent_runs[consistent_runs.replicate < n]).set_index("claim") for n in (1, 3)
    )
    assert one.measured[6].endswith(
        "has 1. Measured so far: The worst of 15 treatments (0.1W-500B) crosses 54.0 heights."
    )
    # A single replicate has no ranks within its treatment.
    assert "rho" not in one.measured[8] + one.measured[10]
    assert "rho" in three.measured[8] and "rho" in three.measured[10]
    assert set(three.verdict[[1, 6, 8, 10]]) == {"not_testable"}
    assert not three.measured[[1, 6, 8, 10]].str.contains("reproduced|partly").any()


def test_judge_claims_is_not_testable_for_short_studies_and_other_designs(consistent_runs):
    assert get_verdict(consistent_runs.assign(generations=2500), 1) == "reproduced"
    assert set(judge_claims(consistent_runs.assign(generations=2499))["verdict"]) == {"not_testable"}
    assert set(judge_claims(consistent_runs[["treatment"]], is_paper_design=False)["verdict"]) == {
        "not_testable"
    }


def test_retest_claims_marks_only_verdicts_that_the_retest_changes(consistent_runs):
    runs = consistent_runs.assign(**{f"retest_{name}": consistent_runs[name] for name in COUNT_COLUMNS})
    assert not build_retest_claims(runs)["changed"].any()
    # The worst treatment falls from 56.5 to 54.5 heights, and specialists lose their advantage.
    runs = runs.assign(retest_crossed=runs.crossed - 2, retest_low_solved=15)
    changed = build_retest_claims(runs).query("changed")
    assert changed[["claim", "verdict", "retest_verdict"]].to_numpy().tolist() == [
        [5, "reproduced", "not_reproduced"],
        [6, "reproduced", "not_reproduced"],
    ]
    assert "crosses 54.5 heights" in changed["measured"].iloc[1]


def test_sensitivity_recounts_and_evaluates_claims_for_each_cutoff(consistent_runs):
    digests = {}
    for run in consistent_runs.itertuples():
        # The 10 highest crossed walls end 0.75 from the target, and the next 3 at 0.95.
        limits = [run.solved, run.crossed - 10, run.crossed, run.crossed + 3]
        level = np.searchsorted(limits, np.arange(100), side="right")
        examples = {
            "fitness": 0.2 - np.take([0.2, 0.5, 0.75, 0.95, 1.5], level),
            "behaviour": 4 * (level == 0),
        }
        digests.setdefault(run.treatment, []).append(Digest({}, {}, {}, examples, ""))
    table = build_sensitivity(consistent_runs, digests)
    assert list(table["cutoff"][1:]) == [0.7, 0.8, 0.9, 1.0]
    assert list(table["1.0W"]) == [88.5, 78.5, 88.5, 88.5, 91.5]
    assert list(table["mean"] - consistent_runs.crossed.mean()) == pytest.approx([0, -10, 0, 0, 3])
    assert list(table["claim_6"]) == ["reproduced", "not_reproduced", *["reproduced"] * 3]
    assert list(table["changed_claims"]) == ["", "6", "", "", ""]
