"""Networks to and from NetworkX, SciPy and PyTorch Geometric.

In every function, `vertices` says what a vertex of the other library's graph stands for:
``"nodes"``, with the links as edges, or ``"links"``, with the conflicts as edges.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from wavefair.core.errors import InputError, check_choice
from wavefair.core.types import Floats, Ints
from wavefair.formats.networks.conflicts import conflict_graph
from wavefair.links.model.network import Network
from wavefair.links.radio.interference import RadioOptions, build_interference

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_VERTICES = ("nodes", "links")


class _Graph(NamedTuple):
    """A network as vertices and edges, with each undirected edge once."""

    vertices: str
    names: Sequence[Hashable]
    edges: Ints
    directed: bool = False
    positions_m: Floats | None = None


def from_networkx(
    graph: Any, *, vertices: str | None = None, weight: str | None = "weight"
) -> Network:
    """Convert a NetworkX graph, keeping its ids.

    Each link's rate is the attribute `weight` (None gives all links 1), and its minimum is
    `min_share`. A node's position [m] is `pos`. By default, vertices are nodes.
    """
    if _are_links(vertices or graph.graph.get("vertices", "nodes")):
        index = {link: place for place, link in enumerate(graph)}
        pairs = [(index[first], index[second]) for first, second in graph.edges()]
        records = [values for _, values in graph.nodes(data=True)]
        return Network.from_conflicts(list(graph), pairs, **_link_values(records, weight))
    positions_m = {node: at for node, at in graph.nodes(data="pos") if at is not None}
    return Network.from_links(
        graph.edges(),
        directed=graph.is_directed(),
        nodes=graph,
        positions_m=positions_m or None,
        **_link_values([values for *_, values in graph.edges(data=True)], weight),
    )


def to_networkx(
    network: Network, *, vertices: str | None = None, **radio: Unpack[RadioOptions]
) -> Any:
    """Return a graph with the attributes that `from_networkx` reads; `radio` sets the conflicts."""
    import networkx

    view = _view(network, vertices, radio)
    graph = (networkx.DiGraph if view.directed else networkx.Graph)(vertices=view.vertices)
    records = [
        {"weight": weight} | ({} if np.isnan(share) else {"min_share": share})
        for weight, share in zip(network.weights.tolist(), network.min_share.tolist(), strict=True)
    ]
    if _are_links(view.vertices):
        graph.add_nodes_from(zip(view.names, records, strict=True))
        graph.add_edges_from((view.names[a], view.names[b]) for a, b in view.edges.tolist())
        return graph
    graph.add_nodes_from(view.names)
    graph.add_edges_from(
        (*link, each) for link, each in zip(network.link_ends, records, strict=True)
    )
    if view.positions_m is not None:
        for node in np.flatnonzero(np.isfinite(view.positions_m).all(axis=1)).tolist():
            graph.nodes[view.names[node]]["pos"] = tuple(view.positions_m[node].tolist())
    return graph


def from_scipy(matrix: Any, *, vertices: str, directed: bool = False) -> Network:
    """Convert a square matrix, sparse or dense. Ids are the row numbers, from 0.

    Between nodes, each entry other than 0 is a link's weight, and the row sends if `directed`.
    """
    from scipy.sparse import coo_array

    entries = coo_array(matrix, copy=True)
    if entries.ndim != 2 or entries.shape[0] != entries.shape[1]:
        raise InputError(f"The matrix has shape {entries.shape}; give a square one.")
    entries.sum_duplicates()
    entries.eliminate_zeros()
    if _are_links(vertices):
        return conflict_graph(entries, first_id=0)
    edges = np.column_stack(entries.coords)
    return _from_edges(range(entries.shape[0]), edges, entries.data, np.nan, directed, None)


def to_scipy(
    network: Network, *, vertices: str | None = None, **radio: Unpack[RadioOptions]
) -> "csr_array":
    """Return the weights between `network.nodes`, or the 0/1 conflicts between the links."""
    from scipy.sparse import csr_array

    view = _view(network, vertices, radio)
    edges, origin = _both_ways(view)
    values = np.ones(len(edges)) if _are_links(view.vertices) else network.weights[origin]
    return csr_array((values, tuple(edges.T)), shape=(len(view.names),) * 2)


def from_pyg(data: Any, *, vertices: str | None = None, directed: bool | None = None) -> Network:
    """Convert a PyTorch Geometric `Data`, with the attributes that `to_pyg` writes.

    Without `names`, ids are the vertex numbers. By default, vertices are nodes and links have no
    direction, so that an edge and its reverse are one link.
    """
    if getattr(data, "edge_index", None) is None:
        raise InputError("The data has no edge_index. Give a torch_geometric.data.Data with one.")

    def array(name: str, default: Any) -> Any:
        return data[name].detach().cpu().numpy() if name in data else default

    def per_edge(name: str, default: float) -> Any:
        """PyG's `from_networkx` keeps an edge attribute's name, unless a node's has the same."""
        return array(name, None) if name in data and len(data[name]) == len(edges) else default

    names, edges = getattr(data, "names", range(data.num_nodes)), array("edge_index", None).T
    if _are_links(vertices or getattr(data, "vertices", "nodes")):
        values = {"weights": array("weight", 1.0), "min_share": array("min_share", np.nan)}
        return Network.from_conflicts(names, edges[edges[:, 0] != edges[:, 1]], **values)
    return _from_edges(
        names,
        edges,
        array("edge_weight", per_edge("weight", 1.0)),
        array("edge_min_share", per_edge("min_share", np.nan)),
        bool(getattr(data, "directed", False) if directed is None else directed),
        array("pos", None),
    )


def to_pyg(network: Network, *, vertices: str | None = None, **radio: Unpack[RadioOptions]) -> Any:
    """Return a `Data` whose `edge_index` holds each undirected edge both ways.

    With nodes as vertices it has `edge_weight`, `edge_min_share` and any `pos`; with links,
    `weight` and `min_share`. Minimums are 64-bit, since rounding one can cost a slot.
    """
    import torch
    from torch_geometric.data import Data

    view = _view(network, vertices, radio)
    edges, origin = _both_ways(view)
    data = Data(edge_index=torch.tensor(edges.T, dtype=torch.int64).contiguous())
    data.update({"num_nodes": len(view.names), "names": list(view.names)})
    data.update({"vertices": view.vertices, "directed": view.directed})
    prefix, rows = ("", slice(None)) if _are_links(view.vertices) else ("edge_", origin)
    data[f"{prefix}weight"] = torch.tensor(network.weights[rows], dtype=torch.float32)
    data[f"{prefix}min_share"] = torch.tensor(network.min_share[rows])
    if view.positions_m is not None:
        data.pos = torch.tensor(view.positions_m, dtype=torch.float32)
    return data


def _are_links(vertices: str) -> bool:
    return check_choice("vertices", vertices, _VERTICES) == "links"


def _link_values(records: list[dict[str, Any]], weight: str | None) -> dict[str, Any]:
    if weight not in (None, "weight") and not any(weight in record for record in records):
        raise InputError(f"No link has the attribute {weight!r}. Name another, or weight=None.")
    return {
        "weights": 1.0 if weight is None else [record.get(weight, 1.0) for record in records],
        "min_share": [record.get("min_share", np.nan) for record in records],
    }


def _from_edges(
    names: Sequence[Hashable],
    edges: Ints,
    weights: ArrayLike,
    min_share: ArrayLike,
    directed: bool,
    positions_m: Floats | None,
) -> Network:
    network = Network.from_indices(
        names,
        edges,
        weights=weights,
        min_share=min_share,
        directed=directed,
        positions_m=None if positions_m is None else positions_m.astype(float),
    )
    # These libraries store an undirected edge twice, so merging the two is nothing to report.
    is_symmetric = np.isclose(np.broadcast_to(weights, len(edges)).sum(), 2 * network.weights.sum())
    is_doubled = len(edges) == 2 * network.num_links and is_symmetric
    return replace(network, notes=()) if is_doubled else network


def _view(network: Network, vertices: str | None, radio: RadioOptions) -> _Graph:
    has_nodes = network.conflicts is None
    if _are_links(vertices or ("nodes" if has_nodes else "links")):
        pairs = np.column_stack(build_interference(network, **radio).conflict_graph().nonzero())
        return _Graph("links", network.link_ids, pairs[pairs[:, 0] < pairs[:, 1]])
    if radio or not has_nodes:
        raise InputError('Conflicts are between links. Pass vertices="links".')
    return _Graph("nodes", network.nodes, network.ends, network.directed, network.positions_m)


def _both_ways(view: _Graph) -> tuple[Ints, Ints]:
    """Return the edges with their reverses unless directed, and which edge each came from."""
    origin = np.arange(len(view.edges))
    if view.directed:
        return view.edges, origin
    return np.vstack([view.edges, view.edges[:, ::-1]]), np.tile(origin, 2)
