"""Find a matrix of numbers in a table, below any titles and with or without labels."""

from dataclasses import replace

import numpy as np

from wavefair.core.errors import InputError
from wavefair.formats.tables.numbers import is_number
from wavefair.formats.tables.reader import is_units_row, without_comments, without_footer
from wavefair.formats.tables.roles import column_key, fit
from wavefair.formats.tables.table import Table
from wavefair.formats.tables.units import parse_unit
from wavefair.formats.tables.workbook import TOP_ROWS

_CORNERS = {"index", "users", "sample", "row", "aps", "userap", "apuser", "slot", "unnamed0"}


def as_matrix(table: Table) -> tuple[Table, list[int]]:
    """Return the rows of numbers with any header, and the columns that hold labels.

    Labels are recognised by being text. Numbered ones are recognised by a corner such as
    `user`, or by counting up along the top: from 0, or from 0 or 1 after an empty corner.
    """
    header, body = _header_and_body(table)
    width = int(body.filled.max(initial=len(header)))
    short_rows = np.flatnonzero(body.widths < width)
    if short_rows.size:
        row = short_rows[0]
        raise body.error(
            row,
            f"it has {body.widths[row]} cells, but other rows have {width}. Write NA for a "
            "missing value, or export the file again if it was truncated.",
        )
    texts, top = body.take(slice(TOP_ROWS)).distinct(*range(width))
    words = np.array([not is_number(text) for text in texts])[top].sum(axis=0)
    filled = np.array(list(map(bool, texts)))[top].sum(axis=0)
    is_text = (words > 1) & (words == filled)  # one odd cell is not enough
    is_text[0] = 2 * words[0] > len(top)
    if header and len(header) < width:
        header = ["", *header] if is_text[0] else []  # no corner, or only a title
    is_text[0] |= bool(header) and (not header[0] or _is_corner(header[0]))
    labels = [] if is_text.all() else np.flatnonzero(is_text).tolist()
    if labels:
        body = without_footer(body, labels[0])
    return replace(body, header=tuple(header)), labels


def _header_and_body(table: Table) -> tuple[list[str], Table]:
    first = _first_row_of_numbers(table)
    width = int(table.filled[first:].max())
    is_top = not first or table.filled[first - 1] < width
    if first + 1 < len(table) and _is_numbered_header(table.row(first), is_top):
        first += 1
    has_units = first > 1 and is_units_row(table, first - 1)
    above = first - 2 if has_units else first - 1
    body = without_comments(table.take(slice(first, None)))
    header = table.row(above) if above >= 0 else []
    if header[:1] == ["#"] and table.separator == " ":
        header = header[1:]
    if has_units:
        for at, cell in enumerate(table.row(first - 1)[: len(header)]):
            if unit := parse_unit(cell.strip("()[]")):  # dBm is none, so an AP keeps its name
                header[at] += f" ({unit.name})"
    fits = min(width, max(2, width - 1)) <= len(header) <= body.widths.max(initial=0)
    return header if fits else [], body


def _first_row_of_numbers(table: Table) -> int:
    """Return the first row that is mostly numbers, and is no short title such as `Year, 2024`."""
    top = range(min(len(table), TOP_ROWS))
    usual = np.median(table.filled[len(top) // 2 : 2 * TOP_ROWS])
    for row in top:
        cells = table.row(row)
        filled = list(filter(None, cells))
        is_odd = len(cells) < usual or (1 < usual <= 2 and is_number(table.row(top[-1])[0]))
        is_title = is_odd and not is_number(cells[0]) and not _is_like_next(table, row)
        is_title |= cells[0].partition(" ")[0] == "#"
        is_title |= row > 0 and not cells[0] and is_units_row(table, row)
        if not is_title and 2 * sum(map(is_number, filled)) >= len(filled):
            return row
    raise InputError(
        "no row of numbers was found. Give a table of numbers or, if each row is one reading, "
        "pass `column='ap=NAME'` `column='user=NAME'`."
    )


def _is_like_next(table: Table, row: int) -> bool:
    """Whether a short row is labelled like the next one, and so is data with missing values."""
    if row + 1 == len(table) or table.widths[row] != table.widths[row + 1]:
        return False
    return len({table.row(each)[0].rstrip("0123456789") for each in (row, row + 1)}) == 1


def _is_corner(name: str) -> bool:
    is_label = not any(map(str.isdigit, name)) and any(fit(name, r) for r in ("id", "user", "ap"))
    return is_label or column_key(name) in _CORNERS


def _is_numbered_header(cells: list[str], is_top: bool) -> bool:
    counted = [str(number) for number in range(len(cells))]
    if not cells[0]:
        return cells[1:] in (counted[1:], counted[:-1])
    return (is_top and _is_corner(cells[0])) or (len(cells) > 1 and cells == counted)
