"""The `wavefair train` subcommands for link scheduling."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wavefair.cli.options import AsJson, Seed
from wavefair.cli.training import Device, Epochs, ModelOut, Threads, require_torch, run_training

Start = Annotated[Path | None, Option(metavar="FILE", help="A model to continue from.")]
LearningRate = Annotated[float, Option(metavar="X", help="Adam's step.")]


def sagnn(
    out: ModelOut = Path("sagnn.safetensors"),
    epochs: Epochs = 60,
    min_share: Annotated[float, Option(metavar="X", help="For roll-outs and validation.")] = 0.1,
    depth: Annotated[int, Option(metavar="N", help="Layers.")] = 3,
    width: Annotated[int, Option(metavar="N", help="Features per link.")] = 256,
    order: Annotated[int, Option(metavar="N", help="Hops per layer.")] = 1,
    learning_rate: LearningRate = 5e-5,
    graphs: Annotated[int, Option(metavar="N", help="Training networks.")] = 100,
    validation_graphs: Annotated[int, Option(metavar="N", help="Validation networks.")] = 4,
    replay_graphs: Annotated[
        int, Option(metavar="N", help="Networks whose multipliers are recorded each epoch.")
    ] = 2,
    replayed: Annotated[
        float, Option(metavar="X", help="The part of the draws that replay recorded multipliers.")
    ] = 0.5,
    start: Start = None,
    seed: Seed = 0,
    device: Device = "cpu",
    threads: Threads = 1,
    as_json: AsJson = False,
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
        graphs=graphs,
        validation_graphs=validation_graphs,
        replay_graphs=replay_graphs,
        replayed=replayed,
        start=start,
        seed=seed,
        device=device,
    )
    run_training(trainer, out, epochs=epochs, seed=seed, threads=threads, as_json=as_json)
