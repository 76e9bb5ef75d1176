"""Node-link JSON: NetJSON, Freifunk meshviewer, NetworkX, D3, and our own."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.limits import MAX_LINKS, check_limit
from wavefair.core.words import counted
from wavefair.formats.networks.listing import SOURCE, Listing
from wavefair.formats.networks.positions import LATITUDE, X
from wavefair.formats.networks.quality import RSSI, mean_signals
from wavefair.formats.networks.values import link_min_share, link_weights
from wavefair.formats.source import damaged
from wavefair.formats.tables.records import check_version, member, parse_json, table_of_records
from wavefair.links.model.network import LINK_FIELDS, Network

FORMAT, VERSION = "wavefair-network", 1


def read_node_link(path: FilePath, text: str) -> Listing | Network:
    if len(text) > 10 * MAX_LINKS:
        named = max(text.count('"source"'), text.count('"from"'))
        check_limit("links", named, MAX_LINKS, "Split the network.")
    document = _graph_in(parse_json(text))
    is_ours = check_version(document, FORMAT, VERSION)
    if is_ours and "conflicts" in document:
        return _read_conflicts(path, document)
    nodes, links = member(document, "nodes"), member(document, "links", "edges")
    if nodes is None and links is None:
        raise InputError('it has no "links". Give node-link JSON, NetJSON or a meshviewer file.')

    listing = Listing(path, says_directed=member(document, "directed") is True)
    listing.is_always_directed = is_ours and listing.says_directed
    listing.cost_is_etx = str(member(document, "metric")).lower().startswith("etx")
    if nodes:
        declared = listing.add_nodes(table_of_records(path, _node_records(nodes), "node"))
        if repeats := len(declared) - len(listing.nodes):
            listing.notes.append(f"Merged {counted(repeats, 'repeated node')}.")
    if links:
        table = table_of_records(path, _link_records(links, nodes, listing), "link")
        listing.add_links(table)
        if is_ours and "deliveries" in links[0]:
            with damaged("a network with delivery ratios for each link"):
                listing.two_way_delivery = np.array([each["deliveries"] for each in links], float)
        if is_ours and table.find("id") is not None:
            listing.link_names = [link["id"] for link in links]
        if table.find("source_tq") is not None and table.find("type") is not None:
            listing.default_filter = "type=wifi"
    if is_ours and document.get("signals"):
        heard = Listing(path, listing.nodes)
        heard.add_links(table := table_of_records(path, document["signals"], "signal"))
        listing.nodes = heard.nodes
        listing.signals = mean_signals(table, table.index(*RSSI), heard.ends, len(heard.nodes))
    return listing


def json_lines(network: Network) -> Iterator[str]:
    """Yield everything that a network holds, an object to a line."""
    names = np.array([json.dumps(str(node)) for node in network.nodes], object)
    link_names = np.array([json.dumps(str(link)) for link in network.link_names], object)
    values: dict[str, Any] = {"id": link_names} if len(link_names) else {}
    if (network.weights != 1).any():
        values["weight"] = _numbers(network.weights)
    if not np.isnan(network.min_share).all():
        values["min_share"] = _numbers(network.min_share)
    if network.delivery is not None:
        values["delivery"] = _numbers(network.delivery.mean(axis=2).min(axis=1))  # for filters
        values["deliveries"] = [
            json.dumps(each).replace("NaN", "null") for each in network.delivery.tolist()
        ]
    if network.radios is not None:
        for field, radios in zip(LINK_FIELDS[2:], network.radios.T.tolist(), strict=True):
            values[field] = list(map(json.dumps, radios))
    lists: dict[str, dict[str, Any]] = {}
    if network.conflicts is None:
        axes = () if network.positions_m is None else map(_numbers, network.positions_m.T)
        lists["nodes"] = {"id": names, **dict(zip("xyz", axes, strict=False))}
        if network.radio_counts is not None:
            lists["nodes"]["radios"] = [each or "null" for each in network.radio_counts.tolist()]
        lists["links"] = (
            dict(zip(("source", "target"), names[network.ends.T], strict=True)) | values
        )
    else:
        lists["links"] = values
        lists["conflicts"] = dict(zip("uv", link_names[network.conflicts.T], strict=True))
    if network.signals is not None:
        sender, receiver, rssi_dbm = network.signals
        lists["signals"] = {
            "sender": names[sender],
            "receiver": names[receiver],
            "rssi_dbm": _numbers(rssi_dbm),
        }

    yield json.dumps({"format": FORMAT, "version": VERSION, "directed": network.directed})[:-1]
    for name, columns in lists.items():
        record = "{" + ", ".join(f'"{field}": %s' for field in columns) + "}"
        yield f',\n"{name}": [\n'
        yield ",\n".join(record % row for row in zip(*columns.values(), strict=True))
        yield "\n]"
    yield "}\n"


def _numbers(values: Any) -> list[str]:
    return [repr(value) if math.isfinite(value) else "null" for value in values.tolist()]


def _graph_in(document: Any) -> Any:
    """Look inside a bare list of links or nodes, or a wrapper around one graph."""
    if isinstance(document, list):
        first = document[0] if document else None
        is_nodes = member(first, *SOURCE) is None and member(first, *X, *LATITUDE) is not None
        return {"nodes" if is_nodes else "links": document}
    if member(document, "nodes", "links", "edges") is not None:
        return document
    inner = member(document, "graph", "batadv", "elements", "collection")
    if isinstance(inner, list):  # a NetJSON collection may hold routes and devices too
        inner = [each for each in inner if member(each, "links", "edges") is not None] or inner
    if isinstance(inner, list) and len(inner) > 1:
        raise InputError(f"it is a collection of {len(inner)} graphs. Save the one to schedule.")
    return (inner[0] if isinstance(inner, list) and inner else inner) or document


def _node_records(nodes: Any) -> Any:
    if isinstance(nodes, dict):  # keyed by id
        return [
            {**(each if isinstance(each, dict) else {}), "id": id_} for id_, each in nodes.items()
        ]
    if isinstance(nodes, list) and isinstance(nodes[0], str):
        return [{"id": node} for node in nodes]
    return nodes


def _link_records(links: Any, nodes: Any, listing: Listing) -> Any:
    """Name the ends of links that are bare pairs, or that count places in the list of nodes."""
    if not isinstance(links, list):
        return links
    if all(isinstance(link, list) and len(link) == 2 for link in links):
        links = [{"source": source, "target": target} for source, target in links]
    if not nodes or not str(member(links[0], "source")).isdigit():
        return links
    if not isinstance(nodes, list) or links[0].get("source") in listing.nodes:
        return links
    ids = {str(place): listing.nodes[node] for place, node in enumerate(listing.node_tables[0][1])}
    ends = [str(member(link, side)) for link in links for side in ("source", "target")]
    if not ids.keys() >= set(ends) or not set(listing.nodes).isdisjoint(ends):
        return links
    listing.notes.append("Read source and target as places in the list of nodes.")
    pairs = zip(links, ends[::2], ends[1::2], strict=True)
    return [link | {"source": ids[source], "target": ids[target]} for link, source, target in pairs]


def _read_conflicts(path: FilePath, document: dict[str, Any]) -> Network:
    listing = Listing(path)
    listing.add_nodes(links := table_of_records(path, document.get("links"), "link"))
    if document["conflicts"]:
        listing.add_links(table_of_records(path, document["conflicts"], "conflict"))
    if len(listing.nodes) != len(links):
        raise InputError("its conflicts and links disagree. List every link once under links.")
    values = {"weights": link_weights(links, "weight"), "min_share": link_min_share(links)}
    return Network.from_conflicts(listing.nodes, listing.ends, **values)
