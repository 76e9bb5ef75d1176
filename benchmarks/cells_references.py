"""The peers that allocation is measured against: PyTorch Geometric on the graph of users."""

import time

import numpy as np
import torch
from torch_geometric.nn import LEConv

from wavefair.models.resilient_gnn import heads, node_features
from wavefair.training.resilient_gnn import ResilientGnnTrainer


def user_edges(serving_ap):
    """Return the self-loops, and an edge between every two users of different APs."""
    is_loop = torch.eye(len(serving_ap), dtype=torch.bool)
    return ((serving_ap[:, None] != serving_ap) | is_loop).nonzero().T.contiguous()


def two_layers():
    return torch.nn.ModuleList([LEConv(1, 64), LEConv(64, 64)])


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
    """Our trainer, with only its message passing moved to edge lists, built once for each batch."""

    def __init__(self, **options):
        super().__init__(**options)
        self.layers, self.membership = two_layers(), None
        self.optimizer = torch.optim.Adam([*self.layers.parameters(), self.weights["heads"]], 0.01)

    def decide(self, snr, membership, ratios):
        batch, aps, users = snr.shape
        if membership is not self.membership:
            serving = membership.argmax(-2)
            lists = [user_edges(each) + users * index for index, each in enumerate(serving)]
            self.membership, self.edges = membership, torch.cat(lists, dim=1)
            self.network = self.edges[0] // users
            source_ap = serving.ravel()[self.edges[0]]
            self.place = (self.network * aps + source_ap) * users + self.edges[1] % users
        edge_weights = snr.reshape(-1)[self.place].log()
        norms = torch.zeros(batch).index_add_(0, self.network, edge_weights**2).sqrt()
        features = node_features(ratios).reshape(-1, 1)
        found = embed(self.layers, features, self.edges, edge_weights / norms[self.network])
        return heads(self.weights, membership, found.reshape(batch, users, -1))
