"""Digests, tables and statistics for any task.

`task_analysis`, `digest`, `design`, `columns`, `summary` and `files` are imported during planning and by
per-replicate jobs, so they must not import pandas, SciPy or matplotlib.
"""
