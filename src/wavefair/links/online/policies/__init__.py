"""The built-in link policies, by name."""

from wavefair.core.errors import InputError, check_choice
from wavefair.core.files import FilePath
from wavefair.links.online.policies.base import Policy
from wavefair.links.online.policies.fplinq import FPLinQ
from wavefair.links.online.policies.greedy import Greedy
from wavefair.links.online.policies.learned import Learned
from wavefair.links.online.policies.max_weight import MaxWeight
from wavefair.links.online.policies.persistent import Persistent
from wavefair.links.online.policies.sagnn import Sagnn
from wavefair.models.store import Model

POLICIES = ("learned", "sagnn", "greedy", "max-weight", "fplinq", "p-persistent", "p-persistent-ca")


def make_policy(
    policy: str | Policy, model: Model | FilePath | None = None, local_rounds: int | None = None
) -> Policy:
    """Return the policy of that name. A policy object is returned as it is."""
    name = check_choice("policy", policy, POLICIES) if isinstance(policy, str) else None
    if model is not None and name not in ("learned", "sagnn"):
        raise InputError("Only the policies learned and sagnn take a model; leave it out.")
    if local_rounds is not None and name not in ("learned", "greedy"):
        raise InputError("Only the policies learned and greedy take local rounds; leave them out.")
    if not isinstance(policy, str):
        if not callable(getattr(policy, "decide", None)):
            raise InputError(f"{policy!r} is not a policy: it needs a method decide(slot).")
        return policy
    match name:
        case "learned":
            return Learned(model, local_rounds=local_rounds)
        case "sagnn":
            return Sagnn(model)
        case "greedy":
            return Greedy(local_rounds=local_rounds)
        case "max-weight":
            return MaxWeight()
        case "fplinq":
            return FPLinQ()
        case _:
            return Persistent(avoids_collisions=name == "p-persistent-ca")
