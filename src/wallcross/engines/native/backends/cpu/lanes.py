"""The memory of a CPU kernel, and the loading of episodes into its lanes."""

import numpy as np

from wallcross.engines.native.compiler.memory import (
    Struct,
    fill_lane,
    get_struct_size,
    make_struct_view,
    set_lane,
    write_lane,
)
from wallcross.engines.native.compiler.simd import extract_lane, jit_inline
from wallcross.engines.native.inputs import Float32Array
from wallcross.engines.native.physics.episode import NO_WALL
from wallcross.engines.native.physics.state import Parameters, Scratch, Workspace


class KernelMemory(Struct):
    workspace: Workspace
    scratch: Scratch


view_kernel_memory = make_struct_view(KernelMemory)
PARAMETER_COUNT = get_struct_size(Parameters)


@jit_inline
def load_lane(
    workspace: Workspace, lane: int, state: Float32Array, parameters: Float32Array, case: Float32Array
) -> None:
    """Start or resume an episode in `lane`. `parameters` starts with a row of `pack_parameters`."""
    write_lane(workspace.state, lane, state)
    write_lane(workspace.parameters, lane, parameters)
    for index in range(1, int(extract_lane(workspace.parameters.constants.subnetwork_count, lane))):
        write_lane(workspace.extra_networks[index - 1], lane, parameters[index * PARAMETER_COUNT :])
    write_lane(workspace.case, lane, case)
    set_lane(workspace.fork_height, 0, lane, NO_WALL)


@jit_inline
def clear_lane(workspace: Workspace, lane: int) -> None:
    """Make `lane` idle. A NaN state collides with nothing, so it gives the solver no work."""
    fill_lane(workspace.state, lane, np.nan)
