import pickle

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from link_oracles import Case, longest_waits, run, seeds, star

import wavefair as wf

PATH = wf.Network.from_links([("a", "b"), ("b", "c"), ("c", "d")])


@pytest.mark.parametrize("slots", [200, 1000, None])
def test_no_link_waits_more_than_twice_its_fair_turn(slots):
    network = wf.generate_network(links=200, seed=3)
    active = run(wf.Scheduler(network, min_share=0.1, slots=slots), slots or 1000)
    assert longest_waits(active).max() <= 20 and active.mean(axis=0).min() >= 0.1
    bound = wf.plan(network, min_share=0.1, slots=20).upper_bound
    assert active.sum(axis=1).mean() >= 0.99 * bound


def test_regular_service_costs_little_under_fading():
    network = wf.generate_network(links=200, seed=3)
    rates = np.log2(1 + 10 * np.random.default_rng(0).exponential(size=(400, network.num_links)))
    regular = wf.schedule(network, min_share=0.1, rates=rates)
    free = wf.schedule(network, min_share=0.1, rates=rates, max_wait=400)
    assert regular.longest_wait.max() <= 20 < free.longest_wait.max()
    assert regular.throughput >= 0.97 * free.throughput


@pytest.mark.parametrize("slots", [20, 200, 333])
@pytest.mark.kernels
def test_a_long_frame_keeps_the_default_wait(slots):
    frame = wf.plan(wf.generate_network(links=200, seed=3), min_share=0.1, slots=slots)
    assert frame.status == "met" and frame.longest_wait.max() <= 20 and frame.gap < 0.01


@pytest.mark.parametrize("make", [wf.schedule, wf.plan])
@pytest.mark.parametrize("max_wait", [1, 4, 9])
def test_a_given_wait_costs_about_the_slots_that_it_needs(make, max_wait):
    result = make(PATH, max_wait=max_wait, slots=200)
    assert result.status == "met" and result.longest_wait.max() <= max_wait
    assert result.successes[1] <= (1 if make is wf.plan else 1.5) * 200 / (max_wait + 1)
    assert wf.check(PATH, result.transmissions, max_wait=max_wait).ok


@given(seeds)
def test_waits_are_counted_and_judged_as_by_hand(seed):
    case, max_wait = Case(seed), seed % 7 + 1
    for make, repeats in (wf.schedule, 1), (wf.plan, 2):
        result = make(case.network, min_share=0.1, max_wait=max_wait, slots=24, **case.radio)
        active = result.transmissions.to_dense(case.network.num_links)
        waits = longest_waits(np.tile(active, (repeats, 1)))
        assert result.longest_wait.tolist() == waits.tolist()
        assert (result.status == "met") == (waits.max() <= max_wait and active.sum(0).min() >= 3)


@pytest.mark.parametrize("make", [wf.schedule, wf.plan])
def test_minimums_come_before_a_wait_that_cannot_be_kept(make):
    result = make(star(5), min_share=[0.6, 0.1, 0.1, 0.1, 0.1], max_wait=3, slots=100)
    assert (result.status, result.reason) == ("relaxed", "overloaded")
    assert result.successes.tolist() == [60, 10, 10, 10, 10] and result.links_late >= 4


def test_check_counts_a_wait_across_the_end_of_a_frame():
    sent = wf.Transmissions.from_channels(np.array([[-1], [-1], [0], [-1], [-1]]))
    assert wf.check(star(1), sent, max_wait=4).ok
    assert "late: 0 - 1 (4 slots)" in wf.check(star(1), sent, max_wait=3).summary()


def test_a_link_that_is_never_served_is_named():
    frame = wf.plan(PATH, min_share=0)
    assert "never served: b - c" in frame.summary() and frame.to_dict()["longest_wait"] is None


def survey(seed, nodes=40):
    xy = np.random.default_rng(seed).uniform(0, 100, (nodes, 2))
    apart = np.linalg.norm(xy[:, None] - xy, axis=2)
    rssi = {(a, b): -40 - 30 * np.log10(apart[a, b]) for a, b in np.argwhere(apart > 0).tolist()}
    links = np.argwhere(np.triu(apart < 18, 1)).tolist()
    return wf.Network.from_links(links, rssi_dbm=rssi), {}


@pytest.mark.parametrize(
    ("network", "radio"),
    [
        survey(1),
        survey(8),
        (
            wf.Network.from_links(nx.triangular_lattice_graph(4, 8).edges),
            {"interference": "two-hop"},
        ),
        (wf.Network.from_links(nx.complete_graph(3, nx.DiGraph).edges, directed=True), {}),
        (wf.generate_network("complete", links=21), {}),
    ],
)
def test_schedule_meets_what_plan_meets_with_5_percent_more(network, radio):
    share = wf.diagnose(network, **radio).max_common_share
    while wf.plan(network, min_share=share, slots=120, **radio).status != "met":
        share *= 0.93
    for part in 1 / 1.05, 0.7:
        assert wf.schedule(network, min_share=part * share, slots=120, **radio).status == "met"


@pytest.mark.parametrize(("delivery", "share"), [(0.1, 0.02), (0.2, 0.1), (0.1, 0.07)])
@pytest.mark.parametrize("seed", range(4))
def test_a_link_that_seldom_delivers_still_gets_its_minimum(delivery, share, seed):
    scheduler, rng = wf.Scheduler(star(2), min_share=share, slots=4000), np.random.default_rng(seed)
    arrived = np.zeros(2)
    for _ in range(4000):
        succeeded = scheduler.step().active & (rng.random(2) < [delivery, 1])
        scheduler.feedback(succeeded)
        arrived += succeeded
    assert arrived.min() >= share * 4000
    assert arrived[1] >= (1 - 1.3 * share / delivery) * 4000


def test_the_frame_grows_as_long_as_the_minimums_need():
    frame = wf.plan(star(200), min_share={("0", "1"): 0.9})
    assert (frame.status, frame.slots) == ("met", 1990)


def test_a_policy_that_gives_less_than_was_granted_has_missed():
    result = wf.schedule(star(13), min_share=0.1, policy="fplinq")
    assert (result.status, result.reason, result.throughput) == ("missed", "overloaded", 1)


def test_a_named_link_keeps_its_standing_when_its_ends_change(tmp_path):
    network = wf.Network.from_links([("a", "b"), ("b", "c")], ids=["west", "east"], weights=[1, 9])
    scheduler = wf.Scheduler(network, min_share={"west": 0.2})
    run(scheduler, 3)
    before = scheduler.multipliers[0]
    scheduler.update(wf.Network.from_links([("b", "c"), ("x", "b")], ids=["east", "west"]))
    scheduler.add_links([("c", "d")], ids=["north"])
    assert scheduler.multipliers[1] == before > 0 and scheduler.shares[1] == 0.2
    assert scheduler.step().link_ids == ("east", "west", "north")
    wf.write_network(scheduler.network, tmp_path / "named.json")
    assert wf.read_network(tmp_path / "named.json").link_ids == ("east", "west", "north")


def test_nodes_that_leave_are_forgotten():
    scheduler = wf.Scheduler(survey(0)[0])
    gone = scheduler.network.nodes[:5]
    scheduler.remove_nodes(gone)
    assert set(scheduler.network.nodes) == set(range(40)) - set(gone)
    assert len(scheduler.network.signals.sender) == 35 * 34 and scheduler.step().active.any()


def test_a_scheduler_can_be_pickled():
    scheduler = wf.Scheduler(PATH, min_share=0.2)
    run(scheduler, 7)
    assert np.array_equal(run(pickle.loads(pickle.dumps(scheduler)), 50), run(scheduler, 50))


def test_two_early_losses_do_not_starve_a_link():
    scheduler, arrived = wf.Scheduler(star(2), min_share=0.4, slots=1000, max_wait=20), []
    losses = 2
    for _ in range(1000):
        arrived.append(scheduler.step().active.copy())
        if arrived[-1][0] and losses:
            arrived[-1][0], losses = False, losses - 1
        scheduler.feedback(arrived[-1])
    assert longest_waits(np.array(arrived)).max() <= 20


def test_old_debts_do_not_outrank_waits_without_a_horizon():
    scheduler = wf.Scheduler(star(5).with_values(weights=[1, 1, 1, 1, 5]), min_share=0.15)
    active = [
        scheduler.step(available=[not 100 <= t < 500, 1, 1, 1, 1]).active for t in range(1200)
    ]
    assert longest_waits(np.array(active))[1:].max() <= 15


@pytest.mark.parametrize(("links", "max_wait"), [(210, 400), (300, 320)])
def test_a_wait_longer_than_the_usual_period_is_kept(links, max_wait):
    assert longest_waits(run(wf.Scheduler(star(links), max_wait=max_wait), 1500)).max() <= max_wait


@pytest.mark.parametrize(("links", "slots"), [(3, 5), (10, 15), (3, 200)])
@pytest.mark.kernels
def test_a_wait_that_takes_a_strict_round_robin_is_kept_and_checked(links, slots):
    result = wf.schedule(star(links), max_wait=links - 1, slots=slots)
    assert (
        result.status == "met"
        and wf.check(star(links), result.transmissions, max_wait=links - 1).ok
    )


@pytest.mark.parametrize("seed", range(60))
def test_the_default_policy_gives_what_it_grants_on_overloaded_networks(seed):
    rng = np.random.default_rng(seed)
    network = wf.Network.from_links(
        [(0, 1), *rng.integers(6, size=(rng.integers(4, 12), 2)).tolist()]
    )
    assert wf.schedule(network, min_share=rng.choice([0.3, 0.5, 0.7])).status != "missed"


def test_a_wait_that_could_have_been_kept_is_not_excused_by_an_overload_elsewhere():
    class Bursts:
        def decide(self, slot):
            return np.array([1, 0, 1, 0], bool) == (slot.number < 100)

    network = wf.Network.from_links([("h", 1), ("h", 2), ("a", "b"), ("b", "c")])
    options = {"min_share": [0.6, 0.6, 0.1, 0.1], "max_wait": 5}
    assert wf.schedule(network, **options).status == "relaxed"
    assert wf.schedule(network, policy=Bursts(), **options).status == "missed"
