"""`wavefair check`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from wavefair.cli.cell_options import CellAsks, ChannelReading, load_channels
from wavefair.cli.destinations import write_together
from wavefair.cli.groups import with_option_groups
from wavefair.cli.link_run import NETWORK_HELP, LinkOptions, RatesFile, prepare
from wavefair.cli.output import show, show_json, tell
from wavefair.core.errors import InputError, check_positive
from wavefair.core.files import FilePath, suffix_of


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
        Option(metavar="N", help="The schedule's length; by default as the file shows it."),
    ] = None,
    once: Annotated[
        bool, Option("--once", help="It is not repeated, so no wait runs on past its end.")
    ] = False,
    rates: RatesFile = None,
    routes: Annotated[
        Path | None,
        Option(metavar="FILE", help="Replay on these next hops; by default on the best."),
    ] = None,
    options: LinkOptions,
    asks: CellAsks,
    gains: ChannelReading,
) -> None:
    """Verify a schedule or an allocation, and exit with 1 if it fails.

    It fails on a collision, a missed minimum, too long a wait or a flow that falls short,
    and on too much power or a rate that the radio lacks. Give the options that it was made with.
    """
    from wavefair.formats.channels.allocation import is_allocation
    from wavefair.formats.source import Held, read_bytes
    from wavefair.formats.tables.roles import choosing

    gains = replace(gains, noise_dbm=None, column=None)  # links take them too
    held = schedule if suffix_of(schedule) == ".npz" else Held(schedule, read_bytes(schedule))
    if not isinstance(held, Held) or is_allocation(held, options.reading.column or ()):
        _refuse(
            "an allocation", {"once": once, "rates": rates, "routes": routes} | _link_only(options)
        )
        _check_allocation(network, held, slots, options, asks, gains)
    _refuse("a schedule of links", vars(asks) | vars(gains))

    from wavefair.formats.schedules.packets import read_routes, routes_with_cells
    from wavefair.formats.schedules.rates import read_rates
    from wavefair.formats.schedules.schedule import read_schedule
    from wavefair.links.verbs.check import check as check_schedule
    from wavefair.links.verbs.tsch import Tsch

    with choosing(options.reading.column):
        run = prepare(network, options, inputs=[schedule, rates, routes], outputs={})
        sent, keywords = read_schedule(held, run.network, slots=slots), run.keywords()
        if keywords.get("flows") and (own := routes_with_cells(held, run.network)) is not None:
            keywords |= {"routes": own or None, "flows": Tsch().limited(keywords["flows"])}
        if routes:
            keywords["routes"] = read_routes(routes, run.network)
        trace = (
            read_rates(rates, run.network, slots=sent.slots, slot_ms=options.slot_ms)
            if rates
            else None
        )
    if once:
        sent = replace(sent, repeats=False)
    if run.tsch:
        sent = replace(sent, reserved=1)
    result = check_schedule(run.network, sent, rates=trace, **keywords)
    if result.links_late and result.transmissions.repeats:
        tell("Waits run on into the next repetition. If the schedule is not repeated, pass --once.")
    if result.ok:
        write_together(run.tsch_writers(result))
    elif run.tsch:
        tell("Wrote no TSCH cells, since the schedule fails its check.")
    run.show(result)
    raise Exit(0 if result.ok else 1)


def _check_allocation(
    path: Path,
    allocation: FilePath,
    slots: int | None,
    options: LinkOptions,
    asks: CellAsks,
    reading: ChannelReading,
) -> None:
    from wavefair.cells.verbs.check import check_allocation
    from wavefair.formats.channels.allocation import read_allocation
    from wavefair.formats.tables.roles import choosing

    if (slot_ms := options.slot_ms) is not None:
        check_positive("slot_ms", slot_ms)
    with choosing(options.reading.column):
        channels = load_channels(path, replace(reading, noise_dbm=options.radio.noise_dbm))
        channels = channels if slots is None else channels.over(slots)
        asked = asks.keywords(channels, options.traffic.arrivals, options.seed)
        decisions = read_allocation(allocation, channels)
    found = check_allocation(**asked, allocation=decisions, max_wait=options.max_wait)
    if options.as_json:
        show_json(found.to_dict(slot_ms=slot_ms))
    else:
        show(found.summary(slot_ms=slot_ms))
    raise Exit(0 if found.ok else 1)


def _link_only(options: LinkOptions) -> dict[str, Any]:
    groups = [each for each in asdict(options).values() if isinstance(each, dict)]
    found = {name: value for group in groups for name, value in group.items()}
    return (
        found
        | {"min_share": options.min_share}
        | dict.fromkeys(["noise_dbm", "arrivals", "column"])
    )


def _refuse(content: str, options: dict[str, Any]) -> None:
    for name, value in options.items():
        if value is not None and value is not False:
            raise InputError(f"This is {content}, for which `{name}` has no meaning. Leave it out.")
