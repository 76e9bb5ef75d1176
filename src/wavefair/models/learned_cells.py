"""The model of `resilient-sagnn`: a state-augmented GNN that sets the APs' powers.

Its nodes are APs and users. Users hold no hidden state: each round they recompute their SINR at
the current powers, and send what power is worth and what interference costs to the APs. The
multipliers enter only as the users' weights, and only through ratios, so one model serves any
minimum, slack cost and size.
"""

import math
from typing import NamedTuple

import numpy as np

from wavefair.core.types import Floats
from wavefair.models.arrays import Array, Weights, namespace, relu, sigmoid
from wavefair.models.radio import shannon, split
from wavefair.models.store import Shapes

KIND = "learned-cells"

_FEATURES = 7  # that `_reports` gives each AP
_TINY = 1e-20  # keeps divisors above 0, within the range of 32 bits
_NATS = math.log(2)  # in a bit


class UsersByAp(NamedTuple):
    """Which AP serves which user, in the forms that each array type reduces fastest.

    Attributes
    ----------
    membership : (..., num_aps, num_users)
    index
        For NumPy, each AP's first user, users being sorted by AP. For PyTorch, each user's AP,
        of shape (batch, 1, num_users).
    """

    membership: Array
    index: Array

    def largest(self, values: Array) -> Array:
        """Reduce (..., num_users) values of at least 0 to each AP's largest."""
        if isinstance(values, np.ndarray):
            return np.maximum.reduceat(values, self.index, axis=-1)
        found = values.new_zeros((*values.shape[:-1], self.membership.shape[-2]))
        return found.scatter_reduce(-1, self.index.expand(values.shape), values, "amax")


def shapes(rounds: int, width: int, proposals: int = 1) -> Shapes:
    """Return each weight's shape. Only stored models have several `proposals`, or starts."""
    found: dict[str, tuple[int, ...]] = {
        "start_logit": (proposals, 1),
        "start_state": (width * proposals, 1),
    }
    for step in range(rounds):
        found[f"mix{step}"] = (width, width + 2 * (width // 3) + _FEATURES + 1)
        found[f"update{step}"] = (width, width)
        found[f"readout{step}"] = (2, width)
    return found


def first_start(weights: Weights) -> Weights:
    """Keep a stored model's first start. Its starts share all layers, and never interact."""
    starts = len(weights["start_logit"])
    if starts == 1:
        return weights
    return {
        **weights,
        "start_logit": weights["start_logit"][:1],
        "start_state": weights["start_state"][::starts],
    }


def initial_weights(rng: np.random.Generator, **settings: int) -> dict[str, Floats]:
    def draw(name: str, shape: tuple[int, ...]) -> Floats:
        gain = 0.2 if name.startswith("readout") else 1.0
        return rng.normal(0, 1 if name.startswith("start") else gain / np.sqrt(shape[-1]), shape)

    return {name: draw(name, shape) for name, shape in shapes(**settings).items()}


def forward(weights: Weights, snr: Array, by_ap: UsersByAp, user_weights: Array) -> Array:
    """Return (batch, 1, num_aps) shares of full power, for a high weighted sum of rates.

    Parameters
    ----------
    snr : (batch, num_aps, num_users)
    user_weights : (batch or 1, 1, num_users)
    """
    xp = namespace(snr)
    direct, cross = split(snr, by_ap.membership)
    user_weights = user_weights / xp.amax(user_weights, -1)[..., None]
    suffered, caused, scale = _neighbourhoods(direct, cross, by_ap, user_weights)

    # Features are stacked as (batch, features, num_aps), so that a message along the edges and a
    # layer across the features are each one matrix product.
    ones = xp.ones_like(scale)
    logit = ones * weights["start_logit"]
    state = ones * weights["start_state"]
    sent = len(weights["update0"]) // 3  # features that go along each direction of the edges
    for step in range(sum(name.startswith("mix") for name in weights)):
        messages = [state[:, :sent] @ suffered, state[:, sent : 2 * sent] @ caused]
        reports = _reports(sigmoid(logit), direct, cross, by_ap, user_weights, scale)
        inputs = xp.concatenate([state, *messages, *reports, ones], axis=1)
        hidden = relu(weights[f"mix{step}"] @ inputs)
        state = state + weights[f"update{step}"] @ hidden
        moves = weights[f"readout{step}"] @ hidden
        logit = logit * (1 + xp.tanh(moves[:, 1:])) + 3 * moves[:, :1]
    power = sigmoid(logit) + 1e-12
    return power / xp.amax(power, -1)[..., None]  # scaling all powers up never hurts


def _neighbourhoods(
    direct: Array, cross: Array, by_ap: UsersByAp, user_weights: Array
) -> tuple[Array, Array, Array]:
    """Return the AP-to-AP edges in both directions, and the typical value around each AP."""
    worth = user_weights * shannon(direct / (1 + 0.1 * cross.sum(-2)[:, None])) + _TINY
    to_aps = by_ap.membership.mT
    # coupling[a, b]: how near AP a comes to drowning the users that matter to AP b
    coupling = (cross / (cross + (0.3 * direct + 1)) * worth) @ to_aps / (worth @ to_aps)
    suffered = coupling / (coupling.sum(-2)[:, None] + 0.3)
    caused = coupling.mT / (coupling.sum(-1)[:, None] + 0.3)
    value = by_ap.largest(worth)
    return suffered, caused, (value + value @ (suffered + caused)) / 3


def _reports(
    power: Array, direct: Array, cross: Array, by_ap: UsersByAp, user_weights: Array, scale: Array
) -> list[Array]:
    """Return what the users tell each AP at these powers: `_FEATURES` features in all."""
    xp = namespace(power)
    interference = 1 + power @ cross
    power = power + 1e-9
    at_full = direct / interference
    sinr = at_full * (power @ by_ap.membership)
    worth = user_weights * shannon(sinr) * _NATS
    value = by_ap.largest(worth)
    chosen = worth / (value @ by_ap.membership + _TINY) + 1e-2
    for _ in range(3):  # near 1 for each AP's best user, and near 0 for the rest
        chosen = chosen * chosen
    price = chosen * user_weights * sinr / (1 + sinr)
    benefit = price @ by_ap.membership.mT
    harm_at_full = (price / interference) @ cross.mT
    harm = harm_at_full * power
    potential = by_ap.largest(user_weights * shannon(at_full)) * _NATS
    amounts = xp.concatenate([value, potential, benefit, harm, harm_at_full, power * scale], axis=1)
    return [0.4 * xp.log(amounts / scale + 1e-3), (benefit - harm) / (benefit + harm + _TINY)]
