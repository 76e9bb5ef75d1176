"""`wavefair compare`."""

import inspect
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from wavefair.cli.destinations import check_outputs
from wavefair.cli.groups import parameter_for, with_option_groups
from wavefair.cli.options import AsJson, output
from wavefair.cli.output import show, show_json, tell
from wavefair.cli.progress import progress, tell_failures
from wavefair.cli.training import require_torch
from wavefair.core.errors import InputError
from wavefair.core.options import Kind, Option, options_of
from wavefair.experiments.options import CELL_KEYS, LINK_KEYS, CompareOptions, DrawOptions

_SAMPLE = {"count", "first_seed"}
_HOW_DRAWN = {"first_seed", "static", "speed_m_s"}  # which a user may mean for a file

_RUN = {**CELL_KEYS.run, **LINK_KEYS.run}
_READING = {**CELL_KEYS.reading, **LINK_KEYS.reading}
_DRAWN = {
    name: about
    for name, about in {**options_of(DrawOptions), **LINK_KEYS.sizes, **CELL_KEYS.sizes}.items()
    if name not in _RUN
}
_ALL = {**_RUN, **_DRAWN} | {name: about for name, about in _READING.items() if name not in _RUN}


def _for_both(name: str, about: Option) -> Option:
    """Say what an option means for each problem, where that differs."""
    for_links = {**LINK_KEYS.reading, **LINK_KEYS.run}.get(name)
    for_cells = {**CELL_KEYS.reading, **CELL_KEYS.run}.get(name)
    if for_links is None or for_cells is None or for_links.help == for_cells.help:
        return about
    return about._replace(help=f"Links: {for_links.help} Cells: {for_cells.help}")


def _is_list(name: str) -> bool:
    """Whether each of several values is tried in turn."""
    kind = _ALL[name].kind
    if kind is None or kind.is_repeated or kind.type in (bool, Path):
        return False
    return (name in _RUN or name in _DRAWN) and name not in _SAMPLE


def _declared(name: str, about: Option) -> inspect.Parameter:
    if about.kind is None or not _is_list(name):
        return parameter_for(name, about)
    texts = Kind(str, f"{about.kind.metavar},...", is_repeated=True)
    return parameter_for(name, about, texts)


def _with_study_options(command: Any) -> Any:
    """Declare every option of a study, which the command takes as `**given`."""
    *own, _ = inspect.signature(command).parameters.values()
    studied = [_declared(name, _for_both(name, about)) for name, about in _ALL.items()]
    command.__signature__ = inspect.Signature([*own, *studied])
    return command


@with_option_groups
@_with_study_options
def compare(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[NETWORKS]...", help="Networks or channels; by default generated ones."
        ),
    ] = None,
    *,
    policy: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME,...",
            help="Policies, the yardstick plan or hindsight, NAME=MODEL_FILE or module:Class. "
            "By default every built-in policy. The others are set against the first.",
            rich_help_panel="Policy",
        ),
    ] = None,
    options: CompareOptions,
    out: Annotated[Path | None, output("Write each case's figures, as .csv or .json.")] = None,
    as_csv: Annotated[
        bool, typer.Option("--csv", help="Print the means as CSV.", rich_help_panel="Output")
    ] = False,
    as_json: AsJson = False,
    **given: Any,
) -> None:
    """Run policies side by side, and give each figure's mean and their paired differences.

    An option that ends in ,... takes several values between commas, and each is tried.
    """
    from wavefair.experiments import tables
    from wavefair.experiments.compare import USUAL_COUNT
    from wavefair.experiments.compare import compare as run_comparison

    if as_csv and as_json:
        raise InputError("Give --csv or --json, not both.")
    if options.device is not None:
        require_torch()
    policies = None if policy is None else _split(policy)
    models = [Path(each.partition("=")[2]) for each in policies or () if "=" in each]
    values = {name: _parsed(name, value) for name, value in given.items() if value is not None}
    check_outputs([(out, "a table")], [*(files or ()), *models, *_files_in(values)])
    networks: list[object] = list(files or ())
    drawn = {name: values.pop(name) for name in _DRAWN if name in values}
    if files and drawn and drawn.keys() <= _HOW_DRAWN:
        raise InputError(
            f"`{next(iter(drawn))}` is for generated networks, and does not change a file. "
            "Leave it out, or add `count` to draw some beside the files."
        )
    if drawn:
        networks.append({"count": USUAL_COUNT} | drawn)
    with progress("cases") as update:
        found = run_comparison(networks, policies, on_progress=update, **options.given(), **values)
    for note in found.notes:
        tell(note)
    tell_failures(found.failed)
    if out is not None:
        tables.write_rows(found.rows, out)
    if as_json:
        show_json(found.to_dict())
    elif as_csv:
        sys.stdout.writelines(tables.csv_lines(found.means))
    else:
        show(found.summary())


def _parsed(name: str, given: Any) -> object:
    """Return one value, or a list of several."""
    kind = _ALL[name].kind
    if kind is None or not _is_list(name):
        return given
    values = []
    for text in _split(given):
        try:
            values.append(kind.type(text))
        except ValueError:
            wanted = "whole numbers" if kind.type is int else "numbers"
            raise InputError(f"{name} is {text!r}; give {wanted} between commas.") from None
    return values if len(values) > 1 else values[0]


def _files_in(values: Mapping[str, Any]) -> list[Path]:
    found = []
    for name, value in values.items():
        kind = _ALL[name].kind
        if kind is not None and kind.is_file:
            found += [Path(each) for each in (value if isinstance(value, list) else [value])]
    return found


def _split(values: list[str]) -> list[str]:
    return [part.strip() for value in values for part in value.split(",")]
