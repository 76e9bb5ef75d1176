"""The slot loop: multipliers in, a decision out, deliveries back."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from wavefair.core.errors import InputError, check_count, check_positive
from wavefair.core.files import FilePath
from wavefair.core.limits import MAX_SLOTS
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.model.edits import with_links, without_links
from wavefair.links.model.minimums import MinShare, relative_weights, resolve_shares
from wavefair.links.model.network import Network
from wavefair.links.model.transmissions import IDLE
from wavefair.links.online.pacing import DualRule, Pacer
from wavefair.links.online.policies import make_policy
from wavefair.links.online.policies.base import Policy, Slot
from wavefair.links.radio.interference import RadioOptions, build_interference
from wavefair.models.store import Model

_MEMORY = 0.1  # how much one slot counts in the running means of deliveries and rates
_RECOVERY = 1e-4  # how much of its lost credit a link regains in a slot without a try


@dataclass(frozen=True, eq=False)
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


class Scheduler:
    """Decides one slot at a time, while rates, links and minimums change.

    Parameters
    ----------
    min_share
        The share of slots that each link must succeed in: one number for the links without their
        own, one per link, or a mapping by link id. By default, one slot each.
    slots
        The horizon by which the minimums fall due. Without one, they fall due every 200 slots.
    policy
        A name from `POLICIES`, or your own `Policy`.
    model
        Your own weights for `learned` or `sagnn`.
    slack_cost
        Maximise throughput minus ``slack_cost / 2`` times the sum of squared shortfalls in share.
        By default, minimums come first.
    local_rounds
        Let each link decide from this many rounds of messages with its neighbours.
    **radio
        See `build_interference`.
    """

    _chance: Floats  # each link's recent ratio of deliveries to transmissions
    _previous: Ints
    _own_shares: Floats
    _awaits_feedback: bool

    def __init__(
        self,
        network: Network,
        *,
        min_share: MinShare = None,
        slots: int | None = None,
        seed: int = 0,
        policy: str | Policy = "learned",
        model: Model | FilePath | None = None,
        slack_cost: float | None = None,
        local_rounds: int | None = None,
        **radio: Unpack[RadioOptions],
    ) -> None:
        self.policy = make_policy(policy, model, local_rounds)
        self.slot = 0
        """How many slots have been decided."""
        self._horizon = None if slots is None else check_count("slots", slots, most=MAX_SLOTS)
        self._slack_cost = None if slack_cost is None else check_positive("slack_cost", slack_cost)
        self._rng = np.random.default_rng(check_count("seed", seed, least=0))
        self._radio = radio
        self._common_share: MinShare = None
        self._has_feedback = False
        self._largest_rate = 0.0
        self._adopt(network, min_share, np.full(network.num_links, np.nan))
        self.pacer.open_window()

    @property
    def multipliers(self) -> Floats:
        """Each link's multiplier, as the next slot will see it."""
        return self.pacer.multipliers.copy()

    def step(self, rates: ArrayLike | None = None, available: ArrayLike | None = None) -> Decision:
        """Decide the next slot.

        Parameters
        ----------
        rates : (num_links,)
            Each link's rate in this slot, in place of its weight. A link at 0 is unavailable.
        available : (num_links,)
            False for the links that must stay silent.
        """
        is_up = None if available is None else self._flags("available", available)
        if rates is not None:
            rates = self._checked_rates(rates)
            is_up = rates > 0 if is_up is None else is_up & (rates > 0)
        if self._has_feedback and self._awaits_feedback:
            self._note_arrivals(self._delivered)
        pacer, weights, chance = self.pacer, self._weights, self._chance
        if pacer.slots_left == 0:
            if self._horizon is not None:
                raise InputError(
                    f"All {self._horizon} slots are decided. Leave out slots to go on."
                )
            pacer.open_window()
        if rates is not None:
            weights = self._relative_rates(rates)
        if is_up is not None and not is_up.all():
            chance, pacer.is_cautious = chance * is_up, True

        slot = Slot(
            self.slot,
            weights,
            pacer.multipliers,
            pacer.urgency,
            pacer.pace,
            chance,
            self._previous,
            pacer.relaxes,
            self.interference,
            self._rng,
        )
        channel = self._checked_decision(self.policy.decide(slot))
        if is_up is not None:
            channel[~is_up] = IDLE
        self._previous, self._awaits_feedback = channel, True
        own = getattr(self.policy, "own_successes", None)
        pacer.book((self._delivered if own is None else own).astype(np.float64))
        self.slot += 1
        return Decision(self.network, channel != IDLE, channel.copy())

    def feedback(self, succeeded: ArrayLike) -> None:
        """Report which of the last decision's transmissions arrived, as one flag per link.

        Without this call, all that did not collide are taken as delivered.
        """
        if not self._awaits_feedback:
            raise InputError("Give feedback once after each step, before any change of network.")
        arrived = self._flags("succeeded", succeeded) & (self._previous != IDLE)
        self._awaits_feedback = False
        self.pacer.is_cautious |= bool((arrived < self._delivered).any())
        self.pacer.rebook(arrived.astype(np.float64))
        self._note_arrivals(arrived)

    def update(self, network: Network | None = None, *, min_share: MinShare = None) -> None:
        """Change the network, the minimums or both. Links that stay keep their multipliers.

        Minimums that were given per link follow their links, until a single number replaces them.
        """
        old, pacer, chance, previous = self.network, self.pacer, self._chance, self._previous
        network = old if network is None else network
        was_at = np.array([old.link_index.get(link, -1) for link in network.link_ids], np.int64)
        kept = np.flatnonzero(was_at >= 0)
        self._adopt(network, min_share, np.append(self._own_shares, np.nan)[was_at])
        self.pacer.take_over(pacer, kept, was_at[kept])
        self._chance[kept] *= np.where(chance > 0, chance, 1)[was_at[kept]]
        self._previous[kept] = previous[was_at[kept]]
        self._previous[~self.interference.successes(self._previous)] = IDLE

    def add_links(
        self,
        links: Iterable[Sequence[Hashable]],
        *,
        weights: ArrayLike = 1.0,
        min_share: ArrayLike = np.nan,
    ) -> None:
        """Add (source, target) links, and any nodes that they bring.

        Under `range` or `measured`, a new node needs a position or signals: use `update`.
        """
        grown = with_links(self.network, links, weights=weights, min_share=min_share)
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
        """Remove every link of these nodes."""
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
        interference = build_interference(network, **self._radio)
        rule = getattr(self.policy, "rule", DualRule())
        if self._slack_cost is not None:
            rule = replace(rule, slack_cost=self._slack_cost / (network.weights.max() or 1.0))
        if hasattr(self.policy, "start"):
            self.policy.start(interference, self._rng)
        self.network, self.interference, self.shares = network, interference, shares
        self.pacer = Pacer(interference, shares, rule, self._horizon)
        self._common_share, self._own_shares = common, own
        self._weights = relative_weights(network.weights)
        self._weights.flags.writeable = False
        self._chance = interference.usable.astype(np.float64)
        self._previous = np.full(network.num_links, IDLE, np.int8)
        self._awaits_feedback = False

    @property
    def _delivered(self) -> Bools:
        return self.interference.successes(self._previous)

    def _note_arrivals(self, arrived: Bools) -> None:
        chance, sent = self._chance, self._previous != IDLE
        # A link that hardly ever arrives is dropped quickly, and its slow recovery times a probe.
        memory = np.where((chance < _MEMORY) & ~arrived, 0.5, _MEMORY)
        chance = chance + np.where(sent, memory * (arrived - chance), _RECOVERY * (1 - chance))
        self._chance = np.maximum(chance, _RECOVERY / 100) * self.interference.usable
        self._has_feedback = True

    def _relative_rates(self, rates: Floats) -> Floats:
        # A running mean of the largest, so that multipliers mean the same from slot to slot.
        memory = _MEMORY if self._largest_rate else 1
        if largest := float(rates.max()):
            self._largest_rate += memory * (largest - self._largest_rate)
            if self._slack_cost is not None:
                self.pacer.slack_cost = self._slack_cost / self._largest_rate
        return relative_weights(rates, self._largest_rate)

    def _checked_rates(self, rates: ArrayLike) -> Floats:
        values = self._one_per_link("rates", rates).astype(np.float64, copy=False)
        if not (values.min() >= 0 and values.max() < np.inf):
            link = int(np.argmin(np.isfinite(values) & (values >= 0)))
            raise InputError(
                f"In slot {self.slot}, link {self.network.describe_link(link)} has rate "
                f"{values[link]:g}; give a finite number of at least 0."
            )
        return values

    def _flags(self, name: str, flags: ArrayLike) -> Bools:
        values = self._one_per_link(name, flags)
        if values.dtype != bool and not ((values == 0) | (values == 1)).all():
            raise InputError(f"{name} must be true or false for each link.")
        return values.astype(bool, copy=False)

    def _checked_decision(self, decision: ArrayLike) -> Ints:
        channel = self._one_per_link("The policy's decision", decision)
        if channel.dtype == bool:
            return channel.astype(np.int8) - np.int8(1)
        channels = self.interference.channels
        if channel.dtype.kind != "i" or channel.min() < IDLE or channel.max() >= channels:
            raise InputError(
                "The policy's decision must be booleans, or signed integer channels "
                f"from 0 to {channels - 1} with -1 for a silent link."
            )
        return channel.astype(np.int8)

    def _one_per_link(self, name: str, values: ArrayLike) -> Any:
        array = np.asarray(values)
        if array.shape != self._weights.shape or array.dtype.kind not in "biuf":
            raise InputError(
                f"{name} needs one value for each of the {len(self._weights)} links, "
                f"in the order of link_ids, but has shape {array.shape} and type {array.dtype}."
            )
        return array
