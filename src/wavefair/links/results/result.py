"""What `schedule` and `plan` return."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from wavefair.core.types import Bools, Floats, Ints, Status
from wavefair.links.model.minimums import required_slots
from wavefair.links.model.network import Network, counted
from wavefair.links.model.transmissions import Transmissions
from wavefair.links.radio.interference import Interference
from wavefair.links.results.diagnosis import Bottleneck, Diagnosis, Reason, listed
from wavefair.links.results.score import Score

_SHOWN = 5


class MultiplierHistory(NamedTuple):
    """A bounded sample: ``values[i, j]`` is the multiplier of ``link[j]`` after ``slot[i]``."""

    slot: Ints
    link: Ints
    values: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Scored:
    """A schedule and its figures. Arrays have one entry per link, in the network's order."""

    interference: Interference
    transmissions: Transmissions
    min_share: Floats
    score: Score

    @property
    def network(self) -> Network:
        return self.interference.network

    @property
    def slots(self) -> int:
        return self.transmissions.slots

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
    def longest_wait(self) -> Ints:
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
        return len(self.transmissions) - int(self.successes.sum())

    def _figures(self) -> dict[str, Any]:
        return {
            "links": self.network.num_links,
            "slots": self.slots,
            "interference": self.interference.name,
            "channels": self.interference.channels,
            "mean_active_links": self.mean_active_links,
            "throughput": self.throughput,
            "links_short": self.links_short,
            "collisions": self.collisions,
            "longest_wait": int(self.longest_wait.max()),
        }

    def _describe_short(self, link: int) -> str:
        name = self.network.describe_link(link)
        return f"{name} ({self.successes[link]} of {self.required[link]} slots)"

    def _figure_lines(self) -> list[str]:
        count, channels = self.network.num_links, self.interference.channels
        return [
            f"  network       {counted(count, 'link')}, {self.interference.name} interference, "
            f"{counted(channels, 'channel')}",
            f"  throughput    {self.throughput:.6g} per slot, from {self.mean_active_links:.6g} "
            f"active links ({self.mean_active_links / count:.2%})",
            f"  links short   {self.links_short:,}",
            f"  collisions    {self.collisions:,}",
            f"  longest wait  {counted(int(self.longest_wait.max()), 'slot')}",
        ]


@dataclass(frozen=True, eq=False, repr=False)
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
    decision_time_s
        CPU time per slot.
    """

    policy: str
    seed: int
    granted: Ints
    diagnosis: Diagnosis
    decision_time_s: float
    upper_bound: float | None = None
    multiplier_history: MultiplierHistory | None = None

    @property
    def status(self) -> Status:
        """`met`; `relaxed`, if the minimums are proven infeasible; or else `missed`."""
        return "met" if not self.links_short else "relaxed" if self.reason else "missed"

    @property
    def reason(self) -> Reason | None:
        return self.diagnosis.reason if self.links_short else None

    @property
    def bottlenecks(self) -> tuple[Bottleneck, ...]:
        return self.diagnosis.bottlenecks if self.links_short else ()

    @property
    def granted_shares(self) -> Floats:
        return self.granted / self.slots

    @property
    def gap(self) -> float | None:
        """For a frame: the part of `upper_bound` that it falls short by."""
        if self.upper_bound is None:
            return None
        return max(0.0, 1 - self.throughput / self.upper_bound) if self.upper_bound else 0.0

    def summary(self) -> str:
        """Return the verdict and the main figures, for people."""
        lines = [f"{self.status}: {self._verdict()}"]
        for bottleneck in self.bottlenecks[:_SHOWN]:
            load = f": asked for {bottleneck.load:.1%} of the time" * (bottleneck.kind != "link")
            lines.append(f"  bottleneck    {bottleneck.description}{load}")
        if len(self.bottlenecks) > _SHOWN:
            lines.append("  bottleneck    and more; see the JSON or the report")
        made = "a repeating frame" if self.policy == "plan" else f"policy {self.policy}"
        lines += [
            f"  slots         {self.slots:,}, {made}, seed {self.seed}",
            *self._figure_lines(),
        ]
        if self.upper_bound is not None:
            lines.append(f"  upper bound   {self.upper_bound:.6g} per slot (gap {self.gap:.2%})")
        if self.links_short:
            worst = np.argsort(self.successes - self.required, kind="stable")
            names = [self._describe_short(link) for link in worst[: min(3, self.links_short)]]
            lines.append(f"  shortest      {listed(names, self.links_short)}")
        limit = "".join(f", limited by {each.description}" for each in self.diagnosis.limits[:1])
        lines.append(f"  common share  at most {self.diagnosis.max_common_share:.4g}{limit}")
        return "\n".join(lines)

    def to_dict(self, *, per_link: bool = False) -> dict[str, Any]:
        """Return the figures as JSON values; with `per_link`, a record for each link too."""
        network, diagnosis = self.network, self.diagnosis
        result = {"status": self.status, "reason": self.reason, **self._figures()}
        if self.upper_bound is not None:
            result |= {"upper_bound": self.upper_bound, "gap": self.gap}
        result |= {
            "policy": self.policy,
            "seed": self.seed,
            "suggested_slots": diagnosis.suggested_slots if self.reason else None,
            "max_common_share": diagnosis.max_common_share,
            "limited_by": [each.to_dict(network) for each in diagnosis.limits[:_SHOWN]],
            "bottlenecks": [each.to_dict(network) for each in self.bottlenecks],
        }
        if per_link:
            columns = {
                "required_share": self.required / self.slots,
                "granted_share": self.granted_shares,
                "share": self.shares,
                "longest_wait": self.longest_wait,
            }
            rows = zip(*(column.tolist() for column in columns.values()), strict=True)
            result["per_link"] = [
                {**network.link_record(link), **dict(zip(columns, row, strict=True))}
                for link, row in enumerate(rows)
            ]
        return result

    def _verdict(self) -> str:
        if not self.links_short:
            return "every link gets its minimum."
        if self.reason == "overloaded":
            return "no schedule of any length meets these minimums."
        if self.reason == "too_few_slots":
            longer = self.diagnosis.suggested_slots
            return f"the minimums do not fit in {self.slots:,} slots." + (
                f" Try {longer:,}." if longer else " Lower them: no longer frame was found to fit."
            )
        advice = "Try a longer frame." if self.policy == "plan" else "`plan` may do better."
        return f"some links are short, and there is no proof that they had to be. {advice}"

    def __repr__(self) -> str:
        return (
            f"LinkResult({self.status}, throughput {self.throughput:.6g}, {self.links_short} short)"
        )
