"""The epoch loop that every trainer shares: validation, the best model, and resumption."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from wavefair.core.errors import InputError, check_count
from wavefair.core.files import FilePath, check_ending
from wavefair.core.types import Floats
from wavefair.models.store import Model, load_model, save_model

_log = logging.getLogger("wavefair")


class Trainer(Protocol):
    """One way to train one kind of model."""

    kind: str
    settings: dict[str, int]
    """Fixes the layers; stored in the model file."""
    options: dict[str, Any]
    """Everything else that shapes the run; a checkpoint resumes only if these match."""
    weights: dict[str, torch.Tensor]
    state: dict[str, torch.Tensor]
    """What must survive a kill besides the weights and the optimizer, such as multipliers."""

    @property
    def optimizer(self) -> torch.optim.Optimizer: ...

    def train_epoch(self, epoch: int, rng: np.random.Generator) -> dict[str, float]:
        """Train for one epoch, drawing only from `rng`, and return figures to show."""

    def validate(self, model: Model) -> dict[str, float]:
        """Run `model` in closed loop. The figure named "score" picks the best: higher wins."""


@dataclass(frozen=True)
class Epoch:
    """Progress after one epoch; `number` counts from 1, and 0 is the untrained model."""

    number: int
    epochs: int
    figures: Mapping[str, float]
    is_best: bool


def find_device(name: str) -> torch.device:
    """Return the PyTorch device called `name`, if this machine has it."""
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"Device {name!r} is not available to this PyTorch build. Use `device='cpu'`."
        ) from error


def learning_rate_at(progress: float) -> float:
    """Return the part of the largest rate to use: it rises fast, and falls as a cosine."""
    return min(50 * progress + 0.05, 0.5 + 0.5 * math.cos(math.pi * progress))


def trainable(arrays: Mapping[str, Floats], device: torch.device) -> dict[str, torch.Tensor]:
    """Copy starting weights to the device, as leaves that take gradients."""
    return {
        name: torch.tensor(array, dtype=torch.float32, device=device, requires_grad=True)
        for name, array in arrays.items()
    }


def train(
    trainer: Trainer,
    out: FilePath,
    *,
    epochs: int,
    seed: int = 0,
    threads: int = 1,
    command: str = "",
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
) -> Model:
    """Train, write the best validated model to `out`, and return it.

    After each epoch the whole run, best model included, is saved in ``<out>.checkpoint``, so the
    same call resumes a killed run. `out` itself is written only at the end.
    """
    check_ending(out, "a model")
    check_count("epochs", epochs)
    check_count("seed", seed, least=0)
    torch.set_num_threads(check_count("threads", threads))
    checkpoint = Path(f"{out}.checkpoint")
    run = {**trainer.settings, **trainer.options, "seed": seed, "epochs": epochs}
    done = 0
    best = None
    cpu_s = 0.0
    if checkpoint.exists():
        done, best, cpu_s = _resume(trainer, checkpoint, run)
    started_s = time.process_time() - cpu_s

    # The untrained model competes too, so that training can only add.
    for epoch in range(done if best else -1, epochs):
        rng = np.random.default_rng([seed, max(epoch, 0)])
        torch.manual_seed(int(rng.integers(2**62)))
        with threadpool_limits(threads):
            figures = trainer.train_epoch(epoch, rng) if epoch >= 0 else {}
            weights = _arrays(trainer.weights)
            figures |= trainer.validate(Model(trainer.kind, trainer.settings, weights))
        figures = {name: float(value) for name, value in figures.items()}
        is_best = best is None or _score(figures) > _score(best.recipe["figures"])
        if best is None or is_best:
            recipe = {"command": command, **run, "epoch": epoch + 1, "figures": figures}
            best = Model(trainer.kind, trainer.settings, weights, recipe)
        cpu_s = time.process_time() - started_s
        progress = {"done": epoch + 1, "best": best.recipe, "cpu_s": cpu_s}
        save_model(
            Model(_checkpoint_kind(trainer), run, _pack(trainer, best), progress), checkpoint
        )
        on_epoch(Epoch(epoch + 1, epochs, figures, is_best))

    assert best is not None
    best = Model(best.kind, best.settings, best.weights, {**best.recipe, "cpu_s": round(cpu_s)})
    save_model(best, out)
    checkpoint.unlink()
    if not best.recipe["epoch"]:
        _log.warning(
            "%s: no epoch beat the model that training started from, so that was kept.", out
        )
    return best


def _score(figures: Mapping[str, float]) -> float:
    return figures["score"] if math.isfinite(figures["score"]) else -math.inf


def _checkpoint_kind(trainer: Trainer) -> str:
    return f"{trainer.kind} checkpoint"


def _arrays(tensors: Mapping[str, torch.Tensor]) -> dict[str, Floats]:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def _pack(trainer: Trainer, best: Model) -> dict[str, Floats]:
    moments = {
        f"{index}/{name}": value
        for index, entry in trainer.optimizer.state_dict()["state"].items()
        for name, value in entry.items()
        if value is not None
    }
    groups = {
        "weights": _arrays(trainer.weights),
        "state": _arrays(trainer.state),
        "optimizer": _arrays(moments),
        "best": best.weights,
    }
    return {f"{group}/{name}": a for group, arrays in groups.items() for name, a in arrays.items()}


def _resume(trainer: Trainer, path: Path, run: Mapping[str, object]) -> tuple[int, Model, float]:
    """Restore the trainer, and return the epochs done, the best model and the CPU time so far."""
    saved = load_model(path, _checkpoint_kind(trainer))
    changed = [name for name in run if saved.settings.get(name) != run[name]]
    if changed:
        raise InputError(
            f"{path} is from a run with another {', '.join(changed)}. "
            "Repeat that run's options to resume it, or delete the file to start afresh."
        )

    arrays = _with_one_start(saved, list(trainer.weights))

    def group(prefix: str) -> dict[str, Floats]:
        named = (key.partition("/") for key in arrays)
        return {name: arrays[f"{head}/{name}"] for head, _, name in named if head == prefix}

    weights = group("weights")
    if any(np.shape(weights.get(name, ())) != each.shape for name, each in trainer.weights.items()):
        raise InputError(f"{path} is damaged. Delete it to start afresh.")
    device = next(iter(trainer.weights.values())).device
    with torch.no_grad():
        for name, weight in trainer.weights.items():
            weight.copy_(torch.tensor(weights[name]))
    trainer.state.update({k: torch.tensor(a, device=device) for k, a in group("state").items()})
    moments: dict[int, dict[str, torch.Tensor]] = {}
    for key, array in group("optimizer").items():
        index, name = key.split("/")
        moments.setdefault(int(index), {})[name] = torch.tensor(array)
    trainer.optimizer.load_state_dict({**trainer.optimizer.state_dict(), "state": moments})
    best = Model(trainer.kind, trainer.settings, group("best"), saved.recipe["best"])
    return saved.recipe["done"], best, saved.recipe["cpu_s"]


def _with_one_start(saved: Model, names: list[str]) -> dict[str, Floats]:
    """Migrate a `learned-cells` run with several starts: like its model, it keeps the first."""
    arrays, starts = dict(saved.weights), saved.settings.get("proposals", 1)
    for index, name in enumerate(names):
        if name.startswith("start_") and starts > 1:
            moments = f"optimizer/{index}/exp_avg", f"optimizer/{index}/exp_avg_sq"
            for key in arrays.keys() & {f"weights/{name}", f"best/{name}", *moments}:
                arrays[key] = arrays[key][::starts].copy()
    return arrays
