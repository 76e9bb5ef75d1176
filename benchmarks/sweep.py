"""A sweep of the default policy on one worker and on two, which must give the same table.

Usage: python benchmarks/sweep.py [--cases 1000]

Times are wall-clock for the whole command, start-up included, so two cores must be free. Each case
draws its own network of about 500 links and schedules 200 slots.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import header, row

SLOTS = 200
STUDY = 'min_share = 0.1\nslots = {slots}\n[[networks]]\nfamily = "paper"\ncount = {cases}\n'


def timed_sweep(folder: Path, cases: int, workers: int) -> tuple[float, bytes]:
    study, table = folder / "study.toml", folder / f"{time.time_ns()}.csv"
    study.write_text(STUDY.format(slots=SLOTS, cases=cases))
    command = [sys.executable, "-m", "wavefair", "sweep", study, "--out", table, "--workers"]
    started = time.perf_counter()
    subprocess.run([*command, str(workers)], check=True, capture_output=True)
    return time.perf_counter() - started, table.read_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000)
    cases = parser.parse_args().cases
    with TemporaryDirectory() as scratch:
        timed_sweep(Path(scratch), 1, 1)  # compiles any kernel that is not cached
        (one_s, alone), (two_s, shared) = (timed_sweep(Path(scratch), cases, n) for n in (1, 2))
    if alone != shared or b"failed" in alone:
        raise SystemExit("The two tables differ, or a case failed.")

    header(f"{cases:,} cases", "Time", "Against one worker")
    for workers, seconds in ((1, one_s), (2, two_s)):
        row(f"`--workers {workers}`", f"{seconds:.1f} s", f"{one_s / seconds:.2f}")


if __name__ == "__main__":
    main()
