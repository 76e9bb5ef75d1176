"""Rate tables by name or from a file."""

from pathlib import Path

import numpy as np

from wavefair.cells.model.rates import MAX_TABLE_ROWS, RateTable, first_fault
from wavefair.cells.model.standard_rates import NAMES, standard_table
from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.types import Floats
from wavefair.formats.tables.reader import read_columns, reading
from wavefair.formats.tables.roles import Columns
from wavefair.formats.tables.table import Table
from wavefair.models.radio import shannon

EFFICIENCY = "bit/s/Hz"
_ROUNDING_DB = 0.5  # of a threshold that was written in whole decibels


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
        rates = efficiencies(table, "rate")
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
                f"{rates[row]:g} {EFFICIENCY} at {sinr_db[row]:g} dB is above Shannon's rate, so "
                "the rates are in another unit, or for several streams. If they are in Mbit/s, "
                "name them rate_mbps and add a column bandwidth_mhz.",
            )
        return RateTable(sinr_db, rates, Path(source).name)


def efficiencies(table: Table, role: str) -> Floats:
    """Return a column in bit/s/Hz. Bit rates are divided by the column `bandwidth`."""

    def bandwidth_hz() -> Floats:
        if not table.unit("bandwidth"):
            raise InputError(
                f"{table.name(role)!r} is in {table.unit(role)}. Add a column bandwidth_mhz, or "
                f"give it in {EFFICIENCY}: bit/s divided by the bandwidth in Hz."
            )
        found = table.quantities("bandwidth", "Hz")
        is_good = ~table.is_filled(role) | (np.isfinite(found) & (found > 0))
        table.require(is_good, "bandwidth", "give a bandwidth above 0")
        return np.where(found > 0, found, np.nan)

    return table.quantities(role, EFFICIENCY, {"bit/Hz": bandwidth_hz})
