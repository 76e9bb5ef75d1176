"""Bare conflict graphs, whose vertices are links: METIS, DIMACS and sparse matrices."""

import io
import re
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.limits import MAX_CONFLICTS, MAX_LINKS, check_limit
from wavefair.core.types import Bools
from wavefair.core.words import counted
from wavefair.formats.networks.listing import pair_keys
from wavefair.formats.networks.values import link_weights
from wavefair.formats.notes import note
from wavefair.formats.source import MAX_UNPACKED_BYTES, damaged
from wavefair.formats.tables.delimited import check_lines, lines_of
from wavefair.formats.tables.table import Table
from wavefair.links.model.network import Network

if TYPE_CHECKING:
    from scipy.sparse import sparray

_METIS_HEADER = re.compile(
    r"(?P<vertices>\d{1,30}) (?P<edges>\d{1,30})"
    r"(?: (?P<format>[01]{1,3})(?: (?P<weights>\d{1,3}))?)?"
)


def read_metis(text: str) -> Network:
    """Read a header, then a line of neighbours for each vertex. Its first weight is the link's."""
    lines = _words(text, MAX_LINKS)
    lines = lines.take(~lines.select(0, lambda word: word.startswith("%")))
    top = lines.take(np.flatnonzero(lines.widths)[:1])
    header = _METIS_HEADER.fullmatch(" ".join(top.row(0))) if len(top) else None
    if not header:
        raise InputError("a METIS file opens with its numbers of vertices and edges. Add them.")
    count, edges = _sizes(top, header["vertices"], header["edges"])
    has_size, has_weight, has_edge_weight = map(int, (header["format"] or "").zfill(3))
    leading = has_size  # the numbers that stand before a line's neighbours
    if has_weight:
        leading += max(1, int(header["weights"] or 1))
    per_neighbour = 2 if has_edge_weight else 1

    lines = lines.take(lines.row_numbers > top.row_numbers[0])
    # An empty line is a vertex without neighbours, unless that makes too many.
    lines = lines.take(lines.widths > 0 if lines.widths[count:].any() else slice(count))
    _check_claim(top, count, len(lines), "vertices")
    is_short = (lines.widths < leading) | ((lines.widths - leading) % per_neighbour > 0)
    short_rows = np.flatnonzero(is_short)
    if short_rows.size:
        problem = f"a weight is missing, which format {header['format']} promises. Add it."
        raise lines.error(short_rows[0], problem)
    weights = link_weights(replace(lines, header=("weight",) * 2), has_size) if has_weight else 1.0

    sizes = (lines.widths - leading) // per_neighbour
    vertex = np.arange(count, dtype=np.int32).repeat(sizes)
    place = np.arange(len(vertex), dtype=np.int32) - (sizes.cumsum(dtype=np.int32) - sizes)[vertex]
    entries = lines.take(vertex)  # a row for each neighbour
    starts = entries.starts + leading + place * per_neighbour
    entries = replace(entries, starts=starts, header=("neighbour",))
    pairs = np.column_stack([vertex, entries.counts(0, count + 1, least=1) - 1])
    forth = pair_keys(pairs, count)
    back = pair_keys(pairs[:, ::-1], count)
    entries.require(forth != back, 0, "that is a self-loop, so remove it")
    if not np.array_equal(np.sort(forth), np.sort(back)):
        entries.require(np.isin(back, forth), 0, "that vertex does not list this one, so add it")
    _check_claim(top, edges, len(pairs) / 2, "edges")
    return Network.from_conflicts(range(1, count + 1), pairs[forth < back], weights=weights)


def read_dimacs(text: str) -> Network:
    """Read `p edge N M`, then `e U V` and `n V WEIGHT` lines."""
    lines = replace(
        _words(text, MAX_CONFLICTS),
        header=("the first word", "the first value", "the second value"),
    )

    def are(*kinds: str) -> Bools:
        return lines.matches(0, kinds)

    is_known = are(*"pendxv", "") | lines.select(0, lambda word: word[:1] in "cC%#")
    lines.require(is_known, 0, "expected one 'p edge N M' line, then 'e U V' lines")
    top = lines.take(are("p"))
    edges = lines.take(are("e"))
    if len(top) != 1 or not re.fullmatch(r"\S+ \S+ \d{1,30} \d{1,30}", " ".join(top.row(0)[:4])):
        raise InputError("it needs one 'p edge N M' line. Add it above the edges.")
    count, claimed = _sizes(top, *top.row(0)[2:4])
    pairs = np.column_stack([edges.counts(side, count + 1, least=1) - 1 for side in (1, 2)])
    edges.require(pairs[:, 0] != pairs[:, 1], 1, "this edge is a self-loop, so remove it")
    weighted = lines.take(are("n") if are("d").any() else are("n", "v"))  # else `v` is a point
    weights = np.ones(count)
    weights[weighted.counts(1, count + 1, least=1) - 1] = link_weights(weighted, 2)
    network = Network.from_conflicts(range(1, count + 1), pairs, weights=weights)
    # Published files count an edge that is listed both ways either once or twice.
    distinct = len(np.asarray(network.conflicts))
    if distinct != claimed:
        _check_claim(top, claimed, len(pairs), "edges")
    if distinct < len(pairs):
        note(f"Merged {counted(len(pairs) - distinct, 'repeated conflict')}.")
    return network


def read_sparse_npz(data: bytes) -> Network:
    """Read the rows of a `scipy.sparse.save_npz` file as links, numbered from 0."""
    from scipy import sparse

    with damaged("a matrix from scipy.sparse.save_npz"):
        with np.load(io.BytesIO(data)) as arrays:
            unpacked = sum(member.file_size for member in arrays.zip.infolist())
            check_limit("unpacked bytes", unpacked, MAX_UNPACKED_BYTES, "Split the file.")
            _check_shape(*arrays["shape"])
        matrix = sparse.load_npz(io.BytesIO(data))
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)  # SciPy trusts the indices otherwise
    return conflict_graph(matrix, first_id=0)


def read_matrix_market(text: str) -> Network:
    """Read rows as links, numbered from 1 as in the file."""
    from scipy import sparse
    from scipy.io import mminfo, mmread

    data = text.lstrip().replace("\r\n", "\n").replace("\r", "\n").encode() + b"\n"
    with damaged("a Matrix Market file"):
        rows, columns, entries = mminfo(io.BytesIO(data))[:3]
        _check_shape(rows, columns)
        check_limit("conflicts", entries, MAX_CONFLICTS, "Split the graph.")
        matrix = sparse.coo_array(mmread(io.BytesIO(data), spmatrix=False))
    return conflict_graph(matrix, first_id=1)


def conflict_graph(matrix: "sparray", *, first_id: int) -> Network:
    """Make a link of each row of a square matrix, and a conflict of each value off its diagonal."""
    pairs = np.column_stack(matrix.nonzero())
    apart = pairs[:, 0] != pairs[:, 1]
    network = Network.from_conflicts(range(first_id, first_id + matrix.shape[0]), pairs[apart])
    if apart.all():
        return network
    return replace(network, notes=(f"Ignored {counted((~apart).sum(), 'value')} on the diagonal.",))


def _words(text: str, most_lines: int) -> Table:
    check_lines(text, most_lines)
    return Table.of(map(str.split, lines_of(text)), "line")


def _sizes(top: Table, vertices: str, edges: str) -> tuple[int, int]:
    for what, size, limit in ("vertices", vertices, MAX_LINKS), ("conflicts", edges, MAX_CONFLICTS):
        if int(size) > limit:
            raise top.error(0, f"{int(size):,} {what} is past the limit of {limit:,}. Split it.")
    return int(vertices), int(edges)


def _check_claim(top: Table, claimed: int, found: float, what: str) -> None:
    if claimed != found:
        problem = f"the header claims {claimed:,} {what}, but {found:,.15g} follow."
        raise top.error(0, f"{problem} Correct it, or export the file again if it is truncated.")


def _check_shape(rows: int, columns: int) -> None:
    check_limit("links", rows, MAX_LINKS, "Split the graph.")
    if rows != columns:
        raise InputError(f"it is {rows} by {columns}. Give one row and one column for each link.")
