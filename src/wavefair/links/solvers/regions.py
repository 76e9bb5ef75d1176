"""Regions of a large network that threads can search at once, and the seams between them."""

import numpy as np

from wavefair.core.threads import spans
from wavefair.core.types import Bools, Ints
from wavefair.links.radio.contention import Contention

# A move evicts its rivals, which changes the sums of theirs, whose nodes a chain then reads.
_SEAM_HOPS = 3


def regions(net: Contention) -> tuple[list[Ints], Ints]:
    """Return the contenders of each region, and all others. A tangled network has no regions."""
    count = len(net.ends)
    parts = spans(count)
    everything = np.arange(count, dtype=np.int32)
    if len(parts) == 1 or len(net.loads.source_load):
        return [], everything
    from scipy.sparse import block_array
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    members = net.at_node.to_matrix(count)
    graph = block_array([[net.rivals.to_matrix(count), members.T], [members, None]], format="csr")
    order = reverse_cuthill_mckee(graph, symmetric_mode=True)
    order = order[order < count]
    region = np.empty(count, np.int32)
    for number, (begin, end) in enumerate(parts):
        region[order[begin:end]] = number

    def beside(marked: Bools) -> Bools:
        at_node = members @ marked.astype(np.float32) > 0
        return (graph @ np.append(marked, at_node).astype(np.float32))[:count] > 0

    at_node = np.zeros(members.shape[0], np.int32)
    at_node[net.ends] = region[:, None]
    differs = (at_node[net.ends] != region[:, None]).any(axis=1)
    differs[net.rivals.owners[region[net.rivals.owners] != region[net.rivals.items]]] = True
    on_seam = differs
    for _ in range(_SEAM_HOPS):
        on_seam |= beside(on_seam)
    if on_seam.mean() > 0.5:
        return [], everything
    inner = [everything[(region == each) & ~on_seam] for each in range(len(parts))]
    return inner, everything[on_seam]
