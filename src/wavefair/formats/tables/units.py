"""The units that a column's name may state, and the factors between them."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from wavefair.core.types import Floats


class Unit(NamedTuple):
    """`scale` times the base unit `of`, for each base unit `per` if it is a rate."""

    name: str
    scale: float
    of: str
    per: str = ""


Sizes = Mapping[str, Callable[[], float | Floats]]
"""For a key of `_MADE_OF`, what gives its size. It is called only if a conversion needs it."""

_MADE_OF = {"slot": "s", "packet": "bit", "bit/Hz": "bit"}

_SPELLINGS = {
    Unit("us", 1e-6, "s"): "us \N{GREEK SMALL LETTER MU}s usec microsecond microseconds",
    Unit("ms", 1e-3, "s"): "ms msec msecs millis millisecond milliseconds",
    Unit("s", 1, "s"): "s sec secs second seconds",
    Unit("min", 60, "s"): "min mins minute minutes",
    Unit("h", 3600, "s"): "h hr hrs hour hours",
    Unit("day", 86400, "s"): "day days",
    Unit("slots", 1, "slot"): "slot slots timeslot timeslots",
    Unit("packets", 1, "packet"): "packet packets pkt pkts msg msgs message messages frame frames",
    Unit("mm", 1e-3, "m"): "mm",
    Unit("cm", 1e-2, "m"): "cm",
    Unit("m", 1, "m"): "m metre metres meter meters",
    Unit("km", 1e3, "m"): "km",
    Unit("in", 0.0254, "m"): "in inch inches",
    Unit("ft", 0.3048, "m"): "ft foot feet",
    Unit("yd", 0.9144, "m"): "yd yards",
    Unit("px", 1, "px"): "px pixels",
    Unit("Hz", 1, "Hz"): "hz",
    Unit("kHz", 1e3, "Hz"): "khz",
    Unit("MHz", 1e6, "Hz"): "mhz",
    Unit("GHz", 1e9, "Hz"): "ghz",
}
_SIMPLE = {each: unit for unit, spellings in _SPELLINGS.items() for each in spellings.split()}
_PREFIXES = {"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_PREFIXES |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}
_PREFIX_SPELLINGS = {prefix.lower(): prefix for prefix in _PREFIXES}
_PREFIX_SPELLINGS |= {"kilo": "k", "mega": "M", "giga": "G", "tera": "T"}

_DATA = re.compile(
    rf"(?P<prefix>{'|'.join(_PREFIX_SPELLINGS)}) ?(?:bits?|(?P<bytes>bytes?|octets?)|b)",
    re.IGNORECASE,
)
_RATE = re.compile(r"(.+?)(?: per | )(\w+)", re.IGNORECASE)
_PER_HERTZ = re.compile(r"(.+?)(?: per | )hz", re.IGNORECASE)


def parse_unit(text: str) -> Unit | None:
    """Return the unit that is spelled as in `ms`, `Mbps`, `kB/s` or `packets per slot`."""
    text = " ".join(re.split(r"[\s/_]+", text.strip()))
    if simple := _SIMPLE.get(text.casefold().replace(" ", "")):
        return simple
    if parts := _PER_HERTZ.fullmatch(text):
        rate = parse_unit(parts[1])
        if rate and (rate.of, rate.per) == ("bit", "s"):
            return Unit(f"{rate.name}/Hz", rate.scale, "bit/Hz", "s")
        return None
    return _size(text) or _rate(text)


def factor(unit: Unit, wanted: Unit, sizes: Sizes) -> float | Floats | None:
    """Return how many of `wanted` one `unit` is, or None if they measure different things."""
    pairs = (unit.of, wanted.of), (wanted.per, unit.per)
    parts = {(whole, _MADE_OF[whole]) for whole in sizes}
    if not all(a == b or (a, b) in parts or (b, a) in parts for a, b in pairs):
        return None
    found: float | Floats = unit.scale / wanted.scale
    for a, b in pairs:
        if (a, b) in parts:
            found = found * sizes[a]()
        elif (b, a) in parts:
            found = found / sizes[b]()
    return found


def _size(text: str) -> Unit | None:
    # As a size, kb means kilobytes as often as kilobits.
    return None if text.endswith("b") else _data(text)


def _data(text: str) -> Unit | None:
    parts = _DATA.fullmatch(text)
    if not parts:
        return None
    prefix = _PREFIX_SPELLINGS[parts["prefix"].casefold()]
    if parts["bytes"] or text.endswith("B"):
        return Unit(f"{prefix}B", 8 * _PREFIXES[prefix], "bit")
    return Unit(f"{prefix}bit", _PREFIXES[prefix], "bit")


def _rate(text: str) -> Unit | None:
    if text.casefold() == "pps":
        text = "packets s"
    elif text.casefold().endswith("bps"):
        text = text.lower() if text.isupper() else text  # in capitals, MBPS is still bits
        text = f"{text[:-2]} s"
    parts = _RATE.fullmatch(text)
    if not parts:
        return None
    counted = parts[1]
    if text.isupper() and counted.endswith("B"):  # MB/S may be Mb/s in capitals
        return None
    amount = _data(counted) or _SIMPLE.get(counted.casefold())
    time = _SIMPLE.get(parts[2].casefold())
    if not (amount and time and amount.of in ("bit", "packet") and time.of in ("s", "slot")):
        return None
    name = f"{amount.name}/{'slot' if time.of == 'slot' else time.name}"
    return Unit(name, amount.scale / time.scale, amount.of, time.of)
