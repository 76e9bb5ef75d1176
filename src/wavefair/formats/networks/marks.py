"""How files mark wires, records that carry nothing, and nodes that forward nothing."""

import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.types import Bools
from wavefair.formats.networks.listing import Listing
from wavefair.formats.notes import use
from wavefair.formats.tables.roles import chosen_columns, column_key, words
from wavefair.formats.tables.table import NO, YES, Table

Meaning: TypeAlias = Literal["wire", "down", "no link"]

_SUBNETS = {"lan", "attached", "subnet", "hna"}
_TUNNELS = {"vpn", "tunnel", "tun", "wireguard", "fastd", "gre", "vxlan", "ipsec", "l2tp", "mqtt"}
_WIRES = {"wired", "wire", "ethernet", "eth", "dtd", "cable", "copper", "fiber", "fibre"}
_ETHERNET = re.compile(r"\d+g?base", re.IGNORECASE)  # as in 1000BASE-T
# These outweigh a wire's word, as in airFiber and Wi-Fi LAN.
_RADIOS = {"wireless", "wifi", "radio", "air", "wlan", "fi", "802", "rf", "microwave", "hz"}
_KINDS = {"type", "kind", "medium", "media", "technology", "status", "class"}
_LINK_WORDS = {"connection", "backhaul", "transport", "tags"}  # which alone are kinds too
_OTHER_THINGS = {"cable", "port", "antenna", "mount", "power", "service", "traffic", "backup"}
_OTHER_THINGS |= {"site", "device", "radio", "source", "target", "from", "to", "fiber", "ethernet"}
# Broadcast addresses, and what databases and Zigbee stacks write for no neighbour.
_NO_NODES = {"4294967295", "!ffffffff", "^all", "0xffff", "255.255.255.255", "ff02::1", "ff02::1a"}
_NO_NODES |= {"ff:" * 5 + "ff", "ff-" * 5 + "ff", "broadcast", "Broadcast", "0xFFFF", "-", "--"}
_NO_NODES |= {"NULL", "N/A", *map(str.upper, _NO_NODES)}
_NO_ADDRESS = re.compile(r"(0x)?(0{12}|0{16}|f{16})|00([:-]00){5}([:-]00){0,2}", re.IGNORECASE)
_NO_ADDRESS_STARTS = ("0" * 12, "00:00", "00-00", "f" * 16)

_STATES = {"status", "state", "oper", "operational", "admin", "operstate", "operstatus"}
_OF_STATES = {"node", "connection", "current", "last", "if", "interface", "port", "radio", "device"}
_OF_STATES |= {"site", "rf", "wireless", "source", "target"}
_DOWN = {"down", "offline", "dead", "inactive", "disabled", "disconnected", "failed", "lost"}
_DOWN |= {"off", "broken", "faulty", "unreachable", "decommissioned", "removed", "abandoned"}
_UP = {"alive", "up", "online", "active", "enabled", "connected"}
_DENIALS = {"not", "no", "out", "non"}
_WORKING = {"service", "order", "link", "carrier", "signal", "working", "reachable", "operational"}
_AMOUNTS = {"up", "down", "lost", "failed"}  # which also head rates, demands and counts
_STANDBY = {"backup", "cn"}  # Terragraph's spare link, which is dark until another fails

_ROLES = {"type", "role", "kind", "class", "node", "device", "logical"}
_LEAVES = {"enddevice", "sleepyenddevice", "endnode", "zed", "sed", "rfd", "leaf", "clientmute"}
_TERRAGRAPH_CLIENT = "1"


class Mark(NamedTuple):
    """The values of an attribute, of links or of nodes, that give a record a meaning."""

    meaning: Meaning
    attribute: str
    values: list[str]


def marks_in(listing: Listing) -> Iterator[Mark]:
    """Yield the marks that some record has."""
    found = [*_dialect_marks(listing), *_column_marks(listing), *_address_marks(listing)]
    return (mark for mark in found if mark.values)


def leaves_in(listing: Listing) -> Bools | None:
    """Return which nodes forward nothing: by their `relay`, or else by their kind."""
    is_leaf = np.zeros(len(listing.nodes), bool)
    for table, nodes in listing.node_tables:
        for column, name in _columns(table):
            if {"type", "role"} & set(words(name)) and set(words(name)) <= _ROLES:
                use(name)
                is_leaf[nodes] |= table.select(column, lambda text: column_key(text) in _LEAVES)
        if {"pop_node", "node_type"} <= set(table.header):
            is_leaf[nodes] |= table.matches(table.header.index("node_type"), [_TERRAGRAPH_CLIENT])
        if table.has("relay") and table.matches("relay", [*YES, *NO]).any():  # or it names relays
            is_stated = table.is_filled("relay")
            is_leaf[nodes[is_stated]] = ~table.flags("relay")[is_stated]
    return is_leaf if is_leaf.any() else None


def _dialect_marks(listing: Listing) -> Iterator[Mark]:
    links = listing.links

    def texts(name: str, test: Callable[[str], bool]) -> list[str]:
        return list(filter(test, links.distinct(links.header.index(name))[0]))

    if {"source_tq", "type"} <= set(links.header):  # Freifunk's meshviewer
        yield Mark("no link", "type", texts("type", lambda text: text.lower() != "wifi"))
    if {"a_node_name", "link_type"} <= set(links.header):  # Terragraph
        yield Mark("wire", "link_type", texts("link_type", lambda text: text == "2"))
    for _, name in _columns(links):
        if column_key(name) == "lqi":  # Zigbee's lowest grade: listed, but not heard
            yield Mark("down", name, texts(name, lambda text: text in ("0", "0.0")))


def _column_marks(listing: Listing) -> Iterator[Mark]:
    for table in [listing.links, *(each.table for each in listing.node_tables)]:
        is_links = table is listing.links
        for column, name in _columns(table):
            marked: dict[Meaning, list[str] | None] = {
                "no link": _marked(table, column, _TUNNELS if is_links else set(), _SUBNETS),
                # A site with fibre has radios too.
                "wire": _marked(table, column, _WIRES, set()) if is_links else None,
                "down": _marked_down(table, column),
            }
            for meaning, values in marked.items():
                if values is not None:
                    use(name)
                    yield Mark(meaning, name, values)


def _address_marks(listing: Listing) -> Iterator[Mark]:
    links = listing.links
    if not links.header:
        return
    blank = []
    all_names = "".join(listing.nodes).lower()
    if any(start in all_names for start in _NO_ADDRESS_STARTS):  # spares a look at each name
        blank = sorted(filter(_NO_ADDRESS.fullmatch, listing.nodes))
    yield Mark("no link", links.name("source"), blank)
    names = _NO_NODES.intersection(listing.nodes)
    if names:
        real = np.concatenate([listing.ends[:, 0], *(each.nodes for each in listing.node_tables)])
        names = {name for name in names if listing.nodes.index(name) not in real}
    if names and links.matches("target", names).all():
        raise InputError(
            f"every record goes to {min(names)!r}, which is a broadcast address or no node. "
            "If a list inside the records holds the links, pass `column='links=KEY'`."
        )
    yield Mark("no link", links.name("target"), sorted(names) + blank)


def _columns(table: Table) -> list[tuple[int, str]]:
    ignored = chosen_columns(table.header, "ignore")
    return [(at, name) for at, name in enumerate(table.header) if at not in ignored]


def _words(table: Table, column: int) -> set[str]:
    return set(words(table.header[column])) - {"is", "via", "link"}


def _flagged(table: Table, column: int, flags: tuple[str, ...]) -> list[str]:
    return [text for text in table.distinct(column)[0] if text.lower() in flags]


def _marked(table: Table, column: int, media: set[str], subnets: set[str]) -> list[str] | None:
    """Return the values that name one of these, or None if the column holds no kind or flag."""
    said = _words(table, column)
    if not said:
        return None
    if said <= media | subnets:
        return _flagged(table, column, YES)
    if media is _WIRES and said <= {"wireless", "wifi"}:
        return _flagged(table, column, NO)
    if said & _OTHER_THINGS or not (said & _KINDS or (media and said <= _LINK_WORDS)):
        return None
    texts = table.distinct(column)[0]
    if said & {"status", "tags"}:  # `attached` and `cable fault` name no kind
        return [text for text in texts if media.intersection(map(column_key, text.split(",")))]
    kinds = {text: {column_key(text), *words(_ETHERNET.sub("ethernet ", text))} for text in texts}
    return [text for text, own in kinds.items() if own & (media | subnets) and not own & _RADIOS]


def _marked_down(table: Table, column: int) -> list[str] | None:
    said = _words(table, column)
    is_state = bool(said & _STATES) and said <= _STATES | _OF_STATES
    if not (is_state or said == _STANDBY or (len(said) == 1 and said <= _UP | _DOWN)):
        return None
    texts = table.distinct(column)[0]
    are_flags = all(text.lower() in ("", *YES, *NO) for text in texts)
    if is_state:
        if are_flags and _flagged(table, column, YES):  # on its own, 0 may mean no fault
            return _flagged(table, column, NO)
        return list(filter(_says_down, texts))
    is_question = words(table.header[column])[0] in ("is", "link")
    if any(map(str.isdigit, texts)) and (not are_flags or (said & _AMOUNTS and not is_question)):
        return None
    return _flagged(table, column, NO if said <= _UP else YES)


def _says_down(text: str) -> bool:
    said = set(words(text))
    is_denied = bool(said & _DENIALS and said & (_UP | _WORKING))
    return is_denied or bool(said & _DOWN and "grid" not in said) or text.lower() == "false"
