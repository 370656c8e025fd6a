"""The Gymnasium environments, and their registration. See docs/python.md.

`import wallcross` runs this module, so it imports neither Gymnasium nor any other slow module.
"""

import sys
lazy from collections.abc import Sequence
lazy from importlib.machinery import ModuleSpec
lazy from importlib.util import find_spec
lazy from types import ModuleType

ENVIRONMENT_ID = "WallCross-v0"


def register_environments() -> None:
    """Register ENVIRONMENT_ID now if Gymnasium is already imported, and otherwise when it is imported.

    `gymnasium.make("wallcross:WallCross-v0")` only imports `wallcross`, which has no effect the second time.
    """
    if gymnasium := sys.modules.get("gymnasium"):
        _add_to_registry(gymnasium)
    else:
        sys.meta_path.insert(0, _PostImportHook())


def _add_to_registry(gymnasium: ModuleType) -> None:
    if ENVIRONMENT_ID not in gymnasium.registry:
        gymnasium.register(
            ENVIRONMENT_ID,
            entry_point="wallcross.environments.single:WallCrossEnv",
            vector_entry_point="wallcross.environments.vector:WallCrossVectorEnv",
        )


class _PostImportHook:
    """A meta path finder that calls `_add_to_registry` once Gymnasium's own loader has run."""

    def __init__(self) -> None:
        self._is_searching = False

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "gymnasium" or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = find_spec(name)
        finally:
            self._is_searching = False
        if spec and spec.loader and spec.origin:
            exec_module = spec.loader.exec_module

            def exec_and_register(module: ModuleType) -> None:
                exec_module(module)
                if module.__name__ == name:  # a zip file's modules share one loader
                    _add_to_registry(module)

            spec.loader.exec_module = exec_and_register  # type: ignore[method-assign]
        return spec
