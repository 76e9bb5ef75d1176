"""The slides' GNN: LEConv layers over a graph of users, with a power head and a selection head."""

from typing import NamedTuple

import numpy as np

from wavefair.core.types import Floats
from wavefair.models.arrays import Array, Weights, leaky_relu, namespace, sigmoid
from wavefair.models.radio import shannon, split
from wavefair.models.store import Shapes

KIND = "resilient-gnn"
TEMPERATURE = 10.0  # of the selection head, as in the published method
FEATURES = 2  # the most that `node_features` gives


class UserGraph(NamedTuple):
    """The user graph, held as APs by users: an edge's weight depends only on its source's AP.

    Attributes
    ----------
    loop : (..., num_users, 1)
        The weight of each user's self-loop.
    cross : (..., num_aps, num_users)
        The weight of the edges from every user of an AP to a user of another AP.
    degree : (..., num_users, 1)
        The sum of the weights into each user.
    """

    membership: Array
    loop: Array
    cross: Array
    degree: Array


def shapes(depth: int, width: int, features: int = 1) -> Shapes:
    found: dict[str, tuple[int, ...]] = {"heads": (width, 2)}
    for layer in range(depth):
        found[f"layer{layer}"] = (3 * (width if layer else features) + 2, width)
    return found


def initial_weights(rng: np.random.Generator, **settings: int) -> dict[str, Floats]:
    return {
        name: rng.uniform(-1, 1, shape) * np.sqrt(3 / shape[0])
        for name, shape in shapes(**settings).items()
    }


def user_graph(snr: Array, membership: Array) -> UserGraph:
    """Weight each edge by ``ln(snr)``, over the Frobenius norm of all edges; unheard is no edge."""
    xp = namespace(snr)
    loop, cross = split(xp.log(xp.where(snr > 0, snr, 1.0)), membership)
    load = membership.sum(-1)[..., None, :]
    norm = xp.sqrt((loop * loop + load @ (cross * cross)).sum(-1) + 1e-12)[..., None]
    loop = loop / norm
    cross = cross / norm
    return UserGraph(membership, loop.mT, cross, (loop + load @ cross).mT)


def le_conv(layer: Array, graph: UserGraph, features: Array) -> Array:
    """Return ``x_v C + c + sum_u w(u, v) (x_u A + a - x_v B)`` for each user v.

    Parameters
    ----------
    layer : (3 * inputs + 2, outputs)
        The rows of A, B and C, then a and c.
    features : (..., num_users, inputs)
    """
    xp = namespace(features)
    arriving = graph.cross.mT @ (graph.membership @ features) + graph.loop * features
    terms = [arriving, -graph.degree * features, features, graph.degree, xp.ones_like(graph.degree)]
    inputs = features.shape[-1]
    if inputs <= FEATURES:
        return xp.concatenate(terms, axis=-1) @ layer
    # Joining wide terms would cost as much as their products.
    output = xp.concatenate(terms[3:], axis=-1) @ layer[-2:]
    for index, term in enumerate(terms[:3]):
        output += term @ layer[index * inputs : (index + 1) * inputs]
    return output


def embed(weights: Weights, graph: UserGraph, features: Array) -> Array:
    """Return the (..., num_users, width) node embeddings."""
    for layer in range(len(weights) - 1):
        features = leaky_relu(le_conv(weights[f"layer{layer}"], graph, features))
    return features


def at_full_power(snr: Array, membership: Array) -> tuple[Array, Array]:
    """Return each user's SINR, and each AP's (..., num_aps, num_users) part of what disturbs it."""
    direct, cross = split(snr, membership)
    noise = 1 + cross.sum(-2)[..., None, :]
    return (direct / noise)[..., 0, :], cross / noise


def node_features(
    weights: Weights, membership: Array, sinr: Array, parts: Array, ratios: Array
) -> Array:
    """Return as many as the first layer takes, from (..., num_users) proportional-fair ratios.

    The first is the ratio, scaled to a root mean square of 1. The second is what the user's AP
    costs other cells' users, at their ratios: messages only run from an AP to those that it harms.
    """
    xp = namespace(ratios)
    ratios = ratios / xp.sqrt((ratios * ratios).mean(-1) + 1e-30)[..., None]
    price = ratios * sinr / (1 + sinr) / (shannon(sinr) + 1e-9)
    harm = (membership.mT @ (parts @ price[..., None]))[..., 0]
    count = (len(weights["layer0"]) - 2) // 3
    return xp.stack([ratios, xp.log(harm + 0.1) - 1][:count], -1)


def heads(weights: Weights, membership: Array, embeddings: Array) -> tuple[Array, Array]:
    """Return each AP's share of full power, and each user's chance of being served."""
    xp = namespace(embeddings)
    scores = embeddings @ weights["heads"]
    power = sigmoid((membership @ scores[..., :1])[..., 0] / membership.sum(-1))
    logits = xp.where(membership > 0, scores[..., None, :, 1] / TEMPERATURE, -xp.inf)
    odds = xp.exp(logits - xp.amax(logits, -1)[..., None])
    return power, (odds / odds.sum(-1)[..., None]).sum(-2)


def forward(weights: Weights, snr: Array, membership: Array, ratios: Array) -> tuple[Array, Array]:
    """Return (..., num_aps) shares of full power and (..., num_users) chances of being served.

    Parameters
    ----------
    snr, membership : (..., num_aps, num_users)
        As for `radio.split`. Every AP has a user.
    ratios : (..., num_users)
        Proportional-fair ratios.
    """
    features = node_features(weights, membership, *at_full_power(snr, membership), ratios)
    embeddings = embed(weights, user_graph(snr, membership), features)
    return heads(weights, membership, embeddings)
