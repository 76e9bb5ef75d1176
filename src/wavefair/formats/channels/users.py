"""Tables beside some channels: the users' minimums and traffic, and the radios' rates."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wavefair.cells.model.channels import MAX_DECISIONS, Channels
from wavefair.cells.model.rates import MAX_TABLE_ROWS, RateTable, first_fault
from wavefair.cells.model.standard_rates import NAMES, standard_table
from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.limits import check_limit
from wavefair.core.types import Floats, Ints
from wavefair.formats.tables.ids import look_up
from wavefair.formats.tables.reader import read_columns, reading
from wavefair.formats.tables.roles import Columns
from wavefair.formats.tables.table import Table
from wavefair.formats.tables.units import parse_unit
from wavefair.models.radio import shannon

_EFFICIENCY = "bit/s/Hz"
_ROUNDING_DB = 0.5  # of a threshold that was written in whole decibels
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
        if unit and unit.name != _EFFICIENCY:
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


def read_rate_table(source: FilePath, *, column: Columns = ()) -> RateTable:
    """Return the table named `5g-nr` or `wifi-6`, or read the columns `sinr_db` and `rate`."""
    with reading(source, column):
        if not Path(source).exists():
            if str(source).lower() not in NAMES:
                raise InputError(f"no such rate table. Give a file, {' or '.join(NAMES)}.")
            return standard_table(str(source).lower())
        table = read_columns(source, "sinr_db", "rate", max_rows=100 * MAX_TABLE_ROWS)
        if table.unit("sinr_db").casefold() not in ("", "db"):
            raise table.unit_error("sinr_db", "dB")
        table = table.take(np.cumsum(table.numbers("rate") != 0) > 0)  # as CQI 0, out of range
        sinr_db = table.numbers("sinr_db")
        rates = _efficiencies(table, "rate")
        fault = first_fault(sinr_db, rates)
        if fault:
            row, problem = fault
            raise table.error(row, problem) if len(table) else InputError(problem)
        limits = shannon(10 ** ((sinr_db + _ROUNDING_DB) / 10))
        too_fast = np.flatnonzero(rates > limits)
        if too_fast.size:
            row = too_fast[-1]
            raise table.error(
                row,
                f"{rates[row]:g} {_EFFICIENCY} at {sinr_db[row]:g} dB is above Shannon's rate, so "
                "the rates are in another unit, or for several streams. If they are in Mbit/s, "
                "name them rate_mbps and add a column bandwidth_mhz.",
            )
        return RateTable(sinr_db, rates, Path(source).name)


def indices(table: Table, role: str, names: Sequence[str], count: int) -> Ints:
    """Return each row's AP or user, by its name, or by its index where there are no names."""
    return look_up(table, names or range(count), "user" if "user" in role else "AP", role)[:, 0]


def minimums(table: Table, user: Ints, users: int) -> Floats:
    given = _efficiencies(table, "min_rate")
    is_bad = (given < 0) | (given > _MOST_EFFICIENCY)
    table.require(~is_bad, "min_rate", f"give 0 to {_MOST_EFFICIENCY} {_EFFICIENCY}")
    return per_user(table, "min_rate", given, user, users)


def _efficiencies(table: Table, role: str) -> Floats:
    """Return a column in bit/s/Hz. Bit rates are divided by the column `bandwidth`."""

    def bandwidth_hz() -> Floats:
        if not table.unit("bandwidth"):
            raise InputError(
                f"{table.name(role)!r} is in {table.unit(role)}. Add a column bandwidth_mhz, or "
                f"give it in {_EFFICIENCY}: bit/s divided by the bandwidth in Hz."
            )
        found = table.quantities("bandwidth", "Hz")
        is_good = ~table.is_filled(role) | (np.isfinite(found) & (found > 0))
        table.require(is_good, "bandwidth", "give a bandwidth above 0")
        return np.where(found > 0, found, np.nan)

    return table.quantities(role, _EFFICIENCY, {"bit/Hz": bandwidth_hz})


def per_user(table: Table, role: str, values: NDArray[np.number], user: Ints, users: int) -> Floats:
    """Return each user's one value among these rows, or NaN."""
    is_given = ~np.isnan(values)
    found = np.full(users, np.nan)
    found[user[is_given]] = values[is_given]
    table.require(~is_given | (found[user] == values), role, "another row gives this user another")
    return found
