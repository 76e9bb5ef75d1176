"""The solvers beside the strongest peers: CHILS for one slot, and TabuCol for short frames.

Usage: python benchmarks/solvers.py [slot] [colouring] [time_limit]

`colouring` needs WAVEFAIR_TEST_DATA. Times are CPU time.
"""

import json
import time

import chils
import numpy as np
from harness import data_folder, header, row, run_sections, timed
from references import random_conflicts
from tabucol import fewest_colours

import wavefair as wf
from wavefair.links.radio.contention import rival_lists
from wavefair.links.solvers.search import SlotSearch

EFFORT = 24  # what the default policy spends on its first slot, which also starts from nothing
LONGER = 10  # CHILS's second run has this many times our time


def chils_slot(rivals, weights, least_s):
    """Return the weight that CHILS finds in at least this much CPU time, and the time it took.

    Building its graph is free. Its limit is by the wall clock, so a run that a busy machine
    cuts short is made again with a longer one.
    """
    pairs = np.column_stack([rivals.owners, rivals.items])
    edges = pairs[pairs[:, 0] < pairs[:, 1]].tolist()
    # The C function itself: the Python method starts a thread for each call.
    run = chils.CHILS.run_full.__globals__["_lib"].chils_run_local_search_only
    limit_s = least_s
    while True:
        solver = chils.CHILS()
        for weight in weights.astype(int).tolist():
            solver.add_vertex(weight)
        for edge in edges:
            solver.add_edge(*edge)
        time_s = timed(run, solver.solver, limit_s, 1)[1]
        if time_s >= least_s:
            return solver.get_solution_weight(), time_s
        limit_s *= 1.1 * least_s / time_s


def graphs(links, rng):
    geometric = wf.generate_network("geometric", links=links, seed=4000)
    yield "geometric", wf.build_interference(geometric)
    yield "two-hop", wf.build_interference(geometric, interference="two-hop")
    yield "random", wf.build_interference(random_conflicts(links, 8 / links, rng))
    if links <= 1000:
        yield "dense", wf.build_interference(random_conflicts(links, 0.3, rng))


def slot():
    """Our search runs from an empty slot at one effort. CHILS gets the same time, and then more."""
    header(
        "Graph", "Links", "Our time", "CHILS, same limit: time, our weight over its",
        f"CHILS, {LONGER} times the limit",
    )  # fmt: skip
    rng = np.random.default_rng(4000)
    for links, draws in (100, 40), (1000, 8), (10_000, 2), (100_000, 1):
        for name, interference in graphs(links, rng):
            count = interference.network.num_links
            search = SlotSearch(interference, rng)
            rivals = rival_lists(interference.contention, is_distinct=True)
            idle = np.full(count, -1, np.int8)
            search.improve(idle, np.ones(count), effort=1)  # loads the kernels
            ours, same, longer = [], [], []
            for weights in rng.integers(1, 201, (draws, count)).astype(float):
                channel, time_s = timed(search.improve, idle, weights, effort=EFFORT)
                ours.append((weights @ (channel >= 0), time_s))
                same.append(chils_slot(rivals, weights, time_s))
                longer.append(chils_slot(rivals, weights, LONGER * time_s))
            our_weight, our_s = np.mean(ours, axis=0)
            cells = [
                f"{1e3 * their_s:,.2f} ms, {our_weight / their_weight:.2%}"
                for their_weight, their_s in (np.mean(same, axis=0), np.mean(longer, axis=0))
            ]
            row(name, f"{count:,}", f"{1e3 * our_s:,.2f} ms", *cells)


def colouring():
    folder = data_folder() / "colouring"
    header(
        "Graph", "Best known", "TabuCol in 2 s", "`plan`", "Time", "Proven least",
        "1 / common share: ours, exact",
    )  # fmt: skip
    wf.plan(wf.read_network(folder / "myciel5.col"))
    for name, facts in json.loads((folder / "reference.json").read_text())["graphs"].items():
        network = wf.read_network(folder / name)
        rivals = rival_lists(wf.build_interference(network).contention, is_distinct=True)
        fewest_colours(rivals, 0)  # compiles
        (frame, time_s), exact = timed(wf.plan, network), facts.get("fractional_slots")
        row(
            name.removesuffix(".col"),
            facts["best_known_slots"],
            fewest_colours(rivals, 2),
            frame.slots,
            f"{time_s:.1f} s",
            frame.least_slots,
            f"{1 / frame.diagnosis.max_common_share:.2f}, {exact}" if exact else "",
        )


def time_limit():
    header("`plan` with a limit of 2 s, by the wall clock", "Time")
    wf.plan(wf.generate_network(links=200), interference="two-hop")
    for family, links, model in (
        ("barabasi-albert", 20_000, "two-hop"),
        ("geometric", 50_000, "two-hop"),
        ("erdos-renyi", 200_000, "shared-node"),
    ):
        network, started_s = wf.generate_network(family, links=links), time.monotonic()
        wf.plan(network, interference=model, time_limit_s=2).summary()
        row(f"{family}, {links:,} links, `{model}`", f"{time.monotonic() - started_s:.2f} s")


if __name__ == "__main__":
    run_sections(slot, colouring, time_limit)
