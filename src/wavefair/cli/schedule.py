"""`wavefair schedule`."""

from pathlib import Path
from typing import Annotated

from wavefair.cli.groups import with_option_groups
from wavefair.cli.link_run import LinkCommand, NetworkOrExample, ScheduleOut, prepare
from wavefair.cli.options import Report, output
from wavefair.links.verbs.options import ScheduleOptions


@with_option_groups
def schedule(
    network: NetworkOrExample = None,
    *,
    options: ScheduleOptions,
    out: ScheduleOut = None,
    report: Report = None,
    packets: Annotated[Path | None, output("Write every move of packets as .csv.")] = None,
    command: LinkCommand,
) -> None:
    """Decide slot by slot which links transmit."""
    from wavefair.formats.tables.roles import choosing
    from wavefair.links.verbs.schedule import schedule as schedule_links

    outputs = {"a schedule": out, "a report": report, "packets": packets}
    with choosing(command.reading.column):
        run = prepare(network, options, command, outputs)
        keywords = run.keywords()
    verb = run.tsch.schedule if run.tsch else schedule_links
    run.finish(verb(run.network, keep_moves=bool(packets or out), **keywords))
