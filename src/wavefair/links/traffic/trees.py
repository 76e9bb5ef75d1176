"""Shortest paths for all flows, a tree at a time."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.traffic.arcs import Arcs
from wavefair.links.traffic.flows import GATEWAYS, FlowTable
from wavefair.links.traffic.routes import Routes, build_routes, destinations

_CRUMB = 1e-7  # of a bundle's demand: less than this on an arc is a solver's rounding


class Bundle(NamedTuple):
    """Flows that one tree can carry: those to one target, or all that leave the gateways.

    Attributes
    ----------
    roots
        The end that the flows share.
    far, near : (num_arcs,)
        Each arc's ends, as seen from the roots.
    flows, nodes
        The flows, and the other end of each.
    is_open : (num_arcs,)
        Whether the flows may take an arc: its near end is a root, or relays.
    """

    roots: Ints
    far: Ints
    near: Ints
    flows: Ints
    nodes: Ints
    is_downlink: bool
    is_open: Bools


class Tree(NamedTuple):
    """Each node's distance, and its arc towards the roots or -1."""

    distance: Floats
    via: Ints


def bundles_of(flows: FlowTable, arcs: Arcs) -> list[Bundle]:
    gateways = np.flatnonzero(flows.is_gateway)
    is_down = flows.source == GATEWAYS
    found = []
    if is_down.any():
        chosen = np.flatnonzero(is_down)
        is_open = _open_arcs(arcs, arcs.tail, gateways)
        found.append(
            Bundle(gateways, arcs.head, arcs.tail, chosen, flows.target[chosen], True, is_open)
        )
    through_relays = arcs.relays[arcs.head]
    for target in np.unique(flows.target[~is_down]):
        chosen = np.flatnonzero(~is_down & (flows.target == target))
        roots = gateways if target == GATEWAYS else np.array([target])
        is_open = through_relays
        if not arcs.relays[roots].all():
            is_open = _open_arcs(arcs, arcs.head, roots)
        found.append(
            Bundle(roots, arcs.tail, arcs.head, chosen, flows.source[chosen], False, is_open)
        )
    return found


def _open_arcs(arcs: Arcs, near: Ints, roots: Ints) -> Bools:
    return arcs.relays[near] | np.isin(near, roots)


def shortest_trees(bundles: list[Bundle], length: Floats, nodes: int) -> list[Tree]:
    """Return each bundle's tree, over the arcs of finite (num_arcs,) `length`."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    trees = []
    graphs = {}
    by_length = np.argsort(length, kind="stable")[: np.isfinite(length).sum()]
    for bundle in bundles:
        if (kind := id(bundle.is_open)) not in graphs:  # bundles share it where they can
            usable = by_length[bundle.is_open[by_length]]
            pairs = bundle.near[usable].astype(np.int64) * nodes + bundle.far[usable]
            pairs, first = np.unique(pairs, return_index=True)  # the best of parallel links
            best = usable[first]
            graph = csr_array(
                (length[best] + 1e-300, (bundle.near[best], bundle.far[best])), (nodes, nodes)
            )
            graphs[kind] = graph, pairs, np.append(best, -1)
        graph, pairs, best = graphs[kind]
        distance, parent, _ = dijkstra(
            graph, indices=bundle.roots, min_only=True, return_predecessors=True
        )
        place = np.searchsorted(pairs, parent.astype(np.int64) * nodes + np.arange(nodes))
        trees.append(Tree(distance, best[np.where(parent >= 0, place, -1)]))
    return trees


def flow_distances(bundles: list[Bundle], trees: list[Tree]) -> Floats:
    distance = np.empty(sum(len(bundle.flows) for bundle in bundles))
    for bundle, tree in zip(bundles, trees, strict=True):
        distance[bundle.flows] = tree.distance[bundle.nodes]
    return distance


def tree_amounts(bundle: Bundle, tree: Tree, demand: Floats) -> tuple[Ints, Floats]:
    """Return the arcs that the bundle's flows take, and what each carries."""
    sums = np.bincount(bundle.nodes, demand[bundle.flows], len(tree.via))
    above = np.where(tree.via >= 0, bundle.near[tree.via], -1)
    while (below := np.flatnonzero(above >= 0)).size:  # each pass doubles the reach
        sums += np.bincount(above[below], sums[below], len(sums))
        above[below] = above[above[below]]
    is_used = (tree.via >= 0) & (sums > 0)
    return tree.via[is_used], sums[is_used].astype(float)


def routes_along(
    flows: FlowTable,
    arcs: Arcs,
    bundles: list[Bundle],
    trees: list[Tree],
    amounts: list[tuple[Ints, Floats]],
) -> Routes:
    """Turn each bundle's arcs and amounts into routes. A node left out takes its tree."""
    of_flow = destinations(flows).of_flow
    hops = []
    for bundle, tree, (arc, amount) in zip(bundles, trees, amounts, strict=True):
        is_real = amount > _CRUMB * flows.demand[bundle.flows].sum()
        ways: dict[int, dict[int, float]] = defaultdict(dict)
        for node, each, carried in zip(
            bundle.far[arc][is_real].tolist(),
            arc[is_real].tolist(),
            amount[is_real].tolist(),
            strict=True,
        ):
            ways[node][each] = carried
        for node in np.flatnonzero(tree.via >= 0).tolist():
            ways.setdefault(node, {int(tree.via[node]): np.inf})
        near = bundle.near.tolist()
        if bundle.is_downlink:
            for destination in np.unique(of_flow[bundle.flows]).tolist():
                chosen = np.flatnonzero(of_flow == destination)
                taken = _take_paths(
                    ways, near, int(flows.target[chosen[0]]), flows.demand[chosen].sum()
                )
                hops += [(destination, *each) for each in taken.items()]
            continue
        reached = list(dict.fromkeys(bundle.nodes.tolist()))
        seen = set(reached)
        for node in reached:
            for each, carried in ways.get(node, {}).items():
                hops.append((of_flow[bundle.flows[0]], each, min(carried, 1e300)))
                if near[each] not in seen:
                    reached.append(near[each])
                    seen.add(near[each])
    destination, arc, amount = np.array(hops).reshape(-1, 3).T
    return build_routes(flows, arcs, destination.astype(int), arc.astype(int), amount)


def _take_paths(
    ways: dict[int, dict[int, float]], near: list[int], target: int, demand: float
) -> dict[int, float]:
    """Take a target's demand out of the amounts that are left, along as few paths as hold it."""
    taken: dict[int, float] = defaultdict(float)
    left = demand = demand or 1e-300
    while left > 0:
        path = []
        node = target
        while node in ways:
            path.append((ways[node], max(ways[node], key=ways[node].__getitem__)))
            node = near[path[-1][1]]
        room = min((way[arc] for way, arc in path), default=left)
        amount = room if 1e-4 * demand < room < left - 1e-4 * demand else left
        left -= amount
        for way, arc in path:
            way[arc] -= amount
            taken[arc] += amount
    return taken
