"""Let a command take a whole group of options as one parameter."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from functools import wraps
from typing import Any


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter, and hand the command the dataclass."""

    @wraps(command)
    def run(**values: Any) -> None:
        _call(command, values)

    shown: list[inspect.Parameter] = []
    for each in _flattened(command):  # an option that two groups share is shown once
        shown += [each] * all(each.name != other.name for other in shown)
    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in shown]
    vars(run)["__signature__"] = inspect.Signature(keywords)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return run


def _flattened(taker: Any) -> Iterator[inspect.Parameter]:
    parameters = inspect.signature(taker).parameters.values()
    for parameter in sorted(parameters, key=lambda each: is_dataclass(each.annotation)):
        is_group = is_dataclass(parameter.annotation)
        yield from _flattened(parameter.annotation) if is_group else [parameter]


def _call(taker: Any, values: dict[str, Any]) -> Any:
    parameters = inspect.signature(taker).parameters.items()
    return taker(
        **{
            name: _call(each.annotation, values) if is_dataclass(each.annotation) else values[name]
            for name, each in parameters
        }
    )
