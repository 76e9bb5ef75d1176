"""The link paper's state-augmented GNN: TAGConv layers over the conflict graph."""

import numpy as np

from wavefair.core.types import Floats
from wavefair.models.arrays import Array, Weights, leaky_relu, namespace, sigmoid
from wavefair.models.store import Shapes

KIND = "sagnn"


def shapes(depth: int, width: int, order: int) -> Shapes:
    """Return each weight's shape; `order` is the number of hops in a layer."""
    found: dict[str, tuple[int, ...]] = {"readout": (width,), "readout_bias": (1,)}
    for layer in range(depth):
        found[f"taps{layer}"] = (order + 1, width if layer else 1, width)
        found |= {f"{name}{layer}": (width,) for name in ("scale", "shift", "mean", "variance")}
    return found


def initial_weights(rng: np.random.Generator, **settings: int) -> dict[str, Floats]:
    def draw(name: str, shape: tuple[int, ...]) -> Floats:
        if name.startswith("taps") or name == "readout":
            inputs = shape[0] if name == "readout" else shape[1]
            return rng.uniform(-1, 1, shape) / np.sqrt(inputs)
        return np.full(shape, float(name.startswith(("scale", "variance"))))

    return {name: draw(name, shape) for name, shape in shapes(**settings).items()}


def tag_conv(taps: Array, shift: Array, features: Array) -> Array:
    """Return ``sum_k shift^k features taps[k]``: equation (11) of the link paper.

    Parameters
    ----------
    taps : (order + 1, inputs, outputs)
    shift : (num_links, num_links), sparse
    features : (num_links, inputs)
    """
    output = features @ taps[0]
    for tap in taps[1:]:
        features = shift @ features
        output = output + features @ tap
    return output


def forward(
    weights: Weights, shift: Array, multipliers: Array, *, batch: dict[str, Array] | None = None
) -> Array:
    """Return each link's soft decision in (0, 1), from its (num_links,) multipliers.

    Parameters
    ----------
    batch
        In training: batch norm then uses this input's statistics, and records them here.
    """
    features = multipliers[:, None]
    for layer in range(sum(name.startswith("taps") for name in weights)):
        # Batch norm removes any bias, so the convolution has none.
        features = tag_conv(weights[f"taps{layer}"], shift, features)
        if batch is None:
            centred = features - weights[f"mean{layer}"]
            variance = weights[f"variance{layer}"]
        else:
            mean = features.mean(0)
            centred = features - mean
            variance = (centred * centred).mean(0)
            batch[f"mean{layer}"] = mean
            batch[f"variance{layer}"] = variance
        scale = weights[f"scale{layer}"] / namespace(features).sqrt(variance + 1e-5)
        features = leaky_relu(centred * scale + weights[f"shift{layer}"])
    return sigmoid(features @ weights["readout"] + weights["readout_bias"])


def soft_successes(conflicts: Array, decisions: Array) -> Array:
    """Return ``s * [1 - A s]+``: equation (1), which also holds for soft decisions."""
    return decisions * (1 - conflicts @ decisions).clip(min=0)
