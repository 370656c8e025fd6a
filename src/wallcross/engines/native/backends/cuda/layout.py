"""The layout of the CUDA kernel's memory, which the host and the kernel share."""

from collections.abc import Callable

import numpy as np

from wallcross.engines.interface import IndexArray
from wallcross.engines.native.inputs import ALL_LEGS, Layout, get_parameter_order, get_state_order
from wallcross.engines.native.job_queue.protocol import CASE_SIZE

KERNEL_NAME = "run_jobs"
BLOCK_SIZE = 128  # threads
CHUNK_FLOATS = 4  # a thread transfers a struct in chunks of this size

# Of one thread's State and Parameters.
STATE_CHUNKS = -(-len(get_state_order(ALL_LEGS[:1])) // CHUNK_FLOATS)
PARAMETER_CHUNKS = -(-len(get_parameter_order(ALL_LEGS[:1])) // CHUNK_FLOATS)

NEXT_TICKET, FINISHED_COUNT = range(2)  # indices of the kernel's counters

# What a thread keeps between launches, besides its State and Parameters. All zeros is a new thread.
NEEDS_TICKET, AWAITS_JOB, RUNNING = range(3)
THREAD_DTYPE = np.dtype(
    [
        ("phase", np.int32),
        ("ticket", np.int32),
        ("genome_index", np.int32),
        ("result_index", np.int32),
        ("final_status", np.int32),
        ("case", np.float32, (CASE_SIZE,)),
        ("fork_height", np.float32),
    ],
    align=True,
)


def get_interleaved_layout() -> Layout:
    """Return the layout [chunk][leg][float], in which a robot's threads read adjacent chunks."""
    return Layout(
        _interleave(get_parameter_order, PARAMETER_CHUNKS), _interleave(get_state_order, STATE_CHUNKS)
    )


def _interleave(get_order: Callable[[tuple[int, ...]], IndexArray], chunk_count: int) -> IndexArray:
    legs = np.array([np.resize(get_order((leg,)), chunk_count * CHUNK_FLOATS) for leg in ALL_LEGS])
    return legs.reshape(len(ALL_LEGS), chunk_count, CHUNK_FLOATS).swapaxes(0, 1).ravel()
