import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wavefair.core.errors import InputError
from wavefair.formats.source import Held
from wavefair.formats.tables.reader import read_columns, reading
from wavefair.formats.tables.table import Table
from wavefair.formats.tables.writing import csv_cell

CLEAN = "source,target,weight\n007,Köln,1.5\n1E3,NA,1200.25\n"
VARIANTS = {
    "windows": CLEAN.replace("\n", "\r\n").encode(),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "no last line end": CLEAN.strip().encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "bars": CLEAN.replace(",", "|").encode(),
    "spaces": CLEAN.replace(",", "   ").encode(),
    "padded": CLEAN.replace(",", " , ").encode(),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "spaced decimal commas": CLEAN.replace(",", " ").replace(".", ",").encode(),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"')
    .replace("1200.25", '"1.200,25"')
    .encode(),
    "digit groups": CLEAN.replace("1200.25", '"1,200.25"').encode(),
    "header case": CLEAN.replace("source,target", "SOURCE ,Target").encode(),
    "titles": ("Mesh of the north side\nExported; by: me\n\n" + CLEAN).encode(),
    "excel's separator line": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "a title that sounds like a header": (
        "target and source of each link\n" + CLEAN.replace(",", " ")
    ).encode(),
    "details that look like a header": ("Source,2024,Target,2025\n" + CLEAN).encode(),
    "a unit": CLEAN.replace("weight", "Weight [Mbit/s]").encode(),
    "no-break spaces": CLEAN.replace(",", "\N{NO-BREAK SPACE}").encode(),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n").encode(),
    "trailing separators": CLEAN.replace("\n", ",\n").encode(),
    "comments": ("# " + CLEAN.replace(",", " ") + "# the end\n").encode(),
    "two files joined": CLEAN.replace("1E3", "source,target,weight\n1E3").encode(),
}


def links_of(path, content=None):
    with reading(path):
        rows = read_columns(Held(path, content.encode()) if content else path, "source", "target")
        ids, ends = rows.ids("source", "target")
        return [[ids[end] for end in pair] for pair in ends], rows.numbers("weight").tolist()


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, variant):
    (tmp_path / "t.csv").write_bytes(VARIANTS[variant])
    assert links_of(tmp_path / "t.csv") == ([["007", "Köln"], ["1E3", "NA"]], [1.5, 1200.25])


def test_a_workbook_is_read_from_the_sheet_with_the_header(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("links")
    for row in [["Title"], [], [None, "Source", "Target", "Weight"], [None, "007", 12, 1.5]]:
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    assert links_of(tmp_path / "t.xlsx") == ([["007", "12"]], [1.5])
    (tmp_path / "cut.xlsx").write_bytes((tmp_path / "t.xlsx").read_bytes()[:-200])
    with pytest.raises(InputError, match=r"cut\.xlsx.*truncated"):
        links_of(tmp_path / "cut.xlsx")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "t.csv: the file is empty"),
        (b",,\n,,\n", "t.csv: the file is empty"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "t.csv: the gzip data is truncated"),
        (CLEAN.encode()[:-9], "t.csv, row 3: .* truncated"),
        (b'source,target,weight\na,b,1\nc,"d,1\ne,f,1\n', "quote opens in row 3"),
        (b"source,target,weight\n\na,,1\n", "row 3: target is empty"),
        (b"source,target,weight\na,b,1,5\n", "row 2: 4 cells stand under 3"),
        (b"source,target,weight\na,b,1\nb,c,fast\n", "row 3: weight 'fast' is not a number"),
        (b'source,target,weight\na,b,"1,234"\n', "row 2: .* decimal or thousands"),
        (b"source,target,weight,Weight\na,b,1,2\n", "two columns are named"),
        (bytes(range(256)), "not text"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        links_of(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1.234", "0,5"], [1234, 0.5]),
        (["1.234", "2"], [1.234, 2]),
        (["7%", "\N{MINUS SIGN}3", "1 200", "n/a"], [0.07, -3, 1200, np.nan]),
    ],
)
def test_the_rest_of_a_column_settles_its_decimal_mark(cells, numbers):
    text = "source\ttarget\tweight\n" + "".join(f"a\tb\t{cell}\n" for cell in cells)
    np.testing.assert_equal(links_of("t", text)[1], numbers)


@given(
    st.lists(
        st.text("=+-@'\"#,;| \t\n1é", min_size=1).filter(lambda id_: id_ == id_.rstrip()),
        min_size=1,
    )
)
def test_any_id_survives_a_csv_cell_and_none_becomes_a_formula(ids):
    cells = list(map(csv_cell, ids))
    text = "source,target,weight\n" + "".join(f"{cell},{cell},1\n" for cell in cells)
    assert links_of("t", text)[0] == [[id_, id_] for id_ in ids]
    assert not any(cell.removeprefix('"').startswith(("=", "+", "@", "\t")) for cell in cells)


@given(st.lists(st.lists(st.text("ab, \n\0é", max_size=2), max_size=4)))
def test_a_table_keeps_every_cell_and_stores_each_text_once(rows):
    table = Table.of(rows, "link")
    filled = [
        row[: max((at + 1 for at, cell in enumerate(row) if cell), default=0)] for row in rows
    ]
    assert [table.row(row) for row in range(len(rows))] == filled
    assert table.texts[0] == "" and len(set(table.texts)) == len(table.texts)


def test_an_id_is_known_again_after_many_others():
    rows = [[str(n), str(n * 7 % 100_003)] for n in range(100_003)]
    ids, ends = Table.of(rows, "row").ids(0, 1)
    assert len(ids) == 100_003 and np.array(ids)[ends].tolist() == rows


@pytest.mark.parametrize("distinct", [3, 5_000, 10**9])
def test_each_text_is_stored_once_in_the_order_of_its_first_cell(distinct):
    rng = np.random.default_rng(distinct)
    rows = [list(map(str, rng.integers(distinct, size=n))) for n in rng.integers(5, size=4_000)]
    table = Table.of(rows, "row")
    assert table.texts == ["", *dict.fromkeys(cell for row in rows for cell in row)]
    assert list(map(table.row, range(len(rows)))) == rows
