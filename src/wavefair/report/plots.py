"""Charts of a result. Each draws on `ax`, or on a new pyplot figure, and returns the axes."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from wavefair.cells.results.result import CellResult
from wavefair.core.errors import InputError, check_count
from wavefair.core.types import Floats, Ints
from wavefair.links.results.result import LinkResult
from wavefair.report.standings import Result, carried_of, standings_of
from wavefair.report.style import (
    FAINT,
    INK,
    RULE,
    SERIES,
    SERVED,
    SHORT,
    LegendEntry,
    add_legend,
    axes,
    label,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.image import AxesImage

# What stays legible on a page, and keeps its size the same for any network.
CHART_ROWS = 40
CHART_SLOTS = 200
_MOST_POINTS = 2_000
_NAMED_BARS = 24
_NAMED_LINES = 5
_FAINT_LINES = 60
_WAIT_BINS = 100


def plot_slots(
    result: Result,
    *,
    ax: "Axes | None" = None,
    rows: ArrayLike | None = None,
    first_slot: int = 0,
    slots: int = CHART_SLOTS,
) -> "Axes":
    """Chart who transmits in which slot: by channel for links, by power for users.

    Parameters
    ----------
    rows
        Indices of the links or users to show. By default the 40 that are worst off.
    first_slot, slots
        The stretch to show. For an allocation, it is counted from the end of the warm-up.
    """
    standings = standings_of(result)
    count = len(standings.short)
    if rows is None:
        rows = standings.worst_first[:CHART_ROWS] if count > CHART_ROWS else np.arange(count)
    shown = np.atleast_1d(rows)
    if shown.dtype.kind not in "iu" or not shown.size or shown.min() < 0 or shown.max() >= count:
        raise InputError(f"rows must be indices of {standings.noun}s, from 0 to {count - 1}.")
    total = result.scored_slots if isinstance(result, CellResult) else result.transmissions.slots
    first = check_count("first_slot", first_slot, least=0, most=total - 1)
    window = range(first, min(total, first + check_count("slots", slots)))

    ax = axes(ax)
    if isinstance(result, CellResult):
        _chart_powers(result, shown, window, ax)
    else:
        _chart_channels(result, shown, window, ax)
    names = [label(standings.name(row)) for row in shown.tolist()]
    ax.set_yticks(range(len(shown)), names, fontsize=8, parse_math=False)
    for text, is_short in zip(ax.get_yticklabels(), standings.short[shown], strict=True):
        text.set_color(SHORT if is_short else INK)
    ax.tick_params(axis="y", length=0)
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    ax.set_xlabel(f"slot ({len(window):,} of {total:,} shown)" if len(window) < total else "slot")
    if len(shown) < count:
        ax.set_ylabel(f"{len(shown)} of {count:,} {standings.noun}s")
    return ax


def plot_achieved(result: Result, *, ax: "Axes | None" = None) -> "Axes":
    """Plot what each link or user achieved against what it required."""
    standings = standings_of(result)
    ax = axes(ax)
    order = np.lexsort((standings.achieved, standings.required))
    count = len(order)
    picks = np.linspace(0, count - 1, _MOST_POINTS).astype(int)
    if count <= _MOST_POINTS:
        picks = np.arange(count)
    edges = np.append(picks, count) - 0.5
    achieved = standings.achieved[order]
    required = standings.required[order]
    bars = ax.stairs(achieved[picks], edges, fill=True, color=SERVED, alpha=0.55)
    line = ax.stairs(required[picks], edges, baseline=None, color=INK, linewidth=1.5)
    entries: list[LegendEntry] = [(bars, "achieved"), (line, "required")]
    short = np.flatnonzero(standings.short[order])
    if short.size:
        marked = short[:: 1 + len(short) // _MOST_POINTS]
        (dots,) = ax.plot(marked, achieved[marked], "o", color=SHORT, ms=4, mew=0, clip_on=False)
        entries.append((dots, f"short ({len(short):,})"))
    add_legend(ax, entries)
    if count <= _NAMED_BARS:
        names = [label(standings.name(each)) for each in order.tolist()]
        ax.set_xticks(picks, names, rotation=35, ha="right", fontsize=8, parse_math=False)
        ax.vlines(edges, 0, np.append(achieved, 0), color="white")
    else:
        ax.set_xlabel(f"{count:,} {standings.noun}s, sorted by minimum and then by what they got")
    ax.set(ylabel=standings.quantity, xlim=(-0.5, count - 0.5), ylim=(0, None))
    return ax


def plot_multipliers(result: Result, *, ax: "Axes | None" = None) -> "Axes":
    """Plot the multipliers over time, naming the largest. One rises while its owner is behind."""
    standings = standings_of(result)
    if result.multiplier_history is None:
        raise InputError("A planned frame has no multipliers over time. See plot_waits.")
    ax = axes(ax)
    slots, owners, values = result.multiplier_history
    by_peak = np.argsort(-values.max(axis=0), kind="stable")
    largest = [column for column in by_peak[:_NAMED_LINES] if values[:, column].any()]
    others = by_peak[len(largest) :]
    others = others[:: 1 + len(others) // _FAINT_LINES]
    faint = ax.plot(slots, values[:, others], color=FAINT, linewidth=0.5, alpha=0.6)
    entries: list[LegendEntry] = []
    for column, color in zip(largest, SERIES, strict=False):
        (line,) = ax.plot(slots, values[:, column], color=color, linewidth=1.2)
        entries.append((line, label(standings.name(int(owners[column])))))
    if faint:
        entries.append((faint[0], f"other {standings.noun}s"))
    add_legend(ax, entries, loc="upper left", bbox_to_anchor=(1, 1))
    ax.set(xlabel="slot", ylabel="multiplier", ylim=(0, None))
    ax.margins(x=0)
    return ax


def plot_waits(result: Result, *, ax: "Axes | None" = None) -> "Axes":
    """Plot how many links or users have each longest wait between two successes."""
    noun = standings_of(result).noun
    ax = axes(ax)
    is_finite = np.isfinite(result.longest_wait)
    waits = result.longest_wait[is_finite]
    longest = waits.max(initial=0)
    bin_width = 1 + longest // _WAIT_BINS
    edges = np.arange(0, longest + 1 + bin_width, bin_width) - 0.5
    ax.stairs(np.histogram(waits, edges)[0], edges, fill=True, color=SERVED, alpha=0.55)
    ax.locator_params(integer=True, min_n_ticks=1)
    if result.max_wait is not None:
        add_legend(ax, [(ax.axvline(result.max_wait + 0.5, color=SHORT), "longest allowed")])
    xlabel = "longest wait [slots]"
    if not is_finite.all():
        xlabel += f"; {(~is_finite).sum():,} never served"
    ax.set(xlabel=xlabel, ylabel=f"{noun}s")
    return ax


def plot_delays(
    result: LinkResult, *, ax: "Axes | None" = None, slot_ms: float | None = None
) -> "Axes":
    """Plot each flow's mean and 99th-percentile delay against its deadline."""
    carried = carried_of(result)
    ax = axes(ax)
    unit = slot_ms or 1
    delivery = carried.delivery
    deadline = carried.traffic.table.deadline
    order = np.argsort(delivery.p99_delay, kind="stable")[: np.count_nonzero(delivery.delivered)]
    order = order[:: max(1, math.ceil(len(order) / _MOST_POINTS))]
    edges = np.arange(len(order) + 1) - 0.5
    p99 = unit * delivery.p99_delay[order]
    entries: list[LegendEntry] = [
        (ax.stairs(p99, edges, fill=True, color=SERVED, alpha=0.35), "99% of packets"),
        (ax.stairs(unit * delivery.mean_delay[order], edges, fill=True, color=SERVED), "mean"),
    ]
    if np.isfinite(deadline[order]).any():
        limits = np.where(np.isfinite(deadline), unit * deadline, np.nan)[order]
        line = ax.stairs(limits, edges, baseline=None, color=INK, linewidth=1.5)
        entries.append((line, "deadline"))
    failing = np.flatnonzero(carried.is_failing[order])
    if failing.size:
        (dots,) = ax.plot(failing, p99[failing], "o", color=SHORT, ms=4, mew=0)
        entries.append((dots, "falls short"))
    add_legend(ax, entries)
    ax.locator_params(axis="x", integer=True)
    ax.margins(x=0)
    ax.set(
        xlabel="flows, sorted by delay",
        ylabel=f"delay [{'ms' if slot_ms else 'slots'}]",
        ylim=(0, None),
    )
    return ax


def _chart_channels(result: LinkResult, links: Ints, window: range, ax: "Axes") -> None:
    from matplotlib.colors import to_rgb
    from matplotlib.patches import Patch

    sent = result.transmissions
    channels = result.interference.channels
    row_of = np.full(result.network.num_links, -1)
    row_of[links] = np.arange(len(links))
    start, stop = sent.slot_starts()[[window.start, window.stop]]
    entries = start + np.flatnonzero(row_of[sent.link[start:stop]] >= 0)
    colors = SERIES[:channels] if channels <= len(SERIES) else (SERVED,)
    failed = ~result.score.succeeded[entries]
    code = np.where(failed, len(colors), sent.channel[entries] % len(colors))
    palette = np.array([to_rgb(color) for color in (*colors, SHORT)])
    image = np.ones((len(links), len(window), 3))
    image[row_of[sent.link[entries]], sent.slot[entries] - window.start] = palette[code]
    _show_grid(ax, image, window.start)
    names = [f"channel {n}" for n in range(channels)] if len(colors) > 1 else ["transmits"]
    keys = list(zip(colors, names, strict=True))
    if failed.any():
        keys.append((SHORT, "failed"))
    add_legend(ax, [(Patch(color=color), name) for color, name in keys])


def _chart_powers(result: CellResult, users: Ints, window: range, ax: "Axes") -> None:
    slots = slice(result.warmup + window.start, result.warmup + window.stop)
    share = (result.power_w[slots] / result.channels.p_max_w).reshape(len(window), -1)
    served = result.user[slots].reshape(share.shape)
    grid = np.array([(share * (served == user)).sum(axis=1) for user in users])
    grid[grid == 0] = np.nan
    image = _show_grid(ax, grid, slots.start)
    image.set(cmap="viridis_r", clim=(0, 1))
    ax.figure.colorbar(image, ax=ax, label="share of full power", pad=0.02, aspect=35)


def _show_grid(ax: "Axes", grid: Floats, first_slot: int) -> "AxesImage":
    rows, slots = grid.shape[:2]
    left = first_slot - 0.5
    right = left + slots
    extent = (left, right, rows - 0.5, -0.5)
    ax.hlines(np.arange(1, rows) - 0.5, left, right, color=RULE, linewidth=0.6)
    return ax.imshow(grid, aspect="auto", interpolation="none", extent=extent)
