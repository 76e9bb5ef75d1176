"""A Kalman filter for a fading gain, and the fit of its few parameters to the reports.

A gain's amplitude swings around its mean as a damped oscillator that noise drives. A kind of
fading is a speed and a depth. Reports err by a factor, so their noise grows with the amplitude.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from wavefair.cells.model.rates import NEPERS_PER_DB
from wavefair.core.kernel import inlined, kernel
from wavefair.core.types import Floats, Ints

KEPT_REPORTS = 32  # of each pair, for fits and for the GNN; a power of 2 makes the ring cheap
LONGEST_GAP = 1023  # slots; by then even the slowest fading has all but forgotten a report

_DAMPING = 0.5  # below 1 the amplitude rings, as the autocorrelation of fading does
_SPEEDS = np.geomspace(0.004, 2, 15)  # radians a slot: from nearly still to nearly independent
_DEPTHS = (0.27, 0.06, 0.012)  # the amplitude's variance over its squared mean; Rayleigh is first
STILL = 0
"""The kind that does not fade. `SPEED` and `DEPTH` have an entry for each kind."""
SPEED = np.append(_SPEEDS[0], np.tile(_SPEEDS, len(_DEPTHS)))
DEPTH = np.append(0, np.repeat(_DEPTHS, len(_SPEEDS)))

_NOISES_DB = (0, 0.3, 0.5, 0.7, 1, 1.4, 2, 3, 4)  # anything rougher cannot be told from fast fading
_PAIRS_PER_USER = 8  # its loudest, which bounds the cost of a fit
_USERS_FOR_NOISE = 12  # all reports share one noise, so a sample finds it
_EVIDENCE_OF_NOISE = 0.05  # log likelihood for each report; exact gains lose more by a mistake
_LIKE_NOISE = (SPEED > 0.3) & (_DEPTHS[0] > DEPTH)  # fast, shallow fading is the rarer of the two
_EXACT = 1e-7  # the variance of an exact report, since the filter divides by it


class Reports(NamedTuple):
    """The latest reports of each pair, in rings: report n is row ``n % KEPT_REPORTS``.

    Attributes
    ----------
    amplitude, gap : (KEPT_REPORTS, num_pairs)
        The root of the SNR, and the slots since the report before.
    seen, age, mean : (num_pairs,)
        Reports since the pair was first heard, slots since the last, and their mean amplitude.
    """

    amplitude: Floats
    gap: Ints
    seen: Ints
    age: Ints
    mean: Floats


class Belief(NamedTuple):
    """An amplitude and its slope, with their covariance, all in units of the mean amplitude."""

    level: float
    slope: float
    level_variance: float
    covariance: float
    slope_variance: float


BELIEF_SIZE = len(Belief._fields)


@cache
def motions() -> Floats:
    """Return (gaps, kinds, 7): a `Belief`'s transition matrix and its added covariance."""
    angle = np.arange(LONGEST_GAP + 1)[:, None] * SPEED
    ringing = np.sqrt(1 - _DAMPING**2)
    fade = np.exp(-_DAMPING * angle)
    even = fade * np.cos(ringing * angle)
    odd = fade * np.sin(ringing * angle) / ringing
    # The transition matrix is [[a, b], [c, d]].
    a = even + _DAMPING * odd
    b = odd
    c = -odd
    d = even - _DAMPING * odd
    added = DEPTH * np.array([1 - a * a - b * b, -a * c - b * d, 1 - c * c - d * d])
    return np.stack([a, b, c, d, *added], axis=-1)


def noise_variance(noise_db: float) -> float:
    """Return the variance of a report's amplitude, over its square."""
    return (noise_db * NEPERS_PER_DB / 2) ** 2 + _EXACT


@inlined
def first_belief(report: float, depth: float, noise: float) -> Belief:
    error = noise * report * report
    trust = (depth + _EXACT) / (depth + _EXACT + error)
    return Belief(1 + trust * (report - 1), 0.0, trust * error, 0.0, depth)


@inlined
def moved(belief: Belief, motion: Floats) -> Belief:
    level, slope, p, q, r = belief  # the covariance is [[p, q], [q, r]]
    a, b, c, d, added_p, added_q, added_r = motion
    ahead = 1 + a * (level - 1) + b * slope
    return Belief(
        abs(ahead),  # an amplitude that falls through 0 comes out rising
        (c * (level - 1) + d * slope) * (1 if ahead >= 0 else -1),
        a * a * p + 2 * a * b * q + b * b * r + added_p,
        a * c * p + (a * d + b * c) * q + b * d * r + added_q,
        c * c * p + 2 * c * d * q + d * d * r + added_r,
    )


@inlined
def corrected(belief: Belief, report: float, noise: float) -> tuple[Belief, float]:
    """Return the belief after a report, and the variance that was expected of the report."""
    level, slope, p, q, r = belief
    spread = p + noise * (0.5 * (max(level, 0.0) + report)) ** 2 + 1e-12
    to_level = p / spread  # the Kalman gains
    to_slope = q / spread
    innovation = report - level
    level += to_level * innovation
    slope += to_slope * innovation
    return Belief(level, slope, p - to_level * p, q - to_level * q, r - to_slope * q), spread


def fit_kinds(reports: Reports, users: int, noise_db: float) -> Ints:
    """Return each user's likeliest kind of fading. Users lend each other evidence."""
    fits, counts = _fits(reports, _loudest(reports, users), noise_db)
    likelihood = np.exp(fits - fits.max(axis=1, keepdims=True))
    posterior = likelihood
    for _ in range(4):
        posterior = likelihood * (posterior[counts > 0].sum(axis=0) + 1e-3)
        posterior /= posterior.sum(axis=1, keepdims=True)
    return np.where(counts > 0, posterior.argmax(axis=1), STILL)


def fit_noise_db(reports: Reports, users: int) -> float:
    """Return the likeliest noise of the reports."""
    pairs = _loudest(reports, users)[:: -(-users // _USERS_FOR_NOISE), :4].copy()
    found = [_fits(reports, pairs, noise_db) for noise_db in _NOISES_DB]
    evidence = np.array([fits[:, ~_LIKE_NOISE].max(axis=1).sum() for fits, _ in found])
    _, counts = found[0]
    evidence[0] += _EVIDENCE_OF_NOISE * counts.sum() + 2 * len(pairs)  # in favour of no noise
    return _NOISES_DB[int(evidence.argmax())]


def _loudest(reports: Reports, users: int) -> Ints:
    """Return (num_users, a few) pairs that have been reported more than once, if there are any."""
    loudness = (reports.mean * (reports.seen > 1)).reshape(-1, users)
    return np.argsort(-loudness.T, kind="stable")[:, :_PAIRS_PER_USER] * users + np.c_[:users]


def _fits(reports: Reports, pairs: Ints, noise_db: float) -> tuple[Floats, Ints]:
    """Return each user's log likelihood under each kind, and how many reports it rests on."""
    fits = np.zeros((len(pairs), len(DEPTH)))
    _add_fits(reports, pairs, motions(), noise_variance(noise_db), fits)
    return fits, (reports.seen[pairs].clip(1, KEPT_REPORTS) - 1).sum(axis=1)


@kernel
def _add_fits(reports: Reports, pairs: Ints, motions: Floats, noise: float, fits: Floats) -> None:
    kinds = fits.shape[1]
    beliefs = np.empty((BELIEF_SIZE, kinds))
    spreads = np.empty(kinds)  # the product of the innovations' variances
    surprises = np.empty(kinds)  # the sum of their squares, each over its variance
    for user in range(len(pairs)):
        for pair in pairs[user]:
            count = reports.seen[pair]
            if count <= 1:
                continue
            unit = 1 / np.float64(reports.mean[pair])
            start = max(count - KEPT_REPORTS, 0)
            for index in range(start, count):
                report = reports.amplitude[index % KEPT_REPORTS, pair] * unit
                motion = motions[reports.gap[index % KEPT_REPORTS, pair]]
                for kind in range(kinds):
                    if index == start:
                        belief = first_belief(report, DEPTH[kind], noise)
                        spreads[kind] = 1.0
                        surprises[kind] = 0.0
                    else:
                        before = moved(stored(beliefs, kind), motion[kind])
                        belief, spread = corrected(before, report, noise)
                        spreads[kind] *= spread * 1e3  # which keeps the product within range
                        surprises[kind] += (report - before.level) ** 2 / spread
                    store(beliefs, kind, belief)
            for kind in range(kinds):
                fits[user, kind] -= 0.5 * (np.log(spreads[kind] + 1e-300) + surprises[kind])


@inlined
def believed(
    reports: Reports, beliefs: Floats, motions: Floats, pair: int, kind: int, delay: int
) -> tuple[Belief, Belief]:
    """Return a pair's belief at its latest report, and now. Its stored level is not scaled."""
    belief = stored(beliefs, pair)
    then = with_level(belief, belief.level / reports.mean[pair])
    return then, moved(then, motions[min(reports.age[pair] + delay, LONGEST_GAP), kind])


@inlined
def with_level(belief: Belief, level: float) -> Belief:
    _, slope, p, q, r = belief
    return Belief(level, slope, p, q, r)


@inlined
def stored(beliefs: Floats, at: int) -> Belief:
    """Read one column of (`BELIEF_SIZE`, any) beliefs. Only this and `store` know the rows."""
    return Belief(beliefs[0, at], beliefs[1, at], beliefs[2, at], beliefs[3, at], beliefs[4, at])


@inlined
def store(beliefs: Floats, at: int, belief: Belief) -> None:
    beliefs[0, at], beliefs[1, at], beliefs[2, at], beliefs[3, at], beliefs[4, at] = belief
