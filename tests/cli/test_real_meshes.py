"""Whole runs on public networks, verified from the written files without wavefair's readers."""

import csv
import gzip
import json
import math
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path
from statistics import fmean

import pytest


def links_by_slot_and_channel(name):
    """Read a schedule, and assert that no node is in two links in a slot."""
    groups, busy = defaultdict(list), Counter()
    for row in csv.DictReader(Path(name).read_text().splitlines()):
        groups[row["slot"], row["channel"]].append((row["source"], row["target"]))
        busy.update([(row["slot"], row["source"]), (row["slot"], row["target"])])
    assert max(busy.values()) == 1
    return groups


def served(groups):
    return {frozenset(link) for links in groups.values() for link in links}


@pytest.fixture(scope="module")
def grenoble(data):
    """Mean received power [mW] by (sender, receiver), and the links that deliver half both ways."""
    rssi, pdr = defaultdict(list), defaultdict(list)
    for row in csv.DictReader(
        gzip.decompress((data / "real/grenoble.k7.gz").read_bytes()).decode().splitlines()[1:]
    ):
        rssi[row["src"], row["dst"]].append(float(row["mean_rssi"]))
        pdr[row["src"], row["dst"]].append(float(row["pdr"]))
    # Each of 19 rounds measures 16 channels, and has no row for what it did not hear.
    good = {pair for pair, ratios in pdr.items() if sum(ratios) / 19 / 16 >= 0.5}
    power_mw = defaultdict(
        float, {pair: 10 ** (fmean(levels) / 10) for pair, levels in rssi.items()}
    )
    return power_mw, {frozenset(pair) for pair in good if pair[::-1] in good}


@pytest.mark.parametrize("command", ["plan", "schedule"])
def test_on_grenoble_every_link_is_served_and_clears_3_db(wavefair, data, grenoble, command):
    trace, options = data / "real/grenoble.k7.gz", ["--where", "pdr>=0.5", "--channels", 4]
    assert wavefair(command, trace, *options, "--sinr-db", 3, "--out", "s.csv").returncode == 0
    assert wavefair("check", trace, "s.csv", *options).returncode == 0
    groups, (power_mw, links) = links_by_slot_and_channel("s.csv"), grenoble
    assert served(groups) == links and len(links) == 147
    for together in groups.values():
        for link, way in product(together, (1, -1)):
            sender, receiver = link[::way]
            others = [other for other in together if other != link]
            disturbance_mw = sum(max(power_mw[end, receiver] for end in other) for other in others)
            assert 10 * math.log10(power_mw[sender, receiver] / (1e-10 + disturbance_mw)) >= 3


def test_nyc_mesh_names_its_hub_and_serves_every_link(wavefair, data):
    mesh = data / "real/nycmesh_links.json"
    records = [
        each for each in json.loads(mesh.read_text()) if each["status"] in ("active", "60GHz")
    ]
    links = {
        frozenset((str(each["from"]), str(each["to"])))
        for each in records
        if each["from"] != each["to"]
    }
    [(hub, degree)] = Counter(node for link in links for node in link).most_common(1)
    options = ["--where", "status=active,60GHz", "--min-share", 0.05, "--slots", 200]
    done = wavefair("plan", mesh, *options, "--out", "s.csv")
    assert done.stdout.startswith("relaxed") and degree == 141
    assert hub in done.stdout.splitlines()[1]
    assert served(links_by_slot_and_channel("s.csv")) == links


@pytest.mark.parametrize("name", ["kamis_weight_nodes.graph", "kahip_example_weighted.graph"])
def test_metis_graphs_give_their_known_optimum(wavefair, data, name):
    optimum = json.loads((data / "real/facts.json").read_text())[name]["mwis_weight"]
    options = ["--min-share", 0, "--json"]
    planned = json.loads(wavefair("plan", data / "real" / name, *options, "--out", "s.csv").stdout)
    checked = json.loads(wavefair("check", data / "real" / name, "s.csv", *options).stdout)
    assert planned["throughput"] == checked["throughput"] == optimum
    assert Path("s.csv").read_text().startswith("slot,channel,link\n")


@pytest.mark.parametrize("command", ["plan", "schedule"])
def test_under_two_hop_four_channels_carry_1_8_times_what_one_does(wavefair, data, command):
    carried = {}
    for channels in (1, 4):
        options = ["--interference", "two-hop", "--channels", channels, "--min-share", 0.04]
        done = wavefair(
            command, data / "paper-links/net0.csv", *options, "--slots", 25, "--out", "s.csv"
        )
        assert done.returncode == 0
        carried[channels] = sum(map(len, links_by_slot_and_channel("s.csv").values()))
    assert carried[4] >= 1.8 * carried[1]
