"""`wavefair allocate`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from wavefair.cli.cell_options import CellAsks, ChannelReading, load_channels
from wavefair.cli.destinations import check_outputs, write_together
from wavefair.cli.groups import with_option_groups
from wavefair.cli.options import AsJson, MaxWait, ModelFile, Report, Seed, SlackCost, SlotMs
from wavefair.cli.output import show, show_json, tell
from wavefair.core.errors import check_positive

if TYPE_CHECKING:
    from wavefair.cells.model.channels import Channels


@with_option_groups
def allocate(
    channels: Annotated[
        Path | None,
        Argument(
            metavar="CHANNELS",
            help="Gains as .npz, .npy, .mat or a table. Without a file, a generated example.",
        ),
    ] = None,
    *,
    max_wait: MaxWait = None,
    slack_cost: SlackCost = None,
    slots: Annotated[
        int | None,
        Option(metavar="N", help="Slots to run: by default the trace's, or 200 if static."),
    ] = None,
    csi_delay: Annotated[int, Option(metavar="N", help="Reports come this many slots late.")] = 0,
    csi_period: Annotated[int, Option(metavar="N", help="Reports come every N slots.")] = 1,
    csi_noise_db: Annotated[
        float, Option(metavar="X", help="The deviation of each report's error.")
    ] = 0.0,
    arrivals: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of slot, user and amount. By default all are busy."),
    ] = None,
    policy: Annotated[
        str,
        Option(
            metavar="NAME",
            help="learned, search, resilient-sagnn, myopic-search, resilient-gnn, full-reuse, "
            "itlinq, wmmse, fplinq or module:Class.",
        ),
    ] = "learned",
    model: ModelFile = None,
    slot_ms: SlotMs = None,
    seed: Seed = 0,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the allocation as .csv or .npz.")
    ] = None,
    report: Report = None,
    as_json: AsJson = False,
    asks: CellAsks,
    reading: ChannelReading,
) -> None:
    """Decide slot by slot each AP's power and the user that it serves."""
    from wavefair.cells.verbs.allocate import allocate as allocate_cells
    from wavefair.formats.channels.allocation import write_allocation
    from wavefair.formats.tables.roles import choosing

    check_outputs(
        [(out, "an allocation"), (report, "a report")], [channels, model, arrivals, *asks.files()]
    )
    if slot_ms is not None:
        check_positive("slot_ms", slot_ms)
    with choosing(reading.column):
        asked = asks.keywords(_read(channels, reading, slots, seed), arrivals, seed)
    result = allocate_cells(
        **asked,
        max_wait=max_wait,
        csi_delay=csi_delay,
        csi_period=csi_period,
        csi_noise_db=csi_noise_db,
        seed=seed,
        policy=policy,
        model=model,
        slack_cost=slack_cost,
    )
    writers = {out: partial(write_allocation, result)}
    if report:
        from wavefair.report.page import write_report

        writers[report] = partial(write_report, result, slot_ms=slot_ms)
    write_together(writers)
    if as_json:
        show_json(result.to_dict(slot_ms=slot_ms))
    else:
        show(result.summary(slot_ms=slot_ms))


def _read(path: Path | None, reading: ChannelReading, slots: int | None, seed: int) -> "Channels":
    from wavefair.cells.model.generator import generate_channels

    if path is None:
        reading.refuse_without_file()
        tell("No channels were named, so this is a generated example.")
        return (
            generate_channels(seed=seed)
            if slots is None
            else generate_channels(slots=slots, seed=seed)
        )
    channels = load_channels(path, reading)
    return channels if slots is None else channels.over(slots)
