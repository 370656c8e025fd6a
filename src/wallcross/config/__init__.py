"""Typed settings, treatments, and the parameters that identify a result."""
