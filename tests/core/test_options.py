"""One record of options serves Python, the command line and the studies."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import wavefair as wf

NEW_OPTION = """
    patience: int = option(3, whole(most=9), "How long to persist.", job="Run")
"""
USE = '    print(options.patience, file=open("used", "a"), flush=True)\n'
TRIAL = """
import inspect, sys
from pathlib import Path
import wavefair as wf
from wavefair.cli.app import main

def command(*words):
    sys.argv = ["wavefair", *words]
    try:
        main()
    except SystemExit as stopped:
        print("exit", stopped.code or 0)

assert "patience : int" in wf.schedule.__doc__
Path("net.csv").write_text("source,target\\na,b\\n")
study = 'policy = "greedy"\\npatience = [7]\\n[[networks]]\\nfiles = "net.csv"'
Path("study.toml").write_text(study)
wf.schedule(wf.read_network("net.csv"), patience=4, policy="greedy")
command("schedule", "net.csv", "--patience", "5", "--policy", "greedy")
command("compare", "net.csv", "--patience", "6", "--policy", "greedy")
command("sweep", "study.toml", "--workers", "1")
command("schedule", "net.csv", "--patience", "10")
"""


def test_a_new_option_needs_only_its_record_and_its_use(tmp_path):
    """On a copy of the package, without compiling."""
    package = tmp_path / "wavefair"
    shutil.copytree(Path(wf.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for name, after, added in (
        ("options.py", r"class ScheduleOptions\(.*\):", NEW_OPTION),
        ("schedule.py", r'(?s)def schedule\(.*?""".*?"""\n', USE),
    ):
        path = package / "links/verbs" / name
        path.write_text(re.sub(after, rf"\g<0>{added}", path.read_text(), count=1))
    done = run(TRIAL, cwd=tmp_path, env={"NUMBA_DISABLE_JIT": "1"})
    assert set((tmp_path / "used").read_text()) >= set("4567"), done.stderr
    assert re.findall(r"exit (\d)", done.stdout) == list("0002") and "--patience" in done.stderr


def run(code, **options):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)


@pytest.mark.parametrize("verb", ["schedule", "plan", "allocate", "check", "compare"])
def test_help_is_grouped_by_job(wavefair, verb):
    groups = re.split(r"\n\n(?=\w[\w ]*:\n)", wavefair(verb, "--help").stdout)[1:]
    counts = [len(re.findall(r"^  --", group, re.MULTILINE)) for group in groups]
    assert len(groups) >= 5 and max(counts) <= 14


def test_help_loads_no_numpy():
    code = "import sys, atexit; atexit.register(lambda: print('numpy' in sys.modules));"
    code += (
        "sys.argv = ['wavefair', 'compare', '--help']; from wavefair.cli.app import main; main()"
    )
    assert run(code).stdout.endswith("False\n")


def test_a_mistyped_keyword_gets_the_nearest():
    with pytest.raises(TypeError, match=r"'minshare'\. Did you mean 'min_share'\?"):
        wf.plan(wf.generate_network(links=10), minshare=0.1)


@pytest.mark.parametrize(
    "command",
    [
        "schedule net.csv --hopping-length 4",
        "generate cells --out c.npz --links 500",
        "compare net.csv --first-seed 2",
    ],
)
def test_an_option_that_does_not_apply_is_refused_at_any_value(wavefair, command):
    Path("net.csv").write_text("source,target\na,b\n")
    done = wavefair(*command.split())
    assert done.returncode == 2 and command.split()[-2] in done.stderr


def test_an_extra_positional_argument_is_named_as_such():
    with pytest.raises(TypeError, match="too many positional arguments"):
        wf.plan(wf.generate_network(links=10), 8)


@pytest.mark.parametrize("wrong", [[1, 1], [1, 1, float("nan")], "abc"])
@pytest.mark.parametrize("member", ["own_successes", "multiplier_units"])
def test_a_policys_members_are_checked(member, wrong):
    class Mine:
        def decide(self, slot):
            return slot.weights < 0

    setattr(Mine, member, wrong if member == "own_successes" else lambda self, weights: wrong)
    line = wf.Network.from_links([(0, 1), (1, 2), (2, 3)])
    with pytest.raises(wf.InputError, match=f"{member} is .*; give 3 numbers"):
        wf.schedule(line, policy=Mine(), min_share=0.1, slack_cost=5, slots=3)
