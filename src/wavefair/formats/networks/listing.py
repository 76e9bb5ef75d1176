"""What a network file lists, before any filter, weight or merge is applied."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.limits import MAX_RADIOS
from wavefair.core.types import Floats, Ints
from wavefair.core.words import counted
from wavefair.formats.tables.spreadsheet import unescaped
from wavefair.formats.tables.table import Table
from wavefair.links.model.network import Signals


def _spellings(*names: str) -> tuple[str, ...]:
    return tuple(name + tail for tail in ("", "_id", "_node", "_node_id") for name in names)


SOURCE = (
    *_spellings("source", "src", "from", "sender", "transmitter", "tx"),
    "node1",
    "node_a",
    "u",
)
TARGET = (
    *_spellings("target", "dst", "to", "receiver", "destination", "dest", "rx"),
    "node2",
    "node_b",
    "v",
)
RADIOS = tuple(
    tuple(f"{end}_{kind}" for kind in ("radio", "sector") for end in ends)
    for ends in (("source", "src", "from", "tx"), ("target", "dst", "to", "rx"))
)
NODE_ID = ("id", "node_id", "node", "name", "node_name", "label", "site", "site_id", "hostname")


@dataclass(eq=False)
class Listing:
    """Nodes and link records, with the tables that hold their attributes.

    Attributes
    ----------
    ends : (num_records, 2)
        Indices into `nodes`, one pair for each row of `links`.
    node_tables
        Tables of node attributes, each with the node of every row.
    channel_delivery : (num_records, channels)
        Each record's delivery ratio on each channel that was measured.
    two_way_delivery
        `Network.delivery`, from our own files.
    is_two_way
        Whether each record stands for both directions.
    is_survey
        Whether a direction that is not listed was not heard.
    says_directed, is_always_directed
        Whether the file calls itself directed, and whether that holds without `directed`.
    default_filter
        A condition that applies unless the user filters on the same attribute.
    """

    path: FilePath
    nodes: list[str] = field(default_factory=list)
    ends: Ints = field(default_factory=lambda: np.empty((0, 2), np.int32))
    links: Table | None = None
    channel_delivery: Floats | None = None
    two_way_delivery: Floats | None = None
    link_names: Sequence[str] = ()
    node_tables: list[tuple[Table, Ints]] = field(default_factory=list)
    signals: Signals | None = None
    is_two_way: bool = False
    is_survey: bool = False
    says_directed: bool = False
    is_always_directed: bool = False
    cost_is_etx: bool = False
    default_filter: str | None = None
    notes: list[str] = field(default_factory=list)

    def add_nodes(self, table: Table) -> Ints:
        """Take a table with a row for each node. Without ids, rows are counted from 0."""
        column = table.find(*NODE_ID)
        rows: Ints
        if column is None:
            ids, rows = [str(row) for row in range(len(table))], np.arange(len(table))
            self.notes.append("Numbered the nodes from 0, since they have no id or name.")
        else:
            ids, indices = table.ids(column)
            rows = indices[:, 0]
        self.node_tables.append((table, self._indices(ids)[rows]))
        self.notes += table.notes
        return self.node_tables[-1][1]

    def add_links(self, table: Table) -> None:
        """Take a table with a row for each link record."""
        ids, pairs = table.ids(table.index(*SOURCE), table.index(*TARGET))
        declared = len(self.nodes)
        self.links, self.ends = table, self._indices(ids)[pairs]
        self.notes += table.notes
        if declared and (added := self.nodes[declared:]):
            self.notes.append(
                f"Added {counted(len(added), 'node')} that only links name: {some(added)}."
            )

    def check_spellings(self) -> None:
        """Refuse ids that look like one node spelt in two ways, unless nodes are listed as such."""
        text = "|".join(self.nodes)
        if text.isascii() and text == text.lower() and len(text.split()) < 2:
            return
        declared = {node for _, nodes in self.node_tables for node in nodes.tolist()}
        first: dict[str, int] = {}
        alike = []
        for node, name in enumerate(self.nodes):
            other = first.setdefault(" ".join(normalize("NFKC", name).casefold().split()), node)
            if other == node:
                continue
            both = f"{self.nodes[other]!a} and {name!a}"
            if not declared >= {other, node}:
                raise InputError(
                    f"the ids {both} differ only in letter case, Unicode form or spaces. "
                    "Spell them alike or, if they are two nodes, list both in `nodes`."
                )
            alike.append(both)
        if alike:
            self.notes.append(f"Kept apart ids that look alike, as they are listed: {some(alike)}.")

    def _indices(self, ids: list[str]) -> Ints:
        if not self.nodes and len(set(ids)) == len(ids):
            self.nodes = ids
            return np.arange(len(ids), dtype=np.int32)
        index = {node: place for place, node in enumerate(self.nodes)}
        found = [index.setdefault(node, len(index)) for node in ids]
        self.nodes = list(index)
        return np.array(found, np.int32)


def radios_in(rows: Table) -> NDArray[np.str_] | None:
    """Return (num_rows, 2) names of radios, or None if no row has any."""
    columns = [rows.find(*names) for names in RADIOS]
    if columns == [None, None]:
        return None
    codes = [np.zeros(len(rows), int) if each is None else rows.column(each) for each in columns]
    present, places = np.unique(codes, return_inverse=True)
    texts = [rows.texts[code] for code in present.tolist()]
    names = np.array(unescaped(texts) if rows.noun == "row" else texts, str)
    return names[places.reshape(2, -1).T] if present.any() else None


def radio_counts_of(listing: Listing) -> Ints | None:
    """Return each node's `radios`, with 0 where no table gives any."""
    counts = np.zeros(len(listing.nodes), int)
    for table, nodes in listing.node_tables:
        if (column := table.find("radios", "sectors")) is not None:
            is_given = table.column(column) > 0
            rows = table.take(is_given)
            counts[nodes[is_given]] = own = rows.counts(column, MAX_RADIOS + 1)
            rows.require(own > 0, column, "give at least 1")
    return counts if counts.any() else None


def pair_keys(ends: Ints, size: int) -> Ints:
    """Return one number for each ordered pair of indices below `size`."""
    return ends[:, 0].astype(np.int64) * size + ends[:, 1]


def some(names: Sequence[object]) -> str:
    """List the first few names."""
    return ", ".join(map(str, names[:5])) + (", ..." if len(names) > 5 else "")
