"""A compiled splitter for large text without quotes, where `csv` would take most of a run."""

import numpy as np

from wavefair.core.kernel import inlined, kernel
from wavefair.core.types import Ints

_LINE_END, _SPACE = ord("\n"), ord(" ")


def split_plain(text: str, separator: str) -> tuple[Ints, Ints, list[str]]:
    """Return each cell's code, each row's width, and the text of each code; code 0 is empty."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    data = text.encode(errors="replace") + b"\n"
    rows = data.count(b"\n")
    codes = np.empty(rows + data.count(separator.encode()), np.int32)
    widths, pool = np.zeros(rows, np.int32), np.empty(len(data) + 1, np.uint8)
    cells, used = _split(np.frombuffer(data, np.uint8), ord(separator), codes, widths, pool)
    return codes[:cells], widths, str(pool[: used - 1].data, "utf-8").split("\n")


@kernel
def _split(data: Ints, separator: int, codes: Ints, widths: Ints, pool: Ints) -> tuple[int, int]:
    """Write each distinct cell once to `pool`, a line each, finding repeats in a hash table."""
    starts, table = np.empty(len(codes) + 2, np.int32), np.zeros(1024, np.int32)
    pool[0], starts[1] = _LINE_END, 1
    known, cells, row, end = 1, 0, 0, 1
    for byte in data:
        if byte != separator and byte != _LINE_END and byte != _SPACE:
            pool[end] = byte
            end += 1
        elif byte == _SPACE and (separator != _SPACE or end == starts[known]):
            pool[end] = byte
            end += end > starts[known]  # spaces before a cell are skipped
        else:
            codes[cells] = 0
            if end > starts[known]:
                pool[end] = _LINE_END
                place = _place(table, pool, starts, known)
                if table[place] == 0:
                    table[place], starts[known + 1] = known, end + 1
                    known += 1
                codes[cells], end = table[place], starts[known]
            widths[row] += 1
            cells, row = cells + 1, row + (byte == _LINE_END)
            if 3 * known > len(table):
                table = np.zeros(4 * len(table), np.int32)
                for code in range(1, known):
                    table[_place(table, pool, starts, code)] = code
    return cells, end


@inlined
def _place(table: Ints, pool: Ints, starts: Ints, code: int) -> int:
    """Return where the table holds the text of `code`, or else the free place for it."""
    start, size, mixed = starts[code], 0, 0
    while pool[start + size] != _LINE_END:
        mixed = ((mixed ^ pool[start + size]) * 0x5BD1E995) & 0xFFFFFFFF
        mixed, size = mixed ^ (mixed >> 15), size + 1
    place = mixed & (len(table) - 1)
    while table[place]:
        other, same = starts[table[place]], 0
        while same <= size and pool[other + same] == pool[start + same]:
            same += 1
        if same > size:
            break
        place = (place + 1) & (len(table) - 1)
    return place
