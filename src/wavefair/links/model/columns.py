"""What users give for each link or node, as checked arrays."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wavefair.core.errors import InputError
from wavefair.core.types import Floats, Ints


def per_link(name: str, values: ArrayLike, count: int) -> Floats:
    """Return one number or one per link as a read-only array of its own."""
    try:
        given = np.asarray(values)
        if name == "min_share" and given.dtype in (np.float16, np.float32):
            # As printed: 0.1 in 32 bits is just above 0.1, and would ask for 2 slots of 10.
            distinct, places = np.unique(given, return_inverse=True)
            values = distinct.astype(str).astype(np.float64)[places].reshape(given.shape)
        array = np.array(np.broadcast_to(np.asarray(values, dtype=np.float64), (count,)))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} needs one number, or one for each of {count} links.") from error
    array.flags.writeable = False
    return array


def checked_delivery(given: ArrayLike, count: int) -> Floats:
    ratios = np.asarray(given)
    is_shaped = ratios.ndim <= 3 and ratios.shape[:2] in ((), (count,), (count, 2))
    if not is_shaped or ratios.dtype.kind not in "iuf" or ((ratios < 0) | (ratios > 1)).any():
        raise InputError(f"delivery needs a ratio from 0 to 1 for each of {count} links.")
    ratios = ratios.reshape(*ratios.shape, *[1] * (3 - ratios.ndim))
    return np.array(np.broadcast_to(ratios, (count, 2, ratios.shape[2])), float)


def checked_radios(given: ArrayLike, count: int) -> NDArray[np.str_]:
    if np.shape(given) != (count, 2):
        raise InputError(f"radios needs a pair of names for each of {count} links.")
    return np.asarray(given).astype(str)


def checked_bands(given: ArrayLike, count: int) -> NDArray[np.str_]:
    if np.shape(given) != (count,):
        raise InputError(f"bands needs a name for each of {count} links.")
    return np.asarray(given).astype(str)


def index_pairs(name: str, pairs: ArrayLike, count: int) -> Ints:
    array = np.asarray(pairs)
    if array.size == 0:
        return np.empty((0, 2), np.int32)
    is_pairs = array.ndim == 2 and array.shape[1] == 2 and array.dtype.kind in "iu"
    if not is_pairs or array.min() < 0 or array.max() >= count:
        raise InputError(f"{name} must be pairs of indices from 0 to {count - 1}.")
    return array.astype(np.int32)


def position_table(
    nodes: Iterable[Hashable], positions: Mapping[Hashable, Sequence[float]]
) -> Floats:
    sizes = {len(position) for position in positions.values()} or {2}
    if sizes not in ({2}, {3}):
        raise InputError("Give every position as (x, y), or every one as (x, y, z), in metres.")
    unknown = [np.nan] * sizes.pop()
    return np.array([positions.get(node, unknown) for node in nodes], dtype=np.float64)
