"""The options that only the command line has: what it writes and prints."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option


def output(help: str, metavar: str = "FILE") -> Any:
    """Declare an option that names a file to write."""
    return Option(metavar=metavar, help=help, rich_help_panel="Output")


AsJson = Annotated[
    bool, Option("--json", help="Print one JSON object and nothing else.", rich_help_panel="Output")
]
Seed = Annotated[int, Option(metavar="N", help="The same input and seed give the same output.")]
Report = Annotated[Path | None, output("Write a self-contained page.", "FILE.html")]
