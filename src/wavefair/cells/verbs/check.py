"""Verify an allocation from anywhere: that radios can send it, and what it delivers."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wavefair.cells.model.channels import Channels
from wavefair.cells.model.rates import RateTable
from wavefair.cells.model.reports import Reporting
from wavefair.cells.online.inputs import check_arrivals
from wavefair.cells.online.radios import rate_model_of
from wavefair.cells.online.trace import Decisions, Setting
from wavefair.cells.results.figures import GIVEN
from wavefair.cells.results.result import CellResult
from wavefair.cells.verbs.allocate import check_channels, combined_minimums
from wavefair.cells.verbs.options import CheckAllocationOptions
from wavefair.core.errors import InputError, check_count
from wavefair.core.options import takes
from wavefair.core.recording import MultiplierHistory
from wavefair.core.tabular import Columns, Tabular
from wavefair.core.types import Bools, Floats
from wavefair.core.verdict import Judged, Requirement, Verdict
from wavefair.core.words import as_lines, counted

_ROUNDING = 1e-4  # of numbers that were written with few digits


@dataclass(frozen=True, eq=False)
class AllocationCheck(Judged, Tabular):
    """An allocation, scored as given in `result`, and whether radios can send it."""

    result: CellResult

    @property
    def faults(self) -> tuple[str, ...]:
        """What no radio could send, once for each kind."""
        return tuple(fault.describe(self.result.channels) for fault in self._faults)

    @cached_property
    def verdict(self) -> Verdict:
        """The result's requirements, after the one that radios can send it."""
        counts = self._faults_by_ap
        sendable = Requirement(
            name="radio",
            subject="AP",
            fault="cannot send this",
            asked=np.zeros(len(counts)),
            delivered=counts,
            is_ceiling=True,
        )
        return Verdict([sendable, *self.result.verdict.requirements])

    @property
    def ok(self) -> bool:
        return self.status == "met"

    def summary(self, *, slot_ms: float | None = None) -> str:
        opening, *figures = self.result.summary(slot_ms=slot_ms).split("\n")
        words = f" {self.verdict.describe()}." if self.faults else opening.partition(":")[2]
        return as_lines([f"{'ok' if self.ok else 'failed'}:{words}", *self.faults, *figures])

    def to_dict(self, *, slot_ms: float | None = None) -> dict[str, object]:
        """Return the `--json` object."""
        found = self.result.to_dict(slot_ms=slot_ms)
        return found | {"ok": self.ok, "status": self.status, "faults": list(self.faults)}

    def __repr__(self) -> str:
        return f"AllocationCheck({self.status}, {counted(len(self.faults), 'fault')})"

    def _tables(self) -> Mapping[str, Callable[[], Columns]]:
        tables = self.result._tables()
        faults = self._faults_by_ap.astype(int)
        return {**tables, "nodes": lambda: {**tables["nodes"](), "faults": faults}}

    @cached_property
    def _faults_by_ap(self) -> Floats:
        counts = np.zeros(self.result.channels.num_aps)
        for fault in self._faults:
            counts += fault.is_bad.reshape(-1, len(counts)).sum(axis=0)
        return counts

    @cached_property
    def _faults(self) -> list["_Fault"]:
        possible = _possible_faults(self.result.setting, self.result.decisions)
        return [fault for fault in possible if fault.is_bad.any()]


class _Fault(NamedTuple):
    """`is_bad` is (num_slots, [num_subbands,] num_aps)."""

    what: str
    is_bad: Bools

    def describe(self, channels: Channels) -> str:
        slot, *_, ap = np.unravel_index(self.is_bad.argmax(), self.is_bad.shape)
        times = counted(int(self.is_bad.sum()), "time")
        return f"{self.what}: {times}, first {channels.describe_ap(int(ap))} in slot {slot}."


@takes(CheckAllocationOptions)
def check_allocation(
    channels: Channels, allocation: Decisions | CellResult, options: CheckAllocationOptions
) -> AllocationCheck:
    """Score an allocation on the true gains.

    With a rate table, an allocation that names no rates is given the best that arrives.

    Returns
    -------
    AllocationCheck
        Whether it is `ok`, the run's own `status`, and the `faults` that no radio could send.

    Examples
    --------
    >>> import wavefair as wf
    >>> channels = wf.generate_channels(aps=2, users=4, slots=60)
    >>> result = wf.allocate(channels, min_rate=0.2)
    >>> wf.check_allocation(channels, result, min_rate=0.2).ok
    True
    """
    check_channels(channels)
    given = allocation.decisions if isinstance(allocation, CellResult) else Decisions(*allocation)
    warmup = (given.warmup or 0) if options.warmup is None else options.warmup
    setting = Setting(
        channels=channels,
        min_rate=combined_minimums(channels, options.min_rate),
        max_wait=options.max_wait,
        warmup=check_count("warmup", warmup, least=0, most=channels.num_slots - 1),
        rate_model=rate_model_of(options.rate_table),
        reporting=Reporting(),
        arrivals=check_arrivals(options.arrivals, channels),
        seed=0,
    )
    result = CellResult(
        setting=setting,
        decisions=_checked(given, setting),
        slack_cost=None,
        policy=GIVEN,
        decision_time_s=0.0,
        multiplier_history=MultiplierHistory(np.empty(0, int), np.empty(0, int), np.empty((0, 0))),
    )
    return AllocationCheck(result)


def _checked(given: Decisions, setting: Setting) -> Decisions:
    shape, users = setting.channels.gain.shape[:-1], setting.channels.num_users

    def numbers(name: str, least: float) -> Floats:
        values = np.asarray(getattr(given, name))
        if values.shape != shape:
            raise InputError(
                f"The allocation's {name} has shape {values.shape}, but the channels call for "
                f"{shape}. Give the channels and `slots` that it was made for."
            )
        if values.dtype.kind not in "fiu" or not (np.isfinite(values) & (values >= least)).all():
            raise InputError(f"The allocation's {name} must be finite numbers of at least {least}.")
        return values.astype(float)

    power_w, named = numbers("power_w", 0), numbers("user", -1)
    if (named >= users).any() or (named % 1).any():
        raise InputError(f"The allocation's users must be 0 to {users - 1}, or -1 for none.")
    user = np.where(power_w > 0, named, -1).astype(np.int32)
    if given.sent is None:
        return Decisions(power_w, user, None, setting.warmup)
    if not isinstance(table := setting.rate_model, RateTable):
        raise InputError("The allocation names its rates. Give the `rate_table` that has them.")
    sent, rows = numbers("sent", 0) * (user >= 0), np.append(0, table.rate)
    nearest = rows[np.searchsorted(rows, sent * (1 + _ROUNDING), "right") - 1]
    sent = np.where(nearest >= sent * (1 - _ROUNDING), nearest, sent)
    return Decisions(power_w, user, sent, setting.warmup)


def _possible_faults(setting: Setting, decisions: Decisions) -> Iterator[_Fault]:
    channels, shape = setting.channels, setting.channels.bands.shape[:-1]
    power_w, user = decisions.power_w.reshape(shape), decisions.user.reshape(shape)
    yield _Fault("Over the power limit", power_w.sum(axis=1) > channels.p_max_w * (1 + _ROUNDING))
    order = np.argsort(user, axis=2)
    ranked, is_twice = np.take_along_axis(user, order, 2), np.zeros(shape, bool)
    np.put_along_axis(is_twice, order[..., 1:], (np.diff(ranked) == 0) & (ranked[..., 1:] >= 0), 2)
    yield _Fault("A user is served by two APs at once", is_twice)
    if channels.serving_ap is not None:
        is_other = (user >= 0) & (channels.serving_ap[user] != np.arange(shape[2]))
        yield _Fault("A user is served by an AP that is not its own", is_other)
    if decisions.sent is not None and isinstance(table := setting.rate_model, RateTable):
        yield _Fault(
            "A rate is not in the table", ~np.isin(decisions.sent, np.append(0, table.rate))
        )
