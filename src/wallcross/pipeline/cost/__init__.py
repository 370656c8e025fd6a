"""Estimates of a study's time and disk space, made before it starts."""
