"""Each flow's chance of being late in a frame, kept up to date while cells and routes change.

The chance is exact for a packet that is alone, over every phase at which it can arrive. Other
packets count as a further loss on each link, which grows with its load. Routes are trees. A tree
that leaves the gateways is followed backwards in time, which gives the same chance.
"""

from typing import NamedTuple

import numpy as np

from wavefair.core.kernel import inlined, simd_kernel
from wavefair.core.lists import Lists, grouped
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.traffic.flows import USUAL_TRIES
from wavefair.links.traffic.traffic import Traffic
from wavefair.links.traffic.trees import Bundle, Tree, tree_amounts

ROOT = -1
MARGIN = 2.5
"""How many times rarer than allowed lateness is to be. Drops are known well, and need none."""

_HEADROOM = 1.05  # of the cells that an arc's load fills
_EARLIER = 0.4  # half, less what the hops before have already spaced out
_OVERLOAD = 1e6  # what each cell short of that costs


class Forest(NamedTuple):
    """A station is a node of one tree.

    Attributes
    ----------
    arc, parent, is_downlink, demand, own : (num_stations,)
        `demand` is that of the flows that end or start there. `own` is the least demand of a
        flow in its tree, if a flow's packets are too even to meet each other.
    choices, choice_arc, choice_parent
        The ways in which each station could join its tree.
    risk, cost : (num_arcs,)
        `risk` is the chance of running out of tries, and `cost` the cells for a unit of demand.
    station, deadline, allowed, weight : (num_timed_flows,)
        Past the chance `allowed`, a flow's cost in cells grows as `weight` times its root.
    """

    arc: Ints
    parent: Ints
    is_downlink: Bools
    demand: Floats
    own: Floats
    choices: Lists
    choice_arc: Ints
    choice_parent: Ints
    risk: Floats
    cost: Floats
    station: Ints
    deadline: Ints
    allowed: Floats
    weight: Floats


class Tables(NamedTuple):
    """What follows from the cells. A trial is written to each station's other `side`.

    Attributes
    ----------
    late : (2, num_stations + 1, deadline + 1, slots)
        The chance of not getting through in so many slots, by their phase. The last is the root.
    figures : (2, num_stations + 1, 2)
        The chance that one of its cells is free for a given packet, and the risk along its path.
    chance, penalty : (2, num_timed_flows)
        On the side of each flow's station.
    order : (num_stations,)
        Parents first.
    load : (num_arcs,)
        In cells.
    """

    late: Floats
    figures: Floats
    chance: Floats
    penalty: Floats
    side: Ints
    is_stale: Bools
    order: Ints
    through: Floats
    load: Floats


def forest_of(
    traffic: Traffic, bundles: list[Bundle], trees: list[Tree], slots: int
) -> tuple[Forest, Ints]:
    """Return the stations that the flows pass, and the flows that have a deadline."""
    arcs, table, count = traffic.arcs, traffic.table, 0
    station, parts, choices = np.empty(len(table.demand), np.int64), [], []
    for bundle, tree in zip(bundles, trees, strict=True):
        arc = tree_amounts(bundle, tree, np.ones(len(station)))[0]
        place = np.full(len(tree.via), ROOT - 1)
        place[bundle.roots], place[bundle.far[arc]] = ROOT, count + np.arange(len(arc))
        station[bundle.flows], count = place[bundle.nodes], count + len(arc)
        alike = (
            np.full(len(arc), each)
            for each in (bundle.is_downlink, table.demand[bundle.flows].min())
        )
        parts.append((arc, place[bundle.near[arc]], *alike))
        far, near = place[bundle.far], place[bundle.near]
        able = np.flatnonzero((far >= 0) & (near >= ROOT) & (arcs.goodput > 0) & bundle.is_open)
        choices.append((far[able], able, near[able]))
    arc, parent, is_downlink, own = map(np.concatenate, zip(*parts, strict=True))
    chooser, choice_arc, choice_parent = map(np.concatenate, zip(*choices, strict=True))
    is_routed = station >= 0
    timed = np.flatnonzero(is_routed & traffic.is_timed)
    risk = arcs.risk(traffic.flows.tries or USUAL_TRIES)
    likely = np.flatnonzero(risk[choice_arc] < 1 - table.reliability[timed].min() + 1e-9)
    return Forest(
        arc.astype(np.int64),
        parent,
        is_downlink,
        np.bincount(station[is_routed], table.demand[is_routed], count).astype(float),
        own * (traffic.flows.pattern == "even" and traffic.arrivals is None),
        grouped(chooser[likely], likely, count),
        choice_arc,
        choice_parent,
        risk / MARGIN,
        slots / np.maximum(arcs.goodput, 1e-300),
        station[timed],
        table.deadline[timed].astype(np.int64),
        np.ones(len(timed)),
        np.ones(len(timed)),
    ), timed


def tables_for(forest: Forest, slots: int) -> Tables:
    count, flows = len(forest.arc), len(forest.station)
    late = np.zeros((2, count + 1, forest.deadline.max() + 1, slots), np.float32)
    late[:, :ROOT, 0] = 1
    return Tables(
        late,
        np.zeros((2, count + 1, 2)),
        np.zeros((2, flows)),
        np.zeros((2, flows)),
        np.zeros(count + 1, np.int64),
        np.zeros(count + 1, bool),
        np.arange(count),
        np.zeros(count + 1),
        np.zeros(len(forest.cost)),
    )


@inlined
def follow_routes(forest: Forest, tables: Tables) -> None:
    """Order the stations and sum the loads anew."""
    order, through, is_placed, placed = tables.order, tables.through, tables.is_stale, 0
    for station in range(len(order)):
        through[station], tables.load[forest.arc[station]] = forest.demand[station], 0
        is_placed[station] = False
    for station in range(len(order)):
        while not is_placed[station]:
            top = station
            while forest.parent[top] != ROOT and not is_placed[forest.parent[top]]:
                top = forest.parent[top]
            order[placed], is_placed[top] = top, True
            placed += 1
    for station in order[::-1]:
        through[forest.parent[station]] += through[station]
        tables.load[forest.arc[station]] += through[station] * forest.cost[forest.arc[station]]


@simd_kernel
def _tabulate(late: Floats, onward: Floats, gets_over: Floats, chance: float) -> None:
    slots, is_free, start = late.shape[1], np.float32(chance), 0
    for time in range(1, len(late)):
        start = start - 1 if start else slots - 1
        cells, now, here, there = gets_over[start:], late[time], late[time - 1], onward[time - 1]
        for phase in range(slots):
            now[phase] = here[phase] + is_free * cells[phase] * (there[phase] - here[phase])


@inlined
def rescore(
    forest: Forest, tables: Tables, gets_over: Floats, cells: Ints, is_changed: Bools
) -> tuple[float, int]:
    """Tabulate what these arcs affect; return the frame's penalty and the stations redone.

    `gets_over` is (num_arcs, 2, 2 * slots): the chance in each slot that a packet arrives, forwards
    and backwards in time, each twice over.
    """
    side, late, figures, count, total = tables.side, tables.late, tables.figures, 0, 0.0
    for station in tables.order:
        arc, parent = forest.arc[station], forest.parent[station]
        total += _OVERLOAD * max(_HEADROOM * tables.load[arc] - cells[arc], 0)
        busy = min(tables.load[arc] / max(cells[arc], 1), 0.99)
        others = 1 - forest.own[station] / max(tables.through[station], 1e-300)
        # At light loads, a packet is held up by another that came earlier in the same gap.
        chance = 1 - busy * max(busy, _EARLIER * others)
        is_stale = is_changed[arc] or chance != figures[side[station], station, 0]
        tables.is_stale[station] = is_stale = is_stale or tables.is_stale[parent]
        if is_stale:
            side[station] ^= 1
            count += 1
            own, onward = side[station], side[parent]
            figures[own, station, 0] = chance
            figures[own, station, 1] = forest.risk[arc] + figures[onward, parent, 1]
            row = gets_over[arc, int(forest.is_downlink[station])]
            _tabulate(late[own, station], late[onward, parent], row, chance)
    for flow, station in enumerate(forest.station):
        own = side[station]
        if tables.is_stale[station]:
            chance = 0.0
            for each in late[own, station, forest.deadline[flow]]:
                chance += each
            tables.chance[own, flow] = chance / late.shape[3] + figures[own, station, 1]
            excess = tables.chance[own, flow] / forest.allowed[flow]
            tables.penalty[own, flow] = forest.weight[flow] * ((1 + excess**3) ** (1 / 6) - 1) * 2
        total += tables.penalty[own, flow]
    return total, count


@inlined
def take_back(tables: Tables) -> None:
    """Undo the last `rescore`."""
    for station in tables.order:
        tables.side[station] ^= tables.is_stale[station]
