"""The solvers beside the strongest peers: CHILS for one slot, and TabuCol for short frames.

Usage: python benchmarks/solvers.py [slot] [one_slot_frames] [colouring] [time_limit]

`one_slot_frames` and `colouring` need WAVEFAIR_TEST_DATA. Times are CPU time.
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
from wavefair.links.solvers.exact import Matching
from wavefair.links.solvers.search import SlotSearch

CHILS_S_PER_LINK = 4e-6
EFFORTS = 2 ** np.arange(0, 10, 0.5)


def chils_slot(rivals, weights):
    """Return the weight that CHILS finds, and its time. Building its graph is free."""
    solver = chils.CHILS()
    for weight in weights.astype(int).tolist():
        solver.add_vertex(weight)
    pairs = np.column_stack([rivals.owners, rivals.items])
    for pair in pairs[pairs[:, 0] < pairs[:, 1]].tolist():
        solver.add_edge(*pair)
    # The C function itself: the Python method starts a thread for each call.
    run = chils.CHILS.run_full.__globals__["_lib"].chils_run_local_search_only
    time_s = timed(run, solver.solver, CHILS_S_PER_LINK * len(weights), 1)[1]
    return solver.get_solution_weight(), time_s


def graphs(links, rng):
    geometric = wf.generate_network("geometric", links=links, seed=4000)
    yield "geometric", wf.build_interference(geometric)
    yield "two-hop", wf.build_interference(geometric, interference="two-hop")
    yield "random", wf.build_interference(random_conflicts(links, 8 / links, rng))
    if links <= 1000:
        yield "dense", wf.build_interference(random_conflicts(links, 0.3, rng))


def slot():
    """Ours runs from an empty slot, at the least effort that reaches CHILS's weight.

    Where nodes are the only conflicts, the exact matching counts if it is quicker.
    """
    header("Graph", "Links", "CHILS", "Ours to the same weight", "Faster by")
    rng = np.random.default_rng(4000)
    for links, draws in (100, 40), (1000, 8), (10_000, 2), (100_000, 1):
        for name, interference in graphs(links, rng):
            count, search = interference.network.num_links, SlotSearch(interference, rng)
            rivals = rival_lists(interference.contention, is_distinct=True)
            weights, idle = rng.integers(1, 201, (draws, count)) * 1.0, np.full(count, -1, np.int8)
            goal, theirs_s = np.sum([chils_slot(rivals, each) for each in weights], axis=0)
            search.improve(idle, weights[0], effort=1)
            for effort in EFFORTS:
                tries = [
                    timed(search.improve, idle, each, effort=effort, heat=0.3 * (effort >= 16))
                    for each in weights
                ]
                found = sum(
                    each @ (slot >= 0) for each, (slot, _) in zip(weights, tries, strict=True)
                )
                ours_s = sum(time_s for _, time_s in tries)
                if found >= goal or ours_s > 2 * theirs_s:
                    break
            if interference.is_matching:
                exact = Matching(interference)
                exact.solve(weights[0], idle)
                tries = [timed(exact.solve, each, idle) for each in weights]
                exact_s = sum(time_s for _, time_s in tries)
                if found < goal or exact_s < ours_s:
                    found, ours_s = sum(bound for (_, bound), _ in tries), exact_s
            ahead = f"{theirs_s / ours_s:.1f}" if found >= goal else f"no: {found / goal:.2%}"
            times = (f"{1e3 * each / draws:.2f} ms" for each in (theirs_s, ours_s))
            row(name, f"{count:,}", *times, ahead)


def one_slot_frames():
    rng, once = np.random.default_rng(4001), {"min_share": 0, "slots": 1}

    def weighted(links, density, count):
        networks = [random_conflicts(links, density, rng) for _ in range(count)]
        return [each.with_values(weights=rng.integers(1, 201, links)) for each in networks]

    cases = {
        "80 links, density 0.7": weighted(80, 0.7, 10),
        "mwis_dense.clq": [wf.read_network(data_folder() / "faults/mwis_dense.clq")],
        "500 links, density 0.02": weighted(500, 0.02, 5),
        "5,000 links, density 0.002": weighted(5000, 0.002, 2),
    }
    header("`plan --slots 1` on", "Proven optimal", "Over one `schedule` slot, least", "Slowest")
    for name, networks in cases.items():
        frames, times_s = zip(*(timed(wf.plan, each, **once) for each in networks), strict=True)
        online = np.array([wf.schedule(each, **once).throughput for each in networks])
        optimal = f"{sum(frame.gap < 1e-6 for frame in frames)} of {len(frames)}"
        least = min([frame.throughput for frame in frames] / online)
        row(name, optimal, f"{least:.3f}", f"{max(times_s):.2f} s")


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
    run_sections(slot, one_slot_frames, colouring, time_limit)
