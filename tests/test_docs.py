import doctest
import inspect
import re
import shlex
import shutil
from pathlib import Path

import pytest

import wavefair as wf

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", text_of(page), re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/scheduling.md",
        "docs/planning.md",
        "docs/traffic.md",
        "docs/allocation.md",
        "docs/real-cells.md",
        "docs/studies.md",
    ],
)
def test_the_python_examples_run(page):
    examples = blocks(page, "python")
    assert examples
    exec("\n".join(examples), {})


@pytest.mark.parametrize(
    "name", ["schedule", "plan", "check", "allocate", "hindsight", "compare", "sweep"]
)
def test_a_verbs_help_shows_each_option_its_result_and_an_example_that_runs(
    name, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    verb = getattr(wf, name)
    text = verb.__doc__
    for keyword, each in inspect.signature(verb).parameters.items():
        assert each.kind != each.KEYWORD_ONLY or f"\n{keyword} : " in text
    assert "Returns\n-------" in text and "numpy." not in str(inspect.signature(verb))
    done = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, name, None, 0))
    assert done.attempted and not done.failed


def test_the_readmes_first_command_delivers_its_traffic(wavefair):
    shutil.copytree(ROOT / "examples", "examples")
    command = blocks("README.md", "sh")[0].rpartition("/wavefair ")[2]
    assert wavefair(*command.split()).stdout.startswith("met: 100% of the packets")


@pytest.mark.parametrize(
    ("guide", "written"),
    [
        ("tsch", "cells.c"),
        ("backhaul", "frame.csv"),
        ("delay", "moves.csv"),
        ("cells", "allocation.csv"),
    ],
)
def test_a_guide_gives_its_verdicts_and_python_writes_the_same(wavefair, guide, written):
    shutil.copytree(ROOT / "examples", "examples")
    page = f"docs/guide-{guide}.md"
    steps = re.findall(r"```sh\n(.*?)```\s*(?:The verdict is `(\w+)`)?", text_of(page), re.DOTALL)
    assert sum(bool(verdict) for _, verdict in steps) >= 2
    for command, verdict in steps:
        done = wavefair(*shlex.split(command.replace("\\\n", ""))[1:])
        assert done.returncode == 0 and done.stdout.startswith(verdict), command
    from_the_commands = Path(written).read_text()
    Path(written).unlink()
    exec(*blocks(page, "python"), {})
    assert Path(written).read_text() == from_the_commands


@pytest.mark.parametrize(
    ("command", "page"),
    [
        *((verb, "commands") for verb in ("schedule", "plan", "allocate", "check", "generate")),
        *((f"train {kind}", "training") for kind in ("resilient-gnn", "learned-cells")),
    ],
)
def test_every_option_is_documented(wavefair, command, page):
    options = set(re.findall(r"--[a-z-]+", wavefair(*command.split(), "--help").stdout))
    text = text_of("docs/commands.md") + text_of(f"docs/{page}.md")
    assert len(options) > 5 and {name for name in options - {"--help"} if name not in text} == set()


def test_the_reference_lists_every_public_name():
    listed = set(re.findall(r"`(\w+)", (ROOT / "docs/api.md").read_text("utf-8")))
    assert set(wf.__all__) <= listed
    assert all(getattr(wf, name).__doc__ for name in wf.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
