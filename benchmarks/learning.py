"""What the GNN adds to link scheduling: `learned` beside its decoder with heuristic scores.

Usage: python benchmarks/learning.py

Each row is 12 networks of about 500 links (30 for stars, 120 for complete graphs), 200 slots, with
minimums at 60% of the largest common share. Differences are paired, with their standard error. The
heuristic gets the better of two scales on its multipliers, chosen for each row after the fact.
"""

import numpy as np
from harness import header, row, with_error

import wavefair as wf
from wavefair.links.model.generator import FAMILIES
from wavefair.links.online.policies.greedy import Greedy
from wavefair.links.online.policies.learned import EFFORT
from wavefair.links.proofs.bound import linear_bound

NETWORKS = 12
SIZES = {"star": 30, "complete": 120}
CASES = [(family, "") for family in FAMILIES] + [
    ("paper", "two-hop"),
    ("geometric", "two-hop"),
    ("paper", "weighted"),
    ("geometric", "weighted"),
]


class Heuristic(Greedy):
    def __init__(self, effort, scale):
        super().__init__(effort=effort)
        self.scale = scale

    def decide(self, slot):
        return super().decide(slot._replace(multipliers=self.scale * slot.multipliers))


def problems(family, variant):
    for seed in range(NETWORKS):
        network = wf.generate_network(family, links=SIZES.get(family, 500) + seed, seed=seed)
        if variant == "weighted":
            weights = np.random.default_rng(seed).uniform(6, 54, network.num_links)
            network = network.with_values(weights=weights)
        radio = {"interference": "two-hop"} if variant == "two-hop" else {}
        share = 0.6 * wf.diagnose(network, **radio).max_common_share
        yield network, {"min_share": share, "seed": seed, **radio}


def bound(result):
    groups, weights = result.diagnosis.job.groups, result.network.weights
    return linear_bound(result.interference, groups, weights, result.granted_shares).value


def merit(results):
    return -sum(r.links_short for r in results), sum(r.throughput for r in results)


def main():
    header(
        "Family", "`learned`, of the bound", "Ahead at equal effort", "Ahead at equal time",
        "Equal-time effort", "Links short: ours, theirs",
    )  # fmt: skip
    wf.schedule(wf.generate_network("ring", links=5))
    for family, variant in CASES:
        cases = list(problems(family, variant))

        def run(policy, cases=cases):
            results = [wf.schedule(network, policy=policy, **options) for network, options in cases]
            return results, np.median([result.decision_time_s for result in results])

        ours, our_time_s = run("learned")
        effort = EFFORT
        while run(Greedy(effort=effort))[1] < 0.99 * our_time_s and effort < 3 * EFFORT:
            effort += 0.5
        same, timed = (
            max((run(Heuristic(each, scale))[0] for scale in (1, 0.6)), key=merit)
            for each in (EFFORT, effort)
        )
        bounds = np.array([bound(result) for result in ours]) / 100
        reached = [result.throughput for result in ours] / bounds
        leads = [reached - [r.throughput for r in theirs] / bounds for theirs in (same, timed)]
        row(
            f"{family}, {variant}" if variant else family,
            f"{reached.mean():.2f}%",
            *(with_error(lead) for lead in leads),
            f"{effort:g}",
            ", ".join(str(sum(r.links_short for r in each)) for each in (ours, timed)),
        )


if __name__ == "__main__":
    main()
