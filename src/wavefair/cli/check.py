"""`wavefair check`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from wavefair.cli.destinations import write_together
from wavefair.cli.groups import with_option_groups
from wavefair.cli.link_run import NETWORK_HELP, LinkOptions, RatesFile, prepare
from wavefair.cli.output import tell


@with_option_groups
def check(
    network: Annotated[Path, Argument(metavar="NETWORK", help=NETWORK_HELP)],
    schedule: Annotated[
        Path,
        Argument(metavar="SCHEDULE", help="A table of slot, channel, source and target, or JSON."),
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
) -> None:
    """Verify a schedule, and exit with 1 if it fails.

    It fails on a collision, a missed minimum, too long a wait or a flow that falls short.
    Give the options that it was made with.
    """
    from wavefair.formats.schedules.packets import read_routes, routes_with_cells
    from wavefair.formats.schedules.rates import read_rates
    from wavefair.formats.schedules.schedule import read_schedule
    from wavefair.links.verbs.check import check as check_schedule
    from wavefair.links.verbs.tsch import Tsch

    run = prepare(network, options, inputs=[schedule, rates, routes], outputs={})
    transmissions = read_schedule(schedule, run.network, slots=slots)
    keywords = run.keywords()
    if keywords.get("flows") and (own := routes_with_cells(schedule, run.network)) is not None:
        keywords |= {"routes": own or None, "flows": Tsch().limited(keywords["flows"])}
    if routes:
        keywords["routes"] = read_routes(routes, run.network)
    result = check_schedule(
        run.network,
        replace(transmissions, repeats=False) if once else transmissions,
        rates=read_rates(rates, run.network, slots=transmissions.slots) if rates else None,
        **keywords,
    )
    if result.links_late and result.transmissions.repeats:
        tell("Waits run on into the next repetition. If the schedule is not repeated, pass --once.")
    if result.ok:
        write_together(run.tsch_writers(result))
    elif run.tsch:
        tell("Wrote no TSCH cells, since the schedule fails its check.")
    run.show(result)
    raise Exit(0 if result.ok else 1)
