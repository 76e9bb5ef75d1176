"""Which column or key holds a role: the one that the user chose, or the one whose words fit."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from wavefair.core.errors import InputError, check_choice
from wavefair.formats.notes import note, pass_over, use
from wavefair.formats.tables.units import parse_unit
from wavefair.formats.tables.vocabulary import OTHER_WORDS, ROLES

Columns = str | Iterable[str] | Mapping[str, object]
"""The user's choices, such as ``"source=a_node_name"`` or ``{"source": "a_node_name"}``."""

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

_KNOWN = {
    *"xyz",
    *re.findall(r"[a-z]{2,}", " ".join(chain(*ROLES.values(), [OTHER_WORDS, _UNIT_WORDS]))),
}
_KNOWN_WORD = re.compile("|".join(sorted(_KNOWN, key=len, reverse=True)))
_WORD = re.compile(r"\d+|[A-Z]?[a-z]+(?:B(?:m|(?![a-z])))?|[A-Z]+(?![a-z])|[^\W\d_]+")
_PERCENT = re.compile(r"%|(?<![a-z])pct|Pct|PCT")
_EUI = re.compile("eui-?64", re.IGNORECASE)
UNIT = re.compile(r"\s*[(\[](?!dl\b|ul\b|up|down)([^()\[\]]*)[)\]]$", re.IGNORECASE)

# A table may have thousands of columns, with names of any length. These bound the work on it.
_WATCHED_COLUMNS = 100
_PAIRED_COLUMNS = 8
_LONGEST_NAME = 200


class Rank(NamedTuple):
    """How well a column fits a role. The lower is the better.

    Attributes
    ----------
    tier
        That of the name which it has; 0 for a plain one.
    qualifiers
        The places of its other words among the role's qualifiers.
    name
        The place of that name among the role's names.
    """

    tier: int
    qualifiers: list[int]
    name: int


class _Name(NamedTuple):
    words: frozenset[str]
    tier: int


class _Choice(NamedTuple):
    role: str
    name: str


_chosen: ContextVar[dict[_Choice, bool | None]] = ContextVar("chosen")
"""For each of the user's choices: whether it was found, or None if not yet sought."""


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
def fit(column: str, role: str) -> Rank | None:
    """Rank a column for a role, or return None if it cannot hold it."""
    qualifiers = ROLES[role].qualifiers.split()
    bare = UNIT.sub("", column)
    spellings = {(frozenset(words(each)), False) for each in (column, bare, column_key(bare))}
    if role in _MEASURED_IN:
        stem, unit = _split_unit(bare, role)
        spellings.add((stem, bool(unit)))
    ranks = []
    for said, has_unit in spellings:
        for place, name in enumerate(_names(role)):
            if name.words <= said <= name.words.union(qualifiers):
                beside = sorted(map(qualifiers.index, said - name.words))
                if has_unit:  # it ranks as the last of the qualifiers
                    beside.append(len(qualifiers))
                ranks.append(Rank(name.tier, beside, place))
    return min(ranks, default=None)


def is_plainly(column: str, role: str) -> bool:
    """Whether a name fits a role, and not only by a weaker name."""
    rank = fit(column, role)
    return rank is not None and rank.tier == 0


def fitting(header: Sequence[str], role: str) -> list[int]:
    """Return the columns that may hold a role, the best first. A link's ends rank as a pair.

    A role such as `demand or period` is held by the columns of either.
    """
    if " or " in role:
        return [at for each in role.split(" or ") for at in fitting(header, each)]
    own = _ranked(header, role)
    if role not in ENDS or len(own) < 2:
        return list(own)
    other_end, step = ("target", 1) if role == "source" else ("source", -1)
    partners = list(_ranked(header, other_end).items())[:_PAIRED_COLUMNS]

    def rank_as_a_pair(at: int) -> tuple[object, ...]:
        pairs = [
            (max(own[at].tier, partner.tier), own[at].qualifiers, place != at + step)
            for place, partner in partners
        ]
        return min(pairs, default=())

    return sorted(own, key=rank_as_a_pair)


def is_stated(header: Sequence[str], role: str) -> bool:
    """Whether a column holds this role by the user's choice or by a plain name."""
    return any(rank.tier == 0 for rank in _ranked(header, role).values())


def names_an_end(header: Sequence[str], role: str) -> bool:
    """Whether a column fits this end of a link by more than a last resort."""
    return any(rank.tier < _LAST_RESORT for rank in _ranked(header, role).values())


def find(header: Sequence[str], role: str) -> int | None:
    """Return the column of a role, and note what was assumed or passed over."""
    found = fitting(header, role)
    if len(found) > 1 and len({column_key(header[at]) for at in found[:2]}) == 1:
        raise InputError(f"two columns are named {header[found[0]]!r}. Rename one.")
    if not found:
        _pass_over(header, _hinting(header, role), role)
        return None
    best, *others = found
    use(header[best])
    if chosen_columns(header, role) or role in _RENAMED_OFTEN:
        return best
    rank = fit(header[best], role)
    if rank and rank.qualifiers > [0]:  # more than the first qualifier, as in `source id`
        note(f"Took {header[best]!r} as {role}.")
    _pass_over(header, others, role)
    return best


def watch(header: Sequence[str]) -> None:
    """Have these columns named in a note, unless they come to be used or are left out by choice."""
    for name in header[:_WATCHED_COLUMNS]:
        if not any(is_named(name, choice.name) for choice in _chosen.get({})):
            pass_over(name)


def lacking(header: Sequence[str], roles: Iterable[str]) -> str:
    """Say which of these roles no column holds, and how to name them."""
    absent = [role for role in roles if not fitting(header, role)]
    options = " ".join(f"`column='{role.split()[0]}=NAME'`" for role in absent)
    found = ", ".join(name[:40] for name in header[:20]) or "nothing"
    return f"found no {' and no '.join(absent)} among: {found}. Add it, or pass {options}."


def is_chosen(role: str) -> bool:
    return any(choice.role == role for choice in _chosen.get({}))


def chosen_columns(header: Sequence[str], role: str) -> list[int]:
    choices = _chosen.get({})
    columns = []
    for choice in choices:
        if choice.role == role:
            own = [at for at, name in enumerate(header) if is_named(name, choice.name)]
            choices[choice] = choices[choice] or bool(own)
            columns += own
    return columns


@contextmanager
def choosing(column: Columns | None, *, strict: bool = True) -> Iterator[None]:
    """Follow the user's choices in the files that are read inside. If `strict`, some has each."""
    choices: dict[_Choice, bool | None] = dict.fromkeys(_parse_choices(column))
    token = _chosen.set(_chosen.get({}) or choices)
    try:
        yield
    finally:
        _chosen.reset(token)
    absent = [choice for choice, is_found in choices.items() if is_found is False]
    if strict and absent:
        role, name = absent[0]
        raise InputError(f"no column is named {name!r}. Correct `column='{role}={name}'`.")


def _parse_choices(column: Columns | None) -> Iterator[_Choice]:
    if isinstance(column, Mapping):
        column = [f"{role}={name}" for role, name in column.items()]
    elif isinstance(column, str):
        column = [column]
    for text in column or ():
        role, _, name = text.partition("=")
        if not name.strip():
            raise InputError(f"`column` {role!r} names no column. Write ROLE=NAME: source=a_node.")
        role = check_choice("role", role.strip().lower(), [*ROLES, "ignore"])
        yield _Choice(role, name.strip())


def _hinting(header: Sequence[str], role: str) -> list[int]:
    """Return the columns with one of the role's plain names or hints among their words."""
    hints = [name.words for name in _names(role) if name.tier == 0]
    hints += [frozenset(words(hint)) for hint in ROLES[role].hints.split()]
    return [at for at, name in enumerate(header) if any(map(set(words(name)).issuperset, hints))]


def _pass_over(header: Sequence[str], columns: list[int], role: str) -> None:
    """Have the first few of these columns named in a note, as resembling the role."""
    ignored = chosen_columns(header, "ignore")
    for at in [at for at in columns if at not in ignored][:3]:
        pass_over(header[at], role)


def _written_words(name: str) -> list[str]:
    """Return the words in their own letter case, which tells bytes from bits."""
    found: list[str] = []
    for part in _WORD.findall(_PERCENT.sub(" percent ", _EUI.sub("eui", name[:_LONGEST_NAME]))):
        known = list(_KNOWN_WORD.finditer(part.lower()))
        if "".join(each[0] for each in known) == part.lower():
            found += [part[each.start() : each.end()] for each in known]
        else:
            found.append(part)
    return found


@lru_cache(2**14)
def _split_unit(name: str, role: str) -> tuple[frozenset[str], str]:
    """Return a name's other words, and the longest run of its words that is a unit of the role."""
    written = _written_words(name)
    said = words(name)
    for length in range(min(len(said), _LONGEST_UNIT), 0, -1):
        for start in reversed(range(len(said) - length + 1)):
            stop = start + length
            unit = parse_unit(" ".join(written[start:stop]))
            is_label = said[start:stop] == ("b",)  # as in rate_A and rate_B
            if unit and unit.of in _MEASURED_IN.get(role, _RATES) and not is_label:
                return frozenset(said[:start] + said[stop:]) - {"in"}, unit.name
    return frozenset(said), ""


def _ranked(header: Sequence[str], role: str) -> dict[int, Rank]:
    """Return the ranks of the columns that fit a role, the best first."""
    chosen = chosen_columns(header, role)
    if chosen:
        return dict.fromkeys(chosen, Rank(0, [], 0))
    ignored = chosen_columns(header, "ignore")
    ranks = {at: fit(name, role) for at, name in enumerate(header) if at not in ignored}
    return {at: rank for rank, at in sorted((rank, at) for at, rank in ranks.items() if rank)}


@lru_cache
def _names(role: str) -> list[_Name]:
    return [
        _Name(frozenset(words(name)), tier)
        for tier, names in enumerate(ROLES[role].names.split(";"))
        for name in names.split(",")
    ]
