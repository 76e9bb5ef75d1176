"""Every feature, from Python and from the command line, at its usual size and 10 and 100 times it.

Usage: python benchmarks/everything.py [FEATURE ...] [--scales 1 10 100] [--routes python command]

A FEATURE may be a pattern, such as 'schedule-*'. Each figure is the CPU time and peak memory of a
process of its own, on one thread, on Linux. The Python time is that of one call with everything
loaded; the command's includes starting and reading. Ten times the job may cost 15 times as much,
or 30 for an exact solver: whatever grows faster is listed at the end, and the exit status is 1.
"""

import argparse
import sys
from collections.abc import Callable
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from formats import OURS, PEERS
from harness import header, measure, row, wavefair

LEAST_TIME_S = 0.005  # shorter times are too noisy to divide by
LIMIT_S = 180  # by the wall clock: a limit on CPU time would coarsen Linux's CPU clock
PRELUDE = f"""
import signal, sys
signal.alarm({LIMIT_S})
sys.path.insert(0, {str(Path(__file__).parent)!r})
import wavefair as wf
"""


class Peer(NamedTuple):
    """Its code prints its time for the same job, or else how it fared."""

    name: str
    code: str
    largest_scale: int = 100


class Feature(NamedTuple):
    """Templates for `Job` to fill in."""

    size: str
    command: str
    call: str
    setup: str = ""
    peer: Peer | None = None
    most_growth: float = 1.5
    """Times the growth of the job."""


class Job(dict):
    """The sizes at one scale, and input files, which are made when a template first names them."""

    def __init__(self, folder: Path, scale: int) -> None:
        aps = round(8 * scale**0.5)  # the job is the number of AP-user pairs
        sizes = {"links": 500 * scale, "slots": 200 * scale, "aps": aps, "users": 5 * aps}
        super().__init__(sizes, folder=folder, scale=scale, twice=2 * scale, steps=5 * scale)
        self["demand"] = 0.001 / scale

    def __missing__(self, name: str) -> str:
        suffix, command = INPUTS[name]
        path = f"{self['folder']}/{name}-{self['scale']}{suffix}"
        self.command(f"{command} --out {path}")
        return self.setdefault(name, path)

    def command(self, template: str) -> tuple[float, float]:
        seconds, megabytes, output = wavefair(*template.format_map(self).split())
        if "Error: " in output:
            raise SystemExit(f"wavefair {template}: {output}")
        return seconds, megabytes


INPUTS = {
    "net": (".csv", "generate --links {links}"),
    "usual_net": (".csv", "generate"),
    "cells": (".npz", "generate cells --aps {aps} --users {users}"),
    "sent": (".csv", "schedule {net} --policy greedy"),
    "long_sent": (".csv", "schedule {usual_net} --slots {slots} --policy greedy"),
}
NETWORK = "network = wf.read_network({net!r})"
USUAL_NETWORK = "network = wf.read_network({usual_net!r})"
CHANNELS = "channels = wf.read_channels({cells!r})"
CP_SAT = """
from references import cp_sat_frame
network, run = wf.read_network({net!r}), dict(min_share=0.1, slots=20)
theirs, ours = cp_sat_frame(network, time_limit_s=10, **run), wf.plan(network, **run).throughput
print(format(theirs / ours, ".1%") + " of ours" if theirs else "no frame", "after 10 s")
"""
LINKS, CELLS = "{links:,} links", "{aps} APs, {users} users"


def timing(setup: str, call: str) -> str:
    return f"{setup}\n{call}\nnow = time.process_time()\n{call}\nprint(time.process_time() - now)"


def tagconv(slots: int) -> Peer:
    code = "from references import pyg_sagnn_slot_time_s as slot_s"
    return Peer("PyTorch Geometric", f"{NETWORK}\n{code}\nprint({slots} * slot_s(network, 3))", 10)


LECONV = Peer(
    "PyTorch Geometric",
    f"{CHANNELS}\nfrom cells_references import pyg_slot_time_s\n"
    "print(100 * pyg_slot_time_s(channels, 3))",
)


def spelled(options: dict[str, object]) -> tuple[str, str]:
    """Return the options as flags and as keywords."""
    flags = " ".join(f"--{key.replace('_', '-')} {value}" for key, value in options.items())
    return flags, ", ".join(f"{key}={value}" for key, value in options.items())


def scheduling(policy: str, slots: int = 200, peer: Peer | None = None, **options: int) -> Feature:
    flags, keywords = spelled({"min_share": 0.1, "slots": slots} | options)
    return Feature(
        f"{LINKS}, {slots} slots",
        f"schedule {{net}} {flags} --policy {policy}",
        f"wf.schedule(network, {keywords}, policy={policy!r}).summary()",
        NETWORK,
        peer,
    )


def allocating(policy: str, table: str | None = None, **options: int) -> Feature:
    flags, keywords = spelled({"min_rate": 0.45, "warmup": 100} | options)
    return Feature(
        CELLS,
        f"allocate {{cells}} {flags} --policy {policy}" + f" --rate-table {table}" * bool(table),
        f"wf.allocate(channels, {keywords}, policy={policy!r}, rate_table={table!r}).to_dict()",
        CHANNELS,
        LECONV if policy == "resilient-gnn" else None,
    )


def carrying(verb: str) -> Feature:
    """Every node sends to one gateway."""
    return Feature(
        LINKS,
        f"{verb} {{net}} --gateway 0 --demand {{demand}}",
        f"wf.{verb}(network, flows=wf.Flows(gateways=['0'], demand={{demand}})).summary()",
        NETWORK,
    )


def training(
    kind: str, trainer: str, size: str, *, paced: bool = False, **options: object
) -> Feature:
    """One epoch. A `paced` trainer lowers its step over the epochs, so it is told how many."""
    module, name = trainer.split(":")
    flags, keywords = spelled(options)
    keywords += ", epochs=1" * paced
    return Feature(
        f"an epoch of {size}",
        f"train {kind} --epochs 1 {flags} --out {{folder}}/model",
        f"train({name}({keywords}), '{{folder}}/model', epochs=1)",
        f"from wavefair.training.loop import train\nfrom wavefair.training.{module} import {name}",
    )


def checking(size: str, setup: str, network: str, sent: str) -> Feature:
    call = f"wf.check(network, wf.read_schedule({{{sent}!r}}, network)).summary()"
    return Feature(size, f"check {{{network}}} {{{sent}}}", call, setup)


FEATURES = {
    "read": Feature(
        LINKS,
        "schedule {net} --slots 1 --min-share 0 --policy p-persistent",
        "read({net!r})",
        OURS,
        Peer("NetworkX", timing(PEERS["csv"], "read({net!r})")),
    ),
    "read-cells": Feature(
        CELLS, "allocate {cells} --slots 1 --policy full-reuse", "wf.read_channels({cells!r})"
    ),
    "generate": Feature(
        LINKS,
        "generate geometric --links {links} --out {folder}/drawn.csv",
        "wf.generate_network('geometric', links={links})",
        peer=Peer(
            "NetworkX",
            timing(
                "from networkx import random_geometric_graph\nnodes = round({links} / 2.2)",
                "random_geometric_graph(nodes, (4.6 / 3.1416 / nodes) ** 0.5, seed=0)",
            ),
        ),
    ),
    "generate-cells": Feature(
        CELLS,
        "generate cells --aps {aps} --users {users} --out {folder}/drawn.npz",
        "wf.generate_channels(aps={aps}, users={users})",
    ),
    "schedule-learned": scheduling("learned"),
    "schedule-sagnn": scheduling("sagnn", 10, tagconv(10)),
    "schedule-greedy": scheduling("greedy"),
    "schedule-max-weight": scheduling("max-weight", 10)._replace(most_growth=3),
    "schedule-local": scheduling("learned", 20, local_rounds=7),
    "schedule-fplinq": scheduling("fplinq", 20),
    "schedule-p-persistent": scheduling("p-persistent"),
    "schedule-p-persistent-ca": scheduling("p-persistent-ca"),
    "schedule-long": Feature(
        "500 links, {slots:,} slots",
        "schedule {usual_net} --min-share 0.1 --slots {slots}",
        "wf.schedule(network, min_share=0.1, slots={slots}).summary()",
        USUAL_NETWORK,
    ),
    "plan": Feature(
        f"{LINKS}, 20 slots",
        "plan {net} --min-share 0.1 --slots 20",
        "wf.plan(network, min_share=0.1, slots=20).summary()",
        NETWORK,
        Peer("CP-SAT", CP_SAT, 1),
    ),
    "plan-shortest": Feature(LINKS, "plan {net}", "wf.plan(network).summary()", NETWORK),
    "schedule-traffic": carrying("schedule"),
    "plan-traffic": carrying("plan"),
    "check": checking(f"{LINKS}, 200 slots", NETWORK, "net", "sent"),
    "check-long": checking("500 links, {slots:,} slots", USUAL_NETWORK, "usual_net", "long_sent"),
    **{
        f"allocate-{policy}": allocating(policy)
        for policy in (
            "learned",
            "resilient-gnn",
            "resilient-sagnn",
            "search",
            "full-reuse",
            "itlinq",
            "wmmse",
            "fplinq",
        )
    },
    "allocate-real": allocating("learned", "5g-nr", csi_delay=4, csi_period=5, csi_noise_db=1),
    "train-learned-links": training(
        "learned-links",
        "link_gnn:LinkGnnTrainer",
        "{scale} problems",
        episodes="{scale}",
        validation_episodes=1,
    ),
    "train-sagnn": training(
        "sagnn",
        "sagnn:SagnnTrainer",
        "{scale} networks at width 64",
        graphs="{scale}",
        width=64,
        validation_graphs=1,
        replay_graphs=1,
    ),
    "train-resilient-gnn": training(
        "resilient-gnn",
        "resilient_gnn:ResilientGnnTrainer",
        "{twice} networks",
        paced=True,
        networks="{twice}",
        validation_networks=1,
    ),
    "train-learned-cells": training(
        "learned-cells",
        "learned_cells:LearnedCellsTrainer",
        "{steps} steps",
        paced=True,
        steps="{steps}",
    ),
    "report": Feature(
        LINKS,
        "schedule {net} --min-share 0.1 --policy greedy --report {folder}/page.html",
        "wf.write_report(result, '{folder}/page.html')",
        f"{NETWORK}\nresult = wf.schedule(network, min_share=0.1, policy='greedy')",
    ),
}


def from_python(feature: Feature, job: Job, usual: Job) -> tuple[float, float]:
    warm_up = f"{feature.setup}\n{feature.call}\n".format_map(usual)
    setup = feature.setup.format_map(job)
    return measure(PRELUDE + warm_up + setup, feature.call.format_map(job))[:2]


def from_command(feature: Feature, job: Job, usual: Job) -> tuple[float, float]:
    if job is usual:
        job.command(feature.command)  # compiles any kernel that is not cached
    return job.command(feature.command)


ROUTES = {"python": from_python, "command": from_command}


def beside_peer(feature: Feature, job: Job, ours: tuple[float, float] | None) -> str:
    if feature.peer is None or ours is None or job["scale"] > feature.peer.largest_scale:
        return ""
    name, code, _ = feature.peer
    output = measure(PRELUDE + code.format_map(job))[2].strip()
    if len(output.split()) == 1:
        output = f"{float(output):.3g} s, {float(output) / ours[0]:.1f} times ours"
    return f"{name}: {output}"


def steep_growth(name: str, route: str, figures: dict[int, tuple[float, float]]) -> list[str]:
    found = []
    for small, large in zip(figures, list(figures)[1:], strict=False):
        for what, before, after in zip(
            ("time", "memory"), figures[small], figures[large], strict=True
        ):
            growth = after / max(before, LEAST_TIME_S)
            if growth > FEATURES[name].most_growth * large / small:
                found.append(
                    f"{name} ({route}): {growth:.0f} times the {what} from {small} to {large}"
                )
    return found


def run_feature(name: str, job_at: Callable[[int], Job], options: argparse.Namespace) -> list[str]:
    """Print a row for each scale, and return what grew too fast."""
    feature, figures = FEATURES[name], {route: {} for route in options.routes}
    for scale in sorted(options.scales):
        job = job_at(scale)
        try:
            found = {route: ROUTES[route](feature, job, job_at(1)) for route in options.routes}
            peer = "" if options.no_peers else beside_peer(feature, job, found.get("python"))
        except SystemExit as stopped:
            return [f"{name} at {scale}: {str(stopped).strip() or 'it took too long'}"]
        for route, each in found.items():
            figures[route][scale] = each
        cells = [f"{seconds:.3g} s, {megabytes:.0f} MB" for seconds, megabytes in found.values()]
        row(name, feature.size.format_map(job), *cells, peer)
    return [line for route in figures for line in steep_growth(name, route, figures[route])]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"Features: {', '.join(FEATURES)}."
    )
    parser.add_argument("features", nargs="*", default=["*"], metavar="FEATURE")
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 10, 100], metavar="N")
    parser.add_argument("--routes", nargs="+", choices=ROUTES, default=list(ROUTES))
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    names = [name for name in FEATURES if any(fnmatch(name, each) for each in options.features)]
    if not names:
        parser.error(f"choose features from {', '.join(FEATURES)}")

    header("Feature", "Size", *(route.title() for route in options.routes), "Peer")
    with TemporaryDirectory() as scratch:
        job_at = cache(lambda scale: Job(Path(scratch), scale))
        steep = [line for name in names for line in run_feature(name, job_at, options)]
    print("\nFailed, or grew faster than its job:", *steep or ["nothing"], sep="\n- ")
    sys.exit(bool(steep))


if __name__ == "__main__":
    main()
