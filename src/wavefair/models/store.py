"""Model files: safetensors, with the model's kind, settings and recipe in the metadata."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath, replacing
from wavefair.core.types import Floats
from wavefair.core.words import counted

FORMAT_VERSION = 1

Shapes: TypeAlias = Mapping[str, tuple[int, ...]]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained network.

    Attributes
    ----------
    kind
        The `wavefair train` subcommand that makes it.
    settings
        What fixes the layers, such as depth and width.
    recipe
        How it was made: command, seed, epoch and validation figures.
    """

    kind: str
    settings: Mapping[str, Any]
    weights: Mapping[str, Floats]
    recipe: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        count = sum(array.size for array in self.weights.values())
        return f"Model({self.kind}, {counted(count, 'weight')})"


def save_model(model: Model, path: FilePath) -> None:
    header = {
        "version": FORMAT_VERSION,
        "kind": model.kind,
        "settings": dict(model.settings),
        "recipe": dict(model.recipe),
    }
    arrays = {name: np.array(array, order="C") for name, array in model.weights.items()}
    with replacing(path) as scratch:
        scratch.write_bytes(save(arrays, metadata={"wavefair": json.dumps(header)}))


def load_model(
    source: Model | FilePath | None, kind: str, shapes: Callable[..., Shapes] | None = None
) -> Model:
    """Return the model in `source`, or the shipped one, after checking that it can run.

    Parameters
    ----------
    shapes
        Maps the model's settings, as keywords, to the shape of each weight that it must hold.
    """
    if source is None:
        return _shipped(kind)
    model = source if isinstance(source, Model) else read_model(source)
    name = "The model" if isinstance(source, Model) else str(source)
    if model.kind != kind:
        raise InputError(
            f"{name} is a {model.kind} model, but this needs a {kind} model. "
            f"Choose its policy, or make one with `wavefair train {kind}`."
        )
    if shapes is not None and not _is_whole(model, shapes):
        raise InputError(f"{name} is damaged: weights are missing or not finite. Train it again.")
    return model


def _is_whole(model: Model, shapes: Callable[..., Shapes]) -> bool:
    try:
        expected = shapes(**model.settings)
    except (TypeError, ValueError):
        return False
    # A model may also hold parts that are no longer used.
    found = {name: array.shape for name, array in model.weights.items() if name in expected}
    return found == expected and all(np.isfinite(a).all() for a in model.weights.values())


@cache
def _shipped(kind: str) -> Model:
    return read_model(Path(__file__).with_name("weights") / f"{kind}.safetensors")


def read_model(path: FilePath) -> Model:
    """Read a model file of any kind, without checking that it can run."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such model file. Check the path.")
    try:
        with safe_open(path, framework="numpy") as file:
            header = json.loads(file.metadata()["wavefair"])
            weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        is_newer = header["version"] > FORMAT_VERSION
        model = Model(header["kind"], header["settings"], weights, header["recipe"])
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged or is not a wavefair model. "
            "Copy it again, or make one with `wavefair train`."
        ) from error
    if is_newer:
        raise InputError(f"{path} was written by a newer wavefair. Upgrade to open it.")
    return model
