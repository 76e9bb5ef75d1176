"""The words and figures of a report, as plain text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wavefair.cells.results.result import CellResult
from wavefair.cells.results.summary import conditions, sizes, why_short
from wavefair.core.words import counted, timed
from wavefair.links.results.result import LinkResult
from wavefair.report.standings import Result, standings_of, tight_places

MAX_ROWS = 10  # so that the page keeps its length at any size


class Table(NamedTuple):
    """`total` counts the rows that there are, of which `rows` holds the first."""

    title: str
    header: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]
    total: int


def verdict(result: Result, slot_ms: float | None) -> str:
    sentence = result.summary(slot_ms=slot_ms).partition("\n")[0].removeprefix(f"{result.status}: ")
    return sentence[:1].upper() + sentence[1:]


def setting(result: Result) -> str:
    """Say what was run."""
    if isinstance(result, CellResult):
        made = f"{result.warmup:,} of warm-up", f"policy {result.policy}", f"seed {result.seed}"
        return " · ".join([*sizes(result), *made, *conditions(result)])
    kind = "a repeating frame" if result.policy == "plan" else f"policy {result.policy}"
    return (
        f"{result.network.num_links:,} links · {result.slots:,} slots · {kind} · "
        f"{result.interference.name} interference · "
        f"{counted(result.interference.channels, 'channel')} · seed {result.seed}"
    )


def key_figures(result: Result, slot_ms: float | None) -> dict[str, str]:
    if isinstance(result, CellResult):
        figures = {
            "users short": f"{result.users_short:,}",
            "mean rate [bit/s/Hz]": f"{result.mean_rate:.3g}",
            "5th percentile": f"{result.p5_rate:.3g}",
            "common rate that looks reachable": f"{result.common_rate:.2g}",
            "longest wait": timed(result.worst_wait, slot_ms),
        }
        if result.objective is not None:
            figures["sum rate less cost of slack"] = f"{result.objective:.4g}"
        if result.unreachable.any():
            figures["users unreachable"] = f"{result.unreachable.sum():,}"
        return figures
    figures = {
        "links short": f"{result.links_short:,}",
        "throughput per slot": f"{result.throughput:,.6g}",
    }
    if result.upper_bound is not None:
        figures[f"below the bound of {result.upper_bound:,.6g}"] = f"{result.gap:.2%}"
    wait = result.longest_wait.max()
    return figures | {
        "links active": f"{result.mean_active_links / result.network.num_links:.2%}",
        "collisions": f"{result.collisions:,}",
        "longest wait": timed(wait, slot_ms) if wait < np.inf else "without end",
        "common share, at most": f"{result.diagnosis.max_common_share:.4g}",
    }


def notes(result: Result) -> tuple[str, ...]:
    return result.channels.notes if isinstance(result, CellResult) else result.network.notes


def deaf_nodes(result: Result) -> Table:
    """List the stretches of a measured trace in which a node hears nobody."""
    rounds = None if isinstance(result, CellResult) else result.network.rounds
    deaf = rounds.deaf if rounds else ()
    rows = [(each.description,) for each in deaf[:MAX_ROWS]]
    return Table("Nodes that go deaf in the trace", ("node",), rows, len(deaf))


def bottlenecks(result: Result) -> Table:
    if isinstance(result, CellResult):
        aps = result.overloaded_aps
        users = np.bincount(result.serving_ap + 1)[1:]
        rows = [(result.channels.describe_ap(ap), f"{users[ap]:,}") for ap in aps[:MAX_ROWS]]
        return Table("Overloaded even without interference", ("AP", "users"), rows, len(aps))
    places = tight_places(result)
    if not result.bottlenecks:
        ties = len(result.diagnosis.limits)
        first = [(place.description,) for place in places]
        return Table("What fills up first as a common share grows", ("place",), first, ties)
    rows = [
        (place.description, "" if place.kind == "link" else f"{place.load:.1%}")
        for place in places[:MAX_ROWS]
    ]
    return Table("Bottlenecks", ("place", "time asked for"), rows, len(places))


def shortfalls(result: Result) -> Table:
    standings = standings_of(result)
    total = int(standings.short.sum())
    worst = standings.worst_first[: min(total, MAX_ROWS)]
    if isinstance(result, LinkResult):
        columns = {
            "slots required": result.required,
            "granted": result.granted,
            "achieved": result.successes,
            "longest wait": result.longest_wait,
        }
        cells = [[_count(column[link]) for column in columns.values()] for link in worst]
        header = tuple(columns)
    else:
        rates = {"minimum [bit/s/Hz]": result.required, "rate": result.rates, "slack": result.slack}
        cells = [
            [*(f"{column[user]:.3f}" for column in rates.values()), why_short(result, user)]
            for user in worst.tolist()
        ]
        header = (*rates, "why")
    rows = [(standings.name(each), *row) for each, row in zip(worst.tolist(), cells, strict=True)]
    return Table(f"The {standings.noun}s furthest short", (standings.noun, *header), rows, total)


def _count(value: float) -> str:
    return f"{int(value):,}" if value < np.inf else "never served"
