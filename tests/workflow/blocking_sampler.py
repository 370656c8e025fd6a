"""A sampler that logs each generation, and blocks in generation N while the file `pause-N` exists."""

import os
import time

from wallcross.evolution.interfaces import Sampler


class BlockingSampler(Sampler):
    def sample(self, generation, scoring, rng):
        descriptor = os.open("generations.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
        os.write(descriptor, f"{os.getpid()} {generation}\n".encode())
        os.close(descriptor)
        # The file is never opened, since wallcross would record it as a dependency of the result.
        while os.access(f"pause-{generation}", os.F_OK):
            time.sleep(0.02)
        # A checkpoint that lost this state would change every later sample.
        self.state["last"] = (self.state.get("last", 0) + rng.integers(self.task.cases)) % self.task.cases
        return [(self.state["last"] + step) % self.task.cases for step in range(10)]
