"""Groups of cases that are sampled together."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wallcross.selection.matrix import IndexArray


class CaseGroups:
    """A partition of a task's training cases. Groups are indexed in the sorted order of their labels.

    Args:
        case_count: Number of training cases.
        labels: Shape (case_count,). The label of each case's group. If None, each case is its own group.

    Attributes:
        count: Number of groups.
    """

    def __init__(self, case_count: int, labels: ArrayLike | None) -> None:
        self._group_of_case = None if labels is None else np.unique(labels, return_inverse=True)[1]
        self.count = case_count if self._group_of_case is None else int(self._group_of_case.max()) + 1

    def get_groups(self, cases: IndexArray) -> IndexArray:
        """Return the group of each of `cases`."""
        return cases if self._group_of_case is None else self._group_of_case[cases]

    def get_cases(self, groups: IndexArray) -> IndexArray:
        """Return all cases of `groups`."""
        return groups if self._group_of_case is None else np.flatnonzero(np.isin(self._group_of_case, groups))

    def find_solved_groups(self, solved_cases: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Reduce `solved_cases` of shape (individuals, cases) to (individuals, groups) by conjunction."""
        if self._group_of_case is None:
            return solved_cases
        solved_groups = np.ones((len(solved_cases), self.count), np.bool_)
        np.logical_and.at(solved_groups.T, self._group_of_case, solved_cases.T)
        return solved_groups
