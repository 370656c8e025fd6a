"""The compile job."""

import pytest

from wallcross.config.replicate import create_replicate_settings
from wallcross.evolution.algorithm import create_algorithm
from wallcross.pipeline.compile import compile_selection_kernels
from wallcross.selection.kernels.compilation import compile_advance_selections


@pytest.mark.parametrize(
    "values",
    [
        {"task": "symbolic_regression", "data": "friedman1"},
        {"task": "symbolic_regression", "data": "friedman1", "evaluation": "lazy"},
        {"task": "dtlz", "selector": "epsilon", "sampler": "all", "lineage": True},
    ],
)
def test_compile_selection_kernels_compiles_the_variants_that_a_run_uses(values, monkeypatch):
    variants = []

    def record_variant(*variant):
        variants.append(variant)
        return compile_advance_selections(*variant)

    for module in "pipeline.compile", "selection.kernels.compilation":
        monkeypatch.setattr(f"wallcross.{module}.compile_advance_selections", record_variant)
    settings = create_replicate_settings(values | {"population": 10})
    compile_selection_kernels([settings])
    compiled_variants = set(variants)
    variants.clear()
    create_algorithm(settings, "treatment", 0).step()
    assert set(variants) == compiled_variants
