"""Exact search for overloaded odd sets of nodes, after Padberg and Rao.

Among 2k + 1 nodes at most k links are active at once. Such a set is overloaded exactly when its
nodes' idle time and the shares of the links that leave it add up to less than 1: a cut below 1
in the network, once each node's idle time joins it to one extra root node.
"""

from typing import NamedTuple

import numpy as np

from wavefair.core.kernel import inlined, lean_kernel
from wavefair.core.lists import Lists, grouped, lists_of
from wavefair.core.types import Floats, Ints
from wavefair.links.radio.contention import Contention

_TOLERANCE = 1e-8  # a smaller share is a rounding error


class _Search(NamedTuple):
    """Scratch space for the searches for a path.

    Attributes
    ----------
    last_search, arc_in
        For each node: the last search that reached it, and by which arc.
    used_arcs
        Those that carry flow.
    searches : (1,)
        How many there have been.
    """

    last_search: Ints
    arc_in: Ints
    queue: Ints
    used_arcs: Ints
    searches: Ints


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
    used = np.flatnonzero(shares > _TOLERANCE)
    resting = np.flatnonzero(idle > max(ignored, _TOLERANCE))
    edges = np.concatenate(
        [np.column_stack([resting, np.full_like(resting, root)]), links.ends[used]]
    )
    capacity = np.concatenate([idle[resting], shares[used]]).repeat(2)
    arcs = grouped(edges.ravel(), np.arange(edges.size), root + 1)
    parent = np.full(root + 1, root, np.int32)
    size = np.zeros(root + 1, np.int32)
    merged_into = np.arange(root + 1, dtype=np.int32)
    search = _Search(
        last_search=np.zeros(root + 1, np.int64),
        arc_in=np.zeros(root + 1, np.int64),
        queue=np.zeros(root + 1, np.int64),
        used_arcs=np.zeros(len(capacity), np.int64),
        searches=np.zeros(1, np.int64),
    )
    heads = edges[:, ::-1].astype(np.int32).ravel()
    work = (30 * len(heads) + 20_000_000) // (4 if ignored else 1)
    _cut_tree(arcs, heads, capacity, capacity.copy(), parent, merged_into, size, search, work)

    tops = np.flatnonzero((merged_into == np.arange(root + 1)) & (size % 2 == 1) & (size > 1))
    children = grouped(parent[:root], np.arange(root), root + 1)
    members = []
    capacities = []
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
def _find_path(
    arcs: Lists,
    heads: Ints,
    room: Floats,
    merged_into: Ints,
    search: _Search,
    source: int,
    sink: int,
) -> tuple[int, int]:
    """Search breadth first for the sink; return the node that it met (or -1) and the visits."""
    search.searches[0] += 1
    stamp = search.searches[0]
    search.last_search[source] = stamp
    search.queue[0] = source
    visited = 1
    position = 0
    while position < visited:
        node = np.uint32(search.queue[position])  # unsigned, which spares a check on each index
        position += 1
        for entry in range(np.uint32(arcs.start[node]), np.uint32(arcs.start[node + 1])):
            arc = np.uint32(arcs.items[entry])
            head = np.uint32(heads[arc])
            if search.last_search[head] != stamp and room[arc] > _TOLERANCE / 100:
                search.last_search[head] = stamp
                search.arc_in[head] = arc
                search.queue[visited] = head
                visited += 1
                if merged_into[head] == sink:
                    return heads[arc], visited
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
    search: _Search,
    work: int,
) -> None:
    """Build Gusfield's cut tree, merging the nodes that no cut below 1 separates."""
    root = len(parent) - 1
    for source in range(root):
        sink = int(parent[source])
        flow = 0.0
        touched = 0
        visited = 0
        while flow < 1 - _TOLERANCE and work > 0:
            met, visited = _find_path(arcs, heads, room, merged_into, search, source, sink)
            work -= visited
            if met < 0:
                break
            push = 1 - flow
            node = met
            while node != source:
                push = min(push, room[search.arc_in[node]])
                node = heads[search.arc_in[node] ^ 1]
            flow += push
            while met != source:
                arc = search.arc_in[met]
                if room[arc] == capacity[arc] and touched < len(heads):
                    search.used_arcs[touched] = arc
                    touched += 1
                room[arc] -= push
                room[arc ^ 1] += push
                met = heads[arc ^ 1]
        for entry in range(touched):
            arc = search.used_arcs[entry]
            room[arc] = room[arc ^ 1] = capacity[arc]
        if flow >= 1 - _TOLERANCE or work <= 0:
            merged_into[source] = sink
            continue
        for position in range(1, visited):
            if parent[search.queue[position]] == sink:
                parent[search.queue[position]] = source
        if search.last_search[parent[sink]] == search.searches[0]:
            parent[source], parent[sink] = parent[sink], source
    for node in range(root):
        while node != root:
            size[node] += 1
            node = parent[node]
