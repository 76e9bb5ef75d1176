"""The first stage of a frame: give every link what it was granted, whatever the throughput."""

import numpy as np

from wavefair.core.types import Floats, Ints
from wavefair.links.model.transmissions import IDLE
from wavefair.links.planning.frames import Frame
from wavefair.links.proofs.capacity import FULL
from wavefair.links.radio.neighbours import NeighbourSum
from wavefair.links.solvers.local import elect

_ELECTION_ROUNDS = 99
_SHORTER_LENGTHS = 200  # how many are examined


def cover(frame: Frame) -> Frame:
    """Fill an empty frame with its grants, as far as they can be fitted, and return it."""
    _fit_most_pressed_first(frame)
    for remedy in (_repeat_a_shorter_frame, _make_room):
        if frame.is_short and not frame.is_late:
            remedy(frame)
    return frame


def _fit_most_pressed_first(frame: Frame) -> None:
    """Colour greedily: slot by slot, links in order of the debt around them."""
    interference, neighbours = frame.interference, NeighbourSum(frame.interference)

    def pressure(counts: Floats) -> Floats:
        owed = np.maximum(frame.granted - counts, 0)
        return (owed + neighbours @ owed) * (owed > 0)

    def first_fit(values: Floats, start: Ints) -> Ints:
        ties = 1 + 1e-3 * frame.rng.random((interference.channels, len(values)))
        channel = elect(interference, (values * ties).ravel(), _ELECTION_ROUNDS)
        if not interference.is_summed:
            return channel
        channel[~interference.successes(channel)] = IDLE
        return frame.improved(values, channel)

    frame.sweep(pressure, first_fit)


def _repeat_a_shorter_frame(frame: Frame) -> None:
    """A tight, regular network needs a regular frame, which is far easier to find when short."""
    for slots in range(1, min(frame.slots // 2, _SHORTER_LENGTHS) + 1):
        repeats = frame.slots // slots
        required = -(-frame.granted // repeats)
        if frame.groups.loads(required / slots).max() <= FULL:
            part = Frame(
                frame.interference, frame.groups, required, slots, frame.seed, frame.deadline
            )
            with frame.keeping_best():
                frame.load(np.tile(cover(part).channel, (repeats, 1)))
            return


def _make_room(frame: Frame) -> None:
    """Let each short link grow heavier, until it displaces links that can fit elsewhere."""
    heft = 1 + np.maximum(frame.granted - frame.counts, 0)

    def values(counts: Floats) -> Floats:
        return heft * (counts < frame.granted)

    with frame.keeping_best() as note:
        for _ in range(frame.rounds):
            frame.sweep(values)
            note()
            if not frame.is_short or frame.is_late:
                break
            heft += frame.counts < frame.granted
