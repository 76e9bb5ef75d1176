"""The built-in link policies, by name."""

from wavefair.core.policies import Registry
from wavefair.links.online.policies.fplinq import FPLinQ
from wavefair.links.online.policies.greedy import Greedy
from wavefair.links.online.policies.learned import Learned
from wavefair.links.online.policies.max_weight import MaxWeight
from wavefair.links.online.policies.persistent import Persistent
from wavefair.links.online.policies.queue_baselines import (
    Backpressure,
    LongestQueue,
    SharedBackpressure,
)
from wavefair.links.online.policies.sagnn import Sagnn

QUEUE_POLICIES: Registry = {
    each.name: each for each in (Backpressure, SharedBackpressure, LongestQueue)
}
"""Those that are only of use with queues."""

POLICIES: Registry = {
    "learned": Learned,
    "sagnn": Sagnn,
    "greedy": Greedy,
    "max-weight": MaxWeight,
    "fplinq": FPLinQ,
    "p-persistent": Persistent,
    "p-persistent-ca": lambda: Persistent(avoids_collisions=True),
    **QUEUE_POLICIES,
}
