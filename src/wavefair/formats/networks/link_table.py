"""Networks as tables: a row for each link, or for each node's position."""

from collections.abc import Iterator

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.limits import MAX_LINKS, MAX_NODES
from wavefair.formats.networks import k7
from wavefair.formats.networks.listing import NODE_ID, SOURCE, TARGET, Listing
from wavefair.formats.networks.positions import LATITUDE, LONGITUDE, X, Y
from wavefair.formats.source import PlacedError
from wavefair.formats.tables.spreadsheet import csv_cells, optional_cells
from wavefair.formats.tables.table import Table, read_table
from wavefair.links.model.network import LINK_FIELDS, Network

_POSITION_COLUMNS = (*NODE_ID, *X, *Y, *LATITUDE, *LONGITUDE)


def read_link_table(path: FilePath, content: bytes | str) -> Listing:
    known = (*SOURCE, *TARGET, *_POSITION_COLUMNS)
    table = read_table(path, known_columns=known, max_rows=MAX_LINKS, content=content)
    listing = Listing(path)
    # A header of positions above it makes this row a node, whatever its words.
    above = table.take(slice(table.header_row(SOURCE, TARGET) or 0))
    links = None if _below_positions(above) is not None else table.below_header(SOURCE, TARGET)
    if links is not None:
        if k7.is_trace(links):
            return k7.summarise(links)
        listing.add_links(links)
    elif (nodes := _below_positions(table)) is not None:
        listing.add_nodes(nodes)
    else:
        listing.add_links(_bare_pairs(table))
        listing.notes.append("Found no header; read each row as source, target.")
    return listing


def read_node_table(path: FilePath) -> Table:
    """Read a table of node ids and their attributes."""
    table = read_table(
        path, known_columns=(*_POSITION_COLUMNS, "demand", "gateway", "radios"), max_rows=MAX_NODES
    )
    nodes = _below_positions(table) or table.below_header(NODE_ID)
    if nodes is None or nodes.find(*NODE_ID) is None:
        raise PlacedError(f"{path}: no column names the nodes. Add a header such as id,x,y.")
    return nodes


def csv_lines(network: Network) -> Iterator[str]:
    """Yield `source,target`, with `weight` and `min_share` where some link has its own."""
    if network.conflicts is not None:
        raise InputError("A conflict graph has no nodes to list. Write it as .json.")
    sources, targets = np.array(csv_cells(network.nodes), object)[network.ends.T].tolist()
    columns = {"source": sources, "target": targets}
    if network.radios is not None:
        columns |= zip(LINK_FIELDS[2:], map(optional_cells, network.radios.T.tolist()), strict=True)
    if (network.weights != 1).any():
        columns["weight"] = list(map(repr, network.weights.tolist()))
    if not np.isnan(network.min_share).all():
        columns["min_share"] = [
            repr(share).replace("nan", "") for share in network.min_share.tolist()
        ]
    if network.delivery is not None:
        means = network.delivery.mean(axis=2)[:, : 2 - network.directed].min(axis=1)
        columns["delivery"] = list(map(repr, means.tolist()))
    yield ",".join(columns) + "\n"
    yield from (",".join(row) + "\n" for row in zip(*columns.values(), strict=True))


def _below_positions(table: Table) -> Table | None:
    nodes = table.below_header(LATITUDE, LONGITUDE)
    return table.below_header(X, Y) if nodes is None else nodes


def _bare_pairs(table: Table) -> Table:
    """Accept two columns without a header, if the first row cannot be one in other words."""
    rows = table.without_comments()
    if len(rows) and (rows.filled_widths == 2).all():
        codes = np.column_stack([rows.column(0), rows.column(1)])
        has_digits = all(any(map(str.isdigit, cell)) for cell in rows.row(0)[:2])
        if has_digits or np.isin(codes[0], codes[1:]).any():
            return rows.with_header(("source", "target"))
    raise table.error(
        0,
        f"found {str(table.row(0))[:100]} and no header. Name the columns source and target for "
        "links, or id, x and y (or latitude and longitude) for positions.",
    )
