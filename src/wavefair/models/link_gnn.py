"""The GNN of the default link policy.

It reads each link's state, multiplier included, and forecasts the link's share and multiplier in
the optimal schedule. A linear head turns what it found into advice for the search.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from wavefair.core.types import Floats
from wavefair.models.arrays import Array, Weights, by_rows, leaky_relu, namespace, sigmoid
from wavefair.models.store import Shapes

KIND = "learned-links"
FEATURES = 12  # that the policy gives each link


class Reading(NamedTuple):
    share: Array
    """(num_links,) forecast of the optimal share."""
    multiplier: Array
    """(num_links,) forecast of the optimal multiplier."""
    evidence: Array
    """(num_links, ...) what the head sees."""


def shapes(depth: int, width: int, summary: int) -> Shapes:
    """Return each weight's shape; `depth` is the number of message rounds."""
    found: dict[str, tuple[int, ...]] = {"embed": (FEATURES, width), "embed_bias": (width,)}
    for layer in range(depth):
        found |= {f"{name}{layer}": (width, width) for name in ("own", "heard")}
        found[f"bias{layer}"] = (width,)
    found |= {"summarise": (width, summary), "forecast": (summary, 2), "forecast_bias": (2,)}
    return found | {"search": (FEATURES + summary + 3, 3)}


def initial_weights(rng: np.random.Generator, **settings: int) -> dict[str, Floats]:
    """The biases start at 0, and the head starts out leaning on the forecasts."""
    weights: dict[str, Floats] = {}
    for name, shape in shapes(**settings).items():
        weights[name] = rng.normal(0, (0.7 / shape[0]) ** 0.5, shape)
        if len(shape) == 1 or name == "search":
            weights[name][:] = 0
    # The last three rows of the head weigh the share, the multiplier and a constant.
    weights["search"][-3:] = np.array([[0, 1, 0.7], [1, 0, -1], [-0.5, -0.3, 0]])
    return weights


def read(weights: Weights, neighbour_mean: Array, features: Array) -> Reading:
    """Pass messages over the conflict graph, from (num_links, FEATURES) features."""
    xp = namespace(features)

    def update(layer: int, hidden: Array, mean: Array) -> Array:
        heard = mean @ weights[f"heard{layer}"]
        heard += hidden @ weights[f"own{layer}"]
        heard += weights[f"bias{layer}"]
        return hidden + leaky_relu(heard)

    def conclude(features: Array, hidden: Array) -> Array:
        summary = xp.tanh(hidden @ weights["summarise"])
        forecast = sigmoid(summary @ weights["forecast"] + weights["forecast_bias"])
        return xp.concatenate([features, summary, forecast, xp.ones_like(features[:, :1])], 1)

    hidden = by_rows(lambda rows: rows @ weights["embed"] + weights["embed_bias"], features)
    for layer in range(sum(name.startswith("own") for name in weights)):
        hidden = by_rows(partial(update, layer), hidden, neighbour_mean @ hidden)
    evidence = by_rows(conclude, features, hidden)
    return Reading(evidence[:, -3], 2 * evidence[:, -2], evidence)


def advise(weights: Weights, reading: Reading) -> Array:
    """Return (3, num_links) advice between -1 and 1. The first row scales the multiplier."""
    # Not tanh: training by random trials would drift to where it is flat, to be rid of the noise.
    return (weights["search"].T @ reading.evidence.T).clip(-1, 1)
