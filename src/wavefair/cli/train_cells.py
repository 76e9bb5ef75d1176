"""The `wavefair train` commands of the cell models."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from wavefair.cli.destinations import check_outputs
from wavefair.cli.reading import load_channels, refuse_without_file
from wavefair.cli.training import Epochs, ModelOut, Training
from wavefair.formats.options import ReadChannelsOptions

if TYPE_CHECKING:
    from wavefair.cells.model.channels import Channels

Files = Annotated[
    list[Path] | None,
    Argument(metavar="[CHANNELS]...", help="Your own gains; by default generated networks."),
]
Width = Annotated[int, Option(metavar="N", help="Features for each node.")]
LearningRate = Annotated[float, Option(metavar="X", help="The largest step of the optimizer.")]


@dataclass(frozen=True)
class ResilientGnnOptions:
    aps: Annotated[int, Option(metavar="N", help="APs in each network.")] = 8
    users: Annotated[int, Option(metavar="N", help="Users in each network.")] = 40
    side_m: Annotated[
        float | None, Option(metavar="M", help="The area's side; by default it grows with the APs.")
    ] = None
    networks: Annotated[int, Option(metavar="N", help="Training networks.")] = 128
    validation_networks: Annotated[
        int, Option(metavar="N", help="Networks that pick the best.")
    ] = 64
    slots: Annotated[int, Option(metavar="N", help="Scored slots, after as many of warm-up.")] = 100
    batch: Annotated[int, Option(metavar="N", help="Networks for each step.")] = 16
    depth: Annotated[int, Option(metavar="N", help="LEConv layers.")] = 2
    width: Width = 64
    features: Annotated[
        int, Option(metavar="N", help="1 is the PF ratio alone; 2 adds harm done.")
    ] = 2
    min_rate: Annotated[float, Option(metavar="X", help="Each user's minimum [bit/s/Hz].")] = 0.4
    slack_cost: Annotated[float, Option(metavar="A", help="A slack z costs A/2 * z^2.")] = 30.0
    utility: Annotated[str, Option(metavar="NAME", help="sum-rate or log.")] = "sum-rate"
    optimizer: Annotated[str, Option(metavar="NAME", help="adam or sgd.")] = "adam"
    learning_rate: LearningRate = 0.0008


def resilient_gnn(
    files: Files = None,
    *,
    out: ModelOut = Path("resilient-gnn.safetensors"),
    epochs: Epochs = 32,
    options: ResilientGnnOptions,
    training: Training,
    reading: ReadChannelsOptions,
) -> None:
    """The slides' GNN for power control and user selection, by primal-dual training."""
    from wavefair.training.resilient_gnn import ResilientGnnTrainer

    make = partial(ResilientGnnTrainer, _own(files, reading, out), epochs=epochs)
    training.run(make, options, out, epochs)


@dataclass(frozen=True)
class LearnedCellsOptions:
    steps: Annotated[int, Option(metavar="N", help="Steps in an epoch.")] = 1000
    rounds: Annotated[int, Option(metavar="N", help="Rounds of messages.")] = 4
    width: Width = 30
    learning_rate: LearningRate = 6e-3


def learned_cells(
    files: Files = None,
    *,
    out: ModelOut = Path("learned-cells.safetensors"),
    epochs: Epochs = 20,
    options: LearnedCellsOptions,
    training: Training,
    reading: ReadChannelsOptions,
) -> None:
    """The GNN of `resilient-sagnn`, which sets powers from the multipliers."""
    from wavefair.training.learned_cells import LearnedCellsTrainer

    make = partial(LearnedCellsTrainer, _own(files, reading, out), epochs=epochs)
    training.run(make, options, out, epochs)


@dataclass(frozen=True)
class LearnedReportsOptions:
    runs: Annotated[int, Option(metavar="N", help="Runs to draw for each epoch.")] = 250
    width: Width = 32
    learning_rate: LearningRate = 5e-3


def learned_reports(
    files: Files = None,
    *,
    out: ModelOut = Path("learned-reports.safetensors"),
    epochs: Epochs = 30,
    options: LearnedReportsOptions,
    training: Training,
    reading: ReadChannelsOptions,
) -> None:
    """The GNN of the default policy of `allocate`, which predicts gains from rough reports.

    On your own channels, training goes on from the shipped model.
    """
    from wavefair.models.store import load_model
    from wavefair.training.learned_reports import LearnedReportsTrainer

    start = load_model(None, LearnedReportsTrainer.kind) if files else None
    make = partial(LearnedReportsTrainer, _own(files, reading, out), epochs=epochs, start=start)
    training.run(make, options, out, epochs)


def _own(files: list[Path] | None, reading: ReadChannelsOptions, out: Path) -> list["Channels"]:
    check_outputs([(out, "a model")], files or ())
    if not files:
        refuse_without_file(reading)
    return [load_channels(path, reading) for path in files or ()]
