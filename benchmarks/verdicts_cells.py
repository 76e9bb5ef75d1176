"""Whether the verdicts on cells can be trusted.

Usage: python benchmarks/verdicts_cells.py [agreement|relaxed|overload]...

`agreement` runs `allocate` and `check` through the command line, in this process.
"""

import json
from collections import Counter
from contextlib import chdir
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import header, row, run_sections
from threadpoolctl import threadpool_limits
from typer.testing import CliRunner

import wavefair as wf
from wavefair.cells.online.policies import POLICIES
from wavefair.cli.app import app

RUNS = 200
SEEDS = range(20)
STATUSES = "met", "relaxed", "missed"
REAL = {"csi_delay": 4, "csi_period": 5, "csi_noise_db": 1, "rate_table": "5g-nr"}


def command(*arguments):
    done = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(done.stdout), done.exit_code


def write_random_case(rng):
    """Write the inputs, and return the options of both commands and those of `allocate` alone."""

    def one_of(*values):
        return values[rng.integers(len(values))]

    aps = one_of(1, 2, 4, 8)
    users = aps * one_of(1, 3, 6)
    slots = one_of(5, 40, 150, 400)
    channels = wf.generate_channels(
        aps=aps,
        users=users,
        slots=slots,
        subbands=one_of(None, None, 3),
        speed_m_s=one_of(None, 1, 10),
        seed=int(rng.integers(10**6)),
    )
    if rng.random() < 0.3:  # one user is far away, or unreachable
        scale = np.append(one_of(0, 1e-3, 1e-5), np.ones(users - 1))
        channels = replace(channels, gain=channels.gain * scale)
    if rng.random() < 0.4:
        channels = replace(channels, serving_ap=None)
    wf.write_channels(channels, "channels.npz")
    amounts = one_of(0.2, 2, 12) * rng.poisson(aps / users, (slots, users))
    amounts[0, 0] += 1
    rows = [f"{slot},{user},{amounts[slot, user]}\n" for slot, user in np.argwhere(amounts)]
    Path("arrivals.csv").write_text("slot,user,amount\n" + "".join(rows))
    shared = {
        "--min-rate": one_of(None, 0.02, 0.2, 0.6, 2, 10),
        "--max-wait": one_of(None, None, 2, 10, 40),
        "--warmup": one_of(None, slots // 4),
        "--rate-table": one_of(None, "5g-nr", "wifi-6"),
        "--arrivals": one_of(None, "arrivals.csv"),
    }
    own = {
        "--policy": one_of("learned", one_of(*POLICIES)),
        "--slack-cost": one_of(None, None, None, 30),
        "--seed": one_of(0, 1, 2),
    }
    if rng.random() < 0.4:
        own |= {"--csi-delay": one_of(1, 4), "--csi-period": one_of(1, 5), "--csi-noise-db": 1}
    return as_arguments(shared), as_arguments(own)


def as_arguments(options):
    return [word for pair in options.items() if pair[1] is not None for word in pair]


def agreement():
    runs, agreed = Counter(), Counter()
    with TemporaryDirectory() as folder, chdir(folder):
        for seed in range(RUNS):
            shared, own = write_random_case(np.random.default_rng(seed))
            for name in "allocation.csv", "allocation.npz":
                made, _ = command("allocate", "channels.npz", "--out", name, *shared, *own)
                checked, exit_code = command("check", "channels.npz", name, *shared)
                is_same = all(made[key] == checked[key] for key in ("status", "reason"))
                agreed[made["status"], name] += is_same and exit_code == (made["status"] != "met")
            runs[made["status"]] += 1
    header("The run's status", "Runs", "`check` agrees: CSV", "`.npz`")
    for status in STATUSES:
        row(
            f"`{status}`",
            runs[status],
            agreed[status, "allocation.csv"],
            agreed[status, "allocation.npz"],
        )


def tally(results):
    statuses = [result.status for result in results]
    return ", ".join(str(statuses.count(each)) for each in STATUSES)


def relaxed():
    """Minimums of 3 bit/s/Hz are provably too much on all of these networks."""
    cases = {
        "Static": ({"speed_m_s": None}, {}),
        "1 m/s": ({}, {}),
        "1 m/s, `wifi-6`": ({}, {"rate_table": "wifi-6"}),
        "1 m/s, 4 subbands": ({"subbands": 4}, {}),
        "1 m/s, real reports, `5g-nr`": ({}, REAL),
    }
    policies = "learned", "wmmse", "full-reuse"
    header("Met, relaxed, missed", *(f"`{each}`" for each in policies))
    for name, (sizes, options) in cases.items():
        networks = [wf.generate_channels(seed=7000 + seed, **sizes) for seed in SEEDS]
        asked = {"min_rate": 3, "warmup": 100, **options}
        row(name, *(tally(wf.allocate(c, policy=p, **asked) for c in networks) for p in policies))


def overload():
    """A load of 1 offers each user the rate that it gets when all are always busy."""
    loads = 0.3, 0.5, 0.8, 1.25, 2
    header("Met, relaxed, missed", *(f"Load {each:g}" for each in loads))
    cases = {
        "1 AP, static": (1, None, None),
        "8 APs, 1 m/s": (8, 1, None),
        "8 APs, 1 m/s, `--min-rate 0.1`": (8, 1, 0.1),
    }
    for (name, (aps, speed_m_s, min_rate)), slots in product(cases.items(), (30, 200, 2000)):
        found = {load: [] for load in loads}
        for seed in SEEDS:
            channels = wf.generate_channels(
                aps=aps, users=5 * aps, slots=slots, speed_m_s=speed_m_s, seed=7000 + seed
            )
            capacity = wf.allocate(channels).rates
            rng = np.random.default_rng(seed)
            for load in loads:
                arrivals = 2.0 * rng.poisson(load * capacity / 2, (slots, len(capacity)))
                found[load].append(wf.allocate(channels, min_rate=min_rate, arrivals=arrivals))
        row(f"{name}, {slots:,} slots", *map(tally, found.values()))


if __name__ == "__main__":
    with threadpool_limits(1):
        run_sections(agreement, relaxed, overload)
