"""Check and time the CUDA back end on a machine that has only Python 3.12 or later, and no network.

    python3 scripts/check_gpu.py [--wheels DIRECTORY] [SETTING=VALUE ...]

It runs a temporary copy of the checkout, rewritten for Python 3.12. docs/gpu.md lists the packages it needs.
"""

import argparse
import ast
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

_LAZY_MARKER = "lazy_import_follows"
_CONTEXT_MANAGER = """
@__import__("contextlib").contextmanager
def _set_context_variable(variable, value):
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
"""
_MODULE_GETATTR = """
def __getattr__(name):
    if name not in {imports!r}:
        raise AttributeError(name)
    exec({imports!r}[name], globals())
    return globals()[name]
"""


def find_loaded_names(node: ast.AST) -> set[str]:
    """Return the names that `node` reads when it is executed, without those in annotations."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    skipped_fields = ("annotation", "returns")
    if isinstance(node, ast.If | ast.FunctionDef | ast.ClassDef):
        skipped_fields += ("body", "orelse")  # `insert_imports` visits these separately
    values = (value for name, value in ast.iter_fields(node) if name not in skipped_fields)
    children = (child for value in values for child in (value if isinstance(value, list) else [value]))
    return set().union(*(find_loaded_names(child) for child in children if isinstance(child, ast.AST)))


def insert_imports(statements: list[ast.stmt], imports: dict[str, str]) -> list[ast.stmt]:
    """Return `statements`, each preceded by those of `imports` whose names it reads."""
    result = []
    for statement in statements:
        for name in sorted(find_loaded_names(statement) & imports.keys()):
            result += ast.parse(imports[name]).body
        if isinstance(statement, ast.If):
            statement.orelse = insert_imports(statement.orelse, imports)
        if isinstance(statement, ast.If | ast.FunctionDef | ast.ClassDef):
            statement.body = insert_imports(statement.body, imports)
        result.append(statement)
    return result


def quote_annotations(module: ast.Module) -> None:
    """Turn annotations into strings, except the plain names in a dataclass, which `Field.type` exposes."""
    evaluated = {
        statement
        for node in module.body
        if isinstance(node, ast.ClassDef) and "dataclass" in "".join(map(ast.unparse, node.decorator_list))
        for statement in node.body
        if isinstance(statement, ast.AnnAssign) and isinstance(statement.annotation, ast.Name)
    }
    for node in set(ast.walk(module)) - evaluated:
        for name in ("annotation", "returns"):
            if annotation := getattr(node, name, None):
                setattr(node, name, ast.Constant(ast.unparse(annotation)))


def remove_strict_arguments(module: ast.Module) -> None:
    """Remove the `strict` argument of `map` and `batched`, which Python 3.12 rejects."""
    for node in ast.walk(module):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("map", "batched"):
            node.keywords = [keyword for keyword in node.keywords if keyword.arg != "strict"]


def backport_source(source: str) -> str:
    """Rewrite lazy imports, annotations, bare exception lists, `strict` and `with variable.set(...)`."""
    source = re.sub(r"(?m)^lazy ", f"{_LAZY_MARKER}\n", source)
    source = re.sub(r"(?m)^(\s*except) ([\w.]+(?:, [\w.]+)+):", r"\1 (\2):", source)
    source, replacement_count = re.subn(r"with (\w+)\.set\(", r"with _set_context_variable(\1, ", source)
    module, statements, lazy_imports = ast.parse(source), [], {}
    quote_annotations(module)
    remove_strict_arguments(module)
    for statement in (remaining := iter(module.body)):
        if ast.unparse(statement) != _LAZY_MARKER:
            statements.append(statement)
            continue
        lazy_import = next(remaining)
        for alias in list(lazy_import.names):
            lazy_import.names = [alias]
            lazy_imports[alias.asname or alias.name] = ast.unparse(lazy_import)
    return "\n".join(
        [
            _CONTEXT_MANAGER if replacement_count else "",
            *map(ast.unparse, insert_imports(statements, lazy_imports)),
            _MODULE_GETATTR.format(imports=lazy_imports) if lazy_imports else "",
        ]
    )


def main() -> int:
    """Run `benchmarks.cuda` in a backported copy, and return its exit status."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--wheels", type=Path, help="a directory of wheels for the packages that are missing")
    arguments, benchmark_arguments = parser.parse_known_args()
    with tempfile.TemporaryDirectory(prefix="wallcross-gpu-") as name:
        directory = Path(name)
        for source in ("src/wallcross", "benchmarks", "config"):
            shutil.copytree(ROOT / source, directory / Path(source).name)
        for path in directory.rglob("*.py"):
            path.write_text(backport_source(path.read_text("utf-8")), "utf-8")
        (directory / "results").symlink_to(ROOT / "results")
        for wheel in arguments.wheels.glob("*.whl") if arguments.wheels else []:
            zipfile.ZipFile(wheel).extractall(directory)
        environment = os.environ | {"PYTHONPATH": name, "WALLCROSS_CACHE": str(directory / "cache")}
        command = [sys.executable, "-P", "-u", "-m", "benchmarks.cuda", *benchmark_arguments]
        return subprocess.run(command, env=environment).returncode


if __name__ == "__main__":
    sys.exit(main())
