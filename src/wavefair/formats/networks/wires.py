"""How files mark the records that are no radio link: wires, tunnels, subnets and broadcasts."""

import re
from collections.abc import Iterator

import numpy as np

from wavefair.core.errors import InputError
from wavefair.formats.networks.listing import Listing
from wavefair.formats.notes import use
from wavefair.formats.tables.roles import chosen_columns, column_key, words
from wavefair.formats.tables.table import NO, YES, Table

_SUBNETS = {"lan", "attached", "subnet", "hna"}
_WIRES = {"vpn", "tunnel", "tun", "wireguard", "fastd", "gre", "vxlan", "ipsec", "l2tp", "mqtt"}
_WIRES |= {"wired", "wire", "ethernet", "eth", "dtd", "cable", "copper", "fiber", "fibre"}
_ETHERNET = re.compile(r"\d+g?base", re.IGNORECASE)  # as in 1000BASE-T
# These outweigh a wire's word, as in airFiber and Wi-Fi LAN.
_RADIOS = {"wireless", "wifi", "radio", "air", "wlan", "fi", "802", "rf", "microwave", "hz"}
_KINDS = {"type", "kind", "medium", "media", "technology", "status", "class"}
_LINK_WORDS = {"connection", "backhaul", "transport", "tags"}  # which alone are kinds too
_OTHER_THINGS = {"cable", "port", "antenna", "mount", "power", "service", "traffic", "backup"}
_OTHER_THINGS |= {"site", "device", "radio", "source", "target", "from", "to", "fiber", "ethernet"}
# Broadcast addresses, and what databases write for no neighbour.
_NO_NODES = {"4294967295", "!ffffffff", "^all", "0xffff", "255.255.255.255", "ff02::1", "ff02::1a"}
_NO_NODES |= {"ff:" * 5 + "ff", "ff-" * 5 + "ff", "broadcast", "Broadcast", "0xFFFF", "-", "--"}
_NO_NODES |= {"NULL", "N/A", *map(str.upper, _NO_NODES)}


def wire_marks(listing: Listing) -> Iterator[tuple[str, list[str]]]:
    """Yield each attribute of the links or nodes with its values that mark one, if any."""
    for table in [listing.links, *(table for table, _ in listing.node_tables)]:
        wires = _WIRES if table is listing.links else set()  # a site with fibre has radios too
        ignored = chosen_columns(table.header, "ignore")
        for column, name in enumerate(table.header):
            if column not in ignored and (marked := _marked(table, column, wires)) is not None:
                use(name)
                yield name, marked
    if listing.links.header and (names := _NO_NODES.intersection(listing.nodes)):
        real = np.concatenate([listing.ends[:, 0], *(nodes for _, nodes in listing.node_tables)])
        names = {name for name in names if listing.nodes.index(name) not in real}
        if names and listing.links.matches("target", names).all():
            raise InputError(
                f"every record goes to {min(names)!r}, which is a broadcast address or no node. "
                "If a list inside the records holds the links, pass `column='links=KEY'`."
            )
        yield listing.links.name("target"), sorted(names)


def _marked(table: Table, column: int, wires: set[str]) -> list[str] | None:
    """Return None for a column that holds neither a kind nor a flag."""
    if not (said := set(words(table.header[column])) - {"is", "via", "link"}):
        return None
    if said <= wires | _SUBNETS or (wires and said <= {"wireless", "wifi"}):
        flags = NO if said <= _RADIOS else YES
        return [text for text in table.distinct(column)[0] if text.lower() in flags]
    if said & _OTHER_THINGS or not (said & _KINDS or (wires and said <= _LINK_WORDS)):
        return None
    texts = table.distinct(column)[0]
    if said & {"status", "tags"}:  # `attached` and `cable fault` name no kind
        return [text for text in texts if wires.intersection(map(column_key, text.split(",")))]
    kinds = {t: {column_key(t), *words(_ETHERNET.sub("ethernet ", t))} for t in texts}
    return [text for text, own in kinds.items() if own & (wires | _SUBNETS) and not own & _RADIOS]
