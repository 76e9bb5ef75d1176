"""Where each link or user stands against its minimum, in one form for both problems."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from wavefair.cells.results.result import CellResult
from wavefair.core.errors import InputError
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.results.carried import Carried
from wavefair.links.results.diagnosis import Bottleneck
from wavefair.links.results.result import LinkResult

Result: TypeAlias = LinkResult | CellResult

_FIRST_TO_FILL = 3  # in a regular network, every node ties


@dataclass(frozen=True, eq=False)
class Standings:
    """Arrays have one entry for each link or user.

    Attributes
    ----------
    tightness
        The load of the worst bottleneck that it is part of, or 0.
    busyness
        With traffic, its share of the slots: the busiest are then shown first.
    """

    noun: str
    quantity: str
    name: Callable[[int], str]
    achieved: Floats
    required: Floats
    short: Bools
    tightness: Floats
    busyness: Floats | float = 0.0

    @cached_property
    def worst_first(self) -> Ints:
        """The furthest short, then those at bottlenecks, then those with the least to spare."""
        margin = self.achieved - self.required
        return np.lexsort(
            (margin - 2 * self.busyness, -self.tightness, np.where(self.short, margin, 0))
        )


def carried_of(result: Result) -> Carried:
    if not isinstance(result, LinkResult) or result.carried is None:
        raise InputError("Give the result of schedule or plan with flows.")
    return result.carried


def standings_of(result: Result) -> Standings:
    if isinstance(result, CellResult):
        return Standings(
            noun="user",
            quantity="mean rate [bit/s/Hz]",
            name=result.channels.describe_user,
            achieved=result.rates,
            required=result.required,
            short=result.short,
            tightness=np.isin(result.serving_ap, result.overloaded_aps).astype(float),
        )
    if not isinstance(result, LinkResult):
        raise InputError(f"Give the result of schedule, plan or allocate, not {result!r}.")
    tightness = np.zeros(result.network.num_links)
    for place in tight_places(result):
        tightness[place.links] = np.maximum(tightness[place.links], place.load)
    return Standings(
        noun="link",
        quantity="share of slots",
        name=result.network.describe_link,
        achieved=result.shares,
        required=result.required / result.slots,
        short=result.short,
        tightness=tightness,
        busyness=result.shares if result.carried else 0.0,
    )


def tight_places(result: LinkResult) -> tuple[Bottleneck, ...]:
    """Return the proven bottlenecks or, without any, what would fill up first."""
    return result.bottlenecks or (result.carried or result.diagnosis).limits[:_FIRST_TO_FILL]
