"""The `wavefair train` subcommands for link scheduling."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wavefair.cli.destinations import check_outputs
from wavefair.cli.groups import with_option_groups
from wavefair.cli.reading import load_network
from wavefair.cli.training import Epochs, ModelOut, Training, require_torch
from wavefair.formats.options import ReadNetworkOptions
from wavefair.links.radio.options import RadioOptions

OwnNetworks = Annotated[
    list[Path] | None,
    Argument(
        metavar="[NETWORK]...",
        help="Your own networks, to fine-tune the shipped model on. "
        "By default, a new model trains on generated ones.",
    ),
]
Start = Annotated[Path | None, Option(metavar="FILE", help="A model to continue from.")]


@with_option_groups
def learned_links(
    *,
    networks: OwnNetworks = None,
    out: ModelOut = Path("learned-links.safetensors"),
    epochs: Epochs = 18,
    forecast_epochs: Annotated[
        int, Option(metavar="N", help="How many of the epochs come before the heads are tuned.")
    ] = 5,
    episodes: Annotated[int, Option(metavar="N", help="Problems per epoch.")] = 300,
    validation_episodes: Annotated[int, Option(metavar="N", help="Validation problems.")] = 120,
    depth: Annotated[int, Option(metavar="N", help="Message rounds of the GNN.")] = 3,
    width: Annotated[int, Option(metavar="N", help="Features per link.")] = 16,
    start: Start = None,
    reading: ReadNetworkOptions,
    radio: RadioOptions,
    training: Training,
) -> None:
    """The GNN of the default policy of `schedule`."""
    check_outputs([(out, "a model")], networks or ())
    require_torch()
    from wavefair.training.link_gnn import LinkGnnTrainer

    trainer = LinkGnnTrainer(
        networks=[load_network(path, reading) for path in networks or ()],
        radio=radio.given(),
        depth=depth,
        width=width,
        forecast_epochs=forecast_epochs,
        episodes=episodes,
        validation_episodes=validation_episodes,
        start=start,
        seed=training.seed,
        device=training.device,
    )
    training.run(trainer, out, epochs)


@with_option_groups
def learned_local(
    *,
    networks: OwnNetworks = None,
    out: ModelOut = Path("learned-local.safetensors"),
    epochs: Epochs = 24,
    episodes: Annotated[int, Option(metavar="N", help="Runs to record in each epoch.")] = 32,
    steps: Annotated[int, Option(metavar="N", help="Steps in an epoch.")] = 1500,
    validation_episodes: Annotated[int, Option(metavar="N", help="Validation problems.")] = 16,
    width: Annotated[int, Option(metavar="N", help="Features per link.")] = 32,
    numbers: Annotated[int, Option(metavar="N", help="Pairs of numbers in a message.")] = 4,
    reading: ReadNetworkOptions,
    radio: RadioOptions,
    training: Training,
) -> None:
    """The GNN of `schedule --local-rounds`."""
    check_outputs([(out, "a model")], networks or ())
    require_torch()
    from wavefair.training.local_gnn import LocalGnnTrainer

    trainer = LocalGnnTrainer(
        epochs=epochs,
        networks=[load_network(path, reading) for path in networks or ()],
        radio=radio.given(),
        width=width,
        numbers=numbers,
        episodes=episodes,
        steps=steps,
        validation_episodes=validation_episodes,
        seed=training.seed,
        device=training.device,
    )
    training.run(trainer, out, epochs)


@with_option_groups
def sagnn(
    *,
    out: ModelOut = Path("sagnn.safetensors"),
    epochs: Epochs = 20,
    min_share: Annotated[float, Option(metavar="X", help="For roll-outs and validation.")] = 0.1,
    depth: Annotated[int, Option(metavar="N", help="Layers.")] = 3,
    width: Annotated[int, Option(metavar="N", help="Features per link.")] = 256,
    order: Annotated[int, Option(metavar="N", help="Hops per layer.")] = 1,
    learning_rate: Annotated[float, Option(metavar="X", help="Adam's step.")] = 3e-4,
    decay: Annotated[float, Option(metavar="X", help="On the learning rate, per epoch.")] = 0.9,
    graphs: Annotated[int, Option(metavar="N", help="Training networks.")] = 100,
    validation_graphs: Annotated[int, Option(metavar="N", help="Validation networks.")] = 8,
    replay_graphs: Annotated[
        int, Option(metavar="N", help="Networks whose multipliers are recorded each epoch.")
    ] = 12,
    replayed: Annotated[
        float, Option(metavar="X", help="The part of the draws that replay recorded multipliers.")
    ] = 0.8,
    start: Start = None,
    training: Training,
) -> None:
    """The link paper's state-augmented GNN, on the paper's networks."""
    require_torch()
    from wavefair.training.sagnn import SagnnTrainer

    trainer = SagnnTrainer(
        min_share=min_share,
        depth=depth,
        width=width,
        order=order,
        learning_rate=learning_rate,
        decay=decay,
        graphs=graphs,
        validation_graphs=validation_graphs,
        replay_graphs=replay_graphs,
        replayed=replayed,
        start=start,
        seed=training.seed,
        device=training.device,
    )
    training.run(trainer, out, epochs)
