"""Axis labels of the DTLZ task."""

from collections.abc import Mapping
from typing import ClassVar

from wallcross.reporting.interfaces import TaskFigures


class DtlzFigures(TaskFigures):
    """Labels the `convergence` columns. The task has no figures of its own."""

    column_labels: ClassVar[Mapping[str, str]] = {
        "convergence": "Distance from the true front",
        "final_convergence": "Final distance from the true front",
    }
