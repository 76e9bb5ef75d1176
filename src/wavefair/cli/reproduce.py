"""`wavefair reproduce`: one subcommand for each paper."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from wavefair.cli.command import Command
from wavefair.cli.options import AsJson, Seed
from wavefair.cli.output import show, show_json, tell
from wavefair.cli.training import Device, Epochs, Threads, require_torch
from wavefair.core.errors import InputError, check_count

if TYPE_CHECKING:
    from wavefair.experiments.reproduce.folder import Folder
    from wavefair.models.store import Model

app = typer.Typer(
    help="Regenerate a paper's tables and figures. The same command resumes its training.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

OutFolder = Annotated[Path, Option(metavar="FOLDER", help="For the tables, plots and models.")]
Networks = Annotated[int, Option(metavar="N", help="Test networks for each point.")]
TrainingNetworks = Annotated[
    int | None, Option(metavar="N", help="Networks to train on; by default as for `train`.")
]
ValidationNetworks = Annotated[
    int | None, Option(metavar="N", help="Networks that pick the best epoch; also as for `train`.")
]
Shipped = Annotated[bool, Option("--shipped", help="Use the shipped model, and train nothing.")]
GivenModel = Annotated[
    Path | None, Option(metavar="FILE", help="Use this model, and train nothing.")
]


@app.command(cls=Command)
def links(
    out: OutFolder = Path("link-paper"),
    runs: Annotated[int, Option(metavar="N", help="Training runs: 1, or the paper's 9.")] = 1,
    shipped: Shipped = False,
    model: GivenModel = None,
    networks: Networks = 10,
    epochs: Epochs = 20,
    training_networks: TrainingNetworks = None,
    validation_networks: ValidationNetworks = None,
    width: Annotated[int, Option(metavar="N", help="Features per link.")] = 256,
    seed: Seed = 0,
    device: Device = "cpu",
    threads: Threads = 1,
    as_json: AsJson = False,
) -> None:
    """The link paper's Tables 1 and 2 and Figures 1a, 1b and 2, at three shares."""
    from wavefair.experiments.reproduce.links import SHARES, reproduce_links, train_sagnns

    folder, given = _prepare(out, networks, "sagnn", model, shipped)
    if given:
        tell("Figure 1a follows a training run, so it is left out.")
        models: Any = dict.fromkeys(SHARES, given)
        curves: Any = {}
    else:
        models, curves = train_sagnns(
            folder,
            runs=runs,
            epochs=epochs,
            **_chosen(graphs=training_networks, validation_graphs=validation_networks),
            width=width,
            seed=seed,
            device=device,
            threads=threads,
        )
    comparison = reproduce_links(folder, models=models, curves=curves, networks=networks)
    if not as_json:
        show(comparison.summary())
    _finish(folder, as_json, means=comparison.means)


@app.command(cls=Command)
def cells(
    out: OutFolder = Path("cell-slides"),
    study: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="power-control, growth, slack-load, slack-snr or transfer. "
            "May be repeated; by default all.",
        ),
    ] = None,
    shipped: Shipped = False,
    model: GivenModel = None,
    networks: Networks = 32,
    min_rate: Annotated[float, Option(metavar="X", help="Each user's minimum [bit/s/Hz].")] = 0.4,
    slack_cost: Annotated[float, Option(metavar="A", help="A slack z costs A/2 * z^2.")] = 30.0,
    epochs: Epochs = 32,
    training_networks: TrainingNetworks = None,
    validation_networks: ValidationNetworks = None,
    seed: Seed = 0,
    device: Device = "cpu",
    threads: Threads = 1,
    as_json: AsJson = False,
) -> None:
    """The five studies of the slides on power control and user selection."""
    from wavefair.experiments.reproduce.cells import STUDIES, CellStudies, training_on_demand

    folder, given = _prepare(out, networks, "resilient-gnn", model, shipped)
    model_for = (
        (lambda aps, users: given[0])
        if given
        else training_on_demand(
            folder,
            epochs=epochs,
            **_chosen(networks=training_networks, validation_networks=validation_networks),
            min_rate=min_rate,
            slack_cost=slack_cost,
            seed=seed,
            device=device,
            threads=threads,
        )
    )
    CellStudies(folder, model_for, networks, min_rate, slack_cost).run(study or STUDIES)
    _finish(folder, as_json)


def _prepare(
    out: Path, networks: int, kind: str, model: Path | None, shipped: bool
) -> tuple["Folder", list["Model"]]:
    """Return the folder, and the one model to use throughout, or none if they are to be trained."""
    from wavefair.experiments.reproduce.folder import Folder
    from wavefair.models.store import load_model

    check_count("networks", networks)
    if shipped and model:
        raise InputError("Give --shipped or --model, not both.")
    given = [load_model(model, kind)] if shipped or model else []
    if not given:
        require_torch()
    return Folder(out, tell), given


def _chosen(**options: int | None) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _finish(folder: "Folder", as_json: bool, **more: object) -> None:
    if as_json:
        show_json({"files": [str(path) for path in folder.written], **more})
    else:
        show(f"Wrote in {folder.path}: {', '.join(path.name for path in folder.written)}.")
