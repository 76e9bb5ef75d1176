"""Exact search for overloaded odd sets of nodes, after Padberg and Rao.

Among 2k + 1 nodes at most k links are active at once. Such a set is overloaded exactly when its
nodes' idle time and the shares of the links that leave it add up to less than 1: a cut below 1
in the network, once each node's idle time joins it to one extra root node.
"""

from typing import Any

import numpy as np

from wavefair.core.kernel import inlined, lean_kernel
from wavefair.core.lists import Lists, grouped, lists_of
from wavefair.core.types import Floats, Ints
from wavefair.links.radio.contention import Contention

_TOLERANCE = 1e-8


def overloaded_odd_sets(
    links: Contention, shares: Floats, ignored: float = 0
) -> tuple[Lists, Ints]:
    """Return the links inside some overloaded odd sets, and how many of each can be active.

    `shares` must overload no node. If any odd set is overloaded one is found, unless the
    network is so large and so full that the search runs out of its counted work. Idle times
    below `ignored` count as none, which is far quicker and may miss a set.
    """
    root = len(links.at_node.start) - 1
    idle = np.maximum(1 - links.at_node.sums(shares), 0)
    used, resting = (
        np.flatnonzero(shares > _TOLERANCE),
        np.flatnonzero(idle > max(ignored, _TOLERANCE)),
    )
    edges = np.concatenate(
        [np.column_stack([resting, np.full_like(resting, root)]), links.ends[used]]
    )
    capacity = np.concatenate([idle[resting], shares[used]]).repeat(2)
    arcs = grouped(edges.ravel(), np.arange(edges.size), root + 1)
    parent, size = np.full(root + 1, root, np.int32), np.zeros(root + 1, np.int32)
    merged_into = np.arange(root + 1, dtype=np.int32)
    marks = np.zeros((4, max(root, len(capacity)) + 1), np.int64)
    heads = edges[:, ::-1].astype(np.int32).ravel()
    work = (30 * len(heads) + 20_000_000) // (4 if ignored else 1)
    _cut_tree(arcs, heads, capacity, capacity.copy(), parent, merged_into, size, marks, work)

    tops = np.flatnonzero((merged_into == np.arange(root + 1)) & (size % 2 == 1) & (size > 1))
    children = grouped(parent[:root], np.arange(root), root + 1)
    members, capacities = [], []
    for top in tops[tops != root]:
        nodes = [top]
        for node in nodes:
            nodes.extend(children.get(node))
        touching, times = np.unique(links.at_node.take(np.array(nodes)).items, return_counts=True)
        inside = touching[times == 2]
        if shares[inside].sum() > len(nodes) // 2 + _TOLERANCE:
            members.append(inside)
            capacities.append(len(nodes) // 2)
    return lists_of(members), np.array(capacities, dtype=np.int64)


@inlined
def _search(
    arcs: Lists, heads: Ints, room: Floats, merged_into: Ints, marks: Ints, ends: tuple[int, Any]
) -> tuple[int, int]:
    """Search breadth first for the sink; return the node that it met (or -1) and the visits."""
    source, sink = ends
    stamp = marks[0, source] = marks[3, -1] = marks[3, -1] + 1
    marks[2, 0], visited, position = source, 1, 0
    while position < visited:
        node = marks[2, position]
        position += 1
        for entry in range(arcs.start[node], arcs.start[node + 1]):
            arc = arcs.items[entry]
            head = heads[arc]
            if marks[0, head] != stamp and room[arc] > _TOLERANCE / 100:
                marks[0, head], marks[1, head], marks[2, visited] = stamp, arc, head
                visited += 1
                if merged_into[head] == sink:
                    return head, visited
    return -1, visited


@lean_kernel
def _cut_tree(
    arcs: Lists,
    heads: Ints,
    capacity: Floats,
    room: Floats,
    parent: Ints,
    merged_into: Ints,
    size: Ints,
    marks: Ints,
    work: int,
) -> None:
    """Build Gusfield's cut tree, merging the nodes that no cut below 1 separates.

    The rows of `marks` hold each node's last search, the arc into it, the search's queue, and the
    arcs in use followed by the number of searches.
    """
    root = len(parent) - 1
    for source in range(root):
        sink, flow, touched, visited = np.int64(parent[source]), 0.0, 0, 0
        while flow < 1 - _TOLERANCE and work > 0:
            met, visited = _search(arcs, heads, room, merged_into, marks, (source, sink))
            work -= visited
            if met < 0:
                break
            push, node = 1 - flow, met
            while node != source:
                push, node = min(push, room[marks[1, node]]), heads[marks[1, node] ^ 1]
            flow += push
            while met != source:
                arc = marks[1, met]
                if room[arc] == capacity[arc] and touched < len(heads):
                    marks[3, touched] = arc
                    touched += 1
                room[arc] -= push
                room[arc ^ 1] += push
                met = heads[arc ^ 1]
        for entry in range(touched):
            arc = marks[3, entry]
            room[arc] = room[arc ^ 1] = capacity[arc]
        if flow >= 1 - _TOLERANCE or work <= 0:
            merged_into[source] = sink
            continue
        for position in range(1, visited):
            if parent[marks[2, position]] == sink:
                parent[marks[2, position]] = source
        if marks[0, parent[sink]] == marks[3, -1]:
            parent[source], parent[sink] = parent[sink], source
    for node in range(root):
        while node != root:
            size[node] += 1
            node = parent[node]
