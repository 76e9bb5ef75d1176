"""The two problems behind one face, so that studies are written once."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

from wavefair.cells.model.channels import Channels
from wavefair.cells.model.generator import generate_channels
from wavefair.cells.online import policies as cell_policies
from wavefair.cells.results.result import CellResult
from wavefair.cells.verbs.allocate import allocate
from wavefair.cells.verbs.hindsight import hindsight
from wavefair.core.errors import InputError, check_choice
from wavefair.core.files import suffix_of
from wavefair.core.policies import Registry
from wavefair.experiments.settings import keywords_of
from wavefair.formats.channels.channels import read_channels
from wavefair.formats.channels.users import read_user_arrivals
from wavefair.formats.networks.network import read_network
from wavefair.formats.schedules.demands import load_flows
from wavefair.formats.schedules.rates import read_rates
from wavefair.links.model.generator import FAMILIES, generate_network
from wavefair.links.model.network import Network
from wavefair.links.online import policies as link_policies
from wavefair.links.online.ledger import PERIOD
from wavefair.links.radio.interference import RadioOptions
from wavefair.links.results.result import LinkResult
from wavefair.links.traffic.flows import Flows
from wavefair.links.verbs.plan import plan
from wavefair.links.verbs.schedule import schedule
from wavefair.models.store import Model


class LinkProblem:
    name = "links"
    yardstick = "plan"
    policies: Registry = link_policies.POLICIES
    families: Collection[str] = FAMILIES
    options: ClassVar[dict[str, Any]] = {
        "min_share": float,
        "max_wait": int,
        "slots": int,
        "slack_cost": float,
        "local_rounds": int,
        "message_loss": float,
        **RadioOptions.__annotations__,
        **keywords_of(load_flows),
        **dict.fromkeys(["flows", "demands", "arrivals", "rates", "gateway"], object),
    }
    sizes = keywords_of(generate_network)
    reading = keywords_of(read_network)
    read = staticmethod(read_network)
    generate = staticmethod(generate_network)
    headline = ("active_percent", "short_percent", "throughput", "collisions", "longest_wait")
    warm_up: ClassVar[dict[str, Any]] = {"min_share": 0.1, "slots": 10}

    def tiny(self) -> Network:
        return generate_network(links=60)

    def solve(self, network: Network, policy: Any, model: Model | None, **run: Any) -> LinkResult:
        asked = {name: run.pop(name) for name in keywords_of(load_flows) if name in run}
        slot_ms = asked.pop("slot_ms", None)
        if isinstance(flows := asked.get("flows"), Flows):
            run["flows"] = replace(
                flows,
                **{
                    "gateways" if name == "gateway" else name: asked[name]
                    for name in asked.keys() - {"flows"}
                },
            )
        else:
            run["flows"] = load_flows(network, slot_ms=slot_ms, **asked)
        if isinstance(run.get("rates"), Path):
            run["rates"] = read_rates(
                run["rates"], network, slots=run.get("slots"), slot_ms=slot_ms
            )
        if policy != self.yardstick:
            return schedule(network, policy=policy, model=model, **run)
        if "rates" in run:
            raise InputError("plan knows only the weights. Leave it out, or leave out `rates`.")
        shared = {
            name: run[name] for name in run.keys() - {"slack_cost", "local_rounds", "message_loss"}
        }
        return plan(network, slots=shared.pop("slots", None if run["flows"] else PERIOD), **shared)

    def figures(self, result: LinkResult) -> dict[str, Any]:
        count, carried = result.network.num_links, {}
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
            "longest_wait": None if math.isinf(wait := result.longest_wait.max()) else int(wait),
            "links_late": result.links_late,
            **carried,
        }


class CellProblem:
    name = "cells"
    yardstick = "hindsight"
    policies: Registry = cell_policies.POLICIES
    families: Collection[str] = ("cells",)
    options: ClassVar[dict[str, Any]] = {
        "min_rate": float,
        "max_wait": int,
        "slots": int,
        "warmup": int,
        "slack_cost": float,
        "csi_delay": int,
        "csi_period": int,
        "csi_noise_db": float,
        "rate_table": object,
        "arrivals": object,
    }
    sizes = keywords_of(generate_channels) | {"static": bool}
    reading = keywords_of(read_channels)
    read = staticmethod(read_channels)
    headline = ("mean_rate", "p5_rate", "short_percent", "objective", "longest_wait")
    warm_up: ClassVar[dict[str, Any]] = {"min_rate": 0.5, "warmup": 30}

    def generate(self, family: str, *, static: bool = False, **sizes: Any) -> Channels:
        if static and sizes.setdefault("speed_m_s", None) is not None:
            raise InputError("A static channel has no fading. Leave out speed_m_s.")
        return generate_channels(**sizes)

    def tiny(self) -> Channels:
        return generate_channels(aps=3, users=6, slots=45)

    def solve(self, channels: Channels, policy: Any, model: Model | None, **run: Any) -> CellResult:
        if "slots" in run:
            channels = channels.over(run.pop("slots"))
        if isinstance(run.get("arrivals"), Path):
            run["arrivals"] = read_user_arrivals(run["arrivals"], channels)
        if policy == self.yardstick:
            return hindsight(channels, **{k: v for k, v in run.items() if not k.startswith("csi_")})
        return allocate(channels, policy=policy, model=model, **run)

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
    signs = {"cells" if word in cells else "links": word for word in words if word in links ^ cells}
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
