"""Cooperative scheduling of functions that wait for a device, as greenlets on one thread.

A greenlet suspends at any depth of the call stack, so selectors and tasks need not know that they wait.
"""

import random
import time
from collections.abc import Callable

import numpy as np
from greenlet import greenlet

from wallcross.errors import WallcrossError


class Coroutine:
    """A function that can suspend itself until a condition holds.

    Args:
        function: Called with this coroutine on the first `resume`.

    Attributes:
        is_ready: Returns whether `resume` can make progress.
        has_private_rngs: Whether a wait preserves the global generators of `random` and `numpy.random`, which
            a plug-in can seed and other coroutines would then advance.
    """

    def __init__(self, function: Callable[[Coroutine], None]) -> None:
        self.is_ready: Callable[[], bool] = lambda: True
        self.has_private_rngs = False
        self._greenlet = greenlet(lambda: function(self))
        self._cpu_seconds = self._resume_time = 0.0

    @property
    def is_finished(self) -> bool:
        """Whether the function has returned or raised."""
        return bool(self._greenlet.dead)

    def resume(self) -> None:
        """Run the function until it waits or ends."""
        self._resume_time = time.process_time()
        self._greenlet.switch()
        self._cpu_seconds = self.read_cpu_seconds()

    def abort(self, error: WallcrossError) -> None:
        """Raise `error` in the function at its current wait."""
        self._resume_time = time.process_time()
        self._greenlet.throw(error)

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        """Suspend the function, which must be the caller, until `is_ready` returns true."""
        self.is_ready = is_ready
        if not self.has_private_rngs:
            self._greenlet.parent.switch()
            return
        python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
        self._greenlet.parent.switch()
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002

    def add_cpu_seconds(self, seconds: float) -> None:
        """Attribute time to this coroutine that was spent while it waited."""
        self._cpu_seconds += seconds

    def read_cpu_seconds(self) -> float:
        """Return the CPU time attributed to this coroutine, which must be the caller."""
        return self._cpu_seconds + time.process_time() - self._resume_time
