"""A network of radio links, with each link's weight and minimum."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wavefair.core.errors import InputError, check_count
from wavefair.core.limits import MAX_CONFLICTS, MAX_LINKS, MAX_RADIOS, check_limit
from wavefair.core.tabular import Columns
from wavefair.core.types import Bools, Floats, Ints
from wavefair.core.words import counted
from wavefair.links.model.columns import (
    checked_bands,
    checked_delivery,
    checked_radios,
    index_pairs,
    per_link,
    position_table,
)
from wavefair.links.model.directions import Merger, opposite, or_the_other_way
from wavefair.links.model.history import Rounds
from wavefair.links.model.wires import Wires, checked_wires, no_wires

LINK_FIELDS = ("source", "target", "source_radio", "target_radio")

TWO_WAY_COLUMNS = {
    "radios": "",
    "is_assigned": False,
    "rate_parts": 1.0,
    "delivery": 1.0,
    "round_delivery": 1.0,
}
"""The optional arrays with an entry for each end or direction, and what a plain link has there."""

LINK_COLUMNS = TWO_WAY_COLUMNS | {"loses_acks": False, "bands": ""}
"""All the optional arrays with a row for each link."""


class Signals(NamedTuple):
    """Mean received power for each ordered pair of nodes that was heard, by node index."""

    sender: Ints
    receiver: Ints
    rssi_dbm: Floats

    def __repr__(self) -> str:
        return f"Signals({counted(len(self.sender), 'pair')})"


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Links between nodes, or a bare conflict graph. Build one with a `from_` method.

    Attributes
    ----------
    nodes
        The user's node ids. Empty for a conflict graph.
    ends : (num_links, 2)
        Each link's source and target, as indices into `nodes`. No rows for a conflict graph.
    weights : (num_links,)
        Rate when active, in the faster direction.
    rate_parts : (num_links, 2)
        The part of that rate which packets have along each link and against it.
    min_share : (num_links,)
        Each link's own minimum share of slots; NaN where the run's `min_share` applies.
    delivery : (num_links, 2, hopping channels)
        The part of the packets that arrives along each link and against it; only traffic loses any.
        It may be given without the last axis, or the last two.
    hopping_sequence
        The numbers of those channels, in the order that radios hop; empty if they are not known.
    loses_acks : (num_links,)
        Whether each direction has a ratio of its own, so that acknowledgements are lost at the
        other's. A single ratio counts the way back already.
    rounds, round_delivery : (num_links, 2, num_rounds, hopping channels)
        The history of a measured trace. `delivery` is then its mean over time.
    bands : (num_links,)
        The name of each link's band; empty where it is unknown.
    wires
        Cables between nodes. They are not links, and only traffic uses them.
    is_leaf : (num_nodes,)
        The nodes that forward nothing.
    positions_m : (num_nodes, 2 or 3)
        Cartesian position [m]; NaN where unknown.
    conflicts : (num_conflicts, 2)
        For a conflict graph: pairs of link indices, each pair once.
    link_names
        The user's link ids; empty where each link goes by its ends.
    radios : (num_links, 2)
        The name of the radio at each end, within its node; empty where it has none.
    radio_counts : (num_nodes,)
        For a node without named radios, how many it has; 0 where the run's `radios` applies.
    is_assigned : (num_links, 2)
        The ends whose radio was chosen for the user.
    rate_unit
        The unit of the weights, as the file's header spells it; empty if it names none.
    notes
        What was merged or dropped on the way in.
    """

    nodes: Sequence[Hashable]
    ends: Ints
    weights: Floats
    min_share: Floats
    directed: bool = False
    positions_m: Floats | None = None
    signals: Signals | None = None
    conflicts: Ints | None = None
    link_names: Sequence[Hashable] = ()
    delivery: Floats | None = None
    radios: NDArray[np.str_] | None = None
    radio_counts: Ints | None = None
    is_assigned: Bools | None = None
    rate_parts: Floats | None = None
    loses_acks: Bools | None = None
    hopping_sequence: tuple[int, ...] = ()
    rounds: Rounds | None = None
    round_delivery: Floats | None = None
    bands: NDArray[np.str_] | None = None
    wires: Wires = field(default_factory=no_wires)
    is_leaf: Bools | None = None
    rate_unit: str = ""
    notes: tuple[str, ...] = field(default=())

    def __post_init__(self) -> None:
        count = len(self.ends) if self.conflicts is None else len(self.link_names)
        check_limit("links", count, MAX_LINKS, "Split the network.")
        if len(self.link_names) and not len(set(self.link_names)) == len(self.link_names) == count:
            raise InputError(f"Give each of the {count} links an id of its own.")
        object.__setattr__(self, "weights", per_link("weights", self.weights, count))
        object.__setattr__(self, "min_share", per_link("min_share", self.min_share, count))
        if self.delivery is not None:
            if self.loses_acks is None:
                object.__setattr__(self, "loses_acks", np.full(count, np.ndim(self.delivery) > 1))
            object.__setattr__(self, "delivery", checked_delivery(self.delivery, count))
        if self.bands is not None:
            object.__setattr__(self, "bands", checked_bands(self.bands, count))
        if self.radios is not None:
            object.__setattr__(self, "radios", checked_radios(self.radios, count))
        is_bad = ~np.isfinite(self.weights) | (self.weights < 0)
        if is_bad.any():
            link = int(is_bad.argmax())
            raise InputError(
                f"Link {self.describe_link(link)} has weight {self.weights[link]:g}; "
                "give a finite number of at least 0."
            )

    def _with_checked_shares(self) -> Self:
        """Refuse a given share outside 0 to 1. One that follows from traffic may be above 1."""
        is_bad = (self.min_share < 0) | (self.min_share > 1)
        if is_bad.any():
            link = int(is_bad.argmax())
            raise InputError(
                f"Link {self.describe_link(link)} has min_share {self.min_share[link]:g}; "
                "give a share from 0 to 1."
            )
        return self

    @classmethod
    def from_links(
        cls,
        links: Iterable[Sequence[Hashable]],
        *,
        ids: Sequence[Hashable] = (),
        weights: ArrayLike = 1.0,
        min_share: ArrayLike = np.nan,
        delivery: ArrayLike | None = None,
        radios: ArrayLike | None = None,
        radio_counts: Mapping[Any, int] | None = None,
        bands: ArrayLike | None = None,
        wires: Iterable[Sequence[Any]] = (),
        leaves: Iterable[Hashable] = (),
        directed: bool = False,
        nodes: Iterable[Hashable] = (),
        positions_m: Mapping[Any, Sequence[float]] | None = None,
        rssi_dbm: Mapping[tuple[Any, Any], float] | None = None,
    ) -> Self:
        """Build a network from (source, target) pairs of any hashable ids.

        Self-loops are dropped. Repeated links merge, keeping the largest minimum, and the
        largest weight and delivery ratio of each direction.

        Parameters
        ----------
        ids
            A name for each link, which it keeps when its ends change. By default, its ends.
        radios
            For each link, the names of its source's and its target's radio. Links on different
            radios do not merge.
        radio_counts
            By node, how many radios it has. Its links are then dealt out to them.
        bands
            A name for each link's band. Links on different bands do not interfere.
        wires
            Cables as (source, target) or (source, target, rate), which take no airtime.
        leaves
            The nodes that forward nothing.
        nodes
            Nodes to keep even if they have no link.
        positions_m
            Each node's x, y and optionally z [m].
        rssi_dbm
            Mean received power [dBm] by (sender, receiver). Pairs left out were not heard.
        """
        pairs = list(links)
        if odd := [pair for pair in pairs if isinstance(pair, str) or len(pair) != 2]:
            raise InputError(f"Link {odd[0]!r} is not a pair; give (source, target).")
        flat = list(chain.from_iterable(pairs))
        cables = checked_wires(wires)
        wired = chain.from_iterable(wire[:2] for wire in cables)
        known = dict.fromkeys(chain(nodes, flat, wired, chain.from_iterable(rssi_dbm or ())))
        index = {node: position for position, node in enumerate(known)}
        ends = np.fromiter(map(index.__getitem__, flat), np.int32, len(flat)).reshape(-1, 2)
        counts = np.zeros(len(index), int)
        for node, count in (radio_counts or {}).items():
            if node not in index:
                raise InputError(f"The network has no node {node!r} to give radios.")
            counts[index[node]] = check_count(f"radios of {node!r}", count, most=MAX_RADIOS)
        is_leaf = np.zeros(len(index), bool)
        for node in leaves:
            if node not in index:
                raise InputError(f"The network has no node {node!r} to make a leaf.")
            is_leaf[index[node]] = True
        network = cls.from_indices(
            list(known),
            ends,
            bands=bands,
            radios=radios,
            radio_counts=counts if radio_counts else None,
            ids=ids,
            delivery=delivery,
            weights=weights,
            min_share=min_share,
            directed=directed,
            positions_m=None if positions_m is None else position_table(known, positions_m),
            signals=None if rssi_dbm is None else _signal_table(index, rssi_dbm),
        )
        return replace(
            network, wires=Wires.listed(cables, index), is_leaf=is_leaf if is_leaf.any() else None
        )

    @classmethod
    def from_indices(
        cls,
        nodes: Sequence[Hashable],
        ends: Ints,
        *,
        ids: Sequence[Hashable] = (),
        weights: ArrayLike = 1.0,
        min_share: ArrayLike = np.nan,
        delivery: ArrayLike | None = None,
        radios: ArrayLike | None = None,
        radio_counts: Ints | None = None,
        bands: ArrayLike | None = None,
        reverse_weights: ArrayLike = np.nan,
        loses_acks: Bools | None = None,
        directed: bool = False,
        positions_m: Floats | None = None,
        signals: Signals | None = None,
    ) -> Self:
        """Like `from_links`, with `ends` as (num_links, 2) indices into `nodes`.

        `reverse_weights` are the rates from target to source, where no record gives them.
        """
        ends = index_pairs("ends", ends, len(nodes))
        records = cls(
            nodes,
            ends,
            np.asarray(weights),
            np.asarray(min_share),
            link_names=ids,
            delivery=None if delivery is None else np.asarray(delivery),
            loses_acks=loses_acks,
            radios=None if radios is None else np.asarray(radios),
            radio_counts=radio_counts,
            bands=None if bands is None else np.asarray(bands),
        )._with_checked_shares()
        if records.delivery is not None and np.ndim(np.asarray(delivery)) < 2:
            records = records._with_opposite_delivery()
        back = per_link("reverse_weights", reverse_weights, len(ends))
        is_apart = ends[:, 0] != ends[:, 1]
        if not is_apart.all():
            records = records.subset(is_apart)
        network = records._with_a_radio_for_each_band()._merged(back[is_apart], directed=directed)
        notes = []
        if loops := int((~is_apart).sum()):
            notes.append(f"Dropped {counted(loops, 'self-loop')}.")
        if repeats := int(is_apart.sum()) - network.num_links:
            notes.append(
                f"Merged {counted(repeats, 'record')} for links that are listed twice or in both "
                "directions, keeping the largest minimum and each direction's largest weight."
            )
        return replace(network, positions_m=positions_m, signals=signals, notes=tuple(notes))

    def _with_opposite_delivery(self) -> Self:
        """Where each record has one ratio, take the way back from the opposite record."""
        assert self.delivery is not None
        along = self.delivery[:, 0]
        back = opposite(self.radio_ends, along)
        return replace(
            self,
            delivery=or_the_other_way(np.stack([along, back], axis=1)),
            loses_acks=~np.isnan(back[:, 0]),
        )

    def _with_a_radio_for_each_band(self) -> Self:
        """A node with links on several bands has a radio for each, unless it states its radios."""
        if self.bands is None:
            return self
        bands = np.column_stack([self.bands, self.bands])
        radios = np.full(self.ends.shape, "") if self.radios is None else self.radios
        one_band = np.full(self.num_nodes, "", bands.dtype)
        one_band[self.ends] = bands
        is_split = np.zeros(self.num_nodes, bool)
        is_split[self.ends[bands != one_band[self.ends]]] = True
        is_split[self.ends[(bands == "") | (radios != "")]] = False
        if self.radio_counts is not None:
            is_split &= self.radio_counts == 0
        if not is_split.any():
            return self
        return replace(self, radios=np.where(is_split[self.ends], bands, radios))

    def _merged(self, reverse_weights: Floats, *, directed: bool) -> Self:
        """Join the records that are one link."""
        merger = Merger.of(self.radio_ends, directed=directed)
        rates = or_the_other_way(merger.each_way(np.column_stack([self.weights, reverse_weights])))
        weights = rates[:, 0] if directed else np.maximum(*rates.T)
        parts = None
        if not directed and (rates[:, 0] != rates[:, 1]).any():
            parts = np.divide(rates.T, weights, out=np.ones(rates.T.shape), where=weights > 0).T
        merged: dict[str, Any] = {}
        if self.delivery is not None and self.loses_acks is not None:
            merged["delivery"] = or_the_other_way(merger.each_way(self.delivery))
            merged["loses_acks"] = merger.largest(1.0 * self.loses_acks) > 0
        return replace(
            self.subset(merger.first) if merger.repeats.size else self,
            weights=weights,
            min_share=merger.largest(self.min_share),
            rate_parts=parts,
            directed=directed,
            **merged,
        )

    @classmethod
    def from_conflicts(
        cls,
        links: Sequence[Hashable] | int,
        conflicts: ArrayLike,
        *,
        weights: ArrayLike = 1.0,
        min_share: ArrayLike = np.nan,
    ) -> Self:
        """Build a conflict graph from link ids (or their count) and pairs of link indices."""
        names = range(links) if isinstance(links, int | np.integer) else links
        check_limit("links", len(names), MAX_LINKS, "Split the network.")
        pairs = np.sort(index_pairs("conflicts", conflicts, len(names)), axis=1)
        check_limit("conflicts", len(pairs), MAX_CONFLICTS, "Split the network.")
        if (looped := pairs[pairs[:, 0] == pairs[:, 1], 0]).size:
            raise InputError(f"Link {names[looped[0]]} conflicts with itself; remove that pair.")
        keys = np.sort(pairs[:, 0].astype(np.int64) * len(names) + pairs[:, 1])
        keys = keys[np.diff(keys, prepend=-1) > 0]
        return cls(
            (),
            np.empty((0, 2), np.int32),
            np.asarray(weights),
            np.asarray(min_share),
            conflicts=np.column_stack(np.divmod(keys, max(len(names), 1))).astype(np.int32),
            link_names=names,
        )._with_checked_shares()

    @property
    def num_links(self) -> int:
        return len(self.weights)

    @property
    def num_nodes(self) -> int:
        return len(self.nodes)

    @property
    def rates(self) -> Floats:
        """(num_links, 2): the rate along each link and against it."""
        if self.rate_parts is None:
            return np.column_stack([self.weights, self.weights])
        exact = self.weights[:, None] * self.rate_parts
        whole = exact.round()
        return np.where(np.isclose(exact, whole, rtol=1e-12, atol=0), whole, exact)

    @cached_property
    def arc_ends(self) -> Ints:
        """(num_arcs, 2) senders and receivers: along the links, against them, and so the wires."""
        wired = self.wires.ends
        return np.concatenate([self.ends, self.ends[:, ::-1], wired, wired[:, ::-1]])

    @cached_property
    def link_ids(self) -> tuple[Hashable, ...]:
        """Each link's stable id: its name if links have names, else (source, target).

        Where several links join two nodes, the names of their two radios follow.
        """
        if len(self.link_names) or self.radios is None:
            return tuple(self.link_names) or self.link_ends
        own = np.where(False if self.is_assigned is None else self.is_assigned, "", self.radios)
        return tuple(
            pair + tuple(names) if is_parallel else pair
            for pair, names, is_parallel in zip(
                self.link_ends, own.tolist(), self.is_parallel.tolist(), strict=True
            )
        )

    @cached_property
    def is_parallel(self) -> Bools:
        """Whether another link joins the same nodes, in the same direction if links have one."""
        if self.radios is None:
            return np.zeros(self.num_links, bool)
        pairs = self.ends if self.directed else np.sort(self.ends, axis=1)
        _, group, sizes = np.unique(pairs, axis=0, return_inverse=True, return_counts=True)
        return sizes[group.ravel()] > 1

    @cached_property
    def radio_ends(self) -> Ints:
        """(num_links, 2): each link's radios, numbered across the network."""
        if self.radios is None:
            return self.ends
        names, number = np.unique(self.radios, return_inverse=True)
        keys = self.ends.astype(np.int64).ravel() * len(names) + number.ravel()
        return np.unique(keys, return_inverse=True)[1].reshape(-1, 2).astype(np.int32)

    @property
    def num_radios(self) -> int:
        return self.num_nodes if self.radios is None else int(self.radio_ends.max(initial=0)) + 1

    @cached_property
    def link_ends(self) -> tuple[tuple[Hashable, Hashable], ...]:
        sources, targets = (map(self.nodes.__getitem__, side) for side in self.ends.T.tolist())
        return tuple(zip(sources, targets, strict=True))

    @cached_property
    def link_index(self) -> Mapping[Hashable, int]:
        """Each link's position by id or by its ends, in either order if it is undirected."""
        index: dict[Hashable, int] = {link: place for place, link in enumerate(self.link_ends)}
        if not self.directed:
            index |= {link[::-1]: place for place, link in enumerate(self.link_ends)}
        names = self.link_names if self.radios is None else self.link_ids
        return index | {name: position for position, name in enumerate(names)}

    def find_links(self, link_ids: Iterable[Hashable]) -> Ints:
        """Return the position of each link, refusing ids that the network lacks."""
        try:
            return np.array([self.link_index[link] for link in link_ids], dtype=np.int64)
        except KeyError as error:
            raise InputError(f"The network has no link {error.args[0]!r}.") from error
        except TypeError as error:
            raise InputError(
                "Give a list of link ids, each as a tuple (source, target)."
            ) from error

    def per_node(self, links: Ints) -> Ints:
        """Count how many of these links, repeats included, touch each node."""
        return np.bincount(self.ends[links].ravel(), minlength=self.num_nodes)

    def describe_link(self, link: int) -> str:
        """Name a link for people."""
        if self.conflicts is not None:
            return str(self.link_names[link])
        radios = ("", "") if self.radios is None else self.radios[link]
        source, target = (
            f"{self.nodes[end]}/{radio}" if radio else f"{self.nodes[end]}"
            for end, radio in zip(self.ends[link], radios, strict=True)
        )
        return f"{source} {'->' if self.directed else '-'} {target}"

    def link_record(self, link: int) -> dict[str, str]:
        """Name a link for JSON: its `source` and `target`, or its `link` in a conflict graph."""
        if self.conflicts is not None:
            return {"link": str(self.link_names[link])}
        source, target = self.link_ends[link]
        radios = () if self.radios is None else self.radios[link].tolist()
        return dict(zip(LINK_FIELDS, (str(source), str(target), *radios), strict=False))

    def link_columns(self) -> dict[str, list[Hashable]]:
        """Name all links as `link_record` does, in columns that hold the user's own ids."""
        if self.conflicts is not None:
            return {"link": list(self.link_names)}
        columns = [[self.nodes[node] for node in side] for side in self.ends.T.tolist()]
        if self.radios is not None:
            columns += self.radios.T.tolist()
        return dict(zip(LINK_FIELDS, columns, strict=False))

    def link_table(self) -> Columns:
        """Return the columns that open any table of links: their names and their weights."""
        names = {"link": list(self.link_names)} if len(self.link_names) else {}
        return {**names, **self.link_columns(), "weight": self.weights}

    def with_values(
        self, *, weights: ArrayLike | None = None, min_share: ArrayLike | None = None
    ) -> Self:
        """Return the same links with other weights or minimums."""
        changed = self if weights is None else replace(self, weights=np.asarray(weights))
        if min_share is None:
            return changed
        return replace(changed, min_share=np.asarray(min_share))._with_checked_shares()

    def subset(self, links: ArrayLike) -> Self:
        """Return only the links chosen by a mask or by positions. Every node stays."""
        chosen = np.arange(self.num_links)[np.asarray(links)]
        part: dict[str, Any] = {
            "weights": self.weights[chosen],
            "min_share": self.min_share[chosen],
            "link_names": (),
        }
        if len(self.link_names):
            part["link_names"] = [self.link_names[link] for link in chosen]
        for name in LINK_COLUMNS:
            if (column := getattr(self, name)) is not None:
                part[name] = column[chosen]
        if self.conflicts is None:
            return replace(self, ends=self.ends[chosen], **part)
        renumbered = np.full(self.num_links, -1, np.int32)
        renumbered[chosen] = np.arange(len(chosen))
        pairs = renumbered[self.conflicts]
        return replace(self, conflicts=pairs[(pairs >= 0).all(axis=1)], **part)

    def __repr__(self) -> str:
        if self.conflicts is not None:
            return f"Network({self.num_links} links, {len(self.conflicts)} conflicts)"
        return f"Network({self.num_links} links, {self.num_nodes} nodes)"


def _signal_table(
    index: Mapping[Hashable, int], rssi_dbm: Mapping[tuple[Any, Any], float]
) -> Signals:
    pairs = np.array([(index[a], index[b]) for a, b in rssi_dbm], dtype=np.int32).reshape(-1, 2)
    levels = np.array(list(rssi_dbm.values()), dtype=np.float64)
    if not np.isfinite(levels).all():
        raise InputError("rssi_dbm must be finite; leave out the pairs that were not heard.")
    return Signals(pairs[:, 0], pairs[:, 1], levels)
