"""Conditions on the attributes of links and nodes, such as `status=active,60GHz`."""

import operator
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.types import Bools, Floats
from wavefair.core.words import counted
from wavefair.formats.networks.listing import Listing
from wavefair.formats.networks.quality import DELIVERY, link_quality, weaker_way
from wavefair.formats.tables.numbers import is_number, parse_numbers
from wavefair.formats.tables.records import as_text
from wavefair.formats.tables.table import Table, column_key

Where = str | Iterable[str] | Mapping[str, object]

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CONDITION = re.compile(r"\s*([^<>=!]+?)\s*(<=|>=|!=|==?|<|>)\s*(.*?)\s*", re.DOTALL)
_TRUE = {"true", "yes", "1"}
_WIRES = {"vpn", "tunnel", "lan", "attached", "wired", "ethernet", "cable", "fiber", "fibre"}
_NO_RADIO = {
    **dict.fromkeys(["vpn", "tunnel", "wired"], _TRUE),
    **dict.fromkeys(["type", "link_type", "medium"], _WIRES),
}
_TWO_WAY = set(map(column_key, DELIVERY))


class Condition(NamedTuple):
    attribute: str
    relation: str
    values: list[str]

    def __str__(self) -> str:
        return f"{self.attribute}{self.relation}{','.join(self.values)}"


def parse_conditions(where: Where) -> list[Condition]:
    if isinstance(where, Mapping):
        return [
            Condition(
                name,
                "=",
                list(map(as_text, wanted if isinstance(wanted, list | tuple | set) else [wanted])),
            )
            for name, wanted in where.items()
        ]
    return [_parse(text) for text in ([where] if isinstance(where, str) else where)]


def passing(listing: Listing, conditions: list[Condition], *, directed: bool) -> Bools:
    """Return which records meet every condition. One on nodes must hold at both ends."""
    named = {column_key(condition.attribute) for condition in conditions}
    defaults = parse_conditions(listing.default_filter or ()) or _only_radios(listing)
    defaults = [each for each in defaults if column_key(each.attribute) not in named]
    kept = np.ones(len(listing.ends), dtype=bool)
    for condition in defaults + conditions:
        meets, seen = _test(listing, condition, directed)
        dropped = kept & ~meets
        kept &= meets
        if not kept.any():
            raise InputError(_nothing_left(condition, seen, condition in defaults))
        if dropped.any():
            kinds = f" (it has {_listed(seen)})" if seen else ""
            listing.notes.append(
                f"Dropped {counted(dropped.sum(), 'link record')} without {condition}{kinds}."
            )
        known = {value.casefold() for value in seen}
        if seen and not all(map(is_number, condition.values)):
            for value in condition.values:
                if value != "*" and value.casefold() not in known:
                    listing.notes.append(f"Nothing has {condition.attribute}={value}.")
    return kept


def _only_radios(listing: Listing) -> list[Condition]:
    """Return conditions that drop the tunnels, subnets and wires that the file marks."""
    found, links = [], listing.links
    for name, marks in _NO_RADIO.items():
        if links is not None and (column := links.find(name)) is not None:
            seen = (links.texts[code] for code in np.unique(links.column(column)))
            if marked := [value for value in seen if value.casefold() in marks]:
                found.append(Condition(name, "!=", marked))
    return found


def _parse(text: str) -> Condition:
    if not (parts := _CONDITION.fullmatch(text)):
        raise InputError(
            f"`where` {text!r} is not a condition. Write one such as status=active,60GHz "
            "or 'pdr>=0.5', in quotes if it holds < or >."
        )
    attribute, relation, values = parts.groups()
    if relation in _ORDERS:
        return Condition(attribute, relation, [values])
    return Condition(
        attribute, relation.replace("==", "="), list(map(str.strip, values.split(",")))
    )


def _test(listing: Listing, condition: Condition, directed: bool) -> tuple[Bools, dict[str, int]]:
    """Return which records meet a condition, and how often each value that it tests occurs."""
    links, key = listing.links, column_key(condition.attribute)
    if links is not None:
        column = links.find(key)
        if key in _TWO_WAY and condition.relation in _ORDERS:
            if column is None:
                return _compare(link_quality(listing, links, directed=directed), condition), {}
            if not directed:
                return _compare(weaker_way(listing, links.numbers(column)), condition), {}
        if column is not None:
            return _test_column(links, column, condition)
    for table, nodes in reversed(listing.node_tables):
        if (column := table.find(key)) is not None:
            meets = np.full(len(listing.nodes), condition.relation == "!=")
            meets[nodes], seen = _test_column(table, column, condition)
            return meets[listing.ends[:, 0]] & meets[listing.ends[:, 1]], seen
    tables = [links] * (links is not None) + [table for table, _ in listing.node_tables]
    names = dict.fromkeys(name for table in tables if table for name in table.header)
    known = ", ".join(list(names)[:40])
    raise InputError(f"no link or node has {condition.attribute!r}. Filter on one of: {known}.")


def _test_column(table: Table, column: int, condition: Condition) -> tuple[Bools, dict[str, int]]:
    if condition.relation in _ORDERS:
        return _compare(table.numbers(column), condition), {}
    codes, counts = np.unique(table.column(column), return_counts=True)
    seen = {
        table.texts[codes[place]]: int(counts[place])
        for place in np.argsort(-counts, kind="stable")
    }
    wanted = seen if "*" in condition.values else condition.values
    # 5 also finds 5.0, but not the id 005.
    spellings = [spelling for value in wanted for spelling in (value, f"{value}.0")]
    return table.matches(column, spellings) == (condition.relation == "="), seen


def _compare(values: Floats, condition: Condition) -> Bools:
    def refuse(_: int, problem: str) -> InputError:
        return InputError(f"in `where` {condition}, {condition.values[0]!r} {problem}.")

    return _ORDERS[condition.relation](values, parse_numbers(condition.values, refuse)[0])


def _listed(seen: dict[str, int]) -> str:
    shown = [f"{count:,} {value or 'empty'}" for value, count in list(seen.items())[:8]]
    return ", ".join(shown + ["..."] * (len(seen) > 8))


def _nothing_left(condition: Condition, seen: dict[str, int], is_default: bool) -> str:
    found = f" By {condition.attribute} it has {_listed(seen)}." if seen else ""
    if is_default:
        others = Condition(condition.attribute, "=", list(seen)[:8])
        remedy = f"To include them, pass `where={str(others)!r}`"
        return f"it has no radio link ({condition}).{found} {remedy}"
    return f"no link is left with {condition}.{found} Loosen `where`."
