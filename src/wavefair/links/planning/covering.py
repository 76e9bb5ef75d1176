"""Give every link of a frame what it was granted, and keep its waits, whatever the throughput."""

import itertools
import math
from dataclasses import replace

import numpy as np

from wavefair.core.types import Floats, Ints
from wavefair.links.model.transmissions import IDLE
from wavefair.links.planning.frames import Budget, Frame
from wavefair.links.planning.recolouring import recolour
from wavefair.links.planning.spread import spread
from wavefair.links.planning.throughput import maximise
from wavefair.links.proofs.capacity import FULL, Groups
from wavefair.links.radio.neighbours import NeighbourSum
from wavefair.links.solvers.greedy import elect

_ELECTION_ROUNDS = 99
_LONGEST_PART = 200
_SUMMING_WORK = 1_000_000_000


def cover(frame: Frame) -> Frame:
    """Fill an empty frame with its grants, as far as they can be fitted, and return it."""
    fit_most_pressed_first(frame)
    for remedy in (_repeat_a_shorter_frame, _make_room):
        if frame.is_short and not frame.is_out_of_time:
            remedy(frame)
    if frame.is_short:
        recolour(frame, frame.channel)
    return frame


def regularise(frame: Frame, max_wait: Floats) -> Frame:
    """Space each link's slots evenly, then trade throughput for any wait that is still too long."""
    frame.max_wait = max_wait
    if frame.overdue().any() or not frame.is_out_of_time:
        spread(frame)
    if frame.overdue().any() and not frame.is_out_of_time:
        _make_room(frame)
        frame.settle(frame.rounds // 2)
        # A part no longer than the shortest wait keeps every wait, however it is filled.
        _repeat_a_shorter_frame(frame, range(int(min(max_wait.min() + 1, _LONGEST_PART)), 0, -1))
    return frame


def fit_most_pressed_first(frame: Frame) -> Frame:
    """Colour greedily: slot by slot, links in order of the debt around them."""
    interference, neighbours = frame.interference, NeighbourSum(frame.interference)
    # The debt around a link changes slowly, so a dense network sums it only now and then.
    every = math.ceil(len(interference.links.rivals.items) * frame.slots / _SUMMING_WORK) or 1
    turns = itertools.count()
    around: Floats = np.zeros(0)

    def pressure(counts: Floats, is_needed: Floats) -> Floats:
        nonlocal around
        owed = np.maximum(frame.granted - counts, 0)
        if next(turns) % every == 0 and not (len(around) and every > 1 and frame.job.is_hurried):
            around = neighbours @ owed
        return (owed + around) * (owed > 0)

    def first_fit(values: Floats, start: Ints) -> Ints:
        ties = 1 + 1e-3 * frame.rng.random((interference.channels, len(values)))
        channel = elect(interference, (values * ties).ravel(), _ELECTION_ROUNDS)
        if not interference.is_summed:
            return channel
        channel[~interference.successes(channel)] = IDLE
        return frame.improved(values, channel)

    frame.sweep(pressure, first_fit)
    return frame


def repeated_part(
    groups: Groups, granted: Ints, slots: int, lengths: range, *, rounding: float = math.inf
) -> tuple[int, Ints]:
    """Return the first length, and its slots for each link, whose repeats could give `granted`.

    They may add up to at most `rounding` times too many. Failing all else, the length is `slots`.
    """
    for length in sorted(lengths, key=lambda length: slots % length > 0):
        required = -(-granted // max(slots // length, 1))
        fits = length < slots and groups.loads(required / length).max() <= FULL
        if fits and not required.sum() / length > rounding * granted.sum() / slots:
            return length, required
    return slots, granted


def _repeat_a_shorter_frame(frame: Frame, lengths: range | None = None) -> None:
    """A tight, regular network needs a regular frame, which is far easier to find when short."""
    lengths = lengths or range(1, min(frame.slots // 2, _LONGEST_PART) + 1)
    length, required = repeated_part(frame.groups, frame.granted, frame.slots, lengths)
    if length == frame.slots:
        return
    part = cover(Frame(replace(frame.job, reserved=0, colouring=Budget()), required, length))
    if frame.max_wait is not None:
        maximise(part)
    with frame.keeping_best():
        # The slots that are left over go between the repeats, where they add least to a wait.
        starts = np.linspace(0, frame.slots, frame.slots // length, endpoint=False).astype(int)
        channel = np.full_like(frame.channel, IDLE)
        channel[starts[:, None] + np.arange(length)] = part.channel
        frame.load(channel)
        if frame.max_wait is not None:
            _make_room(frame)
            frame.settle(frame.rounds // 2)


def _make_room(frame: Frame) -> None:
    """Let each short or overdue link grow heavier, until it displaces links that fit elsewhere."""
    urgency = 1 + np.maximum(frame.granted - frame.counts, 0)
    worth = frame.worth / 2 * (frame.max_wait is not None)  # keep what throughput was won

    def values(counts: Floats, is_needed: Floats) -> Floats:
        return worth + urgency * np.maximum(counts < frame.granted, is_needed)

    with frame.keeping_best() as note:
        for _ in range(frame.rounds):
            frame.sweep(values)
            note()
            is_behind = frame.behind()
            if not is_behind.any() or frame.is_out_of_time:
                break
            urgency += is_behind
