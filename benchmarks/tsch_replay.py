"""A second replay of exported TSCH cells on a K7 trace. It shares no code with the library.

It goes round by round. A packet that gets over is kept once, and its sender goes on trying until
an acknowledgement comes back on the same channel.
"""

import csv
import gzip
import json
from collections import Counter, defaultdict
from datetime import datetime

import numba
import numpy as np

QUEUE, TRIES = 16, 8
FLOW, BORN, READY, SENT, IS_OVER = range(5)
CHANNELS = range(11, 27)


def read_rounds(path):
    """Return ratios by round, sender, receiver and channel, of nodes that are numbered from 0.

    Each node sends one burst on each channel in each round, so its bursts count the rounds.
    """
    with gzip.open(path, "rt") as file:
        count = json.loads(file.readline())["node_count"]
        rows = list(csv.DictReader(file))
    bursts, last_s, entries = Counter(), defaultdict(lambda: -np.inf), []
    for row in rows:
        burst = int(row["src"]), CHANNELS.index(int(row["channel"]))
        time_s = datetime.fromisoformat(row["datetime"]).timestamp()
        bursts[burst] += time_s - last_s[burst] > 600
        last_s[burst] = time_s
        entries.append((bursts[burst] - 1, burst[0], int(row["dst"]), burst[1], float(row["pdr"])))
    ratios = np.zeros((max(bursts.values()), count, count, len(CHANNELS)))
    for *place, ratio in entries:
        ratios[tuple(place)] = ratio
    return ratios


def in_time(cells_path, ratios, flows, *, deadline, slots):
    """Return each flow's part in time, and the part of the slots in which radios listen.

    `flows` are rows of source, target and period. `slots` are spread over the rounds.
    """
    exported = json.loads(cells_path.read_text())
    length, count = exported["slotframe_length"], ratios.shape[1]
    sink = next(int(node["id"]) for node in exported["nodes"] if node["gateway"])
    next_hop = np.full((count, count), -1)
    cells, filled = np.full((length, count, 3), -1), Counter()
    listening = 0
    for node in exported["nodes"]:
        me = int(node["id"])
        for hop in node["next_hops"]:
            assert hop["share"] == 1
            next_hop[me, sink if hop["target"] == "*" else int(hop["target"])] = hop["next_hop"]
        for cell in node["cells"]:
            listening += cell["option"] != "TX"
            if cell["option"] == "TX":
                slot = cell["slot_offset"]
                cells[slot, filled[slot]] = me, cell["neighbour"], cell["channel_offset"]
                filled[slot] += 1
    sequence = exported["hopping_sequence"]
    hopped = np.ascontiguousarray(ratios[..., [CHANNELS.index(each) for each in sequence]])
    rng = np.random.default_rng(12345)
    parts = _run(cells, next_hop, hopped, np.array(flows), deadline, slots, rng)
    return parts, listening / length / count


@numba.njit
def _run(cells, next_hop, ratios, flows, deadline, slots, rng):
    """Each flow sends one packet at a random slot of each of its periods."""
    queue = np.zeros((len(next_hop), QUEUE, 5), np.int64)
    held = np.zeros(len(next_hop), np.int64)
    made, on_time = np.zeros(len(flows)), np.zeros(len(flows))
    due = np.array([rng.integers(0, period) for period in flows[:, 2]])

    def put(node, flow, born, ready):
        if held[node] < QUEUE:
            queue[node, held[node]] = (flow, born, ready, 0, 0)
            held[node] += 1

    for slot in range(slots + deadline):
        now = ratios[min(slot * len(ratios) // slots, len(ratios) - 1)]
        for flow in range(len(flows) if slot < slots else 0):
            if due[flow] == slot:
                put(flows[flow, 0], flow, slot, slot)
                made[flow] += 1
                due[flow] = made[flow] * flows[flow, 2] + rng.integers(0, flows[flow, 2])
        for sender, receiver, offset in cells[slot % len(cells)]:
            if sender < 0:
                break
            channel = (slot + offset) % now.shape[2]
            for at in range(held[sender]):
                flow, born, ready, sent, is_over = queue[sender, at]
                if ready > slot or next_hop[sender, flows[flow, 1]] != receiver:
                    continue
                arrives = rng.random() < now[sender, receiver, channel]
                is_acked = arrives and rng.random() < now[receiver, sender, channel]
                queue[sender, at, SENT] += 1
                queue[sender, at, IS_OVER] |= arrives
                if is_acked or sent + 1 == TRIES:
                    held[sender] -= 1
                    for later in range(at, held[sender]):
                        queue[sender, later] = queue[sender, later + 1]
                if arrives and not is_over:
                    if receiver == flows[flow, 1]:
                        on_time[flow] += slot - born < deadline
                    else:
                        put(receiver, flow, born, slot + 1)
                break
    return on_time / made
