"""Gains from a table: a matrix, or a row for each AP and user. Also tables of users' minimums."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from unicodedata import normalize

import numpy as np

from wavefair.cells.model.channels import check_size
from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.limits import MAX_SLOTS
from wavefair.core.types import Floats, Ints
from wavefair.formats.channels.gain_units import (
    STATED_UNITS,
    VALUE_NAMES,
    axis_names,
    checked,
    in_slot_ap_user_order,
    require_unit,
)
from wavefair.formats.tables.matrix import Matrix, as_matrix
from wavefair.formats.tables.table import Table, column_key, column_words, read_table

_AP = ("ap", "ap_id", "ap_name", "access_point", "bssid", "bs", "cell")
USER = ("user", "user_id", "user_name", "ue", "ue_id", "client", "station")
MIN_RATE = ("min_rate", "minimum_rate", "minimum")
_SUBBAND = ("subband", "subcarrier", "prb", "rb", "ru")
_POSITIONS = ("x", "y", "z", "x_m", "y_m", "z_m", "lat", "lon", "latitude", "longitude", "floor")
_QUALIFIERS = {"pos", "position", "location", "loc", "coord", "coordinate", "gps", "user", "ue"}
_QUALIFIERS |= {"m", "deg", "s", "ms"}
_PLACES = ("building", "room", "desk", "zone", "area", "site", "id")
_NOT_GAINS = (
    *_POSITIONS,
    *MIN_RATE,
    *_PLACES,
    "time",
    "timestamp",
    "slot",
    *_SUBBAND,
    "serving_ap",
    "channel",
)


@dataclass
class Gains:
    """A file's (slots, [subbands,] num_aps, num_users) values, and what else `Channels` takes."""

    values: Floats
    unit: str
    fields: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    is_static: bool = True


def read_gain_table(
    path: FilePath,
    unit: str | None,
    axes: str | Sequence[str] | None,
    missing: float | None,
    variable: str | None,
) -> Gains:
    table = read_table(path, known_columns=(*_AP, *USER, *VALUE_NAMES))
    if (rows := table.below_header(_AP, USER)) is not None:
        return _from_rows(rows, unit, missing, variable)
    if variable is not None:
        raise InputError("a matrix has no column of values to choose. Leave out `variable`.")
    return _from_matrix(as_matrix(table), unit, axes, missing)


def _from_matrix(
    matrix: Matrix, unit: str | None, axes: str | Sequence[str] | None, missing: float | None
) -> Gains:
    corner = column_key(matrix.corner)
    for stated, names in ("user,ap", USER), ("ap,user", _AP):
        axes = stated if axes is None and corner in map(column_key, names) else axes
    labels = matrix.column_labels or []
    keys = [column_key(label) for label in labels]
    if len(set(matrix.row_labels or ())) < len(matrix.row_labels or ()) and set(keys) & set(
        map(column_key, VALUE_NAMES)
    ):
        raise InputError("it seems to have a row for each reading. Name its user and ap columns.")
    for at, label in enumerate(labels):  # such as pos_x, GPS latitude or time (ms)
        if len(words := column_words(label) - _QUALIFIERS) == 1 and words <= {*_POSITIONS, "time"}:
            keys[at] = words.pop()
    extra = {key: place for place, key in enumerate(keys) if key in map(column_key, _NOT_GAINS)}
    for key in extra.keys() & {"slot", *_SUBBAND}:
        if len(np.unique(matrix.values[:, extra[key]])) > 1:
            raise InputError(f"a matrix holds one {key}. Give a row for each {key}, user and ap.")
    kept = [place for place in range(matrix.values.shape[1]) if place not in extra.values()]
    columns = [labels[place] for place in kept] if labels else None

    def place(row: int, column: int) -> str:
        name = repr(columns[column]) if columns else kept[column] + 1 + bool(matrix.row_labels)
        return f"row {matrix.row_numbers[row]}, column {name}"

    values = matrix.values[:, kept]
    unit = require_unit(unit, values)
    gains = Gains(in_slot_ap_user_order(checked(values, unit, missing, place), axes), unit)
    row_kind, column_kind = axis_names(axes or ())
    gains.fields[f"{row_kind}_names"] = matrix.row_labels or ()
    gains.fields[f"{column_kind}_names"] = columns or ()
    if ap_names := gains.fields["ap_names"]:
        if repeated := [name for name, times in Counter(ap_names).items() if times > 1]:
            raise InputError(f"two APs are named {repeated[0]!r}. Merge or rename them.")
        gains.notes.append(f"The APs are {', '.join(ap_names[:8])}{', ...' * (len(ap_names) > 8)}.")
    if row_kind == "user":
        for key in extra.keys() & map(column_key, MIN_RATE):
            gains.fields["min_rate"] = matrix.values[:, extra.pop(key)]
    for x, y in ("x", "y"), ("xm", "ym"):
        if x in extra and y in extra:
            gains.fields[f"{row_kind}_xy"] = matrix.values[:, [extra.pop(x), extra.pop(y)]]
    gains.notes += matrix.notes
    gains.notes += [f"Left out the column {labels[place]!r}." for place in extra.values()]
    return gains


def _from_rows(
    table: Table, unit: str | None, missing: float | None, variable: str | None
) -> Gains:
    column = _value_column(table, unit, variable)
    values = table.numbers(column)
    stated = {column_key(name): each for name, each in STATED_UNITS.items()}
    unit = require_unit(unit or stated.get(column_key(table.header[column])), values)
    values = checked(values, unit, missing, lambda row: f"row {table.row_numbers[row]}")
    ap_names, ap = _indices(table, _column(table, _AP))
    user_names, user = _indices(table, _column(table, USER))
    slot_column, band_column, notes = table.find("slot"), table.find(*_SUBBAND), list(table.notes)
    slot = np.zeros_like(ap) if slot_column is None else _numbered(table, slot_column, notes)
    band = [] if band_column is None else [_numbered(table, band_column, notes)]
    shape = tuple(int(each.max()) + 1 for each in (slot, *band, ap, user))
    check_size(*shape)

    heard = ~np.isnan(values)
    places, reading = np.unique(
        np.ravel_multi_index((slot, *band, ap, user), shape)[heard], return_inverse=True
    )
    means = np.full(shape, np.nan)
    means.flat[places] = np.bincount(reading, values[heard]) / np.bincount(reading)
    if repeated := len(reading) - len(places):
        notes.append(f"Averaged {repeated:,} repeated readings, as {unit}.")
    fields: dict[str, Any] = {"ap_names": ap_names, "user_names": user_names}
    if (asked := table.find(*MIN_RATE)) is not None:
        fields["min_rate"] = minimums(table, asked, user, shape[-1])
    if (serving := table.find("serving_ap")) is not None:
        fields["serving_ap"] = _serving(
            table, serving, ap_names or range(shape[-2]), user, shape[-1]
        )
    used = {column, table.find(*_AP), table.find(*USER), slot_column, band_column, asked, serving}
    if unused := [name for place, name in enumerate(table.header) if name and place not in used]:
        notes.append(f"Left out the columns {', '.join(map(repr, unused))}.")
    if table.find("channel") is not None:
        notes.append("All APs are taken to share one channel. Run each channel's APs on their own.")
    return Gains(means, unit, fields, notes, is_static=slot_column is None)


def _value_column(table: Table, unit: str | None, variable: str | None) -> int:
    """Return the column that was named, or else the first that can be in `unit`."""
    if variable is not None:
        return table.index(variable)
    if (first := table.find(*VALUE_NAMES)) is None or not len(table):
        raise InputError(
            "it has AP and user columns but no values. Give rows with a column named "
            "rx_dbm, path_loss_db, gain_db, snr_db or gain, or choose one with `variable`."
        )
    if unit is None:
        return first
    unit = require_unit(unit, np.empty(0))
    fitting = sorted(
        (name for name, units in VALUE_NAMES.items() if unit in units),
        key=lambda name: len(VALUE_NAMES[name]),
    )
    if (column := table.find(*fitting)) is None:
        name = table.header[first]
        raise InputError(
            f"the column {name!r} does not sound like {unit}. Change `unit`, "
            f"or insist with `variable={name!r}`."
        )
    return column


def _serving(table: Table, column: int, aps: Sequence[Any], user: Ints, users: int) -> Ints:
    names, rows = table.ids(column)
    index = {str(name): ap for ap, name in enumerate(aps)}
    given = np.array([index.get(name, -1) for name in names])[rows[:, 0]]
    table.require(given >= 0, column, f"name one of the APs, such as {next(iter(index))!r}")
    serving = np.empty(users, int)
    serving[user] = given
    table.require(serving[user] == given, column, "another row gives this user another")
    return serving


def _numbered(table: Table, column: int, notes: list[str]) -> Ints:
    slot, noun = table.counts(column, MAX_SLOTS), table.header[column].lower()
    present = np.unique(slot)
    for gap in np.flatnonzero(np.diff(present) > 1)[:1]:
        raise InputError(f"{noun} {present[gap] + 1} has no row. Number them without gaps.")
    if present[0]:
        notes.append(f"The table's {noun} {present[0]} is {noun} 0 here.")
    return slot - present[0]


def _indices(table: Table, column: int) -> tuple[Sequence[str], Ints]:
    """Return a column's names and each row's index; ids that count from 0 are their own index."""
    names, rows = table.ids(column)
    spelled: dict[str, str] = {}
    for index, name in enumerate(names):
        # Two spellings of one AP would otherwise interfere with each other.
        first = spelled.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)
        if first != name:
            remedy = f"an earlier row has {first!r}. Spell them alike, or rename one"
            table.require(rows[:, 0] != index, column, remedy)
    if set(names) == set(map(str, range(len(names)))):
        return (), np.array(list(map(int, names)))[rows[:, 0]]
    return names, rows[:, 0]


def minimums(table: Table, column: int, user: Ints, users: int) -> Floats:
    given = table.numbers(column)
    is_given = ~np.isnan(given)
    table.require(~is_given | ((given >= 0) & (given <= 1000)), column, "give 0 to 1000 bit/s/Hz")
    minimums = np.full(users, np.nan)
    minimums[user[is_given]] = given[is_given]
    table.require(
        ~is_given | (minimums[user] == given), column, "another row gives this user another"
    )
    return minimums


def _column(table: Table, names: Sequence[str]) -> int:
    column = table.find(*names)
    assert column is not None  # the header was found by these names
    return column
