"""Gains from a matrix, which may have positions, times and ids beside them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.types import Floats
from wavefair.core.words import listed
from wavefair.formats.channels import gain_units as units
from wavefair.formats.channels.cell_survey import is_rsrp
from wavefair.formats.channels.gain_rows import check_one_ap_a_row
from wavefair.formats.channels.gain_units import GainFields, Gains
from wavefair.formats.channels.users import minimums
from wavefair.formats.notes import note
from wavefair.formats.tables import roles
from wavefair.formats.tables.ids import lookalikes
from wavefair.formats.tables.matrix import as_matrix
from wavefair.formats.tables.reader import SUMMARIES
from wavefair.formats.tables.table import Table
from wavefair.formats.tables.vocabulary import OTHER_WORDS
from wavefair.formats.tables.writing import unescaped

_POSITIONS = ("x", "y", "z", "latitude", "longitude")
_BESIDE_GAINS = (*_POSITIONS, "user", "min_rate", "serving_ap", "slot", "subband", "bandwidth")
_NO_AP_HAS = {
    *("time", "date", "epoch", "id", "index", "speed", "heading", "azimuth", "distance"),
    *("latitude", "longitude", "lat", "lon", "position", "easting", "northing", "altitude"),
    *("accuracy", "noise", "frequency", "temperature", "magnetic", "eirp"),
}
_LEVELS = {"rssi", "rsrp", "signal", "db", "dbm"}


def gains_of_matrix(
    table: Table, unit: str | None, axes: str | None, missing: float | None
) -> Gains:
    body, labels = as_matrix(table)
    has_names = bool(body.header)
    width = int(body.filled.max(initial=len(body.header)))
    body = replace(body, header=tuple(map(body.name, range(width))))
    texts, rows = body.ids(*labels[:1], may_be_empty=True)
    row_names = [texts[row] for row in rows.ravel()]
    for role, stated in ("user", "user,ap"), ("ap", "ap,user"):
        if axes is None and labels and roles.is_plainly(body.name(labels[0]), role):
            axes = stated
    check_one_ap_a_row(body.header)
    for role in ("slot", "subband"):
        if roles.fitting(body.header, role) and len(body.distinct(role)[0]) > 1:
            raise InputError(f"a matrix holds one {role}. Give a row for each {role}, user and ap.")

    others = {*labels, *_columns_without_gains(body.header, units.axis_names(axes)[:1])}
    kept = [column for column in range(width) if column not in others]
    _refuse_readings(body, kept, labels, has_repeats=len(texts) < len(row_names))
    values, unit = _values(body, kept, unit, missing)
    values = units.in_slot_ap_user_order(values, axes)
    row_kind, column_kind = units.axis_names(axes)
    names = unescaped(list(map(body.name, kept))) if has_names else []
    fields: GainFields = {f"{row_kind}_names": row_names, f"{column_kind}_names": names}
    aps: list[str] = fields["ap_names"]
    if aps:
        twins = [name for name, times in Counter(aps).items() if times > 1]
        twins = twins or [aps[first] for first, _ in lookalikes(aps)]
        if twins:
            raise InputError(f"two APs are named {twins[0]!r}, or nearly. Merge or rename them.")
        note(f"The APs are {listed(aps[:8], len(aps))}.")
    if row_kind == "user" and roles.fitting(body.header, "min_rate"):
        fields["min_rate"] = minimums(body, np.arange(len(body)), len(body))
        others -= {body.find("min_rate"), body.find("bandwidth")}
    if all(roles.fitting(body.header, axis) and body.find(axis) not in labels for axis in "xy"):
        fields[f"{row_kind}_xy"] = body.number_block(*"xy")
        others -= set(map(body.find, "xy"))
    unused = sorted(others - set(labels[:1]))
    if unused:
        shown = ", ".join(repr(body.name(each)) for each in unused)
        note(f"Left out the columns {shown}. To keep one, pass `column='gain=NAME'`.")
    above = table.take(table.row_numbers < body.row_numbers[0])  # titles and the header
    captions = {cell for row in range(len(above)) for cell in above.row(row)}
    captions -= set(map(body.name, others - set(labels[:1])))
    return Gains(values, unit, fields, is_per_subcarrier=any(map(is_rsrp, captions)))


def _refuse_readings(body: Table, kept: list[int], labels: list[int], *, has_repeats: bool) -> None:
    """A column that is named as a gain is an AP only if nothing else in its table could be."""
    ids = [at for at in roles.fitting(body.header, "ap") if at not in labels[:1]]
    names = [name for name in map(body.name, kept) if roles.fit(name, "gain")]
    kinds = {roles.UNIT.sub("", name) for name in names}  # RSSI (hall) and RSSI (lab) are two APs
    has_other_aps = has_repeats or len(kept) > 1 or ids or labels[1:]
    if names and len(kinds) == len(names) and has_other_aps:
        raise InputError(
            f"it seems to have a row for each reading, but "
            f"{roles.lacking(body.header, ('user', 'ap'))} If it is a matrix, pass "
            f"`column='ignore={names[0]}'`, or name that column for its AP."
        )


def _values(
    body: Table, kept: list[int], unit: str | None, missing: float | None
) -> tuple[Floats, str]:
    """Return the numbers and their unit, refusing a column that varies and holds no gain."""
    values = body.number_block(*kept)
    unit = units.chosen_unit(unit, values)
    heard = np.where(values == missing, np.nan, values)
    has_gains = units.is_usual(heard, unit).any(axis=0)
    varies = np.fmax.reduce(heard, initial=np.nan) > np.fmin.reduce(heard, initial=np.nan)
    odd_columns = list(compress(kept, varies & ~has_gains))
    if odd_columns and has_gains.any():
        name = body.name(odd_columns[0])
        raise InputError(
            f"{name} holds no value that can be {unit}, so it looks like a label. "
            f"Leave it out with `column='ignore={name.removeprefix('column ')}'`."
        )

    def place(row: int, column: int) -> str:
        return f"row {body.row_numbers[row]}, {body.name(kept[column])}"

    return units.checked(values, unit, missing, place), unit


def _columns_without_gains(header: Sequence[str], row_kind: list[str]) -> set[int]:
    """Return the columns of positions, times and ids, and those that the user leaves out."""
    said = list(map(roles.words, header))
    stems = Counter(own[:-1] for own in said if own[-1:] in (("x",), ("y",)) and own[0] != "ap")

    # Where the columns are users, one may be called Max.
    summaries = SUMMARIES if row_kind == ["ap"] else {*SUMMARIES, "max", "min", "best"}

    def is_other(own: tuple[str, ...]) -> bool:
        name = " ".join(word for word in own if word not in row_kind)
        is_axis = own[-1:] in (("x",), ("y",), ("z",)) and stems[own[:-1]] > 1  # as in utm_x
        is_place = bool(own) and set(own) <= set(OTHER_WORDS.split())
        has_role = roles.is_plainly(name, "id") or any(roles.fit(name, r) for r in _BESIDE_GAINS)
        is_numbered = any(map(str.isdigit, own))
        is_said = bool(_NO_AP_HAS & set(own)) or own[:2] == ("tx", "power")
        is_said |= bool(summaries & set(own)) and set(own) <= summaries | _LEVELS
        return not is_numbered and (is_axis or is_place or has_role or is_said)

    found = {at for at, own in enumerate(said) if is_other(own)}
    if any("rsrp" in own for at, own in enumerate(said) if at not in found):
        found |= {at for at, own in enumerate(said) if "rssi" in own}  # it sums all cells
    chosen = (roles.chosen_columns(header, role) for role in (*_BESIDE_GAINS, "ignore"))
    return (found - set(roles.chosen_columns(header, "gain"))).union(*chosen)
