"""Local mode, and what its GNN adds to the same protocol without one.

Usage: python benchmarks/local.py [rounds] [meshes] [loss] [packets]

`rounds`, `meshes` and `loss` need WAVEFAIR_TEST_DATA. Leads are paired, with their standard error.
"""

import numpy as np
from harness import header, row, run_sections, with_error
from packet_cases import fresh_network, study_case
from references import meshes_with_optima, paper_links

import wavefair as wf

TWINS = "learned", "greedy"


def reached(networks, bounds, **options):
    """Return each policy's results, and its throughputs in points of the bounds."""
    results = [[wf.schedule(n, policy=each, **options) for n in networks] for each in TWINS]
    return results, 100 * np.array([[r.throughput for r in each] for each in results]) / bounds


def rounds():
    header("Rounds", "`learned`", "`greedy`", "Lead", "Links short", "Longest wait")
    for count in 1, 2, 3, 4, 7, 15:
        results, points = reached(*paper_links(0.1), min_share=0.1, local_rounds=count)
        row(
            count,
            *(f"{each.mean():.2f}%" for each in points),
            with_error(points[0] - points[1]),
            ", ".join(str(sum(r.links_short for r in each)) for each in results),
            ", ".join(f"{max(r.longest_wait.max() for r in each):.0f}" for each in results),
        )


def meshes():
    header("Mesh, 7 rounds", "`learned`", "`greedy`", "Links short")
    for name, network, optimum in meshes_with_optima():
        results, points = reached([network], optimum, min_share=0.05, local_rounds=7)
        short = ", ".join(str(each[0].links_short) for each in results)
        row(name, *(f"{each[0]:.2f}%" for each in points), short)


def loss():
    networks = paper_links(0.1)[0][:5]
    options = {"min_share": 0.1, "local_rounds": 7}
    whole = np.array([wf.schedule(n, **options).throughput for n in networks])
    header(
        "Messages lost, 7 rounds", "Of the throughput with none lost", "Collisions", "Links short"
    )
    for part in 0.01, 0.1, 0.3:
        results = [wf.schedule(n, message_loss=part, **options) for n in networks]
        row(
            f"{part:.0%}",
            f"{np.mean([r.throughput for r in results] / whole):.1%}",
            sum(r.collisions for r in results),
            sum(r.links_short for r in results),
        )


def mean_delay(delivery):
    return delivery.total_delay.sum() / delivery.delivered.sum()


def packets():
    cases = [study_case(fresh_network(6000 + seed, 40), seed)[:2] for seed in range(8)]
    header("Rounds, with packets", "Mean delay: `learned`, `greedy`", "Change")
    for count in 4, 7:
        runs = [
            [wf.schedule(n, **options, policy=each, local_rounds=count) for n, options in cases]
            for each in TWINS
        ]
        ours, twin = np.array([[mean_delay(r.carried.delivery) for r in each] for each in runs])
        row(
            count,
            f"{ours.mean():.1f}, {twin.mean():.1f}",
            with_error(100 * (ours / twin - 1)) + "%",
        )


if __name__ == "__main__":
    run_sections(rounds, meshes, loss, packets)
