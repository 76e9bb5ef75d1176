"""Columns as CSV or as JSON records. Ids stay text in a spreadsheet, and read back unchanged."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavefair.core.files import FilePath
from wavefair.core.types import Ints
from wavefair.formats.source import writing_text

Fields = Mapping[str, NDArray[Any] | tuple[Sequence[Any], Ints]]
"""Each column's numbers, or else its names and every row's index into them. None is no name."""

# Formulas, and what the table reader would strip or skip. A negative number is harmless.
_RISKY = re.compile(r"'*([=+@\s]|-(?!\d+\Z)|#( |\Z)|\Z)")
_NEEDS_QUOTES = re.compile(r'[",;|\t\r\n]')
_ROWS_AT_ONCE = 4_000  # which stay in the processor's cache


def csv_cell(name: Hashable) -> str:
    """Return an id as a cell, with an apostrophe before one that could run as a formula."""
    if name is None:
        return ""
    text = f"'{name}" if _RISKY.match(str(name)) else str(name)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def unescaped(texts: list[str]) -> list[str]:
    """Take off the apostrophes that `csv_cell` adds."""
    return [text[1:] if text[:1] == "'" and _RISKY.match(text, 1) else text for text in texts]


def csv_lines(fields: Fields) -> Iterator[str]:
    yield ",".join(fields) + "\n"
    for columns in _parts(fields, csv_cell, lambda number: "" if number != number else str(number)):
        pieces = [*["", ","] * (len(columns) - 1), "", "\n"] * len(columns[0])
        for place, cells in enumerate(columns):
            pieces[2 * place :: 2 * len(columns)] = cells
        yield "".join(pieces)


def json_records(fields: Fields) -> Any:
    """Return the rows as a value for `json_text`, which gives each a line."""
    import msgspec

    keys = {f"field_{place}": name for place, name in enumerate(fields)}
    record = msgspec.defstruct("Record", list(keys), rename=keys, gc=False)
    encoder = msgspec.json.Encoder()
    parts = _parts(fields, lambda name: json_id(name) if name is not None else "", lambda x: x)
    lines = b"".join(encoder.encode_lines(map(record, *columns)) for columns in parts)
    return msgspec.Raw(b"[\n" + lines[:-1].replace(b"\n", b",\n") + b"\n]")


def json_id(name: Hashable) -> str:
    return str(name).encode(errors="backslashreplace").decode()


def json_text(name: str, version: int, **members: Any) -> str:
    """Return a document of one of our formats."""
    import msgspec

    return msgspec.json.encode({"format": name, "version": version, **members}).decode() + "\n"


def write_lines(path: FilePath, lines: Iterable[str]) -> int:
    """Replace the file, and return its length."""
    with writing_text(path) as file:
        return sum(map(file.write, lines))


def _parts(
    fields: Fields, spell: Callable[[Any], Any], count: Callable[[Any], Any]
) -> Iterator[list[list[Any]]]:
    """Yield the columns in stretches. Each distinct name or number is spelled once."""
    columns = []
    for field in fields.values():
        if isinstance(field, tuple):
            values, indices = map(spell, field[0]), field[1]
        elif field.dtype.kind == "i" and 0 <= field.min(initial=0) <= field.max(initial=0) < len(
            field
        ):
            values, indices = map(count, range(int(field.max()) + 1)), field
        else:
            values, indices = map(count, field.tolist()), np.arange(len(field))
        columns.append((np.fromiter(values, object), indices))
    for start in range(0, len(columns[0][1]), _ROWS_AT_ONCE):
        yield [cells[rows[start : start + _ROWS_AT_ONCE]].tolist() for cells, rows in columns]
