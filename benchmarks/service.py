"""Regular service: waits, and what keeping them costs.

Usage: python benchmarks/service.py [links] [fading] [cells]

All but `cells` need WAVEFAIR_TEST_DATA.
"""

import numpy as np
from cells import generated
from harness import header, row, run_sections
from references import meshes_with_optima, paper_links

import wavefair as wf


def link_cases():
    yield "The paper's, at 0.1", 0.1, *paper_links(0.1)
    for name, network, optimum in meshes_with_optima():
        yield f"{name}, at 0.05", 0.05, [network], [optimum]


def stepped(network, share, slots):
    scheduler = wf.Scheduler(network, min_share=share)
    sent = wf.Transmissions.from_channels(scheduler.step().channel for _ in range(slots))
    served = sent.to_dense(network.num_links)
    waits = [np.diff(np.r_[-1, np.flatnonzero(each), slots]).max() - 1 for each in served.T]
    return served.sum() / slots, max(waits), (served.sum(axis=0) < share * slots).sum()


def scheduled(network, share, slots, **options):
    result = wf.schedule(network, min_share=share, slots=slots, **options)
    return result.throughput, result.longest_wait.max(), result.links_short


def figures(runs, yardsticks):
    throughput, wait, short = np.array(runs).T
    part = throughput / yardsticks
    return f"{wait.max():.0f}", f"{short.sum():.0f}", f"{part.mean():.2%}, {part.min():.2%}"


def links():
    header("Networks", "Slots", "Longest wait", "Links short", "Of the bound: mean, worst")
    for name, share, networks, bounds in link_cases():
        for label, run, slots in (
            ("200", scheduled, 200),
            ("2,000", scheduled, 2000),
            ("2,000, no horizon", stepped, 2000),
        ):
            row(name, label, *figures([run(each, share, slots) for each in networks], bounds))


def fading():
    header("Networks", "Slots", "Longest wait", "Links short", "Of no wait limit: mean, worst")
    for name, share, networks, _ in link_cases():
        for slots in 200, 2000:
            runs, free = [], []
            for seed, network in enumerate(networks):
                fades = np.random.default_rng(seed).exponential(size=(slots, network.num_links))
                rates = np.log2(1 + 10 * fades)
                runs.append(scheduled(network, share, slots, rates=rates))
                free.append(scheduled(network, share, slots, rates=rates, max_wait=slots)[0])
            row(name, f"{slots:,}", *figures(runs, free))


def cells():
    header("Policy", "Longest wait", "Past the default wait", "Mean rate", "5th percentile")
    for policy in "learned", "wmmse":
        windows, waits, late = [], [], 0
        for channels in generated(24, slots=1100):
            powers = {"p_max_w": channels.p_max_w, "noise_w": channels.noise_w}
            serving = channels.serving_ap
            allocator = wf.Allocator(
                **powers, serving_ap=serving, slots=1100, warmup=100, policy=policy
            )
            sums = np.cumsum([allocator.step(gain).rate for gain in channels.gain], axis=0)[99:]
            windows.append((sums[100:] - sums[:-100]) / 100)
            waits.append(wf.allocate(channels, warmup=100, policy=policy).longest_wait)
            late += (waits[-1] > np.maximum(100, 10 * np.bincount(serving)[serving])).sum()
        quality = f"{np.mean(windows):.3f}", f"{np.percentile(windows, 5):.3f}"
        row(f"`{policy}`", f"{np.max(waits):.0f}", late, *quality)


if __name__ == "__main__":
    run_sections(links, fading, cells)
