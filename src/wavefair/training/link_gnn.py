"""Training of the default link policy.

First the GNN learns to forecast the optimal shares and multipliers from the states that the
policy visits. Then evolution strategies tune its head through the real search, on the real
closed-loop score: no relaxation stands between the weights and the result.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from wavefair.core.errors import InputError, check_count
from wavefair.core.files import FilePath
from wavefair.core.types import Floats
from wavefair.links.model.minimums import relative_weights
from wavefair.links.model.network import Network
from wavefair.links.online.policies.base import Slot
from wavefair.links.online.policies.greedy import Greedy
from wavefair.links.online.policies.learned import EFFORT, Learned
from wavefair.links.proofs.bound import linear_bound
from wavefair.links.radio.neighbours import NeighbourSum
from wavefair.models import link_gnn
from wavefair.models.store import Model, load_model
from wavefair.training.graphs import VALIDATION_SEEDS, sparse_tensor
from wavefair.training.link_episodes import Episode, draw_episode, reward
from wavefair.training.loop import find_device, trainable

_BATCH = 20  # episodes per step of the evolution strategy, whose luck then averages out
_SPREAD = 0.4  # how far a trial moves the advice, which runs from -1 to 1


class _Recorder(Learned):
    """Keeps the GNN's inputs."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.seen: list[Floats] = []

    def _features(self, slot: Slot) -> Floats:
        self.seen.append(super()._features(slot))
        return self.seen[-1]


class LinkGnnTrainer:
    """Trains on generated networks, or on `networks` under the interference in `radio`.

    Parameters
    ----------
    forecast_epochs
        How many of the first epochs train the forecasts. The rest tune the head.
    episodes, validation_episodes
        Problems drawn per epoch, and kept for validation.
    start
        A model to continue from; it fixes the depth and width. With `networks`, the shipped
        model by default.
    """

    kind = link_gnn.KIND

    def __init__(
        self,
        *,
        networks: Sequence[Network] = (),
        radio: dict[str, Any] | None = None,
        depth: int = 3,
        width: int = 16,
        forecast_epochs: int = 5,
        episodes: int = 300,
        validation_episodes: int = 120,
        start: Model | FilePath | None = None,
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        self.settings = {
            "depth": check_count("depth", depth, most=64),
            "width": check_count("width", width, most=1024),
            "summary": 6,
        }
        self.options: dict[str, Any] = {
            "forecast_epochs": check_count("forecast_epochs", forecast_epochs),
            "episodes": check_count("episodes", episodes),
            "validation_episodes": check_count("validation_episodes", validation_episodes),
            "network_links": [network.num_links for network in networks],
            "radio": dict(radio or {}),
        }
        if radio and not networks:
            raise InputError("Interference options apply to your own networks; name some.")
        self._networks = networks
        self._radio = radio
        self._device = find_device(device)
        rng = np.random.default_rng(check_count("seed", seed, least=0))
        arrays = link_gnn.initial_weights(rng, **self.settings)
        self._caution = 1.0  # a trained model takes smaller steps
        if start is not None or networks:
            model = load_model(start, link_gnn.KIND, link_gnn.shapes)
            self.settings = dict(model.settings)
            self._caution = 0.2
            arrays = {name: model.weights[name] for name in link_gnn.shapes(**model.settings)}
        self.weights = trainable(arrays, self._device)
        self.state: dict[str, torch.Tensor] = {}
        self.optimizer = torch.optim.Adam(self.weights.values())

    def train_epoch(self, epoch: int, rng: np.random.Generator) -> dict[str, float]:
        count = self.options["episodes"]
        tuned = epoch - self.options["forecast_epochs"]  # epochs that have tuned the head
        episodes = [draw_episode(rng, self._networks, self._radio) for _ in range(count)]
        if tuned < 0:
            progress = epoch / max(self.options["forecast_epochs"] - 1, 1)
            return {"forecast_error": self._fit_forecasts(episodes, 5e-3 * 0.1**progress, rng)}
        step = self._caution * 0.45 / (1 + tuned / 3)
        for first in range(0, count, _BATCH):
            self._evolve(episodes[first : first + _BATCH], step, rng)
        return {}

    def validate(self, model: Model) -> dict[str, float]:
        """The score is the percent gained over the same search with heuristic scores."""
        gains = [reward(each.run(Learned(model))) - usual for each, usual in self._validation]
        return {"score": 100 * float(np.mean(gains))}

    @cached_property
    def _validation(self) -> list[tuple[Episode, float]]:
        rng = np.random.default_rng(VALIDATION_SEEDS)
        count = self.options["validation_episodes"]
        episodes = [draw_episode(rng, self._networks, self._radio) for _ in range(count)]
        return [(each, reward(each.run(Greedy(effort=EFFORT)))) for each in episodes]

    def _model(self) -> Model:
        arrays = {name: w.detach().cpu().numpy() for name, w in self.weights.items()}
        return Model(self.kind, self.settings, arrays)

    def _fit_forecasts(
        self, episodes: Sequence[Episode], learning_rate: float, rng: np.random.Generator
    ) -> float:
        self.optimizer.param_groups[0]["lr"] = learning_rate * self._caution
        examples = [example for episode in episodes for example in self._examples(episode)]
        errors = []
        moments = []
        for index in rng.permutation(2 * len(examples)) // 2:
            mean, features, shares, multipliers = examples[index]
            reading = link_gnn.read(self.weights, mean, features)
            misses = (reading.share - shares) ** 2 + 0.3 * (reading.multiplier - multipliers) ** 2
            self.optimizer.zero_grad()
            misses.mean().backward()
            self.optimizer.step()
            evidence = reading.evidence.detach()
            errors.append(misses.detach().mean())
            moments.append(evidence.T @ evidence / len(evidence))
        self.state["moments"] = torch.stack(moments[len(moments) // 2 :]).mean(0)
        return torch.stack(errors).mean().item()

    def _examples(self, episode: Episode) -> list[tuple[torch.Tensor, ...]]:
        """Pair the states of one run with the optimum of its linear program."""
        recorder = _Recorder(self._model())
        result = episode.run(recorder)
        interference = result.interference
        weights = relative_weights(episode.network.weights)
        best = linear_bound(
            interference, result.diagnosis.job.groups, weights, result.granted_shares
        )
        shares, multipliers, *states = (
            torch.tensor(array, dtype=torch.float32, device=self._device)
            for array in (best.shares, best.multipliers.clip(max=2), *recorder.seen)
        )
        matrix = sparse_tensor(NeighbourSum(interference, before=1).to_matrix(), self._device)
        return [(matrix, state, shares, multipliers) for state in states]

    def _evolve(self, episodes: Sequence[Episode], step: float, rng: np.random.Generator) -> None:
        """Run each episode with the head moved both ways, and follow the better ways."""
        model = self._model()
        head = "search"
        # Whitened, so that each direction changes the advice about as much.
        spectrum, axes = np.linalg.eigh(self.state["moments"].cpu().numpy().astype(np.float64))
        noise = rng.normal(size=(len(episodes), *model.weights[head].shape))
        trials = _SPREAD * (axes / np.sqrt((spectrum + 0.003) * len(axes))) @ axes.T @ noise
        differences = np.zeros(len(episodes))
        for number, (episode, trial) in enumerate(zip(episodes, trials, strict=True)):
            for sign in (1, -1):
                moved = {head: (model.weights[head] + sign * trial).astype(np.float32)}
                tried = Model(self.kind, self.settings, {**model.weights, **moved})
                differences[number] += sign * reward(episode.run(Learned(tried)))
        # One lucky episode must not carry the step.
        votes = 2 * np.tanh(differences / (3 * np.abs(differences).mean() + 1e-12))
        change = step * np.tensordot(votes, trials, 1) / math.sqrt(_BATCH * len(trials))
        with torch.no_grad():
            self.weights[head] += torch.tensor(change, dtype=torch.float32, device=self._device)
