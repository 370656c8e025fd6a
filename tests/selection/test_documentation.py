import re
from pathlib import Path

from wallcross.config.registry import SAMPLERS, SELECTORS, TASKS

PAGE = (Path(__file__).parents[2] / "docs" / "selection.md").read_text()


def test_selection_examples_run():
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), namespace := {})
    assert namespace["probabilities"].tolist() == [1 / 4, 0, 1 / 3, 5 / 24, 5 / 24]
    assert len(namespace["parents"]) == 20 and namespace["fitness"].evaluations < 20_000


def test_lineage_examples_run():
    page = (Path(__file__).parents[2] / "docs" / "lineage.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), namespace := {})
    assert namespace["ancestors"].tolist()[19:] == [namespace["first_parent"], 7]
    assert len(namespace["stopped"].history) == 5


def test_every_component_has_table_row():
    assert [name for name in (*TASKS, *SAMPLERS, *SELECTORS) if f"| `{name}` |" not in PAGE] == []
