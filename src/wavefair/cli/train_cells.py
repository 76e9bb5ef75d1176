"""`wavefair train resilient-gnn` and `wavefair train learned-cells`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wavefair.cli.groups import with_option_groups
from wavefair.cli.training import Epochs, ModelOut, Training, require_torch

Width = Annotated[int, Option(metavar="N", help="Features for each node.")]
LearningRate = Annotated[float, Option(metavar="X", help="The largest step of the optimizer.")]


@with_option_groups
def resilient_gnn(
    *,
    out: ModelOut = Path("resilient-gnn.safetensors"),
    epochs: Epochs = 60,
    aps: Annotated[int, Option(metavar="N", help="APs in each network.")] = 8,
    users: Annotated[int, Option(metavar="N", help="Users in each network.")] = 40,
    side_m: Annotated[
        float | None, Option(metavar="M", help="The area's side; by default it grows with the APs.")
    ] = None,
    networks: Annotated[int, Option(metavar="N", help="Training networks.")] = 128,
    validation_networks: Annotated[
        int, Option(metavar="N", help="Networks that pick the best.")
    ] = 16,
    slots: Annotated[
        int, Option(metavar="N", help="Scored slots, after as many of warm-up.")
    ] = 100,
    batch: Annotated[int, Option(metavar="N", help="Networks for each step.")] = 16,
    depth: Annotated[int, Option(metavar="N", help="LEConv layers.")] = 2,
    width: Width = 64,
    min_rate: Annotated[float, Option(metavar="X", help="Each user's minimum [bit/s/Hz].")] = 0.6,
    slack_cost: Annotated[float, Option(metavar="A", help="A slack z costs A/2 * z^2.")] = 3.0,
    utility: Annotated[str, Option(metavar="NAME", help="sum-rate or log.")] = "sum-rate",
    optimizer: Annotated[str, Option(metavar="NAME", help="adam or sgd.")] = "adam",
    learning_rate: LearningRate = 0.002,
    training: Training,
) -> None:
    """The slides' GNN for power control and user selection, by primal-dual training."""
    require_torch()
    from wavefair.training.resilient_gnn import ResilientGnnTrainer

    trainer = ResilientGnnTrainer(
        epochs=epochs,
        aps=aps,
        users=users,
        side_m=side_m,
        networks=networks,
        validation_networks=validation_networks,
        slots=slots,
        batch=batch,
        depth=depth,
        width=width,
        min_rate=min_rate,
        slack_cost=slack_cost,
        utility=utility,
        optimizer=optimizer,
        learning_rate=learning_rate,
        seed=training.seed,
        device=training.device,
    )
    training.run(trainer, out, epochs)


@with_option_groups
def learned_cells(
    *,
    out: ModelOut = Path("learned-cells.safetensors"),
    epochs: Epochs = 50,
    steps: Annotated[int, Option(metavar="N", help="Steps in an epoch.")] = 1000,
    rounds: Annotated[int, Option(metavar="N", help="Rounds of messages.")] = 4,
    width: Width = 30,
    proposals: Annotated[int, Option(metavar="N", help="Power vectors for each channel.")] = 4,
    learning_rate: LearningRate = 6e-3,
    training: Training,
) -> None:
    """The GNN of the default policy of `allocate`, on generated networks of many sizes."""
    require_torch()
    from wavefair.training.learned_cells import LearnedCellsTrainer

    trainer = LearnedCellsTrainer(
        epochs=epochs,
        steps=steps,
        rounds=rounds,
        width=width,
        proposals=proposals,
        learning_rate=learning_rate,
        seed=training.seed,
        device=training.device,
    )
    training.run(trainer, out, epochs)
