"""Check and install PyODE, which has no wheels and whose released source does not build unmodified."""

import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib.machinery import ExtensionFileLoader
from pathlib import Path

from wallcross.errors import WallcrossError

# Installed into a separate prefix, because conda-forge's builds depend on older Python versions.
_CONDA_LIBODE = "libode=0.16.6"
_PYODE_VERSION = "1.2.0.dev15"
_PYODE_HASH = "sha256:e1e396d1b7562922c5f838bc7b5cbb41b09e1323715e4ffc3825c865f990b094"
_BUILD_TOOLS = ("cython==3.3.2", "setuptools==84.2.1")

# Replaces PyODE's setup.py, which compiles C generated for Python 3.9 against any libode that it finds.
_SETUP_PY = """
from Cython.Build import cythonize
from setuptools import Extension, setup

include, lib = [{libode!r} + "/include"], [{libode!r} + "/lib"]
module = Extension("ode", ["src/ode.pyx"], include_dirs=include, library_dirs=lib, libraries=["ode"])
directives = dict(language_level=2, binding=False, legacy_implicit_noexcept=True)
modules = cythonize(module, compiler_directives=directives)
setup(name="Py3ODE", version={version!r}, packages=[], ext_modules=modules)
"""


def find_installation_error() -> str | None:
    """Return why the ode engine cannot run in this process and how to fix that, or None if it can."""
    spec = importlib.util.find_spec("ode")
    if spec is None or spec.origin is None:  # any directory named `ode` is a namespace package
        return "The ode engine needs PyODE. Run `wallcross setup-ode` to install it."
    wrong_module = (
        f"The ode engine needs PyODE, but `import ode` finds {spec.origin}. "
        "Rename or uninstall that module, and run `wallcross setup-ode`."
    )
    # PyODE is a C extension. Any other module is rejected without running its code.
    if not isinstance(spec.loader, ExtensionFileLoader):
        return wrong_module
    try:
        world = importlib.import_module("ode").World()
        world.setERP(1 / 3)
        is_double_precision = world.getERP() == 1 / 3
    except ImportError as error:
        return f"PyODE cannot be loaded ({error}). Run `wallcross setup-ode` to rebuild it."
    except AttributeError:
        return wrong_module
    if not is_double_precision:
        return f"{spec.origin} uses a single-precision libode. Run `wallcross setup-ode` to rebuild it."
    return None


def is_installed() -> bool:
    """Return whether `import ode` gives a working double-precision PyODE."""
    return find_installation_error() is None


def validate_installation() -> None:
    """Raise a WallcrossError that names the cause and the fix, unless PyODE works."""
    if message := find_installation_error():
        raise WallcrossError(message)


def install() -> None:
    """Build PyODE and install it into this Python environment, unless it already works.

    Raises:
        WallcrossError: A prerequisite is missing, a build command fails, or the result does not work.
    """
    if not _check_in_subprocess():
        return
    with tempfile.TemporaryDirectory(prefix="wallcross-pyode-") as build_directory:
        libode, compiler = _install_prerequisites(Path(build_directory))
        print(f"Building PyODE against the libode in {libode}", file=sys.stderr)
        _build_and_install(Path(build_directory), libode, compiler)
    if message := _check_in_subprocess():
        raise WallcrossError(f"PyODE was built, but does not work. {message}")


def _check_in_subprocess() -> str | None:
    """Return `find_installation_error()` of a new process, because an extension cannot be reloaded."""
    program = (
        f"import sys; sys.path.append({str(Path(__file__).parents[2])!r}); "
        f"from {__name__} import find_installation_error; sys.exit(find_installation_error())"
    )
    process = subprocess.run([sys.executable, "-P", "-c", program], capture_output=True, text=True)
    return (process.stderr.strip() or f"Exit status {process.returncode}.") if process.returncode else None


def _install_prerequisites(build_directory: Path) -> tuple[Path, Path]:
    """Install libode and gcc if they are missing, and return their prefixes."""
    conda_prefix, system_prefix = Path(sys.prefix, "share/wallcross/libode"), Path("/usr")
    gcc = shutil.which("gcc")
    compiler = Path(gcc).parents[1] if gcc else None
    has_python_headers = Path(sysconfig.get_path("include"), "Python.h").exists()
    # If these tools are shell functions, only the environment variables locate the executables.
    tools = "micromamba", "mamba", "conda", os.environ.get("MAMBA_EXE", ""), os.environ.get("CONDA_EXE", "")
    if has_python_headers and (conda := next(filter(None, map(shutil.which, tools)), None)):
        return (
            _install_with_conda(conda, _CONDA_LIBODE, conda_prefix),
            compiler or _install_with_conda(conda, "gcc", build_directory / "compiler"),
        )
    prefixes = Path(sys.prefix), Path(sys.base_prefix), system_prefix / "local", system_prefix
    libode = next((prefix for prefix in prefixes if (prefix / "include/ode/ode.h").exists()), None)
    prerequisites = {
        "libode-dev": libode,
        "gcc": compiler,
        "libc6-dev": compiler,
        "python3-dev": has_python_headers,
    }
    if missing := [package for package, is_present in prerequisites.items() if not is_present]:
        _install_with_apt(missing)
    return libode or system_prefix, compiler or system_prefix


def _install_with_conda(conda: str, package: str, prefix: Path) -> Path:
    print(f"Installing {package} into {prefix}", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)  # left by an interrupted installation
    _run_command(
        conda, "create", "--yes", "--prefix", prefix, "--override-channels", "-c", "conda-forge", package
    )
    return prefix


def _install_with_apt(packages: list[str]) -> None:
    if not shutil.which("apt-get") or os.geteuid() != 0:
        alternative = "" if "python3-dev" in packages else ", or put micromamba, mamba or conda on PATH"
        raise WallcrossError(
            f"PyODE's build prerequisites are missing. Run `sudo apt-get install {' '.join(packages)}`"
            f" or its equivalent{alternative}. Then run `wallcross setup-ode` again."
        )
    print(f"Installing Debian's {' '.join(packages)}", file=sys.stderr)
    _run_command("apt-get", "update")
    _run_command("apt-get", "install", "--yes", "--no-install-recommends", *packages)


def _build_and_install(build_directory: Path, libode: Path, compiler: Path) -> None:
    tools = build_directory / "tools"  # a separate environment leaves the user's packages unchanged
    _run_command(sys.executable, "-m", "venv", tools)
    pip = (tools / "bin/python", "-m", "pip")
    _run_command(*pip, "install", "--no-compile", *_BUILD_TOOLS)
    path = os.pathsep.join([str(tools / "bin"), str(compiler / "bin"), os.environ.get("PATH", os.defpath)])
    pip_flags = ("--no-deps", "--no-build-isolation")

    # `pip download` runs PyODE's setup.py, which builds libode in the home directory unless it finds it at
    # one of a few fixed paths. This is the only such path inside the build directory.
    (site_packages,) = tools.glob("lib/python*/site-packages")
    (site_packages / "xode").mkdir()
    (site_packages / "xode/ode").symlink_to(libode)
    requirement = build_directory / "requirement.txt"
    requirement.write_text(f"Py3ODE=={_PYODE_VERSION} --hash={_PYODE_HASH}")
    _run_command(
        *pip,
        "download",
        *pip_flags,
        "--require-hashes",
        "-r",
        requirement,
        "--dest",
        build_directory,
        PATH=path,
    )

    (archive,) = build_directory.glob("*.tar.gz")
    source = build_directory / "source"
    source.mkdir()
    _run_command("tar", "--extract", "--file", archive, "--strip-components=1", "--directory", source)
    (source / "setup.py").write_text(_SETUP_PY.format(libode=str(libode), version=_PYODE_VERSION), "utf-8")
    (source / "src/_trimesh_switch.pyx").write_text('include "trimesh_dummy.pyx"\n')
    compiler_variables = {
        "CC": "gcc",
        "CFLAGS": "-O1",
        "LDSHARED": "gcc -shared",
        "LD_RUN_PATH": str(libode / "lib"),
    }
    _run_command(
        *pip, "wheel", *pip_flags, "--wheel-dir", build_directory, source, PATH=path, **compiler_variables
    )

    (wheel,) = build_directory.glob("*.whl")
    _run_command(*pip, "--python", sys.executable, "install", "--no-deps", "--force-reinstall", wheel)


def _run_command(*command: str | Path, **environment: str) -> None:
    process = subprocess.run(
        command, env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if process.returncode:
        command_line = " ".join(map(str, command))
        raise WallcrossError(f"Cannot install PyODE: `{command_line}` failed:\n{process.stdout[-3000:]}")
