"""What `schedule`, `plan` and `check` do before and after their own step."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from wavefair.cli.destinations import check_outputs, write_together
from wavefair.cli.link_options import Radio, Reading, TrafficOptions, TschOptions, given
from wavefair.cli.output import show, show_json, tell
from wavefair.core.errors import InputError

if TYPE_CHECKING:
    from wavefair.links.model.network import Network
    from wavefair.links.results.result import LinkResult, Scored
    from wavefair.links.traffic.routes import Traffic
    from wavefair.links.verbs.check import CheckResult
    from wavefair.links.verbs.tsch import Tsch

NETWORK_HELP = "A table of links or positions, JSON, GraphML, GML, K7 or a conflict graph."

NetworkOrExample = Annotated[
    Path | None,
    Argument(metavar="NETWORK", help=f"{NETWORK_HELP} Without one, a generated example."),
]
ScheduleOut = Annotated[
    Path | None, Option(metavar="FILE", help="Write the schedule as .csv or .json.")
]
RatesFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="A trace of slot, source, target, and rate or available."),
]


@dataclass(frozen=True)
class LinkRun:
    """A network that is ready to run, and the files that the run will write."""

    network: "Network"
    min_share: float | None
    traffic: "Traffic | None"
    tsch: "Tsch | None"
    tsch_paths: list[Path]
    out: Path | None
    report: Path | None

    def finish(self, result: "LinkResult", *, as_json: bool) -> None:
        """Write every output, then print the result."""
        from wavefair.formats.schedules.schedule import write_schedule

        writers = self.tsch_writers(result)
        writers[self.out] = partial(write_schedule, result)
        if self.report:
            from wavefair.report.page import write_report

            writers[self.report] = partial(write_report, result)
        write_together(writers)
        self.show(result, as_json=as_json)

    def tsch_writers(self, result: "Scored") -> dict[Path | None, Callable[[Path], object]]:
        from wavefair.formats.schedules.tsch import write_tsch

        if self.tsch is None:
            return {}
        slotframe = self.tsch.slotframe(result)
        if not self.network.directed and self.traffic is None:
            tell("In the TSCH cells, each link's source sends. Pass --both-ways for both ends.")
        return dict.fromkeys(self.tsch_paths, partial(write_tsch, slotframe))

    def show(self, result: "LinkResult | CheckResult", *, as_json: bool) -> None:
        traffic = self.traffic
        if as_json:
            routed = {"traffic": traffic.to_dict(result.shares)} if traffic else {}
            show_json(result.to_dict() | routed)
        else:
            show(result.summary() + (f"\n{traffic.summary(result.shares)}" if traffic else ""))


def prepare(
    path: Path | None,
    min_share: float | None,
    reading: Reading,
    radio: Radio,
    traffic: TrafficOptions,
    tsch: TschOptions,
    *other_inputs: Path | None,
    out: Path | None = None,
    report: Path | None = None,
) -> LinkRun:
    """Check the outputs, read the network and route its traffic."""
    tsch_paths = tsch.tsch or []
    check_outputs(
        [(out, "a schedule"), (report, "a report"), *((each, "TSCH cells") for each in tsch_paths)],
        [path, reading.nodes, traffic.demands, *other_inputs],
    )
    radios = _radios(tsch)
    network = _example(reading) if path is None else reading.read(path)
    if not given(traffic):
        return LinkRun(network, min_share, None, radios, tsch_paths, out, report)
    routed = _route(network, traffic, min_share, radio)
    return LinkRun(routed.network, None, routed, radios, tsch_paths, out, report)


def _example(reading: Reading) -> "Network":
    from wavefair.links.model.generator import generate_network

    if reading != Reading():
        raise InputError("Options for reading a network need its file. Name one.")
    tell("No network was named, so this is a generated example.")
    return generate_network()


def _radios(options: TschOptions) -> "Tsch | None":
    if not (limits := given(options)):
        return None
    from wavefair.links.verbs.tsch import Tsch

    if not limits.pop("tsch", None):
        raise InputError("--hopping-length and --max-cells describe TSCH output. Add --tsch FILE.")
    return Tsch(**limits)


def _route(
    network: "Network", options: TrafficOptions, min_share: float | None, radio: Radio
) -> "Traffic":
    from wavefair.formats.schedules.demands import read_demands
    from wavefair.links.traffic.routes import route_traffic

    if options.demands is None and options.demand is None:
        raise InputError("--gateway needs the traffic too. Add --demand X or --demands FILE.")
    demands, gateways = read_demands(options.demands) if options.demands else ({}, [])
    return route_traffic(
        network,
        gateways=gateways + (options.gateway or []),
        demand=options.demand or 0.0,
        node_demands=demands,
        min_share=min_share,
        **radio.keywords(),
    )
