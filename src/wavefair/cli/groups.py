"""Let a command take a whole record of options as one parameter."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from wavefair.cli.output import with_flags
from wavefair.core.options import Kind, Option, Options, options_of


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each record that a command takes, and hand it the records.

    An option that two records share is shown once, and goes to both.
    """

    @wraps(command)
    def run(**values: object) -> None:
        _call(command, values)

    shown: dict[str, inspect.Parameter] = {}
    for each in _flattened(command):
        shown.setdefault(each.name, each.replace(kind=each.KEYWORD_ONLY))
    vars(run)["__signature__"] = inspect.Signature(list(shown.values()))
    run.__annotations__ = {name: each.annotation for name, each in shown.items()}
    return run


def parameter_for(name: str, about: Option, typed_as: Kind | None = None) -> inspect.Parameter:
    """Declare an option to Typer. It is None unless given, so that defaults live in the records."""
    assert about.kind is not None
    kind = typed_as or about.kind
    said = with_flags(about.help)
    if about.kind.is_repeated:
        said += " May be repeated."
    elif about.default is not None and kind.type is not bool:
        shown = f"{about.default:g}" if isinstance(about.default, float) else about.default
        said += f" By default {shown}."
    flag = f"--{name.replace('_', '-')}"
    declared = typer.Option(flag, metavar=kind.metavar, help=said, rich_help_panel=about.job)
    taken: Any = kind.type
    taken = list[taken] if kind.is_repeated else taken
    annotation = Annotated[taken | None, declared]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def files_in(*records: Options) -> list[Path]:
    """Return the files that these options name."""
    found = []
    for record in records:
        for name, value in record.given().items():
            kind = options_of(type(record))[name].kind
            if kind is not None and kind.is_file:
                found.append(Path(value))
    return found


def _is_record(annotation: object) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Options)


def _on_command_line(record: type[Options]) -> dict[str, Option]:
    return {name: about for name, about in options_of(record).items() if about.on_command_line}


def _flattened(taker: Any) -> Iterator[inspect.Parameter]:
    if _is_record(taker):
        yield from (parameter_for(*each) for each in _on_command_line(taker).items())
        return
    for parameter in inspect.signature(taker).parameters.values():
        if is_dataclass(parameter.annotation):
            yield from _flattened(parameter.annotation)
        else:
            yield parameter


def _call(taker: Any, values: Mapping[str, object]) -> Any:
    if _is_record(taker):
        names = _on_command_line(taker)
        return taker(**{name: values[name] for name in names if values[name] is not None})
    arguments = {}
    for name, each in inspect.signature(taker).parameters.items():
        is_group = is_dataclass(each.annotation)
        arguments[name] = _call(each.annotation, values) if is_group else values[name]
    return taker(**arguments)
