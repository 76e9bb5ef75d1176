"""The peers that allocation is measured against: PyTorch Geometric on the graph of users."""

import time

import numpy as np
import torch
from torch_geometric.nn import LEConv

from wavefair.training.resilient_gnn import ResilientGnnTrainer


def user_edges(serving_ap):
    """Return the self-loops, and an edge between every two users of different APs."""
    is_loop = torch.eye(len(serving_ap), dtype=torch.bool)
    return ((serving_ap[:, None] != serving_ap) | is_loop).nonzero().T.contiguous()


def two_layers(features=1):
    return torch.nn.ModuleList([LEConv(features, 64), LEConv(64, 64)])


def embed(layers, features, edges, edge_weights):
    for layer in layers:
        features = torch.nn.functional.leaky_relu(layer(features, edges, edge_weights))
    return features


def pyg_slot_time_s(channels, repeats):
    """Median CPU time of the two layers alone: the graph, its weights and the heads are free."""
    torch.set_num_threads(1)
    edges, layers = user_edges(torch.tensor(channels.serving_ap)), two_layers()
    features, edge_weights = torch.rand(channels.num_users, 1), torch.rand(edges.shape[1])
    times = []
    with torch.inference_mode():
        for _ in range(repeats + 1):
            started = time.process_time()
            embed(layers, features, edges, edge_weights)
            times.append(time.process_time() - started)
    return float(np.median(times[1:]))


class EdgeListTrainer(ResilientGnnTrainer):
    """Our trainer with its message passing on edge lists, which are built once for each batch."""

    def __init__(self, **options):
        super().__init__(**options)
        self.layers = two_layers(2)
        self.optimizer = torch.optim.Adam([*self.layers.parameters(), self.weights["heads"]], 0.002)

    def graphs(self, traces, membership):
        batch, aps, users = membership.shape
        serving = membership.argmax(-2)
        edges = torch.cat([user_edges(each) + users * n for n, each in enumerate(serving)], dim=1)
        network = edges[0] // users
        place = (network * aps + serving.ravel()[edges[0]]) * users + edges[1] % users
        for snr in traces.log():
            weights = snr.reshape(-1)[place]
            norms = torch.zeros(batch).index_add_(0, network, weights**2).sqrt()
            yield edges, weights / norms[network]

    def embed(self, graph, features):
        return embed(self.layers, features.reshape(-1, 2), *graph).reshape(*features.shape[:2], -1)
