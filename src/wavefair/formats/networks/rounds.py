"""Timed readings as a history: rounds, in each of which every pair is measured once."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from wavefair.core.limits import check_limit
from wavefair.core.types import Floats, Ints
from wavefair.formats.networks.listing import Listing
from wavefair.formats.tables.table import Table
from wavefair.links.model.history import Deafness, Rounds

MAX_HISTORY_VALUES = 100_000_000

_DOTTED_TIME = re.compile(r"_(\d\d)\.(\d\d)\.(\d\d)")  # as the first K7 traces have it
_ECHO = 0.1  # of the usual time between a pair's rows


class Readings(NamedTuple):
    """(num_rows,) each. `channel` counts from 1, and is 0 in a row for every channel."""

    time_s: Floats
    pair: Ints
    channel: Ints
    delivery: Floats


def seconds_of(text: str) -> float:
    """Return an ISO 8601 time or a count of seconds as a number, or else NaN."""
    with suppress(ValueError):
        return float(text)
    with suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(_DOTTED_TIME.sub(r"T\1:\2:\3", text))
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    return np.nan


def seconds_in(rows: Table) -> Floats:
    """Return each row's time. Rows without any are one round."""
    if not rows.is_filled("time").any():
        return np.zeros(len(rows))
    texts, places = rows.distinct("time")
    time_s = np.array(list(map(seconds_of, texts)))[places[:, 0]]
    remedy = "write it as 2018-01-11T16:32:22 or in seconds. To take all rows as one round, pass "
    rows.require(np.isfinite(time_s), "time", f"{remedy}`column='ignore={rows.name('time')}'`")
    return time_s


def history_of(
    readings: Readings, listing: Listing, num_channels: int, stop_s: float
) -> tuple[Rounds, Floats]:
    """Return the rounds, and the (num_pairs, num_rounds, num_channels) ratios in them.

    A pair without a row in a round was not heard. The last round lasts until `stop_s`.
    """
    start_s = _round_starts(_by_channel(readings, num_channels))
    shape = len(listing.ends), len(start_s), 1 + num_channels
    check_limit(
        "pairs times rounds times channels",
        np.prod(shape, dtype=float),
        MAX_HISTORY_VALUES,
        "Keep a shorter stretch of the trace.",
    )
    in_round = np.searchsorted(start_s, readings.time_s, side="right") - 1
    place = np.ravel_multi_index((readings.pair, in_round, readings.channel), shape)
    counts = np.bincount(place, minlength=np.prod(shape)).reshape(shape)
    means = np.bincount(place, readings.delivery, counts.size).reshape(shape) / counts.clip(1)
    ratios = np.where(counts, means, means[:, :, :1])[:, :, 1:].round(12)
    _hold_where_cut_short(readings, listing, in_round, start_s, ratios)

    duration_s = np.diff(start_s, append=stop_s)
    if not duration_s[-1] > 0:
        duration_s[-1] = np.median(duration_s[:-1]) if len(start_s) > 1 else 1
    return Rounds(duration_s, _deaf_nodes(readings, listing, start_s, ratios)), ratios


def _by_channel(readings: Readings, num_channels: int) -> Readings:
    """Where both kinds of row occur, repeat those for every channel on each."""
    is_for_all = readings.channel == 0
    if is_for_all.all() or not is_for_all.any():
        return readings
    row = np.repeat(np.arange(len(is_for_all)), np.where(is_for_all, num_channels, 1))
    channel = readings.channel[row]
    channel[is_for_all[row]] = np.tile(1 + np.arange(num_channels), is_for_all.sum())
    return Readings(readings.time_s[row], readings.pair[row], channel, readings.delivery[row])


def _round_starts(readings: Readings) -> Floats:
    """A round ends where a pair is measured on a channel for the second time.

    A row that only echoes the one just before it ends none.
    """
    order = np.lexsort((readings.time_s, readings.channel, readings.pair))
    time_s = readings.time_s[order]
    is_again = (np.diff(readings.pair[order]) == 0) & (np.diff(readings.channel[order]) == 0)
    gap_s = np.diff(time_s)
    is_again &= gap_s > 0
    if is_again.any():
        is_soon = gap_s < _ECHO * np.median(gap_s[is_again])
        is_again &= ~(is_soon & (np.diff(readings.delivery[order]) == 0))
    before_s = time_s[:-1][is_again]
    again_s = time_s[1:][is_again]
    by_time = np.argsort(before_s)
    before_s = before_s[by_time]
    first_again_s = np.minimum.accumulate(again_s[by_time][::-1])[::-1]
    starts = [time_s.min()]
    while (place := np.searchsorted(before_s, starts[-1])) < len(before_s):
        starts.append(first_again_s[place])
    return np.array(starts)


def _hold_where_cut_short(
    readings: Readings, listing: Listing, in_round: Ints, start_s: Floats, ratios: Floats
) -> None:
    """Where the trace ends before a sender's turn on a channel, its last rows still hold."""
    if len(start_s) < 2:
        return
    was = in_round == len(start_s) - 2
    sender = listing.ends[:, 0]
    turn_s = np.full((len(listing.nodes), 1 + ratios.shape[2]), -np.inf)
    np.maximum.at(
        turn_s,
        (sender[readings.pair[was]], readings.channel[was]),
        readings.time_s[was] - start_s[-2],
    )
    turn_s = np.maximum(turn_s[:, 1:], turn_s[:, :1])
    is_unmeasured = (start_s[-1] + turn_s > readings.time_s.max())[sender]
    is_last = in_round == len(start_s) - 1
    has_row = np.zeros((len(sender), 1 + ratios.shape[2]), bool)
    has_row[readings.pair[is_last], readings.channel[is_last]] = True
    is_unmeasured &= ~(has_row[:, 1:] | has_row[:, :1])
    ratios[:, -1][is_unmeasured] = ratios[:, -2][is_unmeasured]


def _deaf_nodes(
    readings: Readings, listing: Listing, start_s: Floats, ratios: Floats
) -> tuple[Deafness, ...]:
    """Return each node's stretches of whole rounds in which it heard nobody."""
    receiver = listing.ends[:, 1]
    hears = np.zeros((len(listing.nodes), len(start_s)), bool)
    np.logical_or.at(hears, receiver, ratios.any(axis=2))
    found = []
    for node in np.flatnonzero(hears.any(axis=1) & ~hears.all(axis=1)).tolist():
        own_s = readings.time_s[receiver[readings.pair] == node]
        edges = np.flatnonzero(np.diff(~hears[node], prepend=False, append=False))
        for first, end in edges.reshape(-1, 2).tolist():
            # From its last row: one that says 0 as the round starts, or else one that it heard.
            from_s = own_s[own_s <= start_s[first]].max(initial=start_s[0])
            until_s = None if end == len(start_s) else float(start_s[end] - start_s[0])
            found.append(Deafness(listing.nodes[node], float(from_s - start_s[0]), until_s))
    return tuple(sorted(found, key=lambda each: each.from_s))
