"""Find a network's nodes and links in the rows of a table that names them."""

from collections.abc import Hashable, Sequence

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.types import Ints
from wavefair.formats.networks.listing import pair_keys, radios_in
from wavefair.formats.tables.ids import look_up
from wavefair.formats.tables.table import Column, Table
from wavefair.links.model.network import Network
from wavefair.links.traffic.flows import ANY_GATEWAY

_MOST_RADIO_DIGITS = 8  # so that the number fits in 32 bits


def link_roles(network: Network) -> tuple[str, ...]:
    return ("source", "target") if network.conflicts is None else ("link",)


def nodes_in(
    rows: Table, network: Network | None, column: Column, *, or_any_gateway: bool = False
) -> list[Hashable]:
    """Return a column's nodes: the network's own ids, or without a network, the texts."""
    names: list[Hashable]
    if network is None:
        texts, places = rows.ids(column)
        names = list(texts)
    elif network.conflicts is not None:
        raise InputError("A conflict graph has no nodes to route between. Leave out the traffic.")
    else:
        names = list(network.nodes)
        if or_any_gateway and ANY_GATEWAY not in names:
            names.append(ANY_GATEWAY)
        places = look_up(rows, names, "node", column)
    return [names[place] for place in places[:, 0].tolist()]


def known_ids(texts: Sequence[str], names: Sequence[Hashable]) -> list[Hashable]:
    """Return the network's own id for each text, or else the text."""
    known = {str(name): name for name in names}
    return [known.get(each, each) for each in texts]


def arcs_in(rows: Table, network: Network, *, may_lack: bool = False) -> Ints:
    """Return each row's link, plus `num_links` where the row names its target first.

    With `may_lack`, a link that the network lacks gets -1.
    """
    if network.conflicts is not None:
        return look_up(rows, network.link_names, "link", "link", may_lack=may_lack)[:, 0]
    pairs = look_up(rows, network.nodes, "node", "source", "target", may_lack=may_lack)
    ends = network.ends if network.directed else np.vstack([network.ends, network.ends[:, ::-1]])
    keys = pair_keys(ends, network.num_nodes)
    wanted = pair_keys(pairs, network.num_nodes)
    order = np.argsort(keys).astype(np.int32)
    found = order.take(np.searchsorted(keys[order], wanted), mode="clip")
    is_lacking = (keys[found] != wanted) | (pairs < 0).any(axis=1)
    if is_lacking.any() and not may_lack:
        row = int(is_lacking.argmax())
        source, target = (network.nodes[node] for node in pairs[row])
        raise rows.error(
            row,
            f"the network has no link from {source!r} to {target!r}. Correct it, or read the "
            "network with the options that it was scheduled with.",
        )
    found[is_lacking] = -1
    if network.radios is None:
        return found
    radios = np.vstack([network.radios, network.radios[:, ::-1]])
    named = radios_in(rows)
    if named is None:
        named = np.full((len(rows), 2), "")
    is_other = (radios[found] != named) & (radios[found] != "") & (named != "")
    is_parallel = network.is_parallel[found % network.num_links]
    for row in np.flatnonzero((is_parallel | is_other.any(axis=1)) & ~is_lacking).tolist():
        arcs = np.flatnonzero(keys == wanted[row])
        is_same = radios[arcs] == named[row]
        # An unnamed radio fits any name, but the arc with the most equal names is taken.
        fit = np.where((is_same | (radios[arcs] == "")).all(axis=1), 1 + is_same.sum(axis=1), 0)
        if not fit.any() and not (may_lack and any(named[row])):
            known = " or ".join(map(network.describe_link, arcs[:3] % network.num_links))
            raise rows.error(row, f"give the source_radio and target_radio of {known}.")
        found[row] = arcs[fit.argmax()] if fit.any() else -1
    return found


def wires_in(rows: Table, network: Network) -> Ints:
    """Return the arc of each row's wire, or -1."""
    first = 2 * network.num_links
    arc_of = {
        pair: first + at for at, pair in enumerate(map(tuple, network.arc_ends[first:].tolist()))
    }
    pairs = look_up(rows, network.nodes, "node", "source", "target", may_lack=True)
    return np.array([arc_of.get(tuple(pair), -1) for pair in pairs.tolist()], np.int32)


def radio_numbers(rows: Table, network: Network, arcs: Ints) -> Ints | None:
    """Return (num_links, 2): the numbers that the rows give each link's radios, or -1."""
    named = radios_in(rows) if network.conflicts is None else None
    if named is None:
        return None
    is_reversed, link = np.divmod(arcs, network.num_links)
    is_number = np.strings.isdecimal(named) & (np.strings.str_len(named) <= _MOST_RADIO_DIGITS)
    given = np.where(is_number, named, "-1").astype(int)
    given = np.where(is_reversed[:, None], given[:, ::-1], given)
    found = np.full((network.num_links, 2), -1)
    found[link] = given
    moved = np.flatnonzero((found[link] != given).any(axis=1))
    if moved.size:
        raise rows.error(moved[0], "a later row puts this link on another radio. Keep it on one.")
    return found


def earlier_network(rows: Table, network: Network) -> Network:
    """Return the links that the rows name, whether or not `network` still has them."""
    texts, pairs = rows.ids(*link_roles(network))
    ids = known_ids(texts, network.nodes or network.link_names)
    if network.conflicts is not None:
        return Network.from_conflicts(ids, [])
    return Network.from_indices(ids, pairs, directed=network.directed, radios=radios_in(rows))
