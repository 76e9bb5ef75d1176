"""`wavefair plan`."""

from typing import Annotated

from typer import Option

from wavefair.cli.groups import with_option_groups
from wavefair.cli.link_options import MinShare, Radio, Reading, TrafficOptions, TschOptions
from wavefair.cli.link_run import NetworkOrExample, ScheduleOut, prepare
from wavefair.cli.options import AsJson, MaxWait, Report, Seed


@with_option_groups
def plan(
    network: NetworkOrExample = None,
    *,
    min_share: MinShare = None,
    max_wait: MaxWait = None,
    slots: Annotated[
        int | None,
        Option(metavar="N", help="The frame's length; by default short, yet meeting the minimums."),
    ] = None,
    time_limit_s: Annotated[
        float | None,
        Option(metavar="S", help="Stop improving after S seconds. Runs may then differ."),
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
    """Find the best repeating frame, with a proven bound."""
    from wavefair.links.verbs.plan import plan as plan_frame

    run = prepare(network, min_share, reading, radio, traffic, tsch, out=out, report=report)
    result = (run.tsch.plan if run.tsch else plan_frame)(
        run.network,
        min_share=run.min_share,
        max_wait=max_wait,
        slots=slots,
        seed=seed,
        time_limit_s=time_limit_s,
        **radio.keywords(),
    )
    run.finish(result, as_json=as_json)
