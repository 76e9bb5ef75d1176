"""What a network file lists, before any filter, weight or merge is applied."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wavefair.core.errors import InputError
from wavefair.core.limits import MAX_RADIOS
from wavefair.core.lists import first_of_each
from wavefair.core.types import Bools, Floats, Ints
from wavefair.core.words import counted, listed
from wavefair.formats.notes import note
from wavefair.formats.tables.ids import lookalikes
from wavefair.formats.tables.roles import ENDS, fitting, words
from wavefair.formats.tables.table import Table
from wavefair.links.model.directions import opposite
from wavefair.links.model.history import Rounds
from wavefair.links.model.network import Signals

_PARENTS = {"parent", "upstream", "uplink", "up", "via", "next"}
_FLOAT_ID = re.compile(r"\d+\.0")


class NodeTable(NamedTuple):
    """A table of node attributes, and the node of each row."""

    table: Table
    nodes: Ints


@dataclass(eq=False)
class Listing:
    """Nodes and link records, with the tables that hold their attributes.

    Attributes
    ----------
    ends : (num_records, 2)
        Indices into `nodes`, one pair for each row of `links`.
    delivery, loses_acks : (num_records, 2, rounds * channels), (num_records,)
        As in `Network`, where the file gives more than a ratio for each record.
    reverse_weights : (num_records,)
        The rates against the records, where the file gives them.
    is_two_way, is_survey
        Whether each record stands for both directions, and whether one not listed was not heard.
    says_directed, is_always_directed
        Whether the file calls itself directed, and whether that holds without `directed`.
    etx_key
        What the file's dialect calls ETX.
    bands, medium : (num_records,)
        Once the records are sorted: their bands, and a number that differs between radio links,
        wires and tunnels.
    """

    nodes: list[str] = field(default_factory=list)
    ends: Ints = field(default_factory=lambda: np.empty((0, 2), np.int32))
    links: Table = field(default_factory=lambda: Table.of([], "link"))
    node_tables: list[NodeTable] = field(default_factory=list)
    link_names: Sequence[str] = ()
    delivery: Floats | None = None
    loses_acks: Bools | None = None
    hopping_sequence: tuple[int, ...] = ()
    rounds: Rounds | None = None
    reverse_weights: Floats | None = None
    signals: Signals | None = None
    is_two_way: bool = False
    is_survey: bool = False
    says_directed: bool = False
    is_always_directed: bool = False
    etx_key: str = ""
    bands: NDArray[np.str_] | None = None
    medium: Ints | None = None

    def add_nodes(self, table: Table, known: Collection[str] = ()) -> Ints:
        """Take a table with a row for each node. Without ids, rows are counted from 0."""
        rows: Ints
        column = id_column(table, known)
        if column is None:
            ids = list(map(str, range(len(table))))
            rows = np.arange(len(table))
            note("Numbered the nodes from 0. If a column names them, pass `column='id=NAME'`.")
        else:
            texts, codes = table.ids(column)
            first, rows = first_of_each(codes[:, 0])  # so that nodes keep the order of their rows
            ids = [texts[code] for code in codes[first, 0].tolist()]
        nodes = self.indices(ids)[rows]
        self.node_tables.append(NodeTable(table, nodes))
        return nodes

    def add_links(self, table: Table) -> None:
        """Take a table with a row for each link record."""
        table.needs("source", "target")
        self.links = _without_float_ids(_without_roots(table))
        ids, pairs = self.links.ids("source", "target")
        declared = len(self.nodes)
        self.ends = self.indices(ids)[pairs]
        if 0 < declared < len(self.nodes):
            added = self.nodes[declared:]
            note(f"Added {counted(len(added), 'node')} that only links name: {some(added)}.")

    def indices(self, ids: list[str]) -> Ints:
        """Return the places of these distinct ids in `nodes`, adding the new ones."""
        if not self.nodes:
            self.nodes = ids
            return np.arange(len(ids), dtype=np.int32)
        index = {node: place for place, node in enumerate(self.nodes)}
        found = [index.setdefault(node, len(index)) for node in ids]
        self.nodes = list(index)
        return np.array(found, np.int32)

    def check_spellings(self) -> None:
        """Refuse ids that look like one node spelt in two ways, unless nodes are listed as such."""
        is_listed = np.zeros(len(self.nodes), bool)
        for _, nodes in self.node_tables:
            is_listed[nodes] = True
        alike = []
        for first, other in lookalikes(self.nodes):
            alike.append(f"{self.nodes[first]!a} and {self.nodes[other]!a}")
            if not is_listed[[first, other]].all():
                raise InputError(
                    f"the ids {alike[-1]} differ only in case, Unicode form, dashes or spaces. "
                    "Spell them alike or, if they are two nodes, list both in `nodes`."
                )
        if alike:
            note(f"Kept apart listed ids that look alike: {some(alike)}.")

    def opposite(self, values: Floats) -> Floats:
        """Return for each record the best value of the same link the other way, or NaN."""
        ends = self.ends
        for labels in radios_in(self.links), self._known_bands(), self.medium:
            if labels is not None:
                names, numbers = np.unique(labels, return_inverse=True)
                apart = ends.astype(np.int64) * len(names) + numbers.reshape(len(ends), -1)
                ends = np.unique(apart, return_inverse=True)[1].reshape(-1, 2)
        return opposite(ends, values)

    def _known_bands(self) -> NDArray[np.str_] | None:
        """A record without a band may be the way back of any other between its nodes."""
        if self.bands is None:
            return None
        pairs = pair_keys(np.sort(self.ends, axis=1), len(self.nodes))
        return np.where(np.isin(pairs, pairs[self.bands == ""]), "", self.bands)

    def radio_counts(self) -> Ints | None:
        """Return each node's `radios`, with 0 where no table gives any."""
        counts = np.zeros(len(self.nodes), int)
        for table, nodes in self.node_tables:
            is_given = table.is_filled("radios")
            if is_given.any():
                counts[nodes[is_given]] = table.take(is_given).counts("radios", MAX_RADIOS + 1, 1)
        return counts if counts.any() else None


def id_column(nodes: Table, known: Collection[str]) -> int | None:
    """Of the columns that name the nodes, prefer one that has some `known` id."""
    columns = fitting(nodes.header, "id")
    wanted = set(known) if len(columns) > 1 else set()
    used = (at for at in columns if wanted and not wanted.isdisjoint(nodes.distinct(at)[0]))
    return next(used, nodes.find("id"))


def _without_roots(links: Table) -> Table:
    """In a table of parents, a node that has none and is another's is a root, with no link."""
    is_root = ~links.is_filled("target")
    if not is_root.any() or not _PARENTS.intersection(words(links.name("target"))):
        return links
    source, target = links.cells("source", "target").T
    is_root &= (source > 0) & np.isin(source, target)
    return links.take(~is_root)


def _without_float_ids(links: Table) -> Table:
    """Undo what a table library does to one end's numbers, when it writes 3 as 3.0."""

    def has_float_ids(rows: Table, end: str, other: str) -> bool:
        are_floats = rows.select(end, _FLOAT_ID.fullmatch).all()
        return bool(are_floats and rows.select(other, str.isdecimal).all())

    if not len(links):
        return links
    for end, other in ENDS, ENDS[::-1]:
        # The first row nearly always tells, which spares a look at every id.
        if has_float_ids(links.take([0]), end, other) and has_float_ids(links, end, other):
            note(f"Took the ids under {links.name(end)!r} as whole numbers.")
            return links.renamed([end], {text: text[:-2] for text in links.distinct(end)[0]})
    return links


def radios_in(rows: Table) -> NDArray[np.str_] | None:
    """Return (num_rows, 2) names of radios, or None if no row has any."""
    if not (rows.has("source_radio") or rows.has("target_radio")):
        return None
    names, places = rows.ids("source_radio", "target_radio", may_be_empty=True)
    return np.array(names, str)[places] if any(names) else None


def pair_keys(ends: Ints, size: int) -> Ints:
    """Return one number for each ordered pair of indices below `size`."""
    return ends[:, 0].astype(np.int64) * size + ends[:, 1]


def some(names: Sequence[object]) -> str:
    return listed(names[:5], len(names))
