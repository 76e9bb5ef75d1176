"""Find a network's links in the rows of a table that names them."""

from collections.abc import Hashable, Sequence

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.types import Ints
from wavefair.formats.networks.listing import SOURCE, TARGET, pair_keys, radios_in
from wavefair.formats.tables.table import Table, read_columns
from wavefair.links.model.network import LINK_FIELDS, Network
from wavefair.links.traffic.flows import ANY_GATEWAY

SLOT = ("slot", "timeslot", "slot_offset")
LINK = ("link", "link_id", "vertex")

_UNKNOWN, _AMBIGUOUS = -1, -2


def link_fields(network: Network) -> tuple[str, ...]:
    if network.conflicts is not None:
        return ("link",)
    return LINK_FIELDS[: 2 if network.radios is None else 4]


def read_slot_table(path: FilePath, network: Network, content: bytes | str | None = None) -> Table:
    """Read a table with a row for each slot and link."""
    ends = [SOURCE, TARGET] if network.conflicts is None else [LINK]
    return read_columns(path, SLOT, *ends, content=content)


def nodes_in(
    rows: Table, network: Network | None, column: int, *, or_any_gateway: bool = False
) -> list[Hashable]:
    """Return a column's nodes: the network's own ids, or without a network, the texts."""
    if network is None:
        texts, places = rows.ids(column)
        return [texts[place] for place in places[:, 0].tolist()]
    names = [*network.nodes, *[ANY_GATEWAY] * (or_any_gateway and ANY_GATEWAY not in network.nodes)]
    if not names:
        raise InputError("A conflict graph has no nodes to route between. Leave out the traffic.")
    return [names[place] for place in _find(rows, names, "node", column)[:, 0].tolist()]


def links_in(rows: Table, network: Network) -> Ints:
    """Return (num_rows,) link indices, refusing a row that names no link of the network."""
    return arcs_in(rows, network) % network.num_links


def arcs_in(rows: Table, network: Network) -> Ints:
    """The same, plus `num_links` where a row names its link's target first."""
    if network.conflicts is not None:
        return _find(rows, network.link_names, "link", rows.index(*LINK))[:, 0]
    columns = rows.index(*SOURCE), rows.index(*TARGET)
    pairs = _find(rows, network.nodes, "node", *columns)
    ends = network.ends if network.directed else np.vstack([network.ends, network.ends[:, ::-1]])
    keys, wanted = pair_keys(ends, network.num_nodes), pair_keys(pairs, network.num_nodes)
    order = np.argsort(keys)
    found = order.take(np.searchsorted(keys[order], wanted), mode="clip")
    for row in np.flatnonzero(keys[found] != wanted)[:1]:
        source, target = (network.nodes[node] for node in pairs[row])
        raise rows.error(
            row,
            f"the network has no link from {source!r} to {target!r}. Correct it, or read the "
            "network with the options that it was scheduled with.",
        )
    if network.radios is None:
        return found.astype(np.int32)
    radios, named = np.vstack([network.radios, network.radios[:, ::-1]]), radios_in(rows)
    named = np.full((len(rows), 2), "") if named is None else named
    is_other = (radios[found] != named) & (radios[found] != "") & (named != "")
    is_parallel = network.is_parallel[found % network.num_links]
    for row in np.flatnonzero(is_parallel | is_other.any(axis=1)).tolist():
        arcs = np.flatnonzero(keys == wanted[row])
        is_same = radios[arcs] == named[row]
        fit = (is_same | (radios[arcs] == "")).all(axis=1) * (1 + is_same.sum(axis=1))
        if not fit.any():
            known = " or ".join(map(network.describe_link, arcs[:3] % network.num_links))
            raise rows.error(row, f"give the source_radio and target_radio of {known}.")
        found[row] = arcs[fit.argmax()]
    return found.astype(np.int32)


def radio_numbers(rows: Table, network: Network, arcs: Ints) -> Ints | None:
    """Return (num_links, 2): the numbers that the rows give each link's radios, or -1."""
    if network.conflicts is not None or (named := radios_in(rows)) is None:
        return None
    is_reversed, link = np.divmod(arcs, network.num_links)
    names, places = np.unique(named, return_inverse=True)
    number = np.array([int(name) if name.isdecimal() and len(name) < 9 else -1 for name in names])
    given = number[places.reshape(-1, 2)]
    given = np.where(is_reversed[:, None], given[:, ::-1], given)
    found = np.full((network.num_links, 2), -1)
    found[link] = given
    for row in np.flatnonzero((found[link] != given).any(axis=1))[:1]:
        raise rows.error(row, "a later row puts this link on another radio. Keep it on one.")
    return found


def earlier_network(rows: Table, network: Network) -> Network:
    """Return the links that the rows name, whether or not `network` still has them."""
    if network.conflicts is not None:
        known = {str(name): name for name in network.link_names}
        return Network.from_conflicts(
            [known.get(each, each) for each in rows.ids(rows.index(*LINK))[0]], []
        )
    ids, pairs = rows.ids(rows.index(*SOURCE), rows.index(*TARGET))
    known = {str(node): node for node in network.nodes}
    return Network.from_indices(
        [known.get(each, each) for each in ids],
        pairs,
        directed=network.directed,
        radios=radios_in(rows),
    )


def _find(rows: Table, names: Sequence[Hashable], kind: str, *columns: int) -> Ints:
    ids, indices = rows.ids(*columns)
    texts = list(map(str, names))
    if rows.noun == "row":  # a table's cells lose the spaces at their ends
        texts, ids = list(map(str.rstrip, texts)), list(map(str.rstrip, ids))
    index = dict(zip(texts, range(len(texts)), strict=True))
    if len(index) < len(texts):
        index |= {text: _AMBIGUOUS for place, text in enumerate(texts) if index[text] != place}
    places = np.array([index.get(each, _UNKNOWN) for each in ids], np.int32)
    found = places[indices]
    if (places < 0).any():
        row, side = np.argwhere(found < 0)[0]
        problem = f"no {kind}" if found[row, side] == _UNKNOWN else f"two {kind}s that read as"
        raise rows.error(
            row,
            f"the network has {problem} {ids[indices[row, side]]!r}. Its ids look like "
            f"{texts[0]!r}; check that no spreadsheet has rewritten them.",
        )
    return found
