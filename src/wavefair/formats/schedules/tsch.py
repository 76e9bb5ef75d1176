"""TSCH cells for each node, as JSON or as C."""

import json
from typing import TYPE_CHECKING, Any

from wavefair.core.errors import InputError, check_choice
from wavefair.core.files import FilePath, check_ending
from wavefair.formats.schedules.contiki import c_source
from wavefair.formats.source import damaged
from wavefair.formats.tables.records import Json, check_version, table_of_records
from wavefair.formats.tables.table import Table
from wavefair.formats.tables.writing import write_lines

if TYPE_CHECKING:
    from wavefair.links.traffic.next_hops import Route
    from wavefair.links.verbs.tsch import Cell, Slotframe

FORMAT = "wavefair-tsch"
VERSION = 1


def write_tsch(slotframe: "Slotframe", path: FilePath) -> None:
    """Write `.json`, or `.c` for Contiki-NG."""
    is_c = check_ending(path, "TSCH cells") == ".c"
    write_lines(path, [c_source(slotframe) if is_c else _json(slotframe)])


def is_tsch(document: Json) -> bool:
    return check_version(document, FORMAT, VERSION)


def sent_cells(document: Any) -> Table:
    """Return a row for each TX cell, refusing a cell that the neighbour does not match."""
    sent = []
    heard = []
    with damaged("a list of TSCH cells for each node"):
        for node in document["nodes"]:
            for cell in node["cells"]:
                place = (cell["slot_offset"], cell["channel_offset"])
                if check_choice("option", cell["option"], ("TX", "RX", "SHARED")) == "TX":
                    sent.append((*place, node["id"], cell["neighbour"]))
                elif cell["option"] == "RX":
                    heard.append((*place, cell["neighbour"], node["id"]))
        unmatched = set(sent) ^ set(heard)
        if unmatched:
            slot, channel, source, target = min(unmatched)
            raise InputError(
                f"cell ({slot}, {channel}) from {source!r} to {target!r} is at one end only. "
                "Give the sender TX and the receiver RX."
            )
    rows = [list(map(str, row)) for row in sent]
    return Table.of(rows, "TX cell", ("slot", "channel", "source", "target"))


def next_hop_rows(document: Any) -> Table:
    """Return a row for each next hop of each node."""
    with damaged("a list of next hops for each node"):
        hops = [
            {"node": node["id"], **hop}
            for node in document["nodes"]
            for hop in node.get("next_hops", ())
        ]
    return table_of_records(hops, "next hop")


def _json(slotframe: "Slotframe") -> str:
    document: dict[str, object] = {
        "format": FORMAT,
        "version": VERSION,
        "slotframe_length": slotframe.length,
        "hopping_length": slotframe.hopping_length,
    }
    if slotframe.hopping_sequence:
        document["hopping_sequence"] = slotframe.hopping_sequence
    document["nodes"] = [
        {
            "id": str(node),
            "cells": list(map(_cell_record, cells)),
            "gateway": node in slotframe.gateways,
            "next_hops": list(map(_hop_record, slotframe.routes[node])),
        }
        for node, cells in slotframe.cells.items()
    ]
    return json.dumps(document, indent=1) + "\n"


def _cell_record(cell: "Cell") -> dict[str, object]:
    return {
        "slotframe": 0,
        "slot_offset": cell.slot_offset,
        "channel_offset": cell.channel_offset,
        "option": cell.option,
        "neighbour": None if cell.neighbour is None else str(cell.neighbour),
    }


def _hop_record(route: "Route") -> dict[str, object]:
    return {
        "target": str(route.target),
        "next_hop": str(route.next_hop),
        "share": route.share,
        "from_gateways": route.from_gateways,
    }
