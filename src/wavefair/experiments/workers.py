"""Run cases on local processes, and outlive any of them.

Each worker has a pipe of its own, so a death names the one case that was lost. The standard
library's pools either hang on a death or fail every case.
"""

import multiprocessing
import os
import signal
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import cast

from threadpoolctl import threadpool_limits

from wavefair.core.errors import InputError
from wavefair.experiments.cases import Case, Finishing, Outcome, failure

ATTEMPTS = 3  # a case that kills so many workers is taken to be their cause
_DEVICE_BATCH = 64  # cases side by side, each of which takes a thread


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_here(cases: Sequence[Case]) -> Finishing:
    """Yield each case's index and outcome, from this process."""
    with threadpool_limits(1):
        yield from enumerate(map(Case.run, cases))


def run_on_device(cases: Sequence[Case], device: str) -> Finishing:
    """Run cases side by side in this process, with their GNNs batched on a PyTorch device."""
    from wavefair.training.batches import run_batched

    order = sorted(range(len(cases)), key=lambda index: cases[index].contender.name)
    for first in range(0, len(order), _DEVICE_BATCH):
        batch = order[first : first + _DEVICE_BATCH]
        yield from zip(batch, run_batched([cases[at].run for at in batch], device), strict=True)


def run_on_processes(cases: Sequence[Case], workers: int) -> Finishing:
    """Yield each case's index and outcome as it finishes."""
    waiting = deque(range(len(cases)))
    deaths = Counter[int | None]()
    processes: dict[Connection, BaseProcess] = {}
    running: dict[Connection, int] = {}
    try:
        while waiting or running:
            while len(processes) < min(workers, len(waiting) + len(running)):
                processes.update([_start_worker()])
            for pipe in cast(list[Connection], wait(list(processes))):
                index = running.pop(pipe, None)
                try:
                    outcome = pipe.recv()  # a new worker sends None once it is ready
                except (EOFError, OSError):
                    code = _end(pipe, processes.pop(pipe))
                    deaths[index] += 1
                    if index is None and deaths[None] > ATTEMPTS * workers:
                        raise InputError(_NO_START) from None
                    if index is not None and deaths[index] < ATTEMPTS:
                        waiting.appendleft(index)
                    elif index is not None:
                        yield index, Outcome({}, _DIED.format(code))
                    continue
                deaths[None] = 0
                if index is not None:
                    yield index, outcome
                if waiting:
                    running[pipe] = waiting.popleft()
                    with suppress(OSError):  # a death shows at the next wait
                        pipe.send(cases[running[pipe]])
                else:
                    _end(pipe, processes.pop(pipe))
    finally:
        for pipe, process in processes.items():
            _end(pipe, process)


_DIED = f"Its worker died {ATTEMPTS} times, last with exit code {{}}. It may be out of memory."
_NO_START = 'The workers do not start. In a script, call this under `if __name__ == "__main__":`.'


def _start_worker() -> tuple[Connection, BaseProcess]:
    context = multiprocessing.get_context("spawn")  # a fork would copy locks that threads hold
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs,), daemon=True)
    process.start()
    theirs.close()
    return ours, process


def _end(pipe: Connection, process: BaseProcess) -> int | None:
    process.kill()
    process.join()
    pipe.close()
    return process.exitcode


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    threadpool_limits(1)
    outcome = None
    with suppress(EOFError, OSError):  # the parent is gone
        while True:
            pipe.send(outcome)
            try:
                outcome = pipe.recv().run()
            except (ImportError, AttributeError) as error:  # a policy that only the parent knows
                outcome = failure(error)
