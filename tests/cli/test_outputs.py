import re
from pathlib import Path

import pytest

import wavefair as wf

MESH = "source,target\na,b\n"


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("plan --report", "mesh.csv"),
        ("plan --report", "mesh"),
        ("schedule --report", "mesh.json.gz"),
        ("allocate --report", "cells.npz"),
        ("allocate --out", "cells.npz.gz"),
        ("plan --out", "mesh.graphml"),
        ("plan --tsch", "mesh.csv"),
        ("generate --out", "mesh.xlsx"),
        ("generate cells --out", "mesh.csv"),
        ("compare --out", "cells.npz"),
        ("sweep study.toml --out", "study.toml"),
        ("train learned-links --out", "mesh.csv"),
    ],
)
def test_an_output_with_another_formats_name_is_refused_before_any_work(wavefair, command, name):
    if command.startswith("train"):
        pytest.importorskip("torch")
    Path(name).write_text(MESH)
    done = wavefair(*command.split(), name)
    assert done.returncode == 2 and done.stderr.startswith("Error: Cannot write")
    assert Path(name).read_text() == MESH


def test_python_refuses_a_report_with_a_networks_name(tmp_path):
    result = wf.plan(wf.Network.from_links([("a", "b")]))
    with pytest.raises(wf.InputError, match=r"End the name in \.html"):
        wf.write_report(result, tmp_path / "mesh.csv")
    assert not list(tmp_path.iterdir())


def test_an_error_names_keywords_in_python_and_flags_on_the_command_line(wavefair):
    Path("gains.csv").write_text("-60,-90\n-80,-50\n")
    with pytest.raises(wf.InputError, match="`axes='user,ap'`"):
        wf.read_channels("gains.csv", unit="rx-dbm")
    assert "Give --axes user,ap if" in wavefair("allocate", "gains.csv", "--unit", "rx-dbm").stderr


def test_no_message_of_the_library_names_a_flag():
    root = Path(wf.__file__).parent
    for path in set(root.rglob("*.py")) - set(root.glob("cli/*")) - {root / "report/page.py"}:
        assert not re.search(r"[ \"]--[a-z]", path.read_text("utf-8")), path


@pytest.mark.parametrize("interference", [None, "shared-node", "two-hop"])
@pytest.mark.parametrize("option", ["sinr_db", "noise_dbm"])
def test_an_option_that_the_interference_model_ignores_is_refused(interference, option):
    with pytest.raises(wf.InputError, match="do nothing under"):
        wf.plan(wf.generate_network(links=9), interference=interference, **{option: 10})
