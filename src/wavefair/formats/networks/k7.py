"""K7 connectivity traces: delivery and RSSI for each sender, receiver, channel and time."""

import re

import numpy as np

from wavefair.core.limits import check_limit
from wavefair.core.types import Floats, Ints
from wavefair.core.words import counted
from wavefair.formats.networks.listing import Listing, pair_keys, some
from wavefair.formats.networks.rounds import Readings, history_of, seconds_in, seconds_of
from wavefair.formats.networks.values import mean_signals, ratios
from wavefair.formats.notes import note, use
from wavefair.formats.tables.reader import below_header, read_table
from wavefair.formats.tables.records import Json, member, parse_json
from wavefair.formats.tables.roles import fitting
from wavefair.formats.tables.table import Table

MAX_MEASURED_CHANNELS = 256

DESCRIPTION = re.compile(r"\s*(\{[^\r\n]*\})[\s,;]*[\r\n]\s*[^\s{\[]")
"""The line of JSON that opens a trace, and the start of the table below it."""

_ROLES = "source", "target", "channel", "rssi", "pdr"
_CHANNEL_NUMBERS = 2**16  # far past those of any radio
_EVERY_CHANNEL = {"", "-1", "-1.0"}


def read_k7(text: str) -> Listing:
    description = None
    opening = DESCRIPTION.match(text)
    if opening:
        description = parse_json(opening[1])
        text = text.replace(opening[1], "", 1)
    return summarise(below_header(read_table(text, *_ROLES), *_ROLES), description)


def is_trace(rows: Table) -> bool:
    return rows.named("mean_rssi") is not None and all(fitting(rows.header, r) for r in _ROLES)


def summarise(rows: Table, description: Json = None) -> Listing:
    """Make one record for each ordered pair, with its history, mean `pdr` and `mean_rssi`."""
    listing = Listing(is_survey=True)
    use("tx_count", "transaction_id")  # every trace has them
    is_pair = rows.cells("source", "target").all(axis=1)
    if not is_pair.all():
        note(f"Dropped {counted((~is_pair).sum(), 'row')} without src or dst.")
    rows = rows.take(is_pair)
    listing.add_links(rows)
    if not len(rows):
        return listing
    size = len(listing.nodes)
    delivered = ratios(rows, "pdr")
    rows.require(np.isfinite(delivered), "pdr", "give a ratio from 0 to 1")
    listing.signals = mean_signals(rows, listing.ends, size)

    listing.hopping_sequence, channel = _channels(rows, member(description, "channels"))
    num_channels = max(len(listing.hopping_sequence), 1)
    check_limit("channels", num_channels, MAX_MEASURED_CHANNELS, "Keep those that you hop over.")
    keys, pair = np.unique(pair_keys(listing.ends, size), return_inverse=True)
    listing.ends = np.column_stack(np.divmod(keys, size))
    readings = Readings(seconds_in(rows), pair, channel, delivered)
    stop_s = seconds_of(str(member(description, "stop_date")))
    rounds, by_round = history_of(readings, listing, num_channels, stop_s)
    along = by_round.reshape(len(keys), -1)
    listing.links = _pair_table(listing, by_round.mean(axis=2) @ rounds.parts, keys)
    listing.delivery = np.stack([along, np.nan_to_num(listing.opposite(along))], axis=1)
    listing.loses_acks = np.ones(len(keys), bool)
    listing.rounds = rounds if len(rounds.parts) > 1 else None
    note(
        f"Read {counted(len(rows), 'row')} as {counted(len(rounds.parts), 'round')} of "
        f"{counted(len(keys), 'ordered pair')} on {counted(num_channels, 'channel')}."
    )
    if rounds.deaf:
        note(f"Some nodes hear nothing: {some([each.description for each in rounds.deaf])}.")
    return listing


def _channels(rows: Table, listed: Json) -> tuple[tuple[int, ...], Ints]:
    """Return the channels, lowest first, and each row's place from 1; 0 if it is for them all.

    A channel that the description lists and no row has was not heard.
    """
    is_own = ~rows.matches("channel", _EVERY_CHANNEL)
    own = rows.take(is_own).counts("channel", _CHANNEL_NUMBERS)
    names = map(str, listed if isinstance(listed, list) else ())
    stated = [int(name) for name in names if name.isdecimal() and len(name) < 5]
    if len(own) and not np.isin(own, stated).any():  # the rows count them in another way
        stated = list(range(own.min(), own.min() + len(stated)))
    sequence = np.union1d(own, np.array(stated, int))
    place = np.zeros(len(rows), int)
    place[is_own] = 1 + np.searchsorted(sequence, own)
    return tuple(sequence.tolist()), place


def _pair_table(listing: Listing, delivery: Floats, keys: Ints) -> Table:
    rssi_dbm = np.full(len(keys), np.nan)
    signals = listing.signals
    if signals:
        heard = pair_keys(np.column_stack([signals.sender, signals.receiver]), len(listing.nodes))
        rssi_dbm[np.searchsorted(keys, heard)] = signals.rssi_dbm
    columns = *np.array(listing.nodes)[listing.ends.T], delivery.round(12), rssi_dbm
    texts = zip(*(map(str, each.tolist()) for each in columns), strict=True)
    return Table.of(texts, "pair", ("src", "dst", "pdr", "mean_rssi"))
