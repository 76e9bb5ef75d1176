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
    link, is_flipped : (num_records,)
    """

    first: Ints
    link: Ints
    is_flipped: Bools

    @classmethod
    def of(cls, ends: Ints, *, directed: bool) -> Self:
        first, link = first_of_each(_keys(ends if directed else np.sort(ends, axis=1)))
        return cls(first, link, ends[:, 0] != ends[first[link], 0])

    def largest(self, values: Floats) -> Floats:
        """Return each link's largest of the records' values, passing over NaN."""
        found = np.full((len(self.first), *values.shape[1:]), np.nan)
        np.fmax.at(found, self.link, values)
        return found

    def each_way(self, values: Floats) -> Floats:
        """The same for (num_records, 2, ...) values along each record and against it."""
        is_flipped = self.is_flipped.reshape(-1, *[1] * (values.ndim - 1))
        return self.largest(np.where(is_flipped, values[:, ::-1], values))


def opposite(ends: Ints, values: Floats) -> Floats:
    """Return for each record the largest value of those that run the other way, or NaN."""
    merger = Merger.of(ends, directed=False)
    each_way = merger.each_way(np.stack([values, np.full_like(values, np.nan)], axis=1))
    return each_way[merger.link, 1 - merger.is_flipped]


def or_the_other_way(values: Floats) -> Floats:
    """Give a direction without a value that of the other."""
    return np.where(np.isnan(values), values[:, ::-1], values)


def _keys(ends: Ints) -> Ints:
    return ends[:, 0].astype(np.int64) * (int(ends.max(initial=0)) + 1) + ends[:, 1]
