"""Numba extensions that the physics is written in: SIMD types, structs and atomics."""
