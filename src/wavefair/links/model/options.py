"""The options of minimums, and of generated networks."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING

from wavefair.core.errors import InputError
from wavefair.core.limits import MAX_LINKS
from wavefair.core.options import WAIT, Kind, Options, Seeded, option, whole

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from numpy.typing import ArrayLike


def check_share(name: str, share: object) -> None:
    """Refuse a single share outside 0 to 1. Those for each link are checked with the network."""
    if isinstance(share, Real) and not 0 <= float(share) <= 1:
        raise InputError(f"{name} is {share:g}; give a share from 0 to 1, such as 0.05 for 5%.")


@dataclass(frozen=True, kw_only=True, eq=False)
class ShareOptions(Options):
    min_share: ArrayLike | Mapping[Any, float] | None = option(
        None,
        Kind(float, "X", check_share),
        "The share of slots in which each link must succeed; 0 is pure throughput. "
        "By default at least one slot, or none with traffic.",
        job="Minimums",
        in_python="One number is for the links without their own. It may also be one for each "
        "link, or a mapping by link id.",
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class MinimumOptions(ShareOptions):
    max_wait: int | None = option(
        None,
        WAIT,
        "The most slots in a row that a link with a minimum goes without a success. "
        "By default the aim is 2 / share, which does not count for the status.",
        job="Minimums",
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class GenerateNetworkOptions(Seeded):
    links: int = option(500, whole(most=MAX_LINKS), "About how many.", job="Generated links")
