import subprocess
import sys

import pytest

from wallcross import jit_cache
from wallcross.errors import WallcrossError

JOB_SOURCE = """
from wallcross.jit_cache import compile_cached

def double(value):
    return 2 * value

kernel = compile_cached(double, "(int64,)", sources=["robot"])
print(kernel(21), len(kernel.stats.cache_misses))
"""


@pytest.fixture(autouse=True)
def cache_root(tmp_path, monkeypatch):
    monkeypatch.setenv("WALLCROSS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def is_filled(**key):
    with jit_cache.open_cache_directory("kernel", **key) as (_, filled):
        return filled


def double(value):
    return 2 * value


def test_compile_cached_compiles_once_for_concurrent_jobs_and_writes_nothing_beside_source(tmp_path):
    script = tmp_path / "source" / "job.py"
    script.parent.mkdir()
    script.write_text(JOB_SOURCE)
    jobs = [subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, text=True) for _ in range(4)]
    assert sorted(job.communicate()[0] for job in jobs) == ["42 0\n", "42 0\n", "42 0\n", "42 1\n"]
    assert list(script.parent.iterdir()) == [script]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc", "checksum"])
@pytest.mark.parametrize("corrupt", [lambda _: b"", lambda data: data[:-9], lambda data: bytes(len(data))])
def test_compile_cached_recompiles_once_when_file_is_corrupt(cache_root, pattern, corrupt):
    jit_cache.compile_cached(double, "(int64,)", sources=[])
    (path,) = cache_root.rglob(pattern)
    path.write_bytes(corrupt(path.read_bytes()))
    for expected_miss_count in (1, 0):
        kernel = jit_cache.compile_cached(double, "(int64,)", sources=[])
        assert (kernel(21), len(kernel.stats.cache_misses)) == (42, expected_miss_count)


def test_generate_cached_generates_only_when_file_is_missing_or_corrupt(cache_root):
    versions = iter([b"first", b"second", b"third"])

    def load_code():
        return jit_cache.generate_cached("kernel.ptx", lambda: next(versions), sources=[])

    assert (load_code(), load_code()) == (b"first", b"first")
    (path,) = cache_root.rglob("kernel.ptx")
    path.write_bytes(b"fir")
    assert (load_code(), load_code()) == (b"second", b"second")
    path.unlink()
    assert load_code() == b"third"


def test_cache_entry_depends_on_sources_variant_and_cpu(tmp_path, monkeypatch):
    source = tmp_path / "engine" / "nested" / "solver.py"
    source.parent.mkdir(parents=True)
    source.write_text("GRAVITY = 1")
    sources = [str(tmp_path / "engine")]
    assert (is_filled(sources=sources), is_filled(sources=sources)) == (False, True)
    source.write_text("GRAVITY = 2")
    assert not is_filled(sources=sources)
    assert not is_filled(sources=sources, variant="4 lanes")
    monkeypatch.setattr(jit_cache, "get_target_cpu", lambda: ("x86_64", "another", ""))
    assert not is_filled(sources=sources)


def test_cache_entry_is_not_filled_after_interrupt():
    with pytest.raises(KeyboardInterrupt), jit_cache.open_cache_directory("kernel", sources=[]):
        raise KeyboardInterrupt
    assert not is_filled(sources=[])


def test_unwritable_cache_error_names_environment_variable(cache_root):
    cache_root.touch()
    with pytest.raises(WallcrossError, match="WALLCROSS_CACHE"):
        is_filled(sources=[])
