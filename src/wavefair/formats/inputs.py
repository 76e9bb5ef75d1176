"""Options that name files, turned into what the verbs take. Commands and studies share this."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

from wavefair.cells.model.channels import Channels
from wavefair.core.errors import InputError
from wavefair.formats.options import SlotLength, TraceOptions
from wavefair.links.model.network import Network
from wavefair.links.traffic.options import TrafficOptions


def link_keywords(network: Network, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the given options, with the traffic as `flows` and each file read."""
    from wavefair.formats.schedules.demands import flows_of
    from wavefair.formats.schedules.packets import read_routes
    from wavefair.formats.schedules.rates import read_rates
    from wavefair.formats.schedules.schedule import read_start

    slot_ms = SlotLength.of(given).slot_ms
    keywords = {**given, "flows": flows_of(network, TrafficOptions.of(given), slot_ms)}
    if isinstance(rates := given.get("rates"), PathLike):
        keywords["rates"] = read_rates(rates, network, slots=given.get("slots"), slot_ms=slot_ms)
    if isinstance(start := given.get("start"), PathLike):
        keywords["start"] = read_start(start, network)
    if isinstance(routes := given.get("routes"), PathLike):
        keywords["routes"] = read_routes(routes, network)
    return keywords


def cell_inputs(channels: Channels, given: Mapping[str, Any]) -> tuple[Channels, dict[str, Any]]:
    """Return the channels as `TraceOptions` shape them, and the options with each file read."""
    from wavefair.cells.model.generator import add_fading
    from wavefair.cells.model.rate_files import read_rate_table
    from wavefair.cells.verbs.allocate import combined_minimums
    from wavefair.formats.channels.users import read_min_rates, read_user_arrivals

    trace = TraceOptions.of(given)
    if trace.slots is not None:
        channels = channels.over(trace.slots)
    if trace.min_rates is not None:
        listed = replace(channels, min_rate=read_min_rates(trace.min_rates, channels))
        channels = replace(channels, min_rate=combined_minimums(listed, channels.min_rate))
    if trace.fading_speed_m_s is not None:
        if not channels.is_static:
            raise InputError("These channels already change by slot. Leave out `fading_speed_m_s`.")
        channels = add_fading(channels, speed_m_s=trace.fading_speed_m_s, seed=given.get("seed", 0))
    keywords = dict(given)
    if isinstance(table := given.get("rate_table"), str | PathLike):
        keywords["rate_table"] = read_rate_table(table)
    if isinstance(arrivals := given.get("arrivals"), PathLike):
        keywords["arrivals"] = read_user_arrivals(arrivals, channels)
    return channels, keywords
