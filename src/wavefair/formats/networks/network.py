"""Read a network from any format, and write one."""

import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from wavefair.core.errors import InputError, check_choice
from wavefair.core.files import FilePath, check_ending, suffix_of
from wavefair.core.types import Floats
from wavefair.core.words import counted
from wavefair.formats.networks import k7
from wavefair.formats.networks.conflicts.dimacs import read_dimacs
from wavefair.formats.networks.conflicts.metis import read_metis
from wavefair.formats.networks.conflicts.sparse_matrix import read_matrix_market, read_sparse_npz
from wavefair.formats.networks.filters import Where, parse_conditions, passing
from wavefair.formats.networks.graph_markup import read_gml, read_graphml
from wavefair.formats.networks.link_table import csv_lines, read_link_table, read_node_table
from wavefair.formats.networks.listing import Listing, radio_counts_of, radios_in, some
from wavefair.formats.networks.node_link import json_lines, read_node_link
from wavefair.formats.networks.positions import link_by_radius, positions_of
from wavefair.formats.networks.quality import signals_of
from wavefair.formats.networks.values import chosen_delivery, chosen_weights, link_min_share
from wavefair.formats.source import damaged, decode, naming, read_bytes, writing_text
from wavefair.formats.tables.rows import is_workbook
from wavefair.links.model.edits import with_only_nodes
from wavefair.links.model.network import Network, Signals

_log = logging.getLogger("wavefair")


class _Format(NamedTuple):
    read: Callable[[FilePath, Any], Listing | Network]
    suffixes: list[str]
    opens: str | None = None
    """How its text opens, for when the extension does not tell."""


_FORMATS = {
    "table": _Format(read_link_table, [".csv", ".tsv", ".xlsx", ".xls", ".ods"]),
    "k7": _Format(k7.read_k7, [".k7"], k7.DESCRIPTION.pattern),
    "json": _Format(read_node_link, [".json"], r'\s*(\{\s*"|\[\s*[{\[])'),
    "graphml": _Format(read_graphml, [".graphml", ".xml"], r"\s*<(\?xml|graphml)"),
    "gml": _Format(read_gml, [".gml"], r"(?s).*?\bgraph\s*\["),
    "metis": _Format(read_metis, [".graph", ".metis"]),
    "dimacs": _Format(
        read_dimacs, [".dimacs", ".col", ".clq", ".mis"], r"(?s)(.*\n)?p\s+(edge|col)\s"
    ),
    "matrix-market": _Format(read_matrix_market, [".mtx"], r"%%MatrixMarket"),
    "scipy": _Format(read_sparse_npz, [".npz"]),
}
_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=["']((?!utf)[\w-]+)""", re.IGNORECASE)
_WRITERS = {".csv": csv_lines, ".json": json_lines}


def read_network(
    path: FilePath,
    *,
    directed: bool = False,
    both_ways: bool = False,
    where: Where = (),
    weight: str | None = None,
    radius_m: float | None = None,
    nodes: FilePath | None = None,
    format: str | None = None,
) -> Network:
    """Read a network. Its `notes` say what was merged, dropped or assumed.

    Parameters
    ----------
    directed
        Keep A-B and B-A as two links, in which `source` sends.
    both_ways
        Make two directed links of each link.
    where
        Conditions that links must meet, such as ``"status=active,60GHz"``, ``"pdr>=0.5"`` or
        ``{"type": ["wifi", "other"]}``. One on a node attribute must hold at both ends.
    weight
        The attribute that holds each link's rate; by default `weight`, if there is one.
        ``"quality"`` multiplies that by the delivery ratio, and ``"none"`` gives every link 1.
        With either, traffic loses no packets; otherwise it loses them at the delivery ratio.
    radius_m
        For a table of positions: link the nodes at most this far apart [m].
    nodes
        A table of node ids with their positions or other attributes.
    format
        `table`, `k7`, `json`, `graphml`, `gml`, `metis`, `dimacs`, `matrix-market` or `scipy`,
        where neither the extension nor the content tells.
    """
    conditions = parse_conditions(where)
    with naming(path):
        listing = _parse(path, format and check_choice("format", format, _FORMATS))
        if isinstance(listing, Network):
            if directed or both_ways or conditions or nodes or radius_m is not None:
                raise InputError(
                    "a conflict graph has no nodes, directions or attributes. "
                    "Leave out `directed=True`, `both_ways=True`, `where`, `nodes` and `radius_m`."
                )
            check_choice("weight for a conflict graph", weight or "weight", ("weight", "none"))
            return listing.with_values(weights=1.0) if weight == "none" else listing

        if nodes is not None:
            _add_node_table(listing, nodes)
        listing.check_spellings()
        positions_m = positions_of(listing)
        if radius_m is not None:
            link_by_radius(listing, positions_m, radius_m)
        elif listing.links is None and positions_m is not None:
            raise InputError("it holds positions and no links. Pass `radius_m` to link the nodes.")
        if not len(listing.ends):
            raise InputError("it lists no links. Add a row or record for each.")

        directed = directed or listing.is_always_directed
        both_ways = both_ways or (directed and listing.is_two_way)
        one_way = directed and not both_ways
        signals = signals_of(listing)
        kept = passing(listing, conditions, directed=one_way)
        network = Network.from_indices(
            listing.nodes,
            listing.ends[kept],
            ids=list(compress(listing.link_names, kept)),
            weights=chosen_weights(listing, kept, weight, directed=one_way),
            min_share=np.nan if listing.links is None else link_min_share(listing.links.take(kept)),
            delivery=chosen_delivery(listing, kept, weight),
            radios=None if listing.links is None else radios_in(listing.links.take(kept)),
            radio_counts=radio_counts_of(listing),
            directed=one_way,
        )
        if not network.num_links:
            raise InputError("every link joins a node to itself. List links between two nodes.")
        if listing.says_directed and not (directed or both_ways):
            listing.notes.append("Ignored the file's directions; `directed=True` keeps them.")
        network = _with_nodes(network, listing, positions_m, signals)
        return _in_both_directions(network) if both_ways else network


def write_network(network: Network, path: FilePath) -> None:
    """Write `.json`, which holds everything, or `.csv`, which holds the links; each also `.gz`."""
    lines = network_lines(network, check_ending(path, "a network"))
    with writing_text(path) as file:
        file.writelines(lines)
    if suffix_of(path) == ".csv" and (
        network.signals is not None or network.directed or network.radio_counts is not None
    ):
        _log.warning(
            "A CSV file holds no signals, directed flag or radio counts; .json keeps them."
        )


def network_lines(network: Network, suffix: str) -> Iterator[str]:
    return _WRITERS[suffix](network)


def _parse(path: FilePath, name: str | None) -> Listing | Network:
    data, suffix = read_bytes(path), suffix_of(path)
    name = name or next((key for key, each in _FORMATS.items() if suffix in each.suffixes), None)
    if name == "scipy":
        return read_sparse_npz(path, data)
    if name == "table" or is_workbook(data):
        return read_link_table(path, data)
    if declared := _DECLARED_ENCODING.match(data):
        with damaged("in the encoding that it declares"):
            data = data.decode(declared[1].decode()).encode()
    text = decode(path, data)
    del data
    opening = text[:4096]
    fitting = (
        key for key, each in _FORMATS.items() if each.opens and re.match(each.opens, opening)
    )
    return _FORMATS[name or next(fitting, "table")].read(path, text)


def _add_node_table(listing: Listing, path: FilePath) -> None:
    known = len(listing.nodes)
    named = listing.add_nodes(read_node_table(path))
    if absent := [listing.nodes[node] for node in np.setdiff1d(np.arange(known), named)]:
        listing.notes.append(f"{path} lacks {counted(len(absent), 'node')}: {some(absent)}.")


def _with_nodes(
    network: Network, listing: Listing, positions_m: Floats | None, signals: Signals | None
) -> Network:
    """Attach positions and signals, and forget the nodes that only dropped records named."""
    is_kept = np.full(len(listing.nodes), signals is not None)
    for nodes in [network.ends, *(nodes for _, nodes in listing.node_tables)]:
        is_kept[nodes] = True
    notes = (*listing.notes, *network.notes)
    network = replace(network, positions_m=positions_m, signals=signals, notes=notes)
    return network if is_kept.all() else with_only_nodes(network, is_kept)


def _in_both_directions(network: Network) -> Network:
    return replace(
        network,
        ends=np.hstack([network.ends, network.ends[:, ::-1]]).reshape(-1, 2),
        weights=network.weights.repeat(2),
        min_share=network.min_share.repeat(2),
        directed=True,
        link_names=(),
        radios=None
        if network.radios is None
        else np.hstack([network.radios, network.radios[:, ::-1]]).reshape(-1, 2),
        delivery=None
        if network.delivery is None
        else np.hstack([network.delivery, network.delivery[:, ::-1]]).reshape(
            2 * network.num_links, 2, -1
        ),
        notes=(*network.notes, "Made two directed links of each link."),
    )
