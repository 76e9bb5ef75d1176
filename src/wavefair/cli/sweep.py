"""`wavefair sweep`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from wavefair.cli.groups import with_option_groups
from wavefair.cli.options import AsJson
from wavefair.cli.output import show, show_json, tell
from wavefair.cli.progress import progress, tell_failures
from wavefair.core.errors import InputError
from wavefair.experiments.options import SweepOptions


@with_option_groups
def sweep(
    study: Annotated[Path, Argument(metavar="STUDY.toml", help="Networks, policies and options.")],
    *,
    options: SweepOptions,
    as_json: AsJson = False,
) -> None:
    """Run every case of a study. The same command resumes it."""
    from wavefair.experiments.sweep import sweep as run_study

    try:
        with progress("cases") as update:
            done = run_study(study, on_progress=update, **options.given())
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
