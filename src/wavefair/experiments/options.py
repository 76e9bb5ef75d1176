"""The options of `compare` and `sweep`, and those that their cases take from the verbs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from wavefair.cells.model.options import GenerateChannelsOptions
from wavefair.cells.verbs.options import AllocateOptions
from wavefair.core.options import (
    FILE,
    FLAG,
    NAME,
    Kind,
    Option,
    Options,
    choice,
    option,
    options_of,
    whole,
)
from wavefair.formats.options import (
    ReadChannelsOptions,
    ReadNetworkOptions,
    SlotLength,
    TraceOptions,
)
from wavefair.links.model.options import GenerateNetworkOptions
from wavefair.links.traffic.options import TrafficOptions
from wavefair.links.verbs.options import PlanOptions, ScheduleOptions

if TYPE_CHECKING:
    from collections.abc import Callable

    from wavefair.core.files import FilePath

MAX_WORKERS = 1024

_JOB = "Study"
_DRAWN = "Generated networks"


def _ignore(done: int, total: int) -> None:
    pass


@dataclass(frozen=True, kw_only=True, eq=False)
class _WithProgress(Options):
    on_progress: Callable[[int, int], None] = option(
        _ignore, None, "It is told how many cases are done, and how many there are."
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class CompareOptions(_WithProgress):
    problem: str | None = option(
        None, choice(("links", "cells")), "links or cells, where nothing else tells.", job=_JOB
    )
    workers: int = option(
        1, whole(most=MAX_WORKERS), "Processes. With 1, the cases run in this one.", job=_JOB
    )
    device: str | None = option(
        None,
        NAME,
        "Run the GNNs of many cases as one batch on a PyTorch device, such as cuda.",
        job=_JOB,
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class SweepOptions(_WithProgress):
    out: FilePath | None = option(
        None, FILE, "The table, .csv or .json; by default STUDY.results.csv.", job="Output"
    )
    times: bool = option(
        False,
        FLAG,
        "Add each case's CPU time per slot. Without it, every run writes the same bytes.",
        job="Output",
    )
    workers: int | None = option(
        None, whole(most=MAX_WORKERS), "Local processes; by default one for each core.", job=_JOB
    )
    cluster: str | None = option(
        None,
        Kind(str, "ADDRESS"),
        "Run on this Dask scheduler's workers, in place of local processes.",
        job=_JOB,
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class DrawOptions(Options):
    """Which networks a study generates, beside their sizes."""

    family: str | None = option(
        None, NAME, "As for wavefair generate; without files, paper or cells.", job=_DRAWN
    )
    count: int | None = option(
        None, whole(), "Networks of each family and size; in compare, 10 by default.", job=_DRAWN
    )
    first_seed: int = option(0, whole(least=0), "The seed of the first of them.", job=_DRAWN)


class StudyKeys(NamedTuple):
    """What a study of one problem may set: for a run, for a generator, and for reading files."""

    run: Mapping[str, Option]
    sizes: Mapping[str, Option]
    reading: Mapping[str, Option]


def _in_studies(*records: type[Options]) -> dict[str, Option]:
    found: dict[str, Option] = {}
    for record in records:
        for name, about in options_of(record).items():
            if about.in_studies:
                found.setdefault(name, about)
    return found


def _sizes(record: type[Options]) -> dict[str, Option]:
    """A generator's seeds follow from `count` and `first_seed`."""
    return {name: about for name, about in _in_studies(record).items() if name != "seed"}


LINK_KEYS = StudyKeys(
    _in_studies(ScheduleOptions, PlanOptions, TrafficOptions, SlotLength),
    _sizes(GenerateNetworkOptions),
    _in_studies(ReadNetworkOptions),
)
CELL_KEYS = StudyKeys(
    _in_studies(AllocateOptions, TraceOptions),
    _sizes(GenerateChannelsOptions),
    _in_studies(ReadChannelsOptions),
)
