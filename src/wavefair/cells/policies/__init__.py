"""The cell policies, by name."""

from collections.abc import Callable

from wavefair.cells.policies.baselines import FpLinQ, FullReuse, ItLinQ, Wmmse
from wavefair.cells.state import CellPolicy, CellState
from wavefair.core.errors import check_choice
from wavefair.core.types import FilePath
from wavefair.models.store import Model

POLICIES: dict[str, Callable[..., CellPolicy]] = {
    "full-reuse": FullReuse,
    "itlinq": ItLinQ,
    "wmmse": Wmmse,
    "fplinq": FpLinQ,
}


def policy_maker(
    policy: str | CellPolicy, model: Model | FilePath | None
) -> Callable[[CellState], CellPolicy]:
    """Check a choice of policy, and return what builds it once the cells are known."""
    if not isinstance(policy, str):
        return lambda state: policy
    kind = POLICIES[check_choice("policy", policy, POLICIES)]
    return lambda state: kind()
