"""The examples in the pages on studies and reports."""

import re
import shlex
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["studies", "reports"])
def test_the_examples_run(wavefair, page):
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
