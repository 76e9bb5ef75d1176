"""Columns as CSV or as JSON records. Ids stay text in a spreadsheet, and read back unchanged."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from wavefair.core.files import FilePath
from wavefair.core.types import Ints
from wavefair.formats.source import writing_text

if TYPE_CHECKING:
    from msgspec import Raw


class Names(NamedTuple):
    """A column of names, with each row's place among them. None is no name."""

    names: Sequence[Hashable]
    places: Ints


Fields: TypeAlias = dict[str, NDArray[np.generic] | Names]
"""Columns of numbers or of names, by their headings."""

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
    for columns in _parts(fields, csv_cell, _csv_number):
        # Each row's cells, with a comma after all but the last.
        pieces = [*["", ","] * (len(columns) - 1), "", "\n"] * len(columns[0])
        for place, cells in enumerate(columns):
            pieces[2 * place :: 2 * len(columns)] = cells
        yield "".join(pieces)


def json_records(fields: Fields) -> "Raw":
    """Return the rows as a value for `json_text`, which gives each a line."""
    import msgspec

    keys = {f"field_{place}": name for place, name in enumerate(fields)}
    record = msgspec.defstruct("Record", list(keys), rename=keys, gc=False)
    encoder = msgspec.json.Encoder()
    parts = _parts(fields, lambda name: "" if name is None else json_id(name), lambda value: value)
    lines = b"".join(encoder.encode_lines(map(record, *columns)) for columns in parts)
    return msgspec.Raw(b"[\n" + lines[:-1].replace(b"\n", b",\n") + b"\n]")


def json_id(name: Hashable) -> str:
    return str(name).encode(errors="backslashreplace").decode()


def json_text(name: str, version: int, **members: object) -> str:
    """Return a document of one of our formats."""
    import msgspec

    return msgspec.json.encode({"format": name, "version": version, **members}).decode() + "\n"


def write_lines(path: FilePath, lines: Iterable[str]) -> int:
    """Replace the file, and return its length."""
    with writing_text(path) as file:
        return sum(map(file.write, lines))


def _csv_number(number: object) -> str:
    is_nan = number != number
    return "" if is_nan else str(number)


def _parts(
    fields: Fields,
    spell_name: Callable[[Hashable], object],
    spell_number: Callable[[object], object],
) -> Iterator[list[list[str]]]:
    """Yield the columns in stretches. Each distinct name or number is spelled once."""
    columns = []
    for field in fields.values():
        if isinstance(field, Names):
            cells = map(spell_name, field.names)
            places = field.places
        elif _are_places(field):
            cells = map(spell_number, range(int(field.max()) + 1))
            places = field
        else:
            cells = map(spell_number, field.tolist())
            places = np.arange(len(field))
        columns.append((np.fromiter(cells, object), places))
    num_rows = len(places)
    for start in range(0, num_rows, _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        yield [spelled[places[rows]].tolist() for spelled, places in columns]


def _are_places(field: NDArray[np.generic]) -> TypeGuard[Ints]:
    """Whether these are counts, and there are fewer up to the largest than there are rows."""
    if field.dtype.kind != "i":
        return False
    return int(field.min(initial=0)) >= 0 and int(field.max(initial=0)) < len(field)
