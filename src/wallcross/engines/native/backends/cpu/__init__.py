"""The CPU back end: one robot per SIMD lane, and all four legs in one thread."""
