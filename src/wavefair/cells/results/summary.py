"""A cell result in words, and as the `--json` object."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from wavefair.cells.model.channels import Channels
from wavefair.core.types import Floats, Ints
from wavefair.core.words import as_lines, counted, listed, timed

if TYPE_CHECKING:
    from wavefair.cells.results.requirements import Queues
    from wavefair.cells.results.result import CellResult

GIVEN = "given"
"""The policy of an allocation that is only checked, whose reports are not known."""

_NAMED = 5
_MOST_LOAD_SHOWN = 100.0


def as_text(result: "CellResult", slot_ms: float | None) -> str:
    channels, is_run = result.channels, result.policy != GIVEN
    made = [f"policy {result.policy}", f"seed {result.seed}"] * is_run
    lines = [
        _verdict(result),
        f"{', '.join(sizes(result) + made)}.",
        *([f"{'. '.join(conditions(result))}."] if conditions(result) else []),
        f"Rates [bit/s/Hz]: mean {result.mean_rate:.3g}, 5th percentile {result.p5_rate:.3g}, "
        f"lowest {result.rates.min():.3g}.{_common_rate(result) if is_run else ''}",
    ]
    if result.setting.arrivals is not None and result.rates.any():
        delay = timed(float(np.nanmedian(result.mean_delay)), slot_ms)
        behind = counted(int(np.count_nonzero(result.backlog)), "user")
        lines.append(f"Mean delay of the median user: {delay}. Data is left for {behind}.")
    if not result.unreachable.all():
        name = channels.describe_user(int(np.argmax(result.longest_wait == result.worst_wait)))
        lines.append(f"Longest wait: {timed(result.worst_wait, slot_ms)}, for {name}.")
    if result.objective is not None:
        lines.append(f"Sum of rates less the cost of slack: {result.objective:.4g}.")
    return as_lines([*lines, *_troubles(result)])


def sizes(result: "CellResult") -> list[str]:
    channels = result.channels
    bands = [counted(channels.num_subbands, "subband")] * (channels.num_subbands > 1)
    aps, users = counted(channels.num_aps, "AP"), counted(channels.num_users, "user")
    return [aps, users, *bands, counted(result.scored_slots, "scored slot")]


def conditions(result: "CellResult") -> list[str]:
    """Say how the run differs from exact gains and Shannon's rates."""
    reporting, table = result.setting.reporting, result.setting.rate_model.name
    return [
        *[f"Reports {reporting.describe()}"] * (not reporting.is_exact),
        *[f"Rate table {table}: {result.lost_part:.1%} of what was sent was lost"] * bool(table),
    ]


def as_dict(result: "CellResult", slot_ms: float | None) -> dict[str, Any]:
    channels, setting = result.channels, result.setting
    aps = [None if ap < 0 else ap for ap in result.serving_ap.tolist()]
    crowds = np.bincount(result.serving_ap + 1)[1:]
    columns: dict[str, Sequence[Any]] = {
        "user": range(channels.num_users),
        "name": channels.user_names or [None] * channels.num_users,
        "ap": aps,
        "rate": result.rates.tolist(),
        "min_rate": result.min_rate.tolist(),
        "slack": result.slack.tolist(),
        "longest_wait": [int(wait) if wait < np.inf else None for wait in result.longest_wait],
        "ap_users": [None if ap is None else int(crowds[ap]) for ap in aps],
        "ap_load": [None if ap is None else float(result.ap_loads[ap]) for ap in aps],
        "snr_db": _numbers(result.signal_db[0]),
        "sinr_db": _numbers(result.signal_db[1]),
    }
    if setting.arrivals is not None:
        for name in "required", "backlog", "mean_delay":
            columns[name] = _numbers(getattr(result, name))
    return {
        "version": 1,
        "status": result.status,
        "reason": result.reason,
        "policy": result.policy,
        "seed": result.seed,
        "aps": channels.num_aps,
        "users": channels.num_users,
        "subbands": channels.num_subbands,
        "slots": channels.num_slots,
        "warmup": result.warmup,
        "rate_table": setting.rate_model.name,
        **{f"csi_{name}": value for name, value in vars(setting.reporting).items()},
        "mean_rate": result.mean_rate,
        "p5_rate": result.p5_rate,
        "common_rate": result.common_rate,
        "lost_part": result.lost_part,
        "objective": result.objective,
        "users_short": result.users_short,
        "longest_wait": result.worst_wait,
        **({"longest_wait_ms": result.worst_wait * slot_ms} if slot_ms else {}),
        "max_wait": result.max_wait,
        "users_late": result.users_late,
        "hopeless_users": np.flatnonzero(result.hopeless).tolist(),
        "unreachable_users": np.flatnonzero(result.unreachable).tolist(),
        "overloaded_aps": result.overloaded_aps.tolist(),
        "notes": list(channels.notes),
        "per_user": [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ],
    }


def _common_rate(result: "CellResult") -> str:
    if not result.common_rate:
        return " No common rate above 0 looks reachable in these slots."
    return f" A common rate of about {result.common_rate:.2g} looks reachable."


def _verdict(result: "CellResult") -> str:
    verdict = result.verdict
    if verdict.status == "met":
        kept = "every user gets its minimum" if result.min_rate.any() else "no minimum was asked"
        return f"met: {kept}{', and the queues keep up' if result.queues else ''}."
    if verdict.status == "relaxed":
        return f"relaxed: {verdict.describe()}. Not all that is asked can be met."
    if verdict.reason:
        return (
            f"missed: {verdict.describe()}. Too much is asked, but some got less than they could."
        )
    if any(each.is_failing.any() for each in verdict.failed):
        return f"missed: {verdict.describe()}, with no proof that it had to be so."
    return f"missed: {verdict.describe()}. Run more slots."


def _troubles(result: "CellResult") -> Iterator[str]:
    channels = result.channels
    groups = {
        f"Wait more than {result.max_wait} slots": result.late,
        "Set aside, as too weak for their minimum even alone": result.hopeless,
        "Unreachable, with no signal from their AP": result.unreachable,
    }
    for title, users in groups.items():
        if users.any():
            yield f"{title}: {_named(np.flatnonzero(users), channels.describe_user)}."
    if len(aps := result.overloaded_aps):
        yield f"Overloaded even without interference: {_named(aps, channels.describe_ap)}."
    if result.queues:
        yield from _queue_troubles(result.queues, channels)
    if result.reason == "too_few_slots":
        yield f"An AP has {result.most_users_in_need} users to serve: add slots."
    worst = np.argsort(-result.slack, kind="stable")[: result.users_short]
    if len(worst):
        yield "Furthest short" + f" ({_NAMED} of {len(worst):,})" * (len(worst) > _NAMED) + ":"
    for user in worst[:_NAMED].tolist():
        got = _apart(result.rates[user], result.required[user])
        yield f"  {channels.describe_user(user)}: {got}. {why_short(result, user)}"


def _queue_troubles(queues: "Queues", channels: Channels) -> Iterator[str]:
    if len(aps := queues.overloaded_aps):
        named = _named(aps, channels.describe_ap)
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


def why_short(result: "CellResult", user: int) -> str:
    ap, (snr_db, sinr_db) = int(result.serving_ap[user]), result.signal_db[:, user]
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


def _numbers(values: Floats) -> list[float | None]:
    return [value if np.isfinite(value) else None for value in values.tolist()]
