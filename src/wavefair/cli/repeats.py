"""Options that take one value and are given several, of which Typer keeps the last."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from wavefair.cli.output import tell
from wavefair.core.errors import InputError


class OneValueEach(TyperCommand):
    """Refuses a second file, since a verdict on the last alone would pass for one on both."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not option.multiple and isinstance(values[str(option.name)], str):
                problem = f"{option.opts[0]} is given {times} times, and takes one value"
                if str(option.metavar).startswith("FILE"):
                    raise InputError(f"{problem}. Give one file.")
                tell(f"{problem}. The last holds.")
        return super().parse_args(ctx, args)
