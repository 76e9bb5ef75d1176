"""Input past a limit is refused. benchmarks/formats.py measures how fast."""

import gzip

import pytest

from wavefair.core.errors import InputError
from wavefair.core.limits import MAX_FILE_BYTES, MAX_LINKS
from wavefair.formats.networks.network import read_network
from wavefair.formats.source import MAX_UNPACKED_BYTES

CASES = {
    "huge.graph": (lambda: b"1000000000000 1\n2\n1\n", "line 1: 1,000,000,000,000 vertices"),
    "dense.graph": (lambda: b"9 1000000000000\n", "conflicts is past"),
    "huge.col": (lambda: b"p edge 1000000000000 1\n", "line 1: .* vertices is past"),
    "huge.mtx": (
        lambda: b"%%MatrixMarket matrix coordinate pattern general\n99999999 99999999 1\n1 2\n",
        "links is past",
    ),
    "long.csv": (lambda: b"source,target\n" + b"a,b\n" * (MAX_LINKS + 1000), "rows is past"),
    "wide.csv": (lambda: b"a," * 2**24, "a row is past"),
    "packed.csv.gz": (
        lambda: gzip.compress(b"a" * 2**20) * (MAX_UNPACKED_BYTES // 2**20 + 1),
        "unpacked bytes",
    ),
    "deep.json": (lambda: b"[" * 200_000, "nested past"),
    "deep.gml": (lambda: b"graph [" + b" a [" * 5000, "nested past"),
    "deep.graphml": (lambda: b"<graphml>" + b"<a>" * 5000, "nested past"),
    "entity.graphml": (lambda: b'<!DOCTYPE g [<!ENTITY a "b">]><graphml/>', "entities"),
}


@pytest.mark.parametrize("name", CASES)
def test_a_file_past_a_limit(tmp_path, name):
    content, message = CASES[name]
    (tmp_path / name).write_bytes(content())
    with pytest.raises(InputError, match=message):
        read_network(tmp_path / name)


def test_a_file_too_large_to_open(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="bytes is past"):
        read_network(tmp_path / "big.csv")


def test_a_radius_that_links_everything(tmp_path):
    (tmp_path / "p.csv").write_text("x,y\n" + "".join(f"{n % 99},{n // 99}\n" for n in range(9000)))
    with pytest.raises(InputError, match=r"node pairs in range is past.*smaller `radius_m`"):
        read_network(tmp_path / "p.csv", radius_m=1000)


def test_a_workbook_with_a_stray_cell_in_its_far_corner(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active["A1"], book.active["XFD1048576"] = "source", "x"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="cells in a sheet"):
        read_network(tmp_path / "far.xlsx")
