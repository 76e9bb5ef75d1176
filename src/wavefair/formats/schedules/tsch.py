"""TSCH cells for each node, as JSON or as C."""

import json
from typing import TYPE_CHECKING, Any

from wavefair.core.errors import InputError, check_choice
from wavefair.core.files import FilePath, check_ending
from wavefair.formats.schedules.contiki import c_source
from wavefair.formats.source import damaged
from wavefair.formats.tables.records import check_version
from wavefair.formats.tables.table import Table
from wavefair.formats.tables.writing import write_lines

if TYPE_CHECKING:
    from wavefair.links.verbs.tsch import Slotframe

FORMAT, VERSION = "wavefair-tsch", 1


def write_tsch(slotframe: "Slotframe", path: FilePath) -> None:
    """Write `.json`, or `.c` for Contiki-NG."""
    is_c = check_ending(path, "TSCH cells") == ".c"
    write_lines(path, [c_source(slotframe) if is_c else _json(slotframe)])


def is_tsch(document: Any) -> bool:
    return check_version(document, FORMAT, VERSION)


def sent_cells(document: Any) -> Table:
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
    rows = [list(map(str, row)) for row in sent]
    return Table.of(rows, "TX cell", ("slot", "channel", "source", "target"))


def _json(slotframe: "Slotframe") -> str:
    def record(row: Any, *ids: str) -> dict[str, Any]:
        return {
            k: str(v) if k in ids and v is not None else v
            for k, v in row._asdict().items()
            if k != "node"
        }

    nodes = [
        {
            "id": str(node),
            "cells": [{"slotframe": 0} | record(cell, "neighbour") for cell in cells],
            "gateway": node in slotframe.gateways,
            "next_hops": [record(route, "target", "next_hop") for route in slotframe.routes[node]],
        }
        for node, cells in slotframe.cells.items()
    ]
    lengths: dict[str, Any] = {
        "slotframe_length": slotframe.length,
        "hopping_length": slotframe.hopping_length,
    }
    if slotframe.hopping_sequence:
        lengths["hopping_sequence"] = slotframe.hopping_sequence
    return (
        json.dumps({"format": FORMAT, "version": VERSION, **lengths, "nodes": nodes}, indent=1)
        + "\n"
    )
