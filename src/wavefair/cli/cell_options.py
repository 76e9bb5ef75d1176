"""The options that `allocate`, `check`, `compare` and the cell trainers share."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from wavefair.cli.options import ColumnChoices
from wavefair.cli.output import tell
from wavefair.core.errors import InputError

if TYPE_CHECKING:
    from wavefair.cells.model.channels import Channels

RateTableName = Annotated[
    str | None,
    Option(metavar="FILE", help="For cells: 5g-nr, wifi-6, or a table of sinr_db and rate."),
]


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
    carrier: Annotated[
        str | None,
        Option(metavar="NAME", help="In a survey of several carriers, the EARFCN or channel."),
    ] = None
    p_max_dbm: Annotated[
        float | None, Option(metavar="X", help="Each AP's full power; else the file's, else 10.")
    ] = None
    noise_dbm: Annotated[
        float | None,
        Option(metavar="X", help="Noise power; else the file's, else -104, or -125 for RSRP."),
    ] = None
    column: ColumnChoices = None

    def refuse_without_file(self) -> None:
        if self != ChannelReading(column=self.column):
            raise InputError("Options for reading channels need their file. Name one.")


@dataclass(frozen=True)
class CellAsks:
    """What is asked of an allocation, and on which slots."""

    min_rate: Annotated[
        float | None,
        Option(
            metavar="X",
            help="Each user's minimum mean rate [bit/s/Hz]. By default, proportional fairness.",
        ),
    ] = None
    min_rates: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of user and min_rate, which overrides it."),
    ] = None
    warmup: Annotated[
        int | None, Option(metavar="N", help="Slots of full-power round robin that are not scored.")
    ] = None
    fading_speed_m_s: Annotated[
        float | None,
        Option(metavar="V", help="Add Rayleigh fading to a static channel; inf is independent."),
    ] = None
    rate_table: RateTableName = None

    def files(self) -> list[Path | None]:
        return [self.min_rates, Path(self.rate_table) if self.rate_table else None]

    def keywords(self, channels: "Channels", arrivals: Path | None, seed: int) -> dict[str, Any]:
        """Return those that `allocate` and `check_allocation` share."""
        from wavefair.cells.model.generator import add_fading
        from wavefair.cells.model.rate_files import read_rate_table
        from wavefair.cells.verbs.allocate import combined_minimums
        from wavefair.formats.channels.users import (
            read_min_rates,
            read_user_arrivals,
        )

        if self.min_rates:
            listed = replace(channels, min_rate=read_min_rates(self.min_rates, channels))
            channels = replace(channels, min_rate=combined_minimums(listed, channels.min_rate))
        if self.fading_speed_m_s is not None:
            if not channels.is_static:
                raise InputError(
                    "These channels already change by slot. Leave out --fading-speed-m-s."
                )
            channels = add_fading(channels, speed_m_s=self.fading_speed_m_s, seed=seed)
        return {
            "channels": channels,
            "min_rate": self.min_rate,
            "rate_table": self.rate_table and read_rate_table(self.rate_table),
            "arrivals": arrivals and read_user_arrivals(arrivals, channels),
            **({} if self.warmup is None else {"warmup": self.warmup}),
        }


def load_channels(path: Path, reading: ChannelReading) -> "Channels":
    from wavefair.formats.channels.channels import read_channels

    channels = read_channels(path, **asdict(reading))
    for note in channels.notes:
        tell(note)
    return channels
