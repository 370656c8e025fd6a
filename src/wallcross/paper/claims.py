"""The verdict on each of the paper's claims."""

from collections.abc import Callable, Sequence

import pandas as pd

from wallcross.analysis.design import Design
from wallcross.paper import claim_rules as rules
from wallcross.paper.claim_rules import ClaimResult, NotTestableError

MIN_GENERATIONS = 2500

type _Rule = Callable[[pd.DataFrame], ClaimResult]


def _apply_to_both_diversities(rule: Callable[[pd.DataFrame, str], ClaimResult]) -> _Rule:
    """Return a rule whose verdict is that of Eq. 3, and whose text adds the Euclidean measure's outcome."""

    def evaluate_claim(runs: pd.DataFrame) -> ClaimResult:
        primary, euclidean = rule(runs, "mean_diversity"), rule(runs, "mean_diversity_euclidean")
        verdict = _get_verdict(euclidean.criteria).replace("_", " ")
        outcome = "" if euclidean.not_testable_reason else f" ({verdict})"
        return primary._replace(
            measured=f"By Eq. 3: {primary.measured} By Euclidean distance{outcome}: {euclidean.measured}"
        )

    return evaluate_claim


_CLAIMS: list[tuple[str, _Rule]] = [
    ("Every treatment copes with low walls, and does worse above height 50.", rules.evaluate_low_walls),
    ("Width 1.0 generalises best, and width 0.75 cannot be told from it.", rules.evaluate_widest_windows),
    ("Widths 0.25 and 0.1 each do worse than 1.0, 0.75 and 0.5.", rules.evaluate_narrow_windows),
    ("At widths up to 0.5, robots cross fewer walls as braking lengthens.", rules.evaluate_braking),
    (
        "Narrow windows with long braking solve more low walls than widths 1.0 and 0.75.",
        rules.evaluate_specialists,
    ),
    ("The worst treatments still cross about 60 heights.", rules.evaluate_worst_treatment),
    ("Narrower windows give more tiebreaks, whatever the braking.", rules.evaluate_tiebreaks_by_width),
    (
        "Replicates with more tiebreaks solve more heights, unless the window is narrow and braking long.",
        rules.evaluate_tiebreaks_by_success,
    ),
    (
        "Widths from 0.5 up are equally diverse; narrow ones are more so, especially with long braking.",
        _apply_to_both_diversities(rules.evaluate_diversity_by_width),
    ),
    (
        "Diversity is between 6 and 8, and is unrelated to heights solved.",
        _apply_to_both_diversities(rules.evaluate_diversity_range),
    ),
]


def matches_paper_design(design: Design) -> bool:
    """Return whether the treatments are widths x braking on the robot, under the paper's selector."""
    return design.is_grid and "selector" not in design.non_default_settings


def judge_claims(
    replicates: pd.DataFrame, *, is_paper_design: bool = True, changed_settings: Sequence[str] = ()
) -> pd.DataFrame:
    """Apply the rule of each claim.

    Args:
        replicates: The rows of `replicates.csv`.
        is_paper_design: The result of `matches_paper_design`. If false, no claim is testable.
        changed_settings: The settings in which the model differs from the paper's. If there are any, no claim
            is testable.

    Returns:
        `claims.csv`: one row per claim, with the columns `claim`, `statement`, `measured` and `verdict`.
    """
    rows = []
    for claim, (statement, rule) in enumerate(_CLAIMS, 1):
        try:
            _validate_study(replicates, is_paper_design, changed_settings)
            measured, criteria, not_testable_reason = rule(replicates)
            if not_testable_reason:
                raise NotTestableError(f"{not_testable_reason} Measured so far: {measured}")
            rows.append((claim, statement, _describe_failures(criteria) + measured, _get_verdict(criteria)))
        except NotTestableError as error:
            rows.append((claim, statement, str(error), "not_testable"))
    return pd.DataFrame(rows, columns=["claim", "statement", "measured", "verdict"])


def _validate_study(replicates: pd.DataFrame, is_paper_design: bool, changed_settings: Sequence[str]) -> None:
    if changed_settings:
        raise NotTestableError(f"The experiment differs from the paper's in {', '.join(changed_settings)}.")
    if not is_paper_design:
        raise NotTestableError(
            "The treatments are not the paper's widths and braking intervals, under its selector."
        )
    generations = replicates["generations"].min()
    if generations < MIN_GENERATIONS:
        raise NotTestableError(f"Needs {MIN_GENERATIONS:,} generations, and the study has {generations:,}.")


def _describe_failures(criteria: list[bool]) -> str:
    if _get_verdict(criteria) != "partly":
        return ""
    *leading, last = (str(index) for index, holds in enumerate(criteria, 1) if not holds)
    subject = f"criteria {', '.join(leading)} and {last} do" if leading else f"criterion {last} does"
    return f"Of the {len(criteria)} criteria, {subject} not hold. "


def _get_verdict(criteria: list[bool]) -> str:
    return "reproduced" if all(criteria) else "partly" if any(criteria) else "not_reproduced"
