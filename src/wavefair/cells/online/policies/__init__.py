"""The cell policies, by name."""

from collections.abc import Callable
from functools import partial

from wavefair.cells.lookahead.proposers import NetworkProposer, SearchProposer
from wavefair.cells.model.state import CellPolicy
from wavefair.cells.online.policies.baselines import FpLinQ, FullReuse, ItLinQ, Wmmse
from wavefair.cells.online.policies.look_ahead import LookAhead
from wavefair.cells.online.policies.myopic import MyopicSearch
from wavefair.cells.online.policies.resilient_gnn import ResilientGnn
from wavefair.core.errors import InputError, check_choice
from wavefair.core.files import FilePath
from wavefair.models import learned_cells, resilient_gnn
from wavefair.models.store import Model, load_model

POLICIES: dict[str, Callable[..., CellPolicy]] = {
    "learned": lambda model: LookAhead(NetworkProposer(model)),
    "resilient-gnn": ResilientGnn,
    "search": lambda: LookAhead(SearchProposer()),
    "myopic-search": MyopicSearch,
    "full-reuse": FullReuse,
    "itlinq": ItLinQ,
    "wmmse": Wmmse,
    "fplinq": FpLinQ,
}
_NETWORKS = {"learned": learned_cells, "resilient-gnn": resilient_gnn}


def policy_maker(
    policy: str | CellPolicy, model: Model | FilePath | None
) -> Callable[[], CellPolicy]:
    """Check a choice of policy and model, and return what starts the policy afresh."""
    if isinstance(policy, str) and check_choice("policy", policy, POLICIES) in _NETWORKS:
        network = _NETWORKS[policy]
        return partial(POLICIES[policy], load_model(model, network.KIND, network.shapes))
    if model is not None:
        raise InputError(f"Only {' and '.join(_NETWORKS)} use a model. Choose one, or drop it.")
    if isinstance(policy, str):
        return POLICIES[policy]
    if isinstance(policy, type):
        raise InputError(f"policy is a class. Give an instance of it: {policy.__name__}().")
    if not callable(getattr(policy, "decide", None)):
        raise InputError(f"policy is {policy!r}; give a name, or an object with decide(state).")
    return lambda: policy
