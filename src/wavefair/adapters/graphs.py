"""Networks to and from NetworkX, SciPy and PyTorch Geometric.

In every function, `vertices` says what a vertex of the other library's graph stands for:
``"nodes"``, with the links as edges, or ``"links"``, with the conflicts as edges.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from wavefair.adapters.tensors import as_array
from wavefair.core.errors import InputError, check_choice
from wavefair.core.types import Floats, Ints
from wavefair.formats.networks.conflicts import conflict_graph
from wavefair.links.model.network import Network
from wavefair.links.radio.interference import build_interference

if TYPE_CHECKING:
    from networkx import Graph
    from scipy.sparse import csr_array, sparray, spmatrix
    from torch_geometric.data import Data

_VERTICES = ("nodes", "links")


class _Graph(NamedTuple):
    """A network as vertices and edges, with each undirected edge once."""

    vertices: str
    names: Sequence[Hashable]
    edges: Ints
    directed: bool = False
    positions_m: Floats | None = None


class _LinkValues(TypedDict):
    weights: ArrayLike
    min_share: ArrayLike


def from_networkx(
    graph: "Graph", *, vertices: str | None = None, weight: str | None = "weight"
) -> Network:
    """Convert a NetworkX graph, keeping its ids.

    Each link's rate is the attribute `weight` (None gives all links 1), and its minimum is
    `min_share`. A node's position [m] is `pos`. By default, vertices are nodes.
    """
    unit = graph.graph.get("rate_unit", "")
    if _are_links(vertices or graph.graph.get("vertices", "nodes")):
        index = {link: place for place, link in enumerate(graph)}
        pairs = [(index[first], index[second]) for first, second in graph.edges()]
        records = [values for _, values in graph.nodes(data=True)]
        network = Network.from_conflicts(list(graph), pairs, **_link_values(records, weight))
        return _with_unit(network, unit, weight)
    positions_m = {node: at for node, at in graph.nodes(data="pos") if at is not None}
    network = Network.from_links(
        graph.edges(),
        directed=graph.is_directed(),
        nodes=graph,
        positions_m=positions_m or None,
        **_link_values([values for *_, values in graph.edges(data=True)], weight),
    )
    return _with_unit(network, unit, weight)


def to_networkx(network: Network, *, vertices: str | None = None, **radio: Any) -> "Graph":
    """Return a graph with the attributes that `from_networkx` reads; `radio` sets the conflicts."""
    import networkx

    view = _view(network, vertices, radio)
    pairs = view.edges if view.directed else np.sort(view.edges, axis=1)
    if len(np.unique(pairs, axis=0)) < len(pairs):  # two nodes are joined by several radios
        graph = networkx.MultiDiGraph() if view.directed else networkx.MultiGraph()
    else:
        graph = networkx.DiGraph() if view.directed else networkx.Graph()
    graph.graph.update(vertices=view.vertices, rate_unit=network.rate_unit)
    records = []
    for weight, share in zip(network.weights.tolist(), network.min_share.tolist(), strict=True):
        record = {"weight": weight}
        if not np.isnan(share):
            record["min_share"] = share
        records.append(record)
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


def from_scipy(
    matrix: "sparray | spmatrix | ArrayLike", *, vertices: str, directed: bool = False
) -> Network:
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


def to_scipy(network: Network, *, vertices: str | None = None, **radio: Any) -> "csr_array":
    """Return the weights between `network.nodes`, or the 0/1 conflicts between the links."""
    from scipy.sparse import csr_array

    view = _view(network, vertices, radio)
    edges, origin = _both_ways(view)
    values = np.ones(len(edges)) if _are_links(view.vertices) else network.weights[origin]
    return csr_array((values, tuple(edges.T)), shape=(len(view.names),) * 2)


def from_pyg(
    data: "Data",
    *,
    vertices: str | None = None,
    directed: bool | None = None,
    weight: str | None = "weight",
) -> Network:
    """Convert a PyTorch Geometric `Data`, with the attributes that `to_pyg` writes.

    Each link's rate is the attribute `weight` (None gives all links 1), and its minimum is
    `min_share`. Where edges are links, either may have the prefix ``edge_``, and the default
    `weight` falls back on an `edge_attr` of one column.

    Without `names`, ids are the vertex numbers. By default, vertices are nodes and links have no
    direction, so that an edge and its reverse are one link.
    """
    if getattr(data, "edge_index", None) is None:
        raise InputError("The data has no edge_index. Give a torch_geometric.data.Data with one.")
    names = getattr(data, "names", range(data.num_nodes))
    if hasattr(names, "tolist"):  # a tensor's items are not equal to the ids that they hold
        names = names.tolist()
    if len(names) != data.num_nodes:
        raise InputError(
            f"The data has {len(names)} names for {data.num_nodes} vertices. "
            "Give a name for each; of a batch, give one graph, as in `batch[0]`."
        )
    edges = as_array(data.edge_index).T
    are_links = _are_links(vertices or getattr(data, "vertices", "nodes"))

    weights = None if weight is None else _link_attribute(data, weight, are_links)
    if weights is None and weight == "weight" and not are_links and "edge_attr" in data:
        weights = _column(data, "edge_attr", len(edges))
    if weights is None:
        _check_optional(weight)
    min_share = _link_attribute(data, "min_share", are_links)
    values: _LinkValues = {
        "weights": 1.0 if weights is None else weights,
        "min_share": np.nan if min_share is None else min_share,
    }

    if are_links:
        network = Network.from_conflicts(names, edges[edges[:, 0] != edges[:, 1]], **values)
    else:
        if directed is None:
            directed = bool(getattr(data, "directed", False))
        positions_m = as_array(data.pos) if "pos" in data else None
        network = _from_edges(names, edges, directed=directed, positions_m=positions_m, **values)
    return _with_unit(network, getattr(data, "rate_unit", ""), weight)


def to_pyg(network: Network, *, vertices: str | None = None, **radio: Any) -> "Data":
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
    data.rate_unit = network.rate_unit
    if _are_links(view.vertices):
        data.weight = torch.tensor(network.weights, dtype=torch.float32)
        data.min_share = torch.tensor(network.min_share)
    else:
        data.edge_weight = torch.tensor(network.weights[origin], dtype=torch.float32)
        data.edge_min_share = torch.tensor(network.min_share[origin])
    if view.positions_m is not None:
        data.pos = torch.tensor(view.positions_m, dtype=torch.float32)
    return data


def _are_links(vertices: str) -> bool:
    return check_choice("vertices", vertices, _VERTICES) == "links"


def _link_attribute(data: "Data", name: str, are_links: bool) -> Floats | None:
    """Return each link's value, or None if the attribute is absent or is not the links'.

    A `Data` does not record whose an attribute is. PyG goes by its length, and where there are as
    many edges as vertices, takes it for the vertices' unless "edge" is in its name.
    """
    if not are_links and f"edge_{name}" in data:
        return _column(data, f"edge_{name}", data.num_edges)
    if name not in data:
        return None
    num_links = data.num_nodes if are_links else data.num_edges
    num_others = data.num_edges if are_links else data.num_nodes
    if as_array(data[name]).shape[:1] != (num_others,):
        return _column(data, name, num_links)
    if num_links != num_others:
        return None
    if are_links or "edge" in name:
        return _column(data, name, num_links)
    # PyG's own `from_networkx` stores an edge's attribute under such a name too.
    raise InputError(
        f"The data has {num_links} nodes and {num_links} edges, so {name} may belong to either. "
        f"If it is the links', set `data.edge_{name} = data.{name}`. "
        f"If it is the nodes', `del data.{name}`."
    )


def _column(data: "Data", name: str, num_links: int) -> Floats:
    """Return an attribute that has one number for each link, or one for all."""
    values = as_array(data[name])
    if values.shape in ((), (num_links,), (num_links, 1)):
        return values.squeeze()
    if values.ndim == 2 and len(values) == num_links:
        target = "edge_weight" if name == "edge_attr" else name
        raise InputError(
            f"{name} has {values.shape[1]} columns. Choose one, as in "
            f"`data.{target} = data.{name}[:, 0]`, or `del data.{name}`."
        )
    raise InputError(f"{name} has shape {values.shape}; give {num_links} values, one for each.")


def _check_optional(weight: str | None) -> None:
    """Only the default attribute may be absent."""
    if weight not in (None, "weight"):
        raise InputError(f"No link has the attribute {weight!r}. Name another, or weight=None.")


def _with_unit(network: Network, rate_unit: str, weight: str | None) -> Network:
    """A graph's `rate_unit` is that of `weight`, and says nothing of another attribute."""
    if rate_unit and weight == "weight":
        return replace(network, rate_unit=rate_unit)
    return network


def _link_values(records: Sequence[Mapping[str, float]], weight: str | None) -> _LinkValues:
    if not any(weight in record for record in records):
        _check_optional(weight)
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


def _view(network: Network, vertices: str | None, radio: dict[str, Any]) -> _Graph:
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
