"""Records of options. Python's keywords, the command line and the studies all come from them.

A record imports nothing heavy at run time, which keeps `--help` instant.
"""

import builtins
import inspect
import math
import textwrap
from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, dataclass, field, fields
from difflib import get_close_matches
from functools import partial, wraps
from pathlib import Path
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, Self, TypeVar, overload

from wavefair.core.errors import check_choice, check_count, check_number, check_positive
from wavefair.core.limits import MAX_SLOTS

_Keywords = ParamSpec("_Keywords")
_Record = TypeVar("_Record", bound="Options")
_First = TypeVar("_First")
_Second = TypeVar("_Second")
_Result = TypeVar("_Result")

_DOC_WIDTH = 92  # so that `help` stays within 100 columns


class Kind(NamedTuple):
    """How a value is typed on a command line or in a study, and what it may be.

    Attributes
    ----------
    check
        Takes the option's name and a value, and refuses one that no network could take.
    is_repeated
        Whether it takes several values, which hold together.
    """

    type: builtins.type
    metavar: str
    check: Callable[[str, Any], object] = lambda name, value: None
    is_repeated: bool = False

    @property
    def is_file(self) -> bool:
        return self.metavar == "FILE"


def whole(least: int = 1, most: int | None = None) -> Kind:
    return Kind(int, "N", partial(check_count, least=least, most=most))


def number(least: float = -math.inf, most: float = math.inf) -> Kind:
    return Kind(float, "X", partial(check_number, least=least, most=most))


def choice(names: Collection[str]) -> Kind:
    return Kind(str, "NAME", lambda name, value: check_choice(name, value, names))


REQUIRED = inspect.Parameter.empty
"""In place of a default."""

POSITIVE = Kind(float, "X", check_positive)
NAME = Kind(str, "NAME")
FILE = Kind(Path, "FILE")
FLAG = Kind(bool, "")
SLOTS = whole(most=MAX_SLOTS)
WAIT = whole(least=0, most=MAX_SLOTS)


class Option(NamedTuple):
    """What is known of an option beside its value.

    Attributes
    ----------
    kind
        None for a value that only Python can give, and that is checked where it is used.
    job
        The heading that `--help` lists it under.
    in_python
        What is said of it to Python's users alone.
    on_command_line, in_studies
        Whether the verb's command takes it, and whether `compare` and `sweep` do too.
    """

    help: str
    kind: Kind | None
    job: str
    in_python: str
    on_command_line: bool
    in_studies: bool
    default: object


def option(
    default: Any,
    kind: Kind | None,
    help: str,
    *,
    job: str = "",
    in_python: str = "",
    on_command_line: bool = True,
    in_studies: bool = True,
) -> Any:
    """Declare a field of a record; see `Option`."""
    is_shown = on_command_line and kind is not None
    about = Option(help, kind, job, in_python, is_shown, is_shown and in_studies, default)
    return field(default=MISSING if default is REQUIRED else default, metadata={Option: about})


@dataclass(frozen=True, kw_only=True, eq=False)
class Options:
    """The base of the records. Each value is checked when the record is made."""

    def __new__(cls, **keywords: object) -> Self:
        record = super().__new__(cls)
        vars(record)["_passed"] = tuple(keywords)
        return record

    def __post_init__(self) -> None:
        for name, about in options_of(type(self)).items():
            value = getattr(self, name)
            if about.kind is not None and value is not about.default:
                about.kind.check(name, value)

    @classmethod
    def of(cls, values: "Options | Mapping[str, object]") -> Self:
        """Take from other values those that this record has."""
        given = values.given() if isinstance(values, Options) else values
        own = options_of(cls)
        return cls(**{name: value for name, value in given.items() if name in own})

    def given(self) -> dict[str, Any]:
        """Return the keywords that were passed, but for those that are None anyway."""
        values, options = vars(self), options_of(type(self))
        return {
            name: values[name]
            for name in values["_passed"]
            if not (values[name] is None and options[name].default is None)
        }


@dataclass(frozen=True, kw_only=True, eq=False)
class Seeded(Options):
    seed: int = option(
        0, whole(least=0), "The same input and seed give the same output.", job="Run"
    )


def options_of(record: type[Options]) -> Mapping[str, Option]:
    return {each.name: each.metadata[Option] for each in fields(record)}


class takes(Generic[_Keywords, _Record]):
    """Give a function, whose last parameter is a record, that record's fields as its keywords."""

    def __init__(self, record: Callable[_Keywords, _Record]) -> None:
        self._record: Any = record

    @overload
    def __call__(self, function: Callable[[], _Result]) -> Callable[..., _Result]: ...

    @overload
    def __call__(self, function: Callable[[_Record], _Result]) -> Callable[_Keywords, _Result]: ...

    @overload
    def __call__(
        self, function: Callable[[_First, _Record], _Result]
    ) -> Callable[Concatenate[_First, _Keywords], _Result]: ...

    @overload
    def __call__(
        self, function: Callable[[_First, _Second, _Record], _Result]
    ) -> Callable[Concatenate[_First, _Second, _Keywords], _Result]: ...

    def __call__(self, function: Callable[..., _Result]) -> Callable[..., _Result]:
        record, declared = self._record, inspect.signature(function)
        *leading, last = declared.parameters.values()
        options = options_of(record)
        known = [*options, *(each.name for each in leading)]

        @wraps(function)
        def with_keywords(*arguments: object, **keywords: object) -> _Result:
            for name in keywords:
                if name not in known:
                    raise TypeError(_unknown_keyword(function, name, known))
            try:
                signature.bind(*arguments, **keywords)
            except TypeError as error:
                raise TypeError(f"{function.__qualname__}(): {error}") from None
            own = {name: keywords.pop(name) for name in options if name in keywords}
            return function(*arguments, **keywords, **{last.name: record(**own)})

        shown = [each.replace(annotation=_Text(_readable(each.annotation))) for each in leading]
        shown = [
            each.replace(annotation=each.empty) if each.name == "self" else each for each in shown
        ]
        for each in fields(record):
            keyword = inspect.Parameter(each.name, last.KEYWORD_ONLY)
            annotation = _Text(_readable(each.type))
            shown.append(keyword.replace(default=options[each.name].default, annotation=annotation))
        returned = _Text(_readable(declared.return_annotation))
        signature = inspect.Signature(shown, return_annotation=returned)
        vars(with_keywords)["__signature__"] = signature
        with_keywords.__doc__ = with_parameters(function.__doc__ or "", record)
        return with_keywords


def with_parameters(docstring: str, record: type[Options]) -> str:
    """Add a record's options to a NumPy-style docstring, ahead of what is returned."""
    text, found, rest = inspect.cleandoc(docstring).partition("Returns\n-------")
    lines = [text.rstrip()]
    if "Parameters\n----------" not in text:
        lines += ["", "Parameters", "----------"]
    for each in fields(record):
        about = each.metadata[Option]
        lines.append(f"{each.name} : {_readable(each.type)}")
        said = f"{about.help} {about.in_python}"
        lines += textwrap.wrap(said, _DOC_WIDTH, initial_indent="    ", subsequent_indent="    ")
    return "\n".join([*lines, "", found + rest]).strip()


class _Text(str):
    """A type's name, which `help` shows without quotes."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def _readable(annotation: object) -> str:
    if isinstance(annotation, type):
        return annotation.__name__
    return str(annotation).replace("os.PathLike[str]", "PathLike")


def _unknown_keyword(function: Callable[..., object], name: str, known: list[str]) -> str:
    nearest = get_close_matches(name, known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"{function.__qualname__}() got an unexpected keyword argument {name!r}.{hint}"
