"""The cell policies, by name."""

from wavefair.cells.lookahead.proposers import NetworkProposer, SearchProposer
from wavefair.cells.online.policies.baselines import FpLinQ, FullReuse, ItLinQ, Wmmse
from wavefair.cells.online.policies.look_ahead import LookAhead
from wavefair.cells.online.policies.myopic import MyopicSearch
from wavefair.cells.online.policies.resilient_gnn import ResilientGnn
from wavefair.core.policies import Registry

POLICIES: Registry = {
    "learned": lambda model=None: LookAhead(NetworkProposer(model)),
    "resilient-gnn": ResilientGnn,
    "search": lambda: LookAhead(SearchProposer()),
    "myopic-search": MyopicSearch,
    "full-reuse": FullReuse,
    "itlinq": ItLinQ,
    "wmmse": Wmmse,
    "fplinq": FpLinQ,
}
