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
    Path(name).write_text(MESH)
    done = wavefair(*command.split(), name)
    assert done.returncode == 2 and done.stderr.startswith("Error: Cannot write")
    assert Path(name).read_text() == MESH


def test_python_refuses_a_report_with_a_networks_name(tmp_path):
    result = wf.plan(wf.Network.from_links([("a", "b")]))
    with pytest.raises(wf.InputError, match=r"End the name in \.html"):
        wf.write_report(result, tmp_path / "mesh.csv")
    assert not list(tmp_path.iterdir())
