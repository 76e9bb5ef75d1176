"""Split delimited text or a workbook into rows of cells, for `table` to interpret."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, count, islice

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.limits import check_limit
from wavefair.core.types import Ints
from wavefair.formats.source import check_archive, damaged

MAX_SHEET_CELLS = 20_000_000
TOP_ROWS = 100
"""How far down a header may stand."""

COMPILED_FROM = 2**22
"""The length of text from which loading a kernel pays."""

Cells = tuple[Ints, Ints, list[str]]
"""Each cell's code in reading order, each row's width, and each code's text; code 0 is empty."""
HeaderTest = Callable[[Sequence[str]], bool]

_SEPARATORS = "\t;|, "  # the rarest inside a cell comes first, and wins a tie
_STYLES = "xl/styles.xml"
_CELL = re.compile(rb"(<c [^>/]*)>((?:<f[^>]*/>|<f[^<]*</f>)?<v>)([^<]+)")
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
        lines = [_spaced(line).strip() for line in top] if separator == " " else top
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


def split_text(text: str, separator: str) -> Cells:
    """Split every row, empty ones too, so that a row's number is its place."""
    text = _spaced(text) if separator == " " else text
    if len(text) < COMPILED_FROM or '"' in text or not separator.isascii():
        return coded(_csv_rows(text, separator))
    from wavefair.formats.tables.plain_text import split_plain

    return split_plain(text, separator)


def coded(rows: Iterator[list[str]]) -> Cells:
    code_of: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
    codes, widths = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
    # Small blocks stay in the cache, and die before the garbage collector looks at them.
    while block := list(islice(rows, 256)):
        codes.append(np.fromiter(map(code_of.__getitem__, chain.from_iterable(block)), np.int32))
        widths.append(np.fromiter(map(len, block), np.int32, len(block)))
    return np.concatenate(codes), np.concatenate(widths), list(code_of)


def coded_texts(cells: list[str]) -> tuple[Ints, list[str]]:
    """Return each cell's code, and each code's text."""
    text = "\n" + "\n".join(cells)
    is_plain = text.isascii() and not any(mark in text for mark in ("\r", "\n "))
    if len(text) < COMPILED_FROM or not is_plain or text.count("\n") > len(cells):
        return coded(iter([cells]))[::2]
    from wavefair.formats.tables.plain_text import split_plain

    return split_plain(text[1:], "\n")[::2]


def _csv_rows(text: str, separator: str) -> Iterator[list[str]]:
    data = text.encode(errors="replace")
    lines = chain(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), [_END])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)

    def blocks() -> Iterator[list[list[str]]]:
        done = 0
        try:
            while block := list(islice(reader, 256)):
                done += len(block)
                if block[-1] == [_END]:
                    block.pop()
                elif block[-1] and block[-1][-1].endswith(_END):
                    raise InputError(
                        f"a quote opens in row {done} and never closes. "
                        "Close it, or export the file again if it was truncated."
                    )
                yield block
        except csv.Error as error:
            raise InputError(
                f"{error} soon after row {done}. Look for a quote that never closes."
            ) from error

    return chain.from_iterable(blocks())


def workbook_rows(data: bytes, is_header: HeaderTest) -> tuple[list[list[str]], tuple[str, ...]]:
    """Return the first visible sheet with a header, or else the first with any cell, and a note."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    sheets = {}
    with damaged("a readable workbook"):
        if data.startswith(b"PK"):
            check_archive(data)
            _check_sheet_sizes(data)
            data = _as_shown(data)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        shown = [
            each.name
            for each in workbook.sheets_metadata
            if each.visible == SheetVisibleEnum.Visible
        ]
        for name in shown:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            cells = sheet.to_python(skip_empty_area=False)
            if rows := [list(map(_cell_text, row)) for row in cells]:
                sheets[name] = rows
                if any(map(is_header, rows[:TOP_ROWS])):
                    break
        else:
            name = next(iter(sheets), "")
    total = len(workbook.sheet_names)
    return sheets.get(name, []), (f"Read sheet {name!r} of {total}.",) if total > 1 else ()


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


def _as_shown(data: bytes) -> bytes:
    """Turn errors and percentages into text: Calamine gives #DIV/0! as empty, and 25% as 0.25."""
    from zipfile import ZipFile

    def shown(cell: re.Match[bytes]) -> bytes:
        tag, inside, value = cell.groups()
        if b't="e"' not in tag:
            style = re.search(rb' s="(\d+)"', tag)
            if not style or int(style[1]) not in percent or re.search(rb' t="[^n]', tag):
                return cell[0]
            value = f"{Decimal(value.decode()).scaleb(2):f}%".encode()
        return re.sub(rb' t="\w+"', b"", tag) + b' t="str">' + inside + value

    changed = io.BytesIO()
    with ZipFile(io.BytesIO(data)) as archive, ZipFile(changed, "w") as copy:
        names = archive.namelist()
        percent = _percent_styles(archive.read(_STYLES)) if _STYLES in names else set()
        for name in names:
            content = archive.read(name)
            copy.writestr(
                name, _CELL.sub(shown, content) if percent or b't="e"' in content else content
            )
    return changed.getvalue()


def _percent_styles(styles: bytes) -> set[int]:
    from xml.etree.ElementTree import fromstring

    root = fromstring(styles)
    formats = {"9", "10"} | {  # the built-in ones, and those with a sign that is not quoted
        each.attrib["numFmtId"]
        for each in root.iterfind("{*}numFmts/*")
        if "%" in re.sub(r'"[^"]*"|\\.', "", each.attrib["formatCode"])
    }
    used = enumerate(root.iterfind("{*}cellXfs/*"))
    return {style for style, each in used if each.get("numFmtId") in formats}


def _spaced(text: str) -> str:
    return text.replace("\t", " ").replace("\N{NO-BREAK SPACE}", " ")


def _cell_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
