"""Any policies on any networks, with the mean and deviation of each figure."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from wavefair.cells.model.channels import Channels
from wavefair.core.errors import InputError
from wavefair.experiments.cases import TIME, Case, Finishing, Outcome, Progress, cross_cases
from wavefair.experiments.contenders import Contender, contender_of
from wavefair.experiments.problems import Problem, find_problem
from wavefair.experiments.settings import as_list
from wavefair.experiments.sources import Source, file_sources, generated_sources
from wavefair.experiments.tables import (
    VERSION,
    Row,
    aligned,
    case_rows,
    network_columns,
    text_table,
)
from wavefair.experiments.workers import run_here, run_on_device, run_on_processes
from wavefair.links.model.network import Network
from wavefair.links.online.policies import QUEUE_POLICIES

_TRAFFIC_HEADLINE = ("delivered_percent", "mean_delay", "p99_delay", "dropped")
_NOT_AVERAGED = ("status", "notes", "links", "aps", "users", "slots")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Finished cases. `rows` has one row for each, and `means` one for each policy and setting."""

    cases: Sequence[Case]
    outcomes: Sequence[Outcome]

    @cached_property
    def rows(self) -> list[Row]:
        return case_rows(zip(self.cases, self.outcomes, strict=True))

    @property
    def failed(self) -> list[Row]:
        return [row for row in self.rows if row["error"] is not None]

    @property
    def notes(self) -> list[str]:
        """What was merged, dropped or assumed in reading the files."""
        told = (f"{row['network']}: {row['notes']}" for row in self.rows if row.get("notes"))
        return list(dict.fromkeys(told))

    @cached_property
    def means(self) -> list[Row]:
        """Each figure's mean and sample deviation (`_std`), over the networks and the seeds."""
        groups = defaultdict[tuple[Any, ...], list[Outcome]](list)
        for case, outcome in zip(self.cases, self.outcomes, strict=True):
            source = case.source
            family = "given" if source.seed is None else source.name
            network = {"networks": family, **network_columns(case)}
            setting = {**case.options, "policy": case.contender.name}
            groups[tuple(network.items()), tuple(setting.items())].append(outcome)
        return aligned(
            (dict(network), dict(setting), *_statistics(outcomes))
            for (network, setting), outcomes in groups.items()
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the `--json` object."""
        problem = self.cases[0].problem.name
        return {"version": VERSION, "problem": problem, "means": self.means, "cases": self.rows}

    def summary(self) -> str:
        """Return the main figures as a table, for people."""
        means, names = self.means, list(self.means[0])
        setting = names[: names.index("cases")]
        varied = [n for n in setting if n != "policy" and len({row[n] for row in means}) > 1]
        headline = _TRAFFIC_HEADLINE if "mean_delay" in names else self.cases[0].problem.headline
        wanted = [*headline, "pooled_p5_rate", "upper_bound", TIME]
        figures = [name for name in wanted if name in names]
        counts = ["cases", *["failed"] * bool(self.failed)]
        rows = [
            {
                name: "" if row[name] is None else str(row[name])
                for name in [*varied, "policy", *counts]
            }
            | {_HEADINGS.get(name, name): _spread(row, name) for name in figures}
            for row in means
        ]
        return text_table(rows, left=len(varied) + 1)

    __repr__ = summary


def compare(
    networks: Any = (),
    policies: Any = None,
    *,
    problem: str | None = None,
    workers: int = 1,
    device: str | None = None,
    on_progress: Progress = lambda done, total: None,
    **options: Any,
) -> Comparison:
    """Run each policy on each network, for each value of the options.

    Parameters
    ----------
    networks
        Paths, `Network` or `Channels` objects, or generators such as
        ``{"family": "paper", "links": 500, "count": 10}``. By default, ten generated networks.
    policies
        Names, the yardstick `plan` or `hindsight`, ``"NAME=MODEL_FILE"``, or your own objects.
        By default, every built-in policy; with traffic, `learned` and the baselines for queues.
    problem
        `links` or `cells`, where nothing else tells.
    workers
        Processes. With 1, the cases run in this one.
    device
        A PyTorch device, such as `cuda`, on which the GNNs of many cases run as one batch.
    **options
        Those of `schedule` or `allocate`, such as `min_share` and `seed`. Each may be a list.
        For paths, also those of `read_network` or `read_channels`.
    """
    given = [Path(n) if isinstance(n, str | PathLike) else n for n in as_list(networks)]
    given, choices = given or [{"count": 10}], [] if policies is None else as_list(policies)
    words = [*options, *(each for each in choices if isinstance(each, str))]
    for generator in (each for each in given if isinstance(each, Mapping)):
        words += [*generator, *as_list(generator.get("family", []))]
    chosen = find_problem(problem, given, words)
    reading = {name: options.pop(name) for name in chosen.reading if name in options}
    if reading and not any(isinstance(each, Path) for each in given):
        raise InputError(f"{next(iter(reading))} is an option for files. Name some, or drop it.")
    sources = [s for at, each in enumerate(given) for s in _sources(chosen, each, at, reading)]
    has_traffic = not options.keys().isdisjoint(("flows", "demand", "demands", "downlink"))
    usual = [name for name in chosen.policies if name not in QUEUE_POLICIES]
    usual = ["learned", *QUEUE_POLICIES] if has_traffic else usual
    usual = ["learned", "greedy"] if "local_rounds" in options else usual
    contenders = _named_apart(contender_of(chosen, each) for each in choices or usual)
    cases = cross_cases(chosen, sources, contenders, options)

    outcomes: dict[int, Outcome] = {}
    on_progress(0, len(cases))
    for index, outcome in _finishing(cases, workers, device):
        outcomes[index] = outcome
        on_progress(len(outcomes), len(cases))
    if all(outcome.error for outcome in outcomes.values()):
        raise InputError(str(outcomes[0].error))
    return Comparison(cases, [outcomes[index] for index in range(len(cases))])


def _finishing(cases: Sequence[Case], workers: int, device: str | None) -> Finishing:
    if device is None:
        return run_here(cases) if workers == 1 else run_on_processes(cases, workers)
    if workers != 1:
        raise InputError("A device takes all cases in one process. Give `device` or `workers`.")
    return run_on_device(cases, device)


def _sources(
    problem: Problem, network: Any, place: int, reading: Mapping[str, Any]
) -> list[Source]:
    if isinstance(network, Path):
        return [each.without_files() for each in file_sources(problem, [str(network)], reading)]
    if isinstance(network, Mapping):
        return generated_sources(problem, network)
    if isinstance(network, Network | Channels):
        return [Source(problem.name, str(place), network=network)]
    raise InputError(f"{network!r} is not a network. Give a path, a Network, Channels or a dict.")


def _named_apart(contenders: Iterable[Contender]) -> list[Contender]:
    """Number policies of one name, which would otherwise be averaged together."""
    seen, named = Counter[str](), []
    for each in contenders:
        seen[each.name] += 1
        is_first = seen[each.name] == 1
        named.append(each if is_first else replace(each, name=f"{each.name} {seen[each.name]}"))
    return named


def _statistics(outcomes: Sequence[Outcome]) -> tuple[Row, Row]:
    done = [outcome for outcome in outcomes if outcome.error is None]
    figures: Row = {}
    for name in done[0].figures if done else ():
        values = [outcome.figures[name] for outcome in done]
        if name not in _NOT_AVERAGED and None not in values:
            figures[name] = float(np.mean(values))
            figures[f"{name}_std"] = float(np.std(values, ddof=1)) if len(done) > 1 else None
    if rates := [outcome.rates for outcome in done if outcome.rates is not None]:
        figures["pooled_p5_rate"] = float(np.percentile(np.concatenate(rates), 5))
    return {"cases": len(done), "failed": len(outcomes) - len(done)}, figures


_HEADINGS = {
    "active_percent": "active %",
    "short_percent": "short %",
    "mean_rate": "mean rate",
    "p5_rate": "5th percentile",
    "pooled_p5_rate": "pooled 5th",
    "longest_wait": "longest wait",
    "delivered_percent": "delivered %",
    "mean_delay": "mean delay",
    "p99_delay": "99% delay",
    "upper_bound": "upper bound",
    TIME: "ms per slot",
}


def _spread(row: Row, name: str) -> str:
    if row[name] is None:
        return ""
    scale = 1e3 if name == TIME else 1
    mean, deviation = row[name] * scale, row.get(f"{name}_std")
    digits = (
        3
        if name.endswith("_rate")
        else 0
        if name in ("collisions", "longest_wait", "dropped")
        else 2
    )
    if name == TIME:
        return f"{mean:.{max(0, 2 - math.floor(math.log10(mean or 1)))}f}"
    return f"{mean:.{digits}f}" + ("" if deviation is None else f" ± {deviation:.{digits}f}")
