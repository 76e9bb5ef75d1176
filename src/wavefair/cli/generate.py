"""`wavefair generate`."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wavefair.cli.destinations import check_outputs
from wavefair.cli.groups import with_option_groups
from wavefair.cli.link_options import given
from wavefair.cli.options import AsJson, Seed
from wavefair.cli.output import show, show_json
from wavefair.core.errors import InputError, check_choice


@dataclass(frozen=True)
class CellSizes:
    """The keywords of `generate_channels`."""

    aps: Annotated[int | None, Option(metavar="N", help="For cells; by default 8.")] = None
    users: Annotated[int | None, Option(metavar="N", help="For cells; by default 40.")] = None
    slots: Annotated[int | None, Option(metavar="N", help="For cells; by default 200.")] = None
    subbands: Annotated[
        int | None, Option(metavar="N", help="For cells: each fades on its own.")
    ] = None
    side_m: Annotated[
        float | None,
        Option(metavar="M", help="For cells: the area's side; by default it grows with the APs."),
    ] = None
    speed_m_s: Annotated[
        float | None,
        Option(metavar="V", help="For cells: fading speed; by default 1, and inf is independent."),
    ] = None


@with_option_groups
def generate(
    family: Annotated[
        str,
        Argument(
            metavar="FAMILY",
            help="paper, geometric, erdos-renyi, barabasi-albert, ring, grid, star, tree or "
            "complete for links; cells for channel gains.",
        ),
    ] = "paper",
    *,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="For links .csv, or .json with positions; by default CSV on standard output. "
            "For cells .npz.",
        ),
    ] = None,
    links: Annotated[
        int | None, Option(metavar="N", help="About how many; by default 500.")
    ] = None,
    cells: CellSizes,
    static: Annotated[bool, Option("--static", help="For cells: no fading.")] = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Draw a network of links, or the channels of APs and users."""
    from wavefair.links.model.generator import FAMILIES

    is_cells = check_choice("family", family, [*FAMILIES, "cells"]) == "cells"
    if (links is not None) if is_cells else (given(cells) or static):
        raise InputError("--links is for link families; the other sizes are for `generate cells`.")
    if out is None and (is_cells or as_json):
        raise InputError("Name the file to write with --out.")
    check_outputs([(out, "channels" if is_cells else "a network")])
    if out is not None and is_cells:
        sizes = _write_cells(out, cells, static, seed)
    else:
        sizes = _write_links(out, family, links, seed)
    if as_json:
        show_json({"file": str(out), "family": family, "seed": seed, **sizes})
    elif out:
        show(f"Wrote {out}: {', '.join(f'{size:,} {name}' for name, size in sizes.items())}.")


def _write_links(out: Path | None, family: str, links: int | None, seed: int) -> dict[str, int]:
    from wavefair.formats.networks.own_files import network_csv, write_network
    from wavefair.links.model.generator import generate_network

    network = generate_network(family, seed=seed, **({} if links is None else {"links": links}))
    if out is None:
        sys.stdout.writelines(network_csv(network))
    else:
        write_network(network, out)
    return {"links": network.num_links, "nodes": network.num_nodes}


def _write_cells(out: Path, cells: CellSizes, static: bool, seed: int) -> dict[str, int]:
    from wavefair.cells.model.generator import generate_channels
    from wavefair.formats.channels.channels import write_channels

    options = given(cells)
    if static and options.setdefault("speed_m_s", None) is not None:
        raise InputError("--static has no fading. Leave out --speed-m-s.")
    channels = generate_channels(seed=seed, **options)
    write_channels(channels, out)
    return {"aps": channels.num_aps, "users": channels.num_users, "slots": channels.num_slots}
