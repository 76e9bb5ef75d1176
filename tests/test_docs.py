import re
from pathlib import Path

import pytest

import wavefair as wf

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/scheduling.md",
        "docs/planning.md",
        "docs/traffic.md",
        "docs/real-cells.md",
    ],
)
def test_the_python_examples_run(page):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})


def test_the_commands_of_the_real_cells_guide_run(wavefair):
    blocks = re.findall(
        r"```sh\n(.*?)```", (ROOT / "docs/real-cells.md").read_text("utf-8"), re.DOTALL
    )
    for command in "".join(blocks).replace("\\\n", "").splitlines():
        assert wavefair(*command.split()[1:]).returncode == 0, command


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
