"""The modules that the methods cite and the benchmarks that the figures cite must exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["methods-links.md", "methods-cells.md"])
def test_the_methods_name_real_modules(page):
    text = (ROOT / "docs" / page).read_text("utf-8")
    paths = re.findall(r"`((?:core|links|cells|models|training)/[\w/.]*)`", text)
    assert len(paths) > 10
    assert [path for path in paths if not (ROOT / "src/wavefair" / path).exists()] == []


def test_the_figures_name_real_benchmarks():
    text = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/**/*.md"))
    commands = re.findall(r"`python (benchmarks/\w+\.py) ?(\w*)`", text)
    assert len(commands) > 10
    for script, section in commands:
        source = (ROOT / script).read_text("utf-8")
        assert not section or f"\ndef {section}(" in source, (script, section)
