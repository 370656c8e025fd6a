"""The fast engine: ODE's physics for this one robot, in Numba, for CPUs and CUDA. See docs/engine.md."""

# The CUDA build imports this package for another target, for which the CPU back end cannot compile.
lazy from wallcross.engines.native.backends.cpu.engine import NativeEngine

__all__ = ["NativeEngine"]
