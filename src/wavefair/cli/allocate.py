"""`wavefair allocate`."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from wavefair.cli.destinations import check_outputs, write_together
from wavefair.cli.groups import with_option_groups
from wavefair.cli.options import AsJson, MaxWait, ModelFile, Report, Seed, SlackCost, SlotMs
from wavefair.cli.output import show, show_json, tell
from wavefair.core.errors import InputError, check_positive

if TYPE_CHECKING:
    from wavefair.cells.model.channels import Channels


@dataclass(frozen=True)
class ChannelReading:
    """The keywords of `read_channels`."""

    unit: Annotated[
        str | None, Option(metavar="NAME", help="gain, gain-db, path-loss-db, rx-dbm or snr-db.")
    ] = None
    axes: Annotated[
        str | None,
        Option(metavar="ORDER", help="The file's axes, such as user,ap for a row for each user."),
    ] = None
    missing: Annotated[
        float | None, Option(metavar="X", help="The value that means not heard.")
    ] = None
    variable: Annotated[
        str | None, Option(metavar="NAME", help="The array or column that holds the gains.")
    ] = None
    p_max_dbm: Annotated[
        float | None, Option(metavar="X", help="Each AP's full power; else the file's, else 10.")
    ] = None
    noise_dbm: Annotated[
        float | None, Option(metavar="X", help="Noise power; else the file's, else -104.")
    ] = None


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
    min_rate: Annotated[
        float | None,
        Option(
            metavar="X",
            help="Each user's minimum mean rate [bit/s/Hz]. By default, proportional fairness.",
        ),
    ] = None,
    min_rates: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of user and min_rate, which overrides it."),
    ] = None,
    max_wait: MaxWait = None,
    slack_cost: SlackCost = None,
    warmup: Annotated[
        int, Option(metavar="N", help="Slots of full-power round robin that are not scored.")
    ] = 0,
    slots: Annotated[
        int | None,
        Option(metavar="N", help="Slots to run: by default the trace's, or 200 if static."),
    ] = None,
    fading_speed_m_s: Annotated[
        float | None,
        Option(metavar="V", help="Add Rayleigh fading to a static channel; inf is independent."),
    ] = None,
    policy: Annotated[
        str,
        Option(
            metavar="NAME",
            help="learned, resilient-gnn, search, myopic-search, full-reuse, itlinq, wmmse "
            "or fplinq.",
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
    reading: ChannelReading,
) -> None:
    """Decide slot by slot each AP's power and the user that it serves."""
    from wavefair.cells.verbs.allocate import allocate as allocate_cells
    from wavefair.formats.channels.allocation import write_allocation

    check_outputs([(out, "an allocation"), (report, "a report")], [channels, min_rates, model])
    if slot_ms is not None:
        check_positive("slot_ms", slot_ms)
    trace = _read(channels, reading, slots, seed)
    if min_rates:
        trace = _with_minimums(trace, min_rates)
    if fading_speed_m_s is not None:
        trace = _faded(trace, fading_speed_m_s, seed)
    result = allocate_cells(
        trace,
        min_rate=min_rate,
        max_wait=max_wait,
        warmup=warmup,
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
    from wavefair.formats.channels.channels import read_channels

    if path is None:
        if reading != ChannelReading():
            raise InputError("Options for reading channels need their file. Name one.")
        tell("No channels were named, so this is a generated example.")
        return (
            generate_channels(seed=seed)
            if slots is None
            else generate_channels(slots=slots, seed=seed)
        )
    channels = read_channels(path, **asdict(reading))
    for note in channels.notes:
        tell(note)
    return channels if slots is None else channels.over(slots)


def _with_minimums(channels: "Channels", path: Path) -> "Channels":
    from wavefair.cells.verbs.allocate import combined_minimums
    from wavefair.formats.channels.gain_tables import read_min_rates

    listed = replace(channels, min_rate=read_min_rates(path, channels))
    return replace(channels, min_rate=combined_minimums(listed, channels.min_rate))


def _faded(channels: "Channels", speed_m_s: float, seed: int) -> "Channels":
    from wavefair.cells.model.generator import add_fading

    if not channels.is_static:
        raise InputError("These channels already change by slot. Leave out --fading-speed-m-s.")
    return add_fading(channels, speed_m_s=speed_m_s, seed=seed)
