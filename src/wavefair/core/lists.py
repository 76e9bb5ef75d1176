"""Ragged lists of indices, in the two flat arrays that kernels read."""

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from wavefair.core.types import Floats, Ints

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Number = TypeVar("Number", bound=np.generic)


class Lists(NamedTuple):
    """List i is ``items[start[i] : start[i + 1]]``."""

    start: Ints
    items: Ints

    @property
    def sizes(self) -> Ints:
        return np.diff(self.start)

    @property
    def owners(self) -> Ints:
        """For each item, the list that holds it."""
        return np.repeat(np.arange(len(self.start) - 1, dtype=np.int32), self.sizes)

    def get(self, position: int) -> Ints:
        return self.items[self.start[position] : self.start[position + 1]]

    def sums(self, values: Floats | Ints) -> Floats:
        """Sum `values`, indexed by item, over each list."""
        return np.bincount(self.owners, values[self.items], len(self.start) - 1).astype(float)

    def take(self, positions: Ints) -> "Lists":
        sizes = self.sizes[positions]
        start = _offsets(sizes)
        shift = np.repeat(self.start[positions] - start[:-1], sizes)
        return Lists(start, self.items[np.arange(start[-1]) + shift])

    def transposed(self, num_items: int) -> "Lists":
        return grouped(self.items, self.owners, num_items)

    def repeated(self, copies: int, stride: int) -> "Lists":
        """Return all lists `copies` times over, with each copy's items `stride` further on."""
        shifts = np.arange(copies, dtype=np.int32)[:, None] * np.int32(stride)
        return Lists(_offsets(np.tile(self.sizes, copies)), (self.items + shifts).ravel())

    def to_matrix(self, num_items: int, dtype: type = np.float64) -> "csr_array":
        from scipy.sparse import csr_array

        ones: Floats = np.ones(len(self.items), dtype)
        return csr_array((ones, self.items, self.start), shape=(len(self.start) - 1, num_items))


def grouped(owners: Ints, items: Ints, num_lists: int) -> Lists:
    """Put each item in its owner's list, keeping their order."""
    start = _offsets(np.bincount(owners, minlength=num_lists))
    return Lists(start, items[np.argsort(owners, kind="stable")].astype(np.int32))


def lists_of(members: Iterable[Ints]) -> Lists:
    parts = [np.empty(0, np.int32), *members]
    return Lists(_offsets([len(part) for part in parts[1:]]), np.concatenate(parts, dtype=np.int32))


def rows_of(matrix: "csr_array") -> Lists:
    return Lists(matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32))


def joined(first: Lists, second: Lists) -> Lists:
    start = np.concatenate([first.start, second.start[1:] + first.start[-1]])
    return Lists(start, np.concatenate([first.items, second.items]))


def no_lists(num_lists: int) -> Lists:
    """Return `num_lists` empty lists."""
    return Lists(np.zeros(num_lists + 1, np.int32), np.empty(0, np.int32))


def places(wanted: Iterable[Hashable], among: Iterable[Hashable]) -> Ints:
    """Return where each id stands among the others, or -1."""
    index = {each: place for place, each in enumerate(among)}
    return np.array([index.get(each, -1) for each in wanted], np.int64)


def reordered(values: NDArray[Number], was_at: Ints, *, new: float = 0) -> NDArray[Number]:
    """Take the `places` along the last axis. Where one is -1, the value is `new`."""
    blank = np.full((*values.shape[:-1], 1), new, values.dtype)
    return np.concatenate([values, blank], axis=-1).take(was_at, axis=-1)


def _offsets(sizes: Ints | list[int]) -> Ints:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)


def first_of_each(keys: Ints | Floats) -> tuple[Ints, Ints]:
    """Return where each distinct key first stands, in order, and every key's place among those."""
    order = np.argsort(keys)
    ranked = keys[order]
    is_start = np.ones(len(keys), bool)
    is_start[1:] = ranked[1:] != ranked[:-1]
    starts = np.flatnonzero(is_start)
    first = np.minimum.reduceat(order, starts)
    is_first = np.zeros(len(keys), bool)
    group = np.empty(len(keys), np.int32)
    is_first[first] = True
    place = np.cumsum(is_first, dtype=np.int32)[first] - 1
    group[order] = place.repeat(np.diff(starts, append=len(keys)))
    return np.flatnonzero(is_first), group
