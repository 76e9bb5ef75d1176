"""The objects of a structured file as a table, so that every format is interpreted alike."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeAlias, cast

from wavefair.core.errors import InputError
from wavefair.core.limits import check_limit
from wavefair.formats.source import TOO_DEEP
from wavefair.formats.tables.roles import column_key
from wavefair.formats.tables.table import Table

Json: TypeAlias = dict[str, "Json"] | list["Json"] | str | bool | None
"""What `parse_json` returns. Its numbers are text."""

JsonObject: TypeAlias = dict[str, Json]

MAX_RECORD_VALUES = 100_000_000

_CONTAINERS = {"properties", "attributes", "data", "location", "position", "pos", "stats"}
_MOST_FIELDS = 50  # an object with more is a map by id, and holds no attributes
_MOST_DEPTH = 3  # of inner objects, which bounds the recursion
_loads = partial(json.loads, parse_int=str, parse_float=str, parse_constant=str)


class _Field(NamedTuple):
    """A key, and each record's value under it."""

    name: str
    values: list[object]


def parse_json(text: str) -> Json:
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


def member(document: Json, name: str) -> Json:
    """Return the value under a key, in any letter case, or None."""
    if not isinstance(document, dict):
        return None
    return next((document[key] for key in document if column_key(key) == column_key(name)), None)


def check_version(document: Json, name: str, newest: int) -> bool:
    """Return whether a document is in our format `name`, and refuse one that is too new."""
    if member(document, "format") != name:
        return False
    version = member(document, "version")
    if version not in [str(known) for known in range(1, newest + 1)]:
        raise InputError(f"it has format version {version}, not {newest}. Upgrade wavefair.")
    return True


def table_of_records(records: object, noun: str) -> Table:
    """Make a row of each object. Inner objects give columns too, as in `source_id`."""
    if not isinstance(records, list):
        raise InputError(f"its {noun}s are not a list. Give a list with an object for each.")
    if not set(map(type, records)) <= {dict}:
        place = next(place for place, each in enumerate(records) if not isinstance(each, dict))
        raise InputError(f"{noun} {place + 1} is not an object. Give each {noun} named fields.")
    columns: dict[str, _Field] = {}
    for field in _fields(records):
        earlier = columns.setdefault(column_key(field.name), field)
        if earlier is not field:  # `Source` and `source` are one column
            pairs = zip(earlier.values, field.values, strict=True)
            earlier.values[:] = [new if old is None else old for old, new in pairs]
    texts = [_as_texts(field.values) for field in columns.values()]
    rows = zip(*texts, strict=True) if columns else [()] * len(records)
    return Table.of(rows, noun, [field.name for field in columns.values()])


def as_text(value: object) -> str:
    if isinstance(value, list | tuple):  # a NetworkX node such as (0, 1)
        return f"({', '.join(map(str, value))})"
    if value is None or isinstance(value, dict):
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _as_texts(values: list[object]) -> Iterable[str]:
    if set(map(type, values)) <= {str}:
        return cast("list[str]", values)
    return map(as_text, values)


def _fields(
    records: Sequence[Mapping[str, object]], prefix: str = "", depth: int = 0
) -> Iterator[_Field]:
    """Yield the records' own fields first, so that they win."""
    keys = dict.fromkeys(chain.from_iterable(records))
    check_limit("fields", len(keys) * len(records), MAX_RECORD_VALUES, "Remove unused attributes.")
    if prefix and len(keys) > _MOST_FIELDS:
        return
    inner = []
    for key in keys:
        values = [record.get(key) for record in records]
        if column_key(key) in ("pos", "position"):
            values = [
                dict(zip("xyz", each, strict=False)) if isinstance(each, list) else each
                for each in values
            ]
        kinds = set(map(type, values))
        if dict in kinds and depth < _MOST_DEPTH:
            objects = [each if isinstance(each, dict) else {} for each in values]
            inner_prefix = "" if column_key(key) in _CONTAINERS else f"{prefix}{key}_"
            inner.append((objects, inner_prefix))
        if dict not in kinds or kinds - {dict, type(None)}:
            yield _Field(prefix + key, values)
    for objects, inner_prefix in inner:
        yield from _fields(objects, inner_prefix, depth + 1)
