"""Links and wires in the direction of their packets, numbered as in `Network.arc_ends`."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.limits import MAX_OVERLOAD
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.model.network import Network
from wavefair.links.radio.interference import Interference
from wavefair.links.traffic.flows import USUAL_TRIES

_Values = TypeVar("_Values", Floats, Ints, Bools)

# What a link sends in a slot, where we size the packets.
_LEAST_PACKETS = 100  # so that rounding a rate costs under 1%
_MOST_PACKETS = 1e6  # so that the counts of a long run stay exact
_USELESS = 0.1  # of the tries acknowledged: below it, more cells would not save a round


class History(NamedTuple):
    """The rounds of a trace. A network without one has a single round.

    Attributes
    ----------
    parts : (num_rounds,)
        Each round's part of the time.
    delivery, acks : (num_rounds, num_arcs, hopping channels)
        The part of the packets that arrives, and the part of those that is acknowledged.
    success : (num_rounds, num_arcs)
        The packets that get over for each one that is sent, repeats included.
    """

    parts: Floats
    delivery: Floats
    acks: Floats
    success: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Arcs:
    """Arrays have an entry for each arc, unless they say otherwise.

    Attributes
    ----------
    rate
        The packets that it sends in a slot; 0 if it cannot be used.
    delivery, success
        As in `History`, for the one round that stands for all.
    outage
        The part of the time that this round leaves out, as the arc is of no use then.
    relays : (num_nodes,)
        Whether each node forwards packets.
    packet
        The size of a packet, in the unit of the weights.
    """

    tail: Ints
    head: Ints
    rate: Ints
    delivery: Floats
    success: Floats
    outage: Floats
    history: History
    relays: Bools
    packet: float
    num_links: int

    @cached_property
    def link(self) -> Ints:
        """Whose time each arc takes: its link's. Past those, each way of a wire has its own."""
        links = np.arange(self.num_links, dtype=np.int32)
        return np.r_[links, links, self.wired - self.num_links].astype(np.int32)

    @property
    def wired(self) -> Ints:
        return np.arange(2 * self.num_links, len(self.tail))

    @cached_property
    def goodput(self) -> Floats:
        """What arrives in a slot, in the unit of the weights."""
        return self.rate * self.packet * self.success

    @property
    def is_lossy(self) -> Bools:
        return (self.history.success < 1).any(axis=0) & (self.rate > 0)

    def risk(self, tries: float) -> Floats:
        """Return the chance that a packet does not get over in so many tries."""
        return np.minimum(self.outage + (1 - self.delivery.mean(axis=1)) ** tries, 1)

    def by_link(self, values: _Values) -> _Values:
        """Return (2, num_links): the values along each link and against it, without the wires'."""
        return values[: 2 * self.num_links].reshape(2, -1)

    def with_wires(self, shares: Floats) -> Floats:
        """Return each arc's share of the slots, from the links' (2, num_links). A wire has all."""
        return np.r_[shares.ravel(), np.ones(len(self.wired))]

    def only(self, is_kept: Bools) -> Self:
        return replace(self, rate=self.rate * is_kept)

    def in_round(self, number: int) -> Self:
        success = self.history.success[number]
        return replace(
            self.only(success > 0), delivery=self.history.delivery[number], success=success
        )

    def in_bad_rounds(self, tries: int | None, misses: float) -> Self:
        """Return the arcs to plan on, when this part of the packets may be lost.

        An arc loses packets at the ratio that exhausts as many tries as its rounds do together,
        and carries what it does in all but the very worst of them.
        """
        history = self.history
        if len(history.parts) == 1:
            return self
        acknowledged = (history.delivery * history.acks).mean(axis=2)
        works = acknowledged >= np.minimum(_USELESS, acknowledged.max(axis=0))
        weights = history.parts[:, None] * works
        outage = np.clip(1 - weights.sum(axis=0), 0, 1).round(12)
        weights /= weights.sum(axis=0)

        power = min(tries or USUAL_TRIES, USUAL_TRIES)
        lost = (weights * (1 - history.delivery.mean(axis=2)) ** power).sum(axis=0) ** (1 / power)
        by_channel = np.einsum("ra,rac->ac", weights, history.delivery)
        delivery = by_channel * ((1 - lost) / by_channel.mean(axis=1).clip(1e-30))[:, None]

        success = np.quantile(
            history.success, misses, axis=0, weights=weights, method="inverted_cdf"
        )
        return replace(self, delivery=delivery.clip(0, 1), success=success, outage=outage)


def arcs_of(
    interference: Interference, tries: int | None = None, *, counts_packets: bool = False
) -> Arcs:
    """Return the arcs as they are on average. With `counts_packets`, a packet is 1."""
    network = interference.network
    history = _history_of(network, tries)
    rates = network.rates
    slow_wires = network.wires.rates[network.wires.rates < rates.max()]
    packet = 1.0 if counts_packets else _packet_size(np.r_[rates.ravel(), slow_wires])
    on_air = whole_packets(rates.T, packet) * interference.usable
    if network.directed:
        on_air[1] = 0
    # No demand can fill a wire that is this much faster than any link.
    unstated = MAX_OVERLOAD * max(float(rates.max()), packet)
    wired = np.where(np.isinf(network.wires.rates), unstated, network.wires.rates)
    success = history.parts @ history.success
    tail, head = np.ascontiguousarray(network.arc_ends.T)
    return Arcs(
        tail=tail,
        head=head,
        rate=np.r_[on_air.ravel(), whole_packets(wired.T, packet).ravel()] * (success > 0),
        delivery=np.einsum("r,rac->ac", history.parts, history.delivery),
        success=success,
        outage=np.zeros(len(tail)),
        history=history,
        relays=np.ones(network.num_nodes, bool) if network.is_leaf is None else ~network.is_leaf,
        packet=packet,
        num_links=network.num_links,
    )


def whole_packets(rates: Floats, packet: float) -> Ints:
    return np.minimum(rates / packet * (1 + 1e-9), 2.0**40).astype(np.int64)


def _history_of(network: Network, tries: int | None) -> History:
    ratios: Floats = np.ones((network.num_links, 2, 1, 1))
    if network.delivery is not None:
        by_round = network.round_delivery
        ratios = network.delivery[:, :, None] if by_round is None else by_round
    is_unknown = np.isnan(ratios).any(axis=(1, 2, 3))
    if np.any(is_unknown):
        link = int(is_unknown.argmax())
        raise InputError(
            f"Link {network.describe_link(link)} has no quality that is a ratio from 0 to 1. "
            "Correct it, or take every link as perfect with `weight='none'`."
        )
    back = np.ones_like(ratios)
    if network.loses_acks is not None:
        back[network.loses_acks] = ratios[network.loses_acks, ::-1]
    of_wires = np.ones((2 * network.wires.size, *ratios.shape[2:]))
    delivery, acks = (
        np.concatenate([each[:, 0], each[:, 1], of_wires]).swapaxes(0, 1).copy()
        for each in (ratios, back)
    )
    parts = np.ones(1) if network.rounds is None else network.rounds.parts
    return History(parts, delivery, acks, _success(delivery, acks, tries or math.inf))


def _success(delivery: Floats, acks: Floats, tries: float) -> Floats:
    """Return the chance that a packet gets over, divided by the tries that it takes."""
    arrives = delivery.mean(axis=2)
    is_acknowledged = (delivery * acks).mean(axis=2)
    gets_over = 1 - (1 - arrives) ** tries
    stops = 1 - (1 - is_acknowledged) ** tries
    return is_acknowledged * np.divide(gets_over, stops, out=np.zeros_like(stops), where=stops > 0)


def _packet_size(weights: Floats) -> float:
    """Return 1 for whole weights, or else a power of ten at which rounding costs under 1%."""
    fractions = weights[weights % 1 > 0]
    size = min(1.0, 10 ** math.floor(math.log10(fractions.min(initial=1e9) / _LEAST_PACKETS)))
    return float(max(size, 10 ** math.ceil(math.log10((weights.max() or 1) / _MOST_PACKETS))))
