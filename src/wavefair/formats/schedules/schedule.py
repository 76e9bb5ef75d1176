"""Schedules as CSV and JSON, a row or an object for each transmission."""

import logging
import re
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wavefair.core.errors import InputError, check_count
from wavefair.core.files import FilePath, check_ending, suffix_of
from wavefair.core.limits import MAX_CHANNELS, MAX_FILE_BYTES, MAX_SLOTS
from wavefair.core.lists import first_of_each
from wavefair.core.types import Bools, Ints
from wavefair.formats.networks.listing import pair_keys
from wavefair.formats.networks.own_files import link_fields
from wavefair.formats.schedules import tsch
from wavefair.formats.schedules.link_ids import (
    arcs_in,
    earlier_network,
    known_ids,
    link_roles,
    radio_numbers,
    wires_in,
)
from wavefair.formats.schedules.moves import move_rows, read_moves, role_of
from wavefair.formats.source import MAX_UNPACKED_BYTES, decode, read_bytes
from wavefair.formats.tables.reader import below_header, read_table, reading
from wavefair.formats.tables.records import (
    Json,
    check_version,
    member,
    parse_json,
    table_of_records,
)
from wavefair.formats.tables.roles import Columns
from wavefair.formats.tables.table import Table
from wavefair.formats.tables.workbook import is_workbook
from wavefair.formats.tables.writing import (
    Fields,
    Names,
    csv_lines,
    json_records,
    json_text,
    write_lines,
)
from wavefair.links.model.network import Network
from wavefair.links.model.transmissions import Destination, Moves, Transmissions, Vanished
from wavefair.links.planning.repair import Start

if TYPE_CHECKING:
    from wavefair.links.results.result import LinkResult

FORMAT = "wavefair-schedule"
VERSION = 1

_TOO_LARGE = "The schedule is too large to be read back; check it from Python instead."


class _Rows(NamedTuple):
    """A row for each transmission, and what the file states beside them."""

    table: Table
    slots: Json | int
    repeats: bool
    reserved: Json | int


def write_schedule(result: "LinkResult", path: FilePath) -> None:
    """Write JSON if `path` ends in `.json`, else CSV; gzipped if it then ends in `.gz`."""
    is_json = check_ending(path, "a schedule") == ".json"
    network = result.network
    sent = result.transmissions
    if sent.slots < result.slots:
        raise InputError("This long run kept only its first slots. Run it with `keep_moves=True`.")
    fields = _fields(network, sent)
    if is_json:
        text = json_text(
            FORMAT,
            VERSION,
            slots=result.slots,
            channels=result.interference.channels,
            repeats=sent.repeats,
            reserved=sent.reserved,
            directed=network.directed,
            result=result.to_dict(),
            transmissions=json_records(fields),
        )
        size = write_lines(path, [text])
    else:
        rows = len(fields["slot"])
        fields |= {name: np.full(rows, value) for name, value in _unseen_in_rows(result).items()}
        size = write_lines(path, csv_lines(fields))
    if size > (MAX_UNPACKED_BYTES if str(path).lower().endswith(".gz") else MAX_FILE_BYTES):
        logging.getLogger("wavefair").warning(_TOO_LARGE)


def _fields(network: Network, sent: Transmissions) -> Fields:
    if sent.channel.any():
        sent = sent.take(np.lexsort((sent.channel, sent.slot)))
    arcs = sent.arcs(network.num_links)
    if sent.moves is None:
        return {"slot": sent.slot, "channel": sent.channel, **link_fields(network, arcs)}
    moves = move_rows(sent.moves, sent.slot, arcs, len(network.arc_ends))
    slot = np.r_[sent.slot, moves.slot]
    channel = sent.channel
    if len(moves.slot):
        channel = np.r_[channel.astype(object), np.full(len(moves.slot), np.nan, object)]
    order = np.argsort(slot, kind="stable")
    return {
        "slot": slot[order],
        "channel": channel[order],
        **link_fields(network, np.r_[arcs, moves.arc][order]),
        role_of(sent.moves): Names(moves.texts, moves.places[order]),
    }


def _unseen_in_rows(result: "LinkResult") -> dict[str, int]:
    """Return what `check` needs for the same verdict, and cannot tell from the rows."""
    sent = result.transmissions
    found = {}
    if sent.slot.max(initial=-1) < sent.slots - 1:
        found["slots"] = sent.slots
    is_plain = result.max_wait is None and not result.collisions and not result.links_short
    if not (sent.repeats or sent.moves or is_plain):
        found["repeats"] = 0
    if sent.reserved and (sent.moves or not is_plain):
        found["reserved"] = sent.reserved
    return found


def read_schedule(
    path: FilePath, network: Network, *, slots: int | None = None, column: Columns = ()
) -> Transmissions:
    """Read a schedule of this network from a table, from JSON, or from TSCH cells as JSON.

    It lasts `slots`, or else the length that the file states, or else up to its last slot. Links
    that the network lacks are left out, and listed as its `vanished`.
    """
    with reading(path, column):
        rows = _read_rows(path, network)
        return _transmissions(rows if slots is None else rows._replace(slots=slots), network)


def read_start(path: FilePath, network: Network, *, column: Columns = ()) -> Start:
    """Read a frame for `plan` to start from. It may name links that the network has lost."""
    with reading(path, column):
        rows = _read_rows(path, network)
        table = rows.table.take(_is_sent(rows.table))
        if not len(table):
            raise InputError("it lists no transmission to start from.")
        earlier = earlier_network(table, network)
        sent = _transmissions(rows._replace(table=table, repeats=True), earlier)
        return Start.of(sent, earlier, network)


def _transmissions(given: _Rows, network: Network) -> Transmissions:
    rows = given.table
    slots = _whole(given.slots)
    if not len(rows) and slots is None:
        raise InputError("it lists no transmission. Add some, or give `slots`.")
    slot = rows.counts("slot", MAX_SLOTS) if len(rows) else np.empty(0, np.int32)
    slots = int(slot.max()) + 1 if slots is None else check_count("slots", slots, most=MAX_SLOTS)
    rows.require(slot < slots, "slot", f"{slots} slots count from 0 to {slots - 1}")
    arcs = _arcs(rows, network) if len(rows) else slot
    is_sent = _is_sent(rows) & (arcs >= 0)
    on_air = rows.take(is_sent)
    channel: Ints = np.zeros(len(on_air), np.int32)
    if rows.has("channel"):
        channel = on_air.counts("channel", MAX_CHANNELS)
    is_reversed, link = np.divmod(arcs[is_sent], network.num_links)
    sent = Transmissions(
        slots,
        slot[is_sent],
        link,
        channel.astype(np.int8),
        repeats=given.repeats,
        is_reversed=is_reversed > 0,
        radios=radio_numbers(on_air, network, arcs[is_sent]),
        reserved=check_count("reserved", _whole(given.reserved) or 0, least=0, most=slots - 1),
        moves=_moves(rows.take(arcs >= 0), network, slot[arcs >= 0], arcs[arcs >= 0]),
        vanished=_vanished(rows.take(arcs < 0), network),
    )
    return sent.take(
        np.argsort(sent.slot.astype(np.int64) * network.num_links + link, kind="stable")
    )


def _whole(value: Json | int) -> Any:
    """Return a whole number's text as a number, and anything else for `check_count` to refuse."""
    if isinstance(value, str) and re.fullmatch(r"\d{1,18}(\.0)?", value):
        return int(value.removesuffix(".0"))
    return value


def _moves_role(rows: Table) -> str | None:
    return next(filter(rows.has, ("sends", "routes")), None)


def _is_sent(rows: Table) -> Bools:
    """A row without a channel only holds moves."""
    if _moves_role(rows) is None or not rows.has("channel"):
        return np.ones(len(rows), bool)
    return rows.is_filled("channel")


def _arcs(rows: Table, network: Network) -> Ints:
    """Return each row's arc, or -1. A file that shares no link with the network is another's."""
    arcs = arcs_in(rows, network, may_lack=True)
    if (arcs < 0).all():
        arcs_in(rows.take(_is_sent(rows)), network)
    is_silent = ~_is_sent(rows)
    if network.wires.size and is_silent.any():
        wires = wires_in(rows.take(is_silent), network)
        arcs[is_silent] = np.where(wires >= 0, wires, arcs[is_silent])
    return arcs


def _moves(rows: Table, network: Network, slot: Ints, arcs: Ints) -> Moves | None:
    role = _moves_role(rows)
    return None if role is None else read_moves(rows, role, network, slot, arcs)


def _vanished(rows: Table, network: Network) -> tuple[Vanished, ...]:
    if not len(rows):
        return ()
    texts, ends = rows.ids(*link_roles(network))
    ids = known_ids(texts, network.nodes)
    first, link = first_of_each(pair_keys(ends[:, [0, -1]], len(ids)))
    destinations: list[set[Destination]] = [set() for _ in first]
    moves = _moves(rows, network, np.zeros_like(link), link)
    if moves is not None:
        for place, destination in zip(moves.arc.tolist(), moves.destination.tolist(), strict=True):
            destinations[place].add(moves.destinations[destination])
    return tuple(
        Vanished(ids[pair[0]], ids[pair[-1]], frozenset(own))
        for pair, own in zip(ends[first].tolist(), destinations, strict=True)
    )


def _without_echoes(rows: Table) -> Table:
    """Drop the RX cells of a table that lists each cell at both ends."""
    is_heard = rows.matches("option", ["rx"])
    if not is_heard.any():
        return rows
    sent = rows.take(~is_heard)
    echoes = set(map(tuple, sent.cells("slot", "channel", "target", "source")))
    is_echo = [tuple(cell) in echoes for cell in rows.cells("slot", "channel", "source", "target")]
    rows.require(~is_heard | is_echo, "option", "give its neighbour a TX row in that cell")
    return sent


def _read_rows(path: FilePath, network: Network) -> _Rows:
    data = read_bytes(path)
    text = "" if is_workbook(data) else decode(data)
    if suffix_of(path) == ".json" or re.match(r'\s*[{\[]\s*["{]', text):
        return _json_rows(parse_json(text), network)
    roles = "slot", *link_roles(network)
    rows = below_header(read_table(text or data, *roles), *roles)
    if network.conflicts is None:
        rows = _without_echoes(rows)
    repeats = not rows.has("sends") and bool(rows.flags("repeats", if_empty=True).all())
    return _Rows(rows, _stated(rows, "slots"), repeats, _stated(rows, "reserved"))


def _json_rows(document: Json, network: Network) -> _Rows:
    if tsch.is_tsch(document):
        slots = member(document, "slotframe_length")
        return _Rows(tsch.sent_cells(document), slots, repeats=True, reserved=1)  # the shared cell
    check_version(document, FORMAT, VERSION)
    if member(document, "directed") is True and not network.directed:
        raise InputError("its links are directed. Pass `directed=True` or `both_ways=True`.")
    records = document if isinstance(document, list) else member(document, "transmissions")
    return _Rows(
        table_of_records(records, "transmission"),
        member(document, "slots"),
        member(document, "repeats") is not False,
        member(document, "reserved"),
    )


def _stated(rows: Table, role: str) -> str | None:
    """Return the number that a column repeats in its rows."""
    largest = np.fmax.reduce(rows.numbers(role), initial=np.nan) if rows.has(role) else np.nan
    return None if np.isnan(largest) else str(largest)
