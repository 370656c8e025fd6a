"""The CUDA kernel's code, from the compile cache."""

import os
import subprocess
import sys
from pathlib import Path

import wallcross
from wallcross.engines.native.compiler.target import TARGET_VARIABLE
from wallcross.engines.native.inputs import PHYSICS_SOURCES
from wallcross.errors import WallcrossError
from wallcross.jit_cache import open_cache_directory

LLVM_FILE_NAME, PTX_FILE_NAME = "kernel.ll", "kernel.ptx"

_MODULES = ("build", "intrinsics", "kernel", "layout", "primitives", "ptx")
_SOURCES = (
    *PHYSICS_SOURCES,
    *(f"engines/native/backends/cuda/{name}.py" for name in _MODULES),
    "engines/native/job_queue/protocol.py",
)
# Numba optimises for the host before the code is retargeted, so it must do as little as possible.
_NUMBA_OPTIONS = {"NUMBA_OPT": "1", "NUMBA_LOOP_VECTORIZE": "0", "NUMBA_SLP_VECTORIZE": "0"}


def build_kernel() -> Path:
    """Compile the kernel unless it is cached. It takes a process of its own, since the target differs.

    Returns:
        The directory that holds LLVM_FILE_NAME and PTX_FILE_NAME.

    Raises:
        WallcrossError: Compilation failed.
    """
    with open_cache_directory("cuda_kernel", sources=_SOURCES) as (directory, is_filled):
        if not is_filled:
            python_path = os.pathsep.join([str(Path(wallcross.__file__).parents[1]), *filter(None, sys.path)])
            process = subprocess.run(
                [sys.executable, "-P", "-m", f"{__spec__.parent}.ptx", directory],
                env=os.environ | _NUMBA_OPTIONS | {TARGET_VARIABLE: "cuda", "PYTHONPATH": python_path},
                capture_output=True,
                text=True,
            )
            if process.returncode:
                raise WallcrossError(f"The CUDA kernel did not compile:\n{process.stderr}")
    return directory
