"""Routes and cells for deadlines, with the least listening.

A packet waits for each hop's next cell, and for more of them after a loss. With x cells a slot,
a hop takes about ``tries / x`` slots at worst. The least sum of cells that keeps each flow within
its budget then has x in proportion to the root of tries times the prices of the hop's flows.
"""

from copy import copy
from typing import Self

import numpy as np

from wavefair.core.types import Floats
from wavefair.links.planning.frames import FrameJob
from wavefair.links.traffic.flow_program import FlowProgram
from wavefair.links.traffic.flows import USUAL_TRIES
from wavefair.links.traffic.routes import NO_ROUTE, Routes
from wavefair.links.traffic.traffic import Traffic

SAFETY = 5.0
"""Plans aim at this many times fewer misses than are allowed, so that any trial passes."""

_OPTIMISM = 1.4  # no packet is unlucky on all its hops
_UNLUCKY = 0.4  # the part of a packet's bad luck that one hop is taken to bear
_FULLEST = 0.95  # of a node's or clique's slots, which leaves room to round and to spread
_LATE_COST = 20.0  # against the share of cells, for a flow that takes twice its budget
_REROUTINGS, _WORK = 500, 3_000_000  # at most so many, or this over the arcs and hops


class DelayModel:
    """Sizes the cells on one set of routes.

    Attributes
    ----------
    trees
        Those that the routes follow, or None if they may be split.
    budget : (num_flows,)
        The delay that the model may spend on each flow. A replay corrects it.
    shares : (2, num_links)
        Of the slots, along each link and against it, as of the last `solve`.
    cost
        Their sum, raised for flows that are still late or that run out of tries.
    """

    def __init__(self, job: FrameJob, traffic: Traffic, routes: Routes) -> None:
        self._traffic, self._groups, self.routes = traffic, job.groups, routes
        self.trees = traffic.program.trees if routes is traffic.program.shortest else None
        self.budget = _OPTIMISM * np.where(traffic.is_timed, traffic.table.deadline, np.inf)
        self._can_deliver = ~traffic.is_cut_off
        lost = (1 - traffic.arcs.delivery.mean(axis=1)).clip(1e-30, 1 - 1e-9)
        misses = max(1 - float(traffic.table.reliability.max()), 1e-6) / SAFETY
        self.tries: Floats = 1 + _UNLUCKY * np.log(misses) / np.log(lost)
        self.risk = traffic.arcs.risk(traffic.flows.tries or USUAL_TRIES) / misses
        self._is_timed = np.isfinite(self.budget) & (routes.entry != NO_ROUTE)
        self._flow_prices = 10 * self._is_timed / self.budget**2
        self._group_prices = np.full(job.groups.size, 1e-2)
        self.crowding: Floats = np.zeros(len(lost))

    def rerouted(self, program: FlowProgram) -> Self:
        other = copy(self)
        other.routes, other.trees = program.shortest, program.trees
        return other

    def solve(self, steps: int) -> Self:
        """Move the prices of flows and of full groups, from where they stand."""
        routes, members, arcs = self.routes, self._groups.members, self._traffic.arcs
        load = self._traffic.program.airtime(routes)
        for _ in range(steps):
            wish = self.tries * routes.arc_loads(self._flow_prices)
            for _ in range(2):
                self.crowding = np.bincount(
                    members.items, self._group_prices[members.owners], len(arcs.link)
                ).astype(float)[arcs.link]
                # Half the cells that the load takes still serve a packet's own tries.
                useful = np.maximum(np.sqrt(wish / (1 + self.crowding)), 0.65 * load)
                useful[arcs.wired] = 1
                self.shares = arcs.by_link(useful + load / 2)
                excess = self._groups.loads(self.shares.sum(axis=0)) / _FULLEST
                self._group_prices = (self._group_prices * excess.clip(0.7, 1.4) ** 3).clip(
                    1e-2, 1e9
                )
            lateness = (
                routes.path_sums((self.tries / np.maximum(useful, 1e-9))[routes.arc]) / self.budget
            )
            # A price of 1 already asks for every slot, so a hopeless flow cannot take more.
            self._flow_prices = (self._flow_prices * lateness.clip(0.5, 2) ** 1.5).clip(
                1e-12, 1
            ) * self._is_timed
        dropped = np.log(routes.path_sums(self.risk[routes.arc]).clip(1)) * self._can_deliver
        faults = (lateness - 1).clip(0).mean() + dropped.mean() / 4 + (excess.max() - 1).clip(0) / 4
        self.cost = self.shares.sum() * (1 + _LATE_COST * faults)
        return self


def best_model(job: FrameJob, traffic: Traffic) -> DelayModel:
    """Search for the routes that need the fewest cells, by changing the lengths of a few arcs."""
    arcs, rng = traffic.arcs, np.random.default_rng(job.seed)
    best = DelayModel(job, traffic, traffic.routes).solve(40)
    length = np.where(arcs.rate > 0, np.sqrt(best.tries) + best.risk, np.inf)
    trial, work = length, 0
    for _ in range(_REROUTINGS):
        program = FlowProgram(traffic.table, arcs, traffic.program.limits, trial)
        routes = program.shortest
        work += len(arcs.rate) + 10 * len(routes.arc)
        if not np.array_equal(routes.arc, best.routes.arc):
            model = best.rerouted(program).solve(40 if trial is length else 10)
            if model.cost < best.solve(1).cost:
                best, length = model, trial
        if work > _WORK or job.is_out_of_time:
            break
        # Lengthen a few arcs in use, the crowded ones first, or shorten a few others.
        is_used = arcs.with_wires(best.shares) > 0
        odds = np.where(is_used, np.log1p(best.crowding) + 0.5, 0.1 * np.isfinite(length))
        chosen = rng.choice(len(odds), 3, p=odds / odds.sum())
        trial = length.copy()
        trial[chosen] *= rng.uniform(1.2, 2.5, 3) ** np.where(is_used[chosen], 1, -0.5)
    return best
