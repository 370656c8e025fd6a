"""Random number generators seeded by a key, so that adding or resuming a run changes no random number."""

import hashlib
import json

from numpy.random import PCG64, Generator


def create_rng(*seed_key: int | str) -> Generator:
    """Return a new generator whose stream depends only on `seed_key`."""
    return Generator(PCG64(int.from_bytes(hashlib.sha256(json.dumps(seed_key).encode()).digest())))
