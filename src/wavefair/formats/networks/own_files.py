"""Networks as we write them: CSV, and JSON that reads back whole."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath, check_ending
from wavefair.core.types import Floats, Ints
from wavefair.formats.networks.listing import Listing
from wavefair.formats.networks.values import link_min_share, link_weights, mean_signals
from wavefair.formats.source import damaged
from wavefair.formats.tables.records import table_of_records
from wavefair.formats.tables.writing import (
    Fields,
    Names,
    csv_lines,
    json_id,
    json_records,
    json_text,
    write_lines,
)
from wavefair.links.model.directions import or_the_other_way
from wavefair.links.model.history import Deafness, Rounds
from wavefair.links.model.network import LINK_FIELDS, Network

FORMAT = "wavefair-network"
VERSION = 2
"""Version 2 adds each direction's rate and acknowledgements, rounds, bands, wires and leaves."""

_LOST = (
    "A CSV file holds no signals, directed flag, rounds, leaves or radio counts; .json keeps them."
)


def write_network(network: Network, path: FilePath) -> None:
    """Write `.json`, which holds everything, or `.csv`, which holds the links; each also `.gz`."""
    is_csv = check_ending(path, "a network") == ".csv"
    write_lines(path, network_csv(network) if is_csv else [_json(network)])
    of_nodes = network.radio_counts is not None or network.is_leaf is not None
    if is_csv and (network.signals or network.directed or network.rounds or of_nodes):
        logging.getLogger("wavefair").warning(_LOST)


def network_csv(network: Network) -> Iterable[str]:
    """Yield `source,target` and the values that some link has. A way back that differs follows."""
    if network.conflicts is not None:
        raise InputError("A conflict graph has no nodes to list. Write it as .json.")
    count = network.num_links
    along, back = _rates(network).T
    differs = along != back
    if network.delivery is not None:
        each_way = network.delivery.mean(axis=2)
        differs[:count] |= np.asarray(network.loses_acks) | (each_way[:, 0] != each_way[:, 1])
    if network.directed:
        differs[:count] = False

    # Each row's record, which is a link or else a wire, and its side: 0 along it, 1 against it.
    record = np.concatenate([np.arange(len(differs)), np.flatnonzero(differs)])
    side = np.repeat([0, 1], [len(differs), differs.sum()])
    fields = link_fields(network, _arcs(network, record, side)) | _values(network, record, side)
    if network.delivery is not None:
        ratios = np.r_[each_way, np.full((network.wires.size, 2), np.nan)][record, side]
        is_round_trip = ~np.asarray(network.loses_acks)
        if is_round_trip.all() and differs[:count].any():
            with np.errstate(divide="ignore"):
                fields["etx"] = 1 / ratios
        else:
            fields["delivery"] = ratios
    return csv_lines(fields)


def link_fields(network: Network, arcs: Ints) -> Fields:
    """Return the columns that name these arcs; see `Network.arc_ends`."""
    if network.conflicts is not None:
        return {"link": Names(network.link_names, arcs)}
    columns = [Names(network.nodes, side) for side in network.arc_ends[arcs].T]
    if network.radios is not None:
        of_wires = np.full((2 * network.wires.size, 2), "")
        radios = np.r_[network.radios, network.radios[:, ::-1], of_wires].T.tolist()
        columns += [Names([name or None for name in side], arcs) for side in radios]
    return dict(zip(LINK_FIELDS, columns, strict=False))


def _arcs(network: Network, record: Ints, side: Ints | int = 0) -> Ints:
    """Return the arcs on this side of these of the links and then the wires."""
    count = network.num_links
    of_wires = 2 * count + (record - count) + side * network.wires.size
    return np.where(record < count, record + side * count, of_wires)


def _rates(network: Network) -> Floats:
    """Return the links' and then the wires' rates each way."""
    return np.r_[network.rates, network.wires.rates]


def _values(network: Network, record: Ints, side: Ints | int = 0) -> Fields:
    """Return the columns that some link has, for these of the links and then the wires."""
    values: Fields = {}
    wires = network.wires.size
    rates = _rates(network)
    if (network.rates != 1).any() or np.isfinite(network.wires.rates).any():
        name = f"weight ({network.rate_unit})" if network.rate_unit else "weight"
        values[name] = np.where(np.isinf(rates), np.nan, rates)[record, side]
    if not np.isnan(network.min_share).all():
        values["min_share"] = np.r_[network.min_share, np.full(wires, np.nan)][record]
    if network.bands is not None:
        bands = [name or None for name in network.bands.tolist()]
        values["band"] = Names(bands + [None] * wires, record)
    if wires:
        values["medium"] = Names(["radio", "wire"], (record >= network.num_links).astype(int))
    return values


def _json(network: Network) -> str:
    names = network.link_names
    records = np.arange(network.num_links + network.wires.size)
    own: Fields = {}
    if len(names):
        own["id"] = Names([*names, *[None] * network.wires.size], records)
    own |= _values(network, records) | _two_way_values(network)

    members: dict[str, object] = {}
    if network.conflicts is None:
        members["nodes"] = json_records(_node_fields(network))
        members["links"] = json_records(link_fields(network, _arcs(network, records)) | own)
    else:
        first, second = network.conflicts.T
        members["links"] = json_records(own)
        members["conflicts"] = json_records({"u": Names(names, first), "v": Names(names, second)})
    if network.signals:
        members["signals"] = json_records(
            {
                "sender": Names(network.nodes, network.signals.sender),
                "receiver": Names(network.nodes, network.signals.receiver),
                "rssi_dbm": network.signals.rssi_dbm,
            }
        )
    if network.hopping_sequence:
        members["hopping_sequence"] = network.hopping_sequence
    if network.rounds is not None:
        members["round_s"] = network.rounds.duration_s.tolist()
        members["deaf"] = [[json_id(node), *times] for node, *times in network.rounds.deaf]
    is_plain = own.keys() <= {"id", "weight", "min_share"} and network.is_leaf is None
    return json_text(FORMAT, 1 if is_plain else VERSION, directed=network.directed, **members)


def _node_fields(network: Network) -> Fields:
    fields: Fields = {"id": Names(network.nodes, np.arange(network.num_nodes))}
    if network.positions_m is not None:
        fields.update(zip("xyz", network.positions_m.T, strict=False))
    if network.radio_counts is not None:
        fields["radios"] = np.array(
            [each or None for each in network.radio_counts.tolist()], object
        )
    if network.is_leaf is not None:
        fields["relay"] = ~network.is_leaf
    return fields


def _two_way_values(network: Network) -> Fields:
    values: Fields = {}
    rates = _rates(network)
    wires = network.wires.size
    if (rates[:, 0] != rates[:, 1]).any():
        values["back"] = np.where(np.isinf(rates), np.nan, rates)[:, 1]
    if network.delivery is not None:
        ratios = network.delivery if network.round_delivery is None else network.round_delivery
        ratios = ratios.reshape(network.num_links, 2, -1)
        each_way = network.delivery.mean(axis=2)
        weaker = each_way[:, 0] if network.directed else each_way.min(axis=1)
        values["delivery"] = np.r_[weaker, np.ones(wires)]
        values["deliveries"] = np.r_[ratios, np.ones((wires, *ratios.shape[1:]))]
        values["loses_acks"] = np.r_[np.asarray(network.loses_acks), np.zeros(wires, bool)]
    return values


def read_own_json(document: dict[str, Any]) -> Listing | Network:
    """Read what `write_network` writes. A member of another shape is refused as damaged."""
    is_directed = document.get("directed") is True
    listing = Listing(says_directed=is_directed, is_always_directed=is_directed)
    records = document.get("links", [])
    links = table_of_records(records, "link")
    if "conflicts" in document:
        listing.add_nodes(links)
        if document["conflicts"]:
            listing.add_links(table_of_records(document["conflicts"], "conflict"))
        if len(listing.nodes) != len(links):
            raise InputError("its conflicts and links disagree. List every link once under links.")
        return Network.from_conflicts(
            listing.nodes,
            listing.ends,
            weights=link_weights(links),
            min_share=link_min_share(links),
        )
    if document.get("nodes"):
        listing.add_nodes(table_of_records(document["nodes"], "node"))
    listing.add_links(links)
    with damaged("a network with an id and delivery ratios for each link"):
        listing.link_names = [str(each["id"]) for each in records] if "id" in links.header else ()
        column = links.named("back")
        if column is not None:
            listing.reverse_weights = links.within(column, 0, np.inf)
        if "deliveries" in links.header:
            _read_delivery(document, listing)
    if document.get("signals"):
        heard = table_of_records(document["signals"], "signal")
        ids, pairs = heard.ids("source", "target")
        listing.signals = mean_signals(heard, listing.indices(ids)[pairs], len(listing.nodes))
    return listing


def _read_delivery(document: dict[str, Any], listing: Listing) -> None:
    ratios = np.array([each["deliveries"] for each in document["links"]], np.float64)
    listing.delivery = ratios.reshape(len(ratios), 2, -1)
    listing.loses_acks = np.ones(len(ratios), bool)
    column = listing.links.named("loses_acks")
    if column is not None:
        listing.loses_acks = listing.links.flags(column)
    elif listing.is_always_directed:  # version 1 kept only each link's own direction
        back = listing.opposite(listing.delivery[:, 0])
        listing.loses_acks = ~np.isnan(back[:, 0])
        listing.delivery = or_the_other_way(np.stack([listing.delivery[:, 0], back], axis=1))
    listing.hopping_sequence = tuple(map(int, document.get("hopping_sequence", ())))
    if "round_s" in document:
        duration_s = np.array(document["round_s"], np.float64).ravel()
        if not (np.isfinite(duration_s) & (duration_s > 0)).all():
            raise ValueError("a round must last some time")
        listing.delivery.reshape(len(ratios), 2, len(duration_s), -1)  # or it is damaged
        deaf = [
            Deafness(str(node), float(from_s), None if until_s is None else float(until_s))
            for node, from_s, until_s in document.get("deaf", ())
        ]
        listing.rounds = Rounds(duration_s, tuple(deaf))
