"""SciPy matrices as conflict graphs: `scipy.sparse.save_npz` files and Matrix Market."""

import io
from dataclasses import replace
from typing import Any

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.limits import MAX_CONFLICTS, MAX_LINKS, check_limit
from wavefair.core.words import counted
from wavefair.formats.source import check_archive, damaged
from wavefair.links.model.network import Network


def read_sparse_npz(path: FilePath, data: bytes) -> Network:
    """Read rows as links, numbered from 0."""
    from scipy import sparse

    with damaged("a matrix from scipy.sparse.save_npz"):
        check_archive(data)
        with np.load(io.BytesIO(data)) as arrays:
            _check_shape(*arrays["shape"])
        matrix = sparse.load_npz(io.BytesIO(data))
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)  # SciPy trusts the indices otherwise
    return conflict_graph(matrix, first_id=0)


def read_matrix_market(path: FilePath, text: str) -> Network:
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


def _check_shape(rows: int, columns: int) -> None:
    check_limit("links", rows, MAX_LINKS, "Split the graph.")
    if rows != columns:
        raise InputError(f"it is {rows} by {columns}. Give one row and one column for each link.")


def conflict_graph(matrix: Any, *, first_id: int) -> Network:
    """Make a link of each row of a square matrix, and a conflict of each value off its diagonal."""
    pairs = np.column_stack(matrix.nonzero())
    apart = pairs[:, 0] != pairs[:, 1]
    network = Network.from_conflicts(range(first_id, first_id + matrix.shape[0]), pairs[apart])
    notes = [f"Ignored {counted((~apart).sum(), 'value')} on the diagonal."] * (not apart.all())
    return replace(network, notes=tuple(notes))
