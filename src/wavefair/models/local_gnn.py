"""The GNN of local mode: one layer for each round of messages between conflicting links.

A link hears the sum and the largest of each number that its rivals send. Half of those numbers
are scaled by the sender's value and are read against the values nearby, so no unit is shared. The
last message is a bid, to which the rule without a network is added; with zero weights it is that
rule's bid alone.
"""

import numpy as np

from wavefair.core.types import Floats
from wavefair.models.arrays import Array, Weights, by_rows, namespace, relu, sigmoid, single
from wavefair.models.store import Shapes

KIND = "learned-local"
_STAGES = 4  # the last rounds have weights of their own, and the earlier ones share
PAST = 6
"""The features that tell of a link's latest slots."""
_OWN = 5 + PAST  # the features of a link itself
_RULE = 5  # the features that the rule gives each round
LONGEST = 10
"""The most rounds that lead up to one bid."""


def shapes(width: int, numbers: int) -> Shapes:
    return {
        "embed": (_OWN, width),
        "left": (LONGEST, width),
        "speak": (_STAGES, width, 2 * numbers),
        "hear": (_STAGES, width + 4 * numbers + _RULE, 2 * width),
        "update": (_STAGES, 2 * width, width),
        "bid": (width,),
        "rule": (1,),
    }


def initial_weights(rng: np.random.Generator, **settings: int) -> dict[str, Floats]:
    gains = {"bid": 0.0, "update": 0.5, "rule": 0.0}
    weights = {
        name: rng.normal(0, gains.get(name, 1) / np.sqrt(shape[-2:][0]), shape)
        for name, shape in shapes(**settings).items()
    }
    return weights | {"rule": np.ones(1)}


def embed(weights: Weights, own: Array) -> Array:
    """Return (links, width) states from what each link knows by itself."""
    return own @ weights["embed"]


def speak(weights: Weights, state: Array, left: int) -> tuple[Array, Array, Array]:
    """Return the state with `left` rounds to go, and two (links, numbers) from 0 to 1 to send.

    The first are sent as they are, and the second times the link's value.
    """
    state = state + weights["left"][left]
    said = sigmoid(3 * state @ weights["speak"][min(left, _STAGES - 1)])
    return state, said[:, : said.shape[1] // 2], said[:, said.shape[1] // 2 :]


def listen(
    weights: Weights, state: Array, heard: Array, scale: Array, rule: Array, left: int
) -> Array:
    """Update the states from (2, links, 2 * numbers) sums and maxima, at the `scale` of values."""
    xp = namespace(state)
    plain = heard.shape[2] // 2  # numbers that are sent as they are
    stage = min(left, _STAGES - 1)

    def update(state: Array, sums: Array, most: Array, scale: Array, rule: Array) -> Array:
        scaled = [single(each[:, plain:] / scale[:, None]) for each in (sums, most)]
        parts = [single(sums[:, :plain]), single(most[:, :plain]), *scaled]
        inputs = xp.concatenate([state, 1.5 * xp.log(xp.concatenate(parts, 1) + 0.25), rule], 1)
        change = relu(inputs @ weights["hear"][stage]) @ weights["update"][stage]
        return (0.7 * state + change).clip(-8, 8)

    return by_rows(update, state, heard[0], heard[1], scale, rule)


def bid(weights: Weights, state: Array, rule_bid: Array) -> Array:
    return state @ weights["bid"] + weights["rule"] * rule_bid
