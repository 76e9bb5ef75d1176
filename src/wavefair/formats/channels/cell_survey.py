"""What a cellular survey has beside its readings: carriers, and cells that were not identified."""

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.types import Bools
from wavefair.core.words import counted, listed
from wavefair.formats.notes import note
from wavefair.formats.tables import roles
from wavefair.formats.tables.table import Table

_UNREAD = ("-1", str(2**31 - 1), str(2**63 - 1))
"""What phones log for an identity or a carrier that they could not read."""

_UNKNOWN = ("", *_UNREAD)


def is_rsrp(name: str) -> bool:
    """Whether values of this name are the power of one subcarrier, from one cell."""
    return "rsrp" in roles.words(name)


def on_one_carrier(table: Table, carrier: str | int | None, *, is_cellular: bool) -> Table:
    """Return the readings on `carrier`. Cells on several carriers do not interfere, so need it."""
    column = table.find("carrier")
    if column is None or (carrier is None and _are_subbands(table, column)):
        if carrier is not None:
            raise InputError(f"{roles.lacking(table.header, ['carrier'])} Or leave out `carrier`.")
        return table
    names, index = table.take(~table.matches(column, _UNKNOWN)).distinct(column)
    names = [names[at] for at in np.argsort(-np.bincount(index[:, 0]), kind="stable")]
    held = f"{table.name(column)!r} holds {listed(names[:8], len(names)) or 'nothing'}"
    if carrier is not None:
        is_kept = table.matches(column, [str(carrier), f"{carrier}.0"])
        if not is_kept.any():
            raise InputError(f"no reading is on the carrier {carrier}; {held}. Correct `carrier`.")
        dropped = int((~is_kept).sum())
        if dropped:
            note(f"Left out {counted(dropped, 'reading')} not on the carrier {carrier}.")
        return table.take(is_kept)
    if len(names) > 1:
        remedy = f"Run each on its own, as with `carrier='{names[0]}'`."
        if is_cellular or roles.is_stated(table.header, "carrier"):
            raise InputError(f"{held}, and carriers do not interfere. {remedy}")
        note(f"All APs are taken to share one channel, though {held}. {remedy}")
    return table


def with_known_cells(table: Table) -> Table:
    """Name each cell of unknown id by its PCI, and leave out the readings that have neither."""
    is_unknown = table.matches("ap", _UNREAD) | _is_unset(table)
    if not is_unknown.any():
        return table
    ids = table.texts_of("ap")
    pcis = table.texts_of("pci")
    is_named = is_unknown & ~table.matches("pci", _UNKNOWN)
    owners: dict[str, set[str]] = {}
    for row in np.flatnonzero(~is_unknown):
        owners.setdefault(pcis[row], set()).add(ids[row])
    for row in np.flatnonzero(is_named):
        known = owners.get(pcis[row], set())
        ids[row] = min(known) if len(known) == 1 else f"PCI {pcis[row]}"
    name = table.name("ap")
    if is_named.any():
        note(f"Told the cells whose {name!r} is unknown apart by their {table.name('pci')!r}.")
    is_lost = is_unknown & ~is_named
    if is_lost.all():
        raise InputError(f"every {name!r} is unknown. Name the cells with `column='ap=NAME'`.")
    if is_lost.any():
        note(
            f"Left out {counted(int(is_lost.sum()), 'reading')} whose {name!r} is unknown, "
            "so their interference is not counted."
        )
    return table.with_texts("ap", ids).take(~is_lost)


def _are_subbands(table: Table, column: int) -> bool:
    """Whether the column only gives the frequencies of the table's subbands."""
    if table.find("subband") == column:
        return True
    return table.has("subband") and not roles.is_stated(table.header, "carrier")


def _is_unset(table: Table) -> Bools:
    """Return where a cell id is 0 for unknown. A PCI, a site's cell or an index may well be 0."""
    is_zero = table.matches("ap", ["0", "0.0"])
    said = set(roles.words(table.name("ap")))
    is_identity = said >= {"cell", "id"} or bool(said & {"cid", "eci", "nci"})
    if not is_identity or table.find("ap") == table.find("pci"):
        return np.zeros(len(table), bool)
    is_zero &= table.matches("ap_site", ["0", "0.0", *_UNKNOWN])
    is_shared = len(table.take(is_zero).distinct("pci")[0]) > 1
    counts_from_zero = is_zero.all() or table.matches("ap", ["1", "1.0"]).any()
    return is_zero & (is_shared or not counts_from_zero)
