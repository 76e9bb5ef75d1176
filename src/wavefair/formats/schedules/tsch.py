"""TSCH cells for each node, as JSON or as C."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from wavefair.core.errors import InputError, check_choice
from wavefair.core.files import FilePath, check_ending
from wavefair.formats.schedules.contiki import c_lines
from wavefair.formats.source import damaged, writing_text
from wavefair.formats.tables.records import check_version, table_of_records
from wavefair.formats.tables.table import Table

if TYPE_CHECKING:
    from wavefair.links.traffic.next_hops import Route
    from wavefair.links.verbs.tsch import Cell, Slotframe

FORMAT, VERSION = "wavefair-tsch", 1


def write_tsch(slotframe: "Slotframe", path: FilePath) -> None:
    """Write `.json`, or `.c` for Contiki-NG."""
    is_c = check_ending(path, "TSCH cells") == ".c"
    with writing_text(path) as file:
        file.writelines(c_lines(slotframe) if is_c else _json_lines(slotframe))


def is_tsch(document: Any) -> bool:
    return check_version(document, FORMAT, VERSION)


def sent_cells(path: FilePath, document: Any) -> Table:
    """Return a row for each TX cell, refusing a cell that the neighbour does not match."""
    sent, heard = [], []
    with damaged("a list of TSCH cells for each node"):
        for node in document["nodes"]:
            for cell in node["cells"]:
                place = (cell["slot_offset"], cell["channel_offset"])
                if check_choice("option", cell["option"], ("TX", "RX", "SHARED")) == "TX":
                    sent.append((*place, node["id"], cell["neighbour"]))
                elif cell["option"] == "RX":
                    heard.append((*place, cell["neighbour"], node["id"]))
        for slot, channel, source, target in sorted(set(sent) ^ set(heard))[:1]:
            raise InputError(
                f"cell ({slot}, {channel}) from {source!r} to {target!r} is at one end only. "
                "Give the sender TX and the receiver RX."
            )
    fields = ("slot", "channel", "source", "target")
    return table_of_records(path, [dict(zip(fields, row, strict=True)) for row in sent], "TX cell")


def next_hop_rows(path: FilePath, document: Any) -> Table | None:
    """Return a row for each next hop, if the document lists any."""
    with damaged("a list of next hops for each node"):
        hops = [
            {"node": node["id"], **hop}
            for node in document["nodes"]
            for hop in node.get("next_hops", ())
        ]
    return table_of_records(path, hops, "next hop") if hops else None


def _json_lines(slotframe: "Slotframe") -> Iterator[str]:
    opening = {
        "format": FORMAT,
        "version": VERSION,
        "slotframe_length": slotframe.length,
        "hopping_length": slotframe.hopping_length,
    }
    yield json.dumps(opening)[:-1] + ', "nodes": ['
    for place, (node, cells) in enumerate(slotframe.cells.items()):
        yield f'{"," if place else ""}\n {{"id": {json.dumps(str(node))}, "cells": [\n  '
        yield ",\n  ".join(map(_cell_json, cells))
        hops = [_hop_json(route) for route in slotframe.routes[node]]
        yield f'],\n  "gateway": {json.dumps(node in slotframe.gateways)}, '
        yield f'"next_hops": {json.dumps(hops)}}}'
    yield "\n]}\n"


def _hop_json(route: "Route") -> dict[str, Any]:
    ends = {"target": str(route.target), "next_hop": str(route.next_hop)}
    return ends | {"share": route.share, "from_gateways": route.from_gateways}


def _cell_json(cell: "Cell") -> str:
    neighbour = None if cell.option == "SHARED" else str(cell.neighbour)
    return json.dumps({"slotframe": 0, **cell._asdict(), "neighbour": neighbour})
