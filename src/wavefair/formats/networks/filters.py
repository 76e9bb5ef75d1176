"""Sorting the records of links by the file's marks and the user's conditions."""

from typing import NamedTuple

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.types import Bools, Floats
from wavefair.core.words import counted, listed
from wavefair.formats.networks.listing import Listing, NodeTable, some
from wavefair.formats.networks.marks import Mark, Meaning, marks_in
from wavefair.formats.networks.values import link_delivery, link_quality, ratios
from wavefair.formats.notes import note
from wavefair.formats.tables.conditions import ORDERS, Condition
from wavefair.formats.tables.numbers import is_number, parse_numbers
from wavefair.formats.tables.roles import column_key, fit, is_named, words
from wavefair.formats.tables.table import Table
from wavefair.formats.tables.vocabulary import ROLES

_MARK_NOTES: dict[Meaning, str] = {
    "no link": "Dropped {}.",
    "down": "Dropped {}, since a link that is down carries nothing.",
    "wire": "Took {} as wires, which carry traffic and take no airtime.",
}
"""What is said of each kind of marked record. One with two marks goes by the earlier here."""


class Sorting(NamedTuple):
    """(num_records,) each: the working radio links, the working wires, and what is down."""

    is_radio: Bools
    is_wire: Bools
    is_down: Bools


def sort_records(listing: Listing, conditions: list[Condition], *, directed: bool) -> Sorting:
    """Follow the file's marks, then the conditions. One on nodes must hold at both ends."""
    marked = _marked_records(listing, conditions, directed)
    kept = ~marked["no link"]
    is_radio = ~np.any(list(marked.values()), axis=0)
    for condition in conditions:
        meets, seen = _test(listing, condition, directed, marked["wire"])
        if not (kept & meets & is_radio).any():
            raise InputError(f"no link is left with {condition}{_values(seen)}. Loosen `where`.")
        dropped = (kept & ~meets & ~marked["down"]).sum()
        if dropped:
            which = f"without {condition}{_values(seen)}"
            if condition.relation == "!=":
                which = f"with {condition.attribute}={some(condition.values)}"
            note(f"Dropped {counted(dropped, 'link record')} {which}.")
        kept &= meets
        known = {"*", *map(str.casefold, seen)}
        for value in condition.values:
            if seen and not is_number(value) and value.casefold() not in known:
                note(f"Nothing has {condition.attribute}={value}.")
    return Sorting(kept & is_radio, kept & marked["wire"], kept & marked["down"])


def _marked_records(
    listing: Listing, conditions: list[Condition], directed: bool
) -> dict[Meaning, Bools]:
    """Return the records to which the file's marks give each meaning."""
    marks = [_less_what_is_asked_for(mark, conditions) for mark in marks_in(listing)]
    marked = {meaning: np.zeros(len(listing.ends), bool) for meaning in _MARK_NOTES}
    marks.sort(key=lambda mark: list(marked).index(mark.meaning))
    tested = [
        (mark, *_test(listing, Condition(mark.attribute, "!=", mark.values), directed))
        for mark in marks
        if mark.values
    ]
    media = [~is_plain for mark, is_plain, _ in tested if mark.meaning != "down"]
    if media:
        listing.medium = np.any(media, axis=0) * (1 + np.argmax(media, axis=0))
    for mark, is_plain, seen in tested:
        if mark.meaning == "down":  # a link needs both its directions
            is_plain &= listing.opposite(is_plain.astype(float)) != 0
        is_left = ~np.any(list(marked.values()), axis=0)
        if not (is_left & is_plain).any():
            raise InputError(
                f"it has no radio link that is up{_values(seen)}. "
                f"To take all as radio links, pass `where='{mark.attribute}=*'`."
            )
        is_marked = is_left & ~is_plain
        if is_marked.any():
            records = counted(is_marked.sum(), "link record")
            which = f"with {mark.attribute}={some(mark.values)}"
            note(_MARK_NOTES[mark.meaning].format(f"{records} {which}"))
        marked[mark.meaning] |= is_marked
    return marked


def _less_what_is_asked_for(mark: Mark, conditions: list[Condition]) -> Mark:
    """A value that the user keeps by name is not dropped, and `*` makes all records radio links."""
    asked = {
        value.casefold()
        for condition in conditions
        if condition.relation == "=" and is_named(mark.attribute, condition.attribute)
        for value in condition.values
    }
    if "*" in asked:
        return mark._replace(values=[])
    if mark.meaning == "wire":
        return mark
    return mark._replace(values=[text for text in mark.values if text.casefold() not in asked])


def _values(seen: dict[str, int]) -> str:
    first = [f"{text!r} ({count:,})" for text, count in list(seen.items())[:8]]
    return f". The file's values are {listed(first, len(seen))}" if seen else ""


def _test(
    listing: Listing, condition: Condition, directed: bool, is_wire: Bools | bool = False
) -> tuple[Bools, dict[str, int]]:
    """Return which records meet a condition, and how often each value that it tests occurs."""
    name = condition.attribute
    if fit(name, "pdr") and condition.relation in ORDERS and "source" not in words(name):
        return _compare(_quality(listing, condition, directed), condition) | is_wire, {}
    owner, column = _find_attribute(listing, name)
    if owner is not None:
        meets, seen = _test_column(owner.table, column, condition)
        by_node = np.full(len(listing.nodes), condition.relation == "!=")
        by_node[owner.nodes] = meets
        return by_node[listing.ends[:, 0]] & by_node[listing.ends[:, 1]], seen
    meets, seen = _test_column(listing.links, column, condition)
    if condition.relation in ORDERS:
        meets |= is_wire & ~listing.links.is_filled(column)
        if not directed:  # or the weaker direction would pass for the stronger
            meets |= listing.opposite(meets.astype(float)) == 1
    return meets, seen


def _find_attribute(listing: Listing, name: str) -> tuple[NodeTable | None, int]:
    """Return the table of nodes that has it, or None if the links do, and its column there."""
    owners = [None, *reversed(listing.node_tables)]
    tables = [listing.links if owner is None else owner.table for owner in owners]
    columns = [table.named(name) for table in tables]
    if name in ROLES and all(column is None for column in columns):
        columns = [table.find(name) for table in tables]
    for owner, column in zip(owners, columns, strict=True):
        if column is not None:
            return owner, column
    known = list(dict.fromkeys(heading for table in tables for heading in table.header))
    raise InputError(f"no link or node has {name!r}. Filter on one of: {', '.join(known[:40])}.")


def _quality(listing: Listing, condition: Condition, directed: bool) -> Floats:
    """Return what `quality` tests, a round trip; or what a ratio tests, the weaker direction."""
    links = listing.links
    column = links.named(condition.attribute)
    if column is not None:
        # A limit between 0 and 1 would pass every link of a column in percent.
        along = ratios(links, column) if 0 < _limit(condition) <= 1 else links.numbers(column)
        back = np.nan_to_num(listing.opposite(along), nan=0 if listing.is_survey else np.inf)
        return along if directed else np.minimum(along, back)
    if column_key(condition.attribute) == "quality":
        return link_quality(listing, directed=directed)
    each_way = link_delivery(listing).ratios.mean(axis=2)
    return each_way[:, 0] if directed else each_way.min(axis=1)


def _test_column(table: Table, column: int, condition: Condition) -> tuple[Bools, dict[str, int]]:
    if condition.relation in ORDERS:
        return _compare(table.numbers(column), condition), {}
    texts, indices = table.distinct(column)
    counts = np.bincount(indices[:, 0])
    seen = {texts[place]: int(counts[place]) for place in np.argsort(-counts, kind="stable")}
    wanted = seen if "*" in condition.values else condition.values
    spellings = [*wanted, *(f"{value}.0" for value in wanted)]  # 5 finds 5.0, but not the id 005
    return table.matches(column, spellings) == (condition.relation == "="), seen


def _compare(values: Floats, condition: Condition) -> Bools:
    return ORDERS[condition.relation](values, _limit(condition))


def _limit(condition: Condition) -> float:
    def refuse(_: int, problem: str) -> InputError:
        return InputError(f"in `where` {condition}, {condition.values[0]!r} {problem}.")

    return float(parse_numbers(condition.values, refuse)[0])
