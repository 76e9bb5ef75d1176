"""Records of one direction each, joined into links that know both."""

from typing import NamedTuple, Self

import numpy as np

from wavefair.core.lists import first_of_each
from wavefair.core.types import Bools, Floats, Ints


class Merger(NamedTuple):
    """Which link each record belongs to.

    Attributes
    ----------
    first : (num_links,)
        Each link's first record, which gives it its direction.
    link : (num_records,)
    repeats, is_flipped : (num_records - num_links,)
        The other records, and whether each runs against its link.
    """

    first: Ints
    link: Ints
    repeats: Ints
    is_flipped: Bools

    @classmethod
    def of(cls, ends: Ints, *, directed: bool) -> Self:
        first, link = first_of_each(_keys(ends, directed=directed))
        is_repeat = np.ones(len(ends), bool)
        is_repeat[first] = False
        repeats = np.flatnonzero(is_repeat)
        return cls(first, link, repeats, ends[repeats, 0] != ends[first[link[repeats]], 0])

    def largest(self, values: Floats) -> Floats:
        """Return each link's largest of the records' values, passing over NaN."""
        return self._largest(values, values[self.repeats])

    def each_way(self, values: Floats) -> Floats:
        """The same for (num_records, 2, ...) values along each record and against it."""
        repeated = values[self.repeats]
        repeated[self.is_flipped] = repeated[self.is_flipped, ::-1]
        return self._largest(values, repeated)

    def _largest(self, values: Floats, repeated: Floats) -> Floats:
        found = values.take(self.first, axis=0).astype(np.float64, copy=False)
        np.fmax.at(found, self.link[self.repeats], repeated)  # slow, so only for the repeats
        return found


def opposite(ends: Ints, values: Floats) -> Floats:
    """Return for each record the largest value of those that run the other way, or NaN."""
    found = np.full(values.shape, np.nan)
    records = _maybe_repeated(ends)
    merger = Merger.of(ends[records], directed=False)
    each_way = merger.each_way(np.stack([values[records], found[records]], axis=1))
    other_way = np.ones(len(records), np.intp)
    other_way[merger.repeats[merger.is_flipped]] = 0
    found[records] = each_way[merger.link, other_way]
    return found


def or_the_other_way(values: Floats) -> Floats:
    """Give a direction without a value that of the other."""
    return np.where(np.isnan(values), values[:, ::-1], values)


def _keys(ends: Ints, *, directed: bool) -> Ints:
    """Return a number for each record, the same for all that are one link."""
    source, target = ends.T
    if not directed:
        source, target = np.minimum(source, target), np.maximum(source, target)
    return source.astype(np.int64) * (int(ends.max(initial=0)) + 1) + target


def _maybe_repeated(ends: Ints) -> Ints:
    """Return the records at a node that has a link with several. Finding these is fast."""
    size = int(ends.max(initial=0)) + 1
    keys = np.sort(_keys(ends, directed=False))
    repeated = keys[1:][keys[1:] == keys[:-1]]
    return np.flatnonzero(np.isin(np.minimum(*ends.T), repeated // size))
