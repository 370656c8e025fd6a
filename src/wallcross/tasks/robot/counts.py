"""The counts of cases solved and heights crossed that the tables report."""

from math import ceil

import numpy as np
from numpy.typing import NDArray

from wallcross.tasks.robot.cases import PAPER_CASES, CaseSet

COUNT_COLUMNS = ("crossed", "solved", "low_solved", "low_crossed", "high_crossed")


def count_heights(
    solved: NDArray[np.bool_], crossed: NDArray[np.bool_], case_set: CaseSet = PAPER_CASES
) -> dict[str, int]:
    """Count the episodes that were solved and crossed.

    Low walls are the lowest quarter of the heights, and high walls the upper half.

    Args:
        solved: Whether each episode reached the target, of shape (..., cases).
        crossed: Whether each episode crossed the wall, of the same shape.
        case_set: The cases of the last axis.

    Returns:
        A total over all axes for each name in `list_count_columns(case_set)`. `solved` covers all scenarios.
    """
    masks = {"solved": solved}
    if "wall" in case_set.scenarios:
        height_count = case_set.model.height_count
        low, high = slice(0, ceil(height_count / 4)), slice(ceil(height_count / 2), height_count)
        crossed = case_set.select_scenario(crossed, "wall")
        wall_masks = crossed, solved, solved[..., low], crossed[..., low], crossed[..., high]
        masks = dict(zip(COUNT_COLUMNS, wall_masks, strict=True))
    if case_set.is_union:
        masks |= {f"{name}_solved": case_set.select_scenario(solved, name) for name in case_set.scenarios}
    return {name: int(mask.sum()) for name, mask in masks.items()}


def list_count_columns(case_set: CaseSet) -> list[str]:
    """Return the names of the counts that `count_heights` returns for `case_set`."""
    mask = np.zeros(case_set.count, np.bool_)
    return list(count_heights(mask, mask, case_set))
