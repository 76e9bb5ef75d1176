"""The options that every command on link networks shares, in groups for `with_option_groups`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Option

from wavefair.cli.options import ColumnChoices
from wavefair.cli.output import tell

if TYPE_CHECKING:
    from wavefair.links.model.network import Network
    from wavefair.links.radio.interference import RadioOptions

MinShare = Annotated[
    float | None,
    Option(
        metavar="X",
        help="Share of slots in which each link must succeed; 0 is pure throughput. "
        "By default at least one slot, or none with traffic.",
    ),
]


def given(group: Any) -> dict[str, Any]:
    """Return the options that the user set, so that defaults live in the library alone."""
    return {name: value for name, value in vars(group).items() if value is not None}


@dataclass(frozen=True)
class Reading:
    """The keywords of `read_network`."""

    where: Annotated[
        list[str] | None,
        Option(
            metavar="CONDITION",
            help="Keep only links such as status=active,60GHz or 'pdr>=0.5'. May be repeated.",
        ),
    ] = None
    weight: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The attribute with each link's rate; `quality` for delivery, ETX or tq; "
            "or `none`. By default `weight`, if there is one.",
        ),
    ] = None
    directed: Annotated[
        bool, Option("--directed", help="A-B and B-A are two links, and the source sends.")
    ] = False
    both_ways: Annotated[
        bool, Option("--both-ways", help="Make two directed links of each link.")
    ] = False
    radius_m: Annotated[
        float | None,
        Option(metavar="R", help="For a table of positions: link nodes at most R metres apart."),
    ] = None
    nodes: Annotated[
        Path | None, Option(metavar="FILE", help="A table of the nodes' positions or attributes.")
    ] = None
    format: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The network's format, if its name and content do not tell: table, edgelist, k7, "
            "json, graphml, gml, metis, dimacs, matrix-market or scipy.",
        ),
    ] = None
    column: ColumnChoices = None

    def read(self, path: Path) -> "Network":
        """Read a network, and tell the user what was merged or dropped."""
        from wavefair.formats.networks.network import read_network

        network = read_network(path, **given(self))
        for note in network.notes:
            tell(f"{path.name}: {note}")
        return network


@dataclass(frozen=True)
class Radio:
    """The keywords of `build_interference`."""

    interference: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="shared-node, two-hop, range or measured. "
            "By default measured if the file holds RSSI, else shared-node.",
        ),
    ] = None
    channels: Annotated[
        int | None, Option(metavar="N", help="Orthogonal channels; by default 1.")
    ] = None
    radios: Annotated[
        int | None, Option(metavar="N", help="Radios or sectors at each node; by default 1.")
    ] = None
    interference_range_m: Annotated[
        float | None, Option(metavar="R", help="For range: how far a sender disturbs a receiver.")
    ] = None
    sinr_db: Annotated[
        float | None,
        Option(metavar="X", help="For measured: the ratio to clear; by default 3 dB."),
    ] = None
    noise_dbm: Annotated[
        float | None, Option(metavar="X", help="For measured: the noise; by default -100 dBm.")
    ] = None

    def keywords(self) -> "RadioOptions":
        return cast("RadioOptions", given(self))


@dataclass(frozen=True)
class TrafficOptions:
    """The keywords of `load_flows`."""

    flows: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of source, target and demand; * is any gateway."),
    ] = None
    gateway: Annotated[
        list[str] | None, Option(metavar="NODE", help="A way out of the mesh. May be repeated.")
    ] = None
    demand: Annotated[
        float | None,
        Option(
            metavar="X",
            help="What each node sends to the gateways, in the unit of the weights: "
            "with whole weights, packets per slot.",
        ),
    ] = None
    downlink: Annotated[
        float | None, Option(metavar="X", help="What each node receives from the gateways.")
    ] = None
    demands: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of id, and demand, downlink or gateway (1 or 0)."),
    ] = None
    deadline: Annotated[
        int | None, Option(metavar="N", help="Slots within which packets must arrive.")
    ] = None
    reliability: Annotated[
        float | None, Option(metavar="X", help="The part of them that must; by default 0.99.")
    ] = None
    pattern: Annotated[
        str | None, Option(metavar="NAME", help="Arrivals: even (default), poisson or bursty.")
    ] = None
    arrivals: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of slot, flow and packets, in place of drawn ones."),
    ] = None
    queue: Annotated[
        int | None, Option(metavar="N", help="Packets that a node can hold; for TSCH 16.")
    ] = None
    tries: Annotated[
        int | None, Option(metavar="N", help="Tries on a link before a drop; for TSCH 8.")
    ] = None


@dataclass(frozen=True)
class TschOptions:
    tsch: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="Write each node's TSCH cells as .json, or as .c for Contiki-NG. "
            "Slot 0 is kept for the shared cell. May be repeated.",
        ),
    ] = None
    hopping_length: Annotated[
        int | None,
        Option(metavar="N", help="For TSCH: channels in the hopping sequence; by default 4."),
    ] = None
    max_cells: Annotated[
        int | None,
        Option(metavar="N", help="For TSCH: cells that a node can hold; by default 32."),
    ] = None
