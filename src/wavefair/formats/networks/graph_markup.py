"""GraphML and GML, through NetworkX."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from wavefair.core.errors import InputError
from wavefair.core.limits import check_limit
from wavefair.formats.networks.listing import Listing
from wavefair.formats.notes import note
from wavefair.formats.source import TOO_DEEP, damaged
from wavefair.formats.tables.records import table_of_records

MAX_MARKUP_BYTES = 128 * 2**20
MAX_XML_DEPTH = 1_000
_BARE_EXPONENT = re.compile(r'"[^"]*"|(?<=\s)([-+]?\d+)(?=[eE][-+]?\d+\b)')


def read_graphml(text: str) -> Listing:
    import networkx

    # The text is decoded already, whatever encoding it declares.
    data = re.sub(r"\A(\s*)<\?xml[^>]*\?>", r"\1", text).encode()
    with _parsing("GraphML", text):
        edges, defaults = _survey_xml(data)
        graph = networkx.read_graphml(io.BytesIO(data), force_multigraph=True)
    if edges > graph.number_of_edges():
        raise InputError(
            f"{edges - graph.number_of_edges():,} of its {edges:,} edges are in nested or further "
            "graphs, or repeat an id. Export one flat graph."
        )
    for kind in "node_default", "edge_default":
        graph.graph[kind] = defaults | graph.graph.get(kind, {})
    return _listing(graph, {node: node for node in graph})


def read_gml(text: str) -> Listing:
    import networkx

    with _parsing("GML", text):
        if not re.search(r"\bmultigraph\s+1\b", text):  # so that repeated links merge as elsewhere
            text = re.sub(r"\bmultigraph\s+0\b", "", text, count=1)
            text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
        # NetworkX reads 1e-05 as 1, since it wants a point before an exponent.
        text = _BARE_EXPONENT.sub(lambda found: found[0] + "." * bool(found[1]), text)
        graph = networkx.parse_gml(text.splitlines(), label="id")
    labels = {
        node: str(label) for node, label in graph.nodes(data="label") if label not in (None, "")
    }
    if len(set(labels.values())) == len(graph):
        return _listing(graph, labels)
    if labels:
        note("Named the nodes by id, since labels repeat or are missing.")
    return _listing(graph, {node: node for node in graph})


@contextmanager
def _parsing(name: str, text: str) -> Iterator[None]:
    check_limit(f"bytes of {name}", len(text), MAX_MARKUP_BYTES, "Export the links as CSV.")
    with damaged(f"valid {name}"), warnings.catch_warnings(action="ignore"):
        yield


def _survey_xml(data: bytes) -> tuple[int, dict[str, str]]:
    """Refuse deep nesting and entities before a tree is built.

    Return what NetworkX would pass over: the count of all edges, and the defaults `for` all.
    """
    from xml.parsers import expat

    depth, edges, key, defaults = 0, 0, None, dict[str, str]()

    def enter(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth, edges, key
        tag = tag.rpartition(":")[2]
        if not depth and tag != "graphml":
            raise InputError(f"it is <{tag}> XML, which is not read. Export GraphML or CSV.")
        edges += tag == "edge"
        if tag == "key":
            key = attributes.get("attr.name") if attributes.get("for", "all") == "all" else None
        if tag == "default" and (name := key):
            parser.CharacterDataHandler = lambda text: defaults.update({name: text.strip()})
        if (depth := depth + 1) > MAX_XML_DEPTH:
            raise InputError(TOO_DEEP)

    def leave(*_: Any) -> None:
        nonlocal depth
        depth, parser.CharacterDataHandler = depth - 1, None

    def refuse_entity(*_: Any) -> None:
        raise InputError("it declares XML entities, which GraphML does not use. Remove them.")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = enter, leave
    parser.EntityDeclHandler = refuse_entity
    parser.buffer_text = True
    parser.Parse(data, True)
    return edges, defaults


def _listing(graph: Any, names: dict[Any, Any]) -> Listing:
    listing = Listing(says_directed=graph.is_directed(), is_two_way=not graph.is_directed())
    for_nodes, for_links = (graph.graph.get(f"{kind}_default", {}) for kind in ("node", "edge"))
    nodes = [for_nodes | values | {"id": names[node]} for node, values in graph.nodes(data=True)]
    links = [
        for_links | values | {"source": names[source], "target": names[target]}
        for source, target, values in graph.edges(data=True)
    ]
    if nodes:
        listing.add_nodes(table_of_records(nodes, "node"))
    if links:
        listing.add_links(table_of_records(links, "link"))
    return listing
