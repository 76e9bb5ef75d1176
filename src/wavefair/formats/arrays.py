"""Named arrays in `.npz`, `.npy` and MATLAB `.mat` files."""

import io
import subprocess
import sys
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath, replacing, suffix_of
from wavefair.core.limits import check_limit
from wavefair.formats.source import damaged, opened

SUFFIXES = (".npz", ".npy", ".mat")
VERSION = 1

Arrays: TypeAlias = dict[str, NDArray[Any]]

_BYTES_A_VALUE = 8  # a 64-bit float


def read_arrays(path: FilePath, most_values: int) -> Arrays:
    """Return a file's arrays by name; the one array of a `.npy` file has the empty name."""
    expected = "a file of plain numbers; pickles are never loaded, and MATLAB must save with -v7"
    read = _matlab if suffix_of(path) == ".mat" else _numpy
    with opened(path, _BYTES_A_VALUE * most_values) as file, damaged(expected):
        arrays = read(file, most_values)
        if np.any(arrays.get("version", VERSION) != VERSION):
            raise InputError("it was written by a newer wavefair. Upgrade to open it.")
    return arrays


def write_arrays(path: FilePath, **arrays: ArrayLike | None) -> None:
    """Write `.npz`, without the arrays that are None or empty."""
    filled: dict[str, Any] = {
        name: each for name, each in arrays.items() if each is not None and np.size(each)
    }
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, version=VERSION, **filled)


def _numpy(file: IO[bytes], most_values: int) -> Arrays:
    loaded = np.load(file, allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return {"": loaded}
    unpacked = sum(member.file_size for member in loaded.zip.infolist())
    check_limit("unpacked bytes", unpacked, _BYTES_A_VALUE * most_values, "Split the file.")
    return {name: np.asarray(array) for name, array in loaded.items()}


def _matlab(file: IO[bytes], most_values: int) -> Arrays:
    command = [sys.executable, "-P", str(Path(__file__).with_name("matlab.py")), str(most_values)]
    done = subprocess.run(command, input=file.read(), capture_output=True, check=False)
    if done.returncode:
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ValueError(last_line or "damaged")
    return _numpy(io.BytesIO(done.stdout), 2 * most_values)
