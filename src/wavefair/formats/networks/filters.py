"""Conditions on the attributes of links and nodes, such as `status=active,60GHz`."""

import operator
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.types import Bools, Floats
from wavefair.core.words import counted, listed
from wavefair.formats.networks.listing import Listing, some
from wavefair.formats.networks.values import link_quality, ratios, weaker_way
from wavefair.formats.networks.wires import wire_marks
from wavefair.formats.notes import note
from wavefair.formats.tables.numbers import is_number, parse_numbers
from wavefair.formats.tables.records import as_text
from wavefair.formats.tables.roles import ROLES, column_key, fit, words
from wavefair.formats.tables.table import Table

Where = str | Iterable[str] | Mapping[str, object]

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CONDITION = re.compile(r"\s*([^<>=!]+?)\s*(<=|>=|!=|==?|<|>)\s*(.*?)\s*", re.DOTALL)


class Condition(NamedTuple):
    attribute: str
    relation: str
    values: list[str]

    def __str__(self) -> str:
        return f"{self.attribute}{self.relation}{','.join(self.values)}"


def parse_conditions(where: Where) -> list[Condition]:
    if isinstance(where, Mapping):
        lists = {k: v if isinstance(v, list | tuple | set) else [v] for k, v in where.items()}
        return [Condition(name, "=", list(map(as_text, each))) for name, each in lists.items()]
    return [_parse(text) for text in ([where] if isinstance(where, str) else where)]


def passing(listing: Listing, conditions: list[Condition], *, directed: bool) -> Bools:
    """Return which records meet every condition. One on nodes must hold at both ends."""
    named = {column_key(condition.attribute) for condition in conditions}
    defaults = parse_conditions(listing.default_filter or ())
    defaults += [Condition(name, "!=", values) for name, values in wire_marks(listing) if values]
    defaults = [each for each in defaults if column_key(each.attribute) not in named]
    kept = np.ones(len(listing.ends), dtype=bool)
    for condition in defaults + conditions:
        meets, seen = _test(listing, condition, directed)
        first = [f"{text!r} ({count:,})" for text, count in list(seen.items())[:8]]
        kinds = f". The file's values are {listed(first, len(seen))}" if seen else ""
        if not (kept & meets).any() and condition in defaults:
            others = f"{condition.attribute}={','.join(list(seen)[:8])}"
            raise InputError(f"it has no radio link{kinds}. To take all, pass `where={others!r}`.")
        if not (kept & meets).any():
            raise InputError(f"no link is left with {condition}{kinds}. Loosen `where`.")
        if dropped := (kept & ~meets).sum():
            which = f"without {condition}{kinds}"
            if condition.relation == "!=":
                which = f"with {condition.attribute}={some(condition.values)}"
            note(f"Dropped {counted(dropped, 'link record')} {which}.")
        kept &= meets
        known = {"*", *map(str.casefold, seen)}
        for value in condition.values:
            if seen and not is_number(value) and value.casefold() not in known:
                note(f"Nothing has {condition.attribute}={value}.")
    return kept


def _parse(text: str) -> Condition:
    if not (parts := _CONDITION.fullmatch(text)):
        raise InputError(
            f"`where` {text!r} is not a condition. Write one such as status=active,60GHz "
            "or 'pdr>=0.5', in quotes if it holds < or >."
        )
    attribute, relation, values = parts.groups()
    each = [values] if relation in _ORDERS else list(map(str.strip, values.split(",")))
    return Condition(attribute, relation.replace("==", "="), each)


def _test(listing: Listing, condition: Condition, directed: bool) -> tuple[Bools, dict[str, int]]:
    """Return which records meet a condition, and how often each value that it tests occurs."""
    links, name = listing.links, condition.attribute
    if fit(name, "pdr") and condition.relation in _ORDERS and "source" not in words(name):
        if (column := links.named(name)) is None:
            return _compare(link_quality(listing, directed=directed), condition), {}
        # A limit between 0 and 1 would pass every link of a column in percent.
        values = ratios(links, column) if 0 < _limit(condition) <= 1 else links.numbers(column)
        return _compare(values if directed else weaker_way(listing, values), condition), {}
    tables = [(links, None), *reversed(listing.node_tables)]
    found = [(table, nodes, table.named(name)) for table, nodes in tables]
    if name in ROLES and all(column is None for *_, column in found):
        found = [(table, nodes, table.find(name)) for table, nodes in tables]
    for table, nodes, column in found:
        if column is not None:
            meets, seen = _test_column(table, column, condition)
            if nodes is None:
                return meets, seen
            by_node = np.full(len(listing.nodes), condition.relation == "!=")
            by_node[nodes] = meets
            return by_node[listing.ends[:, 0]] & by_node[listing.ends[:, 1]], seen
    known = list(dict.fromkeys(name for table, _ in tables for name in table.header))
    raise InputError(f"no link or node has {name!r}. Filter on one of: {', '.join(known[:40])}.")


def _test_column(table: Table, column: int, condition: Condition) -> tuple[Bools, dict[str, int]]:
    if condition.relation in _ORDERS:
        return _compare(table.numbers(column), condition), {}
    texts, indices = table.distinct(column)
    counts = np.bincount(indices[:, 0])
    seen = {texts[place]: int(counts[place]) for place in np.argsort(-counts, kind="stable")}
    wanted = seen if "*" in condition.values else condition.values
    spellings = [*wanted, *(f"{value}.0" for value in wanted)]  # 5 finds 5.0, but not the id 005
    return table.matches(column, spellings) == (condition.relation == "="), seen


def _compare(values: Floats, condition: Condition) -> Bools:
    return _ORDERS[condition.relation](values, _limit(condition))


def _limit(condition: Condition) -> float:
    def refuse(_: int, problem: str) -> InputError:
        return InputError(f"in `where` {condition}, {condition.values[0]!r} {problem}.")

    return float(parse_numbers(condition.values, refuse)[0])
