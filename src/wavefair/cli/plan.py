"""`wavefair plan`."""

from pathlib import Path
from typing import Annotated

from wavefair.cli.groups import with_option_groups
from wavefair.cli.link_run import LinkCommand, NetworkOrExample, ScheduleOut, prepare
from wavefair.cli.options import Report, output
from wavefair.links.verbs.options import PlanOptions


@with_option_groups
def plan(
    network: NetworkOrExample = None,
    *,
    options: PlanOptions,
    out: ScheduleOut = None,
    report: Report = None,
    routes: Annotated[Path | None, output("Write each node's next hops as .csv.")] = None,
    command: LinkCommand,
) -> None:
    """Find the best repeating frame, with a proven bound."""
    from wavefair.formats.tables.roles import choosing
    from wavefair.links.verbs.plan import plan as plan_frame

    outputs = {"a schedule": out, "a report": report, "routes": routes}
    with choosing(command.reading.column):
        run = prepare(network, options, command, outputs)
        keywords = run.keywords()
    verb = run.tsch.plan if run.tsch else plan_frame
    run.finish(verb(run.network, **keywords))
