"""Where a case's network comes from: a file, a generator, or memory."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, Self

from wavefair.core.errors import InputError, check_choice
from wavefair.core.limits import check_limit
from wavefair.core.options import options_of
from wavefair.experiments.attachments import Attachment
from wavefair.experiments.options import DrawOptions
from wavefair.experiments.problems import PROBLEMS, Problem
from wavefair.experiments.settings import checked, crossed, kinds_of

MAX_CASES = 1_000_000


@dataclass(frozen=True, eq=False)
class Source:
    """One network, which a worker can load by itself.

    Attributes
    ----------
    name
        The file as the user wrote it, or the family.
    settings
        The reader's or the generator's keywords, as the user gave them.
    seed
        The generator's seed; None for any other network.
    folder
        What a file's name is relative to.
    """

    problem: str
    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int | None = None
    folder: Path | None = None
    network: Any = None

    @cached_property
    def files(self) -> dict[str, Path]:
        """The network's own file, and those that its settings name."""
        if self.folder is None:
            return {}
        reading = PROBLEMS[self.problem].reading
        named = {key: value for key, value in self.settings.items() if reading[key].is_file}
        return {key: self.folder / name for key, name in {"path": self.name, **named}.items()}

    @cached_property
    def key(self) -> str:
        """Changes whenever the network would."""
        contents = [file_digest(path) for path in self.files.values()]
        return digest(self.problem, self.name, self.settings, self.seed, contents)

    def load(self) -> Any:
        return _kept(self) if self.network is None else self.network

    def lasting(self, slots: int | None) -> Self:
        """Return a generator of traces that draws so many slots, unless it has its own length."""
        if slots is None or self.seed is None or "slots" not in PROBLEMS[self.problem].sizes:
            return self
        return replace(self, settings={"slots": slots, **self.settings})

    def without_files(self) -> Self:
        """Return the same source with its files already read."""
        return self if self.folder is None else replace(self, network=_made(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Source) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)


def file_sources(
    problem: Problem, names: list[str], reading: Mapping[str, Any], folder: Path = Path()
) -> list[Source]:
    settings = {}
    for key, value in reading.items():
        kind = problem.reading[check_choice("key for files", key, problem.reading)]
        settings[key] = checked(key, value, kind)
    return [Source(problem.name, name, settings, folder=folder) for name in names]


def generated_sources(problem: Problem, settings: Mapping[str, Any]) -> list[Source]:
    """Return `count` networks, from `first_seed` on, for each family and each size."""
    kinds = {**kinds_of(options_of(DrawOptions)), **problem.sizes}
    values = crossed({"family": next(iter(problem.families)), **settings}, kinds)
    counts = values.pop("count", [1])
    firsts = values.pop("first_seed", [0])
    if len(counts) > 1 or len(firsts) > 1:
        raise InputError("count and first_seed take one number each.")
    [count], [first] = counts, firsts
    check_limit("networks", count * prod(map(len, values.values())), MAX_CASES, "Split the study.")
    families = [check_choice("family", each, problem.families) for each in values.pop("family")]
    return [
        Source(problem.name, family, dict(zip(values, sizes, strict=True)), seed)
        for family, *sizes in product(families, *values.values())
        for seed in range(first, first + count)
    ]


def digest(*parts: Any) -> str:
    text = json.dumps(
        parts,
        sort_keys=True,
        default=lambda each: repr(each) if isinstance(each, Attachment) else str(each),
    )
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a readable file.") from error


def _made(source: Source) -> Any:
    problem = PROBLEMS[source.problem]
    if source.folder is None:
        return problem.generate(source.name, seed=source.seed or 0, **source.settings)
    given = {**source.settings, **source.files}
    key, network = source.key, problem.read(given.pop("path"), **given)
    if replace(source).key != key:  # a copy looks at the files again
        raise InputError(f"{source.name} changed while the cases ran. Run them again.")
    return network


_kept = lru_cache(maxsize=2)(_made)  # cases on one network follow each other
