"""Whether verdicts on traffic can be trusted: `check` agrees, and seeds do not decide.

Usage: python benchmarks/verdicts_links.py [agreement] [evidence]
"""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import header, row, run_sections

import wavefair as wf

POLICIES = "learned", "greedy", "backpressure", "backpressure-shared", "longest-queue"


def random_case(seed):
    """Return a verb, a small network, what `check` takes too, and the verb's own options."""
    rng = np.random.default_rng([seed, 21])

    def maybe(chance, value):
        return value if rng.random() < chance else None

    count = int(rng.integers(3, 10))
    pairs = [(int(rng.integers(node)), node) for node in range(1, count)]
    pairs += [tuple(rng.choice(count, 2, replace=False).tolist()) for _ in range(count // 2)]
    network = wf.Network.from_links(
        pairs,
        weights=rng.choice([1, 1, 2, 5], len(pairs)),
        delivery=maybe(0.6, rng.uniform(0.6, 1, (len(pairs), 2))),
        wires=maybe(0.2, [(1, count - 1, 3)]) or (),
        leaves=maybe(0.2, [int(rng.integers(1, count))]) or (),
    )
    demand = float(rng.choice([0.1, 0.3, 0.6, 2])) / count
    flows = wf.Flows(
        maybe(0.3, [(1, 2, demand)]) or (),
        gateways=[0],
        demand=demand,
        downlink=maybe(0.4, demand / 2) or 0,
        pattern=str(rng.choice(["even", "poisson", "bursty"])),
        deadline=maybe(0.4, int(rng.integers(2, 60))),
        reliability=float(rng.choice([0.8, 0.9, 0.99])),
        queue=maybe(0.3, 16),
        tries=maybe(0.3, int(rng.integers(2, 9))),
    )
    asked = {
        "flows": flows,
        "seed": seed,
        "min_share": maybe(0.2, float(rng.choice([0.02, 0.4]))),
        "max_wait": maybe(0.15, 30),
        "channels": int(rng.integers(1, 3)),
        "interference": maybe(0.3, "two-hop"),
    }
    if rng.random() < 0.3:
        return wf.plan, network, asked, {}
    own = {"slots": int(rng.choice([300, 3000])), "keep_moves": True}
    if rng.random() < 0.15:
        return wf.schedule, network, asked, own | {"local_rounds": 4}
    return wf.schedule, network, asked, own | {"policy": str(rng.choice(POLICIES))}


def run_and_checks(seed, folder):
    """Return a random run, and what `check` makes of its CSV and of its JSON."""
    verb, network, asked, own = random_case(seed)
    result, checks = verb(network, **asked, **own), []
    for path in Path(folder, "run.csv"), Path(folder, "run.json"):
        wf.write_schedule(result, path)
        checks.append(wf.check(network, wf.read_schedule(path, network), **asked))
    return result, checks


def agreement():
    header("Runs", "Met, relaxed, missed", "The same status and reason", "The same packets")
    statuses, same_verdict, same_packets = Counter(), 0, 0
    with TemporaryDirectory() as folder:
        for seed in range(1000, 1200):
            result, checks = run_and_checks(seed, folder)
            statuses[result.status] += 1
            verdict = result.status, result.reason, result.status == "met"
            packets = result.carried.delivery.per_flow()
            same_verdict += all((each.status, each.reason, each.ok) == verdict for each in checks)
            same_packets += all(each.carried.delivery.per_flow() == packets for each in checks)
    counts = ", ".join(str(statuses[each]) for each in ("met", "relaxed", "missed"))
    row(statuses.total(), counts, same_verdict, same_packets)


def evidence():
    """A link that delivers 90% loses exactly 0.1 ** tries. Other rates come from a long run.

    That link is the middle one of three, so that no proof gives the answer away.
    """
    header("Case", "True misses", "`met` at half the allowed misses", "Not `met` at twice")
    link = wf.Network.from_links([("a", "b"), ("b", "c"), ("c", "g")], delivery=[1, 0.9, 1])
    line = wf.Network.from_links([("a", "b"), ("b", "g")])
    bursts = wf.Flows([("a", "g", 0.05)], pattern="bursty")
    frame = wf.plan(line, flows=bursts, slots=4).transmissions

    def on_frame(network, **options):
        return wf.check(network, frame, **options)

    def missed_in_long_run(verb, flows, **options):
        result = verb(line, flows=replace(flows, reliability=0.99999), seed=99, **options)
        return 1 - result.carried.delivery.reliability[0]

    queued, timed = replace(bursts, queue=20), replace(bursts, deadline=30)
    cases = {
        "`plan`, 3 tries": (wf.plan, link, wf.Flows([("a", "g", 0.01)], tries=3), 1e-3),
        "`schedule`, 2 tries": (wf.schedule, link, wf.Flows([("a", "g", 0.01)], tries=2), 1e-2),
        "`check`, bursts into a queue": (
            on_frame,
            line,
            queued,
            missed_in_long_run(on_frame, queued),
        ),
        "`schedule`, bursts with a deadline": (
            wf.schedule,
            line,
            timed,
            missed_in_long_run(wf.schedule, timed, slots=3_000_000),
        ),
        "`schedule`, 3 tries": (wf.schedule, link, wf.Flows([("a", "g", 0.05)], tries=3), 1e-3),
    }
    for name, (verb, network, flows, misses) in cases.items():
        met = [
            sum(
                verb(network, flows=replace(flows, reliability=1 - allowed), seed=seed).status
                == "met"
                for seed in range(20)
            )
            for allowed in (2 * misses, misses / 2)
        ]
        row(name, f"{misses:.2%}", f"{met[0]} of 20", f"{20 - met[1]} of 20")


if __name__ == "__main__":
    run_sections(agreement, evidence)
