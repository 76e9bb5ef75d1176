"""K7 connectivity traces: delivery and RSSI for each sender, receiver, channel and time."""

import re

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.limits import check_limit
from wavefair.core.words import counted
from wavefair.formats.networks.listing import SOURCE, TARGET, Listing, pair_keys
from wavefair.formats.networks.quality import RSSI, mean_signals, read_ratios
from wavefair.formats.tables.records import member, parse_json, table_of_columns
from wavefair.formats.tables.table import Table, read_table

MAX_MEASURED_CHANNELS = 256

DESCRIPTION = re.compile(r"\s*(\{[^\r\n]*\})[\s,;]*[\r\n]\s*[^\s{\[]")
"""The line of JSON that opens a trace, and the start of the table below it."""


def read_k7(path: FilePath, text: str) -> Listing:
    channels = None
    if opening := DESCRIPTION.match(text):
        channels = member(parse_json(opening[1]), "channels")
        text = text.replace(opening[1], "", 1)
    rows = read_table(path, known_columns=SOURCE + TARGET, content=text).below_header(
        SOURCE, TARGET
    )
    if rows is None or not is_trace(rows):
        raise InputError("a K7 trace needs the columns src, dst, channel, mean_rssi and pdr.")
    return summarise(rows, len(channels) if isinstance(channels, list) else 0)


def is_trace(rows: Table) -> bool:
    return all(rows.find(name) is not None for name in ("channel", "mean_rssi", "pdr"))


def summarise(rows: Table, num_channels: int = 0) -> Listing:
    """Make one record for each ordered pair, with its `pdr` and `mean_rssi`.

    `pdr` is the mean over channels of each channel's mean, and an unheard channel counts as 0.
    """
    listing = Listing(rows.path, is_survey=True)
    is_pair = (rows.column(rows.index(*SOURCE)) > 0) & (rows.column(rows.index(*TARGET)) > 0)
    if not is_pair.all():
        listing.notes.append(f"Dropped {counted((~is_pair).sum(), 'row')} without src or dst.")
    listing.add_links(rows := rows.take(is_pair))
    if not len(rows):
        return listing
    size, delivered = len(listing.nodes), read_ratios(rows, rows.index("pdr"))
    rows.require(np.isfinite(delivered), rows.index("pdr"), "give a ratio from 0 to 1")
    listing.signals = mean_signals(rows, rows.index(*RSSI), listing.ends, size)

    channels, channel = rows.ids(rows.index("channel"))
    num_channels = max(num_channels, len(channels))
    keys, pair = np.unique(pair_keys(listing.ends, size), return_inverse=True)
    _, cell = np.unique(pair * len(channels) + channel[:, 0], return_inverse=True)
    check_limit("channels", num_channels, MAX_MEASURED_CHANNELS, "Keep those that you hop over.")
    by_channel = np.zeros((len(keys), num_channels))
    np.add.at(by_channel, (pair, channel[:, 0]), delivered / np.bincount(cell)[cell])
    listing.channel_delivery, pdr = by_channel.round(12), by_channel.mean(axis=1)
    rssi_dbm = np.full(len(keys), np.nan)
    if listing.signals is not None:
        heard = pair_keys(np.column_stack(listing.signals[:2]), size)
        rssi_dbm[np.searchsorted(keys, heard)] = listing.signals.rssi_dbm

    listing.ends = np.column_stack(np.divmod(keys, size))
    sources, targets = np.array(listing.nodes, object)[listing.ends.T].tolist()
    columns = {
        "src": sources,
        "dst": targets,
        "pdr": pdr.round(12).tolist(),
        "mean_rssi": rssi_dbm.tolist(),
    }
    listing.links = table_of_columns(rows.path, columns, "pair", len(keys))
    listing.notes.append(
        f"Averaged {counted(len(rows), 'row')} on {counted(num_channels, 'channel')} "
        f"into {counted(len(keys), 'ordered pair')}."
    )
    return listing
