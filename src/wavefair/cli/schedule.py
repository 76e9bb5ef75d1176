"""`wavefair schedule`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wavefair.cli.groups import with_option_groups
from wavefair.cli.link_run import LinkOptions, NetworkOrExample, RatesFile, ScheduleOut, prepare
from wavefair.cli.options import ModelFile, Report, SlackCost


@with_option_groups
def schedule(
    network: NetworkOrExample = None,
    *,
    slots: Annotated[
        int | None,
        Option(
            metavar="N",
            help="The horizon; by default 200, or the trace's. With traffic 1,000, or as many as "
            "it takes to tell.",
        ),
    ] = None,
    policy: Annotated[
        str,
        Option(
            metavar="NAME",
            help="learned, sagnn, greedy, max-weight, fplinq, p-persistent or p-persistent-ca; "
            "for traffic also backpressure, backpressure-shared or longest-queue.",
        ),
    ] = "learned",
    model: ModelFile = None,
    slack_cost: SlackCost = None,
    rates: RatesFile = None,
    local_rounds: Annotated[
        int | None,
        Option(metavar="N", help="Let each link decide from N rounds of messages with neighbours."),
    ] = None,
    message_loss: Annotated[
        float | None, Option(metavar="X", help="The part of those messages that is lost.")
    ] = None,
    out: ScheduleOut = None,
    report: Report = None,
    packets: Annotated[
        Path | None, Option(metavar="FILE", help="Write every move of packets as .csv.")
    ] = None,
    options: LinkOptions,
) -> None:
    """Decide slot by slot which links transmit."""
    from wavefair.formats.schedules.rates import read_rates
    from wavefair.formats.tables.roles import choosing
    from wavefair.links.verbs.schedule import schedule as schedule_links

    outputs = {"a schedule": out, "a report": report, "packets": packets}
    with choosing(options.reading.column):
        run = prepare(network, options, inputs=[rates, model], outputs=outputs)
        trace = (
            read_rates(rates, run.network, slots=slots, slot_ms=options.slot_ms) if rates else None
        )
    result = (run.tsch.schedule if run.tsch else schedule_links)(
        run.network,
        slots=slots,
        policy=policy,
        model=model,
        slack_cost=slack_cost,
        local_rounds=local_rounds,
        message_loss=message_loss,
        keep_moves=bool(packets or out),
        rates=trace,
        **run.keywords(),
    )
    run.finish(result)
