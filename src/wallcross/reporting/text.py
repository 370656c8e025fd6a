"""Formatting of counts and factor levels, for figures and the report."""


def format_count(count: int, noun: str) -> str:
    """Return a phrase such as "1 replicate" or "5,000 generations"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_width(width: float) -> str:
    """Return a window width as it appears in treatment names, such as "0.25W"."""
    return f"{width}W"


def format_braking(braking: int) -> str:
    """Return a braking interval as it appears in treatment names, such as "100B"."""
    return f"{braking}B"
