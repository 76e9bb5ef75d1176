"""The tables that several results share, and the JSON records of any table."""

import math
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from wavefair.core.tabular import Columns
from wavefair.core.types import Floats
from wavefair.links.model.network import Network


def node_table(network: Network, shares: Floats) -> Columns:
    """Return each node's links, and the `airtime` that their (num_links,) shares add up to."""
    ends = network.ends.ravel()
    return {
        "id": list(network.nodes),
        "links": np.bincount(ends, minlength=network.num_nodes),
        "airtime": np.bincount(ends, shares.repeat(2), network.num_nodes),
    }


def radio_table(network: Network, shares: Floats) -> Columns:
    """The same for each radio, of a network whose radios have names."""
    assert network.radios is not None
    ends = network.radio_ends.ravel()
    _, first, links = np.unique(ends, return_index=True, return_counts=True)
    return {
        "node": [network.nodes[node] for node in network.ends.ravel()[first].tolist()],
        "radio": network.radios.ravel()[first].tolist(),
        "links": links,
        "airtime": np.bincount(ends, shares.repeat(2)),
    }


def records(columns: Columns, *, whole: Collection[str] = ()) -> list[dict[str, object]]:
    """Return a table's rows as JSON objects. The columns that are named in `whole` count slots.

    A column that is no array holds the user's ids, which become text. JSON has neither NaN nor
    infinity, so those become None.
    """
    values = [_json_values(column, is_whole=name in whole) for name, column in columns.items()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]


def _json_values(
    column: Sequence[object] | NDArray[np.generic], *, is_whole: bool
) -> Sequence[object]:
    if not isinstance(column, np.ndarray):
        return [str(name) for name in column]
    if column.dtype.kind != "f":
        return column.tolist()
    number = int if is_whole else float
    return [number(value) if math.isfinite(value) else None for value in column.tolist()]
