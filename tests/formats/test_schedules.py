import csv
from dataclasses import replace

import numpy as np
import pytest

from wavefair.core.errors import InputError
from wavefair.formats.schedules.schedule import read_schedule, write_schedule
from wavefair.links.model.network import Network
from wavefair.links.model.transmissions import Transmissions
from wavefair.links.traffic.flows import Flows
from wavefair.links.verbs.plan import plan
from wavefair.links.verbs.schedule import schedule

NAMES = ["=1+1", "<script>", "[red]", "$x$", "*/", "007", "'@a", ' a,"b"\n ', "%s", "# é", -1]
RING = Network.from_links(zip(NAMES, NAMES[1:] + NAMES[:1], strict=True))
PATH = Network.from_links([("a", "b"), ("b", "c")])


@pytest.mark.parametrize("name", ["s.csv", "s.json", "s.csv.gz", "s.json.gz"])
@pytest.mark.parametrize("empty_slots", [0, 3])
@pytest.mark.parametrize(
    "network",
    [RING, replace(RING, directed=True), Network.from_conflicts(NAMES, [(0, 1), (1, 2), (0, 2)])],
    ids=["ring", "directed", "conflicts"],
)
def test_a_schedule_reads_back_whole(tmp_path, network, empty_slots, name):
    available = np.tile(np.arange(9)[:, None] < 9 - empty_slots, network.num_links)
    radio = {"interference": "two-hop"} if network.conflicts is None else {}
    result = schedule(network, policy="greedy", available=available, channels=2, **radio)
    write_schedule(result, tmp_path / name)
    back = read_schedule(tmp_path / name, network)
    assert (back.slots, list(back)) == (9, list(result.transmissions))
    assert back.channel.max() == 1


def test_the_csv_has_the_fixed_columns_and_no_formula(tmp_path):
    result = schedule(RING, policy="greedy", slots=5)
    write_schedule(result, tmp_path / "s.csv")
    with (tmp_path / "s.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["slot", "channel", "source", "target"]
    assert len(rows) == len(result.transmissions)
    assert {"'=1+1", "<script>", "[red]", "$x$", "*/", "007", "-1"} < {row[2] for row in rows}


@pytest.mark.parametrize("name", ["s.csv", "s.json"])
def test_a_schedule_without_transmissions_reads_back(tmp_path, name):
    nothing = np.empty(0, np.int32)
    result = schedule(PATH, policy="greedy", slots=2)
    write_schedule(replace(result, transmissions=Transmissions(2, *[nothing] * 3)), tmp_path / name)
    assert len(read_schedule(tmp_path / name, PATH, slots=2)) == 0


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.txt", "My frame\n\nSlot  From  To\n2  c  b\n0  a  b\n"),
        ("s.csv", "target;slot;source;channel\nb;0.0;a;0\nc;2;b;0\n"),
        ("s.json", '[{"slot": 2, "from": "b", "to": "c"}, {"slot": 0, "from": "b", "to": "a"}]'),
    ],
)
def test_a_hand_written_schedule(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    read = read_schedule(tmp_path / name, PATH)
    assert (read.slots, list(read)) == (3, [(0, 0, 0), (2, 1, 0)])
    assert read_schedule(tmp_path / name, PATH, slots=10).slots == 10


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,0,a,c\n", "row 2: the network has no link from 'a' to 'c'"),
        ("0,0,y,z\n", "row 2: the network has no node 'y'"),
        ("-1,0,a,b\n", "row 2: slot is '-1'"),
        ("0.5,0,a,b\n", "row 2: slot is '0.5'"),
        ("1000000000000,0,a,b\n", "row 2: slot .* to 9,999,999"),
        ("4,0,a,b\n", "row 2: slot is '4'; 4 slots count from 0 to 3"),
        ("0,300,a,b\n", "row 2: channel is '300'"),
        ("0,0,a,b\n1,0,b", "row 3: .*truncated"),
    ],
)
def test_a_bad_schedule_is_refused_with_its_row(tmp_path, rows, message):
    (tmp_path / "s.csv").write_text("slot,channel,source,target\n" + rows)
    with pytest.raises(InputError, match=f"s.csv, {message}"):
        read_schedule(tmp_path / "s.csv", PATH, slots=4)


def test_a_cell_of_routes_may_pass_the_csv_modules_limit(tmp_path):
    far = [f"{number:03}" + "x" * 997 for number in range(150)]
    network = Network.from_links([("g", "hub"), *(("hub", name) for name in far)])
    frame = plan(network, flows=Flows(gateways=["g"], downlink=0.001), slots=310)
    write_schedule(frame, tmp_path / "s.csv")
    limit = csv.field_size_limit()
    assert max(map(len, (tmp_path / "s.csv").read_text().split(","))) > limit

    moves = read_schedule(tmp_path / "s.csv", network).moves
    over_first_link = {
        moves.destinations[each].target for each in moves.destination[moves.arc == 0]
    }
    assert over_first_link >= set(far)
    assert csv.field_size_limit() == limit
