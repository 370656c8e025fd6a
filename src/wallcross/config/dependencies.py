"""Discovery of the user modules that a plug-in imports and of the data files that it reads.

An audit hook attributes each file access to the innermost user source file on the call stack, or else to the
one that started the thread. It therefore sees accesses made at any time, and the generation loop needs no
instrumentation. The accesses belong to the plug-in file and not to a replicate, because a module-level cache
that one replicate fills also serves the others in its process.
"""

import ast
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import resolve_name, source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any
from weakref import WeakKeyDictionary

from wallcross.config.content_hash import hash_dependency
from wallcross.errors import WallcrossError

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
# Files that this code opens on behalf of a plug-in, such as compile caches, are not the plug-in's.
_INTERNAL_CODE = tuple(
    str(_PACKAGE_DIRECTORY / name) for name in ("config", "engines", "evolution", "jit_cache", "selection")
)
_LIBRARY_DIRECTORIES = (
    str(_PACKAGE_DIRECTORY),
    *(
        f"{prefix}/{name}"
        for prefix in ("", "/usr", sys.prefix, sys.base_prefix)
        for name in ("lib", "lib64")
    ),
    *("/etc", "/proc", "/sys", "/usr/share/zoneinfo"),
)
_LIBRARY_DIRECTORY_NAMES = {"site-packages", "dist-packages", "__pycache__"}
_NUMBA_CACHE_SUFFIXES = (".nbc", ".nbi")
_WRITE_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_READ_EVENTS = ("open", "import", "ctypes.dlopen", "os.listdir", "os.scandir")
_SUBPROCESS_EVENTS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.fork")
_THREAD_EVENT = "_thread.start_joinable_thread"
_EVENTS = frozenset((*_READ_EVENTS, *_SUBPROCESS_EVENTS, _THREAD_EVENT, "os.rename", "os.mkdir"))
_TIMESTAMP_LAG_SECONDS = 0.01  # file systems take their timestamps from a coarse clock

# For each user source file, the paths that its code has read, with every content hash seen there.
_reads: dict[Path, dict[Path, set[str]]] = {}
_written_paths: set[Path] = set()
_created_directories: set[Path] = set()
# For each user source file, the Unix time at which its code last started a subprocess.
_subprocess_times: dict[Path, float] = {}
# The user source file that started each thread, whose own stack can consist of library code alone.
_thread_sources: WeakKeyDictionary[threading.Thread, Path] = WeakKeyDictionary()


def track_plugin(path: Path) -> None:
    """Start recording the file accesses of the plug-in at the resolved `path`, discarding earlier ones."""
    if not _reads:
        sys.addaudithook(_handle_audit_event)
    _reads[path] = {}


def collect_dependencies(plugin_path: Path) -> dict[str, str]:
    """Return what the plug-in and its user modules have read in this process, and did not write.

    Returns:
        The content hash of each path. A path below the working directory is relative, so that a project
        can be moved.

    Raises:
        WallcrossError: If a file was read with two different contents.
    """
    root = plugin_path.resolve()
    hashes: dict[Path, set[str]] = {}
    pending = [root] if root in _reads else []
    while pending:
        source = pending.pop()
        reads = dict(_reads.get(source, {}))
        # A module that another plug-in imported first is found in `sys.modules`, and opens no file.
        for module_path in _find_imported_modules(source):
            reads.setdefault(module_path, {hash_dependency(module_path)})
        for path, path_hashes in reads.items():
            if path.suffix == ".py" and path not in hashes and path != root:
                pending.append(path)
            hashes.setdefault(path, set()).update(path_hashes)

    excluded = {root, *_written_paths, *(path.parent for path in list(_written_paths))}
    dependencies = {}
    for path in sorted(hashes.keys() - excluded):
        name = str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
        if len(hashes[path]) > 1:
            raise WallcrossError(f"{name}, which the plug-in {plugin_path} reads, changed during the run.")
        (dependencies[name],) = hashes[path]
    return dependencies


def _handle_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS:
        return
    source, is_import = _find_calling_source(sys._getframe().f_back)
    if source is None:
        return
    if event == _THREAD_EVENT:
        if isinstance(thread := getattr(arguments[0], "__self__", None), threading.Thread):
            _thread_sources[thread] = source
        return
    if event in _SUBPROCESS_EVENTS:
        _subprocess_times[source] = time.time()
        return
    argument = arguments[1 if event in ("import", "os.rename") else 0]
    if not isinstance(argument, str | bytes | os.PathLike):
        return
    name = os.fsdecode(argument)
    if is_import and name.endswith(".pyc"):
        with suppress(ValueError):
            name = source_from_cache(name)
    path = _normalize_path(name)
    if event == "os.mkdir":
        if not path.exists():
            _created_directories.add(path)
    elif event == "os.rename" or (event == "open" and arguments[2] & _WRITE_FLAGS):
        if not is_import:
            _written_paths.add(path)
    elif _is_dependency(path, event, is_import):
        _record_read(source, path)


def _record_read(source: Path, path: Path) -> None:
    if path in _written_paths or not _created_directories.isdisjoint((path, *path.parents)):
        return
    if path not in _reads[source] and _is_subprocess_output(source, path):
        _written_paths.add(path)
        return
    _reads[source].setdefault(path, set()).add(hash_dependency(path))
    if path.suffix == ".py":
        _reads.setdefault(path, {})


def _is_subprocess_output(source: Path, path: Path) -> bool:
    start_time = _subprocess_times.get(source)
    return (
        start_time is not None
        and path.exists()
        and path.stat().st_mtime > start_time - _TIMESTAMP_LAG_SECONDS
    )


def _find_calling_source(frame: FrameType | None) -> tuple[Path | None, bool]:
    """Return the user source file that caused an access, and whether it did so through an import."""
    is_import = False
    while frame:
        filename = frame.f_code.co_filename
        path = _get_code_path(filename)
        if path in _reads:
            return path, is_import
        if filename.startswith(_INTERNAL_CODE) or (frame.f_code.co_name == "<module>" and _is_library(path)):
            return None, is_import
        is_import |= filename.startswith("<frozen importlib")
        frame = frame.f_back
    return _thread_sources.get(threading.current_thread()), is_import


def _is_dependency(path: Path, event: str, is_import: bool) -> bool:
    if _is_library(path) or "\0" in str(path):
        return False
    if event in ("os.listdir", "os.scandir"):
        # The working directory and the import path gain unrelated entries, such as results/.
        is_shared = Path.cwd().is_relative_to(path) or path in map(_normalize_path, map(str, sys.path))
        return not is_import and not is_shared
    # A failed `open` counts, because creating the file later would change what the plug-in does.
    return path.is_file() or (event == "open" and not is_import and not path.exists())


@lru_cache(maxsize=10_000)
def _is_library(path: Path) -> bool:
    return (
        path.suffix in _NUMBA_CACHE_SUFFIXES
        or not _LIBRARY_DIRECTORY_NAMES.isdisjoint(path.parts)
        or any(path.is_relative_to(directory) for directory in _LIBRARY_DIRECTORIES)
    )


def _normalize_path(name: str) -> Path:
    # Symbolic links are kept where possible, so that a link that is pointed at other data counts as a change.
    path = Path(name).absolute()
    return path.parent.resolve() / path.name if ".." in path.parts else path


_get_code_path = cache(_normalize_path)


def _find_imported_modules(source: Path) -> Iterator[Path]:
    """Yield the files of the loaded user modules that the import statements of `source` name."""
    try:
        nodes = list(ast.walk(ast.parse(source.read_bytes())))
    except OSError, SyntaxError, ValueError:  # an edit during the run, which the hashes detect
        return
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                module_name = "." * node.level + (node.module or "")
                parent = resolve_name(module_name, _find_package(source) if node.level else None)
                names += [f"{parent}.{alias.name}" for alias in node.names]
    for name in names:
        while name:
            if (path := _get_module_path(name)) and not _is_library(path):
                yield path
            name = name.rpartition(".")[0]


def _find_package(source: Path) -> str | None:
    names = (name for name in list(sys.modules) if _get_module_path(name) == source)
    return next((sys.modules[name].__package__ for name in names), None)


def _get_module_path(name: str) -> Path | None:
    filename = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    return _get_code_path(filename) if isinstance(filename, str) else None
