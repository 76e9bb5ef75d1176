"""The few primitives that differ between NumPy and PyTorch, so that each layer is written once.

A neighbour sum needs none: ``matrix @ features`` serves SciPy's and PyTorch's sparse matrices.
"""

from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from wavefair.core.threads import in_parallel, spans

_BLOCK = 2048  # rows, whose features fit the cache

Array: TypeAlias = Any  # a NumPy array or a PyTorch tensor
Weights: TypeAlias = Mapping[str, Array]


def namespace(array: Array) -> ModuleType:
    """Return `numpy` or `torch`, for the functions that both spell alike (`tanh`, `log`...)."""
    if isinstance(array, np.ndarray):
        return np
    import torch

    return torch


def by_rows(function: Callable[..., Array], *arrays: Array) -> Array:
    """Apply a function that treats each row alone: for NumPy, in blocks that fit the cache."""
    if not isinstance(arrays[0], np.ndarray) or len(arrays[0]) < 4 * _BLOCK:
        return function(*arrays)
    empty = function(*(each[:0] for each in arrays))
    found = np.empty((len(arrays[0]), *empty.shape[1:]), empty.dtype)

    def fill(span: tuple[int, int]) -> None:
        for begin in range(*span, _BLOCK):
            rows = slice(begin, min(begin + _BLOCK, span[1]))
            found[rows] = function(*(each[rows] for each in arrays))

    in_parallel(fill, spans(len(found)))
    return found


def relu(features: Array) -> Array:
    return np.maximum(features, 0) if isinstance(features, np.ndarray) else features.relu()


def leaky_relu(features: Array, slope: float = 0.01) -> Array:
    if isinstance(features, np.ndarray):
        return np.maximum(features, slope * features)
    return namespace(features).nn.functional.leaky_relu(features, slope)


def sigmoid(logits: Array) -> Array:
    if isinstance(logits, np.ndarray):
        return 0.5 + 0.5 * np.tanh(0.5 * logits)  # cannot overflow, unlike exp
    return logits.sigmoid()


def single(array: Array) -> Array:
    """Return `array` in 32 bits, as weights are."""
    return array.astype(np.float32) if isinstance(array, np.ndarray) else array.float()
