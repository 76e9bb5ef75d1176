"""Tables beside some channels: the users' minimums and traffic."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wavefair.cells.model.channels import MAX_DECISIONS, Channels
from wavefair.cells.model.rate_files import EFFICIENCY, efficiencies
from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.limits import check_limit
from wavefair.core.types import Floats, Ints
from wavefair.formats.tables.ids import look_up
from wavefair.formats.tables.reader import read_columns, reading
from wavefair.formats.tables.roles import Columns
from wavefair.formats.tables.table import Table
from wavefair.formats.tables.units import parse_unit

_MOST_EFFICIENCY = 1000  # far above any radio's, so a larger number is in another unit


def read_min_rates(path: FilePath, channels: Channels, *, column: Columns = ()) -> Floats:
    """Read a table of `user` and `min_rate`; users are named, or counted from 0. Others get NaN."""
    with reading(path, column):
        table = read_columns(path, "user", "min_rate")
        users = channels.num_users
        return minimums(table, indices(table, "user", channels.user_names, users), users)


def read_user_arrivals(path: FilePath, channels: Channels, *, column: Columns = ()) -> Floats:
    """Read a table of `slot`, `user` and `amount` [bit/s/Hz times slots] as (slots, users)."""
    slots = channels.num_slots
    users = channels.num_users
    check_limit("user-slots", slots * users, MAX_DECISIONS, "Use fewer slots.")
    with reading(path, column):
        table = read_columns(path, "slot", "user", "amount")
        if not len(table):
            raise InputError("the table has no arrivals. Export it again.")
        unit = parse_unit(table.unit("amount"))
        if unit and unit.name != EFFICIENCY:
            raise InputError(
                f"{table.name('amount')!r} is in {unit.name}. Give bits over the bandwidth in Hz "
                "and over a slot's length in seconds, with no unit."
            )
        amounts = table.numbers("amount")
        table.require(amounts >= 0, "amount", "give at least 0")
        slot = table.counts("slot", slots)
        user = indices(table, "user", channels.user_names, users)
    arrivals = np.zeros((slots, users))
    np.add.at(arrivals, (slot, user), amounts)
    return arrivals


def indices(table: Table, role: str, names: Sequence[str], count: int) -> Ints:
    """Return each row's AP or user, by its name, or by its index where there are no names."""
    return look_up(table, names or range(count), "user" if "user" in role else "AP", role)[:, 0]


def minimums(table: Table, user: Ints, users: int) -> Floats:
    given = efficiencies(table, "min_rate")
    is_bad = (given < 0) | (given > _MOST_EFFICIENCY)
    table.require(~is_bad, "min_rate", f"give 0 to {_MOST_EFFICIENCY} {EFFICIENCY}")
    return per_user(table, "min_rate", given, user, users)


def per_user(table: Table, role: str, values: NDArray[np.number], user: Ints, users: int) -> Floats:
    """Return each user's one value among these rows, or NaN."""
    is_given = ~np.isnan(values)
    found = np.full(users, np.nan)
    found[user[is_given]] = values[is_given]
    table.require(~is_given | (found[user] == values), role, "another row gives this user another")
    return found
