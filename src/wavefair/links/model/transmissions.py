"""A schedule: who transmits in which slot, on which channel."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wavefair.core.types import Bools, Ints

IDLE = -1
"""The channel of a link that does not transmit."""


@dataclass(frozen=True, eq=False)
class Transmissions:
    """One entry per transmission, sorted by slot.

    Attributes
    ----------
    slots
        The horizon or frame length, which may end in empty slots.
    slot, link, channel : (num_transmissions,)
        All counted from 0; `link` indexes the network's links.
    repeats
        Whether this is a frame, whose waits run on into its next repetition.
    """

    slots: int
    slot: Ints
    link: Ints
    channel: Ints
    repeats: bool = True

    @classmethod
    def from_channels(cls, rows: Iterable[Ints], *, repeats: bool = True) -> Self:
        """Collect each slot's (num_links,) channels, with `IDLE` for the silent links."""
        links, channels = [], []
        for row in rows:
            active = np.flatnonzero(row != IDLE)
            links.append(active.astype(np.int32))
            channels.append(row[active].astype(np.int8, copy=False))
        slot = np.repeat(np.arange(len(links), dtype=np.int32), [len(each) for each in links])
        return cls(len(links), slot, np.concatenate(links), np.concatenate(channels), repeats)

    def __len__(self) -> int:
        return len(self.link)

    def __iter__(self) -> Iterator[tuple[int, int, int]]:
        """Yield (slot, link, channel)."""
        return zip(self.slot.tolist(), self.link.tolist(), self.channel.tolist(), strict=True)

    def take(self, entries: Ints | Bools) -> Self:
        columns = ("slot", "link", "channel")
        return replace(self, **{name: getattr(self, name)[entries] for name in columns})

    def slot_starts(self) -> Ints:
        """Return (slots + 1,) offsets: slot t owns the entries from offset t up to offset t + 1."""
        return np.searchsorted(self.slot, np.arange(self.slots + 1, dtype=self.slot.dtype))

    def to_dense(self, num_links: int) -> Bools:
        """Return (slots, num_links): whether each link transmits in each slot."""
        active = np.zeros((self.slots, num_links), dtype=bool)
        active[self.slot, self.link] = True
        return active
