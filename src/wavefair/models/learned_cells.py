"""The model of `resilient-sagnn`: a state-augmented GNN that proposes several power vectors.

Its nodes are APs and users. Users hold no hidden state: each round they recompute their SINR at
the current powers, and send what power is worth and what interference costs to the APs. The
multipliers enter only as the users' weights, and only through ratios, so one model serves any
minimum, slack cost and size.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wavefair.models.arrays import Array, Weights, namespace, relu, sigmoid
from wavefair.models.radio import shannon, split
from wavefair.models.store import Shapes

KIND = "learned-cells"

_FEATURES = 7
_TINY = 1e-20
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


def shapes(rounds: int, width: int, proposals: int) -> Shapes:
    found: dict[str, tuple[int, ...]] = {
        "start_logit": (proposals, 1),
        "start_state": (width * proposals, 1),
    }
    for step in range(rounds):
        found[f"mix{step}"] = (width, width + 2 * (width // 3) + _FEATURES + 1)
        found[f"update{step}"] = (width, width)
        found[f"readout{step}"] = (2, width)
    return found


def initial_weights(rng: np.random.Generator, **settings: Any) -> dict[str, NDArray[Any]]:
    def draw(name: str, shape: tuple[int, ...]) -> NDArray[Any]:
        gain = 0.2 if name.startswith("readout") else 1.0
        return rng.normal(0, 1 if name.startswith("start") else gain / np.sqrt(shape[-1]), shape)

    return {name: draw(name, shape) for name, shape in shapes(**settings).items()}


def forward(weights: Weights, snr: Array, by_ap: UsersByAp, user_weights: Array) -> Array:
    """Return (batch, proposals, num_aps) shares of full power, for a high weighted sum of rates.

    Parameters
    ----------
    snr : (batch, num_aps, num_users)
    user_weights : (batch or 1, 1, num_users)
    """
    xp = namespace(snr)
    direct, cross = split(snr, by_ap.membership)
    batch, aps, _ = snr.shape
    proposals, width = len(weights["start_logit"]), len(weights["update0"])
    user_weights = user_weights / xp.amax(user_weights, -1)[..., None]
    suffered, caused, scale = _neighbourhoods(direct, cross, by_ap, user_weights)

    # Features are stacked as (batch, features * proposals, num_aps), so that a message along the
    # edges and a layer across the features are each one matrix product.
    ones = xp.ones_like(scale)
    logit, state = ones * weights["start_logit"], ones * weights["start_state"]
    bias, sent = xp.ones_like(logit), width // 3 * proposals
    for step in range((len(weights) - 2) // 3):
        messages = [state[:, :sent] @ suffered, state[:, sent : 2 * sent] @ caused]
        reports = _reports(sigmoid(logit), direct, cross, by_ap, user_weights, scale)
        inputs = xp.concatenate([state, *messages, *reports, bias], axis=1)
        hidden = relu(weights[f"mix{step}"] @ inputs.reshape(batch, -1, proposals * aps))
        state = state + (weights[f"update{step}"] @ hidden).reshape(state.shape)
        moves = (weights[f"readout{step}"] @ hidden).reshape(batch, 2, proposals, aps)
        logit = logit * (1 + xp.tanh(moves[:, 1])) + 3 * moves[:, 0]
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
