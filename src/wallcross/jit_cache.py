"""A disk cache that compiles each kernel once per CPU type, however many jobs start together.

Numba's cache ignores changes in other source files, has no lock and fails on a corrupt file. Each kernel
therefore gets a directory named by a hash of its dependencies, which one process fills and checksums.
"""

import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core.registry import cpu_target

from wallcross.errors import WallcrossError

_PACKAGE_DIRECTORY = Path(__file__).resolve().parent


def get_target_cpu() -> tuple[str, str, str]:
    """Return Numba's target triple, CPU name and features, after NUMBA_CPU_NAME and NUMBA_CPU_FEATURES."""
    triple, name, features = cpu_target.target_context.codegen().magic_tuple()
    return triple, name, features


@contextmanager
def open_cache_directory(
    name: str, *, sources: Iterable[str], variant: str = ""
) -> Iterator[tuple[Path, bool]]:
    """Open a cache entry, and lock it if the caller has to fill it.

    An entry is filled once the `with` block has completed, for as long as its files match their checksum.

    Args:
        name: Prefix of the entry's directory name.
        sources: Every file and directory that the code or its constants depend on, relative to the package.
        variant: Any other input that changes the generated code.

    Yields:
        The directory, and whether it is filled. If it is not, it is empty and other processes wait.

    Raises:
        WallcrossError: No cache directory is writable.
    """
    entry_directory = _find_cache_root() / f"{name}-{_compute_fingerprint(sources, variant)}"
    directory, checksum_path = entry_directory / "files", entry_directory / "checksum"
    if not _is_filled(directory, checksum_path):
        entry_directory.mkdir(exist_ok=True)
        with FileLock(entry_directory / "lock"):
            if not _is_filled(directory, checksum_path):
                checksum_path.unlink(missing_ok=True)
                shutil.rmtree(directory, ignore_errors=True)
                directory.mkdir(exist_ok=True)
                yield directory, False
                checksum_path.write_bytes(_compute_checksum(directory))
                return
    yield directory, True


def compile_cached(
    function: Callable[..., Any], signature: Any, *, sources: Iterable[str], variant: str = ""
) -> Callable[..., Any]:
    """Compile a function with Numba, or load it from the cache.

    Args:
        function: The Python function.
        signature: The only Numba signature that the result accepts.
        sources: As for `open_cache_directory`.
        variant: As for `open_cache_directory`. It must differ between signatures of one function.

    Returns:
        A Numba dispatcher that releases the GIL.

    Raises:
        WallcrossError: No cache directory is writable.
    """
    cache = open_cache_directory(function.__name__, sources=sources, variant=variant)
    with cache as (directory, _), numba.core.compiler_lock.global_compiler_lock:
        previous_directory, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(directory)
        try:
            kernel: Callable[..., Any] = numba.njit(
                [signature], cache=True, nogil=True, error_model="numpy", debug=False
            )(function)
        finally:
            numba.config.CACHE_DIR = previous_directory
    return kernel


def generate_cached(
    name: str, generate: Callable[[], bytes], *, sources: Iterable[str], variant: str = ""
) -> bytes:
    """Generate code as bytes, such as PTX or an object file, or load it from the cache.

    Args:
        name: As for `open_cache_directory`.
        generate: Called only if the cache entry is missing or corrupt.
        sources: As for `open_cache_directory`.
        variant: As for `open_cache_directory`.

    Returns:
        The result of `generate`.

    Raises:
        WallcrossError: No cache directory is writable.
    """
    with open_cache_directory(name, sources=sources, variant=variant) as (directory, is_filled):
        path = directory / name
        if not is_filled:
            path.write_bytes(generate())
        return path.read_bytes()


def _is_filled(directory: Path, checksum_path: Path) -> bool:
    with suppress(OSError):
        return checksum_path.read_bytes() == _compute_checksum(directory)
    return False


def _compute_checksum(directory: Path) -> bytes:
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, directory.rglob("*"))):
        digest.update(bytes(path.relative_to(directory)))
        digest.update(path.read_bytes())
    return digest.hexdigest().encode()


def _compute_fingerprint(sources: Iterable[str], variant: str) -> str:
    # The package's path is included because Numba derives a subdirectory name from it.
    digest = hashlib.sha256(
        repr((variant, get_target_cpu(), numba.__version__, sys.version, _PACKAGE_DIRECTORY)).encode()
    )
    for source in (__file__, *sources):
        path = _PACKAGE_DIRECTORY / source
        for file in sorted(path.rglob("*.py")) if path.is_dir() else [path]:
            digest.update(file.read_bytes())
    return digest.hexdigest()[:20]


def _find_cache_root() -> Path:
    configured_root = os.environ.get("WALLCROSS_CACHE")
    user_root = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "wallcross"
    temporary_root = Path(tempfile.gettempdir()) / f"wallcross-{os.getuid()}"
    for root in [Path(configured_root)] if configured_root else [user_root, temporary_root]:
        try:
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError:
            continue
        # The cache holds executable code, so a directory that another user created in /tmp is not trusted.
        if os.access(root, os.W_OK) and (root != temporary_root or root.lstat().st_uid == os.getuid()):
            return root.resolve()
    raise WallcrossError(
        f"The compile cache {configured_root or user_root} is not writable. "
        "Set WALLCROSS_CACHE to a writable directory."
    )
