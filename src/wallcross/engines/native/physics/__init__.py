"""The stages of a simulation step, written once per leg against `primitives`."""
