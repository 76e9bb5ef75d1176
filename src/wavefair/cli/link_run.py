"""What `schedule`, `plan` and `check` do before and after their own step."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from wavefair.cli.destinations import check_outputs, write_together
from wavefair.cli.link_options import MinShare, Radio, Reading, TrafficOptions, TschOptions, given
from wavefair.cli.options import AsJson, MaxWait, Seed, SlotMs
from wavefair.cli.output import show, show_json, tell
from wavefair.core.errors import InputError, check_positive
from wavefair.core.words import counted

if TYPE_CHECKING:
    from wavefair.links.model.network import Network
    from wavefair.links.results.result import LinkResult, Scored
    from wavefair.links.traffic.flows import Flows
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
class LinkOptions:
    """What `schedule`, `plan` and `check` all take."""

    radio: Radio
    reading: Reading
    traffic: TrafficOptions
    tsch: TschOptions
    min_share: MinShare = None
    max_wait: MaxWait = None
    slot_ms: SlotMs = None
    seed: Seed = 0
    as_json: AsJson = False


@dataclass(frozen=True)
class LinkRun:
    """A network that is ready to run, and the files that the run will write, by their content."""

    network: "Network"
    flows: "Flows | None"
    tsch: "Tsch | None"
    options: LinkOptions
    outputs: Mapping[str, Path | None]

    def keywords(self) -> dict[str, Any]:
        """Return those that all three verbs take."""
        shared = {name: getattr(self.options, name) for name in ("min_share", "max_wait", "seed")}
        return {**shared, "flows": self.flows, **self.options.radio.keywords()}

    def finish(self, result: "LinkResult") -> None:
        """Write every output, then print the result."""
        from wavefair.formats.schedules.packets import write_packets, write_routes
        from wavefair.formats.schedules.schedule import write_schedule

        writers, outputs = self.tsch_writers(result), self.outputs
        writers[outputs.get("a schedule")] = partial(write_schedule, result)
        writers[outputs.get("packets")] = partial(write_packets, result)
        writers[outputs.get("routes")] = partial(write_routes, result)
        if report := outputs.get("a report"):
            from wavefair.report.page import write_report

            writers[report] = partial(write_report, result, slot_ms=self.options.slot_ms)
        write_together(writers)
        self.show(result)

    def tsch_writers(self, result: "Scored") -> dict[Path | None, Callable[[Path], object]]:
        from wavefair.formats.schedules.tsch import write_tsch

        if self.tsch is None:
            return {}
        slotframe = self.tsch.slotframe(result)
        if not self.network.directed and self.flows is None:
            tell("In the TSCH cells, each link's source sends. Pass --both-ways for both ends.")
        return dict.fromkeys(self.options.tsch.tsch or (), partial(write_tsch, slotframe))

    def show(self, result: "LinkResult | CheckResult") -> None:
        if self.options.as_json:
            show_json(result.to_dict(slot_ms=self.options.slot_ms))
        else:
            show(result.summary(slot_ms=self.options.slot_ms))


def prepare(
    path: Path | None,
    options: LinkOptions,
    *,
    inputs: Iterable[Path | None],
    outputs: Mapping[str, Path | None],
) -> LinkRun:
    """Check the outputs, then read the network and its traffic."""
    from wavefair.formats.schedules.demands import load_flows
    from wavefair.links.model.radios import has_names

    reading, traffic = options.reading, options.traffic
    cells = [(each, "TSCH cells") for each in options.tsch.tsch or ()]
    check_outputs(
        [*((each, content) for content, each in outputs.items()), *cells],
        [path, reading.nodes, traffic.flows, traffic.demands, traffic.arrivals, *inputs],
    )
    if options.slot_ms is not None:
        check_positive("slot_ms", options.slot_ms)
    for content in ("packets", "routes"):
        if outputs.get(content) and (not given(traffic) or (cells and content == "packets")):
            raise InputError(
                f"--{content} needs traffic{', without --tsch' * bool(cells)}. "
                "Add --flows, or --gateway and --demand."
            )
    radios = _radios(options.tsch)
    network = _example(reading) if path is None else reading.read(path)
    if options.radio.radios and (named := int(has_names(network).sum())):
        tell(f"--radios does not apply to {counted(named, 'node')} whose radios the file names.")
    flows = load_flows(network, slot_ms=options.slot_ms, **given(traffic))
    return LinkRun(
        network, radios.limited(flows) if radios and flows else flows, radios, options, outputs
    )


def _example(reading: Reading) -> "Network":
    from wavefair.links.model.generator import generate_network

    if reading != Reading(column=reading.column):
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
