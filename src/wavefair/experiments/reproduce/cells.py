"""The five studies of the slides on resilient power control and user selection."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from wavefair.cells.results.result import CellResult
from wavefair.core.errors import check_choice
from wavefair.core.types import Floats
from wavefair.experiments.cases import cross_cases
from wavefair.experiments.comparison import Comparison
from wavefair.experiments.contenders import Contender
from wavefair.experiments.problems import PROBLEMS
from wavefair.experiments.reproduce import cell_plots
from wavefair.experiments.reproduce.folder import Folder
from wavefair.experiments.sources import generated_sources
from wavefair.experiments.tables import Row
from wavefair.models.store import Model

# As in the slides.
SIDE_M = 500.0
USERS = 40
WARMUP = 100
PAIRS = (6, 10, 14)
"""APs, each with one user, for power control alone."""
APS = (4, 8, 12)
"""APs that share `USERS` users."""
TRANSFER_APS = (4, 8, 16, 32)
"""APs at the slides' density, with five users each."""

ModelFor = Callable[[int, int], Model | None]
"""Returns the GNN to use for so many APs and users; None is the shipped one."""

_REDRAWS = 200
_GNN = "resilient-gnn"
_BASELINES = ("full-reuse", "itlinq", "wmmse", "fplinq")


@dataclass(frozen=True)
class CellStudies:
    """Each study writes a plot and the table behind it, under its own name."""

    folder: Folder
    model_for: ModelFor
    networks: int = 32
    min_rate: float = 0.4
    slack_cost: float = 30.0

    def run(self, names: Iterable[str]) -> None:
        rows_of = cache(lambda study: study(self))  # the two on slack share their runs
        for name in [check_choice("study", each, STUDIES) for each in names]:
            self.folder.tell(f"study {name}")
            study, plot = STUDIES[name]
            self.folder.write_table(name, rows_of(study))
            self.folder.write_plot(name, plot(rows_of(study)))

    def power_control(self) -> list[Row]:
        return [row for aps in PAIRS for row in self._means(aps, aps, self._everyone(aps, aps))]

    def growth(self) -> list[Row]:
        return [row for aps in APS for row in self._means(aps, USERS, self._everyone(aps, USERS))]

    def slack(self) -> list[Row]:
        """Return a row for each user, with its slack and its conditions."""
        return [
            {"policy": contender.name, "aps": aps, "network_seed": seed, **user}
            for aps in APS
            for contender in self._everyone(aps, USERS)[len(_BASELINES) :]
            for seed, (_, result) in enumerate(self._results(aps, USERS, SIDE_M, contender))
            for user in user_conditions(result)
        ]

    def transfer(self) -> list[Row]:
        trained = {aps: self.model_for(aps, USERS) for aps in APS}
        contenders = [Contender(f"{_GNN}, trained at {n} APs", _GNN, m) for n, m in trained.items()]
        if len({id(model) for model in trained.values()}) == 1:
            contenders = [Contender(_GNN, _GNN, trained[APS[0]])]
        contenders += [Contender(name, name) for name in ("full-reuse", "wmmse", "learned")]
        return [row for aps in TRANSFER_APS for row in self._means(aps, 5 * aps, contenders, None)]

    def _everyone(self, aps: int, users: int) -> list[Contender]:
        gnn = Contender(_GNN, _GNN, self.model_for(aps, users))
        return [
            *(Contender(name, name) for name in _BASELINES),
            gnn,
            *(Contender(name, name) for name in ("resilient-sagnn", "learned")),
        ]

    def _means(
        self, aps: int, users: int, contenders: Sequence[Contender], side_m: float | None = SIDE_M
    ) -> list[Row]:
        solved = [pair for each in contenders for pair in self._results(aps, users, side_m, each)]
        outcomes = [case.outcome_of(result) for case, result in solved]
        means = Comparison([case for case, _ in solved], outcomes).means
        rates = np.reshape([result.rates for _, result in solved], (len(means), self.networks, -1))
        return [row | _errors(each) for row, each in zip(means, rates, strict=True)]

    def _results(
        self, aps: int, users: int, side_m: float | None, contender: Contender
    ) -> list[Any]:
        problem = PROBLEMS["cells"]
        sizes = {"aps": aps, "users": users, "side_m": side_m, "count": self.networks}
        options = {**goal_for(aps, users, self.min_rate, self.slack_cost), "warmup": WARMUP}
        cases = cross_cases(problem, generated_sources(problem, sizes), [contender], options)
        return [(case, case.solve()) for case in cases]


def goal_for(aps: int, users: int, min_rate: float, slack_cost: float) -> dict[str, Any]:
    """A user that has an AP to itself gets about five times the rate, and is asked for as much."""
    scale = 5 if aps == users else 1
    return {"min_rate": min_rate * scale, "slack_cost": slack_cost / scale}


def _errors(rates: Floats) -> Row:
    """Return standard errors, by drawing again from the (networks, users) rates."""
    drawn = rates[np.random.default_rng(0).integers(len(rates), size=(_REDRAWS, len(rates)))]
    return {
        "mean_rate_error": float(drawn.mean(axis=(1, 2)).std()),
        "pooled_p5_rate_error": float(np.percentile(drawn, 5, axis=(1, 2)).std()),
    }


STUDIES: dict[str, tuple[Callable[[CellStudies], list[Row]], Callable[[list[Row]], Any]]] = {
    "power-control": (CellStudies.power_control, cell_plots.rates_against_aps),
    "growth": (CellStudies.growth, cell_plots.rates_against_aps),
    "slack-load": (CellStudies.slack, cell_plots.slack_against_load),
    "slack-snr": (CellStudies.slack, cell_plots.slack_against_snr),
    "transfer": (CellStudies.transfer, cell_plots.rates_against_aps),
}


def training_on_demand(
    folder: Folder,
    *,
    epochs: int,
    min_rate: float,
    slack_cost: float,
    seed: int = 0,
    threads: int = 1,
    **options: Any,
) -> ModelFor:
    """Train a GNN for each size when it is first needed; `options` are the trainer's."""
    from wavefair.training.resilient_gnn import ResilientGnnTrainer

    @cache
    def model_for(aps: int, users: int) -> Model:
        trainer = ResilientGnnTrainer(
            epochs=epochs,
            aps=aps,
            users=users,
            side_m=SIDE_M,
            seed=seed,
            **options | goal_for(aps, users, min_rate, slack_cost),
        )
        name = f"{_GNN}-{aps}-aps-{users}-users"
        return folder.trained(name, trainer, epochs=epochs, seed=seed, threads=threads)[0]

    return model_for


def user_conditions(result: CellResult) -> list[Row]:
    """Return each user's slack, and its mean SNR and INR with every AP at full power."""
    channels, serving = result.channels, result.serving_ap
    snr = channels.gain.mean(axis=0, dtype=float) * channels.snr_per_gain
    is_own = serving == np.arange(channels.num_aps)[:, None]
    columns = {
        "users_at_its_ap": np.bincount(serving)[serving],
        "snr_db": 10 * np.log10(snr.sum(axis=0, where=is_own)),
        "inr_db": 10 * np.log10(snr.sum(axis=0, where=~is_own)),
        "rate": result.rates,
        "slack": result.slack,
    }
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]
