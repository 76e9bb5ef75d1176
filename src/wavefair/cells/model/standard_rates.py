"""The rate tables that ship by name. docs/real-cells.md gives their sources."""

from functools import cache

from wavefair.cells.model.rates import RateTable

# The least SINR [dB], bits for each symbol, and the code rate in 1024ths.
_NR = (
    *((-5.5, 2, 120), (-4.3, 2, 157), (-3.4, 2, 193)),
    *((-2.5, 2, 251), (-1.0, 2, 308), (-0.1, 2, 379), (0.9, 2, 449), (1.9, 2, 526)),
    *((2.8, 2, 602), (3.9, 2, 679), (4.6, 4, 378), (5.9, 4, 434), (6.7, 4, 490)),
    *((7.8, 4, 553), (8.5, 4, 616), (9.5, 4, 658), (10.3, 6, 466), (11.5, 6, 517)),
    *((12.5, 6, 567), (13.4, 6, 616), (14.4, 6, 666), (15.5, 6, 719), (16.6, 6, 772)),
    *((17.2, 6, 822), (18.5, 6, 873), (19.2, 6, 910), (19.9, 8, 711), (21.0, 8, 754)),
    *((22.2, 8, 797), (23.0, 8, 841), (24.0, 8, 885)),
)
# The least signal [dBm] and the data bits of a symbol, at 20 MHz with one stream.
_WIFI = (
    *((-82, 117), (-79, 234), (-77, 351), (-74, 468), (-70, 702), (-66, 936)),
    *((-65, 1053), (-64, 1170), (-59, 1404), (-57, 1560), (-54, 1755), (-52, 1950)),
)
_WIFI_NOISE_DBM = -86  # thermal noise, a noise figure of 10 dB and a margin of 5
_WIFI_SYMBOL = 13.6e-6 * 20e6  # seconds times hertz

_ROWS: dict[str, list[tuple[float, float]]] = {
    "5g-nr": [(sinr_db, round(bits * code / 1024, 4)) for sinr_db, bits, code in _NR],
    "wifi-6": [(dbm - _WIFI_NOISE_DBM, round(bits / _WIFI_SYMBOL, 4)) for dbm, bits in _WIFI],
}
NAMES = tuple(_ROWS)


@cache
def standard_table(name: str) -> RateTable:
    sinr_db, rate = zip(*_ROWS[name], strict=True)
    return RateTable(sinr_db, rate, name)
