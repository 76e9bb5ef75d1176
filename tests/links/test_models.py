import numpy as np
import pytest
from link_oracles import ring

import wavefair as wf
from wavefair.links.radio.neighbours import NeighbourSum
from wavefair.models import link_gnn, sagnn
from wavefair.models.store import load_model


def soft_decisions(network, multipliers):
    shift = NeighbourSum(wf.build_interference(network), before=0.5, after=0.5)
    return sagnn.forward(load_model(None, "sagnn").weights, shift, multipliers.astype(np.float32))


def advice(network, features):
    weights = load_model(None, "learned-links").weights
    mean = NeighbourSum(wf.build_interference(network), before=1)
    return link_gnn.advise(weights, link_gnn.read(weights, mean, features)).T


@pytest.mark.parametrize("order", [1, 3])
def test_tag_conv_equals_pytorch_geometrics(order):
    torch = pytest.importorskip("torch")
    layer = pytest.importorskip("torch_geometric.nn").TAGConv(5, 7, K=order, bias=False)
    interference = wf.build_interference(wf.generate_network("geometric", links=80))
    features = torch.randn(interference.network.num_links, 5, generator=torch.manual_seed(0))
    edges = torch.tensor(np.array(interference.conflict_graph().tocoo().coords), dtype=torch.long)
    taps = np.stack([linear.weight.detach().numpy().T for linear in layer.lins])
    shift = NeighbourSum(interference, before=0.5, after=0.5)
    expected = layer(features, edges).detach().numpy()
    assert sagnn.tag_conv(taps, shift, features.numpy()) == pytest.approx(expected, abs=1e-5)


def test_numpy_and_pytorch_run_the_same_networks():
    torch = pytest.importorskip("torch")
    network, rng = wf.generate_network(links=80), np.random.default_rng(0)
    interference = wf.build_interference(network)
    conflicts = interference.conflict_graph()
    features = rng.random((network.num_links, link_gnn.FEATURES), dtype=np.float32)

    def tensors(kind):
        return {name: torch.tensor(w) for name, w in load_model(None, kind).weights.items()}

    shift = torch.tensor(NeighbourSum(interference, before=0.5, after=0.5).to_matrix().toarray())
    soft = sagnn.forward(tensors("sagnn"), shift, torch.tensor(features[:, 0]))
    assert soft.numpy() == pytest.approx(soft_decisions(network, features[:, 0]), abs=1e-3)
    weights, mean = tensors("learned-links"), torch.tensor(conflicts.toarray())
    reading = link_gnn.read(
        weights, mean / mean.sum(1, keepdim=True).clip(1), torch.tensor(features)
    )
    expected = advice(network, features).T
    assert link_gnn.advise(weights, reading).numpy() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("model", "shape"), [(soft_decisions, ()), (advice, (link_gnn.FEATURES,))])
def test_renumbering_links_renumbers_the_outputs(model, shape):
    network, rng = wf.generate_network(links=100), np.random.default_rng(0)
    order, inputs = rng.permutation(network.num_links), rng.random((network.num_links, *shape))
    shuffled = wf.Network.from_links([network.link_ids[link][::-1] for link in order])
    assert model(shuffled, inputs[order]) == pytest.approx(model(network, inputs)[order], abs=1e-3)


@pytest.mark.parametrize(("model", "shape"), [(soft_decisions, ()), (advice, (link_gnn.FEATURES,))])
def test_a_link_sees_exactly_three_hops(model, shape):
    moved = np.zeros(40, dtype=bool)
    for inputs in np.random.default_rng(0).random((60, 40, *shape)):  # a sigmoid may saturate
        changed = inputs.copy()
        changed[20] += 1
        moved |= (model(ring(40), inputs) != model(ring(40), changed)).reshape(40, -1).any(axis=1)
    assert np.flatnonzero(moved).tolist() == list(range(17, 24))
