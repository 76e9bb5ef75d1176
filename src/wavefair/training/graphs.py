"""Conflict graphs for the link trainers."""

import warnings
from typing import TYPE_CHECKING

import numpy as np
import torch

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Far from the small seeds that users and benchmarks draw their test networks with.
TRAINING_SEEDS = 1_000_000_000
VALIDATION_SEEDS = 2_000_000_000


def sparse_tensor(matrix: "csr_array", device: torch.device) -> torch.Tensor:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # "CSR is in beta"
        return torch.sparse_csr_tensor(
            torch.tensor(matrix.indptr.astype(np.int64)),
            torch.tensor(matrix.indices.astype(np.int64)),
            torch.tensor(matrix.data, dtype=torch.float32),
            size=matrix.shape,
        ).to(device)
