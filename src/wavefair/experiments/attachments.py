"""Traffic and rate traces that travel with a case, so that a worker needs none of the files."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from wavefair.cells.model.standard_rates import NAMES, standard_table
from wavefair.core.errors import InputError
from wavefair.formats.source import read_bytes


@dataclass(frozen=True, eq=False)
class Attachment:
    """A file's bytes, or an object. Tables show its `name`, and its `repr` keys a case."""

    name: str
    content: Any

    @classmethod
    def of(cls, given: Any, place: int, folder: Path) -> Self:
        if isinstance(given, str) and given in NAMES and not (folder / given).exists():
            return cls(given, standard_table(given))
        if isinstance(given, str | PathLike):
            return cls(str(given), read_bytes(folder / given))
        return cls("none" if given is None else str(place), given)

    @contextmanager
    def opened(self) -> Iterator[Any]:
        """Yield the object, or a path with the file's content."""
        if not isinstance(self.content, bytes):
            yield self.content
            return
        with TemporaryDirectory() as folder:
            (path := Path(folder, Path(self.name).name)).write_bytes(self.content)
            try:
                yield path
            except InputError as error:
                raise InputError(str(error).replace(str(path), self.name)) from error

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        is_file = isinstance(self.content, bytes)
        return f"{self.name} {hashlib.sha256(self.content).hexdigest() if is_file else ''}"
