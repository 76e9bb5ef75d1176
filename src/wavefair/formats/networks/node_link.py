"""Link records in any JSON, however they are wrapped or nested."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from wavefair.core.errors import InputError
from wavefair.core.limits import MAX_LINKS, check_limit
from wavefair.core.words import counted
from wavefair.formats.networks.listing import Listing
from wavefair.formats.networks.own_files import FORMAT, VERSION, read_own_json
from wavefair.formats.notes import note
from wavefair.formats.tables import roles
from wavefair.formats.tables.records import (
    Json,
    JsonObject,
    check_version,
    member,
    parse_json,
    table_of_records,
)
from wavefair.links.model.network import Network

# What a dialect calls ETX, by keys that only its links have.
_ETX_KEYS = {
    ("bidirect", "tq"): "tq",  # Freifunk ffmap
    ("router", "metric"): "metric",  # batadv-vis
}
_ALIASES = ("secondary", "aliases", "local_addresses")  # a node's other interfaces


class _Found(NamedTuple):
    """What sibling objects hold under one key: a list for each."""

    key: str
    owners: list[JsonObject]
    lists: list[list[Json]]
    has_ends: bool

    @property
    def first(self) -> Json:
        return self.lists[0][0]


def read_node_link(text: str) -> Listing | Network:
    if len(text) > 10 * MAX_LINKS:
        named = max(text.count('"source"'), text.count('"from"'))
        check_limit("links", named, MAX_LINKS, "Split the network.")
    document = parse_json(text)
    if isinstance(document, dict) and check_version(document, FORMAT, VERSION):
        return read_own_json(document)
    found = list(_lists_in(document))
    links = _link_lists(found)
    owner = links.owners[0] if links else {}
    records = [_link_record(each) for own in links.lists for each in own] if links else []
    if links and _are_neighbours(links):
        records = list(_with_both_ends(links, _keys(owner, "id")))
        lists = [each for each in found if any(node is owner for node in each.lists[0])]
        for each in found:  # such as a router's children
            if each is not links and _keys(each.first, "id") and each.owners[0] is owner:
                note(f"Left out the nodes' list {each.key!r}. It gives no links.")
    elif links and len(links.owners) > 1:
        raise InputError(f"it is a collection of {len(links.owners)} graphs. Save one of them.")
    else:  # nodes stand beside the links or anywhere else, and are all that a bare list can be
        lists = [each for each in found if _is_key(each.key, "nodes") or not (links or each.key)]
        lists.sort(key=lambda own: (own.owners[0] is not owner, roles.fit(own.key, "nodes") or ()))
    if not (links or lists):
        raise InputError("it has no list of links. If it does, pass `column='links=KEY'`.")
    listing = Listing(says_directed=member(owner, "directed") is True)
    _add(listing, list(map(_node_record, lists[0].lists[0])) if lists else [], records)
    if str(member(owner, "metric")).lower().startswith("etx") and "cost" in listing.links.header:
        listing.etx_key = "cost"
    for keys, etx_key in _ETX_KEYS.items():
        if set(keys) <= set(listing.links.header):
            listing.etx_key = etx_key
    return listing


def _lists_in(document: Json) -> Iterator[_Found]:
    """Yield the lists at any depth, but none inside a link."""
    waiting: deque[list[JsonObject]] = deque([[{"": document}]])
    while waiting:
        held: dict[str, list[tuple[JsonObject, Json]]] = defaultdict(list)
        for owner in waiting.popleft():
            for key, value in owner.items():
                if value and isinstance(value, list | dict):
                    held[key].append((owner, _regrouped(key, value)))
        for key, pairs in held.items():
            owners = [owner for owner, _ in pairs]
            values = [value for _, value in pairs]
            are_nodes = _is_key(key, "nodes")
            is_named = are_nodes or _is_key(key, "links")
            lists = [_as_list(value, by_id=is_named) for value in values]
            is_list = is_named or isinstance(values[0], list)
            has_ends = is_list and not are_nodes and _has_ends(lists[0][0])
            if is_list:
                yield _Found(key, owners, lists, has_ends)
            if not has_ends or (roles.is_chosen("links") and not _is_chosen_list(key)):
                waiting.append([each for own in lists for each in own if isinstance(each, dict)])


def _regrouped(key: str, value: Json) -> Json:
    """Part a list of GeoJSON features or of Cytoscape elements into nodes and links."""
    if not isinstance(value, list):
        return value
    first = _as_object(value[0])
    is_map = first.keys() >= {"geometry", "properties"}
    is_flat = isinstance(first.get("data"), dict) and not (_keys(first, "id") or _has_ends(first))
    if not (is_map or is_flat) or _is_key(key, "nodes") or _is_key(key, "links"):
        return value
    return _parted_features(value) if is_map else _parted_elements(value)


def _parted_features(features: list[Json]) -> Json:
    nodes: list[Json] = []
    links: list[Json] = []
    for feature in map(_as_object, features):
        properties = _as_object(member(feature, "properties"))
        geometry = member(feature, "geometry")
        kind = str(member(geometry, "type"))
        if kind == "Point":
            degrees = _as_list(member(geometry, "coordinates"))
            place = dict(zip(("longitude", "latitude", "altitude"), degrees, strict=False))
            own_id = {"id": feature["id"]} if "id" in feature else {}
            nodes.append(own_id | properties | place)
        elif "Polygon" not in kind:
            links.append(properties)
    return {"nodes": nodes, "links": links}


def _parted_elements(elements: list[Json]) -> Json:
    nodes: list[Json] = []
    links: list[Json] = []
    for element in elements:
        if _has_ends(member(element, "data")):
            links.append(element)
        else:
            nodes.append(element)
    return {"nodes": nodes, "links": links} if links else elements


def _link_lists(found: list[_Found]) -> _Found | None:
    """Prefer lists that are named as links and have ends, then the name, then the ends alone."""
    named = [found[at] for at in roles.fitting([each.key for each in found], "links")]
    others = [each for each in found if each.has_ends and all(each is not own for own in named)]
    ranked = sorted(named, key=lambda each: not _has_ends(_link_record(each.first))) + others
    if not ranked:
        return None
    rivals = [each.key for each in ranked[1:] if each.has_ends]
    if ranked[0].key in rivals[:1]:
        raise InputError(f"it has several lists named {rivals[0]!r}. Save one of them.")
    if rivals and not named:
        keys = ", ".join([ranked[0].key, *rivals[:8]])
        raise InputError(f"it has links under {keys}. Keep one, or pass `column='links=KEY'`.")
    for key in rivals[:3]:
        note(f"Left out the list {key!r}. If it holds the links, pass `column='links={key}'`.")
    return ranked[0]


def _as_list(value: Json, *, by_id: bool = False) -> list[Json]:
    if isinstance(value, dict) and by_id and set(map(type, value.values())) == {dict}:
        return [{"id": key, **_as_object(each)} for key, each in value.items()]
    return value if isinstance(value, list) else [value]


def _as_object(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}


def _node_record(item: Json) -> Json:
    return {"id": item} if isinstance(item, str) else item


def _link_record(item: Json) -> Json:
    if not (isinstance(item, list) and len(item) in (2, 3)):
        return item
    third = "data" if isinstance(item[-1], dict) else "weight"
    return dict(zip(("source", "target", third), item, strict=False))


def _is_chosen_list(key: str) -> bool:
    return bool(roles.chosen_columns([key], "links"))


def _is_key(key: str, role: str) -> bool:
    return bool(roles.fitting([key], role))


def _keys(record: Json, role: str) -> list[str]:
    keys = list(_as_object(record))
    return [keys[at] for at in roles.fitting(keys, role)]


def _has_ends(record: Json) -> bool:
    return bool(_keys(record, "source") and _keys(record, "target"))


def _are_neighbours(links: _Found) -> bool:
    """Whether each owner is a node that lists its own links, and not a graph."""
    is_node = bool(_keys(links.owners[0], "id")) and not _keys(links.owners[0], "nodes")
    return is_node and (len(links.owners) > 1 or links.key.lower().startswith("neighb"))


def _with_both_ends(links: _Found, owner_ids: list[str]) -> Iterator[Json]:
    """Fill in the ends that a node's own list leaves unsaid, by an id that both sides have."""
    first = _as_object(_node_record(links.first))
    has_source = roles.names_an_end(list(first), "source")
    has_target = roles.names_an_end(list(first), "target")
    own_ids = [] if has_target else _keys(first, "id")
    is_whole = links.has_ends and has_source == has_target and not own_ids
    source_key = next((each for each in owner_ids if each in own_ids), owner_ids[0])
    target_key = source_key if source_key in own_ids else next(iter(own_ids), "")
    for owner, own in zip(links.owners, links.lists, strict=True):
        for record in map(_node_record, own):
            if isinstance(record, dict) and not is_whole:
                record = {"target" if key == target_key else key: record[key] for key in record}
                record["source"] = owner.get(source_key)
            yield record


def _add(listing: Listing, nodes: list[Json], records: list[Json]) -> None:
    """Take the nodes and links, whose ends may be ids, other interfaces or places in the list."""
    links = table_of_records(records, "link")
    table = table_of_records(nodes, "node")
    roles.watch(links.header)
    ends = links.distinct("source", "target")[0]
    if nodes:
        declared = [listing.nodes[node] for node in listing.add_nodes(table, ends)]
        repeats = len(declared) - len(listing.nodes)
        if repeats:
            note(f"Merged {counted(repeats, 'repeated node')}.")
        ids = set(declared)
        names: dict[str, str] = {}
        for key in set(_ALIASES) & set(table.header):
            for name, node in zip(declared, nodes, strict=True):
                aliases = set(map(str, _as_list(_as_object(node).get(key))))
                names |= dict.fromkeys(aliases - ids, name)
        places = dict(zip(map(str, range(len(nodes))), declared, strict=True))
        if ends and ids.isdisjoint(ends) and places.keys() >= set(ends):
            note("Read source and target as places in the list of nodes.")
            names = places
        links = links.renamed(("source", "target"), names)
    if records:
        listing.add_links(links)
