"""The exception for errors that the user can correct."""


class WallcrossError(ValueError):
    """Invalid input or environment. The message names the cause, and commands print no traceback."""
