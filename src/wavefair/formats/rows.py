"""Split delimited text or a workbook into rows of cells, for `table` to interpret."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

from wavefair.core.errors import InputError
from wavefair.core.limits import check_limit
from wavefair.formats.source import check_archive, damaged

MAX_SHEET_CELLS = 20_000_000
TOP_ROWS = 100
"""How far down a header may stand."""

HeaderTest = Callable[[Sequence[str]], bool]

_SEPARATORS = "\t;|, "  # the rarest inside a cell comes first, and wins a tie
_END = "\0"  # never part of text that `decode` returns
_SPACED_DECIMAL_COMMAS = re.compile(r"\d,\d+ +[-+]?\d+,\d")


def is_workbook(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def find_separator(text: str, is_header: HeaderTest) -> str:
    """Return the separator that reveals a header, and splits the most rows alike."""
    if told := re.match(r'"?sep=(.)"?[\r\n]', text, re.IGNORECASE):
        return told[1]
    top = [line for line in text[: 2**18].splitlines()[: 2 * TOP_ROWS] if line.strip()]
    top = [line[: 2**16] for line in top]

    def score(separator: str) -> tuple[bool, int]:
        lines = [line.expandtabs(1).strip() for line in top] if separator == " " else top
        rows = [
            next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines
        ]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if all(len(row) < 2 for row in rows[-2:]) and 2 * widths.total() < len(rows):
            return False, 0  # only titles split, above a single column
        return any(len(row) > 1 and is_header(row) for row in rows), max(widths.values(), default=0)

    best = max(_SEPARATORS, key=score)
    if best == "," and ", " not in top[-1] and _SPACED_DECIMAL_COMMAS.search(top[-1]):
        return max(" ,", key=score)
    return best


def text_rows(text: str, separator: str) -> Iterator[list[str]]:
    """Yield every row, empty ones too, so that a row's number is its place."""
    data = (text.replace("\t", " ") if separator == " " else text).encode(errors="replace")
    lines = chain(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), [_END])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)

    def blocks() -> Iterator[list[list[str]]]:
        count = 0
        try:
            while block := list(islice(reader, 256)):
                count += len(block)
                if block[-1] == [_END]:
                    block.pop()
                elif block[-1] and block[-1][-1].endswith(_END):
                    raise InputError(
                        f"a quote opens in row {count} and never closes. "
                        "Close it, or export the file again if it was truncated."
                    )
                yield block
        except csv.Error as error:
            raise InputError(
                f"{error} soon after row {count}. Look for a quote that never closes."
            ) from error

    return chain.from_iterable(blocks())


def workbook_rows(data: bytes, is_header: HeaderTest) -> tuple[list[list[str]], tuple[str, ...]]:
    """Return the first sheet that has a header, or else the first with any cell, and a note."""
    from python_calamine import CalamineWorkbook

    sheets = {}
    with damaged("a readable workbook"):
        if data.startswith(b"PK"):
            check_archive(data)
            _check_sheet_sizes(data)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in workbook.sheet_names:
            cells = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
            if rows := [list(map(_cell_text, row)) for row in cells]:
                sheets[name] = rows
                if any(map(is_header, rows[:TOP_ROWS])):
                    break
        else:
            name = next(iter(sheets), "")
    count = len(workbook.sheet_names)
    return sheets.get(name, []), (f"Read sheet {name!r} of {count}.",) if count > 1 else ()


def _check_sheet_sizes(data: bytes) -> None:
    from zipfile import ZipFile

    with ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            # A sheet is read as a full rectangle, however few of its cells are filled.
            with archive.open(name) as member:
                corner = re.search(rb'dimension ref="[^":]*:?\b([A-Z]+)(\d+)"', member.read(4096))
            if corner:
                columns = sum((c - 64) * 26**place for place, c in enumerate(corner[1][::-1]))
                remedy = "Delete stray cells far from the table, or save the sheet as CSV."
                check_limit("cells in a sheet", columns * int(corner[2]), MAX_SHEET_CELLS, remedy)


def _cell_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
