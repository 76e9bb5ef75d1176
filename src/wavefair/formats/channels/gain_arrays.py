"""Named arrays from `.npz`, `.npy` and MATLAB `.mat` files."""

import io
import math
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavefair.cells.model.channels import MAX_GAINS
from wavefair.core.errors import InputError
from wavefair.core.files import FilePath, suffix_of
from wavefair.core.limits import check_limit
from wavefair.formats.source import read_bytes

SUFFIXES = (".npz", ".npy", ".mat")

_MOST_BYTES = 8 * MAX_GAINS
_REMEDY = "Use fewer slots."


def read_arrays(path: FilePath) -> dict[str, NDArray[Any]]:
    """Return a file's arrays by name; the one array of a `.npy` file has the empty name."""
    is_plain = Path(path).is_file() and not str(path).lower().endswith(".gz")
    try:
        with Path(path).open("rb") if is_plain else io.BytesIO(read_bytes(path)) as file:
            check_limit("bytes", file.seek(0, io.SEEK_END), _MOST_BYTES, _REMEDY)
            file.seek(0)
            return _matlab(file) if suffix_of(path) == ".mat" else _numpy(file)
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"{error.strerror}. Give the path of a readable file.") from error
    except NotImplementedError as error:
        raise InputError("this is MATLAB's HDF5 format. Save it again with '-v7'.") from error
    except (*_DAMAGE, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"it is truncated, damaged, or not a {suffix_of(path)} file of plain numbers "
            "(pickled objects are never loaded). Save it again."
        ) from error


_DAMAGE = (OSError, ValueError, TypeError, IndexError, EOFError, MemoryError, OverflowError)


def _numpy(file: Any) -> dict[str, NDArray[Any]]:
    loaded = np.load(file, allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return {"": loaded}
    unpacked = sum(member.file_size for member in loaded.zip.infolist())
    check_limit("unpacked bytes", unpacked, _MOST_BYTES, _REMEDY)
    return {name: np.asarray(array) for name, array in loaded.items()}


def _matlab(file: Any) -> dict[str, NDArray[Any]]:
    from scipy.io.matlab import MatReadError, loadmat, whosmat

    try:
        listed = [entry for entry in whosmat(file) if entry[2] not in ("cell", "struct", "char")]
        check_limit("values", sum(math.prod(entry[1]) for entry in listed), MAX_GAINS, _REMEDY)
        loaded = loadmat(file, variable_names=[entry[0] for entry in listed])
    except MatReadError as error:
        raise ValueError from error
    return {
        name: loaded[name].toarray() if kind == "sparse" else loaded[name]
        for name, _, kind in listed
    }
