"""The claims' verdicts, and how they change under the retest and under other definitions of "crossed"."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from wallcross.analysis.tables import StudyTables
from wallcross.paper.claims import judge_claims, matches_paper_design
from wallcross.pipeline.digests import load_digests
from wallcross.robot.outcome import Behaviour
from wallcross.robot.terrain import TARGET_RADIUS
from wallcross.storage.digest import Digest, Digests
from wallcross.tasks.robot.analysis import list_changed_settings
from wallcross.tasks.robot.counts import COUNT_COLUMNS, count_heights

# Distances from the torso to the target, in metres. The wall's centre is at 1.0.
DISTANCE_CUTOFFS = (0.7, 0.8, 0.9, 1.0)


def write_claim_tables(tables: StudyTables) -> None:
    """Write `claims.csv`, and `retest_claims.csv` and `sensitivity.csv` if the study has them.

    Args:
        tables: The tables of a robot study, of which `replicates.csv` has been written.

    Raises:
        WallcrossError: If a digest is missing, corrupt or not of this study.
    """
    design, replicates = tables.design, tables.replicates
    is_paper_design = matches_paper_design(design)
    scope: dict[str, Any] = {
        "is_paper_design": is_paper_design,
        "changed_settings": list_changed_settings(design),
    }
    tables.write("claims", judge_claims(replicates, **scope))
    if "retest_claims" in design.tables:
        tables.write("retest_claims", build_retest_claims(replicates, **scope))
    if "sensitivity" in design.tables:
        digests = load_digests(tables.directory, design)
        tables.write("sensitivity", build_sensitivity(replicates, digests, is_paper_design=is_paper_design))


def build_retest_claims(
    replicates: pd.DataFrame, *, is_paper_design: bool = True, changed_settings: Sequence[str] = ()
) -> pd.DataFrame:
    """Apply the claims' rules to the retested counts in place of the reported ones.

    Args:
        replicates: The rows of `replicates.csv`, with its retest columns.
        is_paper_design: As for `judge_claims`.
        changed_settings: As for `judge_claims`.

    Returns:
        One row per claim, with both verdicts, whether they differ, and what the rule measured on the retest.
    """
    retested_counts = {name: replicates[f"retest_{name}"] for name in COUNT_COLUMNS if name in replicates}
    claims, retested_claims = (
        judge_claims(runs, is_paper_design=is_paper_design, changed_settings=changed_settings)
        for runs in (replicates, replicates.assign(**retested_counts))
    )
    return claims[["claim", "verdict"]].assign(
        retest_verdict=retested_claims["verdict"],
        changed=retested_claims["verdict"] != claims["verdict"],
        measured=retested_claims["measured"],
    )


def build_sensitivity(
    replicates: pd.DataFrame, digests: Digests, *, is_paper_design: bool = True
) -> pd.DataFrame:
    """Compute the mean heights crossed and the verdicts under each definition of "crossed".

    Args:
        replicates: The rows of `replicates.csv` of a study of widths x braking.
        digests: The digests behind those rows.
        is_paper_design: As for `judge_claims`.

    Returns:
        One row for the project's definition, then one for each of `DISTANCE_CUTOFFS`.
    """
    ordered_digests = [digests[run.treatment][run.replicate] for run in replicates.itertuples()]
    definitions: list[tuple[str, float | None, pd.DataFrame]] = [("behaviour", None, replicates)]
    for cutoff in DISTANCE_CUTOFFS:
        counts = pd.DataFrame([_count_within(digest, cutoff) for digest in ordered_digests], replicates.index)
        definitions.append(("distance", cutoff, replicates.assign(**counts.filter(like="crossed"))))

    rows: list[dict[str, Any]] = []
    for definition, row_cutoff, runs in definitions:
        row = {"definition": definition, "cutoff": row_cutoff, "mean": runs["crossed"].mean()}
        row |= {
            f"{width}W": mean for width, mean in runs.groupby("width", sort=False)["crossed"].mean().items()
        }
        verdicts = judge_claims(runs, is_paper_design=is_paper_design).set_index("claim")["verdict"]
        row |= {f"claim_{claim}": verdict for claim, verdict in verdicts.items()}
        baseline = rows[0] if rows else row
        changed_claims = (
            claim for claim, verdict in verdicts.items() if verdict != baseline[f"claim_{claim}"]
        )
        rows.append(row | {"changed_claims": ", ".join(map(str, changed_claims))})
    return pd.DataFrame(rows)


def _count_within(digest: Digest, cutoff: float) -> dict[str, int]:
    """Return the best individual's counts, where crossing means ending within `cutoff` of the target."""
    distances = TARGET_RADIUS - digest.examples["fitness"]  # TARGET_RADIUS for an episode that reached it
    return count_heights(digest.examples["behaviour"] == Behaviour.REACHED_TARGET, distances <= cutoff)
