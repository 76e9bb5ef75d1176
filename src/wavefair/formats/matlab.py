"""A script that turns the MATLAB file on standard input into `.npz`, within a limit on values.

It has a process of its own, because one damaged byte can crash SciPy's reader.
"""

import io
import math
import sys

import numpy as np
from scipy.io.matlab import loadmat, whosmat

if __name__ == "__main__":
    file = io.BytesIO(sys.stdin.buffer.read())
    limit = int(sys.argv[1])
    listed = [
        (name, shape, kind)
        for name, shape, kind in whosmat(file)
        if kind not in ("cell", "struct", "char")
    ]
    values = sum(math.prod(shape) for _, shape, _ in listed)
    if values > limit:
        sys.exit(f"{values:,} values is past the limit of {limit:,}")
    found = loadmat(file, variable_names=[name for name, *_ in listed])
    arrays = {
        name: found[name].toarray() if kind == "sparse" else found[name] for name, _, kind in listed
    }
    np.savez(sys.stdout.buffer, **arrays)
