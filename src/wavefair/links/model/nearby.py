"""Pairs of points within a distance, counted before they are listed."""

from wavefair.core.limits import check_limit
from wavefair.core.types import Floats, Ints


def pairs_within(points: Floats, distance: float, limit: int, remedy: str) -> Ints:
    """Return (num_pairs, 2) indices of the points at most `distance` apart, or refuse too many."""
    from scipy.spatial import KDTree

    tree = KDTree(points)
    if len(points) ** 2 > 2 * limit:
        # A sample goes first, with room for its error: an exact count of a dense set is slow.
        for sample, room in ((KDTree(points[:: 1 + len(points) // 500]), 2), (tree, 1)):
            pairs = (sample.count_neighbors(tree, distance) / sample.n - 1) * tree.n / 2
            if pairs > room * limit:
                check_limit("node pairs in range", round(pairs), limit, remedy)
    return tree.query_pairs(distance, output_type="ndarray")
