"""A table as a matrix of numbers, with or without row and column labels."""

from dataclasses import dataclass

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.types import Floats, Ints
from wavefair.formats.numbers import is_number
from wavefair.formats.rows import TOP_ROWS
from wavefair.formats.spreadsheet import unescaped
from wavefair.formats.table import Table, column_key

_LABEL_HEADS = {"id", "name", "label", "index", "user", "users", "userid", "ue", "ueid", "client"}
_LABEL_HEADS |= {"station", "sample", "point", "location", "row", "ap", "aps", "apid", "cell"}
_LABEL_HEADS |= {"userap", "apuser", "slot", "unnamed0"}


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
    first = _first_row_of_numbers(table)
    width = int(table.take(slice(first, None)).filled_widths.max())
    header: list[str] = []
    if _is_numbered_header(table.row(first)[:width]) and first + 1 < len(table):
        header, first = table.row(first), first + 1
    elif first and (table.filled_widths[first - 1] >= max(2, width - 1) or width == 1):
        header = table.row(first - 1)[: table.filled_widths[first - 1]]
        header = header[1:] if header[0] == "#" and table.separator == " " else header
    body = table.take(slice(first, None)).without_comments()
    if len(header) > width and body.widths.max() < len(header):
        header = []  # a wordy title
    width = max(width, len(header) - header[width:].count(""))
    _check_widths(body, width)

    sample = [body.row(row)[0] for row in range(min(len(body), TOP_ROWS))]
    has_words = 2 * sum(map(is_number, sample)) < len(sample)
    if header and len(header) < width:
        header = ["", *header] if has_words else []  # no corner, or only a title
    named = bool(header) and column_key(header[0]) in _LABEL_HEADS | {""}
    skip = int(width > 1 and (named or has_words))
    labels = unescaped([body.texts[code] for code in body.column(0).tolist()]) if skip else None
    found = [what for what, is_so in [("column", header), ("row", skip)] if is_so]
    return Matrix(
        body.number_block(range(skip, width)),
        labels,
        unescaped(header[skip:width]) if header else None,
        header[0] if header and skip else "",
        body.row_numbers,
        table.notes + tuple(f"Read {what} labels from the table." for what in found),
    )


def _first_row_of_numbers(table: Table) -> int:
    """Return the first row that is mostly numbers, and is no short title such as `Year, 2024`."""
    top = range(min(len(table), TOP_ROWS))
    usual = np.median(table.filled_widths[len(top) // 2 : 2 * TOP_ROWS])
    for row in top:
        cells = table.row(row)[: table.filled_widths[row]]
        filled = [cell for cell in cells[int(usual > 1) :] if cell]
        is_title = len(cells) < usual and not is_number(cells[0]) and not _is_like_next(table, row)
        if (
            not is_title
            and not cells[0].startswith("# ")
            and 2 * sum(map(is_number, filled)) >= len(filled)
        ):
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
