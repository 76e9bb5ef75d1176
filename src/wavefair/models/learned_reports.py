"""The default cell model: a GNN that corrects what a Kalman filter makes of rough reports.

Its edges join each user to the APs that it hears best. An edge sees its own filter and latest
reports, and what the user's other edges see. It moves its gain and that gain's variance, from
which powers, users and rates then follow. With zero weights it changes nothing.
"""

import numpy as np

from wavefair.core.types import Floats
from wavefair.models.arrays import Array, Weights, namespace, relu
from wavefair.models.store import Shapes

KIND = "learned-reports"
FEATURES = 20  # that `cells.knowledge.features.describe` gives each edge

_MOST_MOVE = 3.0  # deviations of the filter, and natural logs of its variance


def shapes(width: int) -> Shapes:
    square = width, width
    return {"edge": (FEATURES, width), "own": square, "user": square, "readout": (width, 2)}


def initial_weights(rng: np.random.Generator, **settings: int) -> dict[str, Floats]:
    """The readout starts at 0, so that training starts from the plain filter."""
    return {
        name: rng.normal(0, 0 if name == "readout" else 1 / np.sqrt(shape[0]), shape)
        for name, shape in shapes(**settings).items()
    }


def forward(weights: Weights, features: Array) -> Array:
    """Return (users, edges, 2) from (users, edges, `FEATURES`).

    The first is the move of the log gain, in deviations; the second that of its log variance.
    """
    users, edges, _ = features.shape
    hidden = relu(features.reshape(-1, FEATURES) @ weights["edge"])
    mean = namespace(features).ones_like(features[:1, None, :, 0]) / edges
    heard = (mean @ hidden.reshape(users, edges, -1))[:, 0] @ weights["user"]
    hidden = relu((hidden @ weights["own"]).reshape(users, edges, -1) + heard[:, None])
    moves = hidden.reshape(users * edges, -1) @ weights["readout"]
    return moves.clip(-_MOST_MOVE, _MOST_MOVE).reshape(users, edges, 2)
