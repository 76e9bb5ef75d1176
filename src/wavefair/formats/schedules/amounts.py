"""Rates and times of a table, in the units that a network runs on: its weights', and slots."""

from dataclasses import dataclass

import numpy as np

from wavefair.core.errors import InputError, check_positive
from wavefair.core.types import Floats
from wavefair.formats.notes import note
from wavefair.formats.tables.table import WHOLE_UNITS, Table
from wavefair.formats.tables.units import Sizes, Unit, factor, parse_unit
from wavefair.links.model.network import Network

_PACKETS_A_SLOT = Unit("packets/slot", 1, "packet", "slot")
_USUAL_BIT_RATE = "Mbit/s"
_AS_RATES = {"packets": _PACKETS_A_SLOT.name, "Hz": "packets/s"}
_NAME_THE_WEIGHTS = "Name the weights' unit, as in 'weight (Mbit/s)' or 'weight (packets/slot)'"
_ROUNDING = 1 + 1e-12  # a conversion's error must not cost a slot


@dataclass(frozen=True)
class Amounts:
    """Converts the columns of `rows`. Every method returns (num_rows,), with NaN where empty."""

    rows: Table
    network: Network | None
    slot_ms: float | None

    def __post_init__(self) -> None:
        if self.slot_ms is not None:
            check_positive("slot_ms", self.slot_ms)

    def rates(self, role: str) -> Floats:
        """Return a column of rates in the unit of the weights."""
        rows = self.rows
        stated = rows.unit(role)
        values = rows.numbers(role)
        if stated in ("", self._weights_unit) or not rows.is_filled(role).any():
            return values
        unit = _rate_unit(stated)
        if unit is None:
            raise rows.unit_error(role, "Mbit/s, kB/s or packets/s")
        if unit.name == _USUAL_BIT_RATE and self._may_be_bit_rates:
            note(f"Took the weights to be in {unit.name}, as {rows.name(role)!r} is.")
            return values
        return self._in_weights(values, unit, role)

    def periodic_rates(self) -> Floats:
        """Return the rates of one `size`, or else one packet, in each `period`."""
        rows = self.rows
        periods = rows.numbers("period")
        is_given = ~np.isnan(periods)
        is_good = ~is_given | (np.isfinite(periods) & (periods > 0))
        rows.require(is_good, "period", "give a time above 0")
        if not rows.unit("period"):
            note(f"Took {rows.name('period')!r} in slots. If it is a time, name it period_ms.")
        time = parse_unit(rows.unit("period") or "slots")
        if time is None or time.of not in ("s", "slot"):
            raise rows.unit_error("period", "ms, s or slots")
        size = parse_unit(rows.unit("size") if rows.has("size") else "packets")
        if size is None or size.of not in ("bit", "packet") or size.per:
            raise rows.unit_error("size", "bytes, bits or packets")
        sizes: Floats = np.ones(len(rows))
        if rows.has("size"):
            sizes = rows.numbers("size", are_whole=size.name in WHOLE_UNITS)
            rows.require(~is_given | (sizes > 0), "size", "give a size above 0")
        unit = Unit(f"{size.name}/{time.name}", size.scale / time.scale, size.of, time.of)
        return self._in_weights(sizes / periods, unit, "period")

    def whole_slots(self, role: str) -> Floats:
        """Return a column of limits in slots. A time is rounded down, so that it is kept."""
        rows = self.rows
        if rows.unit(role) in ("", "slots"):
            slots = rows.numbers(role, are_whole=True)
            rows.require(~(slots > np.floor(slots)), role, "give whole slots")
            return slots
        slots = rows.quantities(role, "slots", self._sizes(role))
        whole = np.floor(slots * _ROUNDING)
        if (slots > whole * _ROUNDING).any():
            note(f"Rounded {rows.name(role)!r} down to whole slots.")
        return whole

    @property
    def _weights_unit(self) -> str:
        return self.network.rate_unit if self.network else ""

    @property
    def _may_be_bit_rates(self) -> bool:
        """Whether the weights name no unit, and are not the one packet of a file without any."""
        if self.network is None:
            return True
        return not self.network.rate_unit and bool((self.network.weights != 1).any())

    def _in_weights(self, values: Floats, unit: Unit, role: str) -> Floats:
        name = self.rows.name(role)
        if unit.of == "bit" and self._may_be_bit_rates:
            remedy = _NAME_THE_WEIGHTS if self.network else "Pass the `network`"
            raise InputError(f"{name!r} gives {unit.name}, but the weights name no unit. {remedy}.")
        wanted = _rate_unit(self._weights_unit or _PACKETS_A_SLOT.name)
        scale = None if wanted is None else factor(unit, wanted, self._sizes(role))
        if wanted is None or scale is None:
            raise InputError(
                f"{name!r} gives {unit.name}, which cannot be converted to the weights' "
                f"{self._weights_unit or _PACKETS_A_SLOT.name}. Give both as rates, such as Mbit/s."
            )
        if unit.of == "bit" and wanted.of == "packet":
            note(f"Took each {self.rows.name('size')!r} to fit in one packet.")
        if unit.name != wanted.name:
            note(f"Converted {name!r} to {wanted.name}.")
        return values * scale

    def _sizes(self, role: str) -> Sizes:
        rows = self.rows

        def slot_s() -> float:
            if self.slot_ms is None:
                raise InputError(
                    f"converting {rows.name(role)!r} needs the length of a slot. "
                    "Give yours, as in `slot_ms=10`."
                )
            return self.slot_ms / 1000

        def packet_bits() -> Floats:
            if not rows.has("size") or rows.unit("size") in ("", "packets"):
                raise InputError(
                    f"converting {rows.name(role)!r} to the weights' "
                    f"{self._weights_unit or _PACKETS_A_SLOT.name} needs the size of a packet. "
                    "Add a column size_bytes, or give both in the same unit."
                )
            bits = rows.quantities("size", "bit")
            is_good = ~rows.is_filled(role) | (np.isfinite(bits) & (bits > 0))
            rows.require(is_good, "size", "give a size above 0")
            return np.where(bits > 0, bits, np.nan)

        return {"slot": slot_s, "packet": packet_bits}


def _rate_unit(name: str) -> Unit | None:
    return parse_unit(_AS_RATES.get(name, name))
