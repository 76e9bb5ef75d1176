"""The sum over each link's conflicting links, without ever listing a hub's pairs."""

from typing import TYPE_CHECKING

import numpy as np

from wavefair.core.kernel import lean_kernel
from wavefair.core.types import Floats, Ints
from wavefair.links.radio.contention import Contention
from wavefair.links.radio.interference import Interference

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class NeighbourSum:
    """Multiplies like ``D^-before A D^-after``, for the conflict matrix A and its degrees D."""

    def __init__(self, interference: Interference, *, before: float = 0, after: float = 0) -> None:
        degree = np.maximum(interference.degree, 1)
        self._interference = interference
        self._before = (degree ** -float(before)).astype(np.float32)
        self._after = (degree ** -float(after)).astype(np.float32)

    def to_matrix(self) -> "csr_array":
        """Return the same operator with its pairs listed, for PyTorch."""
        return (self._interference.conflict_graph() * self._after * self._before[:, None]).tocsr()

    def __matmul__(self, features: Floats) -> Floats:
        rows = np.ascontiguousarray(features, np.float32).reshape(len(features), -1)
        sums = np.zeros(rows.shape, np.float32)
        total = np.empty(rows.shape[1])
        links = self._interference.links
        reverse = self._interference.reverse
        _add_neighbours(links, reverse, self._before, self._after, rows, total, sums)
        return sums.reshape(features.shape)


@lean_kernel
def _add_neighbours(
    links: Contention,
    reverse: Ints,
    before: Floats,
    after: Floats,
    rows: Floats,
    total: Floats,
    sums: Floats,
) -> None:
    at_node = links.at_node
    rivals = links.rivals
    width = np.uint32(rows.shape[1])
    for node in range(len(at_node.start) - 1):
        begin, end = np.uint32(at_node.start[node]), np.uint32(at_node.start[node + 1])
        if end - begin < 2:
            continue
        # In double precision, so that taking a link back out of the total loses nothing.
        for column in range(width):
            total[column] = 0.0
        for entry in range(begin, end):
            member = np.uint32(at_node.items[entry])
            scale = after[member]
            for column in range(width):
                total[column] += scale * rows[member, column]
        for entry in range(begin, end):
            member = np.uint32(at_node.items[entry])
            scale = after[member]
            weight = before[member]
            for column in range(width):
                sums[member, column] += weight * np.float32(
                    total[column] - scale * rows[member, column]
                )
    for link in range(len(rows)):
        # A reverse link was counted at both nodes, so it comes first here, to be taken out once.
        for entry in range(rivals.start[link] - (reverse[link] >= 0), rivals.start[link + 1]):
            is_rival = entry >= rivals.start[link]
            other = np.uint32(rivals.items[entry] if is_rival else reverse[link])
            weight = before[link] * (after[other] if is_rival else -after[other])
            for column in range(width):
                sums[link, column] += weight * rows[other, column]
