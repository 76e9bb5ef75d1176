"""`wavefair check`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from wavefair.cells.verbs.options import CheckAllocationOptions
from wavefair.cli.destinations import write_together
from wavefair.cli.groups import with_option_groups
from wavefair.cli.link_run import NETWORK_HELP, LinkCommand, prepare
from wavefair.cli.output import show, show_json, tell
from wavefair.cli.reading import load_channels
from wavefair.core.errors import InputError
from wavefair.core.files import FilePath, suffix_of
from wavefair.core.options import Options, Seeded, options_of
from wavefair.formats.options import ReadChannelsOptions, TraceOptions
from wavefair.links.verbs.options import CheckOptions


@dataclass(frozen=True)
class _ForCells:
    options: CheckAllocationOptions
    trace: TraceOptions
    reading: ReadChannelsOptions
    seeded: Seeded


@with_option_groups
def check(
    network: Annotated[Path, Argument(metavar="NETWORK", help=f"{NETWORK_HELP} Or channels.")],
    schedule: Annotated[
        Path,
        Argument(
            metavar="SCHEDULE",
            help="A table of slot, channel, source and target, JSON, or an allocation.",
        ),
    ],
    *,
    slots: Annotated[
        int | None,
        Option(
            metavar="N",
            help="The schedule's length; by default as the file shows it.",
            rich_help_panel="Run",
        ),
    ] = None,
    once: Annotated[
        bool,
        Option(
            "--once",
            help="It is not repeated, so no wait runs on past its end.",
            rich_help_panel="Run",
        ),
    ] = False,
    options: CheckOptions,
    command: LinkCommand,
    cells: _ForCells,
) -> None:
    """Verify a schedule or an allocation, and exit with 1 if it fails.

    It fails on a collision, a vanished link, a missed minimum, too long a wait or a flow that falls
    short, and on too much power or a rate that the radio lacks. Give the options that it was made
    with.
    """
    from wavefair.formats.channels.allocation import is_allocation
    from wavefair.formats.source import Held, read_bytes

    of_links = [options, command.traffic, command.reading, command.tsch_limits]
    of_cells = list(vars(cells).values())
    held = schedule if suffix_of(schedule) == ".npz" else Held(schedule, read_bytes(schedule))
    if isinstance(held, Held) and not is_allocation(held, command.reading.column):
        _refuse("a schedule of links", _only_in(of_cells, of_links) - {"slots"})
        is_ok = _check_schedule(network, held, slots, once, options, command)
    else:
        flags = [name for name, value in (("once", once), ("tsch", command.tsch)) if value]
        _refuse("an allocation", _only_in(of_links, of_cells).union(flags))
        is_ok = _check_allocation(network, held, cells, command)
    raise Exit(0 if is_ok else 1)


def _check_schedule(
    network: Path,
    schedule: FilePath,
    slots: int | None,
    once: bool,
    options: CheckOptions,
    command: LinkCommand,
) -> bool:
    from wavefair.formats.schedules.packets import routes_with_cells
    from wavefair.formats.schedules.schedule import read_schedule
    from wavefair.formats.tables.roles import choosing
    from wavefair.links.verbs.check import check as check_schedule
    from wavefair.links.verbs.check import with_vanished_nodes
    from wavefair.links.verbs.tsch import Tsch

    with choosing(command.reading.column):
        run = prepare(network, options, command, {}, [Path(schedule)])
        sent = read_schedule(schedule, run.network, slots=slots)
        run = replace(run, network=with_vanished_nodes(run.network, sent))
        keywords = run.keywords(slots=sent.slots)
        if keywords["flows"] and (own := routes_with_cells(schedule, run.network)) is not None:
            keywords.setdefault("routes", own or None)
            keywords["flows"] = Tsch().limited(keywords["flows"])
    if once:
        sent = replace(sent, repeats=False)
    if run.tsch:
        sent = replace(sent, reserved=1)
    result = check_schedule(run.network, sent, **keywords)
    if result.links_late and result.transmissions.repeats:
        tell("Waits run on into the next repetition. If the schedule is not repeated, pass --once.")
    if result.ok:
        write_together(run.tsch_writers(result))
    elif run.tsch:
        tell("Wrote no TSCH cells, since the schedule fails its check.")
    run.show(result)
    return result.ok


def _check_allocation(
    path: Path, allocation: FilePath, cells: _ForCells, command: LinkCommand
) -> bool:
    from wavefair.cells.verbs.check import check_allocation
    from wavefair.formats.channels.allocation import read_allocation
    from wavefair.formats.inputs import cell_inputs
    from wavefair.formats.tables.roles import choosing

    given = cells.options.given() | cells.trace.given() | cells.seeded.given()
    with choosing(cells.reading.column):
        channels, keywords = cell_inputs(load_channels(path, cells.reading), given)
        decisions = read_allocation(allocation, channels)
    found = check_allocation(channels, decisions, **CheckAllocationOptions.of(keywords).given())
    if command.as_json:
        show_json(found.to_dict(slot_ms=command.timing.slot_ms))
    else:
        show(found.summary(slot_ms=command.timing.slot_ms))
    return found.ok


def _only_in(records: Iterable[Options], others: Iterable[Options]) -> set[str]:
    """Return the options that were given to these records, and that the others do not take."""
    given = {name for record in records for name in record.given()}
    return given.difference(*(options_of(type(record)) for record in others))


def _refuse(content: str, names: set[str]) -> None:
    if names:
        raise InputError(
            f"This is {content}, for which `{min(names)}` has no meaning. Leave it out."
        )
