"""The options of reading networks and channels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wavefair.cells.model.options import SPEED
from wavefair.core.errors import check_choice
from wavefair.core.options import (
    FILE,
    FLAG,
    NAME,
    POSITIVE,
    SLOTS,
    Kind,
    Options,
    choice,
    number,
    option,
)

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from wavefair.core.files import FilePath

NETWORK_FORMATS = (
    "table",
    "k7",
    "json",
    "edgelist",
    "graphml",
    "gml",
    "metis",
    "dimacs",
    "matrix-market",
    "scipy",
)
GAIN_UNITS = ("gain", "gain-db", "path-loss-db", "rx-dbm", "snr-db")

_NETWORK = "Reading the network"
_GAINS = "Reading the gains"


def _check_conditions(name: str, where: str | Iterable[str] | Mapping[str, object]) -> None:
    from wavefair.formats.tables.conditions import parse_conditions

    if not isinstance(where, Iterator):  # which can be read only once
        parse_conditions(where)


def checked_unit(name: str, unit: str) -> str:
    """Return one of `GAIN_UNITS`, however it is spelled."""
    return check_choice(name, unit.strip().lower().replace("_", "-"), GAIN_UNITS)


@dataclass(frozen=True, kw_only=True, eq=False)
class ColumnOptions(Options):
    column: str | Iterable[str] | Mapping[str, object] = option(
        (),
        Kind(str, "ROLE=NAME", is_repeated=True),
        "Which column or key holds a role, such as source=a_node_name, in any file that has it. "
        "The role ignore leaves one out.",
        job="Reading any file",
        in_python='It may also be a mapping, as in ``{"source": "a_node_name"}``.',
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class SlotLength(Options):
    slot_ms: float | None = option(
        None,
        POSITIVE,
        "The length of a slot [ms]. It converts columns in seconds, and shows times in "
        "milliseconds too.",
        job="Run",
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class ReadNetworkOptions(ColumnOptions):
    where: str | Iterable[str] | Mapping[str, object] = option(
        (),
        Kind(str, "CONDITION", _check_conditions, is_repeated=True),
        "Keep only links such as status=active,60GHz or 'pdr>=0.5'. A condition on nodes must "
        "hold at both ends.",
        job=_NETWORK,
        in_python='It may also be a mapping, as in ``{"type": ["wifi", "other"]}``.',
    )
    weight: str | None = option(
        None,
        NAME,
        "The attribute that holds each link's rate; by default weight, if there is one. quality "
        "multiplies that by 1 / ETX, and none gives every link 1. With either, no packet is lost.",
        job=_NETWORK,
    )
    directed: bool = option(
        False, FLAG, "A-B and B-A are two links, and the source sends.", job=_NETWORK
    )
    both_ways: bool = option(False, FLAG, "Make two directed links of each link.", job=_NETWORK)
    radius_m: float | None = option(
        None,
        number(least=0),
        "For a table of positions: link the nodes at most this far apart [m].",
        job=_NETWORK,
    )
    nodes: FilePath | None = option(
        None, FILE, "A table of the nodes' positions or attributes.", job=_NETWORK
    )
    format: str | None = option(
        None,
        choice(NETWORK_FORMATS),
        f"Where neither the name nor the content tells: {', '.join(NETWORK_FORMATS)}.",
        job=_NETWORK,
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class ReadChannelsOptions(ColumnOptions):
    unit: str | None = option(
        None,
        Kind(str, "NAME", checked_unit),
        "gain (linear power), gain-db, path-loss-db, rx-dbm or snr-db. It is needed unless the "
        "name of the array or column states it.",
        job=_GAINS,
    )
    axes: str | None = option(
        None,
        Kind(str, "ORDER"),
        "The file's order of axes, such as user,ap for a row for each user.",
        job=_GAINS,
    )
    missing: float | None = option(
        None,
        Kind(float, "X"),
        "The value that means not heard, besides NaN and empty cells.",
        job=_GAINS,
    )
    variable: str | None = option(
        None, NAME, "The array or column of gains, where its name does not tell.", job=_GAINS
    )
    carrier: str | int | None = option(
        None,
        NAME,
        "In a survey of several carriers or channels, the one to read, such as an EARFCN.",
        job=_GAINS,
    )
    p_max_dbm: float | None = option(
        None, number(), "Each AP's full power; else the file's, else 10.", job=_GAINS
    )
    noise_dbm: float | None = option(
        None,
        number(),
        "Each user's noise; else the file's, else -104. For RSRP it is one subcarrier's: -125.",
        job=_GAINS,
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class TraceOptions(Options):
    """How the commands and the studies prepare channels. In Python these are calls of their own."""

    slots: int | None = option(
        None, SLOTS, "Slots to run: by default the trace's, or 200 if it is static.", job="Run"
    )
    min_rates: FilePath | None = option(
        None,
        FILE,
        "A table of user and min_rate, which overrides `min_rate`.",
        job="Minimums",
        in_studies=False,
    )
    fading_speed_m_s: float | None = option(
        None,
        SPEED,
        "Add Rayleigh fading to a static channel; inf makes the slots independent.",
        job="Run",
    )
