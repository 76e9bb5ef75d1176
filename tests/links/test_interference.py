import itertools

import numpy as np
import pytest
from hypothesis import given
from link_oracles import Case, seeds, star

import wavefair as wf
from wavefair.links.proofs.capacity import Groups, basic_groups, overloaded_groups
from wavefair.links.radio.cliques import covering_cliques
from wavefair.links.radio.neighbours import NeighbourSum


@given(seeds)
@pytest.mark.kernels
def test_successes_match_the_rules_written_out(seed):
    case, rng = Case(seed, max_links=12), np.random.default_rng(seed)
    interference = wf.build_interference(case.network, **case.radio)
    for _ in range(30):
        channel = rng.integers(-3, case.channels, len(case.links)).clip(-1)
        expected = [case.succeeds(link, channel) for link in range(len(channel))]
        assert interference.successes(channel).tolist() == expected


def test_two_quiet_links_together_drown_a_third():
    links = [("a", "b"), ("c", "d"), ("e", "f")]
    rssi = dict.fromkeys(links, -60) | {("c", "b"): -65, ("e", "b"): -65}
    interference = wf.build_interference(wf.Network.from_links(links, directed=True, rssi_dbm=rssi))
    assert interference.name == "measured"
    assert interference.can_join(1, 0, np.array([0, -1, -1]))
    assert not interference.can_join(2, 0, np.array([0, 0, -1]))
    assert interference.successes(np.zeros(3)).tolist() == [False, True, True]


@given(seeds)
def test_the_neighbour_sum_equals_the_conflict_matrix(seed):
    case = Case(seed, max_links=14)
    interference = wf.build_interference(case.network, **case.radio)
    matrix = interference.conflict_graph()
    features = np.random.default_rng(seed).normal(size=(len(case.links), 3))
    assert NeighbourSum(interference) @ features == pytest.approx(matrix @ features, abs=1e-5)
    assert (interference.degree == matrix.sum(axis=1)).all()


@given(seeds)
def test_no_slot_exceeds_any_groups_capacity(seed):
    case = Case(seed)
    interference = wf.build_interference(case.network, **case.radio)
    cliques = covering_cliques(interference)
    capacity = np.full(len(cliques.sizes), interference.channels)
    groups = basic_groups(interference).plus(Groups(cliques, capacity, capacity))
    shares = np.random.default_rng(seed).uniform(0.5, 1, len(case.links))
    shares /= interference.links.at_node.sums(shares).max()
    groups = groups.plus(overloaded_groups(interference, shares))
    assert all((groups.loads(slot) <= 1).all() for slot in case.slots())


@pytest.mark.parametrize("seed", range(150))
@pytest.mark.kernels
def test_an_overloaded_odd_set_is_found_whenever_there_is_one(seed):
    rng = np.random.default_rng(seed)
    network = wf.Network.from_links(rng.integers(9, size=(rng.integers(8, 20), 2)).tolist())
    interference = wf.build_interference(network)
    shares = rng.uniform(0.2, 1, network.num_links)
    for _ in range(3):  # fill most nodes, so that odd sets often bind
        shares /= interference.links.at_node.sums(shares)[network.ends].max(axis=1)
    exists = any(
        shares[np.isin(network.ends, nodes).all(axis=1)].sum() > size // 2 + 1e-7
        for size in (3, 5, 7, 9)
        for nodes in itertools.combinations(range(network.num_nodes), size)
    )
    assert bool(overloaded_groups(interference, shares).size) == exists


@pytest.mark.parametrize("model", ["shared-node", "two-hop"])
def test_a_hub_is_never_expanded_into_pairs(model):
    result = wf.schedule(star(20_000), slots=30, interference=model)
    assert result.interference.links.rivals.items.size == 0
    assert (result.status, result.reason) == ("relaxed", "too_few_slots")
    assert np.count_nonzero(result.successes) == 30


@pytest.mark.parametrize(
    ("radio", "message"),
    [
        ({"interference": "twohop"}, "Did you mean 'two-hop'"),
        ({"interference": "range"}, "`interference_range_m`"),
        ({"interference": "range", "interference_range_m": 5}, "needs node positions"),
        ({"interference": "measured"}, "needs signal strengths"),
        ({"channels": 0}, "from 1 to 64"),
    ],
)
def test_bad_radio_options_say_what_is_missing(radio, message):
    with pytest.raises(wf.InputError, match=message):
        wf.build_interference(star(3), **radio)
