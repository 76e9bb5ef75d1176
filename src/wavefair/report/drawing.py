"""The network, drawn with its short links and its bottlenecks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from wavefair.cells.results.result import CellResult
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.model.network import Network
from wavefair.links.results.carried import Carried
from wavefair.links.results.diagnosis import Bottleneck
from wavefair.links.results.result import LinkResult
from wavefair.report.layout import adjacency, hop_layout
from wavefair.report.standings import Result, carried_of, standings_of, tight_places
from wavefair.report.style import (
    FAINT,
    INK,
    SERVED,
    SHORT,
    TIGHT,
    UNUSED,
    WIRE,
    LegendEntry,
    add_legend,
    axes,
    label,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

MAX_DRAWN = 20_000
"""Past this many lines or dots, only those nearest the worst place are drawn."""

_NAMED_ALL = 40  # more names would hide the drawing
_NAMED_PLACES = 5  # in the margin of a larger one
_MOST_VECTORS = 2_000  # more lines or dots become one image, which keeps the page small
_DASHES = 0, (2.5, 1.5)  # of a wire, in line widths


@dataclass(frozen=True, eq=False)
class _Graph:
    """What to draw. `short` and `tight` mark the edges, or the vertices if `marks_vertices`.

    Attributes
    ----------
    count
        How many vertices there are. The first `aps` of them are APs.
    named
        The vertices that keep their names in a large drawing, the worst place first.
    """

    count: int
    edges: Ints
    positions_m: Floats | None
    name: Callable[[int], object]
    named: list[int]
    short: Bools
    tight: Bools
    marks_vertices: bool = False
    aps: int = 0


def plot_network(result: Result, *, ax: "Axes | None" = None) -> "Axes":
    """Draw the network, with the short links or users in red and the bottlenecks in yellow.

    Without a position for every linked node, distances follow hops. In a conflict graph a dot is
    a link and a line is a conflict.
    """
    standings = standings_of(result)
    ax = axes(ax)
    is_tight = standings.tightness > 0
    if isinstance(result, CellResult):
        graph = _of_cells(result, standings.short, is_tight)
    else:
        graph = _of_links(result, standings.short, is_tight)
    vertices, edges = _drawn_part(graph)
    place = np.full(graph.count, -1)
    place[vertices] = np.arange(len(vertices))
    ends = place[graph.edges[edges]]
    xy = _place(graph, vertices, ends, ax)

    size = max(len(vertices), len(ends))
    scale = _mark_scale(size)
    rasterized = size > _MOST_VECTORS

    def lines(chosen: Bools | slice, color: str, width: float) -> "Line2D":
        gaps = np.full((len(ends[chosen]), 1, 2), np.nan)
        path = np.hstack([xy[ends[chosen]], gaps]).reshape(-1, 2)
        return ax.plot(
            *path.T, "-", color=color, lw=width, solid_capstyle="round", rasterized=rasterized
        )[0]

    def dots(chosen: Bools | slice, color: str, size: float, marker: str = "o") -> "Line2D":
        return ax.plot(*xy[chosen].T, marker, color=color, ms=size, mew=0, rasterized=rasterized)[0]

    if graph.marks_vertices:
        short = graph.short[vertices]
        tight = graph.tight[vertices]
        lines(slice(None), FAINT, 0.7 * scale)
        halo = dots(tight, TIGHT, 5 + 5 * scale)
        served = dots(~short, SERVED, 4.5 * scale)
        red = dots(short, SHORT, 1.5 + 4 * scale)
    else:
        short = graph.short[edges]
        tight = graph.tight[edges]
        halo = lines(tight, TIGHT, 3 + 3 * scale)
        served = lines(~short, SERVED, scale)
        red = lines(short, SHORT, 0.6 + scale)
        if scale > 0.4:  # or the nodes would hide the links
            dots(slice(None), INK, 2.4 * scale)
    entries: list[LegendEntry] = [(served, f"{standings.noun} at or above its minimum")]
    if short.any():
        entries.append((red, "short"))
    if tight.any():
        entries.append((halo, "bottleneck" if result.status == "relaxed" else "fills up first"))
    if graph.aps:
        entries.append((dots(vertices < graph.aps, INK, 3 + 4 * scale, "^"), "AP"))
    add_legend(ax, entries)

    is_small = len(vertices) <= _NAMED_ALL
    names = _names(graph, vertices, vertices.tolist() if is_small else graph.named)
    if is_small or graph.aps:
        _name_in_place(ax, xy, names)
    else:
        _name_aside(ax, xy, names)
    if len(edges) < len(graph.edges) or len(vertices) == MAX_DRAWN:
        ax.set_title("only the part around the worst place", loc="right", fontsize=9)
    return ax


def plot_routes(result: LinkResult, *, ax: "Axes | None" = None) -> "Axes":
    """Draw the gateways and the routes, as thick as their load, and the flows that fall short.

    Wires are dashed.
    """
    from matplotlib.collections import LineCollection

    carried = carried_of(result)
    ax = axes(ax)
    table = carried.traffic.table
    graph = _with_wires(result)
    vertices, edges = _drawn_part(graph)
    ends = np.searchsorted(vertices, graph.edges[edges])
    xy = _place(graph, vertices, ends, ax)
    scale = _mark_scale(len(ends))

    loads = _edge_loads(carried)
    is_used = loads[edges] > 0
    is_wire = edges >= result.network.num_links
    widths = scale * (0.6 + 4 * np.sqrt(loads[edges] / (loads.max() or 1)))

    def lines(
        chosen: Bools, color: str, width: float | Floats, is_dashed: bool = False
    ) -> "Line2D":
        """Draw these edges, and return what stands for them in the legend."""
        collection = LineCollection(list(xy[ends[chosen]]), colors=color, linewidths=width)
        collection.set_rasterized(len(ends) > _MOST_VECTORS)
        ax.add_collection(collection)
        (sample,) = ax.plot([], [], color=color, linewidth=3)
        if is_dashed:
            collection.set_linestyle(_DASHES)
            sample.set_linestyle(_DASHES)
        else:
            collection.set_capstyle("round")
        return sample

    def dots(chosen: Bools, color: str, size: float, marker: str = "o") -> "Line2D":
        return ax.plot(*xy[chosen[vertices]].T, marker, color=color, ms=size, mew=0)[0]

    is_route = is_used & ~is_wire
    unused = lines(~is_used & ~is_wire, UNUSED, 0.6 * scale)
    limit = lines(graph.tight[edges] & is_used, TIGHT, 6 + 4 * scale)
    routes = lines(is_route, SERVED, widths[is_route])
    entries: list[LegendEntry] = [
        (routes, "route, by load"),
        (unused, "unused link"),
        (limit, "the limit"),
    ]
    if is_wire.any():
        entries.append((lines(is_wire, WIRE, widths[is_wire], is_dashed=True), "wire"))

    dots(np.ones(graph.count, bool), INK, 2.4 * scale)
    far_end = np.where(table.source < 0, table.target, table.source)
    for flows, marker, name in (
        (carried.is_failing & ~carried.traffic.is_stranded, "o", "falls short"),
        (carried.traffic.is_stranded, "X", "no route"),
    ):
        is_marked = np.isin(np.arange(graph.count), far_end[flows])
        if is_marked[vertices].any():
            entries.append((dots(is_marked, SHORT, 3 + 3 * scale, marker), name))
    if table.is_gateway.any():
        entries.append((dots(table.is_gateway, INK, 7 + 4 * scale, "^"), "gateway"))
    add_legend(ax, entries)

    if len(vertices) <= _NAMED_ALL:
        _name_in_place(ax, xy, _names(graph, vertices, vertices.tolist()))
    else:
        gateways = np.flatnonzero(table.is_gateway)[:_NAMED_PLACES].tolist()
        _name_aside(ax, xy, _names(graph, vertices, gateways + graph.named))
    return ax


def _mark_scale(count: int) -> float:
    """Return the factor on widths and sizes. The more marks share the page, the finer they are."""
    return float(np.clip(25 / np.sqrt(count), 0.3, 1.6))


def _edge_loads(carried: Carried) -> Floats:
    """Return what the routes put on each link and then on each wire, both ways together."""
    traffic = carried.traffic
    routes = traffic.routes if carried.routes is None else carried.routes
    on_wires = routes.arc_loads(traffic.table.demand)[traffic.arcs.wired].reshape(2, -1)
    return np.concatenate([carried.link_loads.sum(axis=0), on_wires.sum(axis=0)])


def _of_links(result: LinkResult, short: Bools, tight: Bools) -> _Graph:
    network = result.network
    places = tight_places(result)[:_NAMED_PLACES]
    if network.conflicts is not None:
        named = [int(place.links[0]) for place in places]
        edges = network.conflicts
        name = network.describe_link
        return _Graph(
            network.num_links, edges, None, name, named, short, tight, marks_vertices=True
        )
    named = [_busiest_node(network, place) for place in places]
    node_name = network.nodes.__getitem__
    return _Graph(
        network.num_nodes, network.ends, network.positions_m, node_name, named, short, tight
    )


def _with_wires(result: LinkResult) -> _Graph:
    """Return the links and then the wires as edges."""
    network = result.network
    full_wires = {frozenset(place.nodes) for place in tight_places(result) if place.kind == "wire"}
    wires = [
        frozenset((network.nodes[a], network.nodes[b])) for a, b in network.wires.ends.tolist()
    ]
    is_full = np.array([wire in full_wires for wire in wires], bool)
    tight = np.concatenate([standings_of(result).tightness > 0, is_full])
    graph = _of_links(result, np.zeros_like(tight), tight)
    return replace(graph, edges=np.concatenate([graph.edges, network.wires.ends]))


def _busiest_node(network: Network, place: Bottleneck) -> int:
    """Return the node with the most of a bottleneck's links, or the sender of a full wire."""
    if place.kind == "wire":
        return network.nodes.index(place.nodes[0])
    return int(network.per_node(place.links).argmax())


def _of_cells(result: CellResult, short: Bools, tight: Bools) -> _Graph:
    """Return the APs and then the users as vertices, with an edge from each user to its AP."""
    channels = result.channels
    aps = channels.num_aps
    users = np.flatnonzero(~result.unreachable)
    positions_m = None
    if channels.ap_xy is not None and channels.user_xy is not None:
        positions_m = np.vstack([channels.ap_xy, channels.user_xy])
    named = range(aps) if aps <= _NAMED_ALL / 2 else result.overloaded_aps[:_NAMED_PLACES]

    def name(vertex: int) -> str:
        if vertex < aps:
            return channels.describe_ap(vertex)
        return channels.describe_user(vertex - aps)

    return _Graph(
        count=aps + channels.num_users,
        edges=np.column_stack([result.serving_ap[users], aps + users]),
        positions_m=positions_m,
        name=name,
        named=list(named),
        short=np.concatenate([np.zeros(aps, bool), short]),
        tight=np.concatenate([np.isin(np.arange(aps), result.overloaded_aps), tight]),
        marks_vertices=True,
        aps=aps,
    )


def _drawn_part(graph: _Graph) -> tuple[Ints, Ints]:
    """Return the indices of the vertices and edges to draw."""
    from scipy.sparse.csgraph import breadth_first_order

    edges = np.arange(len(graph.edges))
    rank = np.arange(graph.count)
    if len(edges) > MAX_DRAWN or (graph.marks_vertices and graph.count > MAX_DRAWN):
        worst = graph.named[0] if graph.named else 0
        order = breadth_first_order(adjacency(graph.count, graph.edges), worst)[0]
        rank[np.concatenate([order, np.setdiff1d(rank, order)])] = np.arange(graph.count)
        edges = np.argsort(rank[graph.edges].max(axis=1), kind="stable")[:MAX_DRAWN]
    if not graph.marks_vertices:
        return np.unique(graph.edges[edges]), edges
    is_cut = len(edges) < len(graph.edges)
    reach = min(MAX_DRAWN, rank[graph.edges[edges]].max() + 1 if is_cut else graph.count)
    is_drawn = rank < reach
    if graph.positions_m is None:  # an idle AP has no place among hops
        is_drawn[: graph.aps] &= np.isin(np.arange(graph.aps), graph.edges)
    return np.flatnonzero(is_drawn), edges[rank[graph.edges[edges]].max(axis=1) < reach]


def _place(graph: _Graph, vertices: Ints, ends: Ints, ax: "Axes") -> Floats:
    ax.set_aspect("equal", adjustable="datalim")
    xy = None if graph.positions_m is None else graph.positions_m[vertices, :2]
    if xy is not None and np.isfinite(xy).all() and np.ptp(xy, axis=0).any():
        ax.set(xlabel="x [m]", ylabel="y [m]")
        return xy
    ax.set(xticks=[], yticks=[], xlabel="not to scale: distances follow hops")
    ax.spines[:].set_visible(False)
    return hop_layout(len(vertices), ends)


def _names(graph: _Graph, vertices: Ints, named: list[int]) -> dict[int, str]:
    """Return the labels of those that are drawn, by their places among the drawn `vertices`."""
    return {
        int(np.searchsorted(vertices, vertex)): label(graph.name(vertex))
        for vertex in named
        if vertex in vertices
    }


def _name_aside(ax: "Axes", xy: Floats, names: dict[int, str]) -> None:
    """Write a few names in the margin, where they hide nothing in a crowded drawing."""
    leader = {"arrowstyle": "-", "color": INK, "linewidth": 0.5, "relpos": (0, 0.5)}
    for row, vertex in enumerate(sorted(names, key=lambda vertex: -xy[vertex, 1])):
        ax.annotate(
            names[vertex],
            tuple(xy[vertex]),
            xytext=(1.01, 0.8 - 0.08 * row),
            textcoords="axes fraction",
            fontsize=9,
            arrowprops=leader,
            parse_math=False,
        )


def _name_in_place(ax: "Axes", xy: Floats, names: dict[int, str]) -> None:
    """Write names beside their dots, stacking those of dots in the same spot."""
    box = {"facecolor": "white", "alpha": 0.8, "edgecolor": "none", "pad": 1}
    spot_size = np.ptp(xy, axis=0).max() / 40 or 1.0
    stacked: dict[tuple[int, ...], int] = {}
    for vertex, name in names.items():
        spot = tuple(xy[vertex] // spot_size)
        stacked[spot] = stacked.get(spot, -1) + 1
        ax.annotate(
            name,
            tuple(xy[vertex]),
            xytext=(6, 6 + 11 * stacked[spot]),
            textcoords="offset points",
            fontsize=8.5,
            bbox=box,
            parse_math=False,
        )
