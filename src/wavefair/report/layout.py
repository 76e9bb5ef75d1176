"""Positions for a graph that has none, so that distances on the page follow hops.

Pivot scaling gives a start and stress majorisation refines it. Both look at each vertex's
neighbours and at a few pivots only, and handle all components at once, so time stays linear.
"""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wavefair.core.types import Floats, Ints

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_Points: TypeAlias = NDArray[np.complexfloating[Any, Any]]
"""Positions as x + iy."""

_PIVOT_ENTRIES = 100_000  # vertices times pivots, which is the work of a step
_FEWEST_PIVOTS = 12  # so a large graph still keeps its shape
_MOST_PIVOTS = 120  # each takes a search of the whole graph
_POWER_STEPS = 15  # the axes are only a start, so they need not converge
_STRESS_STEPS = 50  # a count, so that time stays linear and the layout repeats
_HUB_LEAVES = 5  # fewer leaves find room by themselves
_FAN_RADIUS = 0.6  # under an edge's length, so that leaves stay clear of the hub's neighbours
_PAGE_ASPECT = 1.7  # about that of the figure


def adjacency(count: int, edges: Ints) -> "csr_array":
    from scipy.sparse import csr_array

    both = np.concatenate([edges, edges[:, ::-1]]).astype(np.int32)
    return csr_array((np.ones(len(both)), tuple(both.T)), shape=(count, count))


def hop_layout(count: int, edges: Ints) -> Floats:
    """Return (count, 2) positions in which an edge is about 1 long."""
    from scipy.sparse.csgraph import connected_components

    graph = adjacency(count, edges)
    rng = np.random.default_rng(0)
    _, part = connected_components(graph, directed=False)
    pivots, hops = _pivots(graph, part)
    points = _pivot_scaling(hops, part, rng)
    points += rng.normal(0, 0.1, (count, 2)) @ [1, 1j]  # parts twins, such as a hub's leaves
    points = _relaxed(points, graph, part, pivots, hops)
    points = _fanned(points, graph)
    points = _packed(points, part)
    return np.column_stack([points.real, points.imag])


def _pivots(graph: "csr_array", part: Ints) -> tuple[Ints, Floats]:
    """Return, as (count, num_pivots), each vertex's pivots and its hops to them."""
    from scipy.sparse.csgraph import dijkstra

    sizes = np.bincount(part)
    wanted = np.clip(_PIVOT_ENTRIES // len(part), _FEWEST_PIVOTS, _MOST_PIVOTS)
    nearest = np.full(len(part), np.inf)
    pivots = []
    hops = []
    for _ in range(min(wanted, sizes.max())):
        furthest = np.lexsort((nearest, part))[sizes.cumsum() - 1]  # one in each component
        pivots.append(furthest[part])
        hops.append(dijkstra(graph, indices=furthest, unweighted=True, min_only=True))
        nearest = np.minimum(nearest, hops[-1])
    return np.column_stack(pivots), np.column_stack(hops)


def _pivot_scaling(hops: Floats, part: Ints, rng: np.random.Generator) -> _Points:
    """Return complex points along each component's two main axes, found by power iteration."""
    from scipy.sparse import csr_array

    sizes = np.bincount(part)
    mean = csr_array((1 / sizes[part], (part, np.arange(len(part)))))
    centred = hops**2 - (mean @ hops**2)[part]
    centred -= centred.mean(axis=1, keepdims=True)
    axes = []
    for _ in range(2):
        along = rng.normal(size=len(part))
        for _ in range(_POWER_STEPS):
            direction = mean @ (centred * along[:, None])
            direction /= np.linalg.norm(direction, axis=1, keepdims=True) + 1e-12
            along = np.einsum("ij,ij->i", centred, direction[part])
        centred -= along[:, None] * direction[part]
        axes.append(along / (mean @ along**2 + 1e-12)[part] ** 0.25)
    points = axes[0] + 1j * axes[1]
    spread = np.sqrt(mean @ (hops**2).mean(axis=1) / (2 * mean @ abs(points) ** 2 + 1e-12))
    return points * spread[part]


def _relaxed(
    points: _Points, graph: "csr_array", part: Ints, pivots: Ints, hops: Floats
) -> _Points:
    """Move each point to where its neighbours and pivots would have it, again and again."""
    own, other = graph.nonzero()
    # A far pivot speaks for all the vertices around it.
    speaks_for = np.clip(np.bincount(part)[part, None] / pivots.shape[1], 1, 1 + hops**1.5)
    weights = ((hops > 1) * speaks_for / np.maximum(hops, 1) ** 2).astype(np.float32)
    total = 0.2 + weights.sum(axis=1) + np.bincount(own, minlength=len(points))
    points = points.astype(np.complex64)
    lengths = hops.astype(np.float32)
    for _ in range(_STRESS_STEPS):
        apart = points[:, None] - points[pivots]
        pull = (apart * (weights * (lengths / (abs(apart) + 1e-6) - 1))).sum(axis=1)
        apart = points[own] - points[other]
        np.add.at(pull, own, apart * (1 / (abs(apart) + 1e-6) - 1))
        points += pull / total
    return points.astype(complex)


def _fanned(points: _Points, graph: "csr_array") -> _Points:
    """Set a hub's leaves evenly around it: far pivots push them all to one side."""
    leaves = np.flatnonzero(np.diff(graph.indptr) == 1)
    leaves = leaves[np.argsort(graph.indices[graph.indptr[leaves]], kind="stable")]
    hubs = graph.indices[graph.indptr[leaves]]
    count = np.bincount(hubs)[hubs]
    rank = np.arange(len(hubs)) - np.searchsorted(hubs, hubs)
    around = points[hubs] + _FAN_RADIUS * np.exp(2j * np.pi * rank / count)
    points[leaves] = np.where(count >= _HUB_LEAVES, around, points[leaves])
    return points


def _packed(points: _Points, part: Ints) -> _Points:
    """Set the components under each other in columns, widest first."""
    xy = np.column_stack([points.real, points.imag])
    low = np.full((part.max() + 1, 2), np.inf)
    high = np.full((part.max() + 1, 2), -np.inf)
    np.minimum.at(low, part, xy)
    np.maximum.at(high, part, xy)
    width, height = (high - low + 1).T
    page = max(height.max(), np.sqrt(width @ height / _PAGE_ASPECT))
    corners = np.zeros(len(low), complex)
    depth = 0.0
    left = 0.0
    right = 0.0
    for each in np.argsort(-width, kind="stable"):
        if depth + height[each] > page:  # start a new column
            depth = 0.0
            left = right
        depth += height[each]
        right = max(right, left + width[each])
        corners[each] = left - 1j * depth
    return points + (corners - low @ [1, 1j])[part]
