import networkx as nx
import numpy as np
import pytest

import wavefair as wf
from wavefair.links.model.generator import FAMILIES
from wavefair.links.model.minimums import required_slots, resolve_shares


def test_reverse_links_merge_and_self_loops_drop():
    links = [("a", "b"), ("c", "c"), ("b", "a"), ("b", "c")]
    network = wf.Network.from_links(links, weights=[1, 9, 5, 2], min_share=[0.2, 0, np.nan, 0.1])
    assert network.link_ids == (("a", "b"), ("b", "c"))
    assert network.weights.tolist() == [5, 2]
    assert network.min_share.tolist() == [0.2, 0.1]
    assert [note.split(",")[0] for note in network.notes] == [
        "Dropped 1 self-loop.",
        "Merged 1 record for links that are listed twice or in both directions",
    ]
    assert wf.Network.from_links(links, directed=True).num_links == 3


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"weights": [1, np.nan]}, "b - c has weight nan"),
        ({"weights": [-1, 1]}, "a - b has weight -1"),
        ({"weights": [1, 2, 3]}, "one for each of 2 links"),
        ({"min_share": 1.5}, "from 0 to 1"),
    ],
)
def test_bad_values_name_the_link(values, message):
    with pytest.raises(wf.InputError, match=message):
        wf.Network.from_links([("a", "b"), ("b", "c")], **values)


def test_required_slots_match_exact_arithmetic():
    thousandths = np.arange(1001)
    for slots in (1, 7, 100, 200, 999_983):
        exact = -(-thousandths * slots // 1000)
        assert (required_slots(thousandths / 1000, slots) == exact).all()


def test_a_links_own_minimum_wins_over_a_common_one():
    network = wf.Network.from_links([("a", "b"), ("b", "c")], min_share=[0.3, np.nan])
    assert resolve_shares(network, 0.1).tolist() == [0.3, 0.1]
    assert resolve_shares(network, {("c", "b"): 0.2}).tolist() == [0.3, 0.2]
    assert required_slots(resolve_shares(network, None), 1000).tolist() == [300, 1]


@pytest.mark.parametrize("seed", range(3))
def test_paper_networks_follow_the_recipe(seed):
    network = wf.generate_network("paper", seed=seed)
    conflicts = nx.line_graph(nx.Graph(network.link_ids))
    assert 450 <= network.num_links <= 550
    assert 5.5 <= 2 * conflicts.number_of_edges() / network.num_links <= 6.5
    assert nx.is_connected(conflicts)
    distance = np.linalg.norm(network.positions_m[:, None] - network.positions_m, axis=2)
    assert {tuple(p) for p in np.argwhere(np.triu(distance <= 1.2, 1))} == set(
        map(tuple, network.ends)
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_families_are_seeded_and_of_the_size_asked(family):
    network = wf.generate_network(family, links=2000, seed=1)
    assert 1800 <= network.num_links <= 2200
    assert not network.notes
    assert network.link_ids == wf.generate_network(family, links=2000, seed=1).link_ids
    assert wf.generate_network(family, links=1).num_links >= 1
