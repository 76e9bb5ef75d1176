"""Gains from a table: a matrix, or a row for each reading."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from wavefair.cells.model.channels import check_size
from wavefair.core.errors import InputError
from wavefair.core.limits import MAX_SLOTS
from wavefair.core.types import Floats, Ints
from wavefair.core.words import listed
from wavefair.formats.channels import gain_units as units
from wavefair.formats.channels.users import indices, minimums, per_user
from wavefair.formats.networks.listing import lookalikes
from wavefair.formats.source import note
from wavefair.formats.tables import roles
from wavefair.formats.tables.matrix import as_matrix
from wavefair.formats.tables.reader import below_header, header_row, read_table
from wavefair.formats.tables.table import Table
from wavefair.formats.tables.writing import unescaped

_BESIDE_GAINS = "x", "y", "z", "latitude", "longitude", "min_rate", "serving_ap", "slot", "subband"
_NO_AP_HAS = {"time", "date", "epoch", "latitude", "longitude", "lat", "lon", "position", "speed"}
_NO_AP_HAS |= {"id", "index", "distance", "heading", "accuracy", "easting", "northing", "altitude"}


class Gains(NamedTuple):
    """A file's (slots, [subbands,] num_aps, num_users) values, and what else `Channels` takes."""

    values: Floats
    unit: str
    fields: dict[str, Any]
    is_static: bool = True


def read_gain_table(
    content: bytes, unit: str | None, axes: str | None, missing: float | None, variable: str | None
) -> Gains:
    table = read_table(content, "ap", "user", "gain")
    if (row := header_row(table, "ap", "user")) is not None and not _is_data(table.row(row)):
        return _from_rows(below_header(table, "ap", "user"), unit, missing, variable)
    if variable is not None:
        raise InputError("a matrix has no column of values to choose. Leave out `variable`.")
    return _from_matrix(*as_matrix(table), unit, axes, missing)


def _is_data(row: list[str]) -> bool:
    """Whether the AP or user of this header has a number, and so is one of a matrix."""
    return any(row[roles.fitting(row, role)[0]][-1].isdigit() for role in ("ap", "user"))


def _from_matrix(
    body: Table, labels: list[int], unit: str | None, axes: str | None, missing: float | None
) -> Gains:
    has_names, width = bool(body.header), int(body.filled.max(initial=len(body.header)))
    body = replace(body, header=tuple(map(body.name, range(width))))
    row_names = []
    if labels:
        texts, rows = body.ids(labels[0], may_be_empty=True)
        row_names = [texts[row] for row in rows[:, 0]]
        note(f"Read row labels from {body.name(labels[0])}.")
        for role, stated in ("user", "user,ap"), ("ap", "ap,user"):
            rank = roles.fit(body.name(labels[0]), role)
            axes = stated if axes is None and rank and not rank[0] else axes
    if roles.fitting(body.header, "gain") and len(set(row_names)) < len(row_names):
        lack = roles.lacking(body.header, ("user", "ap"))
        raise InputError(f"it seems to have a row for each reading, but {lack}")
    for role in ("slot", "subband"):
        if roles.fitting(body.header, role) and len(body.distinct(role)[0]) > 1:
            raise InputError(f"a matrix holds one {role}. Give a row for each {role}, user and ap.")

    others = {*labels, *_columns_without_gains(body.header, units.axis_names(axes)[:1])}
    kept = [column for column in range(width) if column not in others]
    values = body.number_block(*kept)
    unit = units.chosen_unit(unit, values)
    values = np.where(values == missing, np.nan, values)
    has_gains = units.is_usual(values, unit).any(axis=0)
    varies = np.fmax.reduce(values) > np.fmin.reduce(values)
    for column in np.flatnonzero(varies & ~has_gains & has_gains.any())[:1]:
        name = body.name(kept[column])
        raise InputError(
            f"{name} holds no value that can be {unit}, so it looks like a label. "
            f"Leave it out with `column='ignore={name.removeprefix('column ')}'`."
        )

    def place(row: int, column: int) -> str:
        return f"row {body.row_numbers[row]}, {body.name(kept[column])}"

    values = units.in_slot_ap_user_order(units.checked(values, unit, missing, place), axes)
    row_kind, column_kind = units.axis_names(axes)
    names = unescaped(list(map(body.name, kept))) if has_names else []
    fields: dict[str, Any] = {f"{row_kind}_names": row_names, f"{column_kind}_names": names}
    if aps := fields["ap_names"]:
        twins = [
            *(name for name, n in Counter(aps).items() if n > 1),
            *(aps[at] for at, _ in lookalikes(aps)),
        ]
        if twins:
            raise InputError(f"two APs are named {twins[0]!r}, or nearly. Merge or rename them.")
        note(f"The APs are {listed(aps[:8], len(aps))}.")
    if row_kind == "user" and roles.fitting(body.header, "min_rate"):
        fields["min_rate"] = minimums(body, np.arange(len(body)), len(body))
        others.discard(body.find("min_rate"))
    if all(roles.fitting(body.header, axis) and body.find(axis) not in labels for axis in "xy"):
        fields[f"{row_kind}_xy"] = body.number_block(*"xy")
        others -= set(map(body.find, "xy"))
    _note_unused(body, sorted(others - set(labels[:1])))
    return Gains(values, unit, fields)


def _columns_without_gains(header: Sequence[str], row_kind: list[str]) -> list[int]:
    """Return the columns of positions, times and ids, and those that the user leaves out."""
    said = [roles.words(name) for name in header]
    plain = [" ".join(word for word in own if word not in row_kind) for own in said]
    stems = Counter(own[:-1] for own in said if own[-1:] in (("x",), ("y",)) and own[0] != "ap")

    def is_other(own: tuple[str, ...], name: str) -> bool:
        if any(map(str.isdigit, own)):
            return False
        is_axis = own[-1:] in (("x",), ("y",), ("z",)) and stems[own[:-1]] > 1  # as in utm_x
        is_place = bool(own) and set(own) <= set(roles.OTHER_WORDS.split())
        has_role = any(roles.fit(name, role) for role in (*_BESIDE_GAINS, "id", "user"))
        return is_axis or is_place or has_role or not _NO_AP_HAS.isdisjoint(own)

    found = {at for at, pair in enumerate(zip(said, plain, strict=True)) if is_other(*pair)}
    chosen = [
        at for role in (*_BESIDE_GAINS, "ignore") for at in roles.chosen_columns(header, role)
    ]
    return [*found - set(roles.chosen_columns(header, "gain")), *chosen]


def _from_rows(
    table: Table, unit: str | None, missing: float | None, variable: str | None
) -> Gains:
    values = table.numbers(column := _value_column(table, unit, variable))
    unit = units.chosen_unit(unit, values, table.name(column))
    values = units.checked(values, unit, missing, lambda row: f"row {table.row_numbers[row]}")
    (ap_names, ap), (user_names, user) = _indices(table, "ap"), _indices(table, "user")
    slot = _numbered(table, "slot") if table.has("slot") else np.zeros_like(ap)
    place = slot, *([_numbered(table, "subband")] if table.has("subband") else []), ap, user
    check_size(*(shape := tuple(int(each.max()) + 1 for each in place)))

    heard = ~np.isnan(values)
    places, reading = np.unique(np.ravel_multi_index(place, shape)[heard], return_inverse=True)
    means = np.full(shape, np.nan)
    means.flat[places] = np.bincount(reading, values[heard]) / np.bincount(reading)
    if repeated := len(reading) - len(places):
        note(f"Averaged {repeated:,} repeated readings, as {unit}.")
    fields: dict[str, Any] = {"ap_names": ap_names, "user_names": user_names}
    if table.has("min_rate"):
        fields["min_rate"] = minimums(table, user, shape[-1])
    if table.has("serving_ap"):
        serving = indices(table, "serving_ap", ap_names, shape[-2])
        fields["serving_ap"] = per_user(table, "serving_ap", serving, user, shape[-1]).astype(int)
    used = {column, *map(table.find, ("ap", "user", "slot", "subband", "min_rate", "serving_ap"))}
    _note_unused(table, [at for at, name in enumerate(table.header) if name and at not in used])
    if table.has("channel"):
        note("All APs are taken to share one channel. Run each channel's APs on their own.")
    return Gains(means, unit, fields, is_static=not table.has("slot"))


def _value_column(table: Table, unit: str | None, variable: str | None) -> int:
    """Return the column that was named, or else the first that can be in `unit`."""
    found = roles.fitting(table.header, "gain") if variable is None else [table.named(variable)]
    if not (columns := [each for each in found if each is not None]) or not len(table):
        raise InputError(
            f"it has AP and user columns but no values among: {', '.join(table.header[:20])}. "
            "Name one rx_dbm, path_loss_db, gain_db, snr_db or gain, or pass `column='gain=NAME'`."
        )
    if unit is None or variable is not None or roles.chosen_columns(table.header, "gain"):
        return columns[0]
    unit, options = (
        units.chosen_unit(unit, np.empty(0)),
        [units.units_named(table.name(at)) for at in columns],
    )
    fits = [(own.index(unit), at) for at, own in zip(columns, options, strict=True) if unit in own]
    if not fits:
        name = table.name(columns[0])
        raise InputError(
            f"the column {name!r} does not sound like {unit}. Change `unit` or, if it is in "
            f"{unit} all the same, pass `column='gain={name}'`."
        )
    return min(fits, key=lambda each: each[0])[1]


def _note_unused(table: Table, columns: list[int]) -> None:
    if columns:
        note(f"Left out the columns {', '.join(repr(table.name(each)) for each in columns)}.")


def _numbered(table: Table, role: str) -> Ints:
    present = np.unique(numbers := table.counts(role, MAX_SLOTS))
    for gap in np.flatnonzero(np.diff(present) > 1)[:1]:
        raise InputError(f"{role} {present[gap] + 1} has no row. Number them without gaps.")
    if present[0]:
        note(f"The table's {role} {present[0]} is {role} 0 here.")
    return numbers - present[0]


def _indices(table: Table, role: str) -> tuple[Sequence[str], Ints]:
    """Return a column's names and each row's index; ids that count from 0 are their own index."""
    names, rows = table.ids(role)
    for first, other in lookalikes([name.rstrip(".") for name in names]):  # or they would interfere
        remedy = f"an earlier row has {names[first]!r}. Spell them alike, or rename one"
        table.require(rows[:, 0] != other, role, remedy)
    if set(names) == set(map(str, range(len(names)))):
        return (), np.array(list(map(int, names)))[rows[:, 0]]
    return names, rows[:, 0]
