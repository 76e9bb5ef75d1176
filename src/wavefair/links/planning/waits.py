"""Waits in a repeating (slots, num_links) frame, whose `reserved` empty slots are left out."""

import numpy as np

from wavefair.core.kernel import kernel
from wavefair.core.types import Floats, Ints


@kernel
def count_overdue(channel: Ints, reserved: int, max_wait: Floats) -> Floats:
    """Return the slots that each link spends past its longest wait, if it is served at all."""
    slots, count = channel.shape
    overdue, last = np.zeros(count), np.full(count, -1)
    for slot in range(2 * slots):
        for link in range(count):
            if channel[slot % slots, link] >= 0:
                now = slot + reserved * (slot >= slots)
                if slot >= slots:
                    overdue[link] += max(now - last[link] - 1 - max_wait[link], 0)
                last[link] = now
    return overdue


@kernel
def find_needs(channel: Ints, slot: int, reserved: int, max_wait: Floats) -> Floats:
    """Return 1 for each link that would wait too long without this slot, else 0."""
    slots, count = channel.shape
    is_needed = np.zeros(count)
    for link in range(count):
        wait = 1
        for step in (-1, 1):
            at = slot
            while wait <= max_wait[link] < slots + reserved - 1:
                wait += reserved * (not 0 <= at + step < slots)
                at = (at + step) % slots
                if channel[at, link] >= 0 and at != slot:
                    break
                wait += 1
        is_needed[link] = wait > max_wait[link]
    return is_needed
