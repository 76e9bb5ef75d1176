"""The examples in the page on integrations. Each runs where the packages it imports are there."""

import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs/integrations.md"
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_example_runs(example):
    for package in re.findall(r"^(?:from|import) (\w+)", example, re.MULTILINE):
        pytest.importorskip(package)
    exec(example, {})
