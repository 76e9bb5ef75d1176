"""A schedule: who transmits in which slot, on which channel."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from wavefair.core.types import Bools, Floats, Ints
from wavefair.core.words import counted

IDLE = -1
"""The channel of a link that does not transmit."""


class Destination(NamedTuple):
    """Where packets go: a node, or ``"*"`` for any gateway."""

    target: Hashable
    from_gateways: bool


class Moves(NamedTuple):
    """What a schedule's arcs carry; see `Network.arc_ends`. Arrays have an entry for each move.

    In a run, an arc sends `amount` packets for a destination in a slot. A frame has no `slot`,
    and `amount` is the part of the sender's packets for the destination that takes the arc.
    """

    slot: Ints | None
    arc: Ints
    destination: Ints
    amount: Floats
    destinations: Sequence[Destination]

    def __repr__(self) -> str:
        moves = counted(len(self.arc), "move")
        return f"Moves({moves} to {counted(len(self.destinations), 'destination')})"


class Vanished(NamedTuple):
    """A link that a schedule uses and the network lacks, and whose packets it was to carry."""

    source: Hashable
    target: Hashable
    destinations: frozenset[Destination] = frozenset()


@dataclass(frozen=True, eq=False, repr=False)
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
    is_reversed : (num_transmissions,)
        Whether the link's target is the one that sends. None if that is never so.
    radios : (num_links, 2)
        Where only their count was given, the number of the radio at each end of each link, or -1.
    reserved
        The slots that open a frame, and in which every radio listens to a shared cell.
    moves
        With traffic: the routes of a frame, or what a run sent.
    vanished
        For a schedule that was read: the links whose transmissions had to be left out.
    """

    slots: int
    slot: Ints
    link: Ints
    channel: Ints
    repeats: bool = True
    is_reversed: Bools | None = None
    radios: Ints | None = None
    reserved: int = 0
    moves: Moves | None = None
    vanished: tuple[Vanished, ...] = ()

    @classmethod
    def from_channels(cls, rows: Iterable[Ints], *, repeats: bool = True) -> Self:
        """Collect each slot's (num_links,) channels, with `IDLE` for the silent links."""
        table = np.array(list(rows), np.int8)
        is_on = table != IDLE
        slot = np.repeat(np.arange(len(table), dtype=np.int32), np.count_nonzero(is_on, axis=1))
        entries = np.flatnonzero(is_on)
        link = (entries - slot * np.int64(table.shape[1])).astype(np.int32)
        return cls(len(table), slot, link, table.ravel()[entries], repeats)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Run stretches of slots one after another, once."""
        starts = np.cumsum([0, *(part.slots for part in parts)], dtype=np.int32)
        slot = np.concatenate(
            [part.slot + start for part, start in zip(parts, starts, strict=False)]
        )
        link = np.concatenate([part.link for part in parts])
        channel = np.concatenate([part.channel for part in parts])
        flags = [part.is_reversed for part in parts if part.is_reversed is not None]
        is_reversed = np.concatenate(flags) if flags else None
        return cls(int(starts[-1]), slot, link, channel, repeats=False, is_reversed=is_reversed)

    def __repr__(self) -> str:
        kind = "frame" if self.repeats else "run"
        return f"Transmissions({len(self):,} in a {kind} of {counted(self.slots, 'slot')})"

    def __len__(self) -> int:
        return len(self.link)

    def __iter__(self) -> Iterator[tuple[int, int, int]]:
        """Yield (slot, link, channel)."""
        return zip(self.slot.tolist(), self.link.tolist(), self.channel.tolist(), strict=True)

    def take(self, entries: Ints | Bools) -> Self:
        return replace(
            self,
            slot=self.slot[entries],
            link=self.link[entries],
            channel=self.channel[entries],
            is_reversed=None if self.is_reversed is None else self.is_reversed[entries],
        )

    def reversing(self, is_reversed: Bools) -> Self:
        return replace(self, is_reversed=is_reversed)

    def lasting(self, slots: int) -> Self:
        return replace(self, slots=slots)

    def evenly(self, wanted: Ints) -> Bools:
        """Choose (num_links,) `wanted` of each link's transmissions, evenly spaced among them."""
        link = self.link
        had = np.bincount(self.link, minlength=len(wanted))
        turn = np.empty(len(link), np.int64)
        first_turn = (had.cumsum() - had).repeat(had)
        turn[np.argsort(link, kind="stable")] = np.arange(len(link)) - first_turn
        return turn * wanted[link] % had[link] < wanted[link]

    def arcs(self, num_links: int) -> Ints:
        """Return each transmission's link, plus `num_links` where it is reversed."""
        is_reversed = False if self.is_reversed is None else self.is_reversed
        return (self.link + num_links * is_reversed).astype(np.int32)

    def slot_starts(self) -> Ints:
        """Return (slots + 1,) offsets: slot t owns the entries from offset t up to offset t + 1."""
        return np.searchsorted(self.slot, np.arange(self.slots + 1, dtype=self.slot.dtype))

    def to_dense(self, num_links: int) -> Bools:
        """Return (slots, num_links): whether each link transmits in each slot."""
        active = np.zeros((self.slots, num_links), dtype=bool)
        active[self.slot, self.link] = True
        return active
