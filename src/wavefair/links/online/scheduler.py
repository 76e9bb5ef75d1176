"""The slot loop: multipliers in, a decision out, deliveries back."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wavefair.core.demand import Demand
from wavefair.core.errors import InputError
from wavefair.core.kernel import lean_kernel
from wavefair.core.options import takes
from wavefair.core.policies import make_policy, name_of
from wavefair.core.types import Bools, Floats, Ints
from wavefair.core.words import counted
from wavefair.links.model.edits import with_links, without_links
from wavefair.links.model.minimums import ONCE, MinShare, relative_weights, resolve_shares
from wavefair.links.model.network import Network
from wavefair.links.model.transmissions import IDLE
from wavefair.links.online.ledger import LinkLedger
from wavefair.links.online.local.ledger import LocalLedger, crowds
from wavefair.links.online.options import SchedulerOptions
from wavefair.links.online.packets import queue_worth
from wavefair.links.online.policies import POLICIES
from wavefair.links.online.policies.base import Policy, PolicyMembers, Slot
from wavefair.links.planning.sectors import interference_for

_MEMORY = 0.1  # how much one slot counts in the running mean of the largest rate


@dataclass(frozen=True, eq=False, repr=False)
class Decision:
    """One slot. `active` and `channel` have an entry for each of `link_ids`."""

    network: Network
    active: Bools
    channel: Ints
    """From 0, or -1 for a silent link."""

    @property
    def link_ids(self) -> tuple[Any, ...]:
        return self.network.link_ids

    @property
    def active_links(self) -> list[Any]:
        """The ids of the links that transmit."""
        return [self.link_ids[link] for link in np.flatnonzero(self.active)]

    def __repr__(self) -> str:
        return f"Decision({self.active.sum():,} of {counted(len(self.active), 'link')} active)"


class Scheduler:
    """Decides one slot at a time, while rates, links and minimums change."""

    _previous: Ints
    _own_shares: Floats
    _unbooked: Floats | None  # the last slot's successes, until feedback or the next step

    @takes(SchedulerOptions)
    def __init__(self, network: Network, options: SchedulerOptions) -> None:
        """Start at slot 0."""
        self.policy: Policy = make_policy(
            POLICIES,
            options.policy,
            model=options.model,
            local_rounds=options.local_rounds,
            message_loss=options.message_loss,
        )
        self.members = PolicyMembers(self.policy)
        self._rule = self.members.rule
        self.slot = 0
        """How many slots have been decided."""
        self._horizon = options.slots
        self._slack_cost = options.slack_cost
        self._rng = np.random.default_rng(options.seed)
        self._radio = options
        self._max_wait = options.max_wait
        self._seed = options.seed
        self._common_share: MinShare = None
        self._largest_rate = 0.0
        self._adopt(network, options.min_share, np.full(network.num_links, np.nan))

    def __repr__(self) -> str:
        links = counted(self.network.num_links, "link")
        decided = counted(self.slot, "slot")
        return f"Scheduler({links}, policy {name_of(self.policy)}, {decided} decided)"

    @property
    def multipliers(self) -> Floats:
        """Each link's multiplier, as the next slot will see it."""
        return self.ledger.multipliers_after(self._unbooked)

    def step(
        self,
        rates: ArrayLike | None = None,
        available: ArrayLike | None = None,
        *,
        queues: ArrayLike | None = None,
    ) -> Decision:
        """Decide the next slot.

        Parameters
        ----------
        rates : (num_links,)
            Each link's rate in this slot, in place of its weight. A link at 0 is unavailable.
        available : (num_links,)
            False for the links that must stay silent.
        queues : (num_links,)
            What waits at each link, in the unit of the rates. The aim is then short queues.
        """
        if self.slot == self._horizon:
            raise InputError(f"All {self._horizon} slots are decided. Leave out slots to go on.")
        is_up, weights = self.interference.usable, self._weights
        if available is not None:
            is_up = is_up & self._flags("available", available)
        if rates is not None:
            rates = self._amounts("rate", rates)
            is_up, weights = (
                is_up & (rates > 0),
                rates if self._rule.is_local else self._relative_rates(rates),
            )
        if queues is not None:
            backlog, served = (
                self._amounts("queue", queues),
                self.network.weights if rates is None else rates,
            )
            weights = queue_worth(backlog, served, self.members.packet_rule)
            weights /= 1 if self._rule.is_local else weights.max() or 1
            is_up = is_up & ((backlog > 0) | (self.shares > ONCE))  # an idle link is owed no turn
        self._book()
        prices = self.demand.price(is_up, rates)
        slot = Slot(
            self.slot,
            weights if prices.weights is None else prices.weights,
            *prices[:4],
            self._previous,
            self.ledger.relaxes,
            self.interference,
            self._rng,
            prices.planned,
            has_queues=queues is not None or prices.weights is not None,
            max_wait=self.ledger.max_wait,
        )
        if self._slack_cost is not None:
            units = self.members.multiplier_units(slot.weights)
            if units is not None:
                self.ledger.slack_cost = self._slack_cost / units
        channel = self._checked_decision(self.policy.decide(slot), is_up)
        own = self.members.own_successes(len(channel))
        succeeded = self.interference.successes(channel) if own is None else own
        self._previous, self._unbooked = channel, succeeded.astype(np.float64)
        self.slot += 1
        return Decision(self.network, channel != IDLE, channel.copy())

    def skip_to(self, slot: int) -> None:
        """Leave every link silent until this slot. It is for links that are owed nothing."""
        self._book()
        self._previous = np.full_like(self._previous, IDLE)
        self.slot = slot

    def feedback(self, succeeded: ArrayLike) -> None:
        """Report which of the last decision's transmissions arrived, as one flag per link.

        Without this call, all that did not collide are taken as delivered.
        """
        if self._unbooked is None:
            raise InputError("Give feedback once after each step, before any change of network.")
        self._book(self._flags("succeeded", succeeded) & (self._previous != IDLE))

    def update(self, network: Network | None = None, *, min_share: MinShare = None) -> None:
        """Change the network, the minimums or both. Links that stay keep their standing.

        Minimums that were given per link follow their links, until a single number replaces them.
        """
        old, ledger, previous = self.network, self.ledger, self._previous
        network = old if network is None else network
        was_at = np.array([old.link_index.get(link, -1) for link in network.link_ids], np.int64)
        unbooked = self._unbooked
        self._adopt(network, min_share, np.append(self._own_shares, np.nan)[was_at])
        if unbooked is not None:
            ledger.book(unbooked, unbooked)
        self.ledger.take_over(ledger, was_at)
        self._previous = np.append(previous, np.int8(IDLE))[was_at]
        self._previous[~self.interference.successes(self._previous)] = IDLE

    def add_links(
        self,
        links: Iterable[Sequence[Hashable]],
        *,
        ids: Sequence[Hashable] = (),
        weights: ArrayLike = 1.0,
        min_share: ArrayLike = np.nan,
    ) -> None:
        """Add (source, target) links, and any nodes that they bring.

        Under `range` or `measured`, a new node needs a position or signals: use `update`.
        """
        grown = with_links(self.network, links, ids=ids, weights=weights, min_share=min_share)
        if (
            self.interference.name in ("range", "measured")
            and grown.num_nodes > self.network.num_nodes
        ):
            raise InputError(
                f"{self.interference.name} interference knows nothing of node {grown.nodes[-1]!r}. "
                "Pass update() a network that holds its position or signal strengths."
            )
        self.update(grown)

    def remove_links(self, link_ids: Iterable[Any]) -> None:
        self.update(without_links(self.network, links=link_ids))

    def remove_nodes(self, nodes: Iterable[Hashable]) -> None:
        """Remove these nodes and their links."""
        self.update(without_links(self.network, nodes=nodes))

    def _adopt(self, network: Network, min_share: MinShare, own: Floats) -> None:
        """Switch to a network, with the per-link minimums `own`. Bad input changes nothing."""
        common = self._common_share
        if min_share is not None:
            given = resolve_shares(network.with_values(min_share=np.nan), min_share, unset=np.nan)
            if isinstance(min_share, Mapping) or np.ndim(min_share):
                own = np.where(np.isnan(given), own, given)
            else:
                common, own = min_share, np.full_like(own, np.nan)
        shares = np.where(np.isnan(own), resolve_shares(network, common), own)
        interference = interference_for(network, shares, None, self._radio)
        network = interference.network
        rule = self._rule
        if self._slack_cost is not None:
            rule = replace(rule, slack_cost=self._slack_cost / (network.weights.max() or 1.0))
        self.members.start(interference, self._rng)
        self.network, self.interference, self.shares = network, interference, shares
        terms: Any = {"rule": rule, "horizon": self._horizon, "max_wait": self._max_wait}
        self.ledger: Any = (
            LocalLedger(shares, crowds(interference.links), **terms)
            if rule.is_local
            else LinkLedger(interference, shares, seed=self._seed, **terms)
        )
        self.demand: Demand = self.ledger
        self._common_share, self._own_shares = common, own
        self._weights = (
            network.weights.copy() if rule.is_local else relative_weights(network.weights)
        )
        self._weights.flags.writeable = False
        self._previous, self._unbooked = np.full(network.num_links, IDLE, np.int8), None

    def _book(self, arrived: Bools | None = None) -> None:
        if (promised := self._unbooked) is not None:
            self.demand.book(promised, promised if arrived is None else arrived.astype(np.float64))
            self._unbooked = None

    def _relative_rates(self, rates: Floats) -> Floats:
        # A running mean of the largest, so that multipliers mean the same from slot to slot.
        memory = _MEMORY if self._largest_rate else 1
        if largest := float(rates.max()):
            self._largest_rate += memory * (largest - self._largest_rate)
            if self._slack_cost is not None:
                self.ledger.slack_cost = self._slack_cost / self._largest_rate
        return relative_weights(rates, self._largest_rate)

    def _amounts(self, noun: str, amounts: ArrayLike) -> Floats:
        values = self._one_per_link(f"{noun}s", amounts).astype(np.float64, copy=False)
        if not (values.min() >= 0 and values.max() < np.inf):
            link = int(np.argmin(np.isfinite(values) & (values >= 0)))
            raise InputError(
                f"In slot {self.slot}, link {self.network.describe_link(link)} has {noun} "
                f"{values[link]:g}; give a finite number of at least 0."
            )
        return values

    def _flags(self, name: str, flags: ArrayLike) -> Bools:
        values = self._one_per_link(name, flags)
        if values.dtype != bool and not ((values == 0) | (values == 1)).all():
            raise InputError(f"{name} must be true or false for each link.")
        return values.astype(bool, copy=False)

    def _checked_decision(self, decision: ArrayLike, is_up: Bools) -> Ints:
        """Return a policy's decision as channels, with the links that are down silent."""
        given = self._one_per_link("The policy's decision", decision)
        channels = self.interference.channels
        if given.dtype == bool:
            given = given.astype(np.int8) + np.int8(IDLE)
        elif given.dtype.kind == "i" and given.dtype != np.int8:
            given = given.astype(np.int64).clip(IDLE - 1, channels).astype(np.int8)
        channel = np.empty(len(given), np.int8)
        if given.dtype != np.int8 or not _copy_channels(given, is_up, channels, channel):
            raise InputError(
                "The policy's decision must be booleans, or signed integer channels "
                f"from 0 to {channels - 1} with -1 for a silent link."
            )
        return channel

    def _one_per_link(self, name: str, values: ArrayLike) -> Any:
        array = np.asarray(values)
        if array.shape != self._weights.shape or array.dtype.kind not in "biuf":
            raise InputError(
                f"{name} needs one value for each of the {len(self._weights)} links, "
                f"in the order of link_ids, but has shape {array.shape} and type {array.dtype}."
            )
        return array


@lean_kernel
def _copy_channels(given: Ints, is_up: Bools, channels: int, channel: Ints) -> bool:
    """Copy the channels of the links that are up, and say whether all that were given exist."""
    is_valid = True
    for link in range(len(given)):
        is_valid &= (given[link] >= IDLE) & (given[link] < channels)
        channel[link] = given[link] if is_up[link] else IDLE
    return is_valid
