"""Ids that differ only in how they were typed, and ids of one file looked up in another."""

from collections.abc import Hashable, Iterator, Sequence
from unicodedata import normalize

import numpy as np

from wavefair.core.types import Ints
from wavefair.formats.notes import note
from wavefair.formats.tables.table import Column, Table

_INVISIBLE = dict.fromkeys([0xAD, *range(0x200B, 0x2010), 0x2060, 0xFEFF])
_ALIKE = _INVISIBLE | str.maketrans("\u2018\u2019\u2010\u2011\u2013:", "''----")  # as in a MAC
_UNKNOWN = -1
_AMBIGUOUS = -2
_OWNERS = {"node": "the network has", "link": "the network has", "flow": "the traffic has"}


def lookalikes(names: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the places of two names that differ only in case, Unicode form, dashes or spaces."""
    text = "|".join(names)
    is_plain = text.isascii() and text in (text.lower(), text.upper()) and text.split() == [text]
    if is_plain and not (":" in text and "-" in text):
        return
    first: dict[str, int] = {}
    for place, name in enumerate(map(plain_id, names)):
        if first.setdefault(name, place) != place:
            yield first[name], place


def look_up(
    rows: Table, names: Sequence[Hashable], kind: str, *columns: Column, may_lack: bool = False
) -> Ints:
    """Return (num_rows, columns) places in `names`. An id that only looks like one is noted.

    With `may_lack`, an unknown id gets -1.
    """
    ids, indices = rows.ids(*columns)
    texts = list(map(str, names))
    index = _index(texts)
    places = [index.get(each, _UNKNOWN) for each in ids]
    unknown = [at for at, place in enumerate(places) if place == _UNKNOWN]
    if unknown:
        index = _index(list(map(plain_id, texts)))
        for at in unknown:  # a table library may have written the number 3 as 3.0
            places[at] = index.get(plain_id(ids[at]).removesuffix(".0"), _UNKNOWN)
        alike = next((at for at in unknown if places[at] >= 0), None)
        if alike is not None:
            note(f"Took {ids[alike]!a} as {texts[places[alike]]!a}.")
    found = np.array(places, np.int32)[indices]
    refused = np.argwhere(found == _AMBIGUOUS if may_lack else found < 0)
    if refused.size:
        row, side = refused[0]
        owner = _OWNERS.get(kind, "the channels have")
        problem = f"no {kind}" if found[row, side] == _UNKNOWN else f"two {kind}s that read as"
        raise rows.error(
            row,
            f"{owner} {problem} {ids[indices[row, side]]!r}. The ids look like {texts[0]!r}; "
            "check that no spreadsheet has rewritten them.",
        )
    return found


def plain_id(name: str) -> str:
    """Return an id without what depends on how it was typed."""
    return "".join(normalize("NFKC", name.translate(_ALIKE)).casefold().split())


def _index(texts: list[str]) -> dict[str, int]:
    index = dict(zip(texts, range(len(texts)), strict=True))
    if len(index) < len(texts):
        index |= {text: _AMBIGUOUS for place, text in enumerate(texts) if index[text] != place}
    return index
