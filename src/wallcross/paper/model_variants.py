"""Compare each model variant (a `reading` in the tables) with the paper's treatment that it modifies."""

import pandas as pd

from wallcross.analysis.comparisons import EFFECT_COLUMNS, compare_pairs, describe_groups
from wallcross.analysis.design import find_varying_settings
from wallcross.analysis.summary import build_replicate_rows
from wallcross.analysis.tables import StudyTables
from wallcross.config.treatments import format_window_name
from wallcross.errors import WallcrossError
from wallcross.pipeline.digests import load_digests

DEFAULT = "default"
_MEAN_COLUMNS = ("solved", "low_solved", "tiebreaks", "mean_diversity", "mean_diversity_euclidean")
_RETEST_COLUMNS = ("retest_crossed", "retest_solved")
_TEST_COLUMNS = (EFFECT_COLUMNS[0], "p", "p_holm", "outcome", *EFFECT_COLUMNS[1:])


def write_variant_tables(paper: StudyTables, variants: StudyTables) -> None:
    """Write `readings.csv` and `reading_runs.csv` among the tables of `paper`. See `build_variant_runs`."""
    runs = build_variant_runs(paper, variants)
    paper.write("readings", compare_variants(runs, significance=paper.design.study.settings.significance))
    columns = ["treatment", "reading", "replicate", "crossed", "solved", *_RETEST_COLUMNS]
    paper.write("reading_runs", runs.filter(columns))


def build_variant_runs(paper: StudyTables, variants: StudyTables) -> pd.DataFrame:
    """Collect the replicates of each model variant and of its default.

    Args:
        paper: The study of the paper's treatments.
        variants: The study of the model variants.

    Returns:
        Rows of `replicates.csv`, in which `treatment` is the paper's and `reading` is the difference from it.

    Raises:
        WallcrossError: If `paper` lacks a variant's treatment, or a digest or retest is missing.
    """
    groups = {}
    for name, settings in variants.design.settings.items():
        treatment = format_window_name(settings)
        if treatment not in paper.design.settings:
            raise WallcrossError(f"{name} has no default to compare with: the paper has no {treatment}.")
        changed_settings = find_varying_settings([paper.design.settings[treatment], settings])
        label = ", ".join(f"{key}: {getattr(settings, key)}" for key in changed_settings)
        groups[treatment, DEFAULT] = paper, treatment
        groups[treatment, label] = variants, name
    frames = []
    for (treatment, label), (tables, name) in groups.items():
        digests = load_digests(tables.directory, tables.design, [name])
        columns, rows = build_replicate_rows(tables.directory, tables.design, digests)
        frames.append(pd.DataFrame(rows, columns=columns).assign(treatment=treatment, reading=label))
    return pd.concat(frames, ignore_index=True)


def compare_variants(runs: pd.DataFrame, *, significance: float = 0.05) -> pd.DataFrame:
    """Summarise each variant, and test its heights crossed against the default's.

    Args:
        runs: The result of `build_variant_runs`.
        significance: The adjusted p-value below which `outcome` is `significant`.

    Returns:
        `readings.csv`: one row per treatment and variant.
    """
    runs = runs.assign(group=runs["treatment"] + " " + runs["reading"])
    groups = runs.groupby("group", sort=False)
    crossed = describe_groups(runs, "group", "crossed").set_index("group")
    table = groups[["treatment", "reading"]].first()
    table[["n", "crossed", "fewest_crossed", "most_crossed"]] = crossed[["n", "mean", "lowest", "highest"]]
    table = table.join(groups[list(_MEAN_COLUMNS)].mean())
    pairs = [
        (row.Index, f"{row.treatment} {DEFAULT}") for row in table.itertuples() if row.reading != DEFAULT
    ]
    tests = compare_pairs(runs, between="group", measure="crossed", pairs=pairs, significance=significance)
    table = table.join(tests.set_index("first")[list(_TEST_COLUMNS)])
    table[["crossed_ci_low", "crossed_ci_high"]] = crossed[["ci_low", "ci_high"]]
    return table.join(groups[[name for name in _RETEST_COLUMNS if name in runs]].mean()).reset_index(
        drop=True
    )
