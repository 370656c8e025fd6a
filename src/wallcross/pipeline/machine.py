"""The hardware and library versions of a job. They affect its CPU time, and never its results."""

import platform
from functools import cache
lazy from importlib import metadata

lazy from llvmlite.binding import get_host_cpu_name

_LIBRARIES = ("numpy", "numba", "llvmlite")
MACHINE_FIELDS = ("device", "processor", "python", *_LIBRARIES)


@cache
def get_machine_info(device: str = "cpu") -> dict[str, str]:
    """Return the value of each of `MACHINE_FIELDS`, for a job that evaluates episodes on `device`."""
    values = device, get_host_cpu_name(), platform.python_version(), *map(metadata.version, _LIBRARIES)
    return dict(zip(MACHINE_FIELDS, values, strict=True))
