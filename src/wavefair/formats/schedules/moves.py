"""A schedule's `Moves`, as one column of its rows.

A cell such as ``*=2 *>barn=1`` gives amounts by destination: for any gateway, and from the
gateways to barn. Ids are escaped as in a URL. A row without a channel holds the moves of a wire,
or of a link that has no transmission.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote, unquote

import numpy as np
from numpy.typing import NDArray

from wavefair.core.limits import MAX_PACKETS
from wavefair.core.lists import lists_of
from wavefair.core.types import Ints
from wavefair.formats.schedules.link_ids import known_ids
from wavefair.formats.tables.table import Table
from wavefair.links.model.network import Network
from wavefair.links.model.transmissions import Destination, Moves

_DOWNLINK = "*>"
_ITEM = re.compile(r"(?P<downlink>\*>)?(?P<target>[^=]+)=(?P<amount>\d+\.?\d*(?:e[-+]?\d{1,3})?)")


class _Item(NamedTuple):
    """One target's part of a cell."""

    target: str
    from_gateways: bool
    amount: float


class MoveRows(NamedTuple):
    """The cells of the transmissions and then of further rows, and those rows' slots and arcs."""

    texts: Sequence[str | None]
    places: Ints
    slot: Ints
    arc: Ints


def role_of(moves: Moves) -> str:
    return "routes" if moves.slot is None else "sends"


def move_rows(moves: Moves, slot: Ints, arc: Ints, num_arcs: int) -> MoveRows:
    """Give each transmission its moves. A frame's routes stand in the first row of their arc."""
    row_keys = arc.astype(np.int64)
    keys: Ints = moves.arc.astype(np.int64)
    if moves.slot is not None:
        row_keys += slot.astype(np.int64) * num_arcs
        keys += moves.slot.astype(np.int64) * num_arcs
    if not len(row_keys) and not len(keys):  # a file needs a row to state its length in
        zero = np.zeros(1, np.int64)
        return MoveRows([None], places=zero, slot=zero, arc=zero)
    order = np.argsort(keys, kind="stable")
    keys, starts = np.unique(keys[order], return_index=True)
    items = _spelled_items(moves)[order]
    cells = np.add.reduceat(items, starts) if len(starts) else items
    code = {"": 0}
    codes = np.array([code.setdefault(cell, len(code)) for cell in cells], np.int64)
    _, row, cell = np.intersect1d(row_keys, keys, return_indices=True)
    places = np.zeros(len(row_keys), np.int64)
    places[row] = codes[cell]
    further = np.delete(np.arange(len(keys)), cell)
    further_slot, further_arc = np.divmod(keys[further], num_arcs)
    texts = [text.rstrip() or None for text in code]
    return MoveRows(texts, np.r_[places, codes[further]], further_slot, further_arc)


def read_moves(rows: Table, role: str, network: Network, slot: Ints, arc: Ints) -> Moves:
    """Return the moves of all rows, in order of slot. Their `arc` is -1 where it is unknown."""
    texts, places = rows.ids(role, may_be_empty=True)
    is_run = role == "sends"
    items: list[_Item] = []
    items_of_text = []
    for place, text in enumerate(texts):
        found = [_ITEM.fullmatch(item) for item in text.split()]
        parsed = [
            _Item(unquote(each["target"]), bool(each["downlink"]), float(each["amount"]))
            for each in found
            if each
        ]
        if len(parsed) < len(found) or not all(_is_amount(each.amount, is_run) for each in parsed):
            example = "packets, as in barn=2" if is_run else "a part up to 1, as in barn=0.5"
            rows.require(places[:, 0] != place, role, f"give each target {example}")
        items_of_text.append(np.arange(len(items), len(items) + len(parsed), dtype=np.int32))
        items += parsed
    targets = known_ids([item.target for item in items], network.nodes)
    known: dict[Destination, int] = {}
    destination = [
        known.setdefault(Destination(target, item.from_gateways), len(known))
        for target, item in zip(targets, items, strict=True)
    ]
    order = np.argsort(slot, kind="stable")
    by_row = lists_of(items_of_text).take(places[order, 0])
    row = order[by_row.owners]
    return Moves(
        slot[row] if is_run else None,
        arc[row],
        np.array(destination, np.int64)[by_row.items],
        np.array([item.amount for item in items])[by_row.items],
        list(known),
    )


def _is_amount(amount: float, is_run: bool) -> bool:
    if is_run:
        return amount.is_integer() and 0 < amount < 1000 * MAX_PACKETS
    return 0 < amount <= 1


def _spelled_items(moves: Moves) -> NDArray[np.object_]:
    names = [
        (_DOWNLINK if from_gateways else "") + quote(str(target), "*:", errors="backslashreplace")
        for target, from_gateways in moves.destinations
    ]
    amounts, places = np.unique(moves.amount, return_inverse=True)
    spelled = [f"={repr(amount).removesuffix('.0')} " for amount in amounts.tolist()]
    return np.array(names, object)[moves.destination] + np.array(spelled, object)[places]
