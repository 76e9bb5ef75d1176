"""Packets: delay beside backpressure, routes beside the flow program, and speed.

Usage: python benchmarks/packets.py [study] [meshes] [frames] [speed]

`study`, `meshes` and `frames` need WAVEFAIR_TEST_DATA. Times are CPU time on one thread.
"""

import time

import numpy as np
from harness import data_folder, header, measure, row, run_sections
from packet_cases import fresh_network, study_case, study_figures
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import wavefair as wf


def largest_part(network):
    """Return the largest set of nodes that reach each other, as a network of its own."""
    graph = coo_array((np.ones(network.num_links), network.ends.T), (network.num_nodes,) * 2)
    part = connected_components(graph)[1]
    kept = network.subset(part[network.ends[:, 0]] == np.bincount(part).argmax())
    values = {name: getattr(kept, name) for name in ("weights", "delivery", "radios")}
    return wf.Network.from_links(kept.link_ends, **values)


def real_meshes():
    for name, file, where in (
        ("Ninux Roma", "ninux_roma.netjson.json", ()),
        ("Freifunk Leipzig", "freifunk_leipzig.meshviewer.json", ()),
        ("NYC Mesh", "nycmesh_links.json", "status=active,60GHz"),
    ):
        yield name, largest_part(wf.read_network(data_folder() / "real" / file, where=where))


def gateway_triples(network, count):
    """Yield three random gateways, and the most that each other node could send them."""
    for seed in range(count):
        gateways = np.random.default_rng(seed).choice(network.nodes, 3, replace=False).tolist()
        yield gateways, wf.route_traffic(network, gateways=gateways, demand=1).max_demand


def study():
    path = data_folder() / "backpressure/links.csv"
    sets = {
        "The study's 100": [wf.read_network(path, where=f"network={each}") for each in range(100)],
        "100 fresh": [fresh_network(5000 + seed) for seed in range(100)],
    }
    header(
        "Networks",
        "Policy",
        "Delay: streams, bursts",
        "Of `backpressure`'s",
        "Delivered",
        "Delay of those delivered",
        "Of `backpressure`'s",
    )
    for name, networks in sets.items():
        cases, base = [study_case(each, seed) for seed, each in enumerate(networks)], None
        for policy in "backpressure", "backpressure-shared", "learned":
            runs = [
                study_figures(wf.schedule(n, policy=policy, **o).carried.delivery, b)
                for n, o, b in cases
            ]
            mean = np.mean(runs, axis=0)
            base = mean if base is None else base
            pairs = (
                ("{:.1f}", mean[:2]),
                ("{:.2f}", (mean / base)[:2]),
                ("{:.2%}", mean[2:4]),
                ("{:.1f}", mean[4:]),
                ("{:.2f}", (mean / base)[4:]),
            )
            row(name, f"`{policy}`", *(", ".join(map(form.format, each)) for form, each in pairs))


def meshes():
    header(
        "Mesh",
        "Mean delay at half load",
        "`longest-queue`'s",
        "Worst ratio",
        "At 95%: met",
        "Most packets queued at the end",
    )
    for name, network in list(real_meshes())[:2]:
        delays, full = [], []
        for gateways, most in gateway_triples(network, 5):
            traffic = wf.route_traffic(network, gateways=gateways, demand=1)
            half = wf.Flows(
                gateways=gateways,
                demand=traffic.program.scale_of(traffic.program.shortest) / 2,
                pattern="poisson",
            )
            runs = (
                wf.schedule(network, flows=half, slots=10_000, policy=each)
                for each in ("learned", "longest-queue")
            )
            delays.append([each.carried.delivery.totals()["mean_delay"] for each in runs])
            flows = wf.Flows(gateways=gateways, demand=0.95 * most, pattern="poisson")
            full.append(wf.schedule(network, flows=flows, slots=50_000))
        ours, theirs = np.transpose(delays)
        queued = max(each.carried.delivery.waiting.sum() for each in full)
        met = f"{sum(each.status == 'met' for each in full)} of {len(full)}"
        row(
            name,
            f"{ours.mean():.1f}",
            f"{theirs.mean():.1f}",
            f"{(ours / theirs).max():.2f}",
            met,
            f"{queued:.0f}",
        )


def frames():
    header("Networks", "Shortest paths carry, median", "Met at 95%", "Met at 99%", "Slowest at 95%")
    paper = [wf.read_network(data_folder() / f"paper-links/net{each}.csv") for each in range(5)]
    cases = [(name, [network], 15) for name, network in real_meshes()]
    for name, networks, count in [*cases, ("The paper's", list(map(largest_part, paper)), 3)]:
        met, times, shortest = {0.95: 0, 0.99: 0}, [], []
        for network in networks:
            for gateways, most in gateway_triples(network, count):
                for part in met:
                    started = time.process_time()
                    frame = wf.plan(network, flows=wf.Flows(gateways=gateways, demand=part * most))
                    met[part] += frame.status == "met"
                    times.append(time.process_time() - started)
                program = frame.carried.traffic.program
                shortest.append(program.scale_of(program.shortest) / program.bound)
        row(
            name,
            f"{np.median(shortest):.0%}",
            *(f"{each} of 15" for each in met.values()),
            f"{max(times[2::2]):.2f} s",
        )


def speed():
    header("`schedule`", "Time", "Per slot", "Peak memory")
    setup = (
        "import sys; sys.path.append('benchmarks')\nfrom packet_cases import *\n"
        "n, o, _ = study_case(fresh_network(0, 100), 0, 40)\nwf.schedule(n, **o)\n"
    )
    large = (
        "n = wf.generate_network(links=18_300)\n"
        "gateways = n.nodes[250 :: len(n.nodes) // 20][:20]\n"
        "o = {'flows': wf.Flows(gateways=gateways, demand=0.001, pattern='poisson')}"
    )
    for name, more, slots in (
        ("100 nodes, 40 flows", "", 1000),
        ("10,000 nodes, 20 gateways", large, 1000),
        ("10,000 nodes, 20 gateways", large, 10_000),
    ):
        seconds, megabytes, _ = measure(setup + more, f"wf.schedule(n, slots={slots}, **o)")
        row(
            f"{name}, {slots:,} slots",
            f"{seconds:.2f} s",
            f"{seconds / slots * 1e3:.2f} ms",
            f"{megabytes:.0f} MB",
        )


if __name__ == "__main__":
    run_sections(study, meshes, frames, speed)
