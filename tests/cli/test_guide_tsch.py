import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command

from wavefair.cli.app import app

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(
        f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL
    )


def test_the_guide_runs_and_python_writes_the_same_cells(wavefair):
    shutil.copytree(ROOT / "examples", "examples")
    commands = blocks("guide-tsch.md", "sh")
    assert len(commands) == 3
    for command in commands:
        done = wavefair(*shlex.split(command.replace("\\\n", ""))[1:])
        assert done.returncode == 0 and done.stdout.startswith(("met", "ok"))
    from_the_commands = Path("cells.c").read_text()
    Path("cells.c").unlink()
    exec(*blocks("guide-tsch.md", "python"), {})
    assert Path("cells.c").read_text() == from_the_commands


@pytest.mark.parametrize("command", ["schedule", "plan", "check", "generate"])
def test_every_option_is_documented(command):
    page = (ROOT / "docs/commands.md").read_text("utf-8")
    options = [name for each in get_command(app).commands[command].params for name in each.opts]
    assert [name for name in options if name.startswith("--") and name not in page] == []
