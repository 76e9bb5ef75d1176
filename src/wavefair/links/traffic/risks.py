"""Packets that no schedule can save: bounds on reliability, and the arcs that routes avoid."""

import math

import numpy as np

from wavefair.core.types import Floats
from wavefair.links.traffic.arcs import Arcs
from wavefair.links.traffic.flows import GATEWAYS, FlowTable
from wavefair.links.traffic.trees import bundles_of, flow_distances, shortest_trees


def without_needless_risks(arcs: Arcs, flows: FlowTable, tries: int | None, misses: float) -> Arcs:
    """Leave out the arcs that lose more than `misses`, but for those of the safest routes."""
    risk = arcs.risk(tries or math.inf)
    is_kept = risk <= misses
    if is_kept[arcs.rate > 0].all():
        return arcs
    length = 1 - np.log((1 - risk).clip(1e-9)) / misses
    length[arcs.rate == 0] = np.inf
    for tree in shortest_trees(bundles_of(flows, arcs), length, len(arcs.relays)):
        is_kept[tree.via[tree.via >= 0]] = True
    return arcs.only(is_kept)


def time_with_a_route(arcs: Arcs, flows: FlowTable) -> Floats:
    """Return the part of the time in which each flow has a route.

    A round is taken to outlast any queue, so a packet cannot wait for a better one.
    """
    has_route = {}
    time = np.zeros(len(flows.demand))
    for part, works in zip(arcs.history.parts, arcs.history.success > 0, strict=True):
        if (pattern := works.tobytes()) not in has_route:
            has_route[pattern] = np.isfinite(_hops(arcs.only(works), flows))
        time += part * has_route[pattern]
    return time


def best_reliability(arcs: Arcs, flows: FlowTable, most_tries: int | None) -> Floats:
    """A flow's first hop and its last must each succeed, on at best their node's best link."""
    spare = flows.deadline - np.nan_to_num(_hops(arcs, flows), posinf=0)
    tries = np.clip(spare + 1, 0, most_tries or math.inf)
    bound = np.zeros(len(tries))
    for part, delivery in zip(arcs.history.parts, arcs.history.delivery, strict=True):
        best = np.zeros((2, len(flows.is_gateway) + 1))
        for row, end in zip(best, (arcs.tail, arcs.head), strict=True):
            np.maximum.at(row, end, delivery.max(axis=1) * (arcs.rate > 0))
            row[GATEWAYS] = row[:-1].max(where=flows.is_gateway, initial=0)
        lost = 1 - np.minimum(best[0, flows.source], best[1, flows.target])
        bound += part * (1 - lost**tries)
    return bound


def _hops(arcs: Arcs, flows: FlowTable) -> Floats:
    bundles = bundles_of(flows, arcs)
    trees = shortest_trees(bundles, np.where(arcs.rate > 0, 1.0, np.inf), len(arcs.relays))
    return flow_distances(bundles, trees)
