"""Link policies: quality and time beside their peers.

Usage: python benchmarks/links.py [policies|speed|meshes|harder|scale|start]...

Most sections need WAVEFAIR_TEST_DATA. Times are CPU time on one thread.
"""

import os
import time
from tempfile import TemporaryDirectory

import numpy as np
from harness import header, measure, row, run_sections, wavefair
from references import exact_slot_times_s, meshes_with_optima, paper_links, pyg_sagnn_slot_time_s

import wavefair as wf
from wavefair.links.online.policies import POLICIES, QUEUE_POLICIES
from wavefair.links.solvers.exact import Matching

LARGE_RUN = """import os, zlib
os.environ["NUMBA_NUM_THREADS"] = "{threads}"
import wavefair as wf
scheduler = wf.Scheduler(wf.generate_network({family!r}, links=1_000_000), min_share=0.05)
scheduler.step()
began = time.monotonic()
for _ in range(40): last = scheduler.step()
print((time.monotonic() - began) / 40, zlib.crc32(last.channel))"""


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
    """A peer does the same job by other code: `sagnn`'s layers, or the exact slot."""

    def ms(seconds):
        return f"{seconds * 1e3:.3g} ms"

    def step_time(networks, policy):
        return ms(np.median([slot_time_s(each, policy=policy) for each in networks]))

    header("Links", "Policy", "Per slot", "Peer", "Peer per slot")
    small = paper_links(0.1)[0][:5]
    for networks in small, [wf.generate_network(links=10_000)]:
        for policy in "learned", "greedy":
            row(f"{networks[0].num_links:,}", f"`{policy}`", step_time(networks, policy), "", "")
    links = small[0].num_links
    pyg_s = np.median([pyg_sagnn_slot_time_s(network, 10) for network in small])
    row(links, "`sagnn`", step_time(small, "sagnn"), "PyTorch Geometric", ms(pyg_s))
    exact_s, milp_s = exact_slot_times_s(small[0])
    row(links, "`max-weight`", ms(exact_s), "SciPy's `milp`", ms(milp_s))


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


def scale():
    """Times are by the wall clock."""
    header("Family", "Links", "First slot", "Per slot: one thread, two", "Faster by", "Peak memory")
    for family in ("paper", "erdos-renyi"):
        network = wf.generate_network(family, links=1_000_000)
        first = wf.Scheduler(network, min_share=0).step().active.sum()
        best = Matching(wf.build_interference(network)).solve(network.weights, None)[1]
        runs = [measure(LARGE_RUN.format(threads=each, family=family)) for each in (1, 2)]
        (one_s, sent), (two_s, sent_by_two) = (output.split() for _, _, output in runs)
        assert sent == sent_by_two, "the threads changed the schedule"
        row(
            family,
            f"{network.num_links:,}",
            f"{first / best:.2%}",
            f"{1e3 * float(one_s):.0f} ms, {1e3 * float(two_s):.0f} ms",
            f"{float(one_s) / float(two_s):.2f}",
            f"{runs[1][1]:.0f} MB",
        )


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
    run_sections(policies, speed, meshes, harder, scale, start)
