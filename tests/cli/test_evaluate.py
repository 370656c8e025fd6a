import io
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wallcross import Behaviour, WallcrossError, evaluate, load_genomes, write_genomes
from wallcross.cli import evaluate as command
from wallcross.cli import main
from wallcross.cli.options import parse_heights

GENOMES = load_genomes(Path(__file__).parents[1] / "fixtures/both.txt").genomes[:2]


@pytest.fixture
def path(tmp_path):
    write_genomes(tmp_path / "two genomes.txt", GENOMES)
    return str(tmp_path / "two genomes.txt")


@pytest.mark.parametrize("engine", ["native", "ode"])
def test_evaluate_command_is_bit_identical_to_function(engine, path, capsys, monkeypatch):
    monkeypatch.setattr(command, "_EPISODES_PER_BATCH", 3)  # one batch per genome
    assert (
        main(["evaluate", path, "--engine", engine.title(), "--torque-limit=both", "--heights=90,3-4"]) == 0
    )
    table = pd.read_csv(io.StringIO(capsys.readouterr().out), converters={"fitness": float})
    expected = evaluate(GENOMES, [90, 3, 4], engine=engine, torque_limit="both").ravel()
    assert list(table.to_dict("list").items()) == [
        ("genome", [0, 0, 0, 1, 1, 1]),
        ("height", [90, 3, 4, 90, 3, 4]),
        ("fitness", expected["fitness"].tolist()),
        ("behaviour", [Behaviour(rank).name.lower() for rank in expected["behaviour"]]),
        ("steps", expected["steps"].tolist()),
    ]


@pytest.mark.parametrize("engine", ["native", "ode"])
def test_evaluate_command_reports_line_of_invalid_gene(engine, path, capsys):
    with Path(path).open("a") as file:
        file.write("0 " * 395 + "nan")
    assert main(["evaluate", path, "--engine", engine]) == 1
    output = capsys.readouterr()
    assert output.out == ""
    assert output.err == f"wallcross: {path}: line 5 has 'nan' for gene 395. Genes must be finite numbers.\n"


def test_evaluate_command_passes_device(path, capsys):
    assert main(["evaluate", path, "--device=cuda", "--engine=ode"]) == 1
    output = capsys.readouterr()
    assert output.out == ""
    assert "device 'cuda' needs engine 'native'" in output.err


def test_evaluate_command_imports_no_slow_module_and_leaves_no_thread(path):
    program = f"""
import os, sys
from wallcross.cli import main
sys.argv[1:] = "evaluate", {path!r}, "--heights=0", "--cores=1"
main()
slow_modules = {{"pandas", "pydantic", "matplotlib", "scipy.stats"}} & set(sys.modules)
print(sorted(slow_modules), len(os.listdir("/proc/self/task")))
"""
    process = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert process.stdout.splitlines()[-1] == "[] 1"


@pytest.mark.parametrize(
    ("text", "heights"),
    [("7", [7]), ("0-2,50", [0, 1, 2, 50]), (" 9 , 3 - 4,", [9, 3, 4]), ("05 98\N{EN DASH}99", [5, 98, 99])],
)
def test_parse_heights_accepts_lists_and_ranges(text, heights):
    assert parse_heights(text) == heights


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0-100", "no height 100"),
        ("0-999999999", "no height 999999999"),
        ("9-3", "Write it as 3-9"),
        *((text, "Cannot read") for text in ("", "-1", "0.05", "1-2-3", "0:10", "9" * 5000)),
    ],
    ids=lambda text: text[:12],
)
def test_parse_heights_rejects_invalid_text(text, message):
    with pytest.raises(WallcrossError, match=message):
        parse_heights(text)


@settings(max_examples=50, derandomize=True, database=None, deadline=None)
@given(st.lists(st.lists(st.integers(0, 99), min_size=1, max_size=2).map(sorted), min_size=1))
def test_parse_heights_expands_any_ranges_in_order(ranges):
    text = ",".join("-".join(map(str, bounds)) for bounds in ranges)
    assert parse_heights(text) == [height for bounds in ranges for height in range(bounds[0], bounds[-1] + 1)]
