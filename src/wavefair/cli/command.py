"""What all commands do alike: options under headings, and one value for each."""

from collections import Counter
from typing import Any

from typer.core import TyperArgument, TyperCommand

from wavefair.cli.output import FLAGS, tell
from wavefair.core.errors import InputError

# What users decide first comes first. Other headings follow in their own order.
_FIRST_JOBS = ("Arguments", "Minimums", "Traffic", "Run", "Policy", "Output")


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a second file, since a verdict on the last alone would pass for one on both."""
        FLAGS.update(_flags_of(ctx.find_root().command))
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not option.multiple and isinstance(values[str(option.name)], str):
                problem = f"{option.opts[0]} is given {times} times, and takes one value"
                if str(option.metavar).startswith("FILE"):
                    raise InputError(f"{problem}. Give one file.")
                tell(f"{problem}. The last holds.")
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        by_job: dict[str, list[tuple[str, str]]] = {job: [] for job in _FIRST_JOBS}
        for option in self.get_params(ctx):
            job = getattr(option, "rich_help_panel", None) or "Options"
            if (record := option.get_help_record(ctx)) is not None:
                heading = "Arguments" if isinstance(option, TyperArgument) else job
                by_job.setdefault(heading, []).append(record)
        for job in sorted(by_job, key=lambda job: job == "Options"):
            if by_job[job]:
                with formatter.section(job):
                    formatter.write_dl(by_job[job])


def _flags_of(command: Any) -> set[str]:
    found = {flag for option in command.params for flag in option.opts}
    for each in getattr(command, "commands", {}).values():
        found |= _flags_of(each)
    return found
