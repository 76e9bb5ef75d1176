"""The rows of a spreadsheet, as the text that it shows."""

import io
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from enum import IntEnum
from typing import TYPE_CHECKING

from wavefair.core.limits import check_limit
from wavefair.formats.notes import note
from wavefair.formats.source import MAX_UNPACKED_BYTES, damaged

if TYPE_CHECKING:
    from zipfile import ZipFile

MAX_SHEET_CELLS = 20_000_000
TOP_ROWS = 100
"""How far down a header may stand."""

_CELL = re.compile(rb"(<c [^>/]*)>((?:<f[^>]*/>|<f[^<]*</f>)?<v>)([^<]+)")
_UNCALCULATED = re.compile(rb'(<c r="\w+"(?: s="\d+")?)><f>[^<]*</f>(?:<v ?/>|<v></v>|(?=</c>))')
_CORNER = re.compile(rb'dimension ref="[^":]*:?\b([A-Z]+)(\d+)"')

_HEAD_BYTES = 4096  # a sheet states its corner before its cells


class HeaderFit(IntEnum):
    """Which of the wanted roles a row names."""

    NONE = 0
    ANY_TWO_ROLES = 1
    FIRST_TWO_ROLES = 2
    ALL_ROLES = 3


def is_workbook(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def workbook_rows(data: bytes, header_fit: Callable[[Sequence[str]], HeaderFit]) -> list[list[str]]:
    """Return the first visible sheet with the best header, or else the first with any cell."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    name = ""
    rows: list[list[str]] = []
    best_fit = HeaderFit.NONE
    with damaged("a readable workbook"):
        file = _as_shown(data) if data.startswith(b"PK") else io.BytesIO(data)
        book = CalamineWorkbook.from_filelike(file)
        for sheet in book.sheets_metadata:
            if sheet.visible != SheetVisibleEnum.Visible:
                continue
            cells = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            own = [list(map(_text, row)) for row in cells.to_python(skip_empty_area=False)]
            fit = max(map(header_fit, own[:TOP_ROWS]), default=HeaderFit.NONE)
            if fit > best_fit or not rows:
                name = sheet.name
                rows = own
                best_fit = fit
            if best_fit == HeaderFit.ALL_ROLES:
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

    changed = io.BytesIO()
    with ZipFile(io.BytesIO(data)) as archive, ZipFile(changed, "w") as copy:
        unpacked = sum(member.file_size for member in archive.infolist())
        check_limit("unpacked bytes", unpacked, MAX_UNPACKED_BYTES, "Split the file.")
        percent = _percent_styles(archive)
        for name in archive.namelist():
            xml = archive.read(name)
            _check_sheet_size(xml)
            if b"<f>" in xml:
                xml = _UNCALCULATED.sub(rb'\1 t="e"><v>#UNCALCULATED</v>', xml)
            copy.writestr(name, _CELL.sub(shown, xml) if percent or b't="e"' in xml else xml)
    return io.BytesIO(changed.getvalue())


def _check_sheet_size(xml: bytes) -> None:
    corner = _CORNER.search(xml, endpos=_HEAD_BYTES)
    if not corner:
        return
    letters, rows = corner.groups()
    columns = 0
    for letter in letters:
        columns = 26 * columns + letter - ord("A") + 1
    remedy = "Delete stray cells far from the table, or save the sheet as CSV."
    check_limit("cells in a sheet", columns * int(rows), MAX_SHEET_CELLS, remedy)


def _percent_styles(archive: "ZipFile") -> set[int]:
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
