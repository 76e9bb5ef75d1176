"""Which column or key holds a role: the one that the user chose, or the one whose words fit."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache

from wavefair.core.errors import InputError, check_choice
from wavefair.formats.notes import note, pass_over, use
from wavefair.formats.tables.units import parse_unit

Columns = str | Iterable[str] | Mapping[str, object]
"""The user's choices, such as ``"source=a_node_name"`` or ``{"source": "a_node_name"}``."""

_ID = "id node name label address addr mac ieee eui ip host site device station router index no"
_ID += " idx ext"
_READING = "link edge avg average mean median last rx received measured value level ratio db dbm"
_PLACE = "pos position location loc coord coordinate gps node site user ue point deg"
_AMOUNT = "link edge flow node packets"
_SIGNAL = "rssi, rss, rsrp, rsl, rx dbm, rx power dbm, signal dbm, prx dbm"

# A role has names, with weaker ones after each semicolon; words that may stand beside a name,
# in order of preference; and words that only hint at it.
ROLES: dict[str, tuple[str, ...]] = {
    "source": ("source, src, from, sender, transmitter, last hop; node 1, node a, site a, site 1, "
               "a end, endpoint a, near end, start node, local, router, node; tx, u, origin", _ID),
    "target": ("target, dst, to, receiver, destination, dest; node 2, node b, node z, site b, "
               "site 2, b end, z end, endpoint b, endpoint z, far end, end node, remote, "
               "neighbor, neighbour, peer; rx, v", _ID),
    "source_radio": ("source radio, source sector, src radio, src sector, from radio, "
                     "from sector, tx radio, tx sector; a node mac", _ID),
    "target_radio": ("target radio, target sector, dst radio, dst sector, to radio, to sector, "
                     "rx radio, rx sector; z node mac", _ID),
    "band": ("band, frequency, freq; ghz, mhz", "link radio center centre carrier ghz mhz"),
    "time": ("date time, time stamp, time, date", "s sec seconds utc"),
    "relay": ("relay, relays, forwards", "is can"),
    "weight": ("weight", _AMOUNT, "rate bitrate capacity bandwidth throughput mbps"),
    "min_share": ("min share, minimum share", _AMOUNT, "share"),
    "rssi": (f"rssi dbm, mean rssi, {_SIGNAL}; signal, rx power, rx level, dbm",
             f"{_READING} strength", "signal"),
    "pdr": ("source tq, quality, pdr, prr, psr, delivery, delivery ratio, tq; lq, success rate, "
            "reception rate", f"{_READING} packet prob probability percent", "reliability"),
    "reverse_pdr": ("target tq, neighbor link quality, nlq, reverse pdr", "percent"),
    "loss": ("packet loss, loss percent, loss rate, loss ratio, packet error rate, per, plr",
             f"{_READING} packet percent", "loss"),
    "etx": ("etx", _READING, "cost"),
    "id": ("id, node id, node, name, node name, label, site, site id, host name; "
           "mac, address, addr, ieee, eui, ip, primary, device, mote, sensor", _ID),
    "x": ("x, easting", _PLACE),
    "y": ("y, northing", _PLACE),
    "z": ("z, altitude, alt, elevation, height", _PLACE),
    "latitude": ("latitude, lat", _PLACE),
    "longitude": ("longitude, lon, lng, long", _PLACE),
    "radios": ("radios, sectors", "num count"),
    "slot": ("slot, time slot, slot offset; tti", "id index no"),
    "link": ("link, vertex", _ID),
    "channel": ("channel, channel offset, ch, ch offset, choff", "id index no"),
    "option": ("option, options, direction, dir, type", "link cell"),
    "rate": ("rate, spectral efficiency, efficiency; weight", f"{_AMOUNT} phy",
             "bitrate capacity throughput"),
    "available": ("available, up", "is link", "availability"),
    "demand": ("demand, rate, load, up link, upload, ul; demand up, traffic, pps, "
               "packets per s, packets per second, packets per slot",
               f"{_AMOUNT} demand rate load offered packet data bit"),
    "downlink": ("down link, download, dl; demand down", f"{_AMOUNT} demand rate load"),
    "deadline": ("deadline", _AMOUNT, "latency delay"),
    "period": ("period, interval; cycle, cycle time",
               f"{_AMOUNT} packet message report reporting send publish update tx"),
    "size": ("size, payload; bytes, packet length, frame length, message length, packets",
             f"{_AMOUNT} packet message msg pkt frame payload", "length"),
    "gateway": ("gateway", "is", "gw root sink"),
    "flow": ("flow; id", "id index no name"),
    "packets": ("packets, count", "num"),
    "next_hop": ("next hop; via, parent", _ID),
    "ap": ("ap, access point, bssid, bs, cell; cid, eci, nci, sector, pci, physical cell, "
           "base station, enb, gnb, tx", _ID),
    "pci": ("pci, physical cell", _ID),
    "carrier": ("earfcn, nrarfcn, arfcn, uarfcn, carrier; frequency, freq, channel, band",
                "id index no dl nr lte ssb center centre frequency freq mhz ghz"),
    "bandwidth": ("bandwidth", "channel carrier"),
    "ap_site": ("enb, gnb, base station, site", _ID),
    "user": ("user, ue, client, station; imsi, rnti, sta, location, point, spot, desk, rx", _ID),
    "floor": ("floor", _ID),
    "gain": (f"{_SIGNAL}, dbm, path loss, loss, snr, gain, signal, value, level",
             f"{_READING} strength path ss csi lte nr"),
    "serving_ap": ("serving ap, serving cell", _ID),
    "subband": ("sub band, subcarrier, prb, rb, ru", "id index no"),
    "min_rate": ("min rate, minimum rate, minimum", _AMOUNT),
    "amount": ("amount, arrivals, data",),
    "sinr_db": ("sinr db, snr db, sinr, snr", "min required threshold db"),
    "links": ("topology, links, edges, connections, neighbors, neighbours",),
    "nodes": ("nodes, vertices, devices, positions",),
    **{name: (name,) for name in ("reliability", "slots", "share", "from_gateways", "power_w")},
    **{name: (name,) for name in ("repeats", "reserved", "sends", "routes")},
}  # fmt: skip
ENDS = "source", "target"
_LAST_RESORT = 2
"""The tier of names such as `tx` and `rx`, which as often count bytes as name a link's ends."""

_TIMES = "s", "slot"
_RATES = "bit", "packet", "bit/Hz", "Hz"
_MEASURED_IN: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(["weight", "rate", "demand", "downlink", "min_rate", "amount"], _RATES),
    **dict.fromkeys(["deadline", "period"], _TIMES),
    **dict.fromkeys("xyz", ("m", "px")),
    **dict.fromkeys(["band", "bandwidth"], ("Hz",)),
    "size": ("bit", "packet"),
}
"""The base units that a role's name may hold without brackets: `min` in `min_rate` is no time."""

_UNIT_WORDS = "km cm mm ft feet yd in ms slots bytes bps kbps mbps gbps tbps"
_LONGEST_UNIT = 6  # words, as in `M Bit per second per Hz`

_RENAMED_OFTEN = ("id", "ap", "user", "ap_site")  # a second name of the same thing is no news

OTHER_WORDS = "time stamp date epoch floor building room space zone area relative phone channel"
"""Words of columns that hold no role, and no gain either."""

_KNOWN = set(re.findall(r"[a-z]{2,}", f"{list(ROLES.values())} {OTHER_WORDS} {_UNIT_WORDS}"))
_KNOWN |= set("xyz")
_KNOWN_WORD = re.compile("|".join(sorted(_KNOWN, key=len, reverse=True)))
_WORD = re.compile(r"\d+|[A-Z]?[a-z]+(?:B(?:m|(?![a-z])))?|[A-Z]+(?![a-z])|[^\W\d_]+")
_PERCENT = re.compile(r"%|(?<![a-z])pct|Pct|PCT")
_EUI = re.compile("eui-?64", re.IGNORECASE)
UNIT = re.compile(r"\s*[(\[](?!dl\b|ul\b|up|down)([^()\[\]]*)[)\]]$", re.IGNORECASE)

_WATCHED = 100  # columns
_Rank = tuple[int, list[int], int]

_chosen: ContextVar[Mapping[tuple[str, str], bool | None]] = ContextVar("chosen")
"""For each role and name that the user gave: whether it was found, or None if not yet sought."""


@lru_cache(2**14)
def words(name: str) -> tuple[str, ...]:
    """Split a name at marks, at capitals, and where it is all known words, as `USERID` is."""
    return tuple(word.casefold() for word in _written_words(name))


def stated_unit(name: str, role: str) -> str:
    """Return the unit in a name such as `x (km)` or `demand_mbps`, in its standard spelling.

    Brackets that hold no known unit are returned as they are written.
    """
    found = UNIT.search(name)
    bracketed = found[1].strip() if found else ""
    if unit := parse_unit(bracketed):
        return unit.name
    if words(bracketed) == ("percent",):
        bracketed = ""
    return _split_unit(UNIT.sub("", name), role)[1] or bracketed


def column_key(name: str) -> str:
    """Return a column name without case, spaces or punctuation: `Min. Share` is `minshare`."""
    return re.sub(r"[\W_]+", "", name.casefold())


def is_named(column: str, name: str) -> bool:
    """Whether the user's `name` means this column. One without a header goes by its number."""
    spellings = column, UNIT.sub("", column), column.removeprefix("column ")
    return column_key(name) in map(column_key, spellings)


@lru_cache(2**16)
def fit(column: str, role: str) -> _Rank | None:
    """Rank a column for a role: by its name's tier, by its other words, and by its name."""
    fillers, ranks = "".join(ROLES[role][1:2]).split(), []
    bare = UNIT.sub("", column)
    spellings = {(frozenset(words(each)), False) for each in (column, bare, column_key(bare))}
    if role in _MEASURED_IN:
        stem, unit = _split_unit(bare, role)
        spellings.add((stem, bool(unit)))
    for said, has_unit in spellings:
        for place, (name, tier) in enumerate(_names(role)):
            if name <= said <= name.union(fillers):
                beside = sorted(map(fillers.index, said - name))
                if has_unit:  # it ranks as the last of the words that may stand beside a name
                    beside.append(len(fillers))
                ranks.append((tier, beside, place))
    return min(ranks, default=None)


def is_plainly(column: str, role: str) -> bool:
    """Whether a name fits a role, and not only by a weaker name."""
    return (rank := fit(column, role)) is not None and not rank[0]


def fitting(header: Sequence[str], role: str) -> list[int]:
    """Return the columns that may hold a role, the best first. A link's ends rank as a pair.

    A role such as `demand or period` is held by the columns of either.
    """
    if " or " in role:
        return [at for each in role.split(" or ") for at in fitting(header, each)]
    own = _ranked(header, role)
    if role not in ENDS or len(own) < 2:
        return list(own)
    others = list(_ranked(header, ENDS[role == "source"]).items())[:8]
    step = 1 if role == "source" else -1

    def as_a_pair(at: int, partner: tuple[int, _Rank]) -> tuple[object, ...]:
        (tier, beside, _), (place, (other_tier, *_)) = own[at], partner
        return max(tier, other_tier), beside, place != at + step

    return sorted(own, key=lambda at: min((as_a_pair(at, each) for each in others), default=()))


def is_stated(header: Sequence[str], role: str) -> bool:
    """Whether a column holds this role by the user's choice or by a plain name."""
    return any(not rank[0] for rank in _ranked(header, role).values())


def names_an_end(header: Sequence[str], role: str) -> bool:
    """Whether a column fits this end of a link by more than a last resort."""
    return any(rank[0] < _LAST_RESORT for rank in _ranked(header, role).values())


def find(header: Sequence[str], role: str) -> int | None:
    """Return the column of a role, and note what was assumed or passed over."""
    found = fitting(header, role)
    if len(found) > 1 and len({column_key(header[at]) for at in found[:2]}) == 1:
        raise InputError(f"two columns are named {header[found[0]]!r}. Rename one.")
    if found:
        use(header[found[0]])
    if chosen_columns(header, role) or (found and role in _RENAMED_OFTEN):
        return found[0]
    if found and (rank := fit(header[found[0]], role)) and rank[1] > [0]:
        note(f"Took {header[found[0]]!r} as {role}.")
    hints = [name for name, tier in _names(role) if not tier]
    hints += [frozenset(words(hint)) for hint in "".join(ROLES[role][2:]).split()]
    alike = (at for at, name in enumerate(header) if any(map(set(words(name)).issuperset, hints)))
    ignored = chosen_columns(header, "ignore")
    for name in [header[at] for at in (found[1:] if found else alike) if at not in ignored][:3]:
        pass_over(name, role)
    return found[0] if found else None


def watch(header: Sequence[str]) -> None:
    """Have these columns named in a note, unless they come to be used or are left out by choice."""
    for name in header[:_WATCHED]:
        if not any(is_named(name, chosen) for _, chosen in _chosen.get({})):
            pass_over(name)


def lacking(header: Sequence[str], roles: Iterable[str]) -> str:
    """Say which of these roles no column holds, and how to name them."""
    absent = [role for role in roles if not fitting(header, role)]
    options = " ".join(f"`column='{role.split()[0]}=NAME'`" for role in absent)
    found = ", ".join(name[:40] for name in header[:20]) or "nothing"
    return f"found no {' and no '.join(absent)} among: {found}. Add it, or pass {options}."


def is_chosen(role: str) -> bool:
    return any(role == each for each, _ in _chosen.get({}))


def chosen_columns(header: Sequence[str], role: str) -> list[int]:
    choices, columns = _chosen.get({}), []
    assert isinstance(choices, dict)
    for choice in (each for each in choices if each[0] == role):
        columns += (own := [at for at, name in enumerate(header) if is_named(name, choice[1])])
        choices[choice] = choices[choice] or bool(own)
    return columns


@contextmanager
def choosing(column: Columns | None, *, strict: bool = True) -> Iterator[None]:
    """Follow the user's choices in the files that are read inside. If `strict`, some has each."""
    if isinstance(column, Mapping):
        column = [f"{role}={name}" for role, name in column.items()]
    pairs = [
        text.partition("=") for text in ([column] if isinstance(column, str) else column or ())
    ]
    for role, _, name in pairs:
        if not name.strip():
            raise InputError(f"`column` {role!r} names no column. Write ROLE=NAME: source=a_node.")
        check_choice("role", role.strip().lower(), [*ROLES, "ignore"])
    choices = dict.fromkeys((role.strip().lower(), name.strip()) for role, _, name in pairs)
    outer = _chosen.get({})
    token = _chosen.set(outer or choices)
    try:
        yield
    finally:
        _chosen.reset(token)
    for role, name in (
        choice for choice, is_found in choices.items() if is_found is False and strict
    ):
        raise InputError(f"no column is named {name!r}. Correct `column='{role}={name}'`.")


def _written_words(name: str) -> list[str]:
    """Return the words in their own letter case, which tells bytes from bits."""
    found: list[str] = []
    for part in _WORD.findall(_PERCENT.sub(" percent ", _EUI.sub("eui", name[:200]))):
        known = list(_KNOWN_WORD.finditer(part.lower()))
        if "".join(each[0] for each in known) == part.lower():
            found += [part[each.start() : each.end()] for each in known]
        else:
            found.append(part)
    return found


@lru_cache(2**14)
def _split_unit(name: str, role: str) -> tuple[frozenset[str], str]:
    """Return a name's other words, and the longest run of its words that is a unit of the role."""
    written, said = _written_words(name), words(name)
    for length in range(min(len(said), _LONGEST_UNIT), 0, -1):
        for start in reversed(range(len(said) - length + 1)):
            stop = start + length
            unit = parse_unit(" ".join(written[start:stop]))
            is_label = said[start:stop] == ("b",)  # as in rate_A and rate_B
            if unit and unit.of in _MEASURED_IN.get(role, _RATES) and not is_label:
                return frozenset(said[:start] + said[stop:]) - {"in"}, unit.name
    return frozenset(said), ""


def _ranked(header: Sequence[str], role: str) -> dict[int, _Rank]:
    if chosen := chosen_columns(header, role):
        return dict.fromkeys(chosen, (0, [], 0))
    ignored = chosen_columns(header, "ignore")
    ranks = {at: fit(name, role) for at, name in enumerate(header) if at not in ignored}
    return {at: rank for rank, at in sorted((rank, at) for at, rank in ranks.items() if rank)}


@lru_cache
def _names(role: str) -> list[tuple[frozenset[str], int]]:
    tiers = enumerate(ROLES[role][0].split(";"))
    return [(frozenset(words(name)), tier) for tier, names in tiers for name in names.split(",")]
