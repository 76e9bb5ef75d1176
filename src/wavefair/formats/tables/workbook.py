"""The rows of a spreadsheet, as the text that it shows."""

import io
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from wavefair.core.limits import check_limit
from wavefair.formats.notes import note
from wavefair.formats.source import MAX_UNPACKED_BYTES, damaged

MAX_SHEET_CELLS = 20_000_000
TOP_ROWS = 100
"""How far down a header may stand."""

_CELL = re.compile(rb"(<c [^>/]*)>((?:<f[^>]*/>|<f[^<]*</f>)?<v>)([^<]+)")
_UNCALCULATED = re.compile(rb'(<c r="\w+"(?: s="\d+")?)><f>[^<]*</f>(?:<v ?/>|<v></v>|(?=</c>))')
_CORNER = re.compile(rb'dimension ref="[^":]*:?\b([A-Z]+)(\d+)"')


def is_workbook(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def workbook_rows(data: bytes, is_header: Callable[[Sequence[str]], int]) -> list[list[str]]:
    """Return the first visible sheet with the best header, or else the first with any cell."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    name, rows, best = "", list[list[str]](), 0
    with damaged("a readable workbook"):
        book = CalamineWorkbook.from_filelike(
            _as_shown(data) if data[:2] == b"PK" else io.BytesIO(data)
        )
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                cells = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                own = [list(map(_text, row)) for row in cells.to_python(skip_empty_area=False)]
                if (score := max(map(is_header, own[:TOP_ROWS]), default=0)) > best or not rows:
                    name, rows, best = sheet.name, own, score
                if best > 2:
                    break
    if len(book.sheet_names) > 1:
        note(f"Read sheet {name!r} of {len(book.sheet_names)}.")
    return rows


def _as_shown(data: bytes) -> io.BytesIO:
    """Check the sizes, and turn errors and percentages into text.

    Calamine gives #DIV/0! as empty and 25% as 0.25, and reads a sheet as a full rectangle.
    """
    from zipfile import ZipFile

    def shown(cell: re.Match[bytes]) -> bytes:
        tag, inside, value = cell.groups()
        if b't="e"' not in tag:
            style = re.search(rb' s="(\d+)"', tag)
            if not style or int(style[1]) not in percent or re.search(rb' t="[^n]', tag):
                return cell[0]
            value = f"{Decimal(value.decode()).scaleb(2):f}%".encode()
        return re.sub(rb' t="\w+"', b"", tag) + b' t="str">' + inside + value

    with ZipFile(io.BytesIO(data)) as archive, ZipFile(changed := io.BytesIO(), "w") as copy:
        unpacked = sum(member.file_size for member in archive.infolist())
        check_limit("unpacked bytes", unpacked, MAX_UNPACKED_BYTES, "Split the file.")
        percent = _percent_styles(archive)
        for name in archive.namelist():
            if corner := _CORNER.search(xml := archive.read(name), endpos=4096):
                columns = sum((c - 64) * 26**place for place, c in enumerate(corner[1][::-1]))
                remedy = "Delete stray cells far from the table, or save the sheet as CSV."
                check_limit("cells in a sheet", columns * int(corner[2]), MAX_SHEET_CELLS, remedy)
            if b"<f>" in xml:
                xml = _UNCALCULATED.sub(rb'\1 t="e"><v>#UNCALCULATED</v>', xml)
            copy.writestr(name, _CELL.sub(shown, xml) if percent or b't="e"' in xml else xml)
    return io.BytesIO(changed.getvalue())


def _percent_styles(archive: Any) -> set[int]:
    from xml.etree.ElementTree import fromstring

    if "xl/styles.xml" not in archive.namelist():
        return set()
    root = fromstring(archive.read("xl/styles.xml"))
    formats = {"9", "10"} | {  # the built-in ones, and those with a sign that is not quoted
        each.attrib["numFmtId"]
        for each in root.iterfind("{*}numFmts/*")
        if "%" in re.sub(r'"[^"]*"|\\.', "", each.attrib["formatCode"])
    }
    used = enumerate(root.iterfind("{*}cellXfs/*"))
    return {style for style, each in used if each.get("numFmtId") in formats}


def _text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
