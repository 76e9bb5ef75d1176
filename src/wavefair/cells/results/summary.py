"""A cell result in words."""

from collections.abc import Callable, Iterator

import numpy as np

from wavefair.cells.model.channels import Channels
from wavefair.cells.results.figures import GIVEN, CellFigures
from wavefair.cells.results.requirements import Queues
from wavefair.core.types import Ints
from wavefair.core.verdict import Verdict
from wavefair.core.words import as_lines, counted, listed, timed

_NAMED = 5  # users or APs in a list; the tables have them all
_MOST_LOAD_SHOWN = 100.0  # a user that barely hears its AP gives a load of any size


def as_text(
    result: CellFigures, verdict: Verdict, queues: Queues | None, slot_ms: float | None
) -> str:
    channels = result.channels
    facts = sizes(result)
    rates = (
        f"Rates [bit/s/Hz]: mean {result.mean_rate:.3g}, 5th percentile {result.p5_rate:.3g}, "
        f"lowest {result.rates.min():.3g}."
    )
    if result.policy != GIVEN:
        facts += [f"policy {result.policy}", f"seed {result.seed}"]
        rates += _common_rate(result)
    lines = [_opening(result, verdict, queues), f"{', '.join(facts)}."]
    if conditions(result):
        lines.append(f"{'. '.join(conditions(result))}.")
    lines.append(rates)
    if result.setting.arrivals is not None and result.rates.any():
        delay = timed(float(np.nanmedian(result.mean_delay)), slot_ms)
        behind = counted(int(np.count_nonzero(result.backlog)), "user")
        lines.append(f"Mean delay of the median user: {delay}. Data is left for {behind}.")
    if not result.unreachable.all():
        name = channels.describe_user(int(np.argmax(result.longest_wait == result.worst_wait)))
        lines.append(f"Longest wait: {timed(result.worst_wait, slot_ms)}, for {name}.")
    if result.objective is not None:
        lines.append(f"Sum of rates less the cost of slack: {result.objective:.4g}.")
    return as_lines([*lines, *_troubles(result, verdict, queues)])


def sizes(result: CellFigures) -> list[str]:
    channels = result.channels
    parts = [counted(channels.num_aps, "AP"), counted(channels.num_users, "user")]
    if channels.num_subbands > 1:
        parts.append(counted(channels.num_subbands, "subband"))
    return [*parts, counted(result.scored_slots, "scored slot")]


def conditions(result: CellFigures) -> list[str]:
    """Say how the run differs from exact gains and Shannon's rates."""
    reporting = result.setting.reporting
    table = result.setting.rate_model.name
    parts = []
    if not reporting.is_exact:
        parts.append(f"Reports {reporting.describe()}")
    if table:
        parts.append(f"Rate table {table}: {result.lost_part:.1%} of what was sent was lost")
    return parts


def _common_rate(result: CellFigures) -> str:
    if not result.common_rate:
        return " No common rate above 0 looks reachable in these slots."
    return f" A common rate of about {result.common_rate:.2g} looks reachable."


def _opening(result: CellFigures, verdict: Verdict, queues: Queues | None) -> str:
    if verdict.status == "met":
        kept = "every user gets its minimum" if result.min_rate.any() else "no minimum was asked"
        return f"met: {kept}{', and the queues keep up' if queues else ''}."
    if verdict.status == "relaxed":
        return f"relaxed: {verdict.describe()}. Not all that is asked can be met."
    if verdict.reason:
        return (
            f"missed: {verdict.describe()}. Too much is asked, but some got less than they could."
        )
    if any(each.is_failing.any() for each in verdict.failed):
        return f"missed: {verdict.describe()}, with no proof that it had to be so."
    return f"missed: {verdict.describe()}. Run more slots."


def _troubles(result: CellFigures, verdict: Verdict, queues: Queues | None) -> Iterator[str]:
    channels = result.channels
    groups = {
        f"Wait more than {result.max_wait} slots": result.late,
        "Set aside, as too weak for their minimum even alone": result.hopeless,
        "Unreachable, with no signal from their AP": result.unreachable,
    }
    for title, users in groups.items():
        if users.any():
            yield f"{title}: {_named(np.flatnonzero(users), channels.describe_user)}."
    if len(result.overloaded_aps):
        named = _named(result.overloaded_aps, channels.describe_ap)
        yield f"Overloaded even without interference: {named}."
    if queues:
        yield from _queue_troubles(queues, channels)
    if verdict.reason == "too_few_slots":
        yield f"An AP has {result.most_users_in_need} users to serve: add slots."
    worst = np.argsort(-result.slack, kind="stable")[: result.users_short]
    if len(worst) > _NAMED:
        yield f"Furthest short ({_NAMED} of {len(worst):,}):"
    elif len(worst):
        yield "Furthest short:"
    for user in worst[:_NAMED].tolist():
        got = _apart(result.rates[user], result.required[user])
        yield f"  {channels.describe_user(user)}: {got}. {why_short(result, user)}"


def _queue_troubles(queues: Queues, channels: Channels) -> Iterator[str]:
    if len(queues.overloaded_aps):
        named = _named(queues.overloaded_aps, channels.describe_ap)
        yield f"More arrives than can be carried, even without interference: {named}."
    behind = np.flatnonzero(queues.backlog > queues.requirement.asked)
    if len(behind):
        part_left = queues.backlog.sum() / queues.offered.sum()
        longest_first = behind[np.argsort(-queues.backlog[behind], kind="stable")]
        named = _named(longest_first, channels.describe_user)
        yield f"{part_left:.1%} of all that arrived is left. Furthest behind: {named}."


def _apart(rate: float, required: float) -> str:
    """Give as many digits as it takes to show the shortfall."""
    digits = next(count for count in range(3, 18) if f"{rate:.{count}g}" != f"{required:.{count}g}")
    return f"{rate:.{digits}g} of {required:.{digits}g}"


def why_short(result: CellFigures, user: int) -> str:
    ap = int(result.serving_ap[user])
    snr_db = result.signal_db.snr_db[user]
    sinr_db = result.signal_db.sinr_db[user]
    if np.isnan(snr_db):
        return "It does not hear its AP."
    if result.out_of_range[user]:
        return f"At {snr_db:.1f} dB alone, it never reaches the lowest rate of the table."
    crowd = counted(int(np.count_nonzero(result.serving_ap == ap)), "user")
    load = min(result.ap_loads[ap], _MOST_LOAD_SHOWN)
    return (
        f"{result.channels.describe_ap(ap)} has {crowd} and a load of at least "
        f"{load:,.0%}. SINR {sinr_db:.1f} dB with all APs on, {snr_db:.1f} dB alone."
    )


def _named(indices: Ints, describe: Callable[[int], str]) -> str:
    return listed([describe(each) for each in indices[:_NAMED].tolist()], len(indices))
