"""Each link's band, from its frequency or its name."""

import re

import numpy as np
from numpy.typing import NDArray

from wavefair.formats.tables.roles import column_key
from wavefair.formats.tables.table import Table

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_APART = 1.25  # a wider gap parts two bands: 5.2 and 5.8 GHz are one, 2.4 and 3.6 are two
_MOST_GHZ = 200  # a larger number is in MHz, kHz or Hz


def bands_in(links: Table) -> NDArray[np.str_] | None:
    """Name each record's band by its name or lowest frequency. None unless there are several."""
    if not links.has("band"):
        return None
    texts, places = links.distinct("band")
    ghz = {text: _in_ghz(found[0]) for text in texts if (found := _NUMBER.search(text))}
    if ghz:  # a name such as V-band may then be any of them, so it stays unknown
        name_of = _by_frequency({text: value for text, value in ghz.items() if value > 0})
    else:
        spelled = {column_key(text): text for text in reversed(texts)}
        name_of = {text: spelled[column_key(text)] for text in texts}
    names = np.array([name_of.get(text, "") for text in texts])
    return names[places[:, 0]] if len(set(names) - {""}) > 1 else None


def _in_ghz(number: str) -> float:
    value = float(number.replace(",", "."))
    while _MOST_GHZ < value < np.inf:
        value /= 1000
    return value


def _by_frequency(ghz: dict[str, float]) -> dict[str, str]:
    name_of = {}
    name = ""
    last_ghz = 0.0
    for text in sorted(ghz, key=ghz.__getitem__):
        if ghz[text] > _APART * last_ghz:
            name = text
        name_of[text] = name
        last_ghz = ghz[text]
    return name_of
