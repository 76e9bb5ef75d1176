"""Array and path aliases."""

from os import PathLike
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
FilePath: TypeAlias = str | PathLike[str]
Status: TypeAlias = Literal["met", "relaxed", "missed"]
