"""The rewriting of the source for Python 3.12 by `scripts/check_gpu.py`."""

import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
backport_source = runpy.run_path(ROOT / "scripts/check_gpu.py")["backport_source"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("map(pow, bases, powers, strict=True)", "map(pow, bases, powers)"),
        ("list(batched(values, 2, strict=False))", "list(batched(values, 2))"),
        ("zip(bases, powers, strict=True)", "zip(bases, powers, strict=True)"),
    ],
)
def test_backport_removes_only_unsupported_strict_arguments(source, expected):
    assert backport_source(source).strip() == expected
