"""Local mode is a protocol: each link acts on its own state and on its rivals' messages."""

import numba
import numpy as np
import pytest
from link_oracles import star

import wavefair as wf
from wavefair.core.multipliers import DualRule
from wavefair.links.online.local.agents import Agents, repeats_for
from wavefair.links.online.local.air import is_lost
from wavefair.links.online.local.ledger import LocalLedger
from wavefair.links.online.policies.local import keys_of
from wavefair.models.store import load_model

both = pytest.mark.parametrize("policy", ["learned", "greedy"])


class Link:
    """One link on its own hardware. It holds no reference to any other."""

    def __init__(self, key, weight, share, rivals, crowd, weights, rounds, loss):
        one, rule = np.ones(1), DualRule(is_local=True)
        repeats = repeats_for(loss, rounds)
        self.agent = Agents(
            np.array([key]), rivals * one, rounds=rounds, repeats=repeats, weights=weights
        )
        self.ledger = LocalLedger(share * one, crowd * one, rule=rule, horizon=None, max_wait=None)
        self.key, self.weight = key, weight * one

    def begin(self, slot):
        prices = self.ledger.price(np.ones(1, bool))
        state = self.agent.local_state(
            slot, self.weight, prices.multipliers + prices.urgency, self.ledger.max_wait <= 100
        )
        self.rounds = self.agent.negotiate(slot, state)
        self.message = next(self.rounds)

    def receive(self, inbox):
        """Take (sender, numbers) pairs. A rival that was not heard stands by its last message."""
        if not self.message.is_update:
            self.known = {}
        self.known |= dict(inbox)
        heard = np.array([0 * self.message.numbers, *self.known.values()])
        try:
            self.message = self.rounds.send(np.array([heard.sum(axis=0), heard.max(axis=0)]))
        except StopIteration as decided:
            self.transmits = decided.value
            self.ledger.book(1.0 * self.transmits, 1.0 * self.transmits)


@both
@pytest.mark.parametrize(
    ("rounds", "loss", "interference"),
    [(4, 0, "shared-node"), (7, 0.1, "shared-node"), (3, 0, "two-hop"), (12, 0.3, "two-hop")],
)
def test_separate_links_that_pass_messages_give_the_same_schedule(
    policy, rounds, loss, interference
):
    rng, network = np.random.default_rng(rounds), wf.generate_network(links=24, seed=rounds)
    count = network.num_links
    network, shares = (
        network.with_values(weights=rng.uniform(1, 9, count)),
        rng.uniform(0, 0.1, count),
    )
    options = {"local_rounds": rounds, "message_loss": loss, "interference": interference}
    model = load_model(None, "learned-local") if policy == "learned" else None
    together = wf.Scheduler(network, min_share=shares, policy=policy, model=model, **options)

    rivals = [together.interference.neighbours(link) for link in range(count)]
    at_radios = np.bincount(network.ends.ravel())[network.ends]
    crowds = at_radios.max(axis=1) + (list(map(len, rivals)) - at_radios.sum(axis=1) + 2) / 3
    keys = keys_of(together.interference, int(np.random.default_rng(0).integers(2**62))).tolist()
    weights = model and model.weights
    links = [
        Link(
            keys[n], network.weights[n], shares[n], len(rivals[n]), crowds[n], weights, rounds, loss
        )
        for n in range(count)
    ]
    for slot in range(24):
        for link in links:
            link.begin(slot)
        for turn in range(rounds):
            sent = [link.message.numbers.copy() for link in links]
            for link, senders in zip(links, rivals, strict=True):
                when = (slot << 12) + turn
                link.receive(
                    [
                        (n, sent[n])
                        for n in senders
                        if not is_lost_on_air(keys[n], link.key, when, loss)
                    ]
                )
        assert [link.transmits[0] for link in links] == together.step().active.tolist()


@numba.njit
def is_lost_on_air(sender, receiver, when, loss):
    return is_lost(sender, receiver, when, loss)


def path_and_ring(weights):
    pairs = [(n, n + 1) for n in range(60)] + [(f"r{n}", f"r{(n + 1) % 9}") for n in range(9)]
    return wf.Network.from_links(pairs).with_values(weights=weights)


@both
@pytest.mark.parametrize(
    "options", [{}, {"message_loss": 0.1}, {"slack_cost": 5}, {"channels": 2, "max_wait": 6}]
)
@pytest.mark.parametrize("has_queues", [False, True])
def test_a_change_spreads_no_faster_than_the_messages(policy, options, has_queues):
    rounds, rng = 3, np.random.default_rng(0)
    weights, queues = rng.uniform(1, 2, 69), rng.poisson(2, (40, 69))

    def run(is_changed):
        first = np.arange(69) == 0
        network = path_and_ring(np.where(first & is_changed, 1e4, weights))
        shares = np.where(first & is_changed, 0.95, 0.2)
        scheduler = wf.Scheduler(
            network, min_share=shares, policy=policy, local_rounds=rounds, **options
        )
        for waiting in queues + 50 * first * is_changed:
            decision = scheduler.step(queues=waiting if has_queues else None)
            scheduler.feedback(decision.active & ~(first & is_changed))
            yield decision.channel

    differs = np.array(list(run(False))) != np.array(list(run(True)))
    slot, link = np.nonzero(differs)
    assert len(link) and (link <= rounds * (slot + 1)).all() and link.max() < 60


@both
def test_links_that_come_and_go_leave_another_component_alone(policy):
    steady, changing = (
        wf.Scheduler(path_and_ring(np.ones(69)), min_share=0.2, policy=policy, local_rounds=4)
        for _ in range(2)
    )
    for slot in range(60):
        if slot % 20 == 10:
            changing.remove_links([(slot, slot + 1)])
            changing.add_links([(slot - 5, slot + 5)], weights=100)
        on_ring = [
            {link for link in each.step().active_links if "r" in str(link)}
            for each in (steady, changing)
        ]
        assert on_ring[0] == on_ring[1]


@both
@pytest.mark.kernels
def test_traffic_in_another_component_changes_no_decision(policy):
    def on_ring(weight, demand):
        network = path_and_ring(np.where(np.arange(69) < 60, weight, 3.0))
        flows = wf.Flows([("r0", "r4", 0.5), ("r7", "r2", 0.25), (0, 9, demand)], pattern="even")
        result = wf.schedule(network, flows=flows, policy=policy, local_rounds=4, slots=200)
        return result.transmissions.to_dense(69)[:, 60:], result.status

    (first, status), (second, _) = on_ring(2, 0.2), on_ring(40, 9)
    assert np.array_equal(first, second) and status == "met"


@both
@pytest.mark.parametrize("radio", [{}, {"interference": "two-hop", "channels": 2}])
@pytest.mark.parametrize(("rounds", "loss"), [(1, 0), (2, 0.5), (5, 0.9), (23, 0.2)])
@pytest.mark.kernels
def test_no_loss_causes_a_collision(policy, radio, rounds, loss):
    network = wf.generate_network("geometric", links=80, seed=rounds)
    options = {"local_rounds": rounds, "message_loss": loss, "slots": 30}
    assert wf.schedule(network, min_share=0.1, policy=policy, **options, **radio).collisions == 0


@both
@pytest.mark.parametrize(("rounds", "part"), [(4, 0.95), (7, 0.955)])
def test_minimums_and_waits_are_kept_near_the_central_throughput(policy, rounds, part):
    network = wf.generate_network(seed=3)
    result = wf.schedule(network, min_share=0.1, max_wait=20, policy=policy, local_rounds=rounds)
    assert result.status == "met"
    assert result.throughput > part * wf.schedule(network, min_share=0.1).throughput


def test_lost_messages_cost_little():
    network = wf.generate_network(seed=3)
    whole, lossy = (
        wf.schedule(network, min_share=0.1, local_rounds=7, message_loss=p) for p in (0, 0.1)
    )
    assert lossy.status == "met" and lossy.throughput > 0.9 * whole.throughput


@both
def test_every_link_of_a_hub_gets_its_one_slot_and_an_overload_is_shared(policy):
    hub = wf.generate_network("star", links=120).with_values(weights=np.arange(1.0, 121))
    assert wf.schedule(hub, policy=policy, local_rounds=4).status == "met"
    crowded = wf.schedule(
        wf.generate_network("star", links=10), min_share=0.2, policy=policy, local_rounds=4
    )
    assert crowded.reason and crowded.shares.min() >= 0.08


def test_a_message_has_the_stated_size():
    weights, one = load_model(None, "learned-local").weights, np.ones(1)
    agent = Agents(np.array([1]), one, rounds=2, repeats=1, weights=weights)
    rounds = agent.negotiate(0, agent.local_state(0, one, one, one > 0))
    talk = next(rounds).numbers
    assert (talk.size, rounds.send(np.zeros((2, *talk.shape))).numbers.size) == (13, 3)


def test_message_loss_needs_local_mode():
    with pytest.raises(wf.InputError, match="local_rounds"):
        wf.schedule(wf.generate_network("ring", links=5), message_loss=0.1)


def test_links_with_many_rivals_are_served_although_messages_get_lost():
    result = wf.schedule(star(30), min_share=0.02, local_rounds=7, message_loss=0.2)
    assert result.status == "met"
    assert (result.to_dict()["local_rounds"], result.to_dict()["message_loss"]) == (7, 0.2)
