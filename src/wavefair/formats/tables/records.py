"""The objects of a structured file as a table, so that every format is interpreted alike."""

import json
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.limits import check_limit
from wavefair.formats.source import TOO_DEEP
from wavefair.formats.tables.rows import coded_texts
from wavefair.formats.tables.table import Table, column_key

MAX_RECORD_VALUES = 100_000_000

_CONTAINERS = {"properties", "attributes", "data", "location", "position", "pos"}


def parse_json(text: str) -> Any:
    """Parse JSON, keeping each number as the text that the file has."""
    try:
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
    except json.JSONDecodeError as error:
        is_cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        remedy = "It looks truncated; export it again." if is_cut else "Correct it there."
        raise InputError(
            f"line {error.lineno}, column {error.colno} is not valid JSON ({error.msg}). {remedy}"
        ) from error
    except RecursionError:
        raise InputError(TOO_DEEP) from None


def member(document: Any, *names: str) -> Any:
    """Return the value under the first of these keys, in any letter case, or None."""
    by_key = (
        {column_key(key): document[key] for key in document} if isinstance(document, dict) else {}
    )
    return next((by_key[key] for key in map(column_key, names) if key in by_key), None)


def check_version(document: Any, name: str, newest: int) -> bool:
    """Return whether a document is in our format `name`, and refuse one that is too new."""
    if member(document, "format") != name:
        return False
    if (version := member(document, "version")) not in [str(n + 1) for n in range(newest)]:
        raise InputError(f"it has format version {version}, not {newest}. Upgrade wavefair.")
    return True


def table_of_records(path: FilePath, records: Any, noun: str) -> Table:
    """Make a row of each object. Values under `properties`, `location` and the like move up."""
    if not isinstance(records, list):
        raise InputError(f"its {noun}s are not a list. Give a list with an object for each.")
    if not set(map(type, records)) <= {dict}:
        place = next(place for place, each in enumerate(records) if not isinstance(each, dict))
        raise InputError(f"{noun} {place + 1} is not an object. Give each {noun} named fields.")
    return table_of_columns(path, _columns(records), noun, len(records))


def table_of_columns(
    path: FilePath, columns: Mapping[str, Sequence[Any]], noun: str, size: int
) -> Table:
    cells: list[str] = []
    for values in columns.values():
        cells += values if set(map(type, values)) <= {str} else map(as_text, values)
    by_column, texts = coded_texts(cells)
    codes = np.zeros((size, len(columns) + 1), np.int32)  # so that no row is without a cell
    codes[:, :-1] = by_column.reshape(len(columns), size).T
    rows, width = np.arange(size, dtype=np.int32), codes.shape[1]
    layout = (codes.ravel(), rows * width, np.full(size, width, np.int32), rows + 1)
    return Table(path, texts, *layout, header=tuple(columns), noun=noun)


def as_text(value: Any) -> str:
    if isinstance(value, list | tuple):  # a NetworkX node such as (0, 1)
        return f"({', '.join(map(str, value))})"
    if isinstance(value, dict):  # D3 puts the whole node at each end of a link
        return str(value.get("id", ""))
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _columns(records: Sequence[Mapping[str, Any]], depth: int = 0) -> dict[str, list[Any]]:
    keys = dict.fromkeys(chain.from_iterable(records))
    check_limit("fields", len(keys) * len(records), MAX_RECORD_VALUES, "Remove unused attributes.")
    own, nested = [], list[tuple[str, list[Any]]]()
    for key in keys:
        values = [record.get(key) for record in records]
        if column_key(key) in _CONTAINERS and depth < 3 and {dict, list} & set(map(type, values)):
            nested += _columns([_fields(key, value) for value in values], depth + 1).items()
        else:
            own.append((key, values))
    names: dict[str, str] = {}
    columns: dict[str, list[Any]] = {}
    for key, values in own + nested:
        name = names.setdefault(column_key(key), key)  # `Source` and `source` are one column
        if name in columns:
            values = [b if a is None else a for a, b in zip(columns[name], values, strict=True)]
        columns[name] = values
    return columns


def _fields(key: str, value: Any) -> Mapping[str, Any]:
    if isinstance(value, list) and column_key(key).startswith("pos"):
        return dict(zip("xyz", value, strict=False))
    return value if isinstance(value, dict) else {}
