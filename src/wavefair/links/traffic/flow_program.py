"""The most that any routes could carry, and routes that carry it.

A linear program sends each bundle of flows over a growing set of arcs, within limits on airtime.
Its prices make every arc a length. No routes carry more than the limits are worth over the
flows' shortest distances, whatever the prices, so the bound rests on that sum alone.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wavefair.core.lists import rows_of
from wavefair.core.programs import Program
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.proofs.capacity import Groups
from wavefair.links.traffic.arcs import Arcs
from wavefair.links.traffic.flows import FlowTable
from wavefair.links.traffic.routes import Routes
from wavefair.links.traffic.trees import (
    Tree,
    bundles_of,
    flow_distances,
    routes_along,
    shortest_trees,
    tree_amounts,
)

_AT_ONCE = 12_000  # up to this many bundles times arcs, the program starts with all of them
# The bound holds wherever the search stops, so these only trade its tightness for time.
_WORK = 4e8  # squared columns, summed over the rounds
_WARM_UP = 40  # rounds of shortest trees, before the first program of a large network
_ROUNDS = 60
_CLOSE = 1e-4  # the gap between the bound and what the routes reach


class Limits(NamedTuple):
    """The airtime that arcs may take.

    Attributes
    ----------
    groups
        Their members are the values of `member`.
    member : (num_arcs,)
        What each arc's airtime counts towards: its link, or the arc itself.
    floor
        The airtime that each member takes in any case.
    overloaded
        Finds further groups that the members' airtime overloads.
    """

    groups: Groups
    member: Ints
    floor: Floats
    overloaded: Callable[[Floats], Groups] | None = None


class _Solution(NamedTuple):
    scale: float
    amounts: list[tuple[Ints, Floats]]
    airtime: Floats
    group_prices: Floats
    floor_prices: Floats


class FlowProgram:
    """Routes flows within limits. Flows without a path are left out.

    Attributes
    ----------
    shortest, trees, distance
        The routes of least `length`, which is airtime by default, and each flow's length on them.
    limits
        Its groups grow as the program finds more.
    """

    def __init__(
        self, flows: FlowTable, arcs: Arcs, limits: Limits, length: Floats | None = None
    ) -> None:
        self._flows = flows
        self._arcs = arcs
        self.limits = limits
        with np.errstate(divide="ignore"):
            self._airtime = 1 / arcs.goodput
        self._bundles = bundles_of(flows, arcs)
        self.trees = self._trees_for(self._airtime if length is None else length)
        self.distance = flow_distances(self._bundles, self.trees)
        self.is_routed: Bools = np.isfinite(self.distance)
        self._demand = flows.demand * self.is_routed
        self._support = [arc for arc, _ in self._amounts(self.trees)]
        self._solution: _Solution | None = None
        self._most_columns = _AT_ONCE + 2 * sum(map(len, self._support))

    @cached_property
    def shortest(self) -> Routes:
        return self._routes(self._amounts(self.trees))

    @property
    def bound(self) -> float:
        """No routes carry a larger factor on all demands."""
        return self._best[1]

    @property
    def reached(self) -> float:
        """The largest factor that routes were found for."""
        return self._best[0]

    @property
    def num_bundles(self) -> int:
        return len(self._bundles)

    @property
    def spending(self) -> Floats:
        """What each member's airtime is worth at the bound's prices."""
        if self.reached == math.inf or self._solution is None:
            return self._shares(self.shortest)
        members = self.limits.groups.members
        prices = np.zeros(self.limits.groups.size)
        prices[: len(self._solution.group_prices)] = self._solution.group_prices
        airtime = self._solution.airtime
        return airtime * np.bincount(members.items, prices[members.owners], len(airtime))

    def airtime(self, routes: Routes) -> Floats:
        """Return each arc's share of the slots."""
        loads = routes.arc_loads(self._demand)
        return loads * np.where(loads > 0, self._airtime, 0)

    def scale_of(self, routes: Routes) -> float:
        """Return the largest factor on all demands at which these routes keep the limits."""
        limits = self.limits
        shares = self._shares(routes)
        if not shares.any():
            return math.inf
        while True:
            low = high = 1 / float(limits.groups.loads(shares).max())
            if limits.floor.any():
                for step in range(1, 50):  # a bisection, down to the last bits of a float
                    loads = limits.groups.loads(np.maximum(low * shares, limits.floor))
                    fits = loads.max() <= 1 + 1e-9
                    low = min(high, low + high / 2**step * (1 if fits else -1))
            if not self._grow(np.maximum(low * shares, limits.floor)):
                return low
            limits = self.limits

    def leanest(self, scale: float) -> Routes:
        """Return the routes of least airtime that could carry `scale` times the demands."""
        if self.scale_of(self.shortest) >= scale * (1 - 1e-9):
            return self.shortest
        if self.reached * (1 - 1e-7) < scale:  # the search for a bound may stop early
            best = self._solve(None)
            if best is not None:
                scale = min(scale, best.scale * (1 - 1e-7))
        for _ in range(_ROUNDS):
            solution = self._solve(scale)
            if solution is None or not self._grow(solution.airtime):
                break
        return self.shortest if solution is None else self._routes(solution.amounts)

    @cached_property
    def _best(self) -> tuple[float, float]:
        if not self._demand.any():
            return math.inf, math.inf
        usable = np.flatnonzero(np.isfinite(self._airtime))
        reached = self.scale_of(self.shortest)
        bound = math.inf
        work = 0
        if len(usable) * len(self._bundles) <= _AT_ONCE:
            self._support = [usable[each.is_open[usable]] for each in self._bundles]
        else:
            bound = self._warm_up()
        for _ in range(_ROUNDS):
            work += sum(map(len, self._support)) ** 2
            if work > _WORK:
                break
            if (solution := self._solve(None)) is None:
                return 0.0, 0.0  # the floors alone are too much
            reached = solution.scale
            self._solution = solution
            bound = min(bound, self._widen(solution.group_prices, solution.floor_prices)[0])
            if not self._grow(solution.airtime) and bound <= reached * (1 + _CLOSE):
                break
        return reached, float(bound)

    def _warm_up(self) -> float:
        """Price groups by their mean load on the trees so far, which soon finds the useful arcs."""
        groups = self.limits.groups
        no_floors = np.zeros(len(self.limits.floor))
        # Large networks are mostly limited by the gateways' own radios.
        at_gateway = np.bincount(self.limits.member, self._flows.is_gateway[self._arcs.tail]) > 0
        is_all_at_gateway = groups.members.sums(at_gateway * 1) == groups.members.sizes
        bound, _ = self._widen(1.0 * is_all_at_gateway, no_floors)
        loads = groups.loads(self._shares(self.shortest))
        for turn in range(1, _WARM_UP):
            found, shares = self._widen(np.exp(turn / 2 * (loads / loads.max() - 1)), no_floors)
            bound = min(bound, found)
            loads += (groups.loads(shares) - loads) / (turn + 1)
        return bound

    def _widen(self, group_prices: Floats, floor_prices: Floats) -> tuple[float, Floats]:
        """Add the shortest trees at these prices. Return the bound, and the trees' airtime."""
        limits = self.limits
        members = self.limits.groups.members
        prices = np.bincount(members.items, group_prices[members.owners], len(limits.floor))
        waived = np.minimum(floor_prices, prices)
        trace = 1e-9 * prices.max() + 1e-30  # breaks the many ties between arcs that cost nothing
        worth = group_prices @ limits.groups.capacity - waived @ limits.floor + trace * len(prices)
        trees = self._trees_for((prices - waived + trace)[limits.member] * self._airtime)
        shares = np.zeros(len(prices))
        has_room = sum(map(len, self._support)) < self._most_columns
        for number, (arc, amount) in enumerate(self._amounts(trees)):
            if has_room:
                self._support[number] = np.union1d(self._support[number], arc)
            else:
                self._support[number] = np.unique(self._support[number])
            shares += np.bincount(limits.member[arc], amount * self._airtime[arc], len(shares))
        distance = np.where(self.is_routed, flow_distances(self._bundles, trees), 0)
        return worth / (self._demand @ distance), shares

    def _solve(self, scale: float | None) -> _Solution | None:
        """Maximise the factor on the demands or, given one, minimise the airtime."""
        from scipy.sparse import block_array, csr_array

        limits = self.limits
        nodes = len(self._flows.is_gateway)
        unit = self._unit
        arc = np.concatenate(self._support)
        sizes = list(map(len, self._support))
        column = np.arange(len(arc))
        floored = np.flatnonzero(limits.floor)
        # A row for each bundle and node other than a root: what comes in must go out.
        keys = []
        columns = []
        signs = []
        for number, (bundle, own) in enumerate(
            zip(self._bundles, np.split(column, np.cumsum(sizes)[:-1]), strict=True)
        ):
            node = np.concatenate([bundle.near[arc[own]], bundle.far[arc[own]], bundle.nodes])
            is_row = ~np.isin(node, bundle.roots)
            keys.append(number * nodes + node[is_row])
            columns.append(np.r_[own, own, np.full(len(bundle.nodes), len(arc))][is_row])
            demand = self._demand[bundle.flows] / unit
            signs.append(np.r_[np.ones(len(own)), -np.ones(len(own)), demand][is_row])
        row = np.unique(np.concatenate(keys), return_inverse=True)[1]
        balance = csr_array(
            (np.concatenate(signs), (row, np.concatenate(columns))), (row.max() + 1, len(arc) + 1)
        )
        # The factor is in units of what the shortest routes carry, which keeps numbers near 1.
        cost = self._airtime[arc] * unit * self._first_scale
        takes = csr_array((cost, (limits.member[arc], column)), (len(limits.floor), len(arc) + 1))
        idles = csr_array(
            (np.ones(len(floored)), (floored, np.arange(len(floored)))),
            (len(limits.floor), len(floored)),
        )
        in_group = limits.groups.members.to_matrix(len(limits.floor))
        matrix = block_array(
            [
                [in_group @ takes, in_group @ idles],
                [-takes[floored], -idles[floored]],
                [balance, None],
            ],
            format="csr",
        )
        gain, least = np.zeros((2, matrix.shape[1]))
        if scale is None:
            gain[len(arc)] = 1
        else:
            gain[: len(arc)] = -cost / cost.mean()
            least[len(arc)] = scale / self._first_scale
        program = Program(gain, least, np.inf, solver="ipm" if len(arc) > _AT_ONCE else "simplex")
        at_most = np.r_[limits.groups.capacity, -limits.floor[floored], np.zeros(balance.shape[0])]
        program.add_rows(rows_of(matrix), at_most, matrix.data)
        values, _, prices = program.solve()
        if values is None:
            return None
        factor = values[len(arc)]
        floor_prices = np.zeros(len(limits.floor))
        floor_prices[floored] = prices[limits.groups.size :][: len(floored)]
        amounts = np.split(values[: len(arc)] * unit / (factor or 1), np.cumsum(sizes)[:-1])
        return _Solution(
            factor * self._first_scale,
            list(zip(self._support, amounts, strict=True)),
            np.maximum(takes @ values[: len(arc) + 1], limits.floor),
            prices[: limits.groups.size],
            floor_prices,
        )

    @cached_property
    def _unit(self) -> float:
        return float(self._demand[self._demand > 0].mean())

    @cached_property
    def _first_scale(self) -> float:
        return 1 / float(self.limits.groups.loads(self._shares(self.shortest)).max())

    def _shares(self, routes: Routes) -> Floats:
        shares = np.bincount(self.limits.member, self.airtime(routes), len(self.limits.floor))
        return shares.astype(float)

    def _grow(self, airtime: Floats) -> bool:
        """Add the groups that this airtime overloads, and say whether there were any."""
        limits = self.limits
        if limits.overloaded is None or limits.groups.loads(airtime).max() > 1 + 1e-5:
            return False
        more = limits.overloaded(airtime * (1 - 1e-6))
        self.limits = limits._replace(groups=limits.groups.plus(more))
        return more.size > 0

    def _trees_for(self, length: Floats) -> list[Tree]:
        return shortest_trees(self._bundles, length, len(self._flows.is_gateway))

    def _amounts(self, trees: list[Tree]) -> list[tuple[Ints, Floats]]:
        return [
            tree_amounts(*each, self._demand) for each in zip(self._bundles, trees, strict=True)
        ]

    def _routes(self, amounts: list[tuple[Ints, Floats]]) -> Routes:
        return routes_along(self._flows, self._arcs, self._bundles, self.trees, amounts)
