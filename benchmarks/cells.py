"""Power control and user selection, beside the baselines and hindsight.

Usage: python benchmarks/cells.py [quality|minimums|channels|large|training|command]...

`quality`, `minimums` and `command` need WAVEFAIR_TEST_DATA. Times are CPU time on one thread,
for each scored slot.
"""

import json
import math
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import data_folder, header, row, run_sections, wavefair
from threadpoolctl import threadpool_limits

import wavefair as wf
from wavefair.cells.online.policies import POLICIES
from wavefair.models.store import load_model

TRADE = {"min_rate": 0.6, "slack_cost": 30, "warmup": 100}
FIGURES = "Mean rate", "5th percentile", "Objective", "Time per slot"


def reference_networks():
    return [wf.read_channels(path) for path in sorted(data_folder().glob("paper-cells/*.npz"))]


def generated(count, **options):
    return [wf.generate_channels(seed=7000 + seed, **options) for seed in range(count)]


def run(networks, policy="learned", **options):
    def once(channels):
        if policy == "hindsight":
            return wf.hindsight(channels, **TRADE | options)
        return wf.allocate(channels, policy=policy, **TRADE | options)

    once(networks[0].over(130))  # loads kernels and weights
    return [once(channels) for channels in networks]


def pooled(results):
    return np.concatenate([result.rates for result in results])


def objectives(results):
    return np.array([result.objective_at(TRADE["slack_cost"]) for result in results])


def slot_time_s(results):
    return float(np.median([result.decision_time_s for result in results]))


def figures(results):
    rates = pooled(results)
    quality = f"{rates.mean():.3f}", f"{np.percentile(rates, 5):.3f}"
    return *quality, f"{objectives(results).mean():.1f}", f"{slot_time_s(results) * 1e6:,.0f} µs"


def named(policy):
    return f"`{policy}`"


def quality():
    networks = reference_networks()
    published = json.loads((data_folder() / "paper-cells/reference.json").read_text())["methods"]
    peers = {
        "full-reuse": "full_reuse",
        "itlinq": "itlinq",
        "wmmse": "wmmse_pf",
        "fplinq": "fplinq_pf",
        "resilient-gnn": "authors_gnn_bugs_fixed",  # scored on the same slots as the others
        "hindsight": "hindsight_f0.6_alpha30",
    }
    header("Policy", *FIGURES, "Reference: mean, 5th percentile, objective")
    for policy in "hindsight", *POLICIES:
        peer = published.get(peers.get(policy), {})
        keys = "mean_rate", "p5_rate", "objective_f0p6_alpha30"
        row(
            named(policy),
            *figures(run(networks, policy)),
            ", ".join(f"{peer[key]:.3g}" for key in keys if peer),
        )


def minimums():
    networks = reference_networks()
    header(
        "`--min-rate`", "Users that reach it", "Mean rate", "Lowest rate", "Met, relaxed, missed"
    )
    for min_rate in None, 0.45, 0.55, 1:
        results = run(networks, min_rate=min_rate, slack_cost=None)
        rates, statuses = pooled(results), [result.status for result in results]
        counts = ", ".join(str(statuses.count(name)) for name in ("met", "relaxed", "missed"))
        reached = f"{np.mean(rates >= min_rate):.1%}" if min_rate else ""
        row(min_rate or "none", reached, f"{rates.mean():.3f}", f"{rates.min():.2g}", counts)


def channels():
    def jittered(each):
        jitter_db = np.random.default_rng(0).normal(0, 0.3, each.gain.shape)
        return replace(each, gain=each.gain * 10 ** (jitter_db / 10))

    kinds = {
        "Static": generated(24, speed_m_s=None),
        "1 m/s": generated(24),
        "1 m/s, with 0.3 dB of jitter": [jittered(each) for each in generated(24)],
        "10 m/s": generated(24, speed_m_s=10),
        "Independent": generated(24, speed_m_s=math.inf),
        "1 m/s, 10 APs with one user each": generated(24, aps=10, users=10),
    }
    others = "resilient-sagnn", "myopic-search", "wmmse"
    header(
        "Channels",
        "`learned`: objective, time",
        *(f"{named(each)}: difference, time" for each in others),
    )
    for kind, networks in kinds.items():
        ours = run(networks)
        cells = [f"{objectives(ours).mean():.1f}, {figures(ours)[-1]}"]
        for policy in others:
            theirs = run(networks, policy)
            lead = objectives(theirs) - objectives(ours)
            error = lead.std(ddof=1) / math.sqrt(len(lead))
            cells.append(f"{lead.mean():+.1f} ± {error:.1f}, {figures(theirs)[-1]}")
        row(kind, *cells)


def large():
    networks = generated(6, aps=64, users=320)
    header("Policy, at 64 APs and 320 users", *FIGURES)
    for policy in "learned", "resilient-sagnn", "resilient-gnn", "wmmse", "full-reuse":
        row(named(policy), *figures(run(networks, policy)))
    unasked = run(networks, min_rate=None, slack_cost=None)
    row("`learned` with no minimum", *figures(unasked)[:2], "", figures(unasked)[-1])


def training():
    header("Model", "CPU time to train", "Epoch kept")
    for kind in [
        "learned-links",
        "learned-local",
        "sagnn",
        "learned-reports",
        "learned-cells",
        "resilient-gnn",
    ]:
        recipe = load_model(None, kind).recipe
        row(f"`{kind}`", f"{recipe['cpu_s']} s", f"{recipe['epoch']} of {recipe['epochs']}")


def command():
    survey = "--unit rx-dbm --axes user,ap --missing 100"
    header("`wavefair allocate`, whole process", "CPU time", "Peak memory")
    with TemporaryDirectory() as folder:
        cases = {
            "8 APs, 40 users, 200 slots": [data_folder() / "paper-cells/net00.npz"],
            "UJI survey: 620 APs, 576 users": [
                data_folder() / "real/uji_library_trn01rss.csv.gz",
                *survey.split(),
            ],
        }
        for aps, users, slots in (8, 40, 20_000), (64, 320, 200), (256, 1280, 200):
            path = Path(folder) / f"{aps}.npz"
            wavefair(
                "generate", "cells", "--aps", aps, "--users", users, "--slots", slots, "--out", path
            )
            cases[f"{aps} APs, {users:,} users, {slots:,} slots"] = [path]
        wavefair("allocate")
        for name, arguments in cases.items():
            seconds, megabytes, _ = wavefair(
                "allocate", *arguments, "--out", Path(folder) / "a.csv"
            )
            row(name, f"{seconds:.1f} s", f"{megabytes:.0f} MB")


if __name__ == "__main__":
    with threadpool_limits(1):
        run_sections(quality, minimums, channels, large, training, command)
