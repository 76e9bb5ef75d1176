"""Frames: quality and time beside OR-Tools CP-SAT.

Usage: python benchmarks/planning.py [paper] [large]

`paper` needs WAVEFAIR_TEST_DATA. CP-SAT gets one worker and 30 times our CPU time.
"""

import json

import numpy as np
from harness import header, measure, row, run_sections, timed
from references import cp_sat_frame, paper_links

import wavefair as wf


def timed_plan(network, **options):
    wf.plan(wf.generate_network(links=50), **options)  # loads the kernels
    return timed(wf.plan, network, **options)


def paper():
    header(
        "Case", "Of the bound: mean, worst", "Short", "Slowest", "CP-SAT: mean, best", "No frame"
    )
    for share, slots, model in ((0.1, 20, None), (0.15, 20, None), (0.04, 25, "two-hop")):
        options = {"min_share": share, "slots": slots, "interference": model}
        ours, theirs, times, short = [], [], [], 0
        for network, bound in zip(*paper_links(max(share, 0.1)), strict=True):
            frame, seconds = timed_plan(network, **options)
            bound = frame.upper_bound if model else bound
            short += frame.links_short * (frame.status != "relaxed")
            ours.append(frame.throughput / bound)
            times.append(seconds)
            if active := cp_sat_frame(network, time_limit_s=30 * seconds, **options):
                theirs.append(active / bound)
        row(
            f"{model or 'shared-node'}, share {share}, {slots} slots",
            f"{np.mean(ours):.2%}, {min(ours):.2%}",
            short,
            f"{max(times):.2f} s",
            f"{np.mean(theirs):.2%}, {max(theirs):.2%}" if theirs else "",
            f"{len(ours) - len(theirs)} of {len(ours)}",
        )


def large():
    header("Family", "Links", "Status", "Gap", "Time", "Peak memory")
    for family in ("paper", "geometric", "erdos-renyi"):
        setup = (
            f"import json, wavefair as wf; network = wf.generate_network({family!r}, links=100_000)"
        )
        job = "print(json.dumps(wf.plan(network, min_share=0.1, slots=20).to_dict()))"
        seconds, megabytes, output = measure(setup, job)
        frame = json.loads(output)
        cost = f"{seconds:.1f} s", f"{megabytes:.0f} MB"
        row(family, f"{frame['links']:,}", frame["status"], f"{frame['gap']:.2%}", *cost)


if __name__ == "__main__":
    run_sections(paper, large)
