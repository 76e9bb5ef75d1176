import base64
import os
import re
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from wavefair.cells.model.channels import Channels
from wavefair.cells.model.generator import generate_channels
from wavefair.cells.verbs.allocate import allocate
from wavefair.core.errors import InputError
from wavefair.formats.networks.network import read_network
from wavefair.links.model.generator import generate_network
from wavefair.links.model.network import Network
from wavefair.links.traffic.flows import Flows
from wavefair.links.verbs.plan import plan
from wavefair.links.verbs.schedule import schedule
from wavefair.report.page import write_report

NAMES = ["<script>document.title='ran'</script>", "$x$", "$\\frac$", "_a", "=1+1", "[red]", "東京"]


class Page(HTMLParser):
    """The tags and the text of a page, and the text of its pictures."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.pictures = set(), [], {}
        self.feed(html[html.index("<header") :])

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            kind, content = dict(attributes)["src"].split(",")
            assert kind == "data:image/svg+xml;base64"
            svg = ElementTree.fromstring(base64.b64decode(content))
            self.pictures[dict(attributes)["alt"]] = [t.text for t in svg.iterfind(".//{*}text")]

    def handle_data(self, text):
        self.texts += [text.strip()] * bool(text.strip())


@pytest.fixture
def report(tmp_path):
    def write(result):
        write_report(result, tmp_path / "report.html")
        return Page((tmp_path / "report.html").read_text("utf-8"))

    return write


def overloaded_star():
    star = Network.from_links([("$hub$", name) for name in [*NAMES, "bell\a"]])
    return schedule(star, min_share=0.2, slots=40, policy="greedy")


@pytest.mark.filterwarnings("error")
def test_the_verdict_comes_first_and_names_stay_text(report):
    page = report(overloaded_star())
    assert page.texts[:2] == [
        "relaxed",
        "8 of 8 links fell short. No schedule of any length meets these minimums.",
    ]
    assert {"node $hub$, with 8 links", "160.0%", "$hub$ - bell\\x07"} <= set(page.texts)
    assert {f"$hub$ - {name}" for name in NAMES} <= set(page.texts)
    assert not page.tags & {"script", "link", "a", "iframe"}
    assert set(NAMES[1:]) <= set(page.pictures["The network"])
    for title in ("Achieved against required", "Slot by slot"):
        assert {f"$hub$ - {name}" for name in NAMES[1:]} <= set(page.pictures[title])
    assert any(text.startswith("$hub$ - ") for text in page.pictures["Multipliers over time"])


def test_a_frame_shows_its_bound_and_the_same_result_gives_the_same_bytes(report, tmp_path):
    frame = plan(generate_network("ring", links=6), min_share=0.5, slots=2)
    page, first = report(frame), (tmp_path / "report.html").read_bytes()
    assert page.texts[0] == "met"
    assert "below the bound of 3" in page.texts
    assert "Multipliers over time" not in page.pictures
    report(frame)
    assert (tmp_path / "report.html").read_bytes() == first


def test_an_allocation_names_its_overloaded_aps_and_unreachable_users(report):
    gain = np.array([[1e-9, 1e-9, 0, 1e-13], [1e-13, 0, 0, 1e-9]])
    channels = Channels(gain, 0.01, 1e-13, ap_names=["<b>", "$y$"], user_names=NAMES[:4])
    page = report(allocate(channels, min_rate=5, policy="wmmse"))
    assert page.texts[0] == "relaxed"
    assert {"<b>", "users unreachable", NAMES[2]} <= set(page.texts)
    assert {"<b>", "$y$", "$x$"} <= set(page.pictures["The network"])


def test_a_page_of_ten_thousand_links_stays_small(report, tmp_path):
    network = replace(generate_network(links=10_000), positions_m=None)
    page = report(schedule(network, min_share=0.2, slots=20, policy="greedy"))
    assert (tmp_path / "report.html").stat().st_size < 2e6
    assert len(page.texts) < 150
    assert max(map(len, page.pictures.values())) < 70


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "run",
    [
        lambda: schedule(Network.from_links([("a", "b")]), slots=1, min_share=0),
        lambda: plan(Network.from_conflicts(3, []), slots=2),
        lambda: allocate(generate_channels(aps=1, users=1, slots=1), policy="full-reuse"),
        lambda: allocate(Channels(np.zeros((2, 2)), 0.01, 1e-13), policy="full-reuse"),
    ],
)
def test_the_smallest_results_have_a_page(report, run):
    assert {"The network", "Slot by slot"} <= report(run()).pictures.keys()


def test_a_failed_report_leaves_the_old_one(tmp_path):
    (path := tmp_path / "report.html").write_text("old")
    with pytest.raises(InputError, match="result of schedule"):
        write_report("nothing", path)
    assert path.read_text() == "old"


def test_chromium_shows_the_page_and_runs_no_name(tmp_path):
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    from PIL import Image

    write_report(overloaded_star(), page := tmp_path / "report.html")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
    flags += "disable-component-update disable-sync window-size=1000,900 dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    paths = [f"--user-data-dir={tmp_path / 'profile'}", f"--screenshot={tmp_path / 'page.png'}"]
    command = [chromium, *(f"--{flag}" for flag in flags.split()), *paths, page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert re.search("<title>(.*)</title>", dom)[1] == "wavefair: relaxed"
    pixels = np.asarray(Image.open(tmp_path / "page.png").convert("RGB"), int)
    assert (abs(pixels - [0xF0, 0xB4, 0x00]).max(axis=2) < 8).sum() > 1000  # the bottleneck's halo


def test_flows_with_too_few_packets_are_named_and_do_not_get_through(report):
    network = Network.from_links([("a", "g"), ("b", "g")], delivery=[0.9, 0.9])
    flows = Flows([("a", "g", 0.05), ("b", "g", 0.1)], reliability=0.9999, tries=8)
    result = schedule(network, flows=flows, slots=200, policy="greedy")
    assert result.carried.is_undecided.all()
    texts = report(result).texts
    assert texts[texts.index("flows get through") + 1] == "0 of 2"
    assert texts[texts.index("have too few packets to tell") + 1] == "2"
    listed = texts[texts.index("Flows with too few packets to tell") :]
    assert listed[4:6] == [result.carried.traffic.describe_flow(0), "10"]


def test_a_traces_deaf_nodes_are_named(report, tmp_path):
    rows = [f"{3600 * hour},{ends},11,-60,1" for hour in range(3) for ends in ("a,g", "g,a", "b,g")]
    rows += ["0,g,b,11,-60,1", "3600,g,b,11,-60,1"]
    (tmp_path / "t.k7").write_text("\n".join(["datetime,src,dst,channel,mean_rssi,pdr", *rows]))
    texts = report(plan(read_network(tmp_path / "t.k7"))).texts
    assert texts[texts.index("Nodes that go deaf in the trace") + 1] == "b after 1.0 h"


def test_a_full_wire_is_named_as_the_limit(report):
    network = Network.from_links([("a", "b")], weights=10, wires=[("b", "g", 1)])
    page = report(plan(network, flows=Flows([("a", "g", 2)])))
    assert "the wire from b to g" in page.texts
    assert {"wire", "g"} <= set(page.pictures["Gateways and routes"])
