"""The built-in link policies, by name."""

import logging

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.policies import Registry
from wavefair.links.online.policies.fplinq import FPLinQ
from wavefair.links.online.policies.greedy import Greedy
from wavefair.links.online.policies.learned import Learned
from wavefair.links.online.policies.local import Local
from wavefair.links.online.policies.max_weight import MaxWeight
from wavefair.links.online.policies.persistent import Persistent
from wavefair.links.online.policies.queue_baselines import (
    Backpressure,
    LongestQueue,
    SharedBackpressure,
)
from wavefair.links.online.policies.sagnn import Sagnn
from wavefair.models import link_gnn, local_gnn
from wavefair.models.store import Model, load_model, read_model

_log = logging.getLogger("wavefair")


def _greedy(local_rounds: int | None = None, message_loss: float | None = None) -> Greedy | Local:
    if _is_central(local_rounds, message_loss):
        return Greedy()
    return Local(local_rounds or 0, message_loss)


def _learned(
    model: Model | FilePath | None = None,
    local_rounds: int | None = None,
    message_loss: float | None = None,
) -> Learned | Local:
    if _is_central(local_rounds, message_loss):
        return Learned(model)
    given = model if isinstance(model, Model | None) else read_model(model)
    if given is not None and given.kind == link_gnn.KIND:
        _log.warning(
            "Left out the model, which steers the central search. `train learned-local` makes one."
        )
        model = None
    # The shipped GNN does worse than its rule where it hears less.
    if model is None and message_loss:
        return Local(local_rounds or 0, message_loss)
    weights = load_model(model, local_gnn.KIND, local_gnn.shapes).weights
    return Local(local_rounds or 0, message_loss, weights)


def _is_central(local_rounds: int | None, message_loss: float | None) -> bool:
    if local_rounds is None and message_loss is not None:
        raise InputError("`message_loss` is for local mode. Give `local_rounds` too.")
    return local_rounds is None


QUEUE_POLICIES: Registry = {
    each.name: each for each in (Backpressure, SharedBackpressure, LongestQueue)
}
"""Those that are only of use with queues."""

POLICIES: Registry = {
    "learned": _learned,
    "sagnn": Sagnn,
    "greedy": _greedy,
    "max-weight": MaxWeight,
    "fplinq": FPLinQ,
    "p-persistent": Persistent,
    "p-persistent-ca": lambda: Persistent(avoids_collisions=True),
    **QUEUE_POLICIES,
}
