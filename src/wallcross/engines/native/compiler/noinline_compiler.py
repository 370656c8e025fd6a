"""A Numba compiler pipeline that neither inlines a function nor unrolls its loops.

With LLVM's defaults, the code of one step is several times larger than the CPU's instruction caches.
"""

from typing import Any

from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


class _NoinlineLower(Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        self.function.attributes.add("noinline")
        self.function.attributes.add("optsize")
        self.function.attributes.alignstack = 64  # or each spilled vector straddles two cache lines


@register_pass(mutates_CFG=True, analysis_only=False)
class _NoinlineLowering(NativeLowering):
    _name = "compact_lowering"
    lowering_class = _NoinlineLower


class NoinlineCompiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_NoinlineLowering if step is NativeLowering else step, name) for step, name in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
