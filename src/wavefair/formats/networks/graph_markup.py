"""GraphML and GML, through NetworkX."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.limits import check_limit
from wavefair.formats.networks.listing import Listing
from wavefair.formats.source import TOO_DEEP, damaged
from wavefair.formats.tables.records import table_of_records

MAX_MARKUP_BYTES = 128 * 2**20
MAX_XML_DEPTH = 1_000


def read_graphml(path: FilePath, text: str) -> Listing:
    import networkx

    # The text is decoded already, whatever encoding it declares.
    data = re.sub(r"\A(\s*)<\?xml[^>]*\?>", r"\1", text).encode()
    with _parsing("GraphML", text):
        _check_xml(data)
        graph = networkx.read_graphml(io.BytesIO(data), force_multigraph=True)
    return _listing(path, graph, {node: node for node in graph})


def read_gml(path: FilePath, text: str) -> Listing:
    import networkx

    with _parsing("GML", text):
        if not re.search(r"\bmultigraph\s+1\b", text):  # so that repeated links merge as elsewhere
            text = re.sub(r"\bmultigraph\s+0\b", "", text, count=1)
            text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
        graph = networkx.parse_gml(text.splitlines(), label="id")
    labels = {
        node: str(label) for node, label in graph.nodes(data="label") if label not in (None, "")
    }
    if len(set(labels.values())) == len(graph):
        return _listing(path, graph, labels)
    listing = _listing(path, graph, {node: node for node in graph})
    listing.notes += ["Named the nodes by id, since labels repeat or are missing."] * bool(labels)
    return listing


@contextmanager
def _parsing(name: str, text: str) -> Iterator[None]:
    check_limit(f"bytes of {name}", len(text), MAX_MARKUP_BYTES, "Export the links as CSV.")
    with damaged(f"valid {name}"), warnings.catch_warnings(action="ignore"):
        yield


def _check_xml(data: bytes) -> None:
    """Refuse deep nesting and entities before a tree is built."""
    from xml.parsers import expat

    depth = 0

    def enter(*_: Any) -> None:
        nonlocal depth
        if (depth := depth + 1) > MAX_XML_DEPTH:
            raise InputError(TOO_DEEP)

    def leave(*_: Any) -> None:
        nonlocal depth
        depth -= 1

    def refuse_entity(*_: Any) -> None:
        raise InputError("it declares XML entities, which GraphML does not use. Remove them.")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = enter, leave
    parser.EntityDeclHandler = refuse_entity
    parser.Parse(data, True)


def _listing(path: FilePath, graph: Any, names: dict[Any, Any]) -> Listing:
    listing = Listing(path, says_directed=graph.is_directed(), is_two_way=not graph.is_directed())
    for_nodes, for_links = (graph.graph.get(f"{kind}_default", {}) for kind in ("node", "edge"))
    nodes = [for_nodes | values | {"id": names[node]} for node, values in graph.nodes(data=True)]
    links = [
        for_links | values | {"source": names[source], "target": names[target]}
        for source, target, values in graph.edges(data=True)
    ]
    if nodes:
        listing.add_nodes(table_of_records(path, nodes, "node"))
    if links:
        listing.add_links(table_of_records(path, links, "link"))
    return listing
