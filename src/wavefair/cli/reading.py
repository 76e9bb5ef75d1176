"""Read a command's network or channels, and tell what was merged, dropped or assumed."""

from pathlib import Path
from typing import TYPE_CHECKING

from wavefair.cli.output import tell
from wavefair.core.errors import InputError
from wavefair.formats.options import ColumnOptions, ReadChannelsOptions, ReadNetworkOptions

if TYPE_CHECKING:
    from wavefair.cells.model.channels import Channels
    from wavefair.links.model.network import Network


def load_network(path: Path, reading: ReadNetworkOptions) -> "Network":
    from wavefair.formats.networks.network import read_network

    network = read_network(path, **reading.given())
    for note in network.notes:
        tell(f"{path.name}: {note}")
    return network


def load_channels(path: Path, reading: ReadChannelsOptions) -> "Channels":
    from wavefair.formats.channels.channels import read_channels

    channels = read_channels(path, **reading.given())
    for note in channels.notes:
        tell(note)
    return channels


def refuse_without_file(reading: ColumnOptions) -> None:
    """Refuse options for reading. A choice of column may be meant for another file."""
    for name in reading.given():
        if name != "column":
            raise InputError(f"Options for reading, such as `{name}`, need their file. Name one.")
