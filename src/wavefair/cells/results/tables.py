"""A cell result's tables. Their values are plain, with None for unknown, so JSON holds them too."""

from collections.abc import Sequence

import numpy as np

from wavefair.cells.results.figures import CellFigures
from wavefair.core.tabular import Columns
from wavefair.core.types import Floats, Ints


def user_columns(result: CellFigures) -> Columns:
    channels = result.channels
    aps = [None if ap < 0 else ap for ap in result.serving_ap.tolist()]
    users_of_ap = _users_of_each_ap(result)
    columns: dict[str, Sequence[object]] = {
        "user": range(channels.num_users),
        "name": channels.user_names or [None] * channels.num_users,
        "ap": aps,
        "rate": result.rates.tolist(),
        "min_rate": result.min_rate.tolist(),
        "slack": result.slack.tolist(),
        "longest_wait": [int(wait) if wait < np.inf else None for wait in result.longest_wait],
        "ap_users": [None if ap is None else int(users_of_ap[ap]) for ap in aps],
        "ap_load": [None if ap is None else float(result.ap_loads[ap]) for ap in aps],
        "snr_db": _numbers(result.signal_db.snr_db),
        "sinr_db": _numbers(result.signal_db.sinr_db),
    }
    if result.setting.arrivals is not None:
        columns["required"] = _numbers(result.required)
        columns["backlog"] = _numbers(result.backlog)
        columns["mean_delay"] = _numbers(result.mean_delay)
    return columns


def ap_columns(result: CellFigures) -> Columns:
    channels = result.channels
    count = channels.num_aps
    power_w = result.power_w[result.warmup :].reshape(result.scored_slots, -1, count)
    return {
        "ap": range(count),
        "name": channels.ap_names or [None] * count,
        "users": _users_of_each_ap(result).tolist(),
        "users_short": _sums_by_ap(result, result.short.astype(float)).astype(int).tolist(),
        "rate": _sums_by_ap(result, result.rates).tolist(),
        "load": result.ap_loads.tolist(),
        "mean_power_w": power_w.sum(axis=1).mean(axis=0).tolist(),
        "airtime": (power_w > 0).mean(axis=(0, 1)).tolist(),
    }


def _users_of_each_ap(result: CellFigures) -> Ints:
    return np.bincount(result.serving_ap[~result.unreachable], minlength=result.channels.num_aps)


def _sums_by_ap(result: CellFigures, by_user: Floats) -> Floats:
    is_served = ~result.unreachable
    sums = np.zeros(result.channels.num_aps)
    np.add.at(sums, result.serving_ap[is_served], by_user[is_served])
    return sums


def _numbers(values: Floats) -> list[float | None]:
    return [value if np.isfinite(value) else None for value in values.tolist()]
