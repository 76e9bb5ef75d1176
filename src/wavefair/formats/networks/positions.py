"""Node positions in metres, from x, y and z or from latitude, longitude and altitude."""

import numpy as np

from wavefair.core.errors import InputError, check_number
from wavefair.core.limits import MAX_LINKS
from wavefair.core.types import Floats
from wavefair.core.words import counted
from wavefair.formats.networks.listing import Listing, some
from wavefair.formats.notes import note
from wavefair.formats.tables.table import Table
from wavefair.links.model.nearby import pairs_within

EARTH_RADIUS_M = 6_371_008.8  # the mean radius

_MOST_METRES = 1e12  # past any place, so that only a slip is refused


def positions_of(listing: Listing) -> Floats | None:
    """Return (num_nodes, 2 or 3) positions [m] from the last table that has any; NaN if unknown."""
    for table, nodes in reversed(listing.node_tables):
        by_row = _row_positions(table)
        if by_row is None:
            continue
        positions_m = np.full((len(listing.nodes), by_row.shape[1]), np.nan)
        located = np.flatnonzero(np.isfinite(by_row[:, 0]))
        positions_m[nodes[located[::-1]]] = by_row[located[::-1]]  # a node's first row wins
        moved = located[(positions_m[nodes[located]] != by_row[located]).any(axis=1)]
        if table.noun == "row" and moved.size:
            name = listing.nodes[nodes[moved[0]]]
            raise table.error(moved[0], f"{name!r} has two positions. Give each node its own id.")
        return positions_m
    return None


def link_by_radius(listing: Listing, positions_m: Floats | None, radius_m: float) -> None:
    """Link every two nodes that are at most `radius_m` apart."""
    check_number("radius_m", radius_m, least=0)
    if len(listing.links):
        source, target = map(listing.links.name, ("source", "target"))
        raise InputError(
            f"it lists its own links, from {source} to {target}. Leave out `radius_m` or, if "
            f"those are no links, pass `column='ignore={source}'`."
        )
    if positions_m is None:
        raise InputError("`radius_m` needs positions: x and y, or latitude and longitude.")
    is_located = np.isfinite(positions_m[:, 0])
    lost = [listing.nodes[node] for node in np.flatnonzero(~is_located)]
    if lost:
        note(f"Linked none of {counted(len(lost), 'node')} without a position: {some(lost)}.")
    pairs = pairs_within(positions_m[is_located], radius_m, MAX_LINKS, "Use a smaller `radius_m`.")
    if not len(pairs):
        raise InputError(f"no two nodes are within {radius_m:g} m. Use a larger `radius_m`.")
    listing.ends = np.flatnonzero(is_located)[pairs[np.lexsort(pairs.T[::-1])]]
    listing.is_two_way = True
    listing.links = Table.of([()], "link").take(np.zeros(len(pairs), int))


def _row_positions(table: Table) -> Floats | None:
    is_degrees = table.has("latitude") and table.has("longitude")
    limits = {"latitude": 90, "longitude": 360} if is_degrees else dict.fromkeys("xy", _MOST_METRES)
    if not all(map(table.has, limits)):
        return None
    plane = []
    for role, most in limits.items():
        values = table.numbers(role) if is_degrees else table.quantities(role, "m")
        if table.noun == "row":  # in a mesh's map, one owner's slip only leaves a node unplaced
            table.require(~(abs(values) > most), role, f"give a number from {-most:g} to {most:g}")
        plane.append(np.where(abs(values) <= most, values, np.nan))
    is_located = np.isfinite(plane[0] + plane[1])
    is_unset = (plane[0] == 0) & (plane[1] == 0)
    if is_degrees and is_unset.any():
        note(
            f"Took latitude and longitude 0 as no position, for {counted(is_unset.sum(), 'node')}."
        )
        is_located &= ~is_unset
    if not is_located.any():
        return None
    if not (is_degrees or table.unit("x")):
        _check_not_degrees(table, np.column_stack(plane)[is_located])
    heights_m = table.quantities("z", "m")
    if np.isfinite(heights_m[is_located]).all():
        plane.append(heights_m)
    elif table.has("z"):
        note(f"Ignored {table.name('z')}, which some nodes lack.")
    points = np.where(is_located[:, None], np.column_stack(plane), np.nan)
    return _east_north_up(points) if is_degrees else points


def _check_not_degrees(table: Table, points: Floats) -> None:
    """No radio network is under a metre wide, and few are small and far from their own origin."""
    placed = points[points.any(axis=1)]  # 0 and 0 may be no position
    has_decimals = len(placed) > 1 and (placed.round(3) != placed).mean() > 0.5
    is_geographic = has_decimals and abs(placed).max() > 10 * np.ptp(placed, axis=0).max()
    if is_geographic:
        points = placed
    x, y = map(table.name, "xy")
    width = np.ptp(points, axis=0).max()
    if 0 < width < 10 and 2 * max(width, 1) < abs(points).max() <= 180:
        problem = (
            f"{x} and {y} span only {width:.2g}, so they look like degrees. If so, say which is "
            f"which, as in `column='longitude={x}'` `column='latitude={y}'`. Metres are x_m, y_m."
        )
        if table.noun == "row" and (width < 1 or is_geographic):
            raise InputError(problem)
        note(problem)


def _east_north_up(points: Floats) -> Floats:
    """Place points on a sphere and turn it to face their middle, so no distance is distorted."""

    def outward(latitude: Floats, longitude: Floats) -> Floats:
        ring = np.cos(latitude)
        return np.array([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]).T

    directions = outward(*np.radians(points[:, :2].T))
    x, y, z = np.nanmedian(directions, axis=0)
    longitude = np.arctan2(y, x)
    up = outward(np.arctan2(z, np.hypot(x, y)), longitude)
    east = np.array([-np.sin(longitude), np.cos(longitude), 0])
    radius_m = EARTH_RADIUS_M + points[:, 2:].sum(axis=1, keepdims=True)
    axes = np.array([east, np.cross(up, east), up])
    return np.einsum("nk,ak->na", radius_m * directions, axes) - [0, 0, EARTH_RADIUS_M]
