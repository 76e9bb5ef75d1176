"""What the benchmarks share: measuring a process of its own, and printing Markdown tables."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean, stdev

# The peak comes from Linux's /proc, because getrusage counts the parent's memory too.
PEAK = """
import atexit, sys, time
def tell():
    kilobytes = int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
    print("\\n", time.process_time() - started, kilobytes / 1024)
atexit.register(tell)
started = 0
"""


def measure(setup: str, timed: str = "") -> tuple[float, float, str]:
    """Return the CPU time [s] of `timed`, or of the whole process; its peak [MB]; its output."""
    code = PEAK + setup + (f"\nstarted = time.process_time()\n{timed}" if timed else "")
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=one_thread
    )
    if done.returncode not in (0, 2) or (done.returncode and "Error: " not in done.stderr):
        raise SystemExit(done.stderr)
    output, _, figures = done.stdout.rstrip().rpartition("\n")
    seconds, megabytes = map(float, figures.split())
    return seconds, megabytes, done.stderr if done.returncode else output


def wavefair(*arguments: object) -> tuple[float, float, str]:
    argv = ["wavefair", *map(str, arguments)]
    return measure(f"sys.argv = {argv!r}\nfrom wavefair.cli.app import main\nmain()")


def timed(job: Callable, *arguments: object, **options: object) -> tuple[object, float]:
    """Return the job's result and its CPU time [s]."""
    started_s = time.process_time()
    return job(*arguments, **options), time.process_time() - started_s


def with_error(differences: Sequence[float]) -> str:
    """Return the mean and its standard error."""
    return f"{fmean(differences):+.2f} ± {stdev(differences) / len(differences) ** 0.5:.2f}"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def data_folder() -> Path:
    if not (folder := os.environ.get("WAVEFAIR_TEST_DATA")):
        raise SystemExit("Set WAVEFAIR_TEST_DATA to the folder of reference networks.")
    return Path(folder)


def run_sections(*sections: Callable[[], None]) -> None:
    """Run the sections that the command line names, or else all."""
    by_name = {section.__name__: section for section in sections}
    if unknown := [name for name in sys.argv[1:] if name not in by_name]:
        raise SystemExit(f"Unknown section {unknown[0]!r}. Choose from: {', '.join(by_name)}.")
    for name in sys.argv[1:] or by_name:
        by_name[name]()
