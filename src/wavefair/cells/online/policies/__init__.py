"""The cell policies, by name."""

from wavefair.cells.online.policies.baselines import FpLinQ, FullReuse, ItLinQ, Wmmse
from wavefair.cells.online.policies.look_ahead import LookAhead, learned
from wavefair.cells.online.policies.myopic import MyopicSearch
from wavefair.cells.online.policies.resilient_gnn import ResilientGnn
from wavefair.cells.online.policies.resilient_sagnn import ResilientSagnn
from wavefair.core.policies import Registry

POLICIES: Registry = {
    "learned": learned,
    "resilient-sagnn": ResilientSagnn,
    "resilient-gnn": ResilientGnn,
    "search": lambda: LookAhead(),  # which takes no model
    "myopic-search": MyopicSearch,
    "full-reuse": FullReuse,
    "itlinq": ItLinQ,
    "wmmse": Wmmse,
    "fplinq": FpLinQ,
}
