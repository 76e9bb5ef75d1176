"""The interference models: which links disturb each other beyond sharing a node."""

from typing import TYPE_CHECKING

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.limits import MAX_CONFLICTS, check_limit
from wavefair.core.lists import Lists, rows_of
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.model.nearby import pairs_within
from wavefair.links.model.network import Network
from wavefair.links.radio.contention import FULL_LOAD, Loads

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_TOO_DENSE = "Use shared-node interference, a shorter range, or fewer links."


def two_hop_rivals(network: Network) -> Lists:
    """Links conflict when some link joins an end of one to an end of the other."""
    ends = network.ends
    # A link to a leaf joins only links that already share its other end.
    bridges = ends[(np.bincount(ends.ravel())[ends] > 1).all(axis=1)]
    both = _incidence(network, (0, 1))
    return _rivals_through(
        network, both, _symmetric(bridges, network.num_nodes), both, is_mutual=True
    )


def range_rivals(network: Network, range_m: float) -> Lists:
    """Links conflict when one's sender is within `range_m` of the other's receiver."""
    linked = np.unique(network.ends)
    positions_m = network.positions_m
    if positions_m is None:
        raise InputError("range interference needs node positions, and this network has none.")
    if (lost := linked[~np.isfinite(positions_m[linked]).all(axis=1)]).size:
        raise InputError(
            f"range interference needs every linked node's position, but lacks "
            f"{len(lost):,}, such as that of {network.nodes[lost[0]]}. "
            "Add them, or use two-hop interference."
        )
    in_range = pairs_within(positions_m[linked], range_m, MAX_CONFLICTS // 4, _TOO_DENSE)
    hearing = _symmetric(linked[in_range], network.num_nodes)
    sending, receiving = ((0,), (1,)) if network.directed else ((0, 1), (0, 1))
    return _rivals_through(
        network, _incidence(network, sending), hearing, _incidence(network, receiving)
    )


def measured_loads(
    network: Network, sinr_db: float, noise_dbm: float
) -> tuple[Lists, Loads, Bools]:
    """Turn measured signal strengths into each receiver's budget for summed interference.

    An undirected link listens at both ends, and disturbs others with its louder end.

    Returns
    -------
    rivals
        The pairs in which one link alone drowns the other.
    loads
        Every disturbance, as a part of `FULL_LOAD`.
    usable : (num_links,)
        Whether the link clears the threshold against noise alone.
    """
    from scipy.sparse import csr_array

    if network.signals is None:
        raise InputError(
            "measured interference needs signal strengths, and this network has none. "
            "Read a K7 trace or a table with RSSI, or choose another interference model."
        )
    sender, receiver, rssi_dbm = network.signals
    count = network.num_links
    source, target = network.ends.T
    power_mw = csr_array((10 ** (rssi_dbm / 10), (receiver, sender)), (network.num_nodes,) * 2)
    listener = network.ends[:, ::-1].ravel()  # this and the next: for each receiver
    talker = network.ends.ravel()
    budget_mw: Floats = power_mw[listener, talker] / 10 ** (sinr_db / 10) - 10 ** (noise_dbm / 10)
    if network.directed:
        budget_mw[1::2] = np.inf
    usable = budget_mw.reshape(-1, 2).min(axis=1) >= 0

    degree = np.bincount(network.ends.ravel(), minlength=network.num_nodes)
    check_limit(
        "conflicts", ((power_mw > 0) @ degree)[listener].sum() / 4, MAX_CONFLICTS, _TOO_DENSE
    )
    heard_mw = power_mw[:, source]
    if not network.directed:
        heard_mw = heard_mw.maximum(power_mw[:, target])
    entries = heard_mw[listener].tocoo()  # (receiver, disturbing link)
    row, link = entries.coords
    part = entries.data / np.maximum(budget_mw[row], np.finfo(np.float32).tiny)
    counts = usable[row // 2] & (part > 0) & _can_disturb(network, row // 2, link)
    drowns = counts & (part > 1)
    load = np.minimum(np.ceil(part[counts] * FULL_LOAD), FULL_LOAD + 1).astype(np.int32)
    sources = csr_array((load, (row[counts], link[counts])), (2 * count, count))
    if len(beside := _side_by_side(network)):
        deafening = np.full(len(beside), FULL_LOAD + 1, np.int32)
        sources = sources.maximum(
            csr_array((deafening, (2 * beside[:, 0], beside[:, 1])), sources.shape)
        )
    victims = sources.T.tocsr()
    rivals = _symmetric(np.r_[np.column_stack([row[drowns] // 2, link[drowns]]), beside], count)
    return (
        rows_of(rivals),
        Loads(rows_of(victims), victims.data, rows_of(sources), sources.data),
        usable,
    )


def _rivals_through(
    network: Network,
    sending: "csr_array",
    hearing: "csr_array",
    receiving: "csr_array",
    *,
    is_mutual: bool = False,
) -> Lists:
    paths = sending.sum(axis=0).astype(float) @ (hearing @ receiving.sum(axis=0).astype(float))
    check_limit("conflicts", paths / 2, MAX_CONFLICTS, _TOO_DENSE)
    first, second = (sending @ hearing @ receiving.T).tocoo().coords
    apart = _can_disturb(network, first, second)
    beside = _side_by_side(network).T
    pairs = np.array([np.r_[first[apart], beside[0]], np.r_[second[apart], beside[1]]]).T
    if is_mutual:  # both orders are listed already
        return rows_of(_one_way(pairs, network.num_links))
    return rows_of(_symmetric(pairs, network.num_links))


def _side_by_side(network: Network) -> Ints:
    """Return the pairs of links that share a node and a band but no radio, in both orders."""
    if network.radios is None:
        return np.empty((0, 2), np.int32)
    degree = np.bincount(network.ends.ravel())
    both = _incidence(network, (0, 1))
    check_limit("conflicts", int(degree @ degree) / 2, MAX_CONFLICTS, _TOO_DENSE)
    first, second = (both @ both.T).tocoo().coords
    return np.column_stack([first, second])[_can_disturb(network, first, second)]


def _can_disturb(network: Network, first: Ints, second: Ints) -> Bools:
    """Whether two links may be on one band. Those that share a radio take turns in any case."""
    ends = network.radio_ends
    can_disturb = np.ones(len(first), dtype=bool)
    for side in ends.T:
        radio = side[first]
        can_disturb &= (radio != ends[second, 0]) & (radio != ends[second, 1])
    if network.bands is not None:
        band = np.unique(network.bands, return_inverse=True)[1]
        is_unknown = network.bands == ""
        can_disturb &= (band[first] == band[second]) | is_unknown[first] | is_unknown[second]
    return can_disturb


def _incidence(network: Network, sides: tuple[int, ...]) -> "csr_array":
    nodes = network.ends[:, sides].ravel()
    start = np.arange(0, len(nodes) + 1, len(sides))
    return Lists(start, nodes).to_matrix(network.num_nodes, bool)


def _one_way(pairs: Ints, size: int) -> "csr_array":
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(pairs), dtype=bool), pairs.T), shape=(size, size))


def _symmetric(pairs: Ints, size: int) -> "csr_array":
    one_way = _one_way(pairs, size)
    return one_way + one_way.T
