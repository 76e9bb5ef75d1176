"""Read a table from CSV, TSV, spaced text or a workbook, and find its header."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.limits import check_limit
from wavefair.formats.notes import NOTES, Notes, note
from wavefair.formats.source import decode, naming, read_bytes
from wavefair.formats.tables.numbers import is_number
from wavefair.formats.tables.roles import Columns, choosing, fitting, lacking, watch
from wavefair.formats.tables.table import MARKS, Column, Table
from wavefair.formats.tables.units import parse_unit
from wavefair.formats.tables.workbook import TOP_ROWS, is_workbook, workbook_rows

MAX_ROWS = 50_000_000
MAX_ROW_BYTES = 16 * 2**20
SUMMARIES = {"total", "totals", "sum", "mean", "average", "avg", "median"}

_SEPARATORS = "\t;|, "  # the rarest inside a cell comes first, and wins a tie
_END = "\0"  # never part of text that `decode` returns
_SPACED_DECIMAL_COMMAS = re.compile(r"\d,\d+ +[-+]?\d+,\d")
_OTHER_UNIT = re.compile(r"[(\[].*[)\]]|[%°]|deg\w*|db\w?|m?w|\w+/[sh][\w/]*", re.IGNORECASE)
"""Units that are not converted."""


@contextmanager
def reading(path: FilePath, column: Columns = ()) -> Iterator[Notes]:
    """Read one file: name it in refusals, follow `column`, and log the notes that are left."""
    token = NOTES.set(notes := Notes())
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

    def is_header(row: Sequence[str]) -> int:
        """Return 1 for any two of the roles, 2 for the first two, and 3 for all."""
        names = _as_names(row)
        found = [fitting(names, role) for role in roles]
        return (len(set(chain(*found))) > 1) * (1 + all(found[:2]) + all(found))

    if isinstance(content, bytes) and is_workbook(content):
        table = Table.of(workbook_rows(content, is_header), "row")
    else:
        check_lines(content, max_rows)
        text = content if isinstance(content, str) else decode(content)
        separator = _find_separator(text, is_header)
        table = replace(
            _split(text, separator),
            separator=separator,
            may_be_cut=text[-1:] not in "\r\n",
            marks="".join(filter(text.__contains__, MARKS)),
        )
    if not table.filled.any():
        raise InputError("the file is empty. Export it again.")
    return table.take(table.filled > 0)


def header_row(table: Table, *roles: str) -> int | None:
    """Find the row that has all these roles, passing over a title such as `Links from 1 to 9`."""
    first = None
    for row in range(min(len(table), TOP_ROWS)):
        names = _as_names(cells := table.row(row))
        if all(fitting(names, role) for role in roles):
            first = row if first is None else first
            is_wordy = table.separator == " " and len(cells) > table.widths[-1] + (cells[0] == "#")
            if not (is_wordy or any(cell[:1].isdigit() for cell in cells)):
                return row
    return first


def below_header(table: Table, *roles: str) -> Table:
    """Return the rows below the header that has these roles."""
    if (row := header_row(table, *roles)) is None:
        widest = table.row(int(table.filled[:TOP_ROWS].argmax()))
        raise InputError(lacking(widest, roles))
    body = below_row(table, row)
    watch(body.header)
    return body


def below_row(table: Table, row: int) -> Table:
    """Return the rows below this header, without comments, repeated headers or a row of units."""
    header, body = table.row(row), table.take(slice(row + 1, None))
    header += [""] * (table.widths[row] - len(header))
    first = range(min(len(header), 8))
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
    for row in np.flatnonzero(body.filled > len(header))[:1]:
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


def check_lines(content: Any, max_rows: int) -> None:
    """Refuse text or bytes with too many rows, or with an endless one."""
    ends = ("\n", "\r") if isinstance(content, str) else (b"\n", b"\r")
    if (lines := content.count(ends[0]) or content.count(ends[1])) > max_rows + TOP_ROWS:
        check_limit("rows", lines, max_rows, "Split the file.")
    for stop in range(MAX_ROW_BYTES, len(content), MAX_ROW_BYTES):
        if all(content.find(end, stop - MAX_ROW_BYTES, stop) < 0 for end in ends):
            raise InputError(f"a row is past the limit of {MAX_ROW_BYTES:,} bytes. Give a table.")


def lines_of(text: str) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), "utf-8", newline="")


def _as_names(row: Sequence[str]) -> list[str]:
    """Blank the cells that no header has, which also spares a look at each of a wide matrix."""
    return [cell.strip() if cell.strip("-+.,0123456789 ") else "" for cell in row]


def _find_separator(text: str, is_header: Callable[[Sequence[str]], int]) -> str:
    """Return the separator that reveals a header, and splits the most rows alike."""
    if told := re.match(r'"?sep=([^"\r\n])"?[\r\n]', text, re.IGNORECASE):
        return told[1]
    top = [line[: 2**16] for line in text[: 2**18].splitlines()[: 2 * TOP_ROWS] if line.strip()]

    def score(separator: str) -> tuple[bool, int]:
        lines = [_spaced(line).strip() for line in top] if separator == " " else top
        split = (csv.reader([line], delimiter=separator, skipinitialspace=True) for line in lines)
        rows = list(map(next, split))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if all(len(row) < 2 for row in rows[-2:]) and 2 * widths.total() < len(rows):
            return False, 0  # only titles split, above a single column
        return any(len(row) > 1 and is_header(row) for row in rows), max(widths.values(), default=0)

    best = max(_SEPARATORS, key=score)
    if best == "," and ", " not in top[-1] and _SPACED_DECIMAL_COMMAS.search(top[-1]):
        return max(" ,", key=score)
    return best


def _split(text: str, separator: str) -> Table:
    """Keep every row, empty ones too, so that a row's number is its place."""
    lines = chain(lines_of(_spaced(text) if separator == " " else text), [_END])
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        table = Table.of(rows, "row")
    except csv.Error as error:
        raise InputError(f"{error} by line {rows.line_num}. Look for a quote left open.") from error
    if table.row(-1) != [_END]:
        raise InputError(
            f"a quote opens in row {len(table)} and never closes. "
            "Close it, or export the file again if it was truncated."
        )
    return table.take(slice(-1))


def _spaced(text: str) -> str:
    return text.replace("\t", " ").replace("\N{NO-BREAK SPACE}", " ")
