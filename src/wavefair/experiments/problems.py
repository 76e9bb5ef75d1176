"""The two problems behind one face, so that studies are written once."""

import math
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

from wavefair.cells.model.channels import Channels
from wavefair.cells.model.generator import generate_channels
from wavefair.cells.online import policies as cell_policies
from wavefair.cells.results.result import CellResult
from wavefair.cells.verbs.allocate import allocate
from wavefair.cells.verbs.hindsight import hindsight
from wavefair.cells.verbs.options import AllocateOptions, HindsightOptions
from wavefair.core.errors import InputError, check_choice
from wavefair.core.files import suffix_of
from wavefair.core.policies import Registry
from wavefair.experiments.options import CELL_KEYS, LINK_KEYS
from wavefair.experiments.settings import kinds_of
from wavefair.formats.channels.channels import read_channels
from wavefair.formats.inputs import cell_inputs, link_keywords
from wavefair.formats.networks.network import read_network
from wavefair.links.model.generator import FAMILIES, generate_network
from wavefair.links.model.network import Network
from wavefair.links.online import policies as link_policies
from wavefair.links.online.ledger import PERIOD
from wavefair.links.results.result import LinkResult
from wavefair.links.verbs.options import PlanOptions, ScheduleOptions
from wavefair.links.verbs.plan import plan
from wavefair.links.verbs.schedule import schedule
from wavefair.models.store import Model


class LinkProblem:
    name = "links"
    yardstick = "plan"
    policies: Registry = link_policies.POLICIES
    families: Collection[str] = FAMILIES
    options = kinds_of(LINK_KEYS.run)
    sizes = kinds_of(LINK_KEYS.sizes)
    reading = kinds_of(LINK_KEYS.reading)
    read = staticmethod(read_network)
    headline = ("active_percent", "short_percent", "throughput", "collisions", "longest_wait")
    warm_up: ClassVar[Mapping[str, float]] = {"min_share": 0.1, "slots": 10}

    def generate(self, family: str, /, **sizes: Any) -> Network:
        return generate_network(family, **sizes)

    def tiny(self) -> Network:
        return generate_network(links=60)

    def solve(self, network: Network, policy: Any, model: Model | None, **run: Any) -> LinkResult:
        """Each verb takes the options that it has."""
        keywords = link_keywords(network, run)
        if policy != self.yardstick:
            own = ScheduleOptions.of(keywords).given()
            return schedule(network, policy=policy, model=model, **own)
        if "rates" in run:
            raise InputError("plan knows only the weights. Leave it out, or leave out `rates`.")
        if keywords["flows"] is None:
            keywords.setdefault("slots", PERIOD)
        return plan(network, **PlanOptions.of(keywords).given())

    def figures(self, result: LinkResult) -> dict[str, Any]:
        count = result.network.num_links
        wait = result.longest_wait.max()
        carried = {}
        if result.carried is not None:
            totals = result.carried.delivery.totals()
            carried = {name: totals[name] for name in ("mean_delay", "p99_delay", "dropped")}
            carried["delivered_percent"] = 100 * (totals["delivered_part"] or 0)
        return {
            "status": result.status,
            "links": count,
            "slots": result.slots,
            "active_percent": 100 * result.mean_active_links / count,
            "short_percent": 100 * result.links_short / count,
            "mean_active_links": result.mean_active_links,
            "throughput": result.throughput,
            "upper_bound": result.upper_bound,
            "links_short": result.links_short,
            "collisions": result.collisions,
            "longest_wait": None if math.isinf(wait) else int(wait),
            "links_late": result.links_late,
            **carried,
        }


class CellProblem:
    name = "cells"
    yardstick = "hindsight"
    policies: Registry = cell_policies.POLICIES
    families: Collection[str] = ("cells",)
    options = kinds_of(CELL_KEYS.run)
    sizes = kinds_of(CELL_KEYS.sizes)
    reading = kinds_of(CELL_KEYS.reading)
    read = staticmethod(read_channels)
    headline = ("mean_rate", "p5_rate", "short_percent", "objective", "longest_wait")
    warm_up: ClassVar[Mapping[str, float]] = {"min_rate": 0.5, "warmup": 30}

    def generate(self, family: str, /, **sizes: Any) -> Channels:
        return generate_channels(**sizes)

    def tiny(self) -> Channels:
        return generate_channels(aps=3, users=6, slots=45)

    def solve(self, channels: Channels, policy: Any, model: Model | None, **run: Any) -> CellResult:
        """Each verb takes the options that it has."""
        channels, keywords = cell_inputs(channels, run)
        if policy == self.yardstick:
            return hindsight(channels, **HindsightOptions.of(keywords).given())
        own = AllocateOptions.of(keywords).given()
        return allocate(channels, policy=policy, model=model, **own)

    def figures(self, result: CellResult) -> dict[str, Any]:
        channels = result.channels
        return {
            "status": result.status,
            "aps": channels.num_aps,
            "users": channels.num_users,
            "slots": channels.num_slots,
            "mean_rate": result.mean_rate,
            "p5_rate": result.p5_rate,
            "lowest_rate": float(result.rates.min()),
            "short_percent": 100 * result.users_short / channels.num_users,
            "users_short": result.users_short,
            "objective": result.objective,
            "longest_wait": result.worst_wait,
            "users_late": result.users_late,
            **({} if result.sent is None else {"lost_percent": 100 * result.lost_part}),
        }


Problem: TypeAlias = LinkProblem | CellProblem
PROBLEMS: Mapping[str, Problem] = {"links": LinkProblem(), "cells": CellProblem()}


def find_problem(name: str | None, networks: Iterable[Any], words: Iterable[str]) -> Problem:
    """Return the problem called `name`, or the one that the networks and the `words` belong to.

    The words are keys, policies and families. Without any sign, the problem is `links`.
    """
    if name is not None:
        return PROBLEMS[check_choice("problem", name, PROBLEMS)]
    links, cells = (
        {*each.policies, each.yardstick, *each.families, *each.options, *each.sizes, *each.reading}
        for each in PROBLEMS.values()
    )
    signs = {}
    for word in words:
        if word in links ^ cells:
            signs["cells" if word in cells else "links"] = word
    for network in networks:
        if isinstance(network, Network | Channels):
            signs["cells" if isinstance(network, Channels) else "links"] = repr(network)
        elif isinstance(network, Path) and _holds_gains(network):
            signs["cells"] = network.name
    if len(signs) > 1:
        raise InputError(
            f"{signs['links']} belongs to link scheduling and {signs['cells']} to cells. "
            "Study one problem at a time."
        )
    return PROBLEMS[next(iter(signs), "links")]


def _holds_gains(path: Path) -> bool:
    from zipfile import BadZipFile, ZipFile

    if suffix_of(path) != ".npz":
        return suffix_of(path) in (".npy", ".mat")
    try:
        with ZipFile(path) as arrays:
            return "format.npy" not in arrays.namelist()  # which every SciPy matrix has
    except (OSError, BadZipFile):
        return False  # the reader will name the fault
