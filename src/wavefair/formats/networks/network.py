"""Read a network from any format."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from wavefair.core.errors import InputError, check_choice
from wavefair.core.files import FilePath, suffix_of
from wavefair.core.options import takes
from wavefair.core.words import counted
from wavefair.formats.networks import conflicts, k7
from wavefair.formats.networks.assembly import assemble
from wavefair.formats.networks.graph_markup import read_gml, read_graphml
from wavefair.formats.networks.link_table import (
    WITH_ATTRIBUTES,
    read_edge_list,
    read_link_table,
    read_node_table,
)
from wavefair.formats.networks.listing import Listing, some
from wavefair.formats.networks.node_link import read_node_link
from wavefair.formats.notes import note
from wavefair.formats.options import ReadNetworkOptions
from wavefair.formats.source import damaged, decode, naming, read_bytes
from wavefair.formats.tables.conditions import parse_conditions
from wavefair.formats.tables.reader import reading
from wavefair.formats.tables.workbook import is_workbook
from wavefair.links.model.edits import in_both_directions
from wavefair.links.model.network import Network


class _Format(NamedTuple):
    read: Callable[[Any], Listing | Network]
    suffixes: str
    opens: str = "(?!)"
    """How its text opens, for when the extension does not tell."""


_FORMATS = {
    "table": _Format(read_link_table, ".tsv .xlsx .xls .ods"),
    "k7": _Format(k7.read_k7, ".k7", k7.DESCRIPTION.pattern),
    "json": _Format(read_node_link, ".json .jsonl .geojson", r'\s*(\{\s*"|\[\s*[{\[])'),
    "edgelist": _Format(read_edge_list, ".edgelist .edges", rf"(#.*\n)*{WITH_ATTRIBUTES.pattern}"),
    "graphml": _Format(read_graphml, ".graphml .xml", r"\s*<(\?xml|graphml)"),
    "gml": _Format(read_gml, ".gml", r"(?s).*?\bgraph\s*\["),
    "metis": _Format(conflicts.read_metis, ".graph .metis"),
    "dimacs": _Format(
        conflicts.read_dimacs, ".dimacs .col .clq .mis", r"(?s)(.*\n)?p\s+(edge|col)\s"
    ),
    "matrix-market": _Format(conflicts.read_matrix_market, ".mtx", r"%%MatrixMarket"),
    "scipy": _Format(conflicts.read_sparse_npz, ".npz"),
}
_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=["']((?!utf)[\w-]+)""", re.IGNORECASE)
_OPENING_CHARACTERS = 4096  # room for comments, yet little for a pattern to search


@takes(ReadNetworkOptions)
def read_network(path: FilePath, options: ReadNetworkOptions) -> Network:
    """Read a network.

    Returns
    -------
    Network
        Its `notes` say what was merged, dropped or assumed.
    """
    conditions = parse_conditions(options.where)
    directed = options.directed
    both_ways = options.both_ways
    weight = options.weight
    radius_m = options.radius_m
    nodes = options.nodes
    with reading(path, options.column) as notes:
        found = _parse(path, options.format)
        if isinstance(found, Listing):
            if nodes is not None:
                _add_node_table(found, nodes)
            directed |= found.is_always_directed
            both_ways |= directed and (found.is_two_way or radius_m is not None)
            if found.says_directed and not (directed or both_ways):
                note("Ignored the file's directions; `directed=True` keeps them.")
            found = assemble(found, conditions, weight, radius_m, directed and not both_ways)
        elif directed or both_ways or conditions or nodes or radius_m is not None:
            raise InputError(
                "a conflict graph has no nodes, directions or attributes. "
                "Leave out `directed=True`, `both_ways=True`, `where`, `nodes` and `radius_m`."
            )
        else:
            choice = check_choice(
                "weight for a conflict graph", weight or "weight", ("weight", "none")
            )
            if choice == "none":
                found = found.with_values(weights=1.0)
        found = replace(found, notes=(*notes.take(), *found.notes))
    return in_both_directions(found) if both_ways else found


def _parse(path: FilePath, name: str | None) -> Listing | Network:
    data = read_bytes(path)
    suffix = suffix_of(path)
    name = name or next((key for key in _FORMATS if suffix in _FORMATS[key].suffixes.split()), None)
    if name == "scipy":
        return conflicts.read_sparse_npz(data)
    if name == "table" or is_workbook(data):
        return read_link_table(data)
    declared = _DECLARED_ENCODING.match(data)
    if declared:
        with damaged("in the encoding that it declares"):
            data = data.decode(declared[1].decode()).encode()
    text = decode(data)
    del data
    choices = ["edgelist"] if suffix == ".csv" else _FORMATS
    fitting = (key for key in choices if re.match(_FORMATS[key].opens, text[:_OPENING_CHARACTERS]))
    return _FORMATS[name or next(fitting, "table")].read(text)


def _add_node_table(listing: Listing, path: FilePath) -> None:
    known = len(listing.nodes)
    with naming(path):
        named = listing.add_nodes(read_node_table(read_bytes(path)), listing.nodes)
    absent = [listing.nodes[node] for node in np.setdiff1d(np.arange(known), named)]
    if absent:
        note(f"{path} lacks {counted(len(absent), 'node')}: {some(absent)}.")
