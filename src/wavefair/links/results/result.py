"""What `schedule` and `plan` return."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wavefair.core.recording import MultiplierHistory
from wavefair.core.tabular import Columns, Tabular
from wavefair.core.types import Bools, Floats, Ints
from wavefair.core.verdict import Judged, Proof, Requirement, Verdict
from wavefair.core.words import as_lines, counted, listed, sentences, timed
from wavefair.links.model.minimums import ONCE, required_slots, with_waits
from wavefair.links.model.network import Network
from wavefair.links.model.transmissions import Transmissions
from wavefair.links.planning.frames import FrameJob
from wavefair.links.radio.interference import Interference
from wavefair.links.results.carried import Carried
from wavefair.links.results.diagnosis import Bottleneck, Diagnosis
from wavefair.links.results.grants import Owed, owed_slots
from wavefair.links.results.score import Score
from wavefair.links.results.tables import node_table, radio_table, records

# So many of each are named, which keeps a summary to one screen.
_SHOWN_BOTTLENECKS = 5
_SHOWN_LINKS = 3
_SHOWN_NODES = 20


@dataclass(frozen=True, eq=False, repr=False)
class Scored(Judged, Tabular):
    """A schedule, its figures and its verdict. Arrays have an entry for each link."""

    job: FrameJob
    transmissions: Transmissions
    score: Score
    _: KW_ONLY
    min_share: Floats
    max_wait: int | None
    carried: Carried | None = None
    """With flows: what became of their packets."""

    @property
    def interference(self) -> Interference:
        return self.job.interference

    @property
    def network(self) -> Network:
        return self.interference.network

    @property
    def slots(self) -> int:
        return self.score.slots

    @cached_property
    def required(self) -> Ints:
        """The minimums, in slots."""
        return required_slots(self.min_share, self.slots)

    @property
    def successes(self) -> Ints:
        return self.score.successes

    @property
    def shares(self) -> Floats:
        return self.successes / self.slots

    @property
    def longest_wait(self) -> Floats:
        """The most slots in a row without a success; in a frame, across its repetitions."""
        return self.score.longest_wait

    @property
    def short(self) -> Bools:
        """Whether a link got less than its minimum, as asked for."""
        return self.successes < self.required

    @property
    def links_short(self) -> int:
        return int(self.short.sum())

    @property
    def late(self) -> Bools:
        """Whether a link with a minimum waited longer than a `max_wait` that was given."""
        limit = np.inf if self.max_wait is None else self.max_wait
        return (self.longest_wait > limit) & (self.min_share > 0)

    @property
    def links_late(self) -> int:
        return int(self.late.sum())

    @property
    def mean_active_links(self) -> float:
        """Successes per slot."""
        return int(self.successes.sum()) / self.slots

    @property
    def throughput(self) -> float:
        """Successes per slot, each at its link's weight or rate."""
        return self.score.throughput

    @property
    def collisions(self) -> int:
        """How many transmissions failed."""
        return self.score.failures

    @cached_property
    def diagnosis(self) -> Diagnosis:
        """What limits the minimums, and the waits that were asked for."""
        horizon = None if self.transmissions.repeats else self.slots
        needed = with_waits(self.min_share, self.max_wait, horizon)
        is_short = self.successes < required_slots(needed, self.slots)
        return Diagnosis(self.job, needed, slots=self.slots, suspects=np.flatnonzero(is_short))

    @cached_property
    def verdict(self) -> Verdict:
        return Verdict(self._requirements())

    @property
    def bottlenecks(self) -> tuple[Bottleneck, ...]:
        if self.carried and self._is_traffic_overloaded:
            return self.carried.limits
        return self.diagnosis.bottlenecks if self.links_short or self.links_late else ()

    @property
    def _is_traffic_overloaded(self) -> bool:
        return bool(self.carried and not self.carried.is_met and self.carried.traffic.is_overloaded)

    def _requirements(self) -> list[Requirement]:
        found = list(self.carried.requirements) if self.carried else []
        found.append(
            Requirement(
                name="share",
                subject="link",
                fault="fell short",
                asked=1.0 * self.required,
                delivered=1.0 * self.successes,
                prove=self._prove_shares,
            )
        )
        if self.max_wait is not None:
            found.append(
                Requirement(
                    name="wait",
                    subject="link",
                    fault="waited too long",
                    asked=np.where(self.min_share > 0, self.max_wait, np.inf),
                    delivered=self.longest_wait,
                    is_ceiling=True,
                    prove=self._prove_waits,
                )
            )
        return found

    def _prove_shares(self) -> Proof | None:
        if (reason := self.diagnosis.reason) is None:
            return None
        return Proof(reason, 1.0 * self._owed.slots)

    def _prove_waits(self) -> Proof | None:
        """A link cannot keep its wait on fewer slots than that takes."""
        if (reason := self.diagnosis.reason) is None:
            return None
        needed = required_slots(self.diagnosis.shares, self.slots)
        is_cut = self._owed.is_contested & (self.successes < needed)
        is_excused = is_cut & (self.successes >= self._owed.slots)
        return Proof(reason, np.where(is_excused, np.inf, self.max_wait or 0))

    @cached_property
    def _owed(self) -> Owed:
        is_frame = self.transmissions.repeats
        return owed_slots(self.diagnosis, self.required, self.successes, is_frame=is_frame)

    def figures(self, slot_ms: float | None = None) -> dict[str, Any]:
        """Return the main figures as JSON values."""
        longest = self.longest_wait.max()
        wait = int(longest) if longest < np.inf else None
        figures: dict[str, object] = {
            "links": self.network.num_links,
            "slots": self.slots,
            "interference": self.interference.name,
            "channels": self.interference.channels,
            "mean_active_links": self.mean_active_links,
            "throughput": self.throughput,
            "links_short": self.links_short,
            "collisions": self.collisions,
            "longest_wait": wait,
            "max_wait": self.max_wait,
            "links_late": self.links_late,
            "links_never_served": int(np.count_nonzero(self.successes == 0)),
        }
        if slot_ms:
            figures["longest_wait_ms"] = wait and wait * slot_ms
        if self.carried:
            figures["traffic"] = self.carried.to_dict(slot_ms)
        return figures

    def _tables(self) -> Mapping[str, Callable[[], Columns]]:
        tables: dict[str, Callable[[], Columns]] = {}
        if self.carried:
            tables["flows"] = self.carried.flow_table
        tables["links"] = lambda: {**self.network.link_table(), **self._link_figures()}
        if self.network.conflicts is None:
            tables["nodes"] = self._node_table
        if self.network.radios is not None:
            tables["radios"] = lambda: radio_table(self.network, self.shares)
        return tables

    def _link_figures(self) -> Columns:
        return {
            "required_share": self.required / self.slots,
            "share": self.shares,
            "required": self.required,
            "successes": self.successes,
            "longest_wait": self.longest_wait,
            "short": self.short,
            "late": self.late,
        }

    def _node_table(self) -> Columns:
        table = node_table(self.network, self.shares)
        return {**table, **self.carried.node_table()} if self.carried else table

    def _describe_short(self, link: int) -> str:
        name = self.network.describe_link(link)
        return f"{name} ({self.successes[link]} of {self.required[link]} slots)"

    def _describe_wait(self, link: int) -> str:
        wait = (
            counted(int(self.longest_wait[link]), "slot")
            if self.successes[link]
            else "never served"
        )
        return f"{self.network.describe_link(link)} ({wait})"

    def _wait_line(self, slot_ms: float | None) -> str:
        never = np.flatnonzero(self.successes == 0)
        if never.size:
            first = [self.network.describe_link(link) for link in never[:_SHOWN_LINKS]]
            names = listed(first, len(never))
            return f"without end; {counted(len(never), 'link')} never served: {names}"
        link = int(self.longest_wait.argmax())
        return f"{timed(self.longest_wait[link], slot_ms)}, on {self.network.describe_link(link)}"

    def _figure_lines(self, slot_ms: float | None) -> list[str]:
        count = self.network.num_links
        channels = self.interference.channels
        lines = [
            f"  network       {counted(count, 'link')}, {self.interference.name} interference, "
            f"{counted(channels, 'channel')}",
            f"  collisions    {self.collisions:,}",
        ]
        if self.carried and not self.min_share.any():
            return lines  # links only serve the flows
        lines += [
            f"  throughput    {self.throughput:.6g} per slot, from {self.mean_active_links:.6g} "
            f"active links ({self.mean_active_links / count:.2%})",
            f"  links short   {self.links_short:,}",
            f"  longest wait  {self._wait_line(slot_ms)}",
        ]
        if self.max_wait is not None:
            lines.append(f"  links late    {self.links_late:,}")
        return lines


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinkResult(Scored):
    """A schedule or frame, with the verdict on its minimums.

    Attributes
    ----------
    policy
        Its name, or "plan" for a frame.
    granted
        The minimums in slots, after any relaxation.
    upper_bound
        For a frame: no frame of this length that gives the granted slots has more throughput.
    least_slots
        For a frame whose length was chosen: no shorter one than this meets the minimums.
    decision_time_s
        CPU time per slot.
    changed_nodes
        After a `start`: the nodes that need new cells.
    """

    policy: str
    seed: int
    granted: Ints
    decision_time_s: float
    upper_bound: float | None = None
    least_slots: int | None = None
    local_rounds: int | None = None
    message_loss: float | None = None
    multiplier_history: MultiplierHistory | None = None
    changed_nodes: tuple[Hashable, ...] | None = None

    @property
    def granted_shares(self) -> Floats:
        return self.granted / self.slots

    @property
    def gap(self) -> float | None:
        """For a frame: the part of `upper_bound` that it falls short by."""
        if self.upper_bound is None:
            return None
        return max(0.0, 1 - self.throughput / self.upper_bound) if self.upper_bound else 0.0

    def summary(self, *, slot_ms: float | None = None) -> str:
        """Return the verdict and the main figures, for people. `slot_ms` adds milliseconds."""
        lines = [f"{self.status}: {self._headline(slot_ms)}"]
        if self.carried:
            lines += self.carried.lines(slot_ms)
        if not self._is_traffic_overloaded:
            lines += self._bottleneck_lines()
        lines.append(f"  slots         {self.slots:,}, {self._describe_maker()}, seed {self.seed}")
        lines += self._figure_lines(slot_ms)
        lines += self._frame_lines()
        lines += self._worst_link_lines()
        if not self.carried:
            lines.append(self.diagnosis.common_share_line())
        return as_lines(lines)

    def _bottleneck_lines(self) -> list[str]:
        lines = [each.line for each in self.bottlenecks[:_SHOWN_BOTTLENECKS]]
        if len(self.bottlenecks) > _SHOWN_BOTTLENECKS:
            lines.append("  bottleneck    and more; see the JSON or the report")
        return lines

    def _describe_maker(self) -> str:
        made = "a repeating frame" if self.policy == "plan" else f"policy {self.policy}"
        if self.local_rounds is not None:
            made += f" in {counted(self.local_rounds, 'local round')}"
            if self.message_loss:
                made += f" with {100 * self.message_loss:g}% of messages lost"
        return made

    def _frame_lines(self) -> list[str]:
        lines = []
        if (changed := self.changed_nodes) is not None:
            line = f"  new cells     for {counted(len(changed), 'node')}"
            if changed:
                line += f": {listed(changed[:_SHOWN_NODES], len(changed))}"
            lines.append(line)
        if self.least_slots == self.slots:
            lines.append("  length        the shortest that meets the minimums, proven")
        elif self.least_slots is not None:
            least = f"at least {self.least_slots:,} are needed"
            if (self.min_share > ONCE).any():  # a length may be passed over for its rounding
                lines.append(f"  length        chosen to suit the shares; {least}")
            else:
                lines.append(f"  length        not proven shortest; {least}")
        if self.upper_bound is not None:
            lines.append(f"  upper bound   {self.upper_bound:.6g} per slot (gap {self.gap:.2%})")
        return lines

    def _worst_link_lines(self) -> list[str]:
        lines = []
        if short := self.links_short:
            worst = np.argsort(self.successes - self.required, kind="stable")
            names = [self._describe_short(link) for link in worst[: min(_SHOWN_LINKS, short)]]
            lines.append(f"  shortest      {listed(names, short)}")
        if late := self.links_late:
            worst = np.argsort(-np.where(self.late, self.longest_wait, 0), kind="stable")
            names = [self._describe_wait(link) for link in worst[: min(_SHOWN_LINKS, late)]]
            lines.append(f"  latest        {listed(names, late)}")
        return lines

    def to_dict(self, *, per_link: bool = False, slot_ms: float | None = None) -> dict[str, Any]:
        """Return the figures as JSON values; with `per_link`, a record for each link too."""
        network = self.network
        diagnosis = self.diagnosis
        result = {"status": self.status, "reason": self.reason, **self.figures(slot_ms)}
        if self.upper_bound is not None:
            result |= {"upper_bound": self.upper_bound, "gap": self.gap}
        if self.least_slots is not None:
            result["least_slots"] = self.least_slots
        if self.local_rounds is not None:
            result |= {"local_rounds": self.local_rounds, "message_loss": self.message_loss or 0.0}
        lacks_slots = self.reason == "too_few_slots"
        limits = self.carried.limits if self.carried else diagnosis.limits
        result |= {
            "policy": self.policy,
            "seed": self.seed,
            "suggested_slots": diagnosis.suggested_slots if lacks_slots else None,
            "max_common_share": diagnosis.max_common_share,
            "limited_by": [each.to_dict(network) for each in limits[:_SHOWN_BOTTLENECKS]],
            "bottlenecks": [each.to_dict(network) for each in self.bottlenecks],
        }
        if self.changed_nodes is not None:
            result["changed_nodes"] = list(map(str, self.changed_nodes))
        if network.is_assigned is not None:
            result["radios"] = records(network.link_columns())
        if per_link:
            figures = self._link_figures()
            keys = ("required_share", "granted_share", "share", "longest_wait")
            columns = {**network.link_columns(), **{key: figures[key] for key in keys}}
            result["per_link"] = records(columns, whole=["longest_wait"])
        return result

    def _link_figures(self) -> Columns:
        figures = dict(super()._link_figures())
        required = figures.pop("required_share")
        return {"required_share": required, "granted_share": self.granted_shares, **figures}

    def _headline(self, slot_ms: float | None) -> str:
        """Say what failed, then why."""
        said = [self.verdict.describe()]
        if self.links_short or self.links_late:
            said.append(self._why_links_fail())
        if self.carried:
            said.append(self.carried.verdict(slot_ms))
        elif self.status == "met":
            in_time = "" if self.max_wait is None else " in time"
            said.append(f"every link gets its minimum{in_time}")
        return sentences(said)

    def _why_links_fail(self) -> str:
        asked = "minimums" if self.max_wait is None else "minimums and waits"
        advice = "Try another frame length." if self.policy == "plan" else "`plan` may do better."
        if self.local_rounds is not None:
            advice = "Try more local rounds."
        if self.diagnosis.reason is None:
            return f"there is no proof that they had to. {advice}"
        of_links = (each for each in self.verdict.failed if each.subject == "link")
        if not all(each.gave_what_it_could for each in of_links):
            return (
                f"the {asked} cannot all be met, and some links got less than they could. {advice}"
            )
        if self.diagnosis.reason == "overloaded":
            return f"no schedule of any length meets these {asked}"
        longer = self.diagnosis.suggested_slots
        remedy = f"Try {longer:,}." if longer else "Lower them: no longer frame was found to fit."
        return f"the {asked} do not fit in {self.slots:,} slots. {remedy}"

    def __repr__(self) -> str:
        if self.carried:
            return f"LinkResult({self.status}, {self.carried.describe_briefly()})"
        throughput = f"throughput {self.throughput:.6g}"
        return f"LinkResult({self.status}, {throughput}, {self.links_short} short)"
