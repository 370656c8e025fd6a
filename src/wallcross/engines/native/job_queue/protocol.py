"""The records that clients and devices exchange.

A client writes a genome's parameters and appends jobs to a ring buffer. A job's *ticket* is its position in
the order of submission. The device writes the job's terminal state, and then releases its status.

A genome's first wall job saves a checkpoint when the robot could first touch the highest wall of its batch.
The genome's other wall jobs resume from there. If it saves none, they all have its result. A job of the turn
scenario neither saves nor uses a checkpoint.
"""

import numpy as np

from wallcross.engines.native.compiler.simd import jit_inline
from wallcross.robot.model import Case

NOT_SUBMITTED, PENDING, DONE, DONE_WITH_CHECKPOINT = range(4)
CASE_SIZE = len(Case._fields)

JOB_DTYPE = np.dtype(
    [
        ("genome_index", np.int32),  # of its first row of parameters, and of its checkpoint
        ("result_index", np.int32),  # of its terminal state and its status
        ("client_index", np.int32),  # of its initial state
        ("case", np.float32, (CASE_SIZE,)),  # a lane of Case
        ("fork_height", np.float32),  # the clearance at which to save the checkpoint, or NO_WALL
        ("from_checkpoint", np.int32),
    ],
    align=True,
)


@jit_inline
def count_jobs_between(first_ticket: int, last_ticket: int) -> int:
    """Return `last_ticket - first_ticket`. Tickets have 32 bits and wrap around."""
    return int(np.int32(last_ticket - first_ticket))
