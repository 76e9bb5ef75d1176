"""Families of networks, for training and for studies."""

import math
from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wavefair.core.errors import check_choice
from wavefair.core.options import takes
from wavefair.core.types import Floats, Ints
from wavefair.links.model.network import Network
from wavefair.links.model.options import GenerateNetworkOptions

_Drawn = tuple[Ints, Floats | None]  # links as pairs of node indices, and node positions
_USUAL = GenerateNetworkOptions()


@takes(GenerateNetworkOptions)
def generate_network(family: str = "paper", options: GenerateNetworkOptions = _USUAL) -> Network:
    """Draw a network of about `links` links from one of `FAMILIES`.

    At 500 links, `paper` is the link paper's recipe. Other sizes keep the noise that it has at
    that size, and so its local structure.
    """
    draw = FAMILIES[check_choice("family", family, FAMILIES)]
    ends, positions_m = draw(options.links, np.random.default_rng(options.seed))
    count = int(ends.max()) + 1 if positions_m is None else len(positions_m)
    return Network.from_indices([str(n) for n in range(count)], ends, positions_m=positions_m)


def _paper(links: int, rng: np.random.Generator) -> _Drawn:
    while True:
        if links == 500:
            side = int(rng.integers(15, 20))
            noise = 0.01 * side
        else:
            side, noise = max(2, round(0.5 + math.sqrt(links / 1.83))), 0.17
        positions = _lattice(side) + rng.normal(0, noise, (side * side, 2))
        ends = _grid_neighbours_within(positions, side, 1.2)
        if len(ends) and (links != 500 or _is_kept_by_paper(ends)):
            return ends, positions


def _grid_neighbours_within(positions: Floats, side: int, radius: float) -> Ints:
    """Return the pairs within `radius`; four cells apart would take ten deviations of noise."""
    steps = np.array(sorted({abs(x * side + y) for x in range(4) for y in range(-3, 4)} - {0}))
    squared = np.zeros((len(positions), len(steps)))
    for axis in positions.T:
        ahead = sliding_window_view(np.append(axis, np.full(steps[-1], np.inf)), steps[-1] + 1)
        squared += (ahead[:, steps] - axis[:, None]) ** 2
    near, step = np.nonzero(squared <= radius**2)
    return np.column_stack([near, near + steps[step]])


def _is_kept_by_paper(ends: Ints) -> bool:
    import rustworkx

    conflict_degree = (np.bincount(ends.ravel())[ends] - 1).sum(axis=1).mean()
    if not (450 <= len(ends) <= 550 and 5.5 <= conflict_degree <= 6.5):
        return False
    graph = rustworkx.PyGraph()
    graph.extend_from_edge_list(list(map(tuple, ends.tolist())))
    return sum(len(part) > 1 for part in rustworkx.connected_components(graph)) == 1


def _geometric(links: int, rng: np.random.Generator) -> _Drawn:
    from scipy.spatial import KDTree

    count, mean_degree = max(3, round(links / 2.2)), 4.6
    while True:
        positions = rng.uniform(0, math.sqrt(count * math.pi / mean_degree), (count, 2))
        positions = positions[np.lexsort((positions[:, 1], positions[:, 0].astype(int)))]
        ends = KDTree(positions).query_pairs(1.0, output_type="ndarray")
        if len(ends):
            return ends[np.lexsort(ends.T[::-1])], positions


def _erdos_renyi(links: int, rng: np.random.Generator) -> _Drawn:
    count = max(links // 2, math.ceil(1 + math.sqrt(2 * links)))
    pair = rng.choice(count * (count - 1) // 2, links, replace=False)
    later = ((1 + np.sqrt(1 + 8 * pair)) / 2).astype(np.int64)
    return np.column_stack([pair - later * (later - 1) // 2, later]), None


def _barabasi_albert(links: int, rng: np.random.Generator) -> _Drawn:
    ends = [0, 1]  # a node stands here once per link, so a uniform pick follows degree
    for node, picks in enumerate(rng.random((links // 2, 2)).tolist(), start=2):
        first, second = (ends[int(pick * len(ends))] for pick in picks)
        while second == first:
            second = ends[rng.integers(len(ends))]
        ends += [first, node, second, node]
    return np.reshape(ends, (-1, 2)), None


def _ring(links: int, rng: np.random.Generator) -> _Drawn:
    nodes = np.arange(max(3, links))
    angle = 2 * math.pi * nodes / len(nodes)
    positions = np.column_stack([np.cos(angle), np.sin(angle)]) / (2 * math.sin(angle[1] / 2))
    return np.column_stack([nodes, np.roll(nodes, -1)]), positions


def _grid(links: int, rng: np.random.Generator) -> _Drawn:
    side = max(2, round(0.5 + math.sqrt(links / 2)))
    return _grid_neighbours_within(_lattice(side), side, 1.0), _lattice(side)


def _star(links: int, rng: np.random.Generator) -> _Drawn:
    return np.column_stack([np.zeros(links, int), np.arange(1, links + 1)]), None


def _tree(links: int, rng: np.random.Generator) -> _Drawn:
    children = np.arange(1, links + 1)
    return np.column_stack([rng.integers(children), children]), None


def _complete(links: int, rng: np.random.Generator) -> _Drawn:
    return np.column_stack(np.triu_indices(round(0.5 + math.sqrt(2 * links)), 1)), None


def _lattice(side: int) -> Floats:
    return np.indices((side, side), dtype=np.float64).reshape(2, -1).T


FAMILIES: dict[str, Callable[[int, np.random.Generator], _Drawn]] = {
    "paper": _paper,
    "geometric": _geometric,
    "erdos-renyi": _erdos_renyi,
    "barabasi-albert": _barabasi_albert,
    "ring": _ring,
    "grid": _grid,
    "star": _star,
    "tree": _tree,
    "complete": _complete,
}
