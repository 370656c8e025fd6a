"""Registration of the environment, for each order of the imports."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import wallcross


def run_program(program):
    """Run Python without the `sitecustomize` that hides Gymnasium from the tests' subprocesses."""
    environment = os.environ | {"PYTHONPATH": str(Path(wallcross.__file__).parents[1])}
    result = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    "imports",
    [
        "import gymnasium, wallcross",
        "import wallcross, gymnasium",
        "import wallcross, importlib.util; importlib.util.find_spec('gymnasium'); import gymnasium.spaces",
        "import wallcross, importlib; importlib.reload(wallcross); import gymnasium",
    ],
)
def test_environment_is_registered_once_in_any_import_order(imports):
    run_program(f"{imports}; assert gymnasium.spec('WallCross-v0').vector_entry_point")


def test_package_import_does_not_import_gymnasium():
    run_program("import sys, wallcross; assert not {'gymnasium', 'numpy'} & sys.modules.keys()")


def test_missing_gymnasium_raises_module_not_found_error():
    run_program(
        "import sys, unittest\n"
        "sys.path = [path for path in sys.path if 'site-packages' not in path]\n"
        "import wallcross\n"
        "unittest.TestCase().assertRaises(ModuleNotFoundError, __import__, 'gymnasium')"
    )
