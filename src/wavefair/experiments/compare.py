"""Any policies on any networks, side by side."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from wavefair.cells.model.channels import Channels
from wavefair.core.errors import InputError
from wavefair.core.options import options_of, with_parameters
from wavefair.experiments.cases import Case, Finishing, Outcome, cross_cases
from wavefair.experiments.comparison import Comparison
from wavefair.experiments.contenders import Contender, contender_of
from wavefair.experiments.options import CompareOptions
from wavefair.experiments.problems import Problem, find_problem
from wavefair.experiments.settings import as_list
from wavefair.experiments.sources import Source, file_sources, generated_sources
from wavefair.experiments.workers import run_here, run_on_device, run_on_processes
from wavefair.links.model.network import Network
from wavefair.links.online.policies import QUEUE_POLICIES

USUAL_COUNT = 10
"""The networks that are generated when none are given."""


def compare(networks: object = (), policies: object = None, **options: Any) -> Comparison:
    """Run each policy on each network, for each value of the options.

    Parameters
    ----------
    networks
        Paths, `Network` or `Channels` objects, or generators such as
        ``{"family": "paper", "links": 500, "count": 10}``. By default, ten generated networks.
    policies
        Names, the yardstick `plan` or `hindsight`, ``"NAME=MODEL_FILE"``, or your own objects.
        By default, every built-in policy; with traffic, `learned` and the baselines for queues.
    **options
        Those below, and those of `schedule` or `allocate`, such as `min_share` and `seed`, each of
        which may be a list. For paths, also those of `read_network` or `read_channels`.

    Returns
    -------
    Comparison
        Its `means`, each policy's paired `differences` from the first, and the `rows` of all cases.

    Examples
    --------
    >>> import wavefair as wf
    >>> rings = {"family": "ring", "links": [6], "count": 2}
    >>> found = wf.compare(rings, ["learned", "plan"], min_share=0.5, slots=10)
    >>> [(row["policy"], row["throughput"]) for row in found.means]
    [('learned', 3.0), ('plan', 3.0)]
    """
    own = CompareOptions.of(options)
    options = {name: options[name] for name in options if name not in options_of(CompareOptions)}
    given = [Path(n) if isinstance(n, str | PathLike) else n for n in as_list(networks)]
    given = given or [{"count": USUAL_COUNT}]
    choices = [] if policies is None else as_list(policies)
    words = [*options, *(each for each in choices if isinstance(each, str))]
    for generator in (each for each in given if isinstance(each, Mapping)):
        words += [*generator, *as_list(generator.get("family", []))]
    chosen = find_problem(own.problem, given, words)
    reading = {name: options.pop(name) for name in chosen.reading if name in options}
    if reading and not any(isinstance(each, Path) for each in given):
        raise InputError(f"{next(iter(reading))} is an option for files. Name some, or drop it.")
    sources = [s for at, each in enumerate(given) for s in _sources(chosen, each, at, reading)]
    choices = choices or _usual_policies(chosen, options)
    contenders = _named_apart(contender_of(chosen, each) for each in choices)
    cases = cross_cases(chosen, sources, contenders, options)

    outcomes: dict[int, Outcome] = {}
    own.on_progress(0, len(cases))
    for index, outcome in _finishing(cases, own.workers, own.device):
        outcomes[index] = outcome
        own.on_progress(len(outcomes), len(cases))
    if all(outcome.error for outcome in outcomes.values()):
        raise InputError(str(outcomes[0].error))
    return Comparison(cases, [outcomes[index] for index in range(len(cases))])


compare.__doc__ = with_parameters(compare.__doc__ or "", CompareOptions)


def _usual_policies(problem: Problem, options: Mapping[str, object]) -> list[str]:
    if "local_rounds" in options:
        return ["learned", "greedy"]
    if not options.keys().isdisjoint(("flows", "demand", "demands", "downlink")):
        return ["learned", *QUEUE_POLICIES]
    return [name for name in problem.policies if name not in QUEUE_POLICIES]


def _finishing(cases: Sequence[Case], workers: int, device: str | None) -> Finishing:
    if device is None:
        return run_here(cases) if workers == 1 else run_on_processes(cases, workers)
    if workers != 1:
        raise InputError("A device takes all cases in one process. Give `device` or `workers`.")
    return run_on_device(cases, device)


def _sources(
    problem: Problem, network: object, place: int, reading: Mapping[str, Any]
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
    seen = Counter[str]()
    named = []
    for each in contenders:
        seen[each.name] += 1
        is_first = seen[each.name] == 1
        named.append(each if is_first else replace(each, name=f"{each.name} {seen[each.name]}"))
    return named
