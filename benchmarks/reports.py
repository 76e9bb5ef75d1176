"""Allocation on what a real controller knows: rough reports, rate tables and subbands.

Usage: python benchmarks/reports.py [real|minimum|gnn|outer_loop|subbands|sionna|low_mcs|growth]...

`real` and `minimum` need WAVEFAIR_TEST_DATA. `low_mcs` and `sionna` need sionna-no-rt, and `sionna`
6 GB. Runs score 100 slots after 100 of warm-up. Times are CPU time on one thread, for each scored
slot.
"""

import runpy
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from cells import generated, reference_networks
from harness import data_folder, header, measure, row, run_sections
from threadpoolctl import threadpool_limits

import wavefair as wf
from wavefair.cells.knowledge.adaptation import OuterLoop
from wavefair.cells.model.reports import Reporting
from wavefair.cells.online.trace import Decisions, receive

WARMUP = 100
REAL = {"csi_delay": 4, "csi_period": 5, "csi_noise_db": 1}
WORSE = REAL | {"csi_delay": 8, "csi_noise_db": 3}
EXAMPLE = Path(__file__).parents[1] / "examples/sionna_scheduler.py"


def rates(networks, **options):
    return np.array([wf.allocate(each, warmup=WARMUP, **options).rates for each in networks])


def figures(found):
    return f"{np.mean(found):.3f}, {np.percentile(found, 5):.3f}"


def log_means(found):
    return np.log(np.asarray(found) + 1e-3).mean(axis=1)


def lead(ours, theirs):
    """Return the gain in geometric mean rate, with its standard error over networks."""
    gains = 100 * (log_means(ours) - log_means(theirs))
    return (
        f"{100 * np.expm1(gains.mean() / 100):+.1f} ± {gains.std(ddof=1) / len(gains) ** 0.5:.1f}%"
    )


def stepped(channels, table, policy, *, strongest=None, is_told=True):
    """Step an Allocator on real reports. All but the `strongest` APs come every 40 slots."""
    told = {"csi_delay": 4, "csi_noise_db": 1} if is_told else {}
    radio = {name: getattr(channels, name) for name in ("p_max_w", "noise_w", "serving_ap")}
    allocator = wf.Allocator(
        **radio, **told, rate_table=table, policy=policy, slots=200, warmup=WARMUP
    )
    rank = (-channels.gain[:WARMUP].mean(axis=0)).argsort(axis=0).argsort(axis=0)
    total = 0
    for slot, (gain, reported) in enumerate(Reporting(4, 5, 1).reports(channels.gain, 0)):
        if strongest and slot % 40 != 4:
            reported = reported & (rank < strongest)
        step = allocator.step(gain, reported=reported)
        decided = Decisions(step.power_w[None], step.user[None], step.sent[None])
        now = replace(channels, gain=channels.gain[slot : slot + 1])
        allocator.feedback(delivered := receive(now, table, decided, 0, 1)[0, 0])
        total += delivered * (slot >= WARMUP)
    return total / (200 - WARMUP)


def real():
    networks, table = reference_networks(), wf.read_rate_table(data_folder() / "rate_table.csv")
    policies = "learned", "search", "myopic-search", "wmmse"
    header("Reports: mean, 5th percentile", *(f"`{each}`" for each in policies))
    for name, reports in ("Exact", {}), ("Real", REAL), ("8 slots late, 3 dB", WORSE):
        row(
            name,
            *(figures(rates(networks, policy=p, rate_table=table, **reports)) for p in policies),
        )
    variants = {
        "Real, all but the 4 strongest APs every 40 slots": {"strongest": 4},
        "Real, with delay and noise not told": {"is_told": False},
    }
    for name, options in variants.items():
        row(name, *(figures([stepped(c, table, p, **options) for c in networks]) for p in policies))


def minimum():
    networks, table = reference_networks(), data_folder() / "rate_table.csv"
    cases = {
        "1 dB of noise, Shannon rates": (0.4, {"csi_noise_db": 1}),
        "1 dB of noise, rate table": (0.35, {"csi_noise_db": 1, "rate_table": table}),
        "Real, rate table": (0.25, REAL | {"rate_table": table}),
    }
    header("Reports", "`--min-rate`", "Traces met", "Lowest rate", "Mean rate")
    for name, (min_rate, options) in cases.items():
        found = rates(networks, min_rate=min_rate, **options)
        met = f"{np.sum(found.min(axis=1) >= min_rate)} of {len(found)}"
        row(name, min_rate, met, f"{found.min():.3f}", f"{found.mean():.3f}")


def gnn():
    cases = {
        "Real": ({}, REAL),
        "8 slots late, 3 dB": ({}, WORSE),
        "Real, 3 m/s": ({"speed_m_s": 3}, REAL),
        "Real, static": ({"speed_m_s": None}, REAL),
        "Real, 32 APs": ({"aps": 32, "users": 160}, REAL),
        "1 dB of noise alone": ({}, {"csi_noise_db": 1}),
    }
    header("Reports, on `5g-nr`", "`learned` over `search`", "Time: `learned`, `search`")
    for name, (sizes, reports) in cases.items():
        networks = generated(16 if "aps" in sizes else 64, **sizes)
        ours, twin = (
            [
                wf.allocate(c, warmup=WARMUP, policy=p, rate_table="5g-nr", **reports)
                for c in networks
            ]
            for p in ("learned", "search")
        )
        times = (
            f"{1e6 * np.median([r.decision_time_s for r in each]):,.0f} µs" for each in (ours, twin)
        )
        row(name, lead([r.rates for r in ours], [r.rates for r in twin]), ", ".join(times))


def outer_loop():
    """How the baselines' link adaptation was tuned, on generated networks."""
    networks, steps_db = generated(32), (0.25, 0.5, 1)
    header("`wmmse`: geometric mean at a target loss of", *(f"Step {each} dB" for each in steps_db))
    for target in 0.05, 0.1, 0.15, 0.2, 0.3:
        found = []
        for step_db in steps_db:
            tuned = partial(OuterLoop, target=target, step_db=step_db)
            with patch("wavefair.cells.online.allocator.OuterLoop", tuned):
                found.append(rates(networks, policy="wmmse", rate_table="5g-nr", **REAL))
        row(target, *(f"{np.exp(log_means(each).mean()):.3f}" for each in found))


def subbands():
    networks = generated(24, subbands=4)
    together = rates(networks)
    apart = np.mean([rates([replace(c, gain=c.gain[:, b]) for c in networks]) for b in range(4)], 0)
    header("Four subbands: mean, 5th percentile", "Four separate runs", "Geometric mean")
    row(figures(together), figures(apart), lead(together, apart))


def sionna():
    example, table = runpy.run_path(str(EXAMPLE)), wf.read_rate_table("5g-nr")
    ours, theirs = example["run_wavefair"], example["run_sionna"]

    def capped(sinr):
        return np.minimum(np.log2(1 + sinr), 7.4)

    def by_tone(sinr):
        return capped(sinr).mean(axis=0)

    def cases(simulation):
        levels_db = np.arange(-20, 22.3, 0.25)
        with_cap = wf.RateTable(levels_db, capped(10 ** (levels_db / 10)))
        return {
            "0.2, Shannon, the same on each tone": (0.2, None, lambda x: np.log2(1 + x).mean(0)),
            "0.2, Shannon, capped on each tone": (0.2, None, by_tone),
            "0.2, a table with that cap, capped on each tone": (0.2, with_cap, by_tone),
            "0.1, `5g-nr`, Sionna's PHY": (0.1, table, simulation.decoded),
            "0.1, `5g-nr` with feedback, Sionna's PHY": (0.1, table, simulation.decoded, True),
        }

    def verdict(simulation, min_rate, rate_table, scorer, is_told=False):
        """Return the users called short, the others that are, and those others' least share."""
        options = {"min_rate": min_rate, "warmup": WARMUP, "rate_table": rate_table}
        if is_told:
            scored = ours(simulation, scorer, **options)[WARMUP:].mean(axis=0)
            is_called = scored < min_rate
        else:
            result = wf.allocate(simulation.channels, **options)
            decided = wf.to_sionna(result, subcarriers=example["TONES"])
            power = [simulation.user_power(*slot) for slot in zip(*decided, strict=True)]
            scored = np.mean([scorer(simulation.sinr(t, power[t])) for t in range(WARMUP, 200)], 0)
            is_called = result.short
        others = scored[~is_called] / min_rate
        return is_called.sum(), np.sum(others < 1), min(others.min(), 1)

    found, times, verdicts = (
        {"Shannon's rate on each tone, up to 7.4": [], "Sionna's PHY": []},
        [],
        [],
    )
    for seed in range(4):
        simulation = example["Simulation"](example["street_response"](seed=seed))
        shannon, phy = found.values()
        shannon.append(
            [theirs(simulation, by_tone, capped), ours(simulation, by_tone, warmup=WARMUP)]
        )
        decoded, options = simulation.decoded, {"warmup": WARMUP, "rate_table": table}
        phy.append(
            [theirs(simulation, decoded, table.reached), ours(simulation, decoded, **options)]
        )
        times.append(wf.allocate(simulation.channels, **options).decision_time_s)
        verdicts.append([verdict(simulation, *case) for case in cases(simulation).values()])
    header("Scored by", "Sionna's PF: mean, 5th percentile", "wavefair", "Ratios")
    for name, runs in found.items():
        pf, us = np.array(runs)[:, :, WARMUP:].mean(axis=2).transpose(1, 0, 2)
        ratios = us.mean() / pf.mean(), np.percentile(us, 5) / np.percentile(pf, 5)
        row(name, figures(pf), figures(us), ", ".join(f"{each:.2f}" for each in ratios))
    header("Minimum, rate model, scorer", "Called short", "Others short when scored", "Their least")
    for name, each in zip(cases(simulation), np.transpose(verdicts, (1, 2, 0)), strict=True):
        row(name, *each[:2].sum(axis=1).astype(int), f"{each[2].min():.0%}")
    print(f"\nA slot takes {1e6 * np.median(times):,.0f} µs.")


def low_mcs():
    """The thresholds of MCS 0 to 2 in `5g-nr`, which Sionna's tables lack. MCS 3 is a control."""
    import torch
    from sionna.phy.fec.ldpc import LDPC5GDecoder, LDPC5GEncoder

    data_bits, batch, batches = 500, 50, 20
    torch.manual_seed(0)

    def is_reliable(encoder, decoder, sent_bits, sinr_db):
        """Whether at most 1% of the blocks fail, on QPSK in white noise."""
        sinr, failures = 10 ** (sinr_db / 10), 0
        place = torch.arange(sent_bits) % encoder.n  # Sionna stops at rate 1/5; below, bits repeat
        for _ in range(batches):
            data = torch.randint(2, (batch, data_bits)).float()
            signs = 2 * encoder(data)[:, place] - 1
            logits = 2 * sinr * signs + 2 * sinr**0.5 * torch.randn(signs.shape)
            combined = torch.zeros(batch, encoder.n).index_add_(1, place, logits)
            failures += int((decoder(combined) != data).any(dim=1).sum())
            if failures > 0.01 * batch * batches:
                return False
        return True

    header("MCS", "Code rate in 1024ths", "Least SINR for 1% block errors")
    for mcs, code_rate in enumerate((120, 157, 193, 251)):
        sent_bits = 2 * round(data_bits * 1024 / code_rate / 2)
        encoder = LDPC5GEncoder(data_bits, min(sent_bits, 5 * data_bits))
        decoder = LDPC5GDecoder(encoder, num_iter=20)
        sinr_db = round(10 * np.log10(2 ** (2 * code_rate / 1024) - 1), 1)  # Shannon's limit
        while not is_reliable(encoder, decoder, sent_bits, sinr_db):
            sinr_db += 0.1
        row(mcs, code_rate, f"{sinr_db:.1f} dB")


def growth():
    header("Subbands, at 8 APs", "Time: exact, real reports", "Memory above the gains")
    for count in 1, 4, 16, 64, 256:
        setup = (
            "import tracemalloc, wavefair as wf\n"
            f"channels = wf.generate_channels(subbands={count})\n"
            f"real = dict({REAL}, rate_table='5g-nr')\n"
            "wf.allocate(channels.over(20), **real), wf.allocate(channels.over(20))\n"
            "for options in {}, real:\n"
            "    print(wf.allocate(channels, warmup=100, **options).decision_time_s)\n"
            "tracemalloc.start(); wf.allocate(channels, **real)\n"
            "print(tracemalloc.get_traced_memory()[1])"
        )
        *times, peak = map(float, measure(setup)[2].split())
        row(count, ", ".join(f"{1e6 * each:,.0f} µs" for each in times), f"{peak / 2**20:.1f} MB")


if __name__ == "__main__":
    with threadpool_limits(1):
        run_sections(real, minimum, gnn, outer_loop, subbands, sionna, low_mcs, growth)
