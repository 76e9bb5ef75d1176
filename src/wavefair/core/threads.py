"""Work in fixed parts, on every core. The parts never depend on the number of threads."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import numba

Part = TypeVar("Part")
Output = TypeVar("Output")

_borrowed = threading.local()


def in_parallel(job: Callable[[Part], Output], parts: Sequence[Part]) -> list[Output]:
    """Return each part's output. `NUMBA_NUM_THREADS` limits the threads."""
    if len(parts) == 1:
        return [job(parts[0])]
    threads = min(numba.config.NUMBA_NUM_THREADS, len(parts))  # type: ignore[attr-defined]
    with ThreadPoolExecutor(max(threads, 1)) as pool:
        return [_booked(*done) for done in pool.map(partial(_timed, job), parts)]


def interruptibly(job: Callable[[], Output]) -> Output:
    """Wait for a job that ignores Ctrl-C. If that comes, the job is left behind."""
    pool = ThreadPoolExecutor(1)
    done = pool.submit(_timed, lambda _: job(), None)
    pool.shutdown(wait=False)
    return _booked(*done.result())


def _timed(job: Callable[[Part], Output], part: Part) -> tuple[Output, float]:
    started_s = cpu_time_s()
    return job(part), cpu_time_s() - started_s


def _booked(output: Output, time_s: float) -> Output:
    _borrowed.time_s = getattr(_borrowed, "time_s", 0.0) + time_s
    return output


def spans(count: int, size: int = 125_000) -> list[tuple[int, int]]:
    """Cut ``range(count)`` into the begins and ends of equal parts of at least `size`."""
    parts = max(count // size, 1)
    return [(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


def cpu_time_s() -> float:
    """Return this thread's CPU time, with that of the parts that it handed out."""
    return time.thread_time() + getattr(_borrowed, "time_s", 0.0)
