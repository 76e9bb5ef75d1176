"""What every `wavefair train` subcommand shares: its options, and running with progress."""

import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from wavefair.cli.options import AsJson, Seed
from wavefair.cli.output import show, show_json, tell
from wavefair.core.errors import InputError

if TYPE_CHECKING:
    from wavefair.training.loop import Epoch, Trainer

ModelOut = Annotated[Path, Option(metavar="FILE", help="Where to write the best model.")]
Epochs = Annotated[int, Option(metavar="N", help="How long to train.")]
Device = Annotated[str, Option(metavar="NAME", help="A PyTorch device: cpu, cuda, cuda:1...")]
Threads = Annotated[int, Option(metavar="N", help="CPU threads.")]


def require_torch() -> None:
    if find_spec("torch") is None:
        raise InputError('This needs PyTorch. In a clone, run: pip install ".[train]"')


@dataclass(frozen=True)
class Training:
    """The options of every training run, as a group for `with_option_groups`."""

    seed: Seed = 0
    device: Device = "cpu"
    threads: Threads = 1
    as_json: AsJson = False

    def __post_init__(self) -> None:
        require_torch()  # before a command imports its trainer

    def run(self, make: Callable[..., "Trainer"], options: object, out: Path, epochs: int) -> None:
        """Make a trainer, whose keywords are the fields of a command's `options`, and train."""
        from wavefair.training.loop import train

        trainer = make(**vars(options), seed=self.seed, device=self.device)
        command = shlex.join(["wavefair", *sys.argv[1:]])
        model = train(
            trainer,
            out,
            epochs=epochs,
            seed=self.seed,
            threads=self.threads,
            command=command,
            on_epoch=_tell,
        )
        if self.as_json:
            show_json({"model": str(out), "kind": model.kind, **model.recipe})
        else:
            show(f"Wrote {out}: the model of epoch {model.recipe['epoch']}.")


def _tell(epoch: "Epoch") -> None:
    figures = "  ".join(f"{name} {value:.4g}" for name, value in epoch.figures.items())
    tell(f"epoch {epoch.number}/{epoch.epochs}  {figures}{'  (best)' if epoch.is_best else ''}")
