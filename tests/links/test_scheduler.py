import numpy as np
import pytest
from link_oracles import ring, run, star

import wavefair as wf
from wavefair.core.ledger import MAX_MULTIPLIER
from wavefair.core.multipliers import PAPER_RULE

PATH = [("a", "b"), ("b", "c"), ("c", "d")]


@pytest.mark.kernels
def test_the_papers_update_is_equation_22():
    class FirstLink:
        rule = PAPER_RULE

        def decide(self, slot):
            return np.array([slot.number == 2, False])

    scheduler, expected = wf.Scheduler(star(2), min_share=0.1, policy=FirstLink()), np.zeros(2)
    for _ in range(6):
        delivered = scheduler.step().active
        expected = np.maximum(expected - 2 * (delivered - 0.1 + 0.05 * expected), 0)
        assert scheduler.multipliers == pytest.approx(expected)


def test_without_a_horizon_every_window_meets_the_minimum():
    active = run(wf.Scheduler(wf.generate_network(links=150), min_share=0.1), 1000)
    assert active.reshape(5, 200, -1).sum(axis=1).min() >= 20


def test_a_share_that_no_window_divides_is_met_in_the_long_run():
    assert run(wf.Scheduler(star(13), min_share=1 / 13), 2600).sum(axis=0).min() >= 199


def test_infeasible_minimums_are_shared_evenly_with_bounded_state():
    scheduler = wf.Scheduler(star(300), min_share=0.5)
    counts = run(scheduler, 3000).sum(axis=0)
    assert 9 <= counts.min() <= counts.max() <= 11
    assert scheduler.multipliers.max() <= MAX_MULTIPLIER


def test_links_that_stay_keep_their_multipliers():
    scheduler = wf.Scheduler(wf.Network.from_links([*PATH, ("x", "y")]), min_share=0.2)
    run(scheduler, 15)
    before = dict(zip(scheduler.network.link_ids, scheduler.multipliers, strict=True))
    assert before["b", "c"] > 0
    scheduler.remove_nodes(["x"])
    scheduler.add_links([("d", "e")], min_share=0.6)
    assert scheduler.multipliers.tolist() == [*(before[link] for link in PATH), 0]
    counts = run(scheduler, 185).sum(axis=0)
    assert scheduler.step().link_ids == (*PATH, ("d", "e"))
    assert counts[3] >= 0.6 * 185
    assert counts[1] >= 0.2 * 185


def test_a_minimum_can_change_while_running():
    scheduler = wf.Scheduler(wf.Network.from_links(PATH), min_share=0.1)
    assert run(scheduler, 200)[:, 1].sum() == 20
    scheduler.update(min_share={("c", "b"): 0.4})
    scheduler.add_links([("x", "y")])
    assert 80 <= run(scheduler, 200)[:, 1].sum() <= 81


def test_a_refused_change_leaves_the_scheduler_running():
    scheduler = wf.Scheduler(wf.Network.from_links(PATH), min_share=0.1)
    for change in (
        lambda: scheduler.update(min_share=3),
        lambda: scheduler.remove_links([("a", "z")]),
        lambda: scheduler.add_links([("b", "a")]),
        lambda: scheduler.step(rates=[1, np.nan, 1]),
        lambda: scheduler.step(available=[True]),
        lambda: scheduler.feedback([True] * 3),
    ):
        with pytest.raises(wf.InputError):
            change()
    assert run(scheduler, 200).sum(axis=0).tolist() == [180, 20, 180]


def test_a_lossy_link_is_given_more_slots():
    scheduler, rng = (
        wf.Scheduler(wf.Network.from_links(PATH), min_share=0.15),
        np.random.default_rng(0),
    )
    sent = delivered = 0
    for _ in range(1000):
        active = scheduler.step().active
        arrived = active & (rng.random(3) < [1, 0.5, 1])
        scheduler.feedback(arrived)
        sent, delivered = sent + active[1], delivered + arrived[1]
    assert delivered >= 150
    assert 250 < sent < 400


@pytest.mark.parametrize("share", [None, 0.05])
def test_a_dead_link_is_only_probed_and_comes_back_when_it_works(share):
    scheduler, sent = wf.Scheduler(star(3).with_values(weights=[6, 54, 54]), min_share=share), 0
    for _ in range(2000):
        sent += scheduler.step().active[0]
        scheduler.feedback([False, True, True])
    assert 10 < sent < 120
    assert run(scheduler, 600)[400:, 0].sum() >= (share or 0.005) * 200


@pytest.mark.parametrize("unused_weight", [1, 1000])
def test_a_slack_cost_is_in_the_unit_of_the_rates(unused_weight):
    network, rates = star(2).with_values(weights=unused_weight), np.tile([20, 10], (1000, 1))
    result = wf.schedule(network, min_share=0.4, slack_cost=50, rates=rates)
    assert result.shares == pytest.approx([0.8, 0.2], abs=0.02)


def test_a_nearly_full_triangle_leaves_no_link_short():
    network = wf.Network.from_links([(0, 4), (0, 5), (1, 5), (2, 4), (1, 3), (0, 1), (1, 4)])
    assert wf.schedule(network, min_share=[0.36, 0.14, 0.07, 0.19, 0, 0.38, 0.21]).status == "met"


def test_per_link_minimums_follow_their_links_until_one_number_replaces_them():
    scheduler = wf.Scheduler(star(2), min_share={("0", "2"): 0.3})
    scheduler.update(star(3).subset([2, 1]))
    assert scheduler.shares == pytest.approx([0, 0.3], abs=1e-9)
    scheduler.update(min_share=0.1)
    assert scheduler.shares.tolist() == [0.1, 0.1]


def test_changes_that_change_nothing_leave_a_relaxation_even():
    network = star(13).with_values(weights=[54] + [6] * 12)
    scheduler, counts = wf.Scheduler(network, min_share=0.1, slots=130), 0
    for _ in range(130):
        scheduler.update()
        counts += scheduler.step().active
    assert counts.tolist() == [10] * 13


def test_links_that_come_and_go_still_get_their_minimum():
    network = wf.generate_network(links=200)
    available = np.random.default_rng(0).random((200, network.num_links)) < 0.5
    assert wf.schedule(network, min_share=0.1, available=available).status == "met"


@pytest.mark.parametrize(("cost", "share"), [(1, 0), (5, 0.2), (20, 0.35)])
def test_a_slack_cost_settles_where_the_trade_breaks_even(cost, share):
    # Each slot of the middle link costs one transmission, so its shortfall is 1 / cost.
    network = wf.Network.from_links(PATH, min_share=[0, 0.4, 0])
    assert wf.schedule(network, slack_cost=cost, slots=400).shares[1] == pytest.approx(
        share, abs=0.015
    )


def test_links_away_from_an_overload_keep_their_minimum():
    links = [("hub", leaf) for leaf in range(13)] + [(0, "x"), ("x", "y"), ("y", "z")]
    result = wf.schedule(wf.Network.from_links(links), min_share=0.1, slots=130)
    assert (result.status, result.reason) == ("relaxed", "overloaded")
    assert result.bottlenecks[0].nodes == ("hub",)
    assert result.successes[:13].tolist() == result.granted[:13].tolist() == [10] * 13
    assert result.successes[13:].min() >= 13


def test_the_grant_of_a_link_that_is_down_goes_to_those_that_were_cut():
    available = np.tile([False, True, True], (200, 1))
    result = wf.schedule(star(3).with_values(weights=[1, 1, 9]), min_share=0.4, available=available)
    assert result.granted[1] < 80 <= result.successes[1] < 90 and result.successes.sum() == 200


def test_a_horizon_ends():
    scheduler = wf.Scheduler(ring(4), slots=2)
    assert run(scheduler, 2).sum(axis=0).tolist() == [1, 1, 1, 1]
    with pytest.raises(wf.InputError, match="All 2 slots"):
        scheduler.step()
