"""Many closed-loop runs side by side, whose GNN calls are joined into batches on one device."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.sparse import block_diag

from wavefair.core.types import Floats
from wavefair.links.radio.neighbours import NeighbourSum
from wavefair.models.arrays import Weights
from wavefair.models.evaluation import evaluator
from wavefair.models.learned_cells import UsersByAp
from wavefair.training.graphs import sparse_tensor
from wavefair.training.loop import find_device

Result = TypeVar("Result")


class _Call(NamedTuple):
    forward: Callable[..., Any]
    weights: Weights
    inputs: tuple[Any, ...]
    answer: Future[Any]

    @property
    def rows(self) -> int:
        return max(len(each) for each in self.inputs if isinstance(each, np.ndarray))

    @property
    def kind(self) -> Hashable:
        """Calls of one kind can be joined."""
        shapes = [each.shape[1:] for each in self.inputs if isinstance(each, np.ndarray)]
        return self.forward, id(self.weights), *shapes


def run_batched(jobs: Sequence[Callable[[], Result]], device: str) -> list[Result]:
    """Run each job in a thread of its own, and answer their GNN calls together on `device`."""
    batcher = _Batcher(find_device(device))
    inbox: SimpleQueue[tuple[int, _Call | None]] = SimpleQueue()
    is_abandoned = False

    def run(number: int) -> Result:
        def ask(forward: Callable[..., Any], weights: Weights, inputs: tuple[Any, ...]) -> Any:
            call = _Call(forward, weights, inputs, Future())
            inbox.put((number, call))
            while not is_abandoned:
                if wait([call.answer], timeout=1).done:
                    return call.answer.result()
            raise CancelledError

        evaluator.set(ask)
        try:
            return jobs[number]()
        finally:
            inbox.put((number, None))

    with ThreadPoolExecutor(len(jobs)) as threads:
        try:
            results = threads.map(run, range(len(jobs)))
            running = len(jobs)
            while running:
                # Every running job either asks or ends. Job order keeps a batch reproducible.
                heard = sorted((inbox.get() for _ in range(running)), key=lambda pair: pair[0])
                calls = [call for _, call in heard if call is not None]
                batcher.answer(calls)
                running = len(calls)
        finally:
            is_abandoned = True
        return list(results)


class _Batcher:
    def __init__(self, device: torch.device) -> None:
        self._device = device
        # By kind of call: what was moved to the device, with the objects that it was made from.
        self._weights: dict[Hashable, tuple[Weights, Weights]] = {}
        self._graphs: dict[Hashable, tuple[Sequence[NeighbourSum], torch.Tensor]] = {}

    def answer(self, calls: Sequence[_Call]) -> None:
        by_kind = defaultdict(list)
        for call in calls:
            by_kind[call.kind].append(call)
        for batch in by_kind.values():
            for call, output in zip(batch, self._run(batch), strict=True):
                call.answer.set_result(output)

    def _run(self, batch: Sequence[_Call]) -> list[Any]:
        first = batch[0]
        rows = [call.rows for call in batch]
        if first.kind not in self._weights:
            moved = {name: self._tensor(array) for name, array in first.weights.items()}
            self._weights[first.kind] = first.weights, moved
        columns = zip(*(call.inputs for call in batch), strict=True)
        with torch.inference_mode():
            inputs = [self._joined(first.kind, parts, rows) for parts in columns]
            output = first.forward(self._weights[first.kind][1], *inputs)

        def split(tensor: torch.Tensor) -> list[Any]:
            return np.split(tensor.cpu().numpy(), np.cumsum(rows)[:-1])

        if isinstance(output, torch.Tensor):
            return split(output)
        rebuild = getattr(output, "_make", tuple)
        return [rebuild(parts) for parts in zip(*map(split, output), strict=True)]

    def _joined(
        self, kind: Hashable, parts: Sequence[Any], rows: Sequence[int]
    ) -> torch.Tensor | UsersByAp:
        if isinstance(parts[0], NeighbourSum):
            if kind not in self._graphs or self._graphs[kind][0] != parts:
                union = block_diag([part.to_matrix() for part in parts], format="csr")
                self._graphs[kind] = parts, sparse_tensor(union, self._device)
            return self._graphs[kind][1]
        if isinstance(parts[0], UsersByAp):
            membership = self._rows([part.membership[None] for part in parts], rows)
            return UsersByAp(membership, membership.argmax(1, keepdim=True))
        return self._rows(parts, rows)

    def _rows(self, parts: Sequence[Floats], rows: Sequence[int]) -> torch.Tensor:
        """Stack the calls' arrays. One with a single row stands for all of its call's rows."""
        whole = (
            np.broadcast_to(part, (n, *part.shape[1:])) for part, n in zip(parts, rows, strict=True)
        )
        return self._tensor(np.concatenate(list(whole)))

    def _tensor(self, array: ArrayLike) -> torch.Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self._device)
