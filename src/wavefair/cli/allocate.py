"""`wavefair allocate`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from wavefair.cells.model.options import GenerateChannelsOptions
from wavefair.cells.verbs.options import AllocateOptions
from wavefair.cli.destinations import check_outputs, write_together
from wavefair.cli.groups import files_in, with_option_groups
from wavefair.cli.options import AsJson, Report, output
from wavefair.cli.output import show, show_json, tell
from wavefair.cli.reading import load_channels, refuse_without_file
from wavefair.formats.options import ReadChannelsOptions, SlotLength, TraceOptions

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
    options: AllocateOptions,
    trace: TraceOptions,
    timing: SlotLength,
    reading: ReadChannelsOptions,
    out: Annotated[Path | None, output("Write the allocation as .csv or .npz.")] = None,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Decide slot by slot each AP's power and the user that it serves."""
    from wavefair.cells.verbs.allocate import allocate as allocate_cells
    from wavefair.formats.channels.allocation import write_allocation
    from wavefair.formats.inputs import cell_inputs
    from wavefair.formats.tables.roles import choosing

    check_outputs(
        [(out, "an allocation"), (report, "a report")], [channels, *files_in(options, trace)]
    )
    given = options.given() | trace.given()
    with choosing(reading.column):
        if channels is None:
            gains = _example(reading, GenerateChannelsOptions.of(given))
        else:
            gains = load_channels(channels, reading)
        gains, keywords = cell_inputs(gains, given)
    result = allocate_cells(gains, **AllocateOptions.of(keywords).given())
    writers = {out: partial(write_allocation, result)}
    if report:
        from wavefair.report.page import write_report

        writers[report] = partial(write_report, result, slot_ms=timing.slot_ms)
    write_together(writers)
    if as_json:
        show_json(result.to_dict(slot_ms=timing.slot_ms))
    else:
        show(result.summary(slot_ms=timing.slot_ms))


def _example(reading: ReadChannelsOptions, sizes: GenerateChannelsOptions) -> "Channels":
    from wavefair.cells.model.generator import generate_channels

    refuse_without_file(reading)
    tell("No channels were named, so this is a generated example.")
    return generate_channels(**sizes.given())
