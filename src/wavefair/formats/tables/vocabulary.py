"""The words that files use for each role of a column."""

from typing import NamedTuple


class Role(NamedTuple):
    """What a column that holds a role may be called.

    Attributes
    ----------
    names
        Its names, between commas. Each semicolon starts a tier of weaker ones.
    qualifiers
        The words that may stand beside a name, in order of preference.
    hints
        Words that only hint at the role. Such a column is not read, but named in a note.
    """

    names: str
    qualifiers: str = ""
    hints: str = ""


_ID = (
    "id node name label address addr mac ieee eui ip host site device station router index no "
    "idx ext"
)
_READING = "link edge avg average mean median last rx received measured value level ratio db dbm"
_PLACE = "pos position location loc coord coordinate gps node site user ue point deg"
_AMOUNT = "link edge flow node packets"
_SIGNAL = "rssi, rss, rsrp, rsl, rx dbm, rx power dbm, signal dbm, prx dbm"

ROLES = {
    "source": Role(
        "source, src, from, sender, transmitter, last hop; node 1, node a, site a, site 1, "
        "a end, endpoint a, near end, start node, local, router, node; tx, u, origin",
        _ID,
    ),
    "target": Role(
        "target, dst, to, receiver, destination, dest; node 2, node b, node z, site b, "
        "site 2, b end, z end, endpoint b, endpoint z, far end, end node, remote, "
        "neighbor, neighbour, peer; rx, v",
        _ID,
    ),
    "source_radio": Role(
        "source radio, source sector, src radio, src sector, from radio, "
        "from sector, tx radio, tx sector; a node mac",
        _ID,
    ),
    "target_radio": Role(
        "target radio, target sector, dst radio, dst sector, to radio, to sector, "
        "rx radio, rx sector; z node mac",
        _ID,
    ),
    "band": Role("band, frequency, freq; ghz, mhz", "link radio center centre carrier ghz mhz"),
    "time": Role("date time, time stamp, time, date", "s sec seconds utc"),
    "relay": Role("relay, relays, forwards", "is can"),
    "weight": Role("weight", _AMOUNT, "rate bitrate capacity bandwidth throughput mbps"),
    "min_share": Role("min share, minimum share", _AMOUNT, "share"),
    "rssi": Role(
        f"rssi dbm, mean rssi, {_SIGNAL}; signal, rx power, rx level, dbm",
        f"{_READING} strength",
        "signal",
    ),
    "pdr": Role(
        "source tq, quality, pdr, prr, psr, delivery, delivery ratio, tq; lq, success rate, "
        "reception rate",
        f"{_READING} packet prob probability percent",
        "reliability",
    ),
    "reverse_pdr": Role("target tq, neighbor link quality, nlq, reverse pdr", "percent"),
    "loss": Role(
        "packet loss, loss percent, loss rate, loss ratio, packet error rate, per, plr",
        f"{_READING} packet percent",
        "loss",
    ),
    "etx": Role("etx", _READING, "cost"),
    "id": Role(
        "id, node id, node, name, node name, label, site, site id, host name; "
        "mac, address, addr, ieee, eui, ip, primary, device, mote, sensor",
        _ID,
    ),
    "x": Role("x, easting", _PLACE),
    "y": Role("y, northing", _PLACE),
    "z": Role("z, altitude, alt, elevation, height", _PLACE),
    "latitude": Role("latitude, lat", _PLACE),
    "longitude": Role("longitude, lon, lng, long", _PLACE),
    "radios": Role("radios, sectors", "num count"),
    "slot": Role("slot, time slot, slot offset; tti", "id index no"),
    "link": Role("link, vertex", _ID),
    "channel": Role("channel, channel offset, ch, ch offset, choff", "id index no"),
    "option": Role("option, options, direction, dir, type", "link cell"),
    "rate": Role(
        "rate, spectral efficiency, efficiency; weight",
        f"{_AMOUNT} phy",
        "bitrate capacity throughput",
    ),
    "available": Role("available, up", "is link", "availability"),
    "demand": Role(
        "demand, rate, load, up link, upload, ul; demand up, traffic, pps, "
        "packets per s, packets per second, packets per slot",
        f"{_AMOUNT} demand rate load offered packet data bit",
    ),
    "downlink": Role("down link, download, dl; demand down", f"{_AMOUNT} demand rate load"),
    "deadline": Role("deadline", _AMOUNT, "latency delay"),
    "period": Role(
        "period, interval; cycle, cycle time",
        f"{_AMOUNT} packet message report reporting send publish update tx",
    ),
    "size": Role(
        "size, payload; bytes, packet length, frame length, message length, packets",
        f"{_AMOUNT} packet message msg pkt frame payload",
        "length",
    ),
    "gateway": Role("gateway", "is", "gw root sink"),
    "flow": Role("flow; id", "id index no name"),
    "packets": Role("packets, count", "num"),
    "next_hop": Role("next hop; via, parent", _ID),
    "ap": Role(
        "ap, access point, bssid, bs, cell; cid, eci, nci, sector, pci, physical cell, "
        "base station, enb, gnb, tx",
        _ID,
    ),
    "pci": Role("pci, physical cell", _ID),
    "carrier": Role(
        "earfcn, nrarfcn, arfcn, uarfcn, carrier; frequency, freq, channel, band",
        "id index no dl nr lte ssb center centre frequency freq mhz ghz",
    ),
    "bandwidth": Role("bandwidth", "channel carrier"),
    "ap_site": Role("enb, gnb, base station, site", _ID),
    "user": Role(
        "user, ue, client, station; imsi, rnti, sta, location, point, spot, desk, rx", _ID
    ),
    "floor": Role("floor", _ID),
    "gain": Role(
        f"{_SIGNAL}, dbm, path loss, loss, snr, gain, signal, value, level",
        f"{_READING} strength path ss csi lte nr",
    ),
    "serving_ap": Role("serving ap, serving cell", _ID),
    "subband": Role("sub band, subcarrier, prb, rb, ru", "id index no"),
    "min_rate": Role("min rate, minimum rate, minimum", _AMOUNT),
    "amount": Role("amount, arrivals, data"),
    "sinr_db": Role("sinr db, snr db, sinr, snr", "min required threshold db"),
    "links": Role("topology, links, edges, connections, neighbors, neighbours"),
    "nodes": Role("nodes, vertices, devices, positions"),
    "reliability": Role("reliability"),
    "slots": Role("slots"),
    "share": Role("share"),
    "from_gateways": Role("from_gateways"),
    "power_w": Role("power_w"),
    "repeats": Role("repeats"),
    "reserved": Role("reserved"),
    "sends": Role("sends"),
    "routes": Role("routes"),
}

OTHER_WORDS = "time stamp date epoch floor building room space zone area relative phone channel"
"""Words of columns that hold no role, and no gain either."""
