"""The folder of a reproduction: its tables, its plots, and its models, which are trained once."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wavefair.core.errors import InputError
from wavefair.core.files import replacing
from wavefair.experiments.tables import Row, write_rows
from wavefair.models.store import Model, read_model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from wavefair.training.loop import Epoch, Trainer

History = dict[int, dict[str, float]]
"""The figures of each epoch, by its number."""


@dataclass(frozen=True)
class Folder:
    """`tell` is handed a line of progress now and then; `written` lists the outputs so far."""

    path: Path
    tell: Callable[[str], None] = lambda line: None
    written: list[Path] = field(default_factory=list)

    def __post_init__(self) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot make {self.path}: {error.strerror}. Choose another."
            ) from error

    def write_table(self, name: str, rows: list[Row]) -> None:
        write_rows(rows, self._output(f"{name}.csv"))

    def write_text(self, name: str, text: str) -> None:
        with replacing(self._output(f"{name}.txt")) as scratch:
            scratch.write_text(f"{text}\n", "utf-8")

    def write_plot(self, name: str, figure: "Figure") -> None:
        with replacing(self._output(f"{name}.png")) as scratch:
            figure.savefig(scratch, dpi=130)

    def trained(
        self, name: str, trainer: "Trainer", *, epochs: int, seed: int, threads: int
    ) -> tuple[Model, History]:
        """Train a model, resume its training, or take the one that the same run finished."""
        from wavefair.training.loop import train

        out, log = self.path / f"{name}.safetensors", self.path / f"{name}.epochs.json"
        run = {**trainer.settings, **trainer.options, "seed": seed, "epochs": epochs}
        history = _read_history(log, run)
        if epochs in history and out.exists() and _is_from(model := read_model(out), run):
            self.tell(f"{name}: trained before")
            return self._noted(name, model), history

        def record(epoch: "Epoch") -> None:
            history[epoch.number] = dict(epoch.figures)
            with replacing(log) as scratch:
                scratch.write_text(json.dumps({"version": 1, "run": run, "epochs": history}))
            self.tell(f"{name}: epoch {epoch.number}/{epochs}  score {epoch.figures['score']:.4g}")

        model = train(trainer, out, epochs=epochs, seed=seed, threads=threads, on_epoch=record)
        return self._noted(name, model), history

    def _noted(self, name: str, model: Model) -> Model:
        if not model.recipe["epoch"]:
            self.write_text(f"{name}.untrained", f"{name}: no epoch beat the untrained model.")
        return model

    def _output(self, name: str) -> Path:
        self.written.append(self.path / name)
        return self.written[-1]


def _is_from(model: Model, run: dict[str, Any]) -> bool:
    return all(model.recipe.get(name) == value for name, value in run.items())


def _read_history(log: Path, run: dict[str, Any]) -> History:
    try:
        saved = json.loads(log.read_bytes())
        return {int(n): each for n, each in saved["epochs"].items()} if saved["run"] == run else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}  # the run starts, or its curve has a gap
