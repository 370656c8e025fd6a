"""The compilation target of this process.

It is fixed on import, since it determines the physics' types and struct layouts. Every process targets the
CPU, except the one that `backends.cuda.build` starts to generate PTX.
"""

import os

from wallcross.errors import WallcrossError
from wallcross.jit_cache import get_target_cpu
from wallcross.robot.model import LEG_COUNT

TARGET_VARIABLE = "_WALLCROSS_TARGET"
IS_CUDA = os.environ.get(TARGET_VARIABLE) == "cuda"


def _choose_cpu_lane_count() -> int:
    if configured := os.environ.get("WALLCROSS_LANES"):
        if configured not in ("4", "8", "16"):
            raise WallcrossError(f"WALLCROSS_LANES is {configured!r}; it can be 4, 8 or 16.")
        return int(configured)
    return 16 if "+avx512f" in get_target_cpu()[2].split(",") else 8


LANE_COUNT = 1 if IS_CUDA else _choose_cpu_lane_count()  # robots that one thread works on
THREAD_LEG_COUNT = 1 if IS_CUDA else LEG_COUNT  # legs of each robot that one thread works on
