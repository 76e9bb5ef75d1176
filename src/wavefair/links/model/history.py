"""The rounds of a measured trace."""

from collections.abc import Hashable
from typing import NamedTuple

from wavefair.core.types import Floats
from wavefair.core.words import counted

_HOUR_S = 3600


class Deafness(NamedTuple):
    """A node heard nothing in this stretch [s]. `until_s` is None if it lasts to the end."""

    node: Hashable
    from_s: float
    until_s: float | None

    @property
    def description(self) -> str:
        if self.until_s is None:
            return f"{self.node} after {_elapsed(self.from_s)}"
        return f"{self.node} from {_elapsed(self.from_s)} to {_elapsed(self.until_s)}"


class Rounds(NamedTuple):
    """How long each round of a trace lasts [s], and which nodes go deaf in it."""

    duration_s: Floats
    deaf: tuple[Deafness, ...] = ()

    @property
    def parts(self) -> Floats:
        """Each round's part of the whole time."""
        return self.duration_s / self.duration_s.sum()

    def __repr__(self) -> str:
        rounds = counted(len(self.duration_s), "round")
        return f"Rounds({rounds} in {_elapsed(self.duration_s.sum())}, {len(self.deaf):,} deaf)"


def _elapsed(seconds: float) -> str:
    if seconds >= _HOUR_S:
        return f"{seconds / _HOUR_S:.1f} h"
    return f"{seconds / 60:.3g} min"
