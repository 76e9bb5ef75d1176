"""Read a table from CSV, TSV, spaced text or a workbook, and find its header."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.formats.notes import NOTES, Notes, note
from wavefair.formats.source import decode, naming, read_bytes
from wavefair.formats.tables.delimited import check_lines, table_of_text
from wavefair.formats.tables.numbers import is_number
from wavefair.formats.tables.roles import Columns, choosing, fitting, lacking, watch
from wavefair.formats.tables.table import Column, Table
from wavefair.formats.tables.units import parse_unit
from wavefair.formats.tables.workbook import TOP_ROWS, HeaderFit, is_workbook, workbook_rows

MAX_ROWS = 50_000_000
SUMMARIES = {"total", "totals", "sum", "mean", "average", "avg", "median"}

_COMPARED_COLUMNS = 8  # tell a repeated header, without a look at all of a wide table
_OTHER_UNIT = re.compile(r"[(\[].*[)\]]|[%°]|deg\w*|db\w?|m?w|\w+/[sh][\w/]*", re.IGNORECASE)
"""Units that are not converted."""


@contextmanager
def reading(path: FilePath, column: Columns = ()) -> Iterator[Notes]:
    """Read one file: name it in refusals, follow `column`, and log the notes that are left."""
    notes = Notes()
    token = NOTES.set(notes)
    try:
        with naming(path), choosing(column):
            yield notes
    finally:
        NOTES.reset(token)
    for text in notes.take():
        logging.getLogger("wavefair").warning("%s: %s", Path(path).name, text)


def read_columns(path: FilePath, *roles: str, max_rows: int = MAX_ROWS) -> Table:
    """Read the rows below a header that has these roles."""
    return below_header(read_table(read_bytes(path), *roles, max_rows=max_rows), *roles)


def read_table(content: bytes | str, *roles: str, max_rows: int = MAX_ROWS) -> Table:
    """Read every row that holds something. The roles help to find the separator and the sheet."""

    def header_fit(row: Sequence[str]) -> HeaderFit:
        names = _as_names(row)
        found = [fitting(names, role) for role in roles]
        if len(set(chain(*found))) < 2:
            return HeaderFit.NONE
        if all(found):
            return HeaderFit.ALL_ROLES
        return HeaderFit.FIRST_TWO_ROLES if all(found[:2]) else HeaderFit.ANY_TWO_ROLES

    if isinstance(content, bytes) and is_workbook(content):
        table = Table.of(workbook_rows(content, header_fit), "row")
    else:
        check_lines(content, max_rows)
        text = content if isinstance(content, str) else decode(content)
        table = table_of_text(text, header_fit)
    if not table.filled.any():
        raise InputError("the file is empty. Export it again.")
    return table.take(table.filled > 0)


def header_row(table: Table, *roles: str) -> int | None:
    """Find the row that has all these roles, passing over a title such as `Links from 1 to 9`."""
    first = None
    for row in range(min(len(table), TOP_ROWS)):
        cells = table.row(row)
        names = _as_names(cells)
        if not all(fitting(names, role) for role in roles):
            continue
        if first is None:
            first = row
        width = len(cells) - 1 if cells[:1] == ["#"] else len(cells)
        is_wordy = table.separator == " " and width > table.widths[-1]
        if not (is_wordy or any(cell[:1].isdigit() for cell in cells)):
            return row
    return first


def below_header(table: Table, *roles: str) -> Table:
    """Return the rows below the header that has these roles."""
    row = header_row(table, *roles)
    if row is None:
        widest = table.row(int(table.filled[:TOP_ROWS].argmax()))
        raise InputError(lacking(widest, roles))
    body = below_row(table, row)
    watch(body.header)
    return body


def below_row(table: Table, row: int) -> Table:
    """Return the rows below this header, without comments, repeated headers or a row of units."""
    header = table.row(row)
    header += [""] * (table.widths[row] - len(header))
    body = table.take(slice(row + 1, None))
    first = range(min(len(header), _COMPARED_COLUMNS))
    body = body.take((body.cells(*first) != table.take([row]).cells(*first)).any(axis=1))
    if table.separator == " ":
        header = [name for name in header if name not in ("#", "%", "")]
    if is_units_row(body, 0):
        note(f"Passed over row {body.row_numbers[0]}, which holds units.")
        units = zip_longest(header, (each.strip("-:()[]") for each in body.row(0)), fillvalue="")
        header = [f"{name} ({unit})" if unit else name for name, unit in units]
        body = body.take(slice(1, None))
    return with_header(body, header)


def is_units_row(table: Table, row: int) -> bool:
    """Whether a row holds only units above numbers, and dashes for the columns that have none."""
    if row + 1 >= len(table):
        return False
    pairs = zip_longest(table.row(row), table.row(row + 1), fillvalue="")
    return all(
        is_number(below) and (_OTHER_UNIT.fullmatch(cell) or parse_unit(cell))
        for cell, below in pairs
        if cell.strip("-:")
    )


def with_header(table: Table, header: Sequence[str]) -> Table:
    """Name the columns, and refuse rows that do not fit them."""
    body = replace(without_comments(table), header=tuple(header))
    wide_rows = np.flatnonzero(body.filled > len(header))
    if wide_rows.size:
        row = wide_rows[0]
        raise body.error(
            row,
            f"{body.filled[row]} cells stand under {len(header)} column names. Name each column, "
            "and put quotes around a cell that holds the separator.",
        )
    if table.may_be_cut and (body.widths[-1:] < body.widths[:-1].min(initial=len(header))).any():
        raise body.error(-1, "the file ends within this row. It looks truncated; export it again.")
    return body


def without_comments(table: Table, marks: str = "#") -> Table:
    """Drop the rows that start with `# `, and those of one cell that starts with `#`."""
    if set(marks).isdisjoint(table.marks):
        return table
    marked = np.flatnonzero(table.select(0, re.compile(f"[{marks}]").match))
    is_spaced = table.take(marked).select(0, lambda text: text[1:2] in ("", " "))
    comments = marked[is_spaced | (table.filled[marked] == 1)]
    return table.take(np.delete(np.arange(len(table)), comments)) if len(comments) else table


def without_footer(table: Table, label: Column) -> Table:
    if len(table) < 2 or not table.take([-1]).matches(label, SUMMARIES)[0]:
        return table
    note(f"Ignored the last row, {table.take([-1]).texts_of(label)[0]!r}.")
    return table.take(slice(-1))


def _as_names(row: Sequence[str]) -> list[str]:
    """Blank the cells that no header has, which also spares a look at each of a wide matrix."""
    return [cell.strip() if cell.strip("-+.,0123456789 ") else "" for cell in row]
