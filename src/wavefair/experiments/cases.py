"""A case is one policy on one network, with one value of each option and one seed."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from wavefair import __version__
from wavefair.core.errors import InputError
from wavefair.core.limits import check_limit
from wavefair.core.types import Floats
from wavefair.experiments.attachments import Attachment
from wavefair.experiments.contenders import Contender
from wavefair.experiments.problems import PROBLEMS, Problem
from wavefair.experiments.settings import as_list, crossed
from wavefair.experiments.sources import MAX_CASES, Source, digest
from wavefair.formats.tables.roles import choosing

TIME = "time_per_slot_s"

# A case's key holds the first release whose results it can keep. For these options, the verdicts
# of earlier ones were wrong.
_REJUDGED = ("flows", "demand", "demands", "downlink", "arrivals", "rate_table")

# These options have kernels of their own to load.
_WITH_OWN_KERNELS = {"csi_delay": 1, "csi_period": 2, "csi_noise_db": 1.0, "rate_table": "5g-nr"}


class Outcome(NamedTuple):
    """A case's figures, or why it has none. `rates` holds each user's rate, for cells."""

    figures: Mapping[str, Any]
    error: str | None = None
    rates: Floats | None = None
    release: str | None = __version__


Finishing: TypeAlias = Generator[tuple[int, Outcome], None, None]
"""Each case's index and outcome, in the order in which they finish."""


@dataclass(frozen=True, eq=False)
class Case:
    source: Source
    contender: Contender
    options: Mapping[str, Any]
    seed: int

    @property
    def problem(self) -> Problem:
        return PROBLEMS[self.source.problem]

    @property
    def key(self) -> str:
        """Names the case across runs. It changes with the content of the case's files."""
        policy = self.contender.name, self.contender.model_digest
        is_rejudged = not self.options.keys().isdisjoint(_REJUDGED)
        return digest(
            "0.3.0" if is_rejudged else "0.1.0", self.source.key, policy, self.options, self.seed
        )

    def solve(self) -> Any:
        """Return the full result."""
        policy, model = self.contender.fresh(), self.contender.model
        network = self.source.lasting(self.options.get("slots")).load()
        if isinstance(policy, str):
            _warm_up(self.source.problem, policy, frozenset(self.options))
        with ExitStack() as stack:
            options = {
                name: stack.enter_context(value.opened())
                if isinstance(value, Attachment)
                else value
                for name, value in self.options.items()
            }
            stack.enter_context(choosing(self.source.settings.get("column"), strict=False))
            return self.problem.solve(network, policy, model, seed=self.seed, **options)

    def outcome_of(self, result: Any) -> Outcome:
        figures = self.problem.figures(result) | {TIME: result.decision_time_s}
        if self.source.folder is not None:
            figures["notes"] = " ".join(self.source.load().notes) or None
        return Outcome(figures, rates=getattr(result, "rates", None))

    def run(self) -> Outcome:
        """Return the figures. Whatever goes wrong is recorded, so that other cases go on."""
        try:
            return self.outcome_of(self.solve())
        except Exception as error:
            return failure(error)


def failure(error: BaseException) -> Outcome:
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return Outcome({}, f"{kind}{error}")


def cross_cases(
    problem: Problem,
    sources: Sequence[Source],
    contenders: Sequence[Contender],
    options: Mapping[str, Any],
    folder: Path = Path(),
) -> list[Case]:
    """Return every combination, network by network. Each option, `seed` too, may be a list."""
    options = dict(options)
    for name in options:
        if name not in problem.options or not problem.options[name].is_file:
            continue
        given = [options[name]] if hasattr(options[name], "ndim") else as_list(options[name])
        options[name] = [Attachment.of(each, at, folder) for at, each in enumerate(given)]
    values = crossed(options, problem.options)
    total = len(sources) * len(contenders) * prod(map(len, values.values()))
    check_limit("cases", total, MAX_CASES, "Split the study.")
    seeds = values.pop("seed", [0])
    settings = [
        {name: value for name, value in zip(values, chosen, strict=True) if value is not None}
        for chosen in product(*values.values())
    ]
    return [
        Case(source, contender, setting, seed)
        for source, setting, contender, seed in product(sources, settings, contenders, seeds)
    ]


@cache
def _warm_up(problem_name: str, policy: str, options: frozenset[str]) -> None:
    """Load the policy's kernels and libraries, so that no case is timed doing so."""
    problem: Any = PROBLEMS[problem_name]
    with suppress(InputError):
        more = {name: value for name, value in _WITH_OWN_KERNELS.items() if name in options}
        problem.solve(problem.tiny(), policy, None, **{**problem.warm_up, **more})
