"""From reports that may be late, rare, partial and noisy to each SNR now, with its uncertainty."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from wavefair.cells.knowledge import fading
from wavefair.cells.knowledge.fading import (
    BELIEF_SIZE,
    DEPTH,
    KEPT_REPORTS,
    LONGEST_GAP,
    Reports,
    believed,
    corrected,
    first_belief,
    moved,
    store,
    stored,
    with_level,
)
from wavefair.cells.knowledge.features import apply_moves, describe
from wavefair.core.kernel import lean_kernel
from wavefair.core.lists import reordered
from wavefair.core.types import Bools, Floats, Ints
from wavefair.models.arrays import Weights
from wavefair.models.evaluation import run_gnn
from wavefair.models.learned_reports import FEATURES, forward

Number = TypeVar("Number", bound=np.generic)

_NEVER = -1  # in place of the latest report
_LONGEST_HOLD = 32  # slots for which the same value, given again, is taken as the old report
_MEMORY_SLOTS = 1000  # of a mean: many fades, yet it follows a user that moves
_LONGEST_FIT = 256  # slots between fits, so that a change of speed is still noticed
_UNREPORTED_VARIANCE = 1.6  # that of the log of a Rayleigh power
_EDGES = 8  # for each user; fainter APs matter little
_NO_MASK = np.empty(0, bool)  # in place of None, for a kernel


class Tracker:
    """Arrays run over (subband, AP, user), flattened.

    Parameters
    ----------
    delay, noise_db
        How late and how noisy reports are. None leaves the noise to be found from them.
    predicts
        Whether to filter and predict, rather than hold each latest report.
    weights
        Of a GNN that corrects the predictions.
    """

    _beliefs: Floats
    _absorbed: Floats  # how many reports each belief rests on

    def __init__(
        self, delay: int, noise_db: float | None, *, predicts: bool, weights: Weights | None = None
    ) -> None:
        self.delay = float(delay)
        self.noise_db = noise_db or 0.0
        self._predicts = predicts
        self._finds_noise = noise_db is None and predicts
        self._weights = weights
        self._latest: Floats = np.empty(0, np.float32)
        self._reports: Reports | None = None  # not kept until they can matter
        self._kinds: Ints = np.empty(0, int)  # of each user's fading
        self._kinds_are_stale = True
        self._edges: Ints | None = None
        self._slot = 0
        self._next_fit = 0

    def regroup(self, shape: tuple[int, ...], was_at: Ints) -> None:
        """Go on with other users, who were at these places or are new: -1."""

        def kept(values: NDArray[Number], new: float = 0) -> NDArray[Number]:
            by_user = values.reshape(*values.shape[:-1], shape[0] * shape[1], len(self._kinds))
            return reordered(by_user, was_at, new=new).reshape(*values.shape[:-1], -1)

        self._shape = shape
        self._edges = None
        self._latest = kept(self._latest, _NEVER)
        old = self._reports
        if old is not None:
            self._reports = Reports(
                kept(old.amplitude), kept(old.gap), kept(old.seen), kept(old.age), kept(old.mean)
            )
            self._beliefs = kept(self._beliefs)
            self._absorbed = kept(self._absorbed)
        commonest = int(np.bincount(self._kinds, minlength=1).argmax())
        self._kinds = reordered(self._kinds, was_at, new=commonest)

    def update(self, snr: Floats, reported: Bools | None) -> tuple[Floats, Floats | None]:
        """Take a slot's reports. Return the SNRs, and the variances of their logs unless exact."""
        is_whole = reported is None or bool(reported.all())
        is_rough = self._predicts and (self.delay >= 0.5 or self.noise_db > 0 or not is_whole)
        if self._reports is not None or is_rough or self._finds_noise:
            reports = self._reports or self._start()
            mask = _NO_MASK if reported is None else reported.ravel()
            news = _record(reports, self._latest, snr.ravel(), mask)
            self._slot += 1
            if news and self._slot >= self._next_fit and (is_rough or self._finds_noise):
                self._fit(reports, is_rough)
                is_rough |= self.noise_db > 0
        elif reported is None:
            self._latest = snr.ravel()
        else:
            self._latest = np.where(reported, snr, self._latest.reshape(snr.shape)).ravel()
        if is_whole and not is_rough:
            return snr, None
        estimate = self._latest.reshape(snr.shape).copy()
        variance = np.zeros_like(snr)
        if is_rough:
            self._predict(estimate.ravel(), variance.ravel())
        if estimate.min(initial=0) == _NEVER:
            _fill_unreported(estimate, variance)
        return estimate, variance

    def edges(self) -> tuple[Ints, Floats]:
        """Return, for each subband and user, its loudest pairs and the GNN's features of them."""
        assert self._reports is not None
        if self._edges is None:
            loudness = self._reports.mean.reshape(self._shape)
            aps = np.argsort(-loudness, axis=1, kind="stable")[:, :_EDGES]
            pairs = np.take_along_axis(np.arange(loudness.size).reshape(self._shape), aps, axis=1)
            self._edges = pairs.mT.reshape(-1, aps.shape[1]).copy()
        features = np.empty((*self._edges.shape, FEATURES), np.float32)
        describe(
            self._reports,
            self._beliefs,
            fading.motions(),
            self._edges,
            self._kinds,
            round(self.delay),
            float(self.noise_db),
            features,
        )
        return self._edges, features

    def _start(self) -> Reports:
        pairs = len(self._latest)
        self._reports = Reports(
            amplitude=np.zeros((KEPT_REPORTS, pairs), np.float32),
            gap=np.zeros((KEPT_REPORTS, pairs), np.uint16),
            seen=np.zeros(pairs, np.int64),
            age=np.zeros(pairs, np.int64),
            mean=np.zeros(pairs, np.float32),
        )
        _record(self._reports, self._latest, self._latest.copy(), self._latest > 0)
        self._beliefs = np.zeros((BELIEF_SIZE, pairs))
        self._absorbed = np.zeros(pairs)
        return self._reports

    def _fit(self, reports: Reports, is_rough: bool) -> None:
        pause = self._slot // 2 if is_rough else self._slot
        self._next_fit = self._slot + min(pause + 1, _LONGEST_FIT)
        if self._finds_noise:
            self.noise_db = fading.fit_noise_db(reports, len(self._kinds))
        self._kinds_are_stale = True

    def _predict(self, estimate: Floats, variance: Floats) -> None:
        assert self._reports is not None
        if self._kinds_are_stale and len(self._kinds):
            self._kinds = fading.fit_kinds(self._reports, len(self._kinds), self.noise_db)
            self._kinds_are_stale = False
            self._absorbed[:] = 0
            self._edges = None
        noise = fading.noise_variance(self.noise_db)
        motions = fading.motions()
        _absorb(self._reports, self._beliefs, self._absorbed, self._kinds, motions, noise)
        delay = round(self.delay)
        _extrapolate(self._reports, self._beliefs, self._kinds, motions, delay, estimate, variance)
        if self._weights and len(self._kinds):
            pairs, features = self.edges()
            apply_moves(run_gnn(forward, self._weights, features), pairs, estimate, variance)


@lean_kernel
def _record(reports: Reports, latest: Floats, snr: Floats, reported: Bools) -> int:
    """Keep the new reports, and count them. A pair that is not heard starts afresh."""
    amplitudes, gaps, count, age, mean = reports
    news = 0
    for pair in range(len(snr)):
        value = snr[pair]
        gap = age[pair] + 1
        is_new = reported[pair] if len(reported) else value != latest[pair] or gap >= _LONGEST_HOLD
        age[pair] = 0 if is_new else gap
        if is_new:
            latest[pair] = value
            amplitude = np.sqrt(value)
            seen = count[pair]
            row = np.uint64(seen) % np.uint64(KEPT_REPORTS)
            amplitudes[row, pair] = amplitude
            gaps[row, pair] = min(gap, LONGEST_GAP)
            weight = max(1 / (seen + 1), min(gap / _MEMORY_SLOTS, 1 / 8))
            mean[pair] = (1 - weight) * mean[pair] + weight * amplitude
            count[pair] = seen + 1 if value > 0 else 0
            news += 1
    return news


@lean_kernel
def _absorb(
    reports: Reports, beliefs: Floats, absorbed: Floats, kinds: Ints, motions: Floats, noise: float
) -> None:
    """Bring each belief up to its pair's latest report."""
    for first in range(0, len(absorbed), max(len(kinds), 1)):
        for user in range(len(kinds)):
            pair = first + user
            kind = kinds[user]
            count = reports.seen[pair]
            done = int(absorbed[pair])
            if count == done:
                continue
            goes_on = count == done + 1 and done > 0
            start = done if goes_on else max(count - KEPT_REPORTS, 0)
            unit = 1 / np.float64(reports.mean[pair])
            belief = stored(beliefs, pair)
            belief = with_level(belief, belief.level * unit)
            for index in range(start, count):
                row = index % KEPT_REPORTS
                report = reports.amplitude[row, pair] * unit
                if index == start and not goes_on:
                    belief = first_belief(report, DEPTH[kind], noise)
                else:
                    belief = moved(belief, motions[reports.gap[row, pair], kind])
                    belief, _ = corrected(belief, report, noise)
            # Stored without its unit, the level stays where it is as the mean moves.
            store(beliefs, pair, with_level(belief, belief.level * reports.mean[pair]))
            absorbed[pair] = count


@lean_kernel
def _extrapolate(
    reports: Reports,
    beliefs: Floats,
    kinds: Ints,
    motions: Floats,
    delay: int,
    estimate: Floats,
    variance: Floats,
) -> None:
    for first in range(0, len(estimate), max(len(kinds), 1)):
        for user in range(len(kinds)):
            pair = first + user
            if reports.seen[pair]:
                mean = np.float64(reports.mean[pair])
                _, now = believed(reports, beliefs, motions, pair, kinds[user], delay)
                power = now.level**2 + 0.5 * now.level_variance + 1e-12
                unsure = now.level_variance / (power + now.level_variance)
                estimate[pair] = power * (1 - unsure) * mean * mean
                variance[pair] = 4 * unsure


@lean_kernel
def _fill_unreported(snr: Floats, variance: Floats) -> None:
    """Users report their loudest APs, so those never reported share half the faintest's power."""
    bands, aps, users = snr.shape
    for user in range(users):
        faintest = np.inf
        missing = 0
        for band in range(bands):
            for ap in range(aps):
                value = snr[band, ap, user]
                missing += value < 0
                if value > 0:
                    faintest = min(faintest, value)
        guess = 0.0 if faintest == np.inf else 0.5 * faintest * bands / max(missing, bands)
        for ap in range(aps):
            total = 0.0
            known = 0
            for band in range(bands):
                if snr[band, ap, user] >= 0:
                    total += snr[band, ap, user]
                    known += 1
            for band in range(bands):
                if snr[band, ap, user] < 0:  # its other subbands tell more
                    snr[band, ap, user] = total / known if known else guess
                    variance[band, ap, user] = _UNREPORTED_VARIANCE
