"""The peer of `resilient-gnn`: its layers in PyTorch Geometric, on the graph of users."""

import time

import numpy as np
import torch
from torch_geometric.nn import LEConv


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
