"""Loading of user-defined tasks, samplers and selectors, which a setting names as `my_file.py:ClassName`."""

import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from wallcross.config.content_hash import hash_file, hash_source
from wallcross.config.dependencies import track_plugin
from wallcross.errors import WallcrossError


class Plugin(NamedTuple):
    """A parsed `my_file.py:ClassName`."""

    path: Path
    class_name: str

    def compute_code_hash(self) -> str:
        """Return a hash of the file's code that ignores comments, docstrings and formatting.

        Raises:
            WallcrossError: If the file cannot be read or parsed.
        """
        try:
            return hash_file(self.path, hash_source)
        except OSError as error:
            raise WallcrossError(f"Cannot read the plug-in {self.path}: {error.strerror}.") from None
        except (SyntaxError, ValueError) as error:
            raise WallcrossError(f"The plug-in {self.path} is not valid Python: {error}.") from None


def parse_plugin_spec(name: str) -> Plugin | None:
    """Return the plug-in that `name` specifies, or None if `name` is not of the form `file.py:ClassName`."""
    path, _, class_name = name.rpartition(":")
    if path.endswith(".py") and class_name.isidentifier():
        return Plugin(Path(path).expanduser(), class_name)
    return None


def load_plugin_class(name: str) -> type:
    """Return the class that `name` specifies. Its file is executed once per version of its code.

    Raises:
        WallcrossError: If the file cannot be loaded or does not define the class.
    """
    plugin = parse_plugin_spec(name)
    if plugin is None:
        raise WallcrossError(f"A plug-in must be written as my_file.py:ClassName; got {name!r}.")
    module = _execute_file(plugin.path.resolve(), plugin.compute_code_hash())
    plugin_class = getattr(module, plugin.class_name, None)
    if not isinstance(plugin_class, type):
        raise WallcrossError(f"The plug-in {plugin.path} has no class {plugin.class_name}.")
    return plugin_class


@cache
def _execute_file(path: Path, code_hash: str) -> ModuleType:
    module = ModuleType(f"wallcross_plugin_{code_hash}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # required by dataclasses and pydantic
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # last, so that a sibling file cannot shadow a library
    # Python's bytecode cache is bypassed, because it misses an edit made within the same second.
    code = compile(path.read_bytes(), path, "exec")
    track_plugin(path)
    try:
        exec(code, vars(module))
    except ImportError as error:
        raise WallcrossError(f"The plug-in {path} cannot be loaded: {error}.") from None
    return module
