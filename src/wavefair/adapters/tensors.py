"""Other libraries' tensors as NumPy arrays, without importing those libraries."""

from typing import Any, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Tensor(Protocol):
    """What is needed of a PyTorch tensor."""

    def detach(self) -> Self: ...

    def cpu(self) -> Self: ...


TensorLike: TypeAlias = Tensor | ArrayLike


def as_array(values: TensorLike) -> NDArray[Any]:
    """Convert anything array-like, even a tensor that has a gradient or is on a GPU."""
    if hasattr(values, "detach"):
        return np.asarray(values.detach().cpu())
    return np.asarray(values)
