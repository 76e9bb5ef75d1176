"""A table of the rates that a radio can choose from."""

from pathlib import Path

import numpy as np

from wavefair.cells.model.rates import MAX_TABLE_ROWS, RateTable, first_fault
from wavefair.cells.model.standard_rates import NAMES, standard_table
from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.formats.source import naming
from wavefair.formats.tables.table import column_key, read_columns

_SINR = ("sinr_db", "snr_db", "min_sinr_db", "min_snr_db", "sinr", "snr")
_RATE = ("rate", "spectral_efficiency", "efficiency")
_PER_HERTZ = ("", "bitshz", "bitsshz", "bpshz", "bshz")


def read_rate_table(source: FilePath) -> RateTable:
    """Return the table named `5g-nr` or `wifi-6`, or read the columns `sinr_db` and `rate`."""
    if not Path(source).exists():
        if (name := str(source).lower()) not in NAMES:
            raise InputError(f"{source}: no such rate table. Give a file, {' or '.join(NAMES)}.")
        return standard_table(name)
    table = read_columns(source, _SINR, _RATE, max_rows=100 * MAX_TABLE_ROWS)
    needs, rates = table.index(*_SINR), table.index(*_RATE)
    with naming(source):
        if table.unit(needs) not in ("", "db") or column_key(table.unit(rates)) not in _PER_HERTZ:
            raise InputError(
                f"its columns are {table.header[needs]!r} and {table.header[rates]!r}. Give the "
                "SINR in dB, and the rate in bit/s/Hz: bit/s divided by the bandwidth in Hz."
            )
        table = table.take(np.cumsum(table.numbers(rates) != 0) > 0)  # as CQI 0, out of range
        columns = table.numbers(needs), table.numbers(rates)
        if fault := first_fault(*columns):
            raise table.error(*fault)
        return RateTable(*columns, Path(source).name)
