"""Run cases on an existing Dask cluster. Its workers need wavefair, but none of the files."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from wavefair import __version__
from wavefair.core.errors import InputError
from wavefair.experiments.cases import Case, Finishing, Outcome, failure
from wavefair.experiments.sources import Source

CONNECT_TIMEOUT_S = 10
# Enough cases are sent ahead to keep workers busy, and not all, since each holds its network.
_QUEUED_PER_THREAD = 4
_LEAST_QUEUED = 32

_log = logging.getLogger("wavefair")


def run_on_cluster(cases: Sequence[Case], address: str) -> Finishing:
    """Yield each case's index and outcome as it finishes. Dask reruns those of a dead worker."""
    if find_spec("distributed") is None:
        raise InputError('`cluster` needs Dask. In a clone, run: pip install ".[cluster]"')
    from distributed import as_completed

    with _connect(address) as client:
        threads = sum(client.nthreads().values())
        if not threads:
            _log.warning("The cluster has no workers yet; waiting for one.")
        finishing = as_completed(loop=client.loop)
        index_of: dict[str, int] = {}
        without_files = lru_cache(maxsize=1)(Source.without_files)

        def finished() -> tuple[int, Outcome]:
            future = next(finishing)
            try:
                outcome = future.result()
            except Exception as error:  # it killed several workers, or they lack wavefair
                if client.status != "running" or future.cancelled():
                    raise InputError(
                        f"Lost the cluster at {address}. Run again to resume."
                    ) from error
                outcome = failure(error)
            return index_of.pop(future.key), outcome

        for index, case in enumerate(cases):
            try:
                portable = replace(case, source=without_files(case.source))
            except InputError as error:
                yield index, failure(error)
                continue
            future = client.submit(_run, portable, __version__, pure=False)
            index_of[future.key] = index
            finishing.add(future)
            while (
                finishing.has_ready()
                or len(index_of) > _LEAST_QUEUED + _QUEUED_PER_THREAD * threads
            ):
                yield finished()
        while index_of:
            yield finished()


def _connect(address: str) -> Any:
    from distributed import Client

    try:
        if not address.strip():  # Dask would start a cluster of its own
            raise ValueError("the address is empty")
        return Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address!r} ({error}). "
            "Give the address that `dask scheduler` prints."
        ) from error


def _run(case: Case, version: str) -> Outcome:
    if version != __version__:
        return failure(InputError(f"A worker has wavefair {__version__}. Install {version} there."))
    return case.run()
