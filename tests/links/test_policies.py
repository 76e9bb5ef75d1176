import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from link_oracles import Case, ring, seeds, star

import wavefair as wf
from wavefair.links.online.policies import POLICIES
from wavefair.links.solvers.exact import exact_solver
from wavefair.links.solvers.search import SlotSearch


def slot_of(interference, multipliers, seed=0):
    ones, idle = np.ones(len(multipliers)), np.full(len(multipliers), -1, np.int8)
    rng = np.random.default_rng(seed)
    return wf.Slot(0, ones, multipliers, 0 * ones, ones / 10, ones, idle, True, interference, rng)


@given(seeds)
def test_the_exact_solver_matches_brute_force(seed):
    case = Case(seed, max_links=7)
    interference = wf.build_interference(case.network, **case.radio)
    values = np.random.default_rng(seed).uniform(0, 1, len(case.links))
    channel, bound = exact_solver(interference).solve(values, np.full(len(values), -1, np.int8))
    best = (case.slots() @ values).max()
    assert all(case.succeeds(link, channel) for link in np.flatnonzero(channel >= 0))
    assert values[channel >= 0].sum() == pytest.approx(best)
    assert best <= bound <= best + 1e-5


@given(seeds)
@pytest.mark.kernels
def test_the_search_stays_collision_free_and_never_loses_value(seed):
    case, rng = Case(seed, max_links=30), np.random.default_rng(seed)
    search = SlotSearch(wf.build_interference(case.network, **case.radio), rng)
    channel = np.full(len(case.links), -1, np.int8)
    for effort in (0, 1, 4, 20):
        values = rng.exponential(size=len(channel)) * (rng.random(len(channel)) < 0.9)
        before, channel = values[channel >= 0].sum(), search.improve(channel, values, effort=effort)
        assert values[channel >= 0].sum() >= before - 1e-9
        assert all(case.succeeds(link, channel) for link in np.flatnonzero(channel >= 0))
        assert values[channel >= 0].all()


def test_the_search_comes_close_to_the_maximum_weight_matching():
    network, rng = wf.generate_network("geometric", links=200), np.random.default_rng(0)
    values = rng.uniform(0.5, 1, network.num_links)
    graph = nx.Graph(
        (*link, {"weight": v}) for link, v in zip(network.link_ids, values, strict=True)
    )
    best = sum(graph.edges[pair]["weight"] for pair in nx.max_weight_matching(graph))
    search, channel = (
        SlotSearch(wf.build_interference(network), rng),
        np.full(len(values), -1, np.int8),
    )
    for _ in range(5):
        channel = search.improve(channel, values, effort=4)
    assert values[channel >= 0].sum() >= 0.99 * best


def test_many_light_links_displace_one_heavy_link():
    conflicts = [(0, leaf) for leaf in range(1, 41)]
    network = wf.Network.from_conflicts(41, conflicts, weights=[20] + [1] * 40)
    assert wf.schedule(network, min_share=0).throughput >= 0.98 * 40
    assert wf.schedule(network, min_share=0.1).throughput >= 0.97 * (0.9 * 40 + 0.1 * 20)


@given(seeds)
def test_the_default_policy_never_collides(seed):
    case = Case(seed, max_links=25)
    result = wf.schedule(case.network, min_share=0.1, slots=30, **case.radio)
    assert result.collisions == 0
    assert result.successes.all()


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.kernels
def test_every_policy_is_reproducible_and_obeys_availability(policy):
    network = wf.generate_network(links=60)
    available = np.random.default_rng(0).random((20, network.num_links)) < 0.7
    first, second = (
        wf.schedule(network, min_share=0.1, policy=policy, available=available, channels=2)
        for _ in range(2)
    )
    sent = first.transmissions.to_dense(network.num_links)
    assert list(first.transmissions) == list(second.transmissions)
    assert sent.any()
    assert not (sent & ~available).any()


def test_p_persistent_matches_its_closed_form_on_a_ring():
    plain = wf.schedule(ring(300), policy="p-persistent")
    avoiding = wf.schedule(ring(300), policy="p-persistent-ca")
    assert plain.shares.mean() == pytest.approx(1 / 3 * (2 / 3) ** 2, rel=0.03)
    assert avoiding.shares.mean() == pytest.approx((1 - (2 / 3) ** 3) / 3, rel=0.03)
    assert avoiding.collisions == 0 < plain.collisions


def test_fplinq_prefers_two_links_to_the_one_between_them():
    path = wf.Network.from_links([(0, 1), (1, 2), (2, 3)])
    assert wf.schedule(path, policy="fplinq", slots=3).successes.tolist() == [3, 0, 3]


@pytest.mark.parametrize(
    ("family", "links", "share", "optimum"),
    [
        ("ring", 100, 0.1, 50),
        ("ring", 101, 0.45, 50),
        ("grid", 180, 0.2, 50),
        ("star", 10, 0.1, 1),
        ("complete", 45, 0.1, 5),
        ("complete", 55, 0.08, 5),
    ],
)
def test_symmetric_networks_are_no_trap(family, links, share, optimum):
    result = wf.schedule(wf.generate_network(family, links=links), min_share=share)
    assert result.status == "met"
    assert result.mean_active_links >= 0.97 * optimum


def test_rescaling_all_weights_changes_nothing():
    network = wf.generate_network(links=150)
    weights = np.random.default_rng(0).uniform(6, 54, network.num_links)
    schedules = [
        list(wf.schedule(network.with_values(weights=weights * scale), min_share=0.1).transmissions)
        for scale in (1, 1e6, 3.7e-9)
    ]
    assert schedules[0] == schedules[1] == schedules[2]


def test_fading_is_followed_as_well_as_by_max_weight():
    network = wf.generate_network(links=150)
    rates = np.log2(1 + 10 * np.random.default_rng(0).exponential(size=(200, network.num_links)))
    learned, exact = (
        wf.schedule(network, min_share=0.1, rates=rates, policy=p)
        for p in ("learned", "max-weight")
    )
    assert learned.status == "met"
    assert learned.throughput >= 0.98 * exact.throughput
    sent = learned.transmissions.to_dense(network.num_links)
    assert learned.throughput == pytest.approx((sent * rates).sum() / 200)


@pytest.mark.parametrize("radio", [{}, {"interference": "two-hop", "channels": 2}])
def test_the_local_mode_meets_minimums_without_collisions(radio):
    result = wf.schedule(wf.generate_network(links=200), min_share=0.04, local_rounds=7, **radio)
    assert (result.status, result.collisions) == ("met", 0)


def test_your_own_policy_is_scored_on_its_real_successes():
    class Everyone:
        def decide(self, slot):
            return slot.available

    result = wf.schedule(
        wf.Network.from_links([(0, 1), (1, 2), (3, 4)]), policy=Everyone(), slots=5
    )
    assert result.successes.tolist() == [0, 0, 5]
    assert (result.policy, result.status, result.collisions) == ("Everyone", "missed", 10)


class Everyone:
    def decide(self, slot):
        self.slot = slot
        return np.zeros(len(slot.weights), np.int8)


def with_members(**members):
    return type("Own", (Everyone,), members)()


@pytest.mark.parametrize(
    ("members", "weights"), [({}, [1, 3 / 7]), ({"packet_rule": "backpressure"}, [1, 0.5])]
)
def test_the_packet_rule_sets_what_queues_are_worth(members, weights):
    policy = with_members(**members)
    wf.Scheduler(star(2), policy=policy).step(queues=[4, 2])
    assert policy.slot.weights == pytest.approx(weights)


@pytest.mark.parametrize(
    "members", [{"packet_rule": "fifo"}, {"packet_rule": 1}, {"rule": "paper"}]
)
def test_a_member_that_means_nothing_is_refused(members):
    with pytest.raises(wf.InputError, match=next(iter(members))):
        wf.Scheduler(star(2), policy=with_members(**members))


def test_start_sees_each_network():
    sizes = []
    policy = with_members(start=lambda _, rules, rng: sizes.append(rules.network.num_links))
    wf.Scheduler(star(2), policy=policy).add_links([("x", "y")])
    assert sizes == [2, 3]


def test_own_successes_move_the_multipliers_and_not_the_score():
    policy = with_members(rule=wf.DualRule(paced=False), own_successes=np.array([1.0, 0.0]))
    result = wf.schedule(star(2), min_share=0.4, slots=10, policy=policy)
    assert policy.slot.multipliers[0] == 0 < policy.slot.multipliers[1]
    assert result.successes.tolist() == [0, 0]


def test_multiplier_units_put_the_slack_cost_in_each_links_own_unit():
    rule = wf.DualRule(step=1, paced=False, is_local=True)
    policy = with_members(rule=rule, multiplier_units=lambda _, weights: np.array([1.0, 2.0]))
    wf.schedule(star(2), min_share=0.5, slack_cost=4, slots=100, policy=policy)
    assert policy.slot.multipliers == pytest.approx([4 * 0.5, 4 * 0.5 / 2])


@pytest.mark.parametrize("channel", [np.int8(1), np.int8(-2), 256, 2**40, np.uint8(0), 0.0])
def test_a_channel_that_is_not_there_is_refused_in_any_type(channel):
    policy = with_members(decide=lambda _, slot: np.full(2, channel))
    with pytest.raises(wf.InputError, match="signed integer channels"):
        wf.Scheduler(star(2), policy=policy).step()


def test_a_policy_cannot_answer_with_a_channel_that_is_not_there():
    class Mistaken:
        def decide(self, slot):
            return [0, 1, 0]

    with pytest.raises(wf.InputError, match="booleans"):
        wf.schedule(star(3), policy=Mistaken())
