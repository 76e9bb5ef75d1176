"""The one rule that turns what was asked and what was delivered into a status."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from wavefair.core.types import Bools, Floats, Status
from wavefair.core.words import counted

Reason: TypeAlias = Literal["overloaded", "too_few_slots", "stranded", "deadline"]

_ROUNDING = 1e-9  # of sums of floats


class Proof(NamedTuple):
    """Why a requirement cannot hold, and what each link, user or flow is still owed."""

    reason: Reason
    possible: Floats

    def __repr__(self) -> str:
        return f"Proof({self.reason})"


@dataclass(frozen=True, eq=False, kw_only=True)
class Requirement:
    """One thing that is asked of each link, user or flow. Arrays have an entry for each.

    Attributes
    ----------
    name
        What is measured, such as `share` or `wait`.
    subject, fault
        The words of a failure: 3 of 10 "link"s "fell short".
    is_ceiling
        Whether `asked` is the most that is allowed, in place of the least.
    is_undecided
        Where the run holds too few packets to tell. Those entries neither hold nor fail.
    prove
        Looks for a proof that too much was asked. It is called only after a failure, and must
        depend on the network, the request and the decisions alone.
    """

    name: str
    subject: str
    fault: str
    asked: Floats
    delivered: Floats
    is_ceiling: bool = False
    is_undecided: Bools | bool = False
    prove: Callable[[], Proof | None] = lambda: None

    @cached_property
    def is_failing(self) -> Bools:
        return self._misses(self.asked) & np.logical_not(self.is_undecided)

    @property
    def holds(self) -> bool:
        return not (self.is_failing.any() or np.any(self.is_undecided))

    @cached_property
    def proof(self) -> Proof | None:
        return None if self.holds else self.prove()

    @property
    def gave_what_it_could(self) -> bool:
        if self.proof is None:
            return self.holds
        return not (self.is_failing & self._misses(self.proof.possible)).any()

    def describe(self) -> str:
        """Say how many entries fail or, if none does, how many cannot be judged."""
        total = counted(len(self.asked), self.subject)
        if self.is_failing.any():
            return f"{self.is_failing.sum():,} of {total} {self.fault}"
        return f"{np.sum(self.is_undecided):,} of {total} had too few packets to tell"

    def _misses(self, target: Floats) -> Bools:
        if self.is_ceiling:
            return self.delivered > target * (1 + _ROUNDING)
        return self.delivered < target * (1 - _ROUNDING)

    def __repr__(self) -> str:
        return f"Requirement({self.name}: {'holds' if self.holds else self.describe()})"


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """A result's requirements, the weightiest first."""

    requirements: Sequence[Requirement]

    @cached_property
    def failed(self) -> list[Requirement]:
        return [each for each in self.requirements if not each.holds]

    @property
    def status(self) -> Status:
        """`relaxed` takes a proof for each failure, and all that the proofs leave possible."""
        if not self.failed:
            return "met"
        return "relaxed" if all(each.gave_what_it_could for each in self.failed) else "missed"

    @property
    def reason(self) -> Reason | None:
        """Why not all that was asked can hold, if that is proven."""
        return next((each.proof.reason for each in self.failed if each.proof), None)

    def describe(self) -> str:
        """Say what failed, as the opening of a summary. Empty if nothing did."""
        return ", and ".join(each.describe() for each in self.failed)

    def __repr__(self) -> str:
        asked = ", ".join(each.name for each in self.requirements)
        return f"Verdict({self.status}: {self.describe() or asked})"


class Judged(ABC):
    """A result that takes its status from its verdict."""

    @property
    @abstractmethod
    def verdict(self) -> Verdict:
        """What was asked, and what was delivered."""

    @property
    def status(self) -> Status:
        return self.verdict.status

    @property
    def reason(self) -> Reason | None:
        """Why not all that was asked can hold, if that is proven."""
        return self.verdict.reason
