"""Each link's band. In doubt it has none, and so interferes with all."""

import re

import numpy as np
from numpy.typing import NDArray

from wavefair.formats.notes import note
from wavefair.formats.tables.roles import column_key, words
from wavefair.formats.tables.table import Table

_NUMBER = r"(\d{1,12}(?:[.,]\d+)?)"
_WITH_UNIT = re.compile(rf"(?<![\d.,/+&]){_NUMBER}\s?(?:[gmk]?hz|g)\b", re.IGNORECASE)
_UNITS = {"ghz", "mhz", "khz", "hz"}
_PLAIN_GHZ = 5, 6, 60  # other small whole numbers may be channels, or bands of LTE
_LETTERS = {"l", "s", "c", "x", "ku", "k", "ka", "q", "v", "e", "w", "d"}
_APART = 1.25  # a wider gap parts two bands: 5.2 and 5.8 GHz are one, 2.4 and 3.6 are two
_MOST_GHZ = 200  # a larger number is in MHz, kHz or Hz


def bands_in(links: Table) -> NDArray[np.str_] | None:
    """Name each record's band by its letter or lowest frequency. None unless there are several."""
    if not links.has("band"):
        return None
    texts, places = links.distinct("band")
    has_unit = bool(_UNITS.intersection(words(links.name("band").lower())))
    ghz = {text: value for text in texts if (value := _in_ghz(text, has_unit))}
    # Among frequencies, a name such as V-band may be any of them.
    name_of = _by_frequency(ghz) if ghz else _by_letter(texts)
    unknown = [text for text in texts if text and text not in name_of]
    if unknown and len(texts) > 1:
        note(
            f"Took links whose {links.name('band')} is such as {unknown[0]!r} to interfere with "
            "all others. To name a band, write it as 5 GHz."
        )
    bands = list(dict.fromkeys(name_of.values()))
    if len(bands) < 2:
        return None
    note(f"Took {', '.join(bands[:8])} as bands that do not interfere, each with its own radios.")
    return np.array([name_of.get(text, "") for text in texts])[places[:, 0]]


def _in_ghz(text: str, has_unit: bool) -> float:
    """Return the one frequency that a text states, or 0."""
    is_bare = re.fullmatch(_NUMBER, text) is not None
    numbers = [text] if is_bare else _WITH_UNIT.findall(text)
    if len(numbers) != 1:
        return 0
    value = float(numbers[0].replace(",", "."))
    may_be_channel = value.is_integer() and value <= _MOST_GHZ and value not in _PLAIN_GHZ
    if may_be_channel and "hz" not in text.lower() and not has_unit:
        return 0
    while value > _MOST_GHZ:
        value /= 1000
    return value


def _by_frequency(ghz: dict[str, float]) -> dict[str, str]:
    name_of = {}
    name = ""
    last_ghz = 0.0
    for text in sorted(ghz, key=ghz.__getitem__):
        if ghz[text] > _APART * last_ghz:
            name = f"{ghz[text]:g} GHz"
        name_of[text] = name
        last_ghz = ghz[text]
    return name_of


def _by_letter(texts: list[str]) -> dict[str, str]:
    letters = {text: column_key(text).removesuffix("band") for text in texts}
    return {text: f"{each.title()}-band" for text, each in letters.items() if each in _LETTERS}
