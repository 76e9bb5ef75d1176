"""Other libraries' tensors as NumPy arrays, without importing those libraries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def as_array(values: Any) -> NDArray[Any]:
    """Convert anything array-like, even a tensor that has a gradient or is on a GPU."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
    return np.asarray(values)
