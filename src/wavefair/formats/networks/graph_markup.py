"""GraphML and GML, through NetworkX."""

import io
import re
import warnings
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from wavefair.core.errors import InputError
from wavefair.core.limits import check_limit
from wavefair.formats.networks.listing import Listing
from wavefair.formats.notes import note
from wavefair.formats.source import TOO_DEEP, damaged
from wavefair.formats.tables.records import table_of_records

if TYPE_CHECKING:
    from networkx import Graph

MAX_MARKUP_BYTES = 128 * 2**20
MAX_XML_DEPTH = 1_000
_BARE_EXPONENT = re.compile(r'"[^"]*"|(?<=\s)([-+]?\d+)(?=[eE][-+]?\d+\b)')


def read_graphml(text: str) -> Listing:
    import networkx

    # The text is decoded already, whatever encoding it declares.
    data = re.sub(r"\A(\s*)<\?xml[^>]*\?>", r"\1", text).encode()
    with _parsing("GraphML", text):
        survey = _XmlSurvey(data)
        graph = networkx.read_graphml(io.BytesIO(data), force_multigraph=True)
    edges = survey.edges
    if edges > graph.number_of_edges():
        raise InputError(
            f"{edges - graph.number_of_edges():,} of its {edges:,} edges are in nested or further "
            "graphs, or repeat an id. Export one flat graph."
        )
    for kind in "node_default", "edge_default":
        graph.graph[kind] = survey.defaults | graph.graph.get(kind, {})
    return _listing(graph, {node: node for node in graph})


def read_gml(text: str) -> Listing:
    import networkx

    with _parsing("GML", text):
        if not re.search(r"\bmultigraph\s+1\b", text):  # so that repeated links merge as elsewhere
            text = re.sub(r"\bmultigraph\s+0\b", "", text, count=1)
            text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
        # NetworkX reads 1e-05 as 1, since it wants a point before an exponent.
        text = _BARE_EXPONENT.sub(lambda found: f"{found[0]}." if found[1] else found[0], text)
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


class _XmlSurvey:
    """Refuses deep nesting and entities before a tree is built.

    It keeps what NetworkX would pass over: the count of all `edges`, and the `defaults` for all.
    """

    def __init__(self, data: bytes) -> None:
        from xml.parsers import expat

        self.edges = 0
        self.defaults: dict[str, str] = {}
        self._depth = 0
        self._key: str | None = None
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._enter
        self._parser.EndElementHandler = self._leave
        self._parser.EntityDeclHandler = self._refuse_entity
        self._parser.buffer_text = True
        self._parser.Parse(data, True)

    def _enter(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if not self._depth and tag != "graphml":
            raise InputError(f"it is <{tag}> XML, which is not read. Export GraphML or CSV.")
        if tag == "edge":
            self.edges += 1
        elif tag == "key":
            is_for_all = attributes.get("for", "all") == "all"
            self._key = attributes.get("attr.name") if is_for_all else None
        elif tag == "default":
            self._parser.CharacterDataHandler = self._keep_default
        self._depth += 1
        if self._depth > MAX_XML_DEPTH:
            raise InputError(TOO_DEEP)

    def _keep_default(self, text: str) -> None:
        if self._key:
            self.defaults[self._key] = text.strip()

    def _leave(self, _tag: str) -> None:
        self._depth -= 1
        self._parser.CharacterDataHandler = None

    def _refuse_entity(self, *_: object) -> None:
        raise InputError("it declares XML entities, which GraphML does not use. Remove them.")


def _listing(graph: "Graph", names: Mapping[Hashable, Hashable]) -> Listing:
    listing = Listing(says_directed=graph.is_directed(), is_two_way=not graph.is_directed())
    for_nodes = graph.graph.get("node_default", {})
    for_links = graph.graph.get("edge_default", {})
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
