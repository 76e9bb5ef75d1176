"""Frames for engineers: deadlines, collection, sectors, repairs and upgrades.

Usage: python benchmarks/sign_off.py [deadlines] [collection] [sectors] [repairs] [upgrades]

All but `collection` need WAVEFAIR_TEST_DATA. Times are CPU time on one thread.
"""

import time
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import data_folder, header, row, run_sections, timed
from packets import largest_part, real_meshes
from tsch_replay import in_time, read_rounds

import wavefair as wf

DEAF = 7, 35  # they hear nothing after some hours, so no frame can serve them


def deadlines(periods=(0, 1000), sinks=(0, 5, 12, 17, 25, 40, 45)):
    header(
        "Sink",
        "Downlink",
        "Status",
        "Living flows that meet it",
        "Worst of them",
        "Listening",
        "Time",
    )
    path = data_folder() / "real/grenoble.k7.gz"
    network, ratios = wf.read_network(path), read_rounds(path)
    tsch = wf.Tsch(hopping_length=16)
    common = {"demand": 1 / 200, "deadline": 50, "reliability": 0.999}
    tsch.plan(wf.Network.from_links([(0, 1)]), flows=wf.Flows(gateways=[0], **common))  # compiles
    for period, sink in product(periods, sinks):
        flows = wf.Flows(gateways=[str(sink)], downlink=period and 1 / period, **common)
        frame, seconds = timed(tsch.plan, network, flows=flows, channels=16)
        others = [node for node in range(network.num_nodes) if node != sink]
        rows = [(node, sink, 200) for node in others]
        rows += [(sink, node, period) for node in others if period]
        is_living = ~np.isin(np.array(rows)[:, :2], DEAF).any(axis=1)
        with TemporaryDirectory() as folder:
            wf.write_tsch(tsch.slotframe(frame), cells := Path(folder, "cells.json"))
            slots = 76_000_000 if period else 19_000_000
            parts, listening = in_time(cells, ratios, rows, deadline=50, slots=slots)
        row(
            sink,
            "yes" if period else "no",
            frame.status,
            f"{(parts[is_living] >= 0.999).sum()} of {is_living.sum()}",
            f"{parts[is_living].min():.3%}",
            f"{listening:.1%}",
            f"{seconds:.1f} s",
        )


def collection():
    header("Nodes", "Frame over the bound, worst of 10 trees", "Slowest")
    for size in 30, 100, 300, 1000:
        ratios, times = [], []
        for seed in range(10):
            rng, branch = np.random.default_rng(seed), {}
            reach = size if seed % 2 else 10  # bushy trees and deep ones
            parent = {n: int(rng.integers(max(0, n - reach), n)) for n in range(1, size + 1)}
            for node, above in parent.items():
                branch[node] = branch.get(above, node)
            arrivals = [(0, flow, 1) for flow in range(size)]
            flows = wf.Flows(gateways=[0], demand=1e-5, arrivals=arrivals)
            frame, seconds = timed(wf.plan, wf.Network.from_links(parent.items()), flows=flows)
            assert frame.status == "met" and frame.carried.delivery.mean_delay.max() <= frame.slots
            ratios.append(frame.slots / max(size, 2 * np.bincount(list(branch.values())).max() - 1))
            times.append(seconds)
        row(f"{size:,}", f"{max(ratios):.3f}", f"{max(times[1:]):.2f} s")


def with_sectors(network):
    """Give each node four sectors, by the bearing of each link."""
    step = np.diff(network.positions_m[network.ends], axis=1)[:, 0]
    sector = (np.arctan2(step[:, 1], step[:, 0]) // (np.pi / 2)).astype(int)
    return replace(network, radios=np.column_stack([sector % 4, (sector + 2) % 4]))


def sectors():
    header("Networks", "Bound over one radio's, median", "Met at 95%", "Slowest")
    meshes = (wf.generate_network("geometric", links=400, seed=seed) for seed in range(10))
    cases = {
        "Geometric, 4 sectors": [(largest_part(with_sectors(each)), None) for each in meshes],
        "NYC Mesh, `--radios 4`": [(list(real_meshes())[2][1], 4)] * 10,
    }
    for name, networks in cases.items():
        gains, met, times = [], 0, []
        for seed, (network, radios) in enumerate(networks):
            gateways = np.random.default_rng(seed).choice(network.nodes, 3, replace=False).tolist()
            most, plain = (
                wf.route_traffic(each, gateways=gateways, demand=1, radios=count).max_demand
                for each, count in (
                    (network, radios),
                    (
                        wf.Network.from_links(
                            network.link_ends, weights=network.weights, delivery=network.delivery
                        ),
                        1,
                    ),
                )
            )
            flows = wf.Flows(gateways=gateways, demand=0.95 * most)
            frame, seconds = timed(wf.plan, network, flows=flows, radios=radios)
            gains.append(most / plain)
            times.append(seconds)
            met += frame.status == "met"
        row(name, f"{np.median(gains):.2f}", f"{met} of {len(networks)}", f"{max(times):.1f} s")


def repairs():
    header("Repairs", "Met", "Nodes changed: mean, most", "Of the bound, worst", "Slowest")
    results, times, rng = [], [], np.random.default_rng(0)
    for number in range(10):
        network = wf.read_network(data_folder() / f"paper-links/net{number}.csv")
        before = wf.plan(network, min_share=0.1, slots=20)
        for _ in range(3):
            links = list(network.link_ends)
            del links[rng.integers(len(links))]
            pairs = [(a, c) for a, b in links for d, c in links if b == d]
            pairs = [pair for pair in pairs if pair not in network.link_index]
            changed = wf.Network.from_links([*links, pairs[rng.integers(len(pairs))]])
            after, seconds = timed(wf.plan, changed, min_share=0.1, start=before)
            results.append(after)
            times.append(seconds)
    counts = [len(each.changed_nodes) for each in results]
    row(
        len(results),
        sum(each.status == "met" for each in results),
        f"{np.mean(counts):.1f}, {max(counts)}",
        f"{1 - max(each.gap for each in results):.2%}",
        f"{max(times):.2f} s",
    )


def upgrades():
    header("Mesh", "Gain stated, median", "Met at 99% of it once made", "Slowest ranking")
    for name, network in real_meshes():
        gains, met, times = [], 0, []
        for seed in range(5):
            gateways = np.random.default_rng(seed).choice(network.nodes, 3, replace=False).tolist()
            carried = wf.plan(network, flows=wf.Flows(gateways=gateways, demand=1e-4)).carried
            started = time.process_time()
            best = carried.upgrades[0]
            times.append(time.process_time() - started)
            gains.append(best.added_demand / carried.traffic.max_demand)
            names = np.array(list(map(network.describe_link, range(network.num_links))))
            made = replace(
                network,
                weights=network.weights * (1 + (names == best.place)),
                radio_counts=1 + (np.array(network.nodes) == best.place),
            )
            flows = wf.Flows(gateways=gateways, demand=0.99 * best.max_demand)
            met += wf.plan(made, flows=flows).status == "met"
        row(name, f"{np.median(gains):+.0%}", f"{met} of 5", f"{max(times):.2f} s")


if __name__ == "__main__":
    run_sections(deadlines, collection, sectors, repairs, upgrades)
