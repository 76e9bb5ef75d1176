"""Reference networks on which a result could mislead, each with its known answer."""

import json
from pathlib import Path

import pytest


@pytest.fixture
def run(wavefair, data):
    def run(command):
        verb, name, *options = command.split()
        return wavefair(verb, data / "faults" / name, *options)

    return run


def figures(done):
    return json.loads(done.stdout)


def test_a_link_that_is_never_served_is_named(run):
    assert "never served: b - c" in run("plan never.csv --min-share 0").stdout


def test_minimums_that_few_slots_can_give_are_met(run):
    assert figures(run("allocate sparse_cells.npz --min-rate 0.097 --json"))["status"] == "met"


def test_a_longer_run_on_a_static_channel_keeps_its_waits(run):
    assert figures(run("allocate static_cells.npz --slots 2000 --json"))["longest_wait"] <= 100


def test_a_route_goes_round_a_lossy_link(run):
    done = run("plan lossy.csv --gateway gw --demand 0.1 --routes routes.csv")
    rows = [row.split(",") for row in Path("routes.csv").read_text().splitlines()]
    assert done.stdout.startswith("met")
    assert [row[2] for row in rows if row[0] == "sensor"] == ["relay"]


def test_an_island_is_named_and_gets_no_slot(run):
    found = figures(run("plan island.csv --gateway gw --demand 0.1 --out frame.csv --json"))
    assert (found["status"], found["traffic"]["unreachable"]) == ("relaxed", ["x", "y"])
    assert "x" not in Path("frame.csv").read_text()


def test_the_limit_is_the_busiest_node(run):
    summary = run("plan bottleneck.csv --gateway gw --demand 0.05").stdout
    assert summary.split("  limit ")[1].lstrip().startswith("node r, with 2 links: 45.0% busy")


def test_a_downlink_has_slots_away_from_the_gateway(run):
    run("plan chain.csv --gateway gw --downlink 0.2 --out frame.csv")
    rows = Path("frame.csv").read_text().splitlines()[1:]
    assert {tuple(row.split(",")[2:4]) for row in rows} == {("gw", "a"), ("a", "b")}


def test_one_slot_of_a_dense_graph_is_its_heaviest_independent_set(run):
    assert figures(run("plan mwis_dense.clq --min-share 0 --json"))["throughput"] == 336
