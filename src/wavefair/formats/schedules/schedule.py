"""Schedules as CSV and JSON, a row or an object for each transmission."""

import json
import logging
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from wavefair.core.errors import InputError, check_count
from wavefair.core.files import FilePath, check_ending, suffix_of
from wavefair.core.limits import MAX_CHANNELS, MAX_FILE_BYTES, MAX_SLOTS
from wavefair.formats.schedules import tsch
from wavefair.formats.schedules.link_ids import (
    SLOT,
    arcs_in,
    earlier_network,
    link_fields,
    radio_numbers,
    read_slot_table,
)
from wavefair.formats.source import (
    MAX_UNPACKED_BYTES,
    decode,
    naming,
    read_bytes,
    writing_text,
)
from wavefair.formats.tables.records import check_version, member, parse_json, table_of_records
from wavefair.formats.tables.rows import is_workbook
from wavefair.formats.tables.spreadsheet import csv_cells, optional_cells
from wavefair.formats.tables.table import Table
from wavefair.links.model.network import Network
from wavefair.links.model.transmissions import Transmissions
from wavefair.links.planning.repair import Start

if TYPE_CHECKING:
    from wavefair.links.results.result import LinkResult

FORMAT, VERSION = "wavefair-schedule", 1

_log = logging.getLogger("wavefair")


def write_schedule(result: "LinkResult", path: FilePath) -> None:
    """Write JSON if `path` ends in `.json`, else CSV; gzipped if it then ends in `.gz`."""
    check_ending(path, "a schedule")
    if result.transmissions.slots < result.slots:
        raise InputError("This long run kept only its first slots. Run it with `keep_moves=True`.")
    lines = _json_lines(result) if suffix_of(path) == ".json" else _csv_lines(result)
    with writing_text(path) as file:
        size = sum(map(file.write, lines))
    if size > (MAX_UNPACKED_BYTES if str(path).lower().endswith(".gz") else MAX_FILE_BYTES):
        _log.warning("The schedule is too large to be read back; check it from Python instead.")


def read_schedule(path: FilePath, network: Network, *, slots: int | None = None) -> Transmissions:
    """Read a schedule of this network from a table, from JSON, or from TSCH cells as JSON.

    Parameters
    ----------
    slots
        Its length. By default the length that the file states, or else up to its last slot.
    """
    with naming(path):
        return _transmissions(*_read_rows(path, network), network, slots)


def read_start(path: FilePath, network: Network) -> Start:
    """Read a frame for `plan` to start from. It may name links that the network has lost."""
    with naming(path):
        rows, stated, _ = _read_rows(path, network)
        if not len(rows):
            raise InputError("it lists no transmission to start from.")
        earlier = earlier_network(rows, network)
        return Start.of(_transmissions(rows, stated, True, earlier, None), earlier, network)


def _transmissions(
    rows: Table, stated: Any, repeats: bool, network: Network, slots: int | None
) -> Transmissions:
    slots = (
        check_count("slots", stated, most=MAX_SLOTS)
        if slots is None and stated is not None
        else slots
    )
    if not len(rows):
        if slots is None:
            raise InputError("it lists no transmission. Add some, or give `slots`.")
        nothing = np.empty(0, np.int32)
        return Transmissions(slots, nothing, nothing, nothing.astype(np.int8))
    slot = rows.counts(rows.index(*SLOT), MAX_SLOTS)
    slots = int(slot.max()) + 1 if slots is None else check_count("slots", slots, most=MAX_SLOTS)
    rows.require(slot < slots, rows.index(*SLOT), f"{slots} slots count from 0 to {slots - 1}")
    column = rows.find("channel", "channel_offset")
    channel = np.zeros(len(rows)) if column is None else rows.counts(column, MAX_CHANNELS)
    is_reversed, link = np.divmod(arcs := arcs_in(rows, network), network.num_links)
    order = np.argsort(slot.astype(np.int64) * network.num_links + link, kind="stable")
    sent = Transmissions(slots, slot, link, channel.astype(np.int8), repeats, is_reversed > 0)
    return sent.take(order).on_radios(radio_numbers(rows, network, arcs))


def _read_rows(path: FilePath, network: Network) -> tuple[Table, Any, bool]:
    """Return a row for each transmission, the slots if they are stated, and whether it repeats."""
    content: bytes | str = read_bytes(path)
    if isinstance(content, bytes) and not is_workbook(content):
        content = decode(path, content)
    if isinstance(content, bytes) or not (
        suffix_of(path) == ".json" or re.match(r'\s*[{\[]\s*["{]', content)
    ):
        rows = read_slot_table(path, network, content)
        column = rows.find("slots")
        lengths = rows.numbers(column) if column is not None else np.empty(0)
        return rows, _whole(str(np.nanmax(lengths))) if np.isfinite(lengths).any() else None, True

    document = parse_json(content)
    if tsch.is_tsch(document):
        return tsch.sent_cells(path, document), _whole(member(document, "slotframe_length")), True
    check_version(document, FORMAT, VERSION)
    if member(document, "directed") is True and not network.directed:
        raise InputError("its links are directed. Pass `directed=True` or `both_ways=True`.")
    records = document if isinstance(document, list) else member(document, "transmissions")
    rows = table_of_records(path, records, "transmission")
    return rows, _whole(member(document, "slots")), member(document, "repeats") is not False


def _whole(text: Any) -> Any:
    is_whole = isinstance(text, str) and re.fullmatch(r"\d{1,18}(\.0)?", text)
    return int(text.removesuffix(".0")) if is_whole else text


def _csv_lines(result: "LinkResult") -> Iterator[str]:
    sent, fields = result.transmissions, link_fields(result.network)
    # Rows alone cannot show that a schedule ends in empty slots, so a column then says so.
    is_open_ended = len(sent) > 0 and sent.slot[-1] < sent.slots - 1
    yield ",".join(["slot", "channel", *fields, *["slots"] * bool(is_open_ended)]) + "\n"
    ending = ",".join(["%s"] * len(fields) + [str(sent.slots)] * bool(is_open_ended)) + "\n"
    yield from _rows(result, "%d,%d,", ending, csv_cells)


def _json_lines(result: "LinkResult") -> Iterator[str]:
    opening = {
        "format": FORMAT,
        "version": VERSION,
        "slots": result.slots,
        "channels": result.interference.channels,
        "repeats": result.transmissions.repeats,
        "directed": result.network.directed,
        "result": result.to_dict(),
    }
    yield json.dumps(opening, allow_nan=False)[:-1] + ', "transmissions": ['
    ending = "".join(f', "{field}": %s' for field in link_fields(result.network)) + "}"
    start = ',\n{"slot": %d, "channel": %d'
    rows = _rows(result, start, ending, lambda ids: [json.dumps(str(each)) for each in ids])
    yield next(rows, ",")[1:]
    yield from rows
    yield "\n]}\n"


def _rows(
    result: "LinkResult", start: str, ending: str, spell: Callable[[Any], list[str]]
) -> Iterator[str]:
    """Yield the rows of each slot and channel as one text, from parts that are built once."""
    network, sent = result.network, result.transmissions
    if network.conflicts is None:
        ends = (
            network.ends if sent.is_reversed is None else np.r_[network.ends, network.ends[:, ::-1]]
        )
        ids = np.array(spell(network.nodes), object)[ends.T].tolist()
        if network.radios is not None:
            radios = np.r_[network.radios, network.radios[:, ::-1]][: len(ends)]
            ids += map(optional_cells if spell is csv_cells else spell, radios.T.tolist())
    else:
        ids = [spell(network.link_names)]
    endings = np.array([ending % each for each in zip(*ids, strict=True)], object)
    arcs = sent.arcs(network.num_links)
    for slot, (first, last) in enumerate(pairwise(sent.slot_starts().tolist())):
        links, channels = arcs[first:last], sent.channel[first:last]
        for channel in np.flatnonzero(np.bincount(channels)).tolist():
            opening = start % (slot, channel)
            yield opening + opening.join(endings[links[channels == channel]].tolist())
