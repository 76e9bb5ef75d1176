"""What a controller hears of the true gains: late, now and then, and with errors."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wavefair.cells.model.rates import NEPERS_PER_DB
from wavefair.core.types import Bools, Floats
from wavefair.core.words import counted


@dataclass(frozen=True)
class Reporting:
    """Gains are measured every `period` slots, and known `delay` slots later.

    Attributes
    ----------
    noise_db
        The deviation of each report's own Gaussian error [dB].
    """

    delay: int = 0
    period: int = 1
    noise_db: float = 0.0

    @property
    def is_exact(self) -> bool:
        return self == Reporting()

    def describe(self) -> str:
        parts = []
        if self.delay:
            parts.append(f"{counted(self.delay, 'slot')} late")
        if self.period > 1:
            parts.append(f"every {self.period:,} slots")
        if self.noise_db:
            parts.append(f"with {self.noise_db:g} dB of noise")
        return ", ".join(parts) or "exact"

    def reports(self, gain: Floats, seed: int) -> Iterator[tuple[Floats, Bools | None]]:
        """Yield the `gain` and `reported` of `Allocator.step` for each slot of a trace."""
        rng = np.random.default_rng([seed, 2])
        nothing = np.zeros(gain.shape[1:], bool)
        everything = None if self.is_exact else ~nothing
        for measured in range(-self.delay, len(gain) - self.delay):
            if measured < 0 or measured % self.period:
                yield nothing.astype(gain.dtype), nothing
            elif self.noise_db:
                error = rng.standard_normal(nothing.shape, np.float32)
                yield gain[measured] * np.exp(error * (self.noise_db * NEPERS_PER_DB)), everything
            else:
                yield gain[measured], everything
