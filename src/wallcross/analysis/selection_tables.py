"""The selection analysis by treatment, from the digests of a study with `lineage: true`."""

from typing import Any

import numpy as np
import pandas as pd

from wallcross.analysis.intervals import compute_mean_interval
from wallcross.analysis.lineage import CASE_COUNT_LIMITS, DISTRIBUTION_PREFIX, RANK_LIMITS, SELECTION_MEASURES
from wallcross.storage.digest import Digests

# For each distribution, the upper limits of its bins and its value beyond the last stored bin.
_DISTRIBUTIONS = {"cases_used": (CASE_COUNT_LIMITS, 1.0), "parent_rank": (RANK_LIMITS, 0.0)}


def build_selection_table(digests: Digests) -> pd.DataFrame:
    """Build `selection.csv`: each measure's mean and 95% interval, unless a replicate's value is unknown."""
    rows = []
    for treatment, runs in digests.items():
        row: dict[str, Any] = {"treatment": treatment, "n": len(runs)}
        for name in SELECTION_MEASURES:
            values = np.array([run.summary[name] for run in runs])
            low, high = (np.nan, np.nan) if np.isnan(values).any() else compute_mean_interval(values)
            row |= {name: values.mean(), f"{name}_ci_low": low, f"{name}_ci_high": high}
        rows.append(row)
    return pd.DataFrame(rows)


def build_distribution_table(digests: Digests) -> pd.DataFrame:
    """Build `selection_distributions.csv`: the mean fraction of events in each distribution's bins."""
    rows = []
    for treatment, runs in digests.items():
        for name, (limits, padding) in _DISTRIBUTIONS.items():
            key = DISTRIBUTION_PREFIX + name
            if samples := [run.selection[key] for run in runs if len(run.selection.get(key, ()))]:
                fractions = np.full((len(samples), max(map(len, samples))), padding, np.float32)
                for row, sample in zip(fractions, samples, strict=True):
                    row[: len(sample)] = sample
                rows += [
                    (treatment, name, *pair) for pair in zip(limits, fractions.mean(axis=0), strict=False)
                ]
    return pd.DataFrame(rows, columns=["treatment", "distribution", "limit", "fraction"])
