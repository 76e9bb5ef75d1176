"""DIMACS graphs as conflict graphs: `p edge N M`, then `e U V` and `n V WEIGHT` lines."""

import io
import math
from array import array
from dataclasses import replace

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.words import counted
from wavefair.formats.networks.conflicts.metis import check_size
from wavefair.formats.source import line_error
from wavefair.links.model.network import Network


def read_dimacs(path: FilePath, text: str) -> Network:
    """Read vertices as links, numbered from 1."""
    count = edges = top = 0
    ends, weights, has_points = array("i"), np.ones(0), False
    for number, line in enumerate(io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8"), start=1):
        kind, *fields = line.lower().split() or ["c"]
        try:
            if kind == "e" and top:
                first, second = _vertex(fields[0], count), _vertex(fields[1], count)
                if first == second:
                    raise ValueError(f"vertex {first + 1} has a self-loop")
                ends.extend((first, second))
            elif kind in ("d", "x") or (kind == "v" and has_points):
                has_points |= kind == "d"  # the `v` lines are then coordinates, and not weights
            elif kind in ("n", "v") and top:
                if not 0 <= (weight := float(fields[1])) < math.inf:
                    raise ValueError("a weight must be a finite number of at least 0")
                weights[_vertex(fields[0], count)] = weight
            elif kind == "p" and not top:
                top, count, edges = number, int(fields[1]), int(fields[2])
                check_size(path, top, count, edges)
                weights = np.ones(count)
            elif kind[0] not in "c%#":
                raise ValueError("expected one 'p edge N M' line, then 'e U V' lines")
        except InputError:
            raise
        except (ValueError, IndexError) as error:
            problem = "a number is missing" if isinstance(error, IndexError) else error
            raise line_error(
                path, number, f"in {line.strip()[:60]!r}, {problem}. Correct it."
            ) from error
    if not top:
        raise InputError("it has no 'p edge N M' line. Add one above the edges.")
    network = Network.from_conflicts(
        range(1, count + 1), np.reshape(ends, (-1, 2)), weights=weights
    )
    listed, distinct = len(ends) // 2, len(np.asarray(network.conflicts))
    # Published files count an edge that is listed both ways either once or twice.
    if edges not in (listed, distinct):
        problem = f"the header claims {edges:,} edges, but {listed:,} follow. Is it truncated?"
        raise line_error(path, top, problem)
    notes = [f"Merged {counted(listed - distinct, 'repeated conflict')}."] * (listed > distinct)
    return replace(network, notes=tuple(notes))


def _vertex(text: str, count: int) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= count:
        raise ValueError(f"{text[:20]} is not among the header's vertices, 1 to {count}")
    return int(text) - 1
