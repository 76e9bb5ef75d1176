"""Node positions in metres, from x, y and z or from latitude, longitude and altitude."""

from typing import Any

import numpy as np

from wavefair.core.errors import InputError, check_choice, check_number
from wavefair.core.limits import MAX_LINKS
from wavefair.core.types import Floats
from wavefair.core.words import counted
from wavefair.formats.networks.listing import Listing, some
from wavefair.formats.tables.table import Table
from wavefair.links.model.nearby import pairs_within

EARTH_RADIUS_M = 6_371_008.8

X = ("x", "x_m", "pos_x", "x_pos", "x_coord", "easting")
Y = ("y", "y_m", "pos_y", "y_pos", "y_coord", "northing")
LATITUDE = ("latitude", "lat", "latitude_deg", "lat_deg")
LONGITUDE = ("longitude", "lon", "lng", "long", "longitude_deg", "lon_deg")
_ALTITUDE = ("altitude", "altitude_m", "alt", "alt_m", "elevation", "elevation_m")
_HEIGHT = ("z", "z_m", "pos_z", "z_pos", "z_coord", *_ALTITUDE, "height", "height_m")
_METRES = {"m": 1, "metres": 1, "meters": 1, "km": 1000, "cm": 0.01, "mm": 0.001, "ft": 0.3048}


def positions_of(listing: Listing) -> Floats | None:
    """Return (num_nodes, 2 or 3) positions [m] from the last table that has any; NaN if unknown."""
    for table, nodes in reversed(listing.node_tables):
        if (by_row := _row_positions(table, listing.notes)) is None:
            continue
        positions_m = np.full((len(listing.nodes), by_row.shape[1]), np.nan)
        located = np.flatnonzero(np.isfinite(by_row[:, 0]))
        positions_m[nodes[located[::-1]]] = by_row[located[::-1]]
        if table.noun == "row":
            for row in located[(positions_m[nodes[located]] != by_row[located]).any(axis=1)][:1]:
                name = listing.nodes[nodes[row]]
                raise table.error(row, f"{name!r} has two positions. Give each node its own id.")
        return positions_m
    return None


def link_by_radius(listing: Listing, positions_m: Floats | None, radius_m: float) -> None:
    """Link every two nodes that are at most `radius_m` apart."""
    check_number("radius_m", radius_m, least=0)
    if listing.links is not None:
        raise InputError("it lists its own links. Leave out `radius_m`, which is for positions.")
    if positions_m is None:
        raise InputError("`radius_m` needs positions: x and y, or latitude and longitude.")
    is_located = np.isfinite(positions_m[:, 0])
    if lost := [listing.nodes[node] for node in np.flatnonzero(~is_located)]:
        listing.notes.append(
            f"Linked none of {counted(len(lost), 'node')} without a position: {some(lost)}."
        )
    pairs = pairs_within(positions_m[is_located], radius_m, MAX_LINKS, "Use a smaller `radius_m`.")
    if not len(pairs):
        raise InputError(f"no two nodes are within {radius_m:g} m. Use a larger `radius_m`.")
    listing.ends = np.flatnonzero(is_located)[pairs[np.lexsort(pairs.T[::-1])]]
    listing.is_two_way = True


def _row_positions(table: Table, notes: list[str]) -> Floats | None:
    latitude, longitude = table.find(*LATITUDE), table.find(*LONGITUDE)
    is_degrees = latitude is not None and longitude is not None
    columns = (latitude, longitude) if is_degrees else (table.find(*X), table.find(*Y))
    plane = []
    for column, most in zip(columns, (90, 360) if is_degrees else (1e12, 1e12), strict=True):
        if column is None:
            return None
        values = table.numbers(column) if is_degrees else _metres(table, column)
        if table.noun == "row":  # in a mesh's map, one owner's slip only leaves a node unplaced
            table.require(
                ~(abs(values) > most), column, f"give a number from {-most:g} to {most:g}"
            )
        plane.append(np.where(abs(values) <= most, values, np.nan))
    is_located = np.isfinite(plane[0] + plane[1])
    if is_degrees and (is_unset := (plane[0] == 0) & (plane[1] == 0)).any():
        notes.append(
            f"Took latitude and longitude 0 as no position, for {counted(is_unset.sum(), 'node')}."
        )
        is_located &= ~is_unset
    if not is_located.any():
        return None
    if not is_degrees:
        _check_not_degrees(table, columns, np.column_stack(plane)[is_located], notes)
    if (column := table.find(*_HEIGHT)) is not None:
        heights_m = _metres(table, column)
        if np.isfinite(heights_m[is_located]).all():
            plane.append(heights_m)
        else:
            notes.append(f"Ignored {table.header[column]}, which some nodes lack.")
    points = np.where(is_located[:, None], np.column_stack(plane), np.nan)
    return _east_north_up(points) if is_degrees else points


def _check_not_degrees(table: Table, columns: Any, points: Floats, notes: list[str]) -> None:
    """No radio network is under a metre wide, and so far from its own origin."""
    names, width = [table.header[column] for column in columns], np.ptp(points, axis=0).max()
    has_unit = any(table.unit(each) for each in columns) or names[0].lower().endswith("_m")
    if has_unit or not (0 < width < 1 and 2 * max(width, 1) < abs(points).max() <= 180):
        return
    problem = f"{' and '.join(names)} span under a metre, so they look like degrees."
    if table.noun == "row":
        raise InputError(f"{problem} Name them longitude and latitude, or x_m and y_m.")
    notes.append(f"{problem} They were read as metres.")


def _metres(table: Table, column: int) -> Floats:
    unit = check_choice(f"unit of {table.header[column]}", table.unit(column) or "m", _METRES)
    return table.numbers(column) * _METRES[unit]


def _east_north_up(points: Floats) -> Floats:
    """Place points on a sphere and turn it to face their middle, so no distance is distorted."""
    latitude, longitude = np.radians(points[:, :2].T)
    outward = np.column_stack(
        [
            np.cos(latitude) * np.cos(longitude),
            np.cos(latitude) * np.sin(longitude),
            np.sin(latitude),
        ]
    )
    x, y, z = np.nanmedian(outward, axis=0)
    across, along = np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)
    east = np.array([-np.sin(along), np.cos(along), 0])
    up = np.array([np.cos(across) * np.cos(along), np.cos(across) * np.sin(along), np.sin(across)])
    radius_m = EARTH_RADIUS_M + points[:, 2:].sum(axis=1, keepdims=True)
    axes = np.array([east, np.cross(up, east), up])
    return np.einsum("nk,ak->na", radius_m * outward, axes) - [0, 0, EARTH_RADIUS_M]
