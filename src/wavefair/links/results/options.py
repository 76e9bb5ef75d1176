"""The options of `diagnose`."""

from __future__ import annotations

from dataclasses import dataclass

from wavefair.core.options import SLOTS, option
from wavefair.links.model.options import ShareOptions
from wavefair.links.radio.options import RadioOptions


@dataclass(frozen=True, kw_only=True, eq=False)
class DiagnoseOptions(RadioOptions, ShareOptions):
    slots: int | None = option(
        None, SLOTS, "The horizon or the frame's length. By default, the long run."
    )
