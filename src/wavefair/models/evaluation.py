"""The one call through which policies run their GNNs, so that many runs can share a batch."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

from wavefair.models.arrays import Weights

Output = TypeVar("Output")
Evaluator: TypeAlias = Callable[[Callable[..., Any], Weights, tuple[Any, ...]], Any]

evaluator: ContextVar[Evaluator | None] = ContextVar("evaluator", default=None)


def run_gnn(forward: Callable[..., Output], weights: Weights, *inputs: Any) -> Output:
    """Return ``forward(weights, *inputs)``: in NumPy, unless this thread has an `evaluator`.

    Each array in and out runs over links or over samples along its first axis.
    """
    batched = evaluator.get()
    return forward(weights, *inputs) if batched is None else batched(forward, weights, inputs)
