"""`wavefair schedule`."""

from typing import Annotated

from typer import Option

from wavefair.cli.groups import with_option_groups
from wavefair.cli.link_options import MinShare, Radio, Reading, TrafficOptions, TschOptions
from wavefair.cli.link_run import NetworkOrExample, RatesFile, ScheduleOut, prepare
from wavefair.cli.options import AsJson, MaxWait, ModelFile, Report, Seed, SlackCost


@with_option_groups
def schedule(
    network: NetworkOrExample = None,
    *,
    min_share: MinShare = None,
    max_wait: MaxWait = None,
    slots: Annotated[
        int | None, Option(metavar="N", help="The horizon; by default 200, or the trace's length.")
    ] = None,
    policy: Annotated[
        str,
        Option(
            metavar="NAME",
            help="learned, sagnn, greedy, max-weight, fplinq, p-persistent or p-persistent-ca.",
        ),
    ] = "learned",
    model: ModelFile = None,
    slack_cost: SlackCost = None,
    rates: RatesFile = None,
    local_rounds: Annotated[
        int | None,
        Option(metavar="N", help="Let each link decide from N rounds of messages with neighbours."),
    ] = None,
    seed: Seed = 0,
    out: ScheduleOut = None,
    report: Report = None,
    as_json: AsJson = False,
    radio: Radio,
    reading: Reading,
    traffic: TrafficOptions,
    tsch: TschOptions,
) -> None:
    """Decide slot by slot which links transmit."""
    from wavefair.formats.schedules.rates import read_rates
    from wavefair.links.verbs.schedule import schedule as schedule_links

    run = prepare(
        network, min_share, reading, radio, traffic, tsch, rates, model, out=out, report=report
    )
    result = (run.tsch.schedule if run.tsch else schedule_links)(
        run.network,
        min_share=run.min_share,
        max_wait=max_wait,
        slots=slots,
        seed=seed,
        policy=policy,
        model=model,
        slack_cost=slack_cost,
        local_rounds=local_rounds,
        rates=read_rates(rates, run.network, slots=slots) if rates else None,
        **radio.keywords(),
    )
    run.finish(result, as_json=as_json)
