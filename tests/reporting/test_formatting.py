import numpy as np
import pandas as pd
import pytest

from wallcross.reporting.html.formatting import format_cell, format_estimate, format_table


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (82.64, "82.6"),
        (999.7, "1,000"),
        (460000.0, "460,000"),
        (2e-16, "2e-16"),
        (-0.0, "0"),
        (np.nan, ""),
        (7, "7"),
    ],
)
def test_format_cell_rounds_floats_and_leaves_missing_values_empty(value, expected):
    assert format_cell(value) == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ((59.0, 9.96, 108.04), "59.0 (10.0 to 108.0)"),
        ((-0.0001, -0.5, 0.5), "0.000 (-0.500 to 0.500)"),
        ((0.0, 0.0, 0.0), "0 (0 to 0)"),
        ((2e-9, 1e-9, 3e-9), "2e-09 (1e-09 to 3e-09)"),
        ((5.0, np.nan, np.nan), "5"),
    ],
)
def test_format_estimate_uses_equal_precision_for_estimate_and_bounds(values, expected):
    row = dict(zip(("crossed", "crossed_ci_low", "crossed_ci_high"), values, strict=True))
    assert format_estimate(row, "crossed") == expected


def test_format_table_merges_intervals_into_estimates_and_keeps_names():
    table = pd.DataFrame(
        {
            "treatment": ["a_b", "c"],
            "mean": [82.64, 3.0],
            "outcome": ["too_small", np.nan],
            "ci_low": [80.5, np.nan],
            "ci_high": [84.71, np.nan],
        }
    )
    assert format_table(table) == [
        ("treatment", ["a_b", "c"], False),
        ("mean (95%\N{NO-BREAK SPACE}interval)", ["82.6 (80.5 to 84.7)", "3"], True),
        ("outcome", ["too small", ""], False),
    ]
