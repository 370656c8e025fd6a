"""File formats and paths. Every file is written atomically, and none contains a pickle."""
