"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

AsJson = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Seed = Annotated[int, Option(metavar="N", help="The same input and seed give the same output.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Write a self-contained page.")]
ColumnChoices = Annotated[
    list[str] | None,
    Option(
        metavar="ROLE=NAME",
        help="Which column or key holds a role, such as source=a_node_name, in any file that has "
        "it. The role ignore leaves one out. May be repeated.",
    ),
]
ModelFile = Annotated[
    Path | None, Option(metavar="FILE", help="Your own model, from `wavefair train`.")
]
MaxWait = Annotated[
    int | None,
    Option(metavar="N", help="The most slots in a row without service. It counts for status."),
]
SlotMs = Annotated[float | None, Option(metavar="X", help="Show times in milliseconds too.")]
SlackCost = Annotated[
    float | None,
    Option(
        metavar="A",
        help="Trade minimums for throughput: a shortfall s costs A/2 * s^2. "
        "By default minimums come first.",
    ),
]
