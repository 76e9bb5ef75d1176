import json
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from wavefair.core.errors import InputError
from wavefair.formats.networks.network import read_network
from wavefair.formats.schedules.packets import routes_with_cells
from wavefair.formats.schedules.schedule import read_schedule
from wavefair.formats.schedules.tsch import write_tsch
from wavefair.links.model.network import Network
from wavefair.links.traffic.flows import Flows
from wavefair.links.traffic.next_hops import Route
from wavefair.links.verbs.check import check
from wavefair.links.verbs.plan import plan
from wavefair.links.verbs.tsch import Tsch

CONTIKI = Path(__file__).with_name("contiki")
NAMES = ["=1+1", "<script>", "[red]", "$x$", "*/", '"\\', "??/", "é1", "%s"]
RING = Network.from_links(zip(NAMES, NAMES[1:] + NAMES[:1], strict=True))
RADIO = {"interference": "two-hop", "channels": 2}


def star(leaves):
    return Network.from_links([(leaf, "hub") for leaf in range(leaves)])


@pytest.mark.parametrize("method", ["plan", "schedule"])
@pytest.mark.parametrize("hopping_length", [4, 15, 16])
def test_slot_0_stays_free_and_each_cell_visits_every_channel(method, hopping_length):
    result = getattr(Tsch(hopping_length=hopping_length), method)(RING, min_share=0.2, **RADIO)
    assert result.status == "met" and result.transmissions.slot.min() == 1
    visited = {(turn * result.slots + 1) % hopping_length for turn in range(hopping_length)}
    assert len(visited) == hopping_length


def test_the_reserved_slot_counts_against_the_shares():
    assert plan(star(5), min_share=0.2, slots=5).status == "met"
    assert Tsch().plan(star(5), min_share=0.2, slots=5).status == "relaxed"
    assert Tsch().schedule(star(5), min_share=0.2, slots=5).status == "relaxed"


def test_spare_cells_are_left_out_to_fit_a_node():
    result = Tsch().plan(star(4), min_share=0.05, slots=101)
    assert len(Tsch().slotframe(result).cells["hub"]) == 32
    assert result.status == "met" and result.throughput == pytest.approx(31 / 101)
    assert check(star(4), result.transmissions, min_share=0.05).ok


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda: Tsch().plan(RING, slots=20), "only 1 of 4 channels. Use `slots=19` or 21"),
        (lambda: Tsch().plan(RING, channels=5), "`hopping_length`"),
        (
            lambda: Tsch().slotframe(Tsch().plan(star(32))),
            "hub needs 33 TSCH cells.*`max_cells=33`",
        ),
        (lambda: Tsch().slotframe(plan(RING, slots=5)), "slot 0"),
        (lambda: Tsch().slotframe(Tsch().schedule(RING, policy="p-persistent")), "collisions"),
        (lambda: Tsch().plan(Network.from_conflicts(2, [(0, 1)])), "conflict graph"),
    ],
)
def test_what_the_radios_cannot_run_is_refused(run, message):
    with pytest.raises(InputError, match=message):
        run()


def test_the_json_reads_back_unless_its_two_ends_disagree(tmp_path):
    result = Tsch().plan(RING, slots=7, **RADIO)
    write_tsch(Tsch().slotframe(result), path := tmp_path / "cells.json")
    back = read_schedule(path, RING)
    assert (back.slots, list(back)) == (7, list(result.transmissions))
    document = json.loads(path.read_text())
    assert [node["id"] for node in document["nodes"]] == NAMES
    document["nodes"][0]["cells"].pop()
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match="at one end only"):
        read_schedule(path, RING)


def build(folder, *settings):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{CONTIKI}", f"-I{folder}"]
    command = ["cc", *flags, *settings, CONTIKI / "main.c", "-o", folder / "node"]
    return subprocess.run(command, capture_output=True, text=True).stderr


def test_the_c_compiles_and_installs_exactly_the_planned_cells(tmp_path):
    result = Tsch().plan(RING, slots=7, **RADIO)
    write_tsch(Tsch().slotframe(result), tmp_path / "cells.c")
    assert not build(tmp_path)
    calls = subprocess.check_output([tmp_path / "node"]).decode().splitlines()

    expected = [f"{name}|7|0|0|15|1|everyone" for name in NAMES]
    for slot, link, channel in result.transmissions:
        source, target = RING.link_ids[link]
        expected += [
            f"{source}|7|{slot}|{channel}|1|0|{target}",
            f"{target}|7|{slot}|{channel}|2|0|{source}",
        ]
    assert sorted(calls) == sorted(expected)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("TSCH_SCHEDULE_MAX_LINKS=2", "Set TSCH_SCHEDULE_CONF_MAX_LINKS"),
        ("TSCH_PACKET_EB_WITH_SLOTFRAME_AND_LINK=1", "joining erases"),
        ("SEQUENCE=20", "HOPPING_SEQUENCE_needs_2_channels"),
        ("SEQUENCE=20,25,26,20", None),
        ("SEQUENCE=11,12,13,14,15,16,17", None),
        ("JOINED_LENGTH=1", None),
    ],
)
def test_the_c_refuses_firmware_that_would_break_the_frame(tmp_path, setting, message):
    write_tsch(Tsch().slotframe(Tsch().plan(RING, slots=7, **RADIO)), tmp_path / "cells.c")
    errors = build(tmp_path, f"-D{setting}")
    if message:
        assert message in errors
    else:
        run = subprocess.run([tmp_path / "node"], capture_output=True)
        assert (errors, run.returncode, run.stdout) == ("", 1, b"")


@pytest.mark.parametrize(
    ("sequence", "is_taken"), [("11,15,20", True), ("15,11,20", False), ("11,15,20,26", False)]
)
def test_cells_for_a_trace_run_only_on_its_hopping_sequence(tmp_path, sequence, is_taken):
    rows = [
        f"{a},{b},{c},-60,{r}" for a, b in ("ab", "ba") for c, r in ((20, 1), (11, 1), (15, 0.5))
    ]
    (tmp_path / "t.k7").write_text("\n".join(["src,dst,channel,mean_rssi,pdr", *rows]))
    tsch, flows = Tsch(hopping_length=3), Flows(gateways=["a"], demand=0.01)
    slotframe = tsch.slotframe(tsch.plan(read_network(tmp_path / "t.k7"), flows=flows, slots=5))
    for name in "cells.c", "cells.json":
        write_tsch(slotframe, tmp_path / name)
    assert json.loads((tmp_path / "cells.json").read_text())["hopping_sequence"] == [11, 15, 20]
    assert not build(tmp_path, f"-DSEQUENCE={sequence}", "-DJOINED_LENGTH=0")
    assert (subprocess.run([tmp_path / "node"], capture_output=True).returncode == 0) == is_taken


@pytest.mark.parametrize("leaves", [14, 15])
def test_the_c_needs_a_queue_for_each_receiver_and_two_more(tmp_path, leaves):
    network = Network.from_links([("hub", leaf) for leaf in range(leaves)])
    write_tsch(Tsch().slotframe(Tsch().plan(network)), tmp_path / "cells.c")
    assert ("NBR_TABLE_CONF_MAX_NEIGHBORS to at least 17" in build(tmp_path)) == (leaves == 15)


def test_both_files_hold_the_next_hops_up_and_down(tmp_path):
    network = Network.from_links([("g", "a"), ("a", "b")])
    result = Tsch().plan(network, flows=Flows(gateways=["g"], demand=0.05, downlink=0.02))
    for name in "cells.c", "cells.json":
        write_tsch(Tsch().slotframe(result), tmp_path / name)
    expected = {
        Route("b", "*", "a"),
        Route("a", "*", "g"),
        Route("g", "a", "a", 1.0, True),
        Route("g", "b", "a", 1.0, True),
        Route("a", "b", "b", 1.0, True),
    }
    assert set(routes_with_cells(tmp_path / "cells.json", network)) == expected
    assert not build(tmp_path)
    asked = {(2, 65535, 0): 1, (1, 65535, 0): 0, (0, 2, 1): 1, (1, 2, 1): 2, (1, 2, 0): -1}
    for question, answer in asked.items():
        hops = subprocess.check_output([tmp_path / "node", *map(str, question)]).split()
        assert set(map(int, hops)) == {answer}


def test_the_c_splits_a_flow_by_its_shares(tmp_path):
    slotframe = Tsch().slotframe(Tsch().plan(star(3)))
    slotframe.routes["hub"].extend([Route("hub", "*", 0, 0.25), Route("hub", "*", 1, 0.75)])
    write_tsch(slotframe, tmp_path / "cells.c")
    assert not build(tmp_path)
    hops = subprocess.check_output([tmp_path / "node", "1", "65535", "0"]).split()
    assert Counter(map(int, hops)) == {0: 256, 2: 768}
