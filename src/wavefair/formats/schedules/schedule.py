"""Schedules as CSV and JSON, a row or an object for each transmission."""

import logging
import re
from typing import TYPE_CHECKING, Any

import numpy as np

from wavefair.core.errors import InputError, check_count
from wavefair.core.files import FilePath, check_ending, suffix_of
from wavefair.core.limits import MAX_CHANNELS, MAX_FILE_BYTES, MAX_SLOTS
from wavefair.formats.networks.own_files import link_fields
from wavefair.formats.schedules import tsch
from wavefair.formats.schedules.link_ids import arcs_in, earlier_network, link_roles, radio_numbers
from wavefair.formats.source import MAX_UNPACKED_BYTES, decode, read_bytes
from wavefair.formats.tables.reader import below_header, read_table, reading
from wavefair.formats.tables.records import check_version, member, parse_json, table_of_records
from wavefair.formats.tables.roles import Columns
from wavefair.formats.tables.table import Table
from wavefair.formats.tables.workbook import is_workbook
from wavefair.formats.tables.writing import csv_lines, json_records, json_text, write_lines
from wavefair.links.model.network import Network
from wavefair.links.model.transmissions import Transmissions
from wavefair.links.planning.repair import Start

if TYPE_CHECKING:
    from wavefair.links.results.result import LinkResult

FORMAT, VERSION = "wavefair-schedule", 1

_TOO_LARGE = "The schedule is too large to be read back; check it from Python instead."


def write_schedule(result: "LinkResult", path: FilePath) -> None:
    """Write JSON if `path` ends in `.json`, else CSV; gzipped if it then ends in `.gz`."""
    is_json, network, sent = (
        check_ending(path, "a schedule") == ".json",
        result.network,
        result.transmissions,
    )
    if sent.slots < result.slots:
        raise InputError("This long run kept only its first slots. Run it with `keep_moves=True`.")
    sent = sent.take(np.lexsort((sent.channel, sent.slot))) if sent.channel.any() else sent
    fields = {"slot": sent.slot, "channel": sent.channel} | link_fields(
        network, sent.arcs(network.num_links)
    )
    if is_json:
        about: dict[str, Any] = {
            "slots": result.slots,
            "channels": result.interference.channels,
            "repeats": sent.repeats,
        }
        about |= {
            "directed": network.directed,
            "result": result.to_dict(),
            "transmissions": json_records(fields),
        }
    elif len(sent) and sent.slot[-1] < sent.slots - 1:  # rows alone cannot show the empty slots
        fields["slots"] = np.full(len(sent), sent.slots)
    size = write_lines(
        path, [json_text(FORMAT, VERSION, **about)] if is_json else csv_lines(fields)
    )
    if size > (MAX_UNPACKED_BYTES if str(path).lower().endswith(".gz") else MAX_FILE_BYTES):
        logging.getLogger("wavefair").warning(_TOO_LARGE)


def read_schedule(
    path: FilePath, network: Network, *, slots: int | None = None, column: Columns = ()
) -> Transmissions:
    """Read a schedule of this network from a table, from JSON, or from TSCH cells as JSON.

    It lasts `slots`, or else the length that the file states, or else up to its last slot.
    """
    with reading(path, column):
        rows, stated, repeats = _read_rows(path, network)
        return _transmissions(rows, network, stated if slots is None else slots, repeats)


def read_start(path: FilePath, network: Network, *, column: Columns = ()) -> Start:
    """Read a frame for `plan` to start from. It may name links that the network has lost."""
    with reading(path, column):
        rows, stated, _ = _read_rows(path, network)
        if not len(rows):
            raise InputError("it lists no transmission to start from.")
        earlier = earlier_network(rows, network)
        return Start.of(_transmissions(rows, earlier, stated, True), earlier, network)


def _transmissions(rows: Table, network: Network, slots: Any, repeats: bool) -> Transmissions:
    if isinstance(slots, str) and re.fullmatch(r"\d{1,18}(\.0)?", slots):
        slots = int(slots.removesuffix(".0"))
    if not len(rows) and slots is None:
        raise InputError("it lists no transmission. Add some, or give `slots`.")
    slot = rows.counts("slot", MAX_SLOTS) if len(rows) else np.empty(0, np.int32)
    slots = int(slot.max()) + 1 if slots is None else check_count("slots", slots, most=MAX_SLOTS)
    rows.require(slot < slots, "slot", f"{slots} slots count from 0 to {slots - 1}")
    channel = rows.counts("channel", MAX_CHANNELS) if rows.has("channel") else 0 * slot
    arcs = arcs_in(rows, network) if len(rows) else slot
    is_reversed, link = np.divmod(arcs, network.num_links)
    order = np.argsort(slot.astype(np.int64) * network.num_links + link, kind="stable")
    sent = Transmissions(slots, slot, link, channel.astype(np.int8), repeats, is_reversed > 0)
    return sent.take(order).on_radios(radio_numbers(rows, network, arcs))


def _without_echoes(rows: Table) -> Table:
    """Drop the RX cells of a table that lists each cell at both ends."""
    if not rows.has("option") or not (is_heard := rows.matches("option", ["rx"])).any():
        return rows
    sent = rows.take(~is_heard)
    echoes = set(map(tuple, sent.cells("slot", "channel", "target", "source")))
    is_echo = [tuple(cell) in echoes for cell in rows.cells("slot", "channel", "source", "target")]
    rows.require(~is_heard | is_echo, "option", "give its neighbour a TX row in that cell")
    return sent


def _read_rows(path: FilePath, network: Network) -> tuple[Table, Any, bool]:
    """Return a row for each transmission, the slots if they are stated, and whether it repeats."""
    data, roles = read_bytes(path), ("slot", *link_roles(network))
    text = "" if is_workbook(data) else decode(data)
    if not (suffix_of(path) == ".json" or re.match(r'\s*[{\[]\s*["{]', text)):
        rows = below_header(read_table(text or data, *roles), *roles)
        rows = _without_echoes(rows) if network.conflicts is None else rows
        stated = (
            np.fmax.reduce(rows.numbers("slots"), initial=np.nan) if rows.has("slots") else np.nan
        )
        return rows, None if np.isnan(stated) else str(stated), True
    if tsch.is_tsch(document := parse_json(text)):
        return tsch.sent_cells(document), member(document, "slotframe_length"), True
    check_version(document, FORMAT, VERSION)
    if member(document, "directed") is True and not network.directed:
        raise InputError("its links are directed. Pass `directed=True` or `both_ways=True`.")
    records = document if isinstance(document, list) else member(document, "transmissions")
    rows = table_of_records(records, "transmission")
    return rows, member(document, "slots"), member(document, "repeats") is not False
