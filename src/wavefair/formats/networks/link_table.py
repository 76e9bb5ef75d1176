"""Networks as tables: a row for each link or for each node's position, or an edge list."""

import re

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.limits import MAX_LINKS, MAX_NODES
from wavefair.formats.networks import k7
from wavefair.formats.networks.listing import Listing
from wavefair.formats.notes import note, use
from wavefair.formats.source import RowError
from wavefair.formats.tables import reader
from wavefair.formats.tables.delimited import check_lines, lines_of
from wavefair.formats.tables.numbers import is_number
from wavefair.formats.tables.records import table_of_records
from wavefair.formats.tables.roles import ENDS, fitting, is_plainly, lacking
from wavefair.formats.tables.table import Table
from wavefair.formats.tables.workbook import TOP_ROWS

_PLANES = ("latitude", "longitude"), ("x", "y")
_PLACE_ROLES = "id", *_PLANES[0], *_PLANES[1]
_NODE = r"(\([^()]*\)|[^\s,;{]+)[\s,;]+"  # a grid's nodes are pairs
WITH_ATTRIBUTES = re.compile(rf"\s*{_NODE}{_NODE}(\{{.*\}})\s*")
"""A line that NetworkX's `write_edgelist` gives by default."""
_ATTRIBUTE = re.compile(r"""'([^']*)': (?:np\.\w+\()?('[^']*'|"[^"]*"|[{\[(].*?[}\])]|[^,})]*)""")


def read_link_table(content: bytes | str, *, is_edge_list: bool = False) -> Listing:
    table = reader.read_table(content, *ENDS, *_PLACE_ROLES, max_rows=MAX_LINKS)
    listing = Listing()
    row = reader.header_row(table, *ENDS)
    # A header of positions above it makes this row a node, whatever its words.
    plane = _plane(table.take(slice(row)))
    if plane:
        listing.add_nodes(reader.without_footer(reader.below_header(table, *plane), 0))
    elif row is None or _is_a_link(table, row):
        listing.add_links(_without_header(table, is_edge_list))
    else:
        links = reader.below_header(table, *ENDS)
        if k7.is_trace(links):
            return k7.summarise(links)
        listing.add_links(links)
    return listing


def read_edge_list(text: str) -> Listing:
    """Read what NetworkX writes: pairs alone, with a weight, or with a dict of attributes."""
    check_lines(text, MAX_LINKS)
    if not re.search(r"\}\s*$", text, re.MULTILINE):
        return read_link_table(text, is_edge_list=True)
    records = []
    for number, line in enumerate(lines_of(text), start=1):
        parts = WITH_ATTRIBUTES.fullmatch(line)
        if parts:
            source, target, attributes = parts.groups()
            values = {key: value.strip("'\"") for key, value in _ATTRIBUTE.findall(attributes)}
            records.append(values | {"source": source, "target": target})
        elif line.strip() and not line.startswith("#"):
            raise RowError(f"line {number}: give two nodes and their attributes, as in a b {{}}.")
    listing = Listing()
    listing.add_links(table_of_records(records, "link"))
    return listing


def read_node_table(content: bytes) -> Table:
    """Read a table of node ids and their attributes."""
    roles = *_PLACE_ROLES, "demand", "gateway", "radios"
    table = reader.read_table(content, *roles, max_rows=MAX_NODES)
    table = reader.below_header(table, "id", *_plane(table))
    # One file may hold them all, so none is noted as left out.
    for role in (*roles, "z", "relay", "downlink", "deadline", "reliability"):
        use(*(table.header[at] for at in fitting(table.header, role)))
    return table


def _plane(table: Table) -> tuple[str, ...]:
    return next((each for each in _PLANES if reader.header_row(table, *each) is not None), ())


def _is_a_link(table: Table, row: int) -> bool:
    """Whether words such as `node1 node2` are the ids of other rows too, and so no header."""
    if any(is_plainly(cell, role) for cell in table.row(row) for role in ENDS):
        return False
    own = table.take([row]).cells(0, 1)
    all_rows = table.cells(0, 1)
    return bool(np.isin(own, all_rows[(all_rows != own).any(axis=1)]).any())


def _without_header(table: Table, is_edge_list: bool) -> Table:
    """Accept pairs, also with a weight, if the rows cannot be a header or positions instead."""
    rows = reader.without_comments(table, "#%")
    width = int(rows.filled.max(initial=0))
    numbered = [f"column {place + 1}" for place in range(width)]
    if all(fitting(numbered, role) for role in ENDS):
        return reader.with_header(rows, numbered)
    if len(rows) == width and set(rows.distinct(*range(width))[0]) == {"0", "1"}:
        raise InputError("it looks like an adjacency matrix. Give a row for each link instead.")
    if width in (2, 3) and (rows.filled == width).all():
        first = rows.row(0)
        codes = rows.cells(0, 1)
        is_data = all(any(map(str.isdigit, cell)) for cell in first[:2])
        is_data |= bool(np.isin(codes[0], codes[1:]).any())
        if width == 3:  # id, x and y have distinct ids, and numbers in the middle
            is_position = len(np.unique(codes[:, 0])) == len(rows) and is_number(first[1])
            is_data = is_number(first[2]) and (is_edge_list or not is_position)
        if is_data or (is_edge_list and width == 2):
            header = [*ENDS, "weight"][:width]
            note(f"Found no header; read each row as {', '.join(header)}.")
            return reader.with_header(rows, header)
    row = int(table.filled[:TOP_ROWS].argmax())
    raise table.error(
        row,
        f"{lacking(table.row(row), ENDS)} With no header, give a column's number as its NAME. "
        "Positions need id, x and y, or latitude and longitude.",
    )
