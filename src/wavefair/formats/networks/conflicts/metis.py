"""METIS graphs as conflict graphs: a header, then a line of neighbours for each vertex."""

import re
from itertools import chain

import numpy as np

from wavefair.core.files import FilePath
from wavefair.core.limits import MAX_CONFLICTS, MAX_LINKS, check_limit
from wavefair.core.types import Bools, Floats
from wavefair.formats.networks.listing import pair_keys
from wavefair.formats.source import line_error, naming
from wavefair.links.model.network import Network

_FIRST_LINE = re.compile(r"^[ \t]*[^%\s].*", re.MULTILINE)
_HEADER = re.compile(r"\s*(\d{1,30})\s+(\d{1,30})(?:\s+([01]{1,3})(?:\s+(\d{1,3}))?)?\s*")


def read_metis(path: FilePath, text: str) -> Network:
    """Read vertices as links, numbered from 1. A vertex's first weight is the link's."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    first = _FIRST_LINE.search(text)
    top = text.count("\n", 0, first.start() if first else 0) + 1
    if not first or not (header := _HEADER.fullmatch(first[0])):
        raise line_error(path, top, "a METIS file opens with its numbers of vertices and edges.")
    count, edges = int(header[1]), int(header[2])
    check_size(path, top, count, edges)
    has_size, has_weight, has_edge_weight = map(int, (header[3] or "").zfill(3))
    leading = has_size + has_weight * max(1, int(header[4] or 1))

    numbers, lines = _vertex_lines(path, text[first.end() + 1 :], top, count)
    sizes = np.fromiter(map(len, map(str.split, lines)), np.int64, count)
    vertex = np.repeat(np.arange(count, dtype=np.int32), sizes)
    values = _values(path, lines, numbers)
    place = np.arange(len(values)) - (np.cumsum(sizes) - sizes)[vertex] - leading

    def refuse(is_bad: Bools, problem: str) -> None:
        for entry in np.flatnonzero(is_bad)[:1]:
            told = problem.format(vertex=vertex[entry] + 1, value=f"{values[entry]:.15g}")
            raise line_error(path, numbers[vertex[entry]], told)

    for row in np.flatnonzero((sizes < leading) | ((sizes - leading) % (1 + has_edge_weight) > 0))[
        :1
    ]:
        problem = f"a weight is missing, which format {header[3]} on line {top} promises. Add it."
        raise line_error(path, numbers[row], problem)
    is_weight = (place == has_size - leading) & bool(has_weight)
    refuse(is_weight & ~((values >= 0) & (values < np.inf)), "weight {value} must be at least 0.")
    weights = values[is_weight] if has_weight else 1.0

    is_neighbour = (place >= 0) & (place % (1 + has_edge_weight) == 0)
    vertex, values = vertex[is_neighbour], values[is_neighbour]
    refuse(
        ~((values >= 1) & (values <= count) & (values == np.floor(values))),
        f"neighbour {{value}} is not among the header's vertices, 1 to {count}. Correct one.",
    )
    refuse(values == vertex + 1, "vertex {vertex} has a self-loop. Remove {value} from the line.")
    pairs = np.column_stack([vertex, values.astype(np.int32) - 1])
    forth, back = pair_keys(pairs, count), pair_keys(pairs[:, ::-1], count)
    if not np.array_equal(np.sort(forth), np.sort(back)):
        problem = "vertex {vertex} lists {value}, but {value} does not list {vertex}. List both."
        refuse(~np.isin(back, forth), problem)
    if len(pairs) != 2 * edges:
        problem = (
            f"the header claims {edges:,} edges, but {len(pairs) / 2:,.15g} follow. Correct it."
        )
        raise line_error(path, top, problem)
    return Network.from_conflicts(range(1, count + 1), pairs[forth < back], weights=weights)


def check_size(path: FilePath, line: int, vertices: int, edges: int) -> None:
    """Refuse a header that claims too much, before anything is built."""
    with naming(f"{path}, line {line}"):
        check_limit("vertices", vertices, MAX_LINKS, "Correct the header, or split the graph.")
        check_limit("conflicts", edges, MAX_CONFLICTS, "Correct the header, or split the graph.")


def _vertex_lines(path: FilePath, body: str, top: int, count: int) -> tuple[list[int], list[str]]:
    """Return each vertex's line number and line. An empty line is a vertex without neighbours."""
    filled = body.rstrip()
    if filled.count("\n") - filled.count("%") > 2 * count + 100:
        raise line_error(path, top, f"far more than the header's {count:,} vertices follow.")
    lines = body.removesuffix("\n").split("\n", filled.count("\n") + count)
    kept = [row for row, line in enumerate(lines) if not line.lstrip().startswith("%")]
    if any(lines[row].strip() for row in kept[count:]):
        kept = [row for row in kept if lines[row].strip()]  # then the empty lines are stray
    else:
        kept = kept[:count]
    if len(kept) != count:
        raise line_error(
            path,
            top,
            f"the header claims {count:,} vertices, but {len(kept):,} follow. "
            "Correct it, or export the file again if it is truncated.",
        )
    return [top + 1 + row for row in kept], [lines[row] for row in kept]


def _values(path: FilePath, lines: list[str], numbers: list[int]) -> Floats:
    try:
        return np.fromiter(map(float, chain.from_iterable(map(str.split, lines))), np.float64)
    except ValueError as error:
        if len(lines) == 1:
            raise line_error(path, numbers[0], f"{error}. Write numbers only.") from error
    half = len(lines) // 2  # bisect to the line at fault
    _values(path, lines[:half], numbers[:half])
    return _values(path, lines[half:], numbers[half:])
