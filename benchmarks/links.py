"""Link policies: quality and time beside their peers.

Usage: python benchmarks/links.py [policies] [speed] [meshes] [harder] [local] [scale] [start]

Most sections need WAVEFAIR_TEST_DATA. Times are CPU time on one thread.
"""

import os
import time
from tempfile import TemporaryDirectory

import numpy as np
from harness import header, measure, row, run_sections, wavefair
from references import meshes_with_optima, milp_slot_time_s, paper_links, pyg_sagnn_slot_time_s

import wavefair as wf
from wavefair.links.online.policies import POLICIES, QUEUE_POLICIES


def percent(results, bounds):
    return f"{100 * np.mean([r.throughput for r in results] / np.array(bounds)):.2f}%"


def short(results):
    return f"{np.mean([r.short.mean() for r in results]):.2%}"


def slot_time_s(network, slots=200, **options):
    """Mean CPU time of `Scheduler.step`, once kernels are loaded."""
    wf.schedule(wf.generate_network("ring", links=5), slots=2, **options)
    scheduler = wf.Scheduler(network, min_share=0.1, **options)
    started = time.process_time()
    for _ in range(slots):
        scheduler.step()
    return (time.process_time() - started) / slots


def policies():
    header("Policy", "Share", "Links active", "Of the bound", "Links short")
    for policy in (name for name in POLICIES if name not in QUEUE_POLICIES):
        for share in (0.1, 0.125, 0.15) if policy in ("learned", "sagnn") else (0.1,):
            networks, bounds = paper_links(share)
            results = [wf.schedule(n, min_share=share, policy=policy) for n in networks]
            active = np.mean([result.shares.mean() for result in results])
            row(f"`{policy}`", share, f"{active:.2%}", percent(results, bounds), short(results))


def speed():
    header("Links", "Policy", "Per slot", "Peer", "Peer per slot", "Faster by")
    small = paper_links(0.1)[0][:5]
    for networks in (small, [wf.generate_network(links=10_000)]):
        peer_s = np.median([pyg_sagnn_slot_time_s(network, 10) for network in networks])
        cases = [(policy, "PyG TAGConv", peer_s) for policy in ("learned", "greedy")]
        if networks is small:
            milp_s = np.median([milp_slot_time_s(network) for network in networks])
            cases += [("sagnn", "PyG TAGConv", peer_s), ("max-weight", "SciPy `milp`", milp_s)]
        for policy, peer, theirs in cases:
            ours = np.median([slot_time_s(network, policy=policy) for network in networks])
            times = f"{ours * 1e3:.3f} ms", peer, f"{theirs * 1e3:.1f} ms", f"{theirs / ours:.1f}"
            row(f"{networks[0].num_links:,}", f"`{policy}`", *times)


def meshes():
    header("Mesh", "Weights", "Of the optimum", "Links short", "Collisions")
    for name, network, optimum in meshes_with_optima():
        weights = np.random.default_rng(0).uniform(6, 54, network.num_links)
        for label, scale in (("1", 0), ("6 to 54", 1), ("a million times those", 1e6)):
            weighted = network.with_values(weights=weights * scale) if scale else network
            best = wf.plan(weighted, min_share=0.05, slots=40).upper_bound if scale else optimum
            result = wf.schedule(weighted, min_share=0.05)
            row(name, label, percent([result], [best]), result.links_short, result.collisions)


def harder():
    header("Case", "Yardstick", "`learned` reaches", "Links short", "Yardstick's links short")
    networks = paper_links(0.1)[0]
    options = {"min_share": 0.04, "interference": "two-hop"}
    ours = [wf.schedule(network, **options) for network in networks]
    cases = [("two-hop", "`plan`", ours, [wf.plan(n, slots=25, **options) for n in networks])]
    ours, exact, fixed = [], [], []
    for seed, network in enumerate(networks):
        fading = np.random.default_rng(seed).exponential(size=(200, network.num_links))
        options = {"min_share": 0.1, "rates": np.log2(1 + 10 * fading)}
        ours.append(wf.schedule(network, **options))
        exact.append(wf.schedule(network, policy="max-weight", **options))
        frame = wf.plan(network, min_share=0.1, slots=200)
        fixed.append(wf.check(network, frame.transmissions, **options))
    cases += [("Rayleigh", "`max-weight`", ours, exact), ("Rayleigh", "a fixed frame", ours, fixed)]
    for case, name, ours, theirs in cases:
        row(case, name, percent(ours, [r.throughput for r in theirs]), short(ours), short(theirs))


def local():
    header("Rounds", "`learned`", "Links short", "`greedy`", "Links short")
    networks, bounds = paper_links(0.1)
    for rounds in (1, 3, 5, 7, 9, 15, None):
        cells = []
        for policy in ("learned", "greedy"):
            options = {"min_share": 0.1, "policy": policy, "local_rounds": rounds}
            results = [wf.schedule(network, **options) for network in networks]
            cells += [percent(results, bounds), short(results)]
        row(rounds or "central", *cells)


def scale():
    header("Family", "Links", "Per slot", "Per link and slot", "Peak memory")
    for family in ("paper", "erdos-renyi"):
        for links, slots in ((10_000, 200), (1_000_000, 36)):
            setup = f"""import wavefair as wf
wf.schedule(wf.generate_network("ring", links=5))
scheduler = wf.Scheduler(wf.generate_network({family!r}, links={links}), min_share=0.05)"""
            seconds, megabytes, _ = measure(setup, f"for _ in range({slots}): scheduler.step()")
            times = f"{seconds / slots * 1e3:.1f} ms", f"{seconds / slots / links * 1e9:.0f} ns"
            row(family, f"{links:,}", *times, f"{megabytes:.0f} MB")


def start():
    header("Command", "First run", "Later runs")
    for arguments in ("--help", "schedule {} --min-share 0.1", "plan {} --min-share 0.1"):
        with TemporaryDirectory() as folder:
            os.environ["NUMBA_CACHE_DIR"] = folder
            wf.write_network(wf.generate_network(), f"{folder}/mesh.csv")
            words = arguments.format(f"{folder}/mesh.csv").split()
            first, *later = (wavefair(*words)[0] for _ in range(4))
        row(f"`{arguments.format('mesh.csv')}`", f"{first:.2f} s", f"{np.median(later):.2f} s")
    del os.environ["NUMBA_CACHE_DIR"]


if __name__ == "__main__":
    run_sections(policies, speed, meshes, harder, local, scale, start)
