"""Store each distinct cell once. Texts are told apart by their hashes of 64 bits and a secret key.

Arrays of hashes are several times faster than a dict of a million texts.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, compress, islice

import numpy as np

from wavefair.core.lists import first_of_each
from wavefair.core.types import Ints

_RECENT = 2**18  # texts that are recognised at once, so that their copies take no memory


def coded(rows: Iterable[Sequence[str]], *, strip: bool) -> tuple[list[str], Ints, Ints]:
    """Return the distinct texts, every cell's place among them, and the rows' widths.

    An empty cell is put first.
    """
    recent, recent_code = np.zeros(_RECENT, np.int64), np.zeros(_RECENT, np.int32)
    texts, kept, rows = [""], [_hashes([""])], iter(rows)
    parts, widths = [np.zeros(1, np.int32)], [np.empty(0, np.int32)]
    while block := list(islice(rows, 256)):  # so few die before the garbage collector looks
        cells = chain.from_iterable(block)
        hashes = _hashes(own := list(map(str.strip, cells) if strip else cells))
        codes, is_new = recent_code[place := hashes & _RECENT - 1], recent[place] != hashes
        place, hashes = place[is_new], hashes[is_new]
        codes[is_new] = recent_code[place] = np.arange(len(texts), len(texts) + len(place))
        recent[place] = hashes
        texts += compress(own, is_new.tobytes())
        kept.append(hashes)
        parts.append(codes)
        widths.append(np.fromiter(map(len, block), np.int32, len(block)))
    texts, code = distinct_texts(texts, np.concatenate(kept))
    return texts, code[np.concatenate(parts)], np.concatenate(widths)


def distinct_texts(texts: list[str], hashes: Ints | None = None) -> tuple[list[str], Ints]:
    """Return each text once, in order, and the place of each among them."""
    first, group = first_of_each(_hashes(texts) if hashes is None else hashes)
    is_first = np.zeros(len(texts), bool)
    is_first[first] = True
    return list(compress(texts, is_first.tobytes())), group


def _hashes(texts: list[str]) -> Ints:
    return np.fromiter(map(hash, texts), np.int64, len(texts))
