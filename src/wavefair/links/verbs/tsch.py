"""Frames that a TSCH network can run, and each node's cells in them."""

import logging
import math
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from wavefair.core.errors import InputError, check_count
from wavefair.core.options import options_of
from wavefair.core.types import Floats, Ints
from wavefair.links.model.minimums import check_slots
from wavefair.links.model.network import Network
from wavefair.links.radio.options import RadioOptions
from wavefair.links.results.result import LinkResult, Scored
from wavefair.links.results.score import score
from wavefair.links.traffic.flows import USUAL_TRIES, Flows
from wavefair.links.traffic.next_hops import Route
from wavefair.links.verbs.options import PlanOptions, ScheduleOptions, TschOptions
from wavefair.links.verbs.plan import as_start, plan
from wavefair.links.verbs.schedule import schedule

MAX_SLOTFRAME_LENGTH = 65_535
"""The standard stores it in 16 bits."""

_QUEUE = 16

_log = logging.getLogger("wavefair")


class Cell(NamedTuple):
    slot_offset: int
    channel_offset: int
    option: Literal["TX", "RX", "SHARED"]
    neighbour: Hashable | None


@dataclass(frozen=True, eq=False, repr=False)
class Slotframe:
    """Every node's cells, in order of slot. Each begins with the shared cell at (0, 0).

    With traffic, `routes` holds the next hops that the cells were planned for. The radios must
    hop over at least `least_channels` channels, and follow `hopping_sequence` if it has any.
    """

    length: int
    hopping_length: int
    cells: Mapping[Hashable, list[Cell]]
    routes: Mapping[Hashable, list[Route]]
    gateways: Collection[Hashable]
    least_channels: int
    hopping_sequence: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Tsch(TschOptions):
    """What the radios allow: `hopping_length` and `max_cells`. The defaults are Contiki-NG's."""

    def plan(self, network: Network, *, slots: int | None = None, **options: Any) -> LinkResult:
        """Like `plan`, with slot 0 kept free and a length that hops over every channel.

        A node with too many cells loses those that no minimum needs.
        """
        self._check(network, slots, RadioOptions.of(options))
        options |= {"reserved_slots": 1, "coprime_with": self.hopping_length}
        if options.get("flows") is None:
            result = self._trimmed(plan(network, slots=slots, **options), None)
            if (start := as_start(options.get("start"), network)) is None:
                return result
            changed = start.changed_nodes(network, result.transmissions, by_direction=True)
            return replace(result, changed_nodes=changed)
        self._check_hopping(network)
        options |= {"flows": self.limited(options["flows"]), "max_cells": self.max_cells}
        return plan(network, slots=slots, **options)

    def limited(self, flows: Flows) -> Flows:
        """Give flows the radios' queue and tries, unless they state their own."""
        return replace(flows, queue=flows.queue or _QUEUE, tries=flows.tries or USUAL_TRIES)

    def schedule(
        self,
        network: Network,
        *,
        slots: int | None = None,
        rates: Floats | None = None,
        **options: Any,
    ) -> LinkResult:
        """Like `Tsch.plan`, through `schedule`; by default over about `max_cells` slots."""
        if options.get("flows") is not None:
            _log.info("Radios repeat their cells, so with traffic `plan` takes the policy's place.")
            online = options_of(ScheduleOptions).keys() - options_of(PlanOptions)
            shared = {name: value for name, value in options.items() if name not in online}
            return self.plan(network, slots=slots, **shared)
        if slots is None:
            slots = self._hopping_lengths(self.max_cells if rates is None else len(rates))[0]
        self._check(network, slots, RadioOptions.of(options))
        after_first = np.arange(check_slots(network, slots))[:, None] > 0
        available = np.broadcast_to(after_first, (slots, network.num_links))
        rates = None if rates is None else np.asarray(rates)[:slots]
        result = schedule(network, slots=slots, rates=rates, available=available, **options)
        job = replace(result.job, reserved=1, coprime_with=self.hopping_length)
        sent = replace(result.transmissions, repeats=True, reserved=1)
        scored = score(result.interference, sent, rates=rates)
        result = replace(result, job=job, transmissions=sent, score=scored)
        return self._trimmed(result, rates)

    def slotframe(self, result: Scored) -> Slotframe:
        """Give each transmission a TX cell at its link's source and an RX cell at its target.

        `result` comes from `Tsch.plan`, `Tsch.schedule` or `check`.
        """
        network, sent = result.network, result.transmissions
        self._check(network, sent.slots, result.interference.options)
        if result.collisions:
            raise InputError(
                "The schedule has collisions. Use `plan` or the default policy for TSCH."
            )
        if (sent.slot == 0).any():
            raise InputError("TSCH needs all of slot 0 for the shared cell. Leave that slot empty.")
        held = _cells_held(result)
        if (most := held.max()) > self.max_cells:
            busiest = network.nodes[int(held.argmax())]
            raise InputError(
                f"Node {busiest} needs {most} TSCH cells, past the limit of "
                f"{self.max_cells}. Lower the minimums or the slots, or pass `max_cells={most}` "
                "and raise TSCH_SCHEDULE_CONF_MAX_LINKS in the firmware."
            )
        cells = {node: [Cell(0, 0, "SHARED", None)] for node in network.nodes}
        ends = [*network.link_ends, *(pair[::-1] for pair in network.link_ends)]
        # Without traffic, an undirected link's source sends, however a file spells it.
        arcs = sent.arcs(network.num_links) if result.carried else sent.link
        for (slot, _, channel), arc in zip(sent, arcs.tolist(), strict=True):
            source, target = ends[arc]
            cells[source].append(Cell(slot, channel, "TX", target))
            cells[target].append(Cell(slot, channel, "RX", source))
        routes: dict[Hashable, list[Route]] = {node: [] for node in network.nodes}
        for route in result.carried.next_hops if result.carried else ():
            routes[route.node].append(route)
        if result.carried and result.carried.uses_wires:
            _log.warning("Some next hops are over wires. Your firmware must forward over those.")
        gateways = set(result.carried.traffic.flows.gateways if result.carried else ())
        least_channels = 1 + int(sent.channel.max(initial=0))
        sequence: tuple[int, ...] = ()
        if result.carried and _measured_channels(network) > 1:
            self._check_hopping(network)
            least_channels, sequence = self.hopping_length, network.hopping_sequence
        return Slotframe(
            sent.slots, self.hopping_length, cells, routes, gateways, least_channels, sequence
        )

    def _check_hopping(self, network: Network) -> None:
        if (measured := _measured_channels(network)) not in (1, self.hopping_length):
            raise InputError(
                f"The links' losses were measured on {measured} channels, and hold for radios that "
                f"hop over them all. Pass `hopping_length={measured}`, or keep only the rows of "
                f"your {self.hopping_length} channels."
            )

    def _check(self, network: Network, slots: int | None, radio: RadioOptions) -> None:
        if network.conflicts is not None:
            raise InputError("TSCH cells belong to nodes, and a conflict graph has none.")
        counted = 1 if network.radio_counts is None else network.radio_counts.max()
        if network.radios is not None or max(counted, radio.radios or 1) > 1:
            raise InputError("A TSCH node has one radio. List each further one as a node.")
        if (channels := radio.channels) > self.hopping_length:
            raise InputError(
                f"{channels} channels need a hopping sequence at least as long, not "
                f"{self.hopping_length}. Give the radios' own with `hopping_length`."
            )
        if slots is None:
            return
        check_count("slots for TSCH", slots, least=2, most=MAX_SLOTFRAME_LENGTH)
        if (factor := math.gcd(slots, self.hopping_length)) > 1:
            shorter, longer = self._hopping_lengths(slots)
            visited = self.hopping_length // factor
            raise InputError(
                f"In a frame of {slots} slots, a cell hops over only {visited} of "
                f"{self.hopping_length} channels. Use `slots={shorter}` or {longer}."
            )

    def _hopping_lengths(self, slots: int) -> tuple[int, int]:
        """Return the nearest lengths, up to `slots` and above it, that visit every channel."""
        reach = range(max(2, slots - self.hopping_length), slots + self.hopping_length + 1)
        good = [length for length in reach if math.gcd(length, self.hopping_length) == 1]
        longer = min(length for length in good if length > slots)
        return max((length for length in good if length <= slots), default=longer), longer

    def _trimmed(self, result: LinkResult, rates: Floats | None) -> LinkResult:
        excess = _cells_held(result) - self.max_cells
        if excess.max() <= 0 or result.collisions:
            return result
        ends, counts = result.network.ends, result.successes.copy()
        for node in np.flatnonzero(excess > 0).tolist():
            links = result.interference.links.at_node.get(node)
            while excess[node] > 0 and (spare := counts[links] - result.required[links]).max() > 0:
                link = links[spare.argmax()]
                counts[link] -= 1
                excess[ends[link]] -= 1
        sent = result.transmissions
        kept = sent.evenly(counts)
        if not kept.all():
            _log.info(
                "Left out %d spare transmissions to fit %d cells a node.",
                (~kept).sum(),
                self.max_cells,
            )
        sent = sent.take(kept)
        scored = score(result.interference, sent, rates=rates)
        return replace(result, transmissions=sent, score=scored)


def _measured_channels(network: Network) -> int:
    """Return 1 where losses do not depend on the channel."""
    ratios = network.delivery
    return ratios.shape[2] if ratios is not None and np.ptp(ratios, axis=2).any() else 1


def _cells_held(result: Scored) -> Ints:
    return 1 + result.network.per_node(result.transmissions.link)
