"""What `schedule`, `plan` and `check` do before and after their own step."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from wavefair.cli.destinations import check_outputs, write_together
from wavefair.cli.groups import files_in
from wavefair.cli.options import AsJson, output
from wavefair.cli.output import show, show_json, tell
from wavefair.cli.reading import load_network, refuse_without_file
from wavefair.core.errors import InputError
from wavefair.core.options import options_of
from wavefair.core.words import counted
from wavefair.formats.options import ReadNetworkOptions, SlotLength
from wavefair.links.radio.options import RadioOptions
from wavefair.links.traffic.options import TrafficOptions
from wavefair.links.verbs.options import TschOptions

if TYPE_CHECKING:
    from wavefair.links.model.network import Network
    from wavefair.links.results.result import LinkResult, Scored
    from wavefair.links.verbs.check import CheckResult
    from wavefair.links.verbs.tsch import Tsch

NETWORK_HELP = "A table of links or positions, JSON, GraphML, GML, K7 or a conflict graph."

NetworkOrExample = Annotated[
    Path | None,
    Argument(metavar="NETWORK", help=f"{NETWORK_HELP} Without one, a generated example."),
]
ScheduleOut = Annotated[Path | None, output("Write the schedule as .csv or .json.")]


@dataclass(frozen=True)
class LinkCommand:
    """What the three commands take beside their verb's own options."""

    traffic: TrafficOptions
    reading: ReadNetworkOptions
    tsch_limits: TschOptions
    timing: SlotLength
    tsch: Annotated[
        list[Path] | None,
        output(
            "Write each node's TSCH cells as .json, or as .c for Contiki-NG. "
            "Slot 0 is kept for the shared cell. May be repeated."
        ),
    ] = None
    as_json: AsJson = False


@dataclass(frozen=True)
class LinkRun:
    """A network that is ready to run.

    Attributes
    ----------
    outputs
        The files that the run will write, by their content.
    """

    network: "Network"
    options: RadioOptions
    tsch: "Tsch | None"
    command: LinkCommand
    outputs: Mapping[str, Path | None]

    def keywords(self, **more: object) -> dict[str, Any]:
        """Return those of the verb, with every file that they name read."""
        from wavefair.formats.inputs import link_keywords

        given = self.options.given() | self.command.traffic.given() | self.command.timing.given()
        read = link_keywords(self.network, given | more)
        known = options_of(type(self.options))
        keywords = {name: value for name, value in read.items() if name in known}
        if self.tsch is not None and keywords["flows"] is not None:
            keywords["flows"] = self.tsch.limited(keywords["flows"])
        return keywords

    def finish(self, result: "LinkResult") -> None:
        """Write every output, then print the result."""
        from wavefair.formats.schedules.packets import write_packets, write_routes
        from wavefair.formats.schedules.schedule import write_schedule

        writers = self.tsch_writers(result)
        writers[self.outputs.get("a schedule")] = partial(write_schedule, result)
        writers[self.outputs.get("packets")] = partial(write_packets, result)
        writers[self.outputs.get("routes")] = partial(write_routes, result)
        if report := self.outputs.get("a report"):
            from wavefair.report.page import write_report

            writers[report] = partial(write_report, result, slot_ms=self.command.timing.slot_ms)
        write_together(writers)
        self.show(result)

    def tsch_writers(self, result: "Scored") -> dict[Path | None, Callable[[Path], object]]:
        from wavefair.formats.schedules.tsch import write_tsch

        if self.tsch is None:
            return {}
        slotframe = self.tsch.slotframe(result)
        if not self.network.directed and result.carried is None:
            tell("In the TSCH cells, each link's source sends. Pass --both-ways for both ends.")
        return dict.fromkeys(self.command.tsch or (), partial(write_tsch, slotframe))

    def show(self, result: "LinkResult | CheckResult") -> None:
        slot_ms = self.command.timing.slot_ms
        if self.command.as_json:
            show_json(result.to_dict(slot_ms=slot_ms))
        else:
            show(result.summary(slot_ms=slot_ms))


def prepare(
    path: Path | None,
    options: RadioOptions,
    command: LinkCommand,
    outputs: Mapping[str, Path | None],
    other_inputs: Iterable[Path] = (),
) -> LinkRun:
    """Check the outputs, then read the network."""
    from wavefair.links.model.radios import has_names

    cells = [(each, "TSCH cells") for each in command.tsch or ()]
    check_outputs(
        [*((each, content) for content, each in outputs.items()), *cells],
        [path, *files_in(options, command.reading, command.traffic), *other_inputs],
    )
    if outputs.get("packets") and cells:
        raise InputError("--packets needs traffic, without --tsch, which plans a frame.")
    for content in ("packets", "routes"):
        if outputs.get(content) and not command.traffic.given():
            raise InputError(f"--{content} needs traffic. Add --flows, or --gateway and --demand.")
    tsch = _tsch(command)
    network = _example(command.reading) if path is None else load_network(path, command.reading)
    if options.radios and (named := int(has_names(network).sum())):
        tell(f"--radios does not apply to {counted(named, 'node')} whose radios the file names.")
    return LinkRun(network, options, tsch, command, outputs)


def _example(reading: ReadNetworkOptions) -> "Network":
    from wavefair.links.model.generator import generate_network

    refuse_without_file(reading)
    tell("No network was named, so this is a generated example.")
    return generate_network()


def _tsch(command: LinkCommand) -> "Tsch | None":
    from wavefair.links.verbs.tsch import Tsch

    if command.tsch:
        return Tsch.of(command.tsch_limits)
    if command.tsch_limits.given():
        raise InputError("--hopping-length and --max-cells describe TSCH output. Add --tsch FILE.")
    return None
