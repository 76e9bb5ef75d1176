"""Run a study file to the end, whatever is killed on the way."""

import logging
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wavefair import __version__
from wavefair.core.errors import InputError
from wavefair.core.files import FilePath, check_ending
from wavefair.core.options import takes
from wavefair.core.tabular import Columns, Tabular
from wavefair.core.words import counted
from wavefair.experiments.cases import TIME, Case, Outcome
from wavefair.experiments.cluster import run_on_cluster
from wavefair.experiments.journal import appending, journal_of, read_journal
from wavefair.experiments.options import SweepOptions
from wavefair.experiments.study import read_study
from wavefair.experiments.tables import Row, case_rows, columns_of, write_rows
from wavefair.experiments.workers import run_on_processes, usable_cores


@dataclass(frozen=True, repr=False)
class Sweep(Tabular):
    """`rows` is the table that was written to `out`; `resumed` of them came from the journal."""

    rows: list[Row]
    out: Path
    resumed: int

    @property
    def failed(self) -> list[Row]:
        return [row for row in self.rows if row["error"] is not None]

    def to_dict(self) -> dict[str, Any]:
        counts = {"cases": len(self.rows), "resumed": self.resumed, "failed": len(self.failed)}
        return {"table": str(self.out), **counts}

    def summary(self) -> str:
        return (
            f"Wrote {self.out}: {len(self.rows):,} cases, of which {self.resumed:,} were done "
            f"before and {len(self.failed):,} failed."
        )

    def _tables(self) -> Mapping[str, Callable[[], Columns]]:
        return {"cases": lambda: columns_of(self.rows)}

    __repr__ = summary


@takes(SweepOptions)
def sweep(study: FilePath, options: SweepOptions) -> Sweep:
    """Run the cases of a study that ``<out>.journal`` does not hold yet, and write the table.

    Returns
    -------
    Sweep
        The table's `rows`, also as `to_frame()`.

    Examples
    --------
    >>> import wavefair as wf
    >>> with open("study.toml", "w") as study:
    ...     print("policy = ['greedy', 'plan']", "min_share = 0.5", sep="\\n", file=study)
    ...     print("[[networks]]", "family = 'ring'", "links = 6", sep="\\n", file=study)
    >>> [row["status"] for row in wf.sweep("study.toml", workers=1).rows]
    ['met', 'met']
    """
    cluster, workers, on_progress = options.cluster, options.workers, options.on_progress
    if cluster is not None and workers is not None:
        raise InputError("A cluster has its own workers. Give `cluster` or `workers`, not both.")
    usual = Path(study).parent / f"{Path(study).stem}.results.csv"
    table = usual if options.out is None else Path(options.out)
    check_ending(table, "a table")
    journal = journal_of(table)
    cases = read_study(study)
    _check_not_an_input(table, cases)

    keys = [case.key for case in cases]
    outcomes = read_journal(journal)
    # A failure may have been the machine's, so only successes count as done.
    todo = [at for at, key in enumerate(keys) if key not in outcomes or outcomes[key].error]
    waiting = [cases[at] for at in todo]
    kept = [outcomes[key] for key in keys if key in outcomes and not outcomes[key].error]
    resumed = len(kept)
    if earlier := sum(outcome.release != __version__ for outcome in kept):
        logging.getLogger("wavefair").warning(
            "Kept %s that another release ran, and whose results may differ now. To run them "
            "again, delete %s.",
            counted(earlier, "case"),
            journal,
        )
    if cluster is None:
        finishing = run_on_processes(waiting, usable_cores() if workers is None else workers)
    else:
        finishing = run_on_cluster(waiting, cluster)
    with appending(journal) as record, closing(finishing):
        on_progress(resumed, len(cases))
        for done, (index, outcome) in enumerate(finishing if todo else (), start=resumed + 1):
            record(keys[todo[index]], outcome)
            outcomes[keys[todo[index]]] = Outcome(outcome.figures, outcome.error)
            on_progress(done, len(cases))

    rows = case_rows(zip(cases, map(outcomes.__getitem__, keys), strict=True))
    if not options.times:
        for row in rows:
            row.pop(TIME, None)
    write_rows(rows, table)
    return Sweep(rows, table, resumed)


def _check_not_an_input(table: Path, cases: list[Case]) -> None:
    inputs = {path for case in cases for path in case.source.files.values()}
    if table.exists() and any(map(table.samefile, inputs)):
        raise InputError(f"{table} is also one of the study's networks. Choose another `out`.")
    if table.is_dir():
        raise InputError(f"{table} is a folder. Name a file with `out`.")
