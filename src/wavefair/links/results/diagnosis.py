"""Why minimums cannot be met, where, and what could be met instead. All of it is proven."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property

import numpy as np

from wavefair.core.options import takes
from wavefair.core.tabular import Columns, Tabular
from wavefair.core.types import Floats, Ints
from wavefair.core.verdict import Reason
from wavefair.core.words import as_lines, counted, listed
from wavefair.links.model.minimums import (
    ONCE,
    check_slots,
    required_slots,
    resolve_shares,
)
from wavefair.links.model.network import Network
from wavefair.links.planning.frames import Budget, FrameJob
from wavefair.links.planning.lengths import Lengths
from wavefair.links.proofs.capacity import (
    FULL,
    NODE,
    Groups,
    basic_groups,
    fullest_groups,
    pooled_groups,
)
from wavefair.links.proofs.patterns import REGION_SIZES, Region, region_around
from wavefair.links.proofs.whole_slots import is_quick_to_price, time_needed
from wavefair.links.radio.interference import Interference, interference_of
from wavefair.links.results.options import DiagnoseOptions
from wavefair.links.results.tables import node_table, radio_table
from wavefair.links.solvers.branching import is_small_and_dense

MAX_BOTTLENECKS = 100  # an overloaded network has one at nearly every node
_MAX_REGIONS = 8  # each takes a program of its own
_MAX_TRIED_WORK = 5_000_000  # about links times slots
_WORTH_PROVING = 0.02  # a bound that whole slots cannot move by this much stands as it is
_NAMED = 8  # links or nodes in a description, which keeps it to a line or two
_SHOWN = 5  # bottlenecks in a summary


@dataclass(frozen=True, eq=False, repr=False)
class Bottleneck:
    """Links that are asked for much of their time, or for more than they have.

    Attributes
    ----------
    kind
        `node`, `clique`, `odd set`, `group` (any other proof), `link` (too weak to work) or
        `wire`.
    load
        The time asked for over the time there is. A `link` has none; its load is given as 1.
    """

    kind: str
    nodes: tuple[Hashable, ...]
    links: Ints
    load: float
    description: str

    @property
    def line(self) -> str:
        """Its line in a summary."""
        if self.kind == "link":
            return f"  bottleneck    {self.description}"
        return f"  bottleneck    {self.description}: asked for {self.load:.1%} of the time"

    def __repr__(self) -> str:
        return f"Bottleneck({self.description!r}, load {self.load:.1%})"

    def to_dict(self, network: Network) -> dict[str, object]:
        return {
            "kind": self.kind,
            "nodes": [str(node) for node in self.nodes],
            "links": [network.describe_link(link) for link in self.links],
            "load": self.load,
            "description": self.description,
        }


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Tabular):
    """What limits a network's minimums. Each answer is worked out when first asked for.

    Attributes
    ----------
    shares
        The minimums, raised to what a longest wait calls for.
    slots
        The horizon or frame length, if there is one.
    suspects
        Links that a search left short: where to look for a proof that no clique or odd set gives.
    """

    job: FrameJob
    shares: Floats
    _: KW_ONLY
    slots: int | None = None
    suspects: Ints | None = None

    @property
    def interference(self) -> Interference:
        return self.job.interference

    @property
    def reason(self) -> Reason | None:
        """Why the minimums are infeasible, or None without a proof that they are."""
        return self._verdict[0]

    @property
    def bottlenecks(self) -> tuple[Bottleneck, ...]:
        """The proofs behind `reason`, worst first."""
        return self._verdict[1]

    @cached_property
    def limits(self) -> tuple[Bottleneck, ...]:
        """What fills up first as a share common to all links grows, loaded to just that point."""
        groups, ones = self._common
        shares = ones * self.max_common_share
        if found := self._named(groups, groups.loads(shares), 1 - 1e-6):
            return tuple(found)
        time, links = self._common_time
        if not len(links):
            return ()
        return (self._bottleneck("group", links, time * self.max_common_share),)

    @cached_property
    def busiest(self) -> tuple[Bottleneck, ...]:
        """The places whose time these shares take most of."""
        groups = self._fullest(self._asked)
        loads = groups.loads(self._asked)
        return tuple(self._named(groups, loads, min(loads.max() * (1 - 1e-6), FULL)))

    @cached_property
    def max_common_share(self) -> float:
        """No larger share can be given to all usable links. Under shared nodes, this one can."""
        return 1 / max(float(self._common_time[0]), 1.0)

    @cached_property
    def max_scale(self) -> float:
        """No larger factor on all minimum shares can be met in the long run."""
        if (self._long_run > self._asked).any():
            return 0.0
        fullest = self._fullest(self._asked)
        time = self._least_time(fullest, self._asked)[0]
        return 1 / time if time else np.inf

    @cached_property
    def suggested_slots(self) -> int | None:
        """When the slots are too few: a length at which a frame was found that meets all.

        Past `_MAX_TRIED_WORK` no frame is tried, and this is the first length not ruled out.
        """
        if self.reason != "too_few_slots" or self.slots is None:
            return None
        reserved = self.job.reserved
        links = self.interference.links
        lengths = Lengths(replace(self.job, deadline=np.inf, colouring=Budget()), self.shares)
        length, fits = lengths.promising(self.slots + 1)
        if not fits:
            return None
        if length * (len(links.ends) + len(links.rivals.items) / 10) > _MAX_TRIED_WORK:
            return length
        frame = lengths.shortest()[0] if lengths.is_a_colouring else lengths.covered_frame(length)
        return frame.slots + reserved if frame.meets_minimums else None

    def summary(self) -> str:
        """Say whether the minimums are proven not to fit, and where."""
        if self.reason is None:
            lines = ["no proof that the minimums cannot be met."]
        elif self.reason == "overloaded":
            lines = ["overloaded: no schedule of any length meets these minimums."]
        else:
            lines = [f"{self.reason}: the minimums do not fit in {self.slots:,} slots."]
        lines += [each.line for each in self.bottlenecks[:_SHOWN]]
        if len(self.bottlenecks) > _SHOWN:
            lines.append(f"  bottleneck    and {len(self.bottlenecks) - _SHOWN:,} more")
        lines.append(self.common_share_line())
        return as_lines(lines)

    def common_share_line(self) -> str:
        line = f"  common share  at most {self.max_common_share:.4g}"
        if self.limits:
            line += f", limited by {self.limits[0].description}"
        return line

    def __repr__(self) -> str:
        found = counted(len(self.bottlenecks), "bottleneck")
        return f"Diagnosis({self.reason or 'no proof of overload'}, {found})"

    def _tables(self) -> Mapping[str, Callable[[], Columns]]:
        network = self.interference.network
        tables: dict[str, Callable[[], Columns]] = {"links": self._link_table}
        if network.conflicts is None:
            tables["nodes"] = lambda: node_table(network, self._required_shares)
        if network.radios is not None:
            tables["radios"] = lambda: radio_table(network, self._required_shares)
        return tables

    @property
    def _required_shares(self) -> Floats:
        if self.slots is None:
            return self._long_run
        return required_slots(self.shares, self.slots) / self.slots

    def _link_table(self) -> Columns:
        """Give each link the worst bottleneck that it is in."""
        network = self.interference.network
        description = np.full(network.num_links, None, object)
        load = np.full(network.num_links, np.nan)
        for bottleneck in reversed(self.bottlenecks):
            description[bottleneck.links] = bottleneck.description
            load[bottleneck.links] = bottleneck.load
        return {
            **network.link_table(),
            "required_share": self._required_shares,
            "usable": self.interference.usable,
            "bottleneck": description,
            "bottleneck_load": load,
        }

    @property
    def _is_pooled(self) -> bool:
        """Whether radios were chosen for the user, so that a proof must hold for any choice."""
        return self.interference.network.is_assigned is not None

    def _fullest(self, shares: Floats) -> Groups:
        if self._is_pooled:
            return pooled_groups(self.interference)
        return fullest_groups(
            self.interference, self.job.groups, shares, is_hurried=self.job.is_hurried
        )

    @cached_property
    def _long_run(self) -> Floats:
        return np.where(self.shares == ONCE, 0, self.shares)

    @cached_property
    def _asked(self) -> Floats:
        return self._long_run * self.interference.usable

    @cached_property
    def _verdict(self) -> tuple[Reason | None, tuple[Bottleneck, ...]]:
        dead = np.flatnonzero((self.shares > 0) & ~self.interference.usable)
        found = [self._bottleneck("link", np.array([link]), 1.0) for link in dead[:MAX_BOTTLENECKS]]
        found += self._overloads(self._asked, 1)
        if found:
            return "overloaded", tuple(found)
        if self.slots is not None:
            required = required_slots(self.shares, self.slots)
            found += self._overloads(required, self.slots - self.job.reserved)
        return "too_few_slots" if found else None, tuple(found)

    @cached_property
    def _whole_network(self) -> Region | None:
        """All links as one region, where they are few and cliques may not tell the whole story."""
        is_small = self.interference.network.num_links <= REGION_SIZES[0]
        if self.interference.is_matching or self._is_pooled or not is_small:
            return None
        return region_around(self.interference, 0)

    @cached_property
    def _regions(self) -> list[Region]:
        regions = [] if self._whole_network is None else [self._whole_network]
        if self.suspects is None:
            return regions
        for link in self.suspects[: 4 * _MAX_REGIONS]:
            is_new = all(link not in region.links[: REGION_SIZES[-1]] for region in regions)
            if is_new and len(regions) < _MAX_REGIONS:
                found = region_around(self.interference, int(link))
                if found is not None:
                    regions.append(found)
        return regions

    def _overloads(self, demand: Floats | Ints, time: int) -> list[Bottleneck]:
        groups = self._fullest(demand / time)
        if found := self._named(groups, groups.loads(demand / time), FULL):
            return found
        if self._is_pooled:
            return []
        if self.interference.is_matching:
            # Nodes and odd sets settle the long run (Edmonds), and whole slots too unless a node
            # has none to spare (Goldberg and Seymour).
            is_whole = demand.dtype.kind == "i"
            if not is_whole or self.interference.links.at_node.sums(demand).max() < time:
                return []
        needed, links = self._time_needed(demand, above=time)
        if needed > time * (1 + 1e-6):
            return [self._bottleneck("group", links, needed / time)]
        if not demand.any():
            return []
        for region in self._regions:
            needed, links = region.time_needed(demand)
            if needed > time * (1 + 1e-6):
                return [self._bottleneck("group", links, needed / time)]
        return []

    @cached_property
    def _common(self) -> tuple[Groups, Floats]:
        """A share of 1 for each usable link, and the groups that it fills first."""
        shares = self.interference.usable.astype(np.float64)
        return self._fullest(shares), shares

    @cached_property
    def _common_time(self) -> tuple[float, Ints]:
        return self._least_time(*self._common)

    def _least_time(self, fullest: Groups, shares: Floats) -> tuple[float, Ints]:
        load = float(fullest.loads(shares).max())
        if is_small_and_dense(self.interference) and not is_quick_to_price(self.interference):
            return load, np.empty(0, int)  # every summary asks for this
        needed, links = self._time_needed(shares, above=load * (1 + _WORTH_PROVING))
        return max(load, needed), links

    def _time_needed(self, demand: Floats | Ints, above: float = 0) -> tuple[float, Ints]:
        """Return what the whole network proves beyond its cliques, where it is small."""
        most = demand.max()
        if most and not self._is_pooled and is_small_and_dense(self.interference):
            needed, links = time_needed(self.interference, demand / most, above=above / most)
            return needed * most, links
        if most and self._whole_network is not None:
            return self._whole_network.time_needed(demand.astype(float))
        return 0.0, np.empty(0, int)

    def _named(self, groups: Groups, loads: Floats, above: float) -> list[Bottleneck]:
        found: dict[bytes, Bottleneck] = {}
        worst = np.argsort(-loads, kind="stable")[: 3 * MAX_BOTTLENECKS]
        for group in worst[loads[worst] > above]:
            links = np.sort(groups.members.get(group))
            links = links[self.interference.usable[links]]
            kind = ("node", "clique", "odd set")[groups.kind[group]]
            if groups.kind[group] == NODE and self.interference.network.conflicts is not None:
                kind = "clique"
            found.setdefault(links.tobytes(), self._bottleneck(kind, links, float(loads[group])))
        return list(found.values())[:MAX_BOTTLENECKS]

    def _bottleneck(self, kind: str, links: Ints, load: float) -> Bottleneck:
        network = self.interference.network
        nodes: tuple[Hashable, ...] = ()
        radio = ""
        if network.conflicts is None:
            ends = network.ends if self._is_pooled else network.radio_ends
            _, first, times = np.unique(ends[links], return_index=True, return_counts=True)
            if kind == "node":
                first = first[[times.argmax()]]
            nodes = tuple(network.nodes[node] for node in network.ends[links].ravel()[first])
            if kind == "node" and network.radios is not None and not self._is_pooled:
                radio = str(network.radios[links].ravel()[first[0]])
        names = listed([network.describe_link(link) for link in links[:_NAMED]], len(links))
        if kind in ("node", "clique") and len(links) == 1:  # either of its ends would do
            description = f"link {names}"
        elif kind == "node":
            description = f"node {nodes[0]}, with {counted(len(links), 'link')}"
            if radio:
                description = f"radio {radio} of {description}"
        elif kind == "clique":
            description = f"{len(links)} links that all conflict: {names}"
        elif kind == "odd set":
            description = (
                f"the {len(links)} links among {len(nodes)} nodes, of which only "
                f"{len(nodes) // 2} can be active at once: {listed(nodes[:_NAMED], len(nodes))}"
            )
        elif kind == "group":
            description = f"{len(links)} interlocking links: {names}"
        else:
            description = (
                f"link {names}, which cannot succeed even alone: it is too weak, "
                "or was not heard in one direction"
            )
        return Bottleneck(kind, nodes, links, float(load), description)


@takes(DiagnoseOptions)
def diagnose(network: Network, options: DiagnoseOptions) -> Diagnosis:
    """Look for what limits the minimums, without scheduling.

    Returns
    -------
    Diagnosis
        Its `reason`, `bottlenecks` and `max_common_share` are all proven.

    Examples
    --------
    >>> import wavefair as wf
    >>> star = wf.Network.from_links([("hub", leaf) for leaf in "abcd"])
    >>> found = wf.diagnose(star, min_share=0.3)
    >>> found.reason, found.max_common_share
    ('overloaded', 0.25)
    """
    slots = None if options.slots is None else check_slots(network, options.slots)
    interference = interference_of(network, options)
    shares = resolve_shares(network, options.min_share)
    return Diagnosis(FrameJob(interference, basic_groups(interference)), shares, slots=slots)
