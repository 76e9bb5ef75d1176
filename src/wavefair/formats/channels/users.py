"""Tables about the users of some channels: their minimums, and their traffic."""

from collections.abc import Sequence

import numpy as np

from wavefair.cells.model.channels import MAX_DECISIONS, Channels
from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.limits import check_limit
from wavefair.core.types import Floats, Ints
from wavefair.formats.channels.gain_tables import MIN_RATE, USER, minimums
from wavefair.formats.tables.table import Table, read_columns

_AMOUNT = ("amount", "arrivals", "data")


def read_min_rates(path: FilePath, channels: Channels) -> Floats:
    """Read a table of `user` and `min_rate`; users are named, or counted from 0. Others get NaN."""
    table = read_columns(path, USER, MIN_RATE)
    users = indices(table, table.index(*USER), channels.user_names, channels.num_users, "a user")
    return minimums(table, table.index(*MIN_RATE), users, channels.num_users)


def read_user_arrivals(path: FilePath, channels: Channels) -> Floats:
    """Read a table of `slot`, `user` and `amount` [bit/s/Hz times slots] as (slots, users)."""
    shape = channels.num_slots, channels.num_users
    check_limit("user-slots", shape[0] * shape[1], MAX_DECISIONS, "Use fewer slots.")
    table = read_columns(path, ("slot",), USER, _AMOUNT)
    users = indices(table, table.index(*USER), channels.user_names, shape[1], "a user")
    amounts = table.numbers(column := table.index(*_AMOUNT))
    table.require(amounts >= 0, column, "give at least 0")
    if not len(amounts):
        raise InputError(f"{path}: the table has no arrivals. Export it again.")
    arrivals = np.zeros(shape)
    np.add.at(arrivals, (table.counts(table.index("slot"), shape[0]), users), amounts)
    return arrivals


def indices(table: Table, column: int, names: Sequence[str], count: int, noun: str) -> Ints:
    """Return each row's AP or user, by its name, or by its index where there are no names."""
    spelled, rows = table.ids(column)
    index = {name: place for place, name in enumerate(names or map(str, range(count)))}
    # A table library may have written the number 3 as 3.0.
    places = [index.get(name, index.get(name.removesuffix(".0"), -1)) for name in spelled]
    found = np.array(places, int)[rows[:, 0]]
    table.require(found >= 0, column, f"name {noun} of the channels, such as {next(iter(index))!r}")
    return found
