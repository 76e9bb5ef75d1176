"""The one scorer: every figure of a schedule comes from its transmissions alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wavefair.core.errors import InputError
from wavefair.core.kernel import lean_kernel
from wavefair.core.lists import Lists
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.model.network import Network
from wavefair.links.model.transmissions import IDLE, Transmissions
from wavefair.links.radio.contention import Contention, find_successes
from wavefair.links.radio.interference import Interference


class _Tallies(NamedTuple):
    """(num_links,) each. The slots of a link's `first` success, and `after_last` one."""

    successes: Ints
    longest_wait: Ints
    first: Ints
    after_last: Ints


class _Stretch(NamedTuple):
    """Some slots from `first_slot` on: the links that send in each, and their channels."""

    first_slot: int
    links: Lists
    channels: Ints


class _Scratch(NamedTuple):
    """One slot, as `find_successes` takes it."""

    channel: Ints
    senders: Ints
    is_clear: Bools


@dataclass(frozen=True, eq=False, repr=False)
class Score:
    """What a schedule delivers.

    Attributes
    ----------
    succeeded : (num_transmissions,)
    successes : (num_links,)
    longest_wait : (num_links,)
        The most slots in a row without a success; infinite for a link that a frame leaves out.
    throughput
        The rates of the successes, summed, per slot.
    """

    slots: int
    succeeded: Bools
    successes: Ints
    failures: int
    longest_wait: Floats
    throughput: float

    def __repr__(self) -> str:
        return f"Score(throughput {self.throughput:.6g}, {self.failures:,} failed)"


class Scorer:
    """Scores a schedule a stretch of slots at a time, so that a long one need not be kept.

    Parameters
    ----------
    rates : (slots, num_links)
        In place of the weights. A transmission at rate 0 fails.
    """

    def __init__(self, interference: Interference, rates: Floats | None = None) -> None:
        self._interference = interference
        self._rates = rates
        self._tallies = _Tallies(*np.zeros((4, interference.network.num_links), np.int64))
        self._slots = 0
        self._attempts = 0
        self._carried = 0.0

    def add(self, sent: Transmissions) -> Bools:
        """Take the next slots, and return which of their transmissions succeeded."""
        links = self._interference.links
        usable = self._interference.usable
        rates = None if self._rates is None else self._rates[self._slots + sent.slot, sent.link]
        succeeded = np.ones(len(sent), dtype=bool) if rates is None else rates > 0
        scratch = _Scratch(
            channel=np.full(len(usable), IDLE, np.int8),
            senders=np.empty(len(links.at_node.start) - 1, np.int32),
            is_clear=np.empty(len(usable), dtype=bool),
        )
        stretch = _Stretch(
            first_slot=self._slots,
            links=Lists(sent.slot_starts(), np.ascontiguousarray(sent.link, np.int32)),
            channels=np.ascontiguousarray(sent.channel, np.int8),
        )
        _tally(links, usable, stretch, scratch, succeeded, self._tallies)
        self._slots += sent.slots
        self._attempts += len(sent)
        if rates is not None:
            self._carried += float(rates[succeeded].sum(dtype=np.float64))
        return succeeded

    def total(self, succeeded: Bools, *, repeats: bool) -> Score:
        tallies = self._tallies
        successes = tallies.successes
        last_wait = self._slots - tallies.after_last
        if repeats:
            last_wait += tallies.first
        longest = np.maximum(tallies.longest_wait, last_wait, dtype=float)
        if repeats:
            longest[successes == 0] = np.inf
        weights = self._interference.network.weights
        carried = float(weights @ successes) if self._rates is None else self._carried
        failures = self._attempts - int(successes.sum())
        return Score(self._slots, succeeded, successes, failures, longest, carried / self._slots)


def score(interference: Interference, sent: Transmissions, *, rates: Floats | None = None) -> Score:
    scorer = Scorer(interference, rates)
    return scorer.total(scorer.add(sent), repeats=sent.repeats)


@lean_kernel
def _tally(
    net: Contention,
    usable: Bools,
    stretch: _Stretch,
    scratch: _Scratch,
    succeeded: Bools,
    tallies: _Tallies,
) -> None:
    """Strike out each slot's failures, and tally each link's successes and waits."""
    channel, senders, clear = scratch
    first_slot, links, channels = stretch
    for row in range(len(links.start) - 1):
        slot = first_slot + row
        entries = range(links.start[row], links.start[row + 1])
        if links.start[row] == links.start[row + 1]:
            continue
        for entry in entries:
            channel[links.items[entry]] = channels[entry]
        find_successes(net, channel, usable, senders, clear)
        for entry in entries:
            link = links.items[entry]
            clear[link] &= channel[link] >= 0  # a link's one radio cannot send twice in a slot
            channel[link] = IDLE
        for entry in entries:
            link = links.items[entry]
            succeeded[entry] &= clear[link]
            if succeeded[entry]:
                if tallies.successes[link] == 0:
                    tallies.first[link] = slot
                tallies.successes[link] += 1
                wait = slot - tallies.after_last[link]
                tallies.longest_wait[link] = max(tallies.longest_wait[link], wait)
                tallies.after_last[link] = slot + 1


def checked_trace(
    name: str, trace: ArrayLike | None, network: Network, slots: int
) -> Floats | None:
    """Return the first `slots` rows of a (slots, num_links) trace."""
    if trace is None:
        return None
    rows = np.asarray(trace)
    is_table = rows.ndim == 2 and rows.dtype.kind in "biuf"
    if not is_table or rows.shape[1] != network.num_links or len(rows) < slots:
        raise InputError(
            f"{name} has shape {rows.shape}; it needs a row of numbers for each of {slots} slots "
            f"and a column for each of {network.num_links} links."
        )
    return rows[:slots]
