"""Networks as we write them: CSV, and JSON that reads back whole."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath, check_ending
from wavefair.core.types import Ints
from wavefair.formats.networks.listing import Listing
from wavefair.formats.networks.values import link_min_share, link_weights, mean_signals
from wavefair.formats.source import damaged
from wavefair.formats.tables.records import table_of_records
from wavefair.formats.tables.writing import csv_lines, json_records, json_text, write_lines
from wavefair.links.model.network import LINK_FIELDS, Network

FORMAT, VERSION = "wavefair-network", 1

_LOST = "A CSV file holds no signals, directed flag or radio counts; .json keeps them."


def write_network(network: Network, path: FilePath) -> None:
    """Write `.json`, which holds everything, or `.csv`, which holds the links; each also `.gz`."""
    is_csv = check_ending(path, "a network") == ".csv"
    write_lines(path, network_csv(network) if is_csv else [_json(network)])
    if is_csv and (network.signals or network.directed or network.radio_counts is not None):
        logging.getLogger("wavefair").warning(_LOST)


def network_csv(network: Network) -> Iterable[str]:
    """Yield `source,target`, with `weight` and `min_share` where some link has its own."""
    if network.conflicts is not None:
        raise InputError("A conflict graph has no nodes to list. Write it as .json.")
    return csv_lines(link_fields(network, np.arange(network.num_links)) | _values(network))


def link_fields(network: Network, arcs: Ints) -> dict[str, Any]:
    """Return the columns that name these links. One past `num_links` has its target first."""
    if network.conflicts is not None:
        return {"link": (network.link_names, arcs)}
    ends = np.r_[network.ends, network.ends[:, ::-1]][arcs]
    columns: list[Any] = [(network.nodes, side) for side in ends.T]
    if network.radios is not None:
        radios = np.r_[network.radios, network.radios[:, ::-1]].T.tolist()
        columns += [([name or None for name in side], arcs) for side in radios]
    return dict(zip(LINK_FIELDS, columns, strict=False))


def _values(network: Network) -> dict[str, Any]:
    values = {"weight": network.weights} if (network.weights != 1).any() else {}
    if not np.isnan(network.min_share).all():
        values["min_share"] = network.min_share
    if network.delivery is not None:
        values["delivery"] = network.delivery.mean(axis=2)[:, : 2 - network.directed].min(axis=1)
    return values


def _json(network: Network) -> str:
    names, nodes, links = network.link_names, network.nodes, np.arange(network.num_links)
    own = ({"id": (names, links)} if len(names) else {}) | _values(network)
    if network.delivery is not None:
        own["deliveries"] = network.delivery
    lists: dict[str, dict[str, Any]] = {}
    if network.conflicts is None:
        lists["nodes"] = {"id": (nodes, np.arange(len(nodes)))}
        lists["links"] = link_fields(network, links) | own
    else:
        first, second = network.conflicts.T
        lists = {"links": own, "conflicts": {"u": (names, first), "v": (names, second)}}
    if network.positions_m is not None:
        lists["nodes"] |= zip("xyz", network.positions_m.T, strict=False)
    if (counts := network.radio_counts) is not None:
        lists["nodes"]["radios"] = np.array([each or None for each in counts.tolist()], object)
    if network.signals:
        ends = {name: (nodes, getattr(network.signals, name)) for name in ("sender", "receiver")}
        lists["signals"] = ends | {"rssi_dbm": network.signals.rssi_dbm}
    records = {name: json_records(fields) for name, fields in lists.items()}
    return json_text(FORMAT, VERSION, directed=network.directed, **records)


def read_own_json(document: dict[str, Any]) -> Listing | Network:
    is_directed = document.get("directed") is True
    listing = Listing(says_directed=is_directed, is_always_directed=is_directed)
    links = table_of_records(records := document.get("links", []), "link")
    if "conflicts" in document:
        listing.add_nodes(links)
        if document["conflicts"]:
            listing.add_links(table_of_records(document["conflicts"], "conflict"))
        if len(listing.nodes) != len(links):
            raise InputError("its conflicts and links disagree. List every link once under links.")
        values = {"weights": link_weights(links), "min_share": link_min_share(links)}
        return Network.from_conflicts(listing.nodes, listing.ends, **values)
    if document.get("nodes"):
        listing.add_nodes(table_of_records(document["nodes"], "node"))
    listing.add_links(links)
    with damaged("a network with an id and delivery ratios for each link"):
        if "deliveries" in links.header:
            listing.delivery = np.array([each["deliveries"] for each in records], np.float64)
        listing.link_names = [str(each["id"]) for each in records] if "id" in links.header else ()
    if document.get("signals"):
        heard = table_of_records(document["signals"], "signal")
        ids, pairs = heard.ids("source", "target")
        listing.signals = mean_signals(heard, listing.indices(ids)[pairs], len(listing.nodes))
    return listing
