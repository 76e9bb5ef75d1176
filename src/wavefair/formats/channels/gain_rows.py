"""Gains from a table with a row for each reading."""

from collections.abc import Sequence

import numpy as np

from wavefair.cells.model.channels import check_size
from wavefair.core.errors import InputError
from wavefair.core.limits import MAX_SLOTS
from wavefair.core.types import Ints
from wavefair.formats.channels import gain_units as units
from wavefair.formats.channels.cell_survey import is_rsrp, on_one_carrier, with_known_cells
from wavefair.formats.channels.gain_units import GainFields, Gains
from wavefair.formats.channels.users import indices, minimums, per_user
from wavefair.formats.notes import note, use
from wavefair.formats.tables import roles
from wavefair.formats.tables.ids import plain_id
from wavefair.formats.tables.table import Table

_WITHIN = {"ap": ("ap_site", {"cell", "sector"}), "user": ("floor", {"location", "spot", "desk"})}
"""Names that recur from one site or floor to the next."""


def gains_of_rows(
    table: Table,
    unit: str | None,
    missing: float | None,
    variable: str | None,
    carrier: str | int | None,
) -> Gains:
    column = _value_column(table, unit, variable)
    name = table.name(column)
    use(name)
    check_one_ap_a_row(table.header)
    is_cellular = is_rsrp(name) or bool(roles.fitting(table.header, "pci"))
    table = on_one_carrier(table, carrier, is_cellular=is_cellular)
    if is_cellular:
        table = with_known_cells(table)
        if "rssi" in roles.words(name):
            note(f"Took {name!r} as one cell's power, though RSSI sums all cells. Prefer RSRP.")
    values = table.numbers(column)
    unit = units.chosen_unit(unit, values, name)
    values = units.checked(values, unit, missing, lambda row: f"row {table.row_numbers[row]}")
    ap_names, ap = _indices(table, "ap")
    user_names, user = _indices(table, "user")
    place = [_numbered(table, "slot") if table.has("slot") else np.zeros_like(ap)]
    if table.has("subband"):
        place.append(_numbered(table, "subband"))
    place += [ap, user]
    shape = tuple(int(each.max()) + 1 for each in place)
    check_size(*shape)

    heard = ~np.isnan(values)
    places, reading = np.unique(np.ravel_multi_index(place, shape)[heard], return_inverse=True)
    means = np.full(shape, np.nan)
    means.flat[places] = np.bincount(reading, values[heard]) / np.bincount(reading)
    repeated = len(reading) - len(places)
    if repeated:
        note(f"Averaged {repeated:,} repeated readings, as {unit}.")
    fields: GainFields = {"ap_names": ap_names, "user_names": user_names}
    if table.has("min_rate"):
        fields["min_rate"] = minimums(table, user, shape[-1])
    if table.has("serving_ap"):
        serving = indices(table, "serving_ap", ap_names, shape[-2])
        fields["serving_ap"] = per_user(table, "serving_ap", serving, user, shape[-1]).astype(int)
    return Gains(means, unit, fields, not table.has("slot"), is_per_subcarrier=is_rsrp(name))


def check_one_ap_a_row(header: Sequence[str]) -> None:
    """Refuse a drive test's columns, such as PCI, RSRP, N1 PCI, N1 RSRP."""
    ignored = roles.chosen_columns(header, "ignore")
    said = [roles.words(roles.UNIT.sub("", n)) for at, n in enumerate(header) if at not in ignored]

    def words_beside(*kinds: str) -> set[tuple[str, ...]]:
        return {
            own[:at] + own[at + 1 :] for own in said for at, word in enumerate(own) if word in kinds
        }

    both = words_beside("pci", "bssid", "cell") & words_beside("rsrp", "rssi", "rss")
    if len(both) > 1 and both - {(), ("serving",), ("connected",)}:
        raise InputError("each row names several APs. Give a row for each AP that a user heard.")


def _value_column(table: Table, unit: str | None, variable: str | None) -> int:
    """Return the column that was named, or else the first that can be in `unit`."""
    found = roles.fitting(table.header, "gain") if variable is None else [table.named(variable)]
    columns = [each for each in found if each is not None]
    if not columns or not len(table):
        raise InputError(
            f"it has AP and user columns but no values among: {', '.join(table.header[:20])}. "
            "Name one rx_dbm, path_loss_db, gain_db, snr_db or gain, or pass `column='gain=NAME'`."
        )
    columns.sort(key=lambda at: not is_rsrp(table.name(at)))  # the RSSI beside it sums all cells
    if unit is None or variable is not None or roles.chosen_columns(table.header, "gain"):
        return columns[0]
    unit = units.chosen_unit(unit, np.empty(0))
    options = {at: units.units_named(table.name(at)) for at in columns}
    fits = [at for at in columns if unit in options[at]]
    if not fits:
        name = table.name(columns[0])
        raise InputError(
            f"the column {name!r} does not sound like {unit}. Change `unit` or, if it is in "
            f"{unit} all the same, pass `column='gain={name}'`."
        )
    return min(fits, key=lambda at: options[at].index(unit))


def _numbered(table: Table, role: str) -> Ints:
    numbers = table.counts(role, MAX_SLOTS)
    present = np.unique(numbers)
    gaps = np.flatnonzero(np.diff(present) > 1)
    if gaps.size:
        raise InputError(f"{role} {present[gaps[0]] + 1} has no row. Number them without gaps.")
    if present[0]:
        note(f"The table's {role} {present[0]} is {role} 0 here.")
    return numbers - present[0]


def _indices(table: Table, role: str) -> tuple[Sequence[str], Ints]:
    """Return a column's names and each row's index; ids that count from 0 are their own index."""
    names, rows = table.ids(role)
    within, local_names = _WITHIN[role]
    if local_names & set(roles.words(table.name(role))) and table.is_filled(within).all():
        places, place = table.ids(within)
        pairs, pair = np.unique(np.c_[place, rows], axis=0, return_inverse=True)
        if len(pairs) > len(names):  # cell 1 of two sites, or the kitchens of two floors
            note(f"Told each {table.name(role)!r} apart by its {table.name(within)!r}.")
            names = [f"{places[outer]}/{names[inner]}" for outer, inner in pairs]
            rows = pair.reshape(-1, 1)
    firsts: dict[str, int] = {}
    for other, name in enumerate(names):  # two spellings of one AP would interfere
        first = firsts.setdefault(plain_id(name.rstrip(".")), other)
        if first != other:
            remedy = f"an earlier row has {names[first]!r}. Spell them alike, or rename one"
            table.require(rows[:, 0] != other, role, remedy)
    if set(names) == set(map(str, range(len(names)))):
        return (), np.array(list(map(int, names)))[rows[:, 0]]
    return names, rows[:, 0]
