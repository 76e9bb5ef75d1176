"""Store each distinct cell once. Texts are told apart by their hashes of 64 bits and a secret key.

Arrays of hashes are several times faster than a dict of a million texts.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, compress, islice

import numpy as np

from wavefair.core.lists import first_of_each
from wavefair.core.types import Ints

_RECENT = 2**18  # texts that are recognised at once, so that their copies take no memory
_ROWS_AT_ONCE = 256  # so few that they die before the garbage collector looks


def coded(rows: Iterable[Sequence[str]], *, strip: bool) -> tuple[list[str], Ints, Ints]:
    """Return the distinct texts, every cell's place among them, and the rows' widths.

    An empty cell is put first.
    """
    recent_hash = np.zeros(_RECENT, np.int64)
    recent_code = np.zeros(_RECENT, np.int32)
    texts = [""]
    text_hashes = [_hashes(texts)]
    cell_codes = [np.zeros(1, np.int32)]
    widths = [np.empty(0, np.int32)]
    rows = iter(rows)
    while block := list(islice(rows, _ROWS_AT_ONCE)):
        written = chain.from_iterable(block)
        cells = list(map(str.strip, written) if strip else written)
        hashes = _hashes(cells)
        buckets = hashes & (_RECENT - 1)
        codes = recent_code[buckets]
        is_new = recent_hash[buckets] != hashes

        new_buckets = buckets[is_new]
        new_hashes = hashes[is_new]
        new_codes = np.arange(len(texts), len(texts) + len(new_buckets))
        codes[is_new] = new_codes
        recent_code[new_buckets] = new_codes
        recent_hash[new_buckets] = new_hashes
        texts += compress(cells, is_new.tobytes())
        text_hashes.append(new_hashes)

        cell_codes.append(codes)
        widths.append(np.fromiter(map(len, block), np.int32, len(block)))
    texts, final_code = distinct_texts(texts, np.concatenate(text_hashes))
    return texts, final_code[np.concatenate(cell_codes)], np.concatenate(widths)


def distinct_texts(texts: list[str], hashes: Ints | None = None) -> tuple[list[str], Ints]:
    """Return each text once, in order, and the place of each among them."""
    first, group = first_of_each(_hashes(texts) if hashes is None else hashes)
    is_first = np.zeros(len(texts), bool)
    is_first[first] = True
    return list(compress(texts, is_first.tobytes())), group


def _hashes(texts: list[str]) -> Ints:
    return np.fromiter(map(hash, texts), np.int64, len(texts))
