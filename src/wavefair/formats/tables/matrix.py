"""A table as a matrix of numbers, with or without row and column labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.types import Floats, Ints
from wavefair.formats.tables.numbers import is_number
from wavefair.formats.tables.rows import TOP_ROWS
from wavefair.formats.tables.spreadsheet import unescaped
from wavefair.formats.tables.table import Table, column_key

_LABEL_HEADS = {"id", "name", "label", "index", "user", "users", "userid", "ue", "ueid", "client"}
_LABEL_HEADS |= {"station", "sample", "point", "location", "row", "ap", "aps", "apid", "cell"}
_LABEL_HEADS |= {"userap", "apuser", "slot", "unnamed0"}
_FOOTERS = {"total", "totals", "sum", "mean", "average"}


@dataclass(frozen=True, eq=False)
class Matrix:
    """Numbers in rows and columns.

    Attributes
    ----------
    values : (num_rows, num_columns)
        NaN where a cell is empty or says `NA`.
    row_labels, column_labels
        None where the file has none.
    corner
        The cell above the row labels.
    row_numbers : (num_rows,)
        Each row's place in the file, from 1.
    """

    values: Floats
    row_labels: list[str] | None
    column_labels: list[str] | None
    corner: str
    row_numbers: Ints
    notes: tuple[str, ...]


def as_matrix(table: Table) -> Matrix:
    """Find the numbers below any titles, and the labels around them.

    Labels are recognised by being text. Numbered ones are recognised by a corner such as
    `user`, or by counting up along the top: from 0, or from 0 or 1 after an empty corner.
    """
    header, body = _header_and_body(table)
    width = max(int(body.filled_widths.max()), len(header))
    _check_widths(body, width)

    sample = zip(*(body.row(row)[:width] for row in range(min(len(body), TOP_ROWS))), strict=True)
    words = [column for column, cells in enumerate(sample) if _are_words(cells, first=not column)]
    if header and len(header) < width:
        header = ["", *header] if words[:1] == [0] else []  # no corner, or only a title
    if header and column_key(header[0]) in _LABEL_HEADS | {""}:
        words = sorted({0, *words})
    words = words if len(words) < width else []
    numeric = np.delete(np.arange(width), words)

    notes = [*table.notes, *["Read column labels from the table."] * bool(header)]
    labels = None
    if words:
        labels = unescaped([body.texts[code] for code in body.column(words[0]).tolist()])
        notes.append(f"Read row labels from column {words[0] + 1}.")
        notes += [f"Ignored column {column + 1}, which holds text." for column in words[1:]]
        if len(labels) > 1 and column_key(labels[-1]) in _FOOTERS:
            notes.append(f"Ignored the last row, {labels.pop()!r}.")
            body = body.take(slice(-1))
    return Matrix(
        body.number_block(numeric.tolist()),
        labels,
        unescaped([header[column] for column in numeric]) if header else None,
        header[words[0]] if header and words else "",
        body.row_numbers,
        tuple(notes),
    )


def _header_and_body(table: Table) -> tuple[list[str], Table]:
    first = _first_row_of_numbers(table)
    width = int(table.take(slice(first, None)).filled_widths.max())
    has_next = first + 1 < len(table)
    if has_next and _is_numbered_header(table.row(first)[:width]):
        above, first = first, first + 1
    else:
        above = first - 1
        is_labelled = has_next and not is_number(table.row(first + 1)[0])
        if first and is_labelled and set(table.row(first)) <= {"", "-"}:
            first += 1  # a row for units, without any
        elif first > 1 and len(set(table.row(above)[1:])) == 1 and width > 2:
            above -= table.filled_widths[above - 1] >= width  # a row of one unit
    body = table.take(slice(first, None)).without_comments()
    header = table.row(above)[: table.filled_widths[above]] if above >= 0 else []
    header = header[1:] if header[:1] == ["#"] and table.separator == " " else header
    fits = min(width, max(2, width - 1)) <= len(header) <= body.widths.max()
    return header if fits else [], body


def _are_words(cells: Sequence[str], *, first: bool) -> bool:
    """Whether a column is text. In any but the first, that takes more than one odd cell."""
    words = len(cells) - sum(map(is_number, cells))
    return 2 * words > len(cells) if first else words > 1 and words == sum(map(bool, cells))


def _first_row_of_numbers(table: Table) -> int:
    """Return the first row that is mostly numbers, and is no short title such as `Year, 2024`."""
    top = range(min(len(table), TOP_ROWS))
    usual = np.median(table.filled_widths[len(top) // 2 : 2 * TOP_ROWS])
    for row in top:
        cells = table.row(row)[: table.filled_widths[row]]
        filled = [cell for cell in cells if cell]
        is_odd = len(cells) < usual or (1 < usual <= 2 and is_number(table.row(top[-1])[0]))
        is_title = is_odd and not is_number(cells[0]) and not _is_like_next(table, row)
        is_title |= cells[0].startswith("# ")
        if not is_title and 2 * sum(map(is_number, filled)) >= len(filled):
            return row
    raise InputError(f"{table.path}: no row of numbers was found. Give a table of numbers.")


def _is_like_next(table: Table, row: int) -> bool:
    """Whether a short row is labelled like the next one, and so is data with missing values."""
    if row + 1 == len(table) or table.widths[row] != table.widths[row + 1]:
        return False
    this, following = (table.row(each)[0].rstrip("0123456789") for each in (row, row + 1))
    return this == following


def _is_numbered_header(cells: list[str]) -> bool:
    if column_key(cells[0]) in _LABEL_HEADS:
        return True
    counted = [str(number) for number in range(len(cells))]
    if not cells[0]:
        return cells[1:] in (counted[1:], counted[:-1])
    return len(cells) > 1 and cells == counted


def _check_widths(body: Table, width: int) -> None:
    for row in np.flatnonzero(body.widths < width)[:1]:
        raise body.error(
            row,
            f"it has {body.widths[row]} cells, but other rows have {width}. Write NA for a "
            "missing value, or export the file again if it was truncated.",
        )
