"""The `wavefair train` subcommands for link scheduling."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from wavefair.cli.destinations import check_outputs
from wavefair.cli.reading import load_network
from wavefair.cli.training import Epochs, ModelOut, Training
from wavefair.formats.options import ReadNetworkOptions
from wavefair.links.radio.options import RadioOptions

if TYPE_CHECKING:
    from wavefair.links.model.network import Network

OwnNetworks = Annotated[
    list[Path] | None,
    Argument(
        metavar="[NETWORK]...",
        help="Your own networks, to fine-tune the shipped model on. "
        "By default, a new model trains on generated ones.",
    ),
]
Start = Annotated[Path | None, Option(metavar="FILE", help="A model to continue from.")]


@dataclass(frozen=True)
class LearnedLinksOptions:
    forecast_epochs: Annotated[
        int, Option(metavar="N", help="How many of the epochs come before the heads are tuned.")
    ] = 5
    episodes: Annotated[int, Option(metavar="N", help="Problems per epoch.")] = 300
    validation_episodes: Annotated[int, Option(metavar="N", help="Validation problems.")] = 120
    depth: Annotated[int, Option(metavar="N", help="Message rounds of the GNN.")] = 3
    width: Annotated[int, Option(metavar="N", help="Features per link.")] = 16
    start: Start = None


def learned_links(
    *,
    networks: OwnNetworks = None,
    out: ModelOut = Path("learned-links.safetensors"),
    epochs: Epochs = 18,
    options: LearnedLinksOptions,
    reading: ReadNetworkOptions,
    radio: RadioOptions,
    training: Training,
) -> None:
    """The GNN of the default policy of `schedule`."""
    from wavefair.training.link_gnn import LinkGnnTrainer

    own = _own(networks, reading, out)
    make = partial(LinkGnnTrainer, networks=own, radio=radio.given())
    training.run(make, options, out, epochs)


@dataclass(frozen=True)
class LearnedLocalOptions:
    episodes: Annotated[int, Option(metavar="N", help="Runs to record in each epoch.")] = 32
    steps: Annotated[int, Option(metavar="N", help="Steps in an epoch.")] = 1500
    validation_episodes: Annotated[int, Option(metavar="N", help="Validation problems.")] = 16
    width: Annotated[int, Option(metavar="N", help="Features per link.")] = 32
    numbers: Annotated[int, Option(metavar="N", help="Pairs of numbers in a message.")] = 4


def learned_local(
    *,
    networks: OwnNetworks = None,
    out: ModelOut = Path("learned-local.safetensors"),
    epochs: Epochs = 24,
    options: LearnedLocalOptions,
    reading: ReadNetworkOptions,
    radio: RadioOptions,
    training: Training,
) -> None:
    """The GNN of `schedule --local-rounds`."""
    from wavefair.training.local_gnn import LocalGnnTrainer

    own = _own(networks, reading, out)
    make = partial(LocalGnnTrainer, epochs=epochs, networks=own, radio=radio.given())
    training.run(make, options, out, epochs)


@dataclass(frozen=True)
class SagnnOptions:
    min_share: Annotated[float, Option(metavar="X", help="For roll-outs and validation.")] = 0.1
    depth: Annotated[int, Option(metavar="N", help="Layers.")] = 3
    width: Annotated[int, Option(metavar="N", help="Features per link.")] = 256
    order: Annotated[int, Option(metavar="N", help="Hops per layer.")] = 1
    learning_rate: Annotated[float, Option(metavar="X", help="Adam's step.")] = 3e-4
    decay: Annotated[float, Option(metavar="X", help="On the learning rate, per epoch.")] = 0.9
    graphs: Annotated[int, Option(metavar="N", help="Training networks.")] = 100
    validation_graphs: Annotated[int, Option(metavar="N", help="Validation networks.")] = 8
    replay_graphs: Annotated[
        int, Option(metavar="N", help="Networks whose multipliers are recorded each epoch.")
    ] = 12
    replayed: Annotated[
        float, Option(metavar="X", help="The part of the draws that replay recorded multipliers.")
    ] = 0.8
    start: Start = None


def sagnn(
    *,
    out: ModelOut = Path("sagnn.safetensors"),
    epochs: Epochs = 20,
    options: SagnnOptions,
    training: Training,
) -> None:
    """The link paper's state-augmented GNN, on the paper's networks."""
    from wavefair.training.sagnn import SagnnTrainer

    training.run(SagnnTrainer, options, out, epochs)


def _own(files: list[Path] | None, reading: ReadNetworkOptions, out: Path) -> list["Network"]:
    check_outputs([(out, "a model")], files or ())
    return [load_network(path, reading) for path in files or ()]
