"""Random numbers inside kernels. The state is the first entry of an array of 64-bit integers."""

import math

import numpy as np

from wavefair.core.kernel import inlined
from wavefair.core.types import Ints

MANY = 64
"""Past this many trials, a count is drawn from the normal curve, in constant time."""


@inlined
def uniform(state: Ints) -> float:
    """Return a number above 0 and below 1, from Knuth's 64-bit congruential generator."""
    bits = state[0] * 6364136223846793005 + 1442695040888963407
    state[0] = bits
    return (((bits >> 32) & 0xFFFFFFFF) + 0.5) / 0x100000000


@inlined
def normal_count(state: Ints, mean: float, variance: float) -> int:
    spread = math.sqrt(-2 * variance * math.log(uniform(state)))
    return max(0, round(mean + spread * math.cos(2 * math.pi * uniform(state))))


@inlined
def binomial(state: Ints, trials: int, chance: float) -> int:
    if chance >= 1:
        return trials
    if trials > MANY:
        return min(trials, normal_count(state, trials * chance, trials * chance * (1 - chance)))
    successes = 0
    for _ in range(trials):
        successes += uniform(state) < chance
    return successes


@inlined
def keyed(key: int, counter: int) -> float:
    """Return a number from 0 to 1 that depends only on a key and a counter, by SplitMix64."""
    bits = np.uint64(key) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2**53
