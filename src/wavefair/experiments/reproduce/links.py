"""Tables 1 and 2 and Figures 1a, 1b and 2 of the link-scheduling paper."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from wavefair.core.errors import InputError, check_count
from wavefair.core.multipliers import PAPER_RULE
from wavefair.core.types import Floats
from wavefair.experiments.cases import cross_cases
from wavefair.experiments.comparison import Comparison
from wavefair.experiments.contenders import Contender
from wavefair.experiments.problems import PROBLEMS
from wavefair.experiments.reproduce.folder import Folder
from wavefair.experiments.sources import generated_sources
from wavefair.links.online.ledger import PERIOD
from wavefair.links.online.policies.max_weight import MaxWeight
from wavefair.links.results.result import LinkResult
from wavefair.links.verbs.schedule import schedule
from wavefair.models.store import Model
from wavefair.report.style import SERIES, add_legend, axes, new_figure, share_legend

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHARES = (0.1, 0.125, 0.15)

_FIRST_SLOTS = 25  # that the paper's Figure 2 shows
_SMOOTHING = 5  # epochs in the running mean of its Figure 1a
_BASELINES = ("p-persistent", "p-persistent-ca", "fplinq")
_PUBLISHED = """The paper's Table 1, on its own networks:
policy               active %       short %
p-persistent      2.69 ± 0.08  97.57 ± 0.62
p-persistent-ca   6.27 ± 0.14  85.47 ± 1.44
fplinq           25.09 ± 0.75  74.91 ± 0.75
mwis             27.12 ± 0.21   1.55 ± 0.34
sagnn            21.91 ± 0.26   0.75 ± 0.45"""


def reproduce_links(
    folder: Folder,
    *,
    models: Mapping[float, Sequence[Model | None]],
    curves: Mapping[float, Sequence[Floats]],
    networks: int = 10,
) -> Comparison:
    """Write the tables and figures, from each share's models and training curves."""
    problem = PROBLEMS["links"]
    sources = generated_sources(problem, {"family": "paper", "count": networks})
    cases, outcomes = [], []
    violations = defaultdict[float, list[float]](list)
    reached = defaultdict[float, dict[str, list[Floats]]](lambda: defaultdict(list))
    for share in SHARES:
        folder.tell(f"share {share}: running every policy on {networks} networks")
        contenders = [
            *(Contender(name, name) for name in _BASELINES),
            Contender("mwis", MaxWeight(rule=PAPER_RULE)),
            *(Contender("sagnn", "sagnn", model) for model in models[share]),
            Contender("learned", "learned"),
        ]
        for case in cross_cases(problem, sources, contenders, {"min_share": share}):
            result = case.solve()
            cases.append(case)
            outcomes.append(case.outcome_of(result))
            reached[share][case.contender.name].append(percent_reached(result, _FIRST_SLOTS))
            if case.contender.name == "sagnn":
                violations[share] += (1 - result.shares[result.short] / share).tolist()

    comparison = Comparison(cases, outcomes)
    folder.write_text("tables", f"{comparison.summary()}\n\n{_PUBLISHED}")
    folder.write_table("tables", comparison.means)
    folder.write_table("cases", comparison.rows)
    if curves:
        folder.write_plot("figure-1a", _plot_training(curves))
    folder.write_plot("figure-1b", _plot_violations(violations))
    folder.write_plot("figure-2", _plot_reached(reached))
    return comparison


def train_sagnns(
    folder: Folder, *, runs: int, epochs: int, seed: int = 0, threads: int = 1, **options: Any
) -> tuple[dict[float, list[Model]], dict[float, list[Floats]]]:
    """Return each share's models, and their percentage of links short after each epoch.

    A single run trains at the first share and is validated at all three. Otherwise each share
    gets a third of the runs. `options` are those of `SagnnTrainer`.
    """
    from wavefair.links.model.generator import generate_network
    from wavefair.training.graphs import VALIDATION_SEEDS
    from wavefair.training.sagnn import SagnnTrainer

    if check_count("runs", runs) > 1 and runs % len(SHARES):
        raise InputError(f"runs is {runs}; give 1, or a multiple of 3 such as the paper's 9.")

    class AtEveryShare(SagnnTrainer):
        def validate(self, model: Model) -> dict[str, float]:
            figures = super().validate(model)
            seeds = VALIDATION_SEEDS + np.arange(self.options["validation_graphs"])
            networks = [generate_network(seed=each) for each in seeds]
            for share in SHARES[1:]:
                results = (
                    schedule(n, min_share=share, policy="sagnn", model=model) for n in networks
                )
                figures[f"short_percent_{share}"] = np.mean([100 * r.short.mean() for r in results])
            return figures

    models, curves = defaultdict(list), defaultdict(list)
    for run in range(runs):
        share, run_seed = SHARES[run % len(SHARES)], seed + run
        trainer = (AtEveryShare if runs == 1 else SagnnTrainer)(
            min_share=share, seed=run_seed, **options
        )
        name = f"sagnn-{'all-shares' if runs == 1 else share}-seed-{run_seed}"
        model, history = folder.trained(
            name, trainer, epochs=epochs, seed=run_seed, threads=threads
        )
        for each in SHARES if runs == 1 else [share]:
            figure = "short_percent" if each == share else f"short_percent_{each}"
            models[each].append(model)
            curve = [history.get(epoch + 1, {}).get(figure, np.nan) for epoch in range(epochs)]
            curves[each].append(np.array(curve))
    return models, curves


def percent_reached(result: LinkResult, slots: int) -> Floats:
    """Return the percentage of links that have succeeded by the end of each of the first slots."""
    sent, succeeded = result.transmissions, result.score.succeeded
    first = np.full(result.network.num_links, slots)
    np.minimum.at(first, sent.link[succeeded], sent.slot[succeeded])
    return 100 * np.bincount(first, minlength=slots)[:slots].cumsum() / len(first)


def _plot_training(curves: Mapping[float, Sequence[Floats]]) -> "Figure":
    figure = new_figure(6.4, 4)
    ax, entries = axes(figure.add_subplot()), []
    for (share, runs), color in zip(curves.items(), SERIES, strict=False):
        epochs = np.arange(1, len(runs[0]) + 1)
        windows = [np.array(runs)[:, max(0, last - _SMOOTHING) : last] for last in epochs]
        smooth = np.ma.array([np.ma.masked_invalid(window).mean(axis=1) for window in windows])
        mean, deviation = smooth.mean(axis=1), smooth.std(axis=1)
        ax.fill_between(epochs, mean - deviation, mean + deviation, color=color, alpha=0.2, lw=0)
        entries.append((ax.plot(epochs, mean, ".-", color=color)[0], f"share {share}"))
    add_legend(ax, entries)
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    ax.set(xlabel=f"epoch (running mean of {_SMOOTHING})", ylim=(0, None))
    ax.set_ylabel("validation links short [%]")
    return figure


def _plot_violations(violations: Mapping[float, list[float]]) -> "Figure":
    figure = new_figure(6.4, 4)
    ax = axes(figure.add_subplot())
    names = [f"share {share}\n{len(levels):,} links short" for share, levels in violations.items()]
    ax.boxplot(list(violations.values()), tick_labels=names, flierprops={"markersize": 3})
    ax.set(ylabel="shortfall of sagnn, as a part of the minimum", ylim=(0, 1.03))
    return figure


def _plot_reached(reached: Mapping[float, Mapping[str, list[Floats]]]) -> "Figure":
    figure = new_figure(11, 3.8)
    panels = figure.subplots(1, len(reached), sharey=True)
    for ax, (share, policies) in zip(panels, reached.items(), strict=True):
        for (name, curves), color in zip(policies.items(), SERIES, strict=False):
            slots = np.arange(1, _FIRST_SLOTS + 1)
            mean, deviation = np.mean(curves, axis=0), np.std(curves, axis=0)
            axes(ax).plot(slots, mean, color=color, label=name)
            ax.fill_between(slots, mean - deviation, mean + deviation, color=color, alpha=0.2, lw=0)
        ax.set(title=f"share {share}", xlabel=f"slots so far, of {PERIOD}", ylim=(0, 102))
    panels[0].set_ylabel("links that have got through [%], ± deviation")
    share_legend(figure)
    return figure
