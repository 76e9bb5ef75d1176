"""`wavefair sweep`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wavefair.cli.options import AsJson
from wavefair.cli.output import show, show_json, tell
from wavefair.cli.progress import progress, tell_failures
from wavefair.core.errors import InputError


def sweep(
    study: Annotated[Path, Argument(metavar="STUDY.toml", help="Networks, policies and options.")],
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="The table, .csv or .json; by default STUDY.results.csv."),
    ] = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Local processes; by default one for each core.")
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    times: Annotated[
        bool, Option("--times", help="Add CPU time per slot, which differs from run to run.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run every case of a study. The same command resumes it."""
    from wavefair.experiments.sweep import sweep as run_study

    try:
        with progress("cases") as update:
            done = run_study(
                study, out=out, workers=workers, cluster=cluster, times=times, on_progress=update
            )
    except KeyboardInterrupt:
        tell("Stopped. The finished cases are kept, and the same command resumes.")
        raise
    if len(done.failed) == len(done.rows):
        raise InputError(f"Every case failed, as {done.out} records. {done.failed[0]['error']}")
    tell_failures(done.failed)
    if as_json:
        show_json(done.to_dict())
    else:
        show(done.summary())
