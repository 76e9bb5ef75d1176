"""A network from what its file lists."""

from dataclasses import replace
from itertools import compress

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.types import Bools, Floats
from wavefair.formats.networks.bands import bands_in
from wavefair.formats.networks.filters import sort_records
from wavefair.formats.networks.listing import Listing, radios_in
from wavefair.formats.networks.marks import leaves_in
from wavefair.formats.networks.positions import link_by_radius, positions_of
from wavefair.formats.networks.values import (
    LinkValues,
    link_min_share,
    link_values,
    link_weights,
    signals_of,
)
from wavefair.formats.tables.conditions import Condition
from wavefair.links.model.edits import with_only_nodes
from wavefair.links.model.history import Rounds
from wavefair.links.model.network import Network
from wavefair.links.model.wires import Wires


def assemble(
    listing: Listing,
    conditions: list[Condition],
    weight: str | None,
    radius_m: float | None,
    directed: bool,
) -> Network:
    """The arguments are those of `read_network`."""
    listing.check_spellings()
    positions_m = positions_of(listing)
    if radius_m is not None:
        link_by_radius(listing, positions_m, radius_m)
    elif not listing.links.header and positions_m is not None:
        raise InputError("it holds positions and no links. Pass `radius_m` to link the nodes.")
    if not len(listing.ends):
        raise InputError("it lists no links with two named ends. Add a row or record for each.")
    listing.bands = bands_in(listing.links)
    signals = signals_of(listing)
    sorting = sort_records(listing, conditions, directed=directed)
    kept = slice(None) if sorting.is_radio.all() else sorting.is_radio  # a slice copies nothing
    links = listing.links.take(kept)
    values = link_values(listing, weight, directed=directed)
    delivery = values.delivery
    network = Network.from_indices(
        listing.nodes,
        listing.ends[kept],
        ids=list(compress(listing.link_names, sorting.is_radio)),
        weights=_weights(listing, values, kept),
        reverse_weights=_reverse_weights(listing, values)[kept],
        min_share=link_min_share(links),
        delivery=None if delivery is None else delivery.ratios[kept],
        loses_acks=None if delivery is None else delivery.loses_acks[kept],
        radios=radios_in(links),
        radio_counts=listing.radio_counts(),
        bands=None if listing.bands is None else listing.bands[kept],
        directed=directed,
        positions_m=positions_m,
        signals=signals,
    )
    if not network.num_links:
        raise InputError("every link joins a node to itself. List links between two nodes.")
    network = replace(
        _with_history(network, listing.rounds),
        hopping_sequence=listing.hopping_sequence,
        wires=_wires(listing, values, sorting.is_wire),
        is_leaf=leaves_in(listing),
        rate_unit="" if values.rates is None else links.unit(values.rates),
    )
    # A node that only dropped records name goes too. One whose links are down is stranded.
    stays = np.full(len(listing.nodes), signals is not None)
    stays[network.ends] = True
    stays[listing.ends[sorting.is_wire | sorting.is_down]] = True
    for each in listing.node_tables:
        stays[each.nodes] = True
    return network if stays.all() else with_only_nodes(network, stays)


def _weights(listing: Listing, values: LinkValues, kept: Bools | slice) -> Floats:
    links = listing.links.take(kept)
    weights = np.ones(len(links)) if values.rates is None else link_weights(links, values.rates)
    if values.quality is None:
        return weights
    quality = values.quality[kept]
    unknown = np.flatnonzero(np.isnan(quality))
    if unknown.size:
        raise links.error(unknown[0], "it has no quality. Add it, or drop it: `where='quality>0'`.")
    return weights * quality


def _reverse_weights(listing: Listing, values: LinkValues) -> Floats:
    if values.rates is None or listing.reverse_weights is None:
        return np.full(len(listing.ends), np.nan)
    return listing.reverse_weights * (1 if values.quality is None else values.quality)


def _wires(listing: Listing, values: LinkValues, is_wire: Bools) -> Wires:
    rates = np.full((is_wire.sum(), 2), np.nan)
    if values.rates is not None:
        remedy = "give a rate of at least 0, or leave it empty"
        rates[:, 0] = listing.links.take(is_wire).within(values.rates, 0, np.inf, remedy)
        if listing.reverse_weights is not None:
            rates[:, 1] = listing.reverse_weights[is_wire]
    return Wires.of(listing.ends[is_wire], rates)


def _with_history(network: Network, rounds: Rounds | None) -> Network:
    """Part the last axis of the ratios into rounds and channels."""
    if rounds is None or network.delivery is None:
        return network
    by_round = network.delivery.reshape(network.num_links, 2, len(rounds.duration_s), -1)
    mean = np.einsum("ldrc,r->ldc", by_round, rounds.parts).round(12)
    return replace(network, delivery=mean, rounds=rounds, round_delivery=by_round)
