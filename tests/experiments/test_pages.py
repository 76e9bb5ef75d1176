"""The examples in the pages on studies, reports and integrations."""

import re
import shlex
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["studies", "reports", "integrations"])
def test_the_examples_run(wavefair, page):
    if page == "integrations":
        pytest.importorskip("gymnasium")
    text = (Path(__file__).parents[2] / "docs" / f"{page}.md").read_text("utf-8")
    blocks = re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)
    assert blocks
    for language, code in blocks:
        if language == "toml":
            Path("study.toml").write_text(code)
        elif language == "python":
            exec(code, {})
        else:
            for line in code.replace("\\\n", "").splitlines():
                done = wavefair(*shlex.split(line)[1:])
                assert (done.returncode, "Failed" in done.stderr) == (0, False), done.stderr
