"""K7 connectivity traces: delivery and RSSI for each sender, receiver, channel and time."""

import re

import numpy as np

from wavefair.core.limits import check_limit
from wavefair.core.words import counted
from wavefair.formats.networks.listing import Listing, pair_keys
from wavefair.formats.networks.values import mean_signals, ratios
from wavefair.formats.notes import note, use
from wavefair.formats.tables.reader import below_header, read_table
from wavefair.formats.tables.records import member, parse_json
from wavefair.formats.tables.roles import fitting
from wavefair.formats.tables.table import Table

MAX_MEASURED_CHANNELS = 256

DESCRIPTION = re.compile(r"\s*(\{[^\r\n]*\})[\s,;]*[\r\n]\s*[^\s{\[]")
"""The line of JSON that opens a trace, and the start of the table below it."""

_ROLES = "source", "target", "channel", "rssi", "pdr"


def read_k7(text: str) -> Listing:
    channels = None
    if opening := DESCRIPTION.match(text):
        channels = member(parse_json(opening[1]), "channels")
        text = text.replace(opening[1], "", 1)
    rows = below_header(read_table(text, *_ROLES), *_ROLES)
    return summarise(rows, len(channels) if isinstance(channels, list) else 1)


def is_trace(rows: Table) -> bool:
    return rows.named("mean_rssi") is not None and all(fitting(rows.header, r) for r in _ROLES)


def summarise(rows: Table, num_channels: int = 1) -> Listing:
    """Make one record for each ordered pair, with its `pdr` and `mean_rssi`.

    `pdr` is the mean over channels of each channel's mean. A row without a channel stands for
    those that have none of their own, and otherwise an unheard channel counts as 0.
    """
    listing = Listing(is_survey=True)
    use("datetime", "tx_count", "transaction_id")  # every trace has them
    if not (is_pair := rows.cells("source", "target").all(axis=1)).all():
        note(f"Dropped {counted((~is_pair).sum(), 'row')} without src or dst.")
    listing.add_links(rows := rows.take(is_pair))
    if not len(rows):
        return listing
    size, delivered = len(listing.nodes), ratios(rows, "pdr")
    rows.require(np.isfinite(delivered), "pdr", "give a ratio from 0 to 1")
    listing.signals = signals = mean_signals(rows, listing.ends, size)

    names, channel = rows.distinct("channel")
    channel += "" not in names  # 0 is then the empty one
    num_channels = max(num_channels, channel.max(), 1)
    check_limit("channels", num_channels, MAX_MEASURED_CHANNELS, "Keep those that you hop over.")
    keys, pair = np.unique(pair_keys(listing.ends, size), return_inverse=True)
    sums, counts = np.zeros((2, len(keys), 1 + num_channels))
    np.add.at(sums, (pair, channel[:, 0]), delivered)
    np.add.at(counts, (pair, channel[:, 0]), 1)
    means = sums / np.maximum(counts, 1)
    by_channel = np.where(counts, means, means[:, :1])[:, 1:]
    listing.delivery = np.stack([by_channel.round(12), 0 * by_channel], axis=1)
    rssi_dbm = np.full(len(keys), np.nan)
    if signals:
        rssi_dbm[np.searchsorted(keys, pair_keys(np.column_stack(signals[:2]), size))] = signals[2]

    listing.ends = np.column_stack(np.divmod(keys, size))
    columns = *np.array(listing.nodes)[listing.ends.T], by_channel.mean(axis=1).round(12), rssi_dbm
    texts = zip(*(map(str, each.tolist()) for each in columns), strict=True)
    listing.links = Table.of(texts, "pair", ("src", "dst", "pdr", "mean_rssi"))
    sizes = counted(len(rows), "row"), counted(num_channels, "channel")
    note(f"Averaged {' on '.join(sizes)} into {counted(len(keys), 'ordered pair')}.")
    return listing
