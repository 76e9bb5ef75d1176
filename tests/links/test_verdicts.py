"""One rule gives every verdict, on enough packets, and `check` finds the same."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from verdicts_links import run_and_checks

import wavefair as wf
from wavefair.core.verdict import Proof, Requirement, Verdict

LINE = wf.Network.from_links([("a", "b"), ("b", "g")])
# The loss is in the middle, where no proof rules a flow out and only packets can tell.
LOSSY_LINE = wf.Network.from_links([("a", "b"), ("b", "c"), ("c", "g")], delivery=[1, 0.9, 1])


def requirement(delivered, possible=None, **others):
    proof = possible and Proof("overloaded", np.array(possible))
    words = {"name": "share", "subject": "link", "fault": "fell short"}
    return Requirement(
        **words,
        asked=np.array([2, 2]),
        delivered=np.array(delivered),
        prove=lambda: proof,
        **others,
    )


@pytest.mark.parametrize(
    ("requirements", "status"),
    [
        ([requirement([2, 3])], "met"),
        ([requirement([2, 1])], "missed"),
        ([requirement([2, 1], [2, 1])], "relaxed"),
        ([requirement([1, 1], [2, 1])], "missed"),
        ([requirement([2, 1], [2, 1]), requirement([2, 1])], "missed"),
        ([requirement([2, 2], is_undecided=np.array([True, False]))], "missed"),
        ([requirement([2, 1], is_ceiling=True)], "met"),
        ([requirement([2, 3], [2, 3], is_ceiling=True)], "relaxed"),
    ],
)
def test_the_rule(requirements, status):
    assert Verdict(requirements).status == status


@pytest.mark.parametrize("seed", range(2, 32))
def test_check_gives_a_runs_own_file_the_runs_own_verdict(tmp_path, seed):
    result, checks = run_and_checks(seed, tmp_path)
    for found in checks:
        assert (found.status, found.reason) == (result.status, result.reason)
        assert found.ok == (result.status == "met")
        assert found.carried.delivery.per_flow() == result.carried.delivery.per_flow()


@pytest.mark.parametrize("name", ["s.csv", "s.json"])
@pytest.mark.parametrize(
    "options", ["--min-share 0.4", "--min-share 0.1 --max-wait 4", "--min-share 0.3 --slots 7"]
)
@pytest.mark.parametrize("verb", ["plan", "schedule", "schedule --policy p-persistent"])
def test_check_agrees_on_minimums_too(wavefair, verb, options, name):
    Path("n.csv").write_text("source,target\nh,a\nh,b\nh,c\nc,d\n")
    command, *policy = verb.split()
    run = wavefair(command, "n.csv", *policy, *options.split(), "--out", name, "--json")
    found = wavefair("check", "n.csv", name, *options.split(), "--json")
    assert json.loads(found.stdout)["status"] == json.loads(run.stdout)["status"]


def test_an_empty_schedule_is_not_relaxed_by_a_proof():
    star = wf.Network.from_links([("hub", leaf) for leaf in range(4)])
    frame = wf.plan(star, min_share=0.5, slots=20).transmissions
    assert wf.check(star, frame, min_share=0.5).status == "relaxed"
    assert wf.check(star, frame.take(frame.link == 0), min_share=0.5).status == "missed"


def test_moves_are_replayed_and_not_believed(tmp_path):
    flows = wf.Flows([("a", "g", 0.2)])
    wf.write_schedule(wf.schedule(LINE, flows=flows), path := tmp_path / "s.csv")
    honest = wf.check(LINE, wf.read_schedule(path, LINE), flows=flows)
    path.write_text(path.read_text().replace("g=1", "g=9"))
    boasting = wf.check(LINE, wf.read_schedule(path, LINE), flows=flows)
    assert honest.ok and boasting.carried.delivery.totals() == honest.carried.delivery.totals()
    assert not wf.check(LINE, wf.read_schedule(path, LINE), flows=wf.Flows([("a", "g", 0.4)])).ok
    path.write_text(path.read_text().replace("g=9", "g=many"))
    with pytest.raises(wf.InputError, match="row 2: sends is 'g=many'"):
        wf.read_schedule(path, LINE)


def test_moves_keep_odd_ids_as_they_are(tmp_path):
    network = wf.Network.from_links([("=a b", "*>x=1"), ("*>x=1", "-é,%41")])
    flows = wf.Flows([("=a b", "-é,%41", 0.1)], gateways=["=a b"], downlink=0.1)
    for verb in wf.plan, wf.schedule:
        result = verb(network, flows=flows)
        wf.write_schedule(result, path := tmp_path / "s.csv")
        moves = wf.read_schedule(path, network).moves
        assert set(moves.destinations) == set(result.transmissions.moves.destinations)


def test_twenty_lucky_packets_are_not_enough():
    flows = wf.Flows([("a", "g", 0.02)], tries=2, reliability=0.995)
    short = wf.schedule(LOSSY_LINE, flows=flows, slots=1000)
    assert short.carried.delivery.reliability[0] == 1 and short.status == "missed"
    assert short.summary().startswith("missed: 1 of 1 flow had too few packets to tell")
    assert short.to_dict()["traffic"]["flows"][0]["undecided"]
    longer = wf.schedule(LOSSY_LINE, flows=flows)
    assert longer.status == "missed" and longer.carried.is_failing[0] and longer.slots > 50_000


def test_the_length_that_a_short_run_advises_can_tell():
    flows = wf.Flows([("a", "g", 0.1)], deadline=5)
    advice = wf.schedule(LINE, flows=flows, slots=500).summary().split("It takes ")[1]
    slots = int(advice.split()[0].replace(",", ""))
    assert wf.schedule(LINE, flows=flows, slots=slots).status == "met"


@pytest.mark.parametrize(("reliability", "status"), [(0.998, "met"), (0.9995, "missed")])
def test_half_and_twice_the_allowed_misses_are_told_apart(reliability, status):
    flows = wf.Flows([("a", "g", 0.01)], tries=3, reliability=reliability)  # loses 0.1%
    assert {wf.plan(LOSSY_LINE, flows=flows, seed=seed).status for seed in range(10)} == {status}


def test_bursts_near_the_limit_get_one_verdict_on_every_seed():
    flows = wf.Flows(gateways=["g"], demand=0.04, pattern="bursty", queue=16)
    assert len({wf.plan(LINE, flows=flows, seed=seed).status for seed in range(4)}) == 1


def test_a_packet_an_hour_is_judged_on_enough_packets():
    flows = wf.Flows(gateways=["g"], demand=1 / 360_000, deadline=100, reliability=0.999)
    frame = wf.Tsch().plan(LINE, flows=flows)
    assert frame.status == "met" and frame.carried.delivery.arrived.min() > 5000


def test_listed_arrivals_over_a_lossy_link_are_repeated_by_plan_and_doubted_by_schedule():
    flows = wf.Flows([("a", "g", 0.01)], arrivals=[(0, 0, 1), (50, 0, 1)], tries=1)
    assert wf.schedule(LOSSY_LINE, flows=flows).status == "missed"
    frame = wf.plan(LOSSY_LINE, flows=flows)
    assert frame.status == "missed" and frame.carried.is_failing[0]
    assert wf.plan(LOSSY_LINE, flows=replace(flows, tries=5)).status == "met"


def test_a_queue_counts_in_the_unit_of_the_weights():
    network = wf.Network.from_links([("a", "g")], weights=1.5)
    assert wf.Tsch().plan(network, flows=wf.Flows(gateways=["g"], demand=0.1)).status == "met"


@pytest.mark.parametrize("written", ["--tsch c.json", "--out c.json", "--out c.csv"])
def test_a_vanished_link_is_a_finding_that_names_its_flows(wavefair, written):
    before = "source,target,pdr\ngw,a,1\ngw,b,1\na,c,1\nb,c,0.9\nc,d,1\n"
    Path("before.csv").write_text(before)
    Path("after.csv").write_text(before.replace("a,c,1\n", ""))
    traffic, (option, name) = ["--gateway", "gw", "--demand", 0.01], written.split()
    assert wavefair("plan", "before.csv", *traffic, option, name).stdout.startswith("met")
    done = wavefair("check", "after.csv", name, *traffic)
    assert done.returncode == 1 and done.stdout.startswith("failed: 1 of 4 links vanished")
    assert "c - a, which carried c -> gateway, d -> gateway\n" in done.stdout
    Path("after.csv").write_text(before.replace("c,d,1\n", ""))
    found = json.loads(wavefair("check", "after.csv", name, "--min-share", 0, "--json").stdout)
    assert [link["source"] for link in found["vanished_links"]] == ["d"] and not found["ok"]


def test_a_short_trace_of_rates_is_not_made_good_by_more_slots(wavefair):
    Path("net.csv").write_text("source,target\ng,a\n")
    Path("rates.csv").write_text("slot,source,target,rate\n299,g,a,1\n")
    command = "schedule", "net.csv", "--gateway", "g", "--demand", 0.05, "--deadline", 30
    assert "It takes a longer trace of rates" in wavefair(*command, "--rates", "rates.csv").stdout
    longer = wavefair(*command, "--rates", "rates.csv", "--slots", 1000)
    assert "The trace ends after 300 of 1,000 slots" in longer.stderr


@pytest.mark.parametrize("traffic", ["--flows flows.csv", "--gateway g --demand 0.1"])
@pytest.mark.parametrize("lost", ["a,b\n", "g,a\n"])
def test_a_node_that_lost_its_last_link_keeps_its_flows(wavefair, traffic, lost):
    before = "source,target\ng,a\na,b\n"
    Path("before.csv").write_text(before)
    Path("after.csv").write_text(before.replace(lost, ""))
    Path("flows.csv").write_text("source,target,demand\nb,g,0.1\n")
    wavefair("plan", "before.csv", *traffic.split(), "--out", "frame.csv")
    done = wavefair("check", "after.csv", "frame.csv", *traffic.split())
    assert done.returncode == 1 and "had no route" in done.stdout
    assert re.search(r"vanished .*which carried .*b -> g", done.stdout)
