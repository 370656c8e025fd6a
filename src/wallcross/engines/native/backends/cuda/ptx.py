"""Compile the kernel through Numba and LLVM to PTX, with no GPU or CUDA toolkit.

`build.py` runs this module as a program, with the CUDA target selected and the output directory as argument.
"""

import sys
from inspect import signature
from pathlib import Path
from typing import Any

from llvmlite import binding, ir
from numba import njit, types

from wallcross.engines.native.backends.cuda.build import LLVM_FILE_NAME, PTX_FILE_NAME
from wallcross.engines.native.backends.cuda.intrinsics import PLACEHOLDER_PREFIX
from wallcross.engines.native.backends.cuda.kernel import run_jobs
from wallcross.engines.native.backends.cuda.layout import KERNEL_NAME
from wallcross.engines.native.compiler.simd import JIT_OPTIONS

_TRIPLE = "nvptx64-nvidia-cuda"
_ARCHITECTURE, _PTX_VERSION = "sm_70", "+ptx64"  # the first with acquire and release. Newer GPUs run it too
_MAX_REGISTERS = 255  # a lower limit fits more warps, but is slower on an H200
_LLVM_OPTIONS = (
    "--unroll-threshold=1200",  # unroll the loops over boxes and units, for constant indices into Workspace
    "--unroll-runtime=false",
    "--unroll-allow-partial=false",
    "--unroll-allow-peeling=false",
    "--unswitch-threshold=0",
)


def _compile_with_numba() -> tuple[Any, ir.Function]:
    """Return the host's LLVM module, and the declaration of `run_jobs` in it."""
    parameters = signature(run_jobs, eval_str=True).parameters.values()
    argument_types = tuple(
        types.int64 if parameter.annotation is int else types.voidptr for parameter in parameters
    )
    dispatcher = njit(argument_types, forceinline=True, **JIT_OPTIONS)(run_jobs)
    source = dispatcher.inspect_llvm(argument_types).replace(PLACEHOLDER_PREFIX, "llvm.nvvm.")
    result = dispatcher.overloads[argument_types]
    return binding.parse_assembly(source), result.target_context.declare_function(ir.Module(), result.fndesc)


def _build_entry_point(function: ir.Function) -> Any:
    """Return a module with the kernel, which calls `function` by Numba's calling convention."""
    function = ir.Function(ir.Module(), function.ftype, function.name)
    output_types, argument_types = function.ftype.args[:2], function.ftype.args[2:]
    kernel = ir.Function(function.module, ir.FunctionType(ir.VoidType(), argument_types), KERNEL_NAME)
    kernel.calling_convention = "ptx_kernel"
    set.add(kernel.attributes, f'"nvvm.maxnreg"="{_MAX_REGISTERS}"')  # llvmlite rejects string attributes
    builder = ir.IRBuilder(kernel.append_basic_block())
    builder.call(function, [*(builder.alloca(output.pointee) for output in output_types), *kernel.args])
    builder.ret_void()
    return binding.parse_assembly(str(function.module))


def write_kernel(output_directory: Path) -> None:
    """Write the kernel's optimised LLVM IR and its PTX."""
    physics, function = _compile_with_numba()
    module = _build_entry_point(function)
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    for option in _LLVM_OPTIONS:
        binding.set_option("wallcross", option)
    machine = binding.Target.from_triple(_TRIPLE).create_target_machine(_ARCHITECTURE, _PTX_VERSION, opt=3)
    module.triple = physics.triple = _TRIPLE
    module.data_layout = physics.data_layout = str(machine.target_data)
    module.link_in(physics)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != KERNEL_NAME:
            value.linkage = "internal"
    for _ in range(2):  # unrolling exposes more structs to be split into registers
        passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(speed_level=3))
        passes.getModulePassManager().run(module, passes)
    (output_directory / LLVM_FILE_NAME).write_text(str(module))
    (output_directory / PTX_FILE_NAME).write_text(machine.emit_assembly(module))


if __name__ == "__main__":
    write_kernel(Path(sys.argv[1]))
