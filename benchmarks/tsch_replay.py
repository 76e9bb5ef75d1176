"""A second replay of TSCH cells, which shares no code with the library's."""

from collections import defaultdict

import numba
import numpy as np

QUEUE, TRIES = 16, 8


def in_time(result, sink, periods, deadline, slots):
    """Return the part of each flow's packets that arrives in time. `periods` is up and down."""
    network, sent = result.network, result.transmissions
    place = {node: number for number, node in enumerate(network.nodes)}
    count, root = len(place), place[sink]
    next_hop = np.full((count, count), -1)
    for route in result.carried.next_hops:
        assert route.share == 1
        next_hop[place[route.node], place.get(route.target, root)] = place[route.next_hop]
    by_slot = defaultdict(list)
    for (slot, link, channel), back in zip(sent, sent.is_reversed.tolist(), strict=True):
        by_slot[slot].append((*network.ends[link][:: 1 - 2 * back], channel, link, back))
    cells = np.full((sent.slots, count, 5), -1)
    for slot, rows in by_slot.items():
        cells[slot, : len(rows)] = rows
    others = [node for node in range(count) if node != root]
    flows = [(node, root, periods[0]) for node in others]
    flows += [(root, node, periods[1]) for node in others if periods[1]]
    return _run(
        cells,
        next_hop,
        network.delivery,
        np.array(flows),
        deadline,
        slots,
        np.random.default_rng(12345),
    )


@numba.njit
def _run(cells, next_hop, delivery, flows, deadline, slots, rng):
    """Each flow sends one packet at a random slot of each of its periods."""
    queue = np.zeros((len(next_hop), QUEUE, 4), np.int64)  # flow, born, ready, tries
    held = np.zeros(len(next_hop), np.int64)
    made, on_time = np.zeros(len(flows)), np.zeros(len(flows))
    due = np.array([rng.integers(0, period) for period in flows[:, 2]])

    def put(node, flow, born, ready):
        if held[node] < QUEUE:
            queue[node, held[node]] = (flow, born, ready, 0)
            held[node] += 1

    for slot in range(slots + deadline):
        for flow in range(len(flows) if slot < slots else 0):
            if due[flow] == slot:
                put(flows[flow, 0], flow, slot, slot)
                made[flow] += 1
                due[flow] = made[flow] * flows[flow, 2] + rng.integers(0, flows[flow, 2])
        for sender, receiver, offset, link, back in cells[slot % len(cells)]:
            if sender < 0:
                break
            for at in range(held[sender]):
                flow, born, ready, tries = queue[sender, at]
                if ready > slot or next_hop[sender, flows[flow, 1]] != receiver:
                    continue
                chances = delivery[link, back]
                arrives = rng.random() < chances[(slot + offset) % len(chances)]
                queue[sender, at, 3] += 1
                if arrives or tries + 1 == TRIES:
                    held[sender] -= 1
                    for later in range(at, held[sender]):
                        queue[sender, later] = queue[sender, later + 1]
                if arrives and receiver == flows[flow, 1]:
                    on_time[flow] += slot - born < deadline
                elif arrives:
                    put(receiver, flow, born, slot + 1)
                break
    return on_time / made
