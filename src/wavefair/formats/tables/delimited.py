"""Text as rows of cells, whatever separates them."""

import csv
import io
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import AnyStr

from wavefair.core.errors import InputError
from wavefair.core.limits import check_limit
from wavefair.formats.tables.table import MARKS, Table
from wavefair.formats.tables.workbook import TOP_ROWS, HeaderFit

MAX_ROW_BYTES = 16 * 2**20

_SEPARATORS = "\t;|, "  # the rarest inside a cell comes first, and wins a tie
_END = "\0"  # never part of text that `decode` returns
_SPACED_DECIMAL_COMMAS = re.compile(r"\d,\d+ +[-+]?\d+,\d")
_MAY_PAD = ' \t\v\f\x1c\x1d\x1e\x1f"'  # ASCII's spaces, and the quote, which may hold a line end

# The separator is tried on the top of the text only.
_SAMPLE_CHARACTERS = 2**18
_SAMPLE_LINE_CHARACTERS = 2**16  # below the csv module's own limit on a cell

_CELL_LIMIT_LOCK = threading.Lock()


def table_of_text(text: str, header_fit: Callable[[Sequence[str]], HeaderFit]) -> Table:
    """Keep every row, empty ones too, so that a row's number is its place."""
    separator = _find_separator(text, header_fit)
    return replace(
        _split(text, separator),
        separator=separator,
        may_be_cut=text[-1:] not in "\r\n",
        marks="".join(mark for mark in MARKS if mark in text),
    )


def check_lines(content: str | bytes, max_rows: int) -> None:
    """Refuse text or bytes with too many rows, or with an endless one."""
    if isinstance(content, str):
        _check_lines(content, "\n", "\r", max_rows)
    else:
        _check_lines(content, b"\n", b"\r", max_rows)


def lines_of(text: str) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), "utf-8", newline="")


def _check_lines(content: AnyStr, line_feed: AnyStr, other_end: AnyStr, max_rows: int) -> None:
    lines = content.count(line_feed) or content.count(other_end)
    if lines > max_rows + TOP_ROWS:
        check_limit("rows", lines, max_rows, "Split the file.")
    for stop in range(MAX_ROW_BYTES, len(content), MAX_ROW_BYTES):
        if all(content.find(end, stop - MAX_ROW_BYTES, stop) < 0 for end in (line_feed, other_end)):
            raise InputError(f"a row is past the limit of {MAX_ROW_BYTES:,} bytes. Give a table.")


def _find_separator(text: str, header_fit: Callable[[Sequence[str]], HeaderFit]) -> str:
    """Return the separator that reveals a header, and splits the most rows alike."""
    told = re.match(r'"?sep=([^"\r\n])"?[\r\n]', text, re.IGNORECASE)
    if told:
        return told[1]
    sample = text[:_SAMPLE_CHARACTERS].splitlines()[: 2 * TOP_ROWS]
    top = [line[:_SAMPLE_LINE_CHARACTERS] for line in sample if line.strip()]

    def score(separator: str) -> tuple[bool, int]:
        lines = [_spaced(line).strip() for line in top] if separator == " " else top
        split = (csv.reader([line], delimiter=separator, skipinitialspace=True) for line in lines)
        rows = list(map(next, split))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if all(len(row) < 2 for row in rows[-2:]) and 2 * widths.total() < len(rows):
            return False, 0  # only titles split, above a single column
        has_header = any(len(row) > 1 and header_fit(row) for row in rows)
        return has_header, max(widths.values(), default=0)

    best = max(_SEPARATORS, key=score)
    if best == "," and ", " not in top[-1] and _SPACED_DECIMAL_COMMAS.search(top[-1]):
        return max(" ,", key=score)
    return best


def _split(text: str, separator: str) -> Table:
    lines = chain(lines_of(_spaced(text) if separator == " " else text), [_END])
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    is_stripped = text.isascii() and not any(each in text for each in _MAY_PAD if each != separator)
    try:
        with _long_cells():
            table = Table.of(rows, "row", is_stripped=is_stripped)
    except csv.Error as error:
        raise InputError(f"{error} by line {rows.line_num}. Look for a quote left open.") from error
    if table.row(-1) != [_END]:
        raise InputError(
            f"a quote opens in row {len(table)} and never closes. "
            "Close it, or export the file again if it was truncated."
        )
    return table.take(slice(-1))


@contextmanager
def _long_cells() -> Iterator[None]:
    """Let a cell be as long as a row, as a link's routes to thousands of targets need.

    The csv module has one limit for the whole process, so the caller's is put back.
    """
    with _CELL_LIMIT_LOCK:
        before = csv.field_size_limit(MAX_ROW_BYTES)
        try:
            yield
        finally:
            csv.field_size_limit(before)


def _spaced(text: str) -> str:
    return text.replace("\t", " ").replace("\N{NO-BREAK SPACE}", " ")
