"""Quality on public meshes and on networks with independently computed optima."""

import json

import numpy as np
import pytest

import wavefair as wf

MESHES = {"ninux_roma.netjson.json": 55.5, "freifunk_leipzig.meshviewer.json": 69.975}


def paper_networks(data, share, count=10):
    """Yield each feasible network with its bound on the active links."""
    folder = data / "paper-links"
    for name, facts in list(
        json.loads((folder / "reference.json").read_text())["networks"].items()
    )[:count]:
        if percent := facts["upper_bound_percent"][str(share)]:
            yield wf.read_network(folder / name), percent * facts["links"] / 100


@pytest.mark.parametrize(("name", "optimum"), MESHES.items())
def test_real_meshes_are_scheduled_and_planned_near_their_optimum(data, name, optimum):
    network = wf.read_network(data / "real" / name)
    result, frame = wf.schedule(network, min_share=0.05), wf.plan(network, min_share=0.05, slots=40)
    assert (result.status, result.collisions, frame.status) == ("met", 0, "met")
    assert 0.99 * optimum <= result.throughput <= optimum
    assert 0.997 * optimum <= frame.throughput <= frame.upper_bound == pytest.approx(optimum)
    weights = np.random.default_rng(0).uniform(6, 54, network.num_links)
    assert wf.schedule(network.with_values(weights=weights), min_share=0.05).status == "met"


@pytest.mark.parametrize("make", [wf.plan, wf.schedule])
def test_leipzig_is_relaxed_only_at_its_overloaded_nodes(data, make):
    network = wf.read_network(data / "real" / "freifunk_leipzig.meshviewer.json")
    result, degree = make(network, min_share=0.1), np.bincount(network.ends.ravel())
    assert result.status == "relaxed"
    assert degree[network.nodes.index(result.bottlenecks[0].nodes[0])] == 13
    assert result.shares[degree[network.ends].max(axis=1) <= 10].min() >= 0.1


def test_a_node_that_is_exactly_full_leaves_no_link_short(data):
    network = wf.read_network(data / "real" / "ninux_roma.netjson.json")
    assert wf.schedule(network, min_share=0.1).status == "met"


@pytest.mark.parametrize("share", [0.1, 0.125, 0.15])
def test_the_default_policy_reaches_99_percent_of_the_bound(data, share):
    for network, bound in paper_networks(data, share):
        result = wf.schedule(network, min_share=share)
        assert result.status == "met"
        assert 0.99 * bound <= result.throughput <= bound + 0.01


@pytest.mark.parametrize("share", [0.1, 0.15])
def test_frames_are_within_a_hair_of_the_bound(data, share):
    for network, bound in paper_networks(data, share, count=3):
        frame = wf.plan(network, min_share=share, slots=20)
        assert frame.status == "met"
        assert 0.997 * bound <= frame.throughput <= frame.upper_bound <= bound + 0.01


def test_sagnn_reproduces_the_paper(data):
    results = [
        wf.schedule(n, min_share=0.1, policy="sagnn") for n, _ in paper_networks(data, 0.1, 3)
    ]
    assert np.mean([result.shares.mean() for result in results]) >= 0.21
    assert np.mean([result.short.mean() for result in results]) <= 0.02
