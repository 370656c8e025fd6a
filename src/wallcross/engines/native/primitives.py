"""The operations in which the back ends differ. `backends.cpu.primitives` documents each of them.

A thread holds THREAD_LEG_COUNT legs, in *slots*, of each of LANE_COUNT robots. Every thread of a robot holds
its own copy of the torso. The primitives that communicate between threads must be reached by all threads of
a warp together, so any loop or branch around them has a condition from `any_in_warp`.
"""

from typing import TYPE_CHECKING

from wallcross.engines.native.compiler.target import IS_CUDA

if IS_CUDA and not TYPE_CHECKING:
    from wallcross.engines.native.backends.cuda import primitives as _backend
else:
    from wallcross.engines.native.backends.cpu import primitives as _backend

get_leg_index = _backend.get_leg_index
get_leg_slot = _backend.get_leg_slot
owns_leg = _backend.owns_leg
read_from_leg = _backend.read_from_leg
any_in_warp = _backend.any_in_warp
merge_robot_threads = _backend.merge_robot_threads
merge_earlier_threads = _backend.merge_earlier_threads
find_first_thread = _backend.find_first_thread
set_row_lanes = _backend.set_row_lanes
find_rows_in_lanes = _backend.find_rows_in_lanes
load_subnetwork = _backend.load_subnetwork
