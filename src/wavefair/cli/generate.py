"""`wavefair generate`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from wavefair.cells.model.options import GenerateChannelsOptions
from wavefair.cli.destinations import check_outputs
from wavefair.cli.groups import with_option_groups
from wavefair.cli.options import AsJson, output
from wavefair.cli.output import show, show_json
from wavefair.core.errors import InputError, check_choice
from wavefair.links.model.options import GenerateNetworkOptions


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
    links: GenerateNetworkOptions,
    cells: GenerateChannelsOptions,
    out: Annotated[
        Path | None,
        output(
            "For links .csv, or .json with positions; by default CSV on standard output. "
            "For cells .npz."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Draw a network of links, or the channels of APs and users."""
    from wavefair.links.model.generator import FAMILIES

    is_cells = check_choice("family", family, [*FAMILIES, "cells"]) == "cells"
    unused = links if is_cells else cells
    if unused.given().keys() - {"seed"}:
        raise InputError("--links is for link families; the other sizes are for `generate cells`.")
    if out is None and (is_cells or as_json):
        raise InputError("Name the file to write with --out.")
    check_outputs([(out, "channels" if is_cells else "a network")])
    if out is not None and is_cells:
        sizes = _write_cells(out, cells)
    else:
        sizes = _write_links(out, family, links)
    if as_json:
        show_json({"file": str(out), "family": family, "seed": links.seed, **sizes})
    elif out:
        show(f"Wrote {out}: {', '.join(f'{size:,} {name}' for name, size in sizes.items())}.")


def _write_links(out: Path | None, family: str, options: GenerateNetworkOptions) -> dict[str, int]:
    from wavefair.formats.networks.own_files import network_csv, write_network
    from wavefair.links.model.generator import generate_network

    network = generate_network(family, **options.given())
    if out is None:
        sys.stdout.writelines(network_csv(network))
    else:
        write_network(network, out)
    return {"links": network.num_links, "nodes": network.num_nodes}


def _write_cells(out: Path, options: GenerateChannelsOptions) -> dict[str, int]:
    from wavefair.cells.model.generator import generate_channels
    from wavefair.formats.channels.channels import write_channels

    channels = generate_channels(**options.given())
    write_channels(channels, out)
    return {"aps": channels.num_aps, "users": channels.num_users, "slots": channels.num_slots}
