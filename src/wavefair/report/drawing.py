"""The network, drawn with its short links and its bottlenecks."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from wavefair.cells.results.result import CellResult
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.results.result import LinkResult
from wavefair.report.layout import adjacency, hop_layout
from wavefair.report.standings import Result, carried_of, standings_of, tight_places
from wavefair.report.style import FAINT, INK, SERVED, SHORT, TIGHT, add_legend, axes, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_DRAWN = 20_000
"""Past this many lines or dots, only those nearest the worst place are drawn."""

_NAMED_ALL, _NAMED_PLACES, _MOST_VECTORS = 40, 5, 2_000


@dataclass(frozen=True, eq=False)
class _Graph:
    """What to draw. `short` and `tight` mark the edges, or the vertices if `marks_vertices`."""

    count: int
    edges: Ints
    positions_m: Floats | None
    name: Any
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
    standings, ax = standings_of(result), axes(ax)
    marks = standings.short, standings.tightness > 0
    graph = (
        _of_cells(result, *marks) if isinstance(result, CellResult) else _of_links(result, *marks)
    )
    vertices, edges = _drawn_part(graph)
    place = np.full(graph.count, -1)
    place[vertices] = np.arange(len(vertices))
    ends = place[graph.edges[edges]]
    xy = _place(graph, vertices, ends, ax)

    scale = float(np.clip(25 / np.sqrt(max(len(vertices), len(ends))), 0.3, 1.6))
    look: dict[str, Any] = {
        "rasterized": max(len(vertices), len(ends)) > _MOST_VECTORS,
        "linestyle": "none",
    }

    def lines(chosen: Any, color: str, width: float) -> Any:
        gaps = np.full((len(ends[chosen]), 1, 2), np.nan)
        path = np.hstack([xy[ends[chosen]], gaps]).reshape(-1, 2)
        style: dict[str, Any] = look | {"linestyle": "-", "solid_capstyle": "round"}
        return ax.plot(*path.T, color=color, linewidth=width, **style)[0]

    def dots(chosen: Any, color: str, size: float, marker: str = "o") -> Any:
        return ax.plot(*xy[chosen].T, color=color, ms=size, mew=0, marker=marker, **look)[0]

    if graph.marks_vertices:
        short, tight = graph.short[vertices], graph.tight[vertices]
        lines(slice(None), FAINT, 0.7 * scale)
        halo = dots(tight, TIGHT, 5 + 5 * scale)
        served, red = dots(~short, SERVED, 4.5 * scale), dots(short, SHORT, 1.5 + 4 * scale)
    else:
        short, tight = graph.short[edges], graph.tight[edges]
        halo = lines(tight, TIGHT, 3 + 3 * scale)
        served, red = lines(~short, SERVED, scale), lines(short, SHORT, 0.6 + scale)
        if scale > 0.4:
            dots(slice(None), INK, 2.4 * scale)
    is_proven = result.status == "relaxed"
    entries = [(served, f"{standings.noun} at or above its minimum")]
    entries += [(red, "short")] * bool(short.any())
    entries += [(halo, "bottleneck" if is_proven else "fills up first")] * bool(tight.any())
    if graph.aps:
        entries.append((dots(vertices < graph.aps, INK, 3 + 4 * scale, "^"), "AP"))
    add_legend(ax, entries)

    named = vertices if len(vertices) <= _NAMED_ALL else np.array(graph.named, int)
    names = {place[each]: label(graph.name(each)) for each in named if place[each] >= 0}
    (_name_in_place if len(vertices) <= _NAMED_ALL or graph.aps else _name_aside)(ax, xy, names)
    if len(edges) < len(graph.edges) or len(vertices) == MAX_DRAWN:
        ax.set_title("only the part around the worst place", loc="right", fontsize=9)
    return ax


def plot_routes(result: LinkResult, *, ax: "Axes | None" = None) -> "Axes":
    """Draw the gateways and the routes, as thick as their load, and the flows that fall short."""
    from matplotlib.collections import LineCollection

    carried, ax = carried_of(result), axes(ax)
    table, load = carried.traffic.table, carried.link_loads.sum(axis=0)
    graph = _of_links(result, load > 0, standings_of(result).tightness > 0)
    vertices, edges = _drawn_part(graph)
    ends = np.searchsorted(vertices, graph.edges[edges])
    xy, is_used = _place(graph, vertices, ends, ax), load[edges] > 0
    scale = float(np.clip(25 / np.sqrt(len(ends)), 0.3, 1.6))

    def lines(chosen: Bools, color: str, width: Any) -> Any:
        look: dict[str, Any] = {"capstyle": "round", "rasterized": len(ends) > _MOST_VECTORS}
        ax.add_collection(
            LineCollection(list(xy[ends[chosen]]), colors=color, linewidths=width, **look)
        )
        return ax.plot([], [], color=color, linewidth=3)[0]

    def dots(chosen: Bools, color: str, size: float, marker: str = "o") -> Any:
        return ax.plot(*xy[chosen[vertices]].T, marker, color=color, ms=size, mew=0)[0]

    unused = lines(~is_used, "#dfe3e7", 0.6 * scale)
    limit = lines(graph.tight[edges] & is_used, TIGHT, 6 + 4 * scale)
    routes = lines(
        is_used, SERVED, scale * (0.6 + 4 * np.sqrt(load[edges][is_used] / (load.max() or 1)))
    )
    dots(np.ones(graph.count, bool), INK, 2.4 * scale)
    entries = [(routes, "route, by load"), (unused, "unused link"), (limit, "the limit")]
    far_end = np.where(table.source < 0, table.target, table.source)
    for flows, marker, name in (
        (carried.is_failing & ~carried.traffic.is_stranded, "o", "falls short"),
        (carried.traffic.is_stranded, "X", "no route"),
    ):
        if (is_marked := np.isin(np.arange(graph.count), far_end[flows]))[vertices].any():
            entries.append((dots(is_marked, SHORT, 3 + 3 * scale, marker), name))
    if table.is_gateway.any():
        entries.append((dots(table.is_gateway, INK, 7 + 4 * scale, "^"), "gateway"))
    add_legend(ax, entries)
    is_small = len(vertices) <= _NAMED_ALL
    named = (
        vertices
        if is_small
        else np.r_[np.flatnonzero(table.is_gateway)[:_NAMED_PLACES], graph.named].astype(int)
    )
    names = {
        int(np.searchsorted(vertices, each)): label(graph.name(each))
        for each in named
        if each in vertices
    }
    (_name_in_place if is_small else _name_aside)(ax, xy, names)
    return ax


def _of_links(result: LinkResult, short: Bools, tight: Bools) -> _Graph:
    network, places = result.network, tight_places(result)[:_NAMED_PLACES]
    if network.conflicts is not None:
        named = [int(place.links[0]) for place in places]
        edges = network.conflicts
        return _Graph(
            network.num_links, edges, None, network.describe_link, named, short, tight, True
        )
    ends = [np.unique(network.ends[place.links], return_counts=True) for place in places]
    named = [int(nodes[links.argmax()]) for nodes, links in ends]
    name = network.nodes.__getitem__
    return _Graph(network.num_nodes, network.ends, network.positions_m, name, named, short, tight)


def _of_cells(result: CellResult, short: Bools, tight: Bools) -> _Graph:
    """Return the APs and then the users as vertices, with an edge from each user to its AP."""
    channels, aps = result.channels, result.channels.num_aps
    users = np.flatnonzero(~result.unreachable)
    ap_xy, user_xy = channels.ap_xy, channels.user_xy

    def name(vertex: int) -> str:
        return (
            channels.describe_ap(vertex) if vertex < aps else channels.describe_user(vertex - aps)
        )

    return _Graph(
        aps + channels.num_users,
        np.column_stack([result.serving_ap[users], aps + users]),
        None if ap_xy is None or user_xy is None else np.vstack([ap_xy, user_xy]),
        name,
        list(range(aps)) if aps <= _NAMED_ALL / 2 else list(result.overloaded_aps[:_NAMED_PLACES]),
        np.concatenate([np.zeros(aps, bool), short]),
        np.concatenate([np.isin(np.arange(aps), result.overloaded_aps), tight]),
        marks_vertices=True,
        aps=aps,
    )


def _drawn_part(graph: _Graph) -> tuple[Ints, Ints]:
    """Return the indices of the vertices and edges to draw."""
    from scipy.sparse.csgraph import breadth_first_order

    edges, rank = np.arange(len(graph.edges)), np.arange(graph.count)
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
    spot_size, stacked = np.ptp(xy, axis=0).max() / 40 or 1.0, dict[tuple[int, ...], int]()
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
