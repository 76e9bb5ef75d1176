"""`wavefair plan`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wavefair.cli.groups import with_option_groups
from wavefair.cli.link_run import LinkOptions, NetworkOrExample, ScheduleOut, prepare
from wavefair.cli.options import Report


@with_option_groups
def plan(
    network: NetworkOrExample = None,
    *,
    slots: Annotated[
        int | None,
        Option(metavar="N", help="The frame's length; by default short, yet meeting the minimums."),
    ] = None,
    time_limit_s: Annotated[
        float | None,
        Option(metavar="S", help="Stop improving after S seconds. Runs may then differ."),
    ] = None,
    start: Annotated[
        Path | None, Option(metavar="FILE", help="Change this frame at as few nodes as will do.")
    ] = None,
    failures: Annotated[
        bool, Option("--failures", help="Give the demand left after each single failure.")
    ] = False,
    out: ScheduleOut = None,
    report: Report = None,
    routes: Annotated[
        Path | None, Option(metavar="FILE", help="Write each node's next hops as .csv.")
    ] = None,
    options: LinkOptions,
) -> None:
    """Find the best repeating frame, with a proven bound."""
    from wavefair.formats.schedules.schedule import read_start
    from wavefair.formats.tables.roles import choosing
    from wavefair.links.verbs.plan import plan as plan_frame

    outputs = {"a schedule": out, "a report": report, "routes": routes}
    with choosing(options.reading.column):
        run = prepare(network, options, inputs=[start], outputs=outputs)
        earlier = read_start(start, run.network) if start else None
    result = (run.tsch.plan if run.tsch else plan_frame)(
        run.network,
        slots=slots,
        start=earlier,
        failures=failures,
        time_limit_s=time_limit_s,
        **run.keywords(),
    )
    run.finish(result)
