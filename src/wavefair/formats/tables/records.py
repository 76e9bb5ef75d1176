"""The objects of a structured file as a table, so that every format is interpreted alike."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

from wavefair.core.errors import InputError
from wavefair.core.limits import check_limit
from wavefair.formats.source import TOO_DEEP
from wavefair.formats.tables.roles import column_key
from wavefair.formats.tables.table import Table

MAX_RECORD_VALUES = 100_000_000

_CONTAINERS = {"properties", "attributes", "data", "location", "position", "pos", "stats"}
_MOST_FIELDS = 50  # an object with more is a map by id, and holds no attributes
_loads = partial(json.loads, parse_int=str, parse_float=str, parse_constant=str)


def parse_json(text: str) -> Any:
    """Parse JSON, or a line of it for each object. Numbers stay the text that the file has."""
    try:
        try:
            return _loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data" or "\n" in text[: error.pos].strip():
                raise
        return _loads("[" + ",\n".join(filter(str.strip, text.split("\n"))) + "]")
    except json.JSONDecodeError as error:
        is_cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        remedy = "It looks truncated; export it again." if is_cut else "Correct it there."
        raise InputError(
            f"line {error.lineno}, column {error.colno} is not valid JSON ({error.msg}). {remedy}"
        ) from error
    except RecursionError:
        raise InputError(TOO_DEEP) from None


def member(document: Any, name: str) -> Any:
    """Return the value under a key, in any letter case, or None."""
    keys = document if isinstance(document, dict) else ()
    return next((document[key] for key in keys if column_key(key) == column_key(name)), None)


def check_version(document: Any, name: str, newest: int) -> bool:
    """Return whether a document is in our format `name`, and refuse one that is too new."""
    if member(document, "format") != name:
        return False
    if (version := member(document, "version")) not in [str(n + 1) for n in range(newest)]:
        raise InputError(f"it has format version {version}, not {newest}. Upgrade wavefair.")
    return True


def table_of_records(records: Any, noun: str) -> Table:
    """Make a row of each object. Inner objects give columns too, as in `source_id`."""
    if not isinstance(records, list):
        raise InputError(f"its {noun}s are not a list. Give a list with an object for each.")
    if not set(map(type, records)) <= {dict}:
        place = next(place for place, each in enumerate(records) if not isinstance(each, dict))
        raise InputError(f"{noun} {place + 1} is not an object. Give each {noun} named fields.")
    columns: dict[str, tuple[str, list[Any]]] = {}
    for key, values in _columns(records):
        _, earlier = columns.setdefault(column_key(key), (key, values))
        if earlier is not values:  # `Source` and `source` are one column
            earlier[:] = [b if a is None else a for a, b in zip(earlier, values, strict=True)]
    texts = (
        each if set(map(type, each)) <= {str} else map(as_text, each)
        for _, each in columns.values()
    )
    rows = zip(*texts, strict=True) if columns else [()] * len(records)
    return Table.of(rows, noun, [name for name, _ in columns.values()])


def as_text(value: Any) -> str:
    if isinstance(value, list | tuple):  # a NetworkX node such as (0, 1)
        return f"({', '.join(map(str, value))})"
    if value is None or isinstance(value, dict):
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _columns(
    records: Sequence[Mapping[str, Any]], prefix: str = "", depth: int = 0
) -> Iterator[tuple[str, list[Any]]]:
    """Yield the records' own fields first, so that they win."""
    keys, inner = dict.fromkeys(chain.from_iterable(records)), []
    check_limit("fields", len(keys) * len(records), MAX_RECORD_VALUES, "Remove unused attributes.")
    for key in keys if not prefix or len(keys) <= _MOST_FIELDS else ():
        values = [record.get(key) for record in records]
        if column_key(key) in ("pos", "position"):
            values = [
                dict(zip("xyz", v, strict=False)) if isinstance(v, list) else v for v in values
            ]
        if dict in (kinds := set(map(type, values))) and depth < 3:
            name = "" if column_key(key) in _CONTAINERS else f"{prefix}{key}_"
            inner.append(([each if isinstance(each, dict) else {} for each in values], name))
        if dict not in kinds or kinds - {dict, type(None)}:
            yield prefix + key, values
    for fields, name in inner:
        yield from _columns(fields, name, depth + 1)
