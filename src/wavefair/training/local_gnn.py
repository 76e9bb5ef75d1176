"""Trains the GNN of local mode through the protocol itself.

The states come from real runs of the model so far, with their multipliers, waits and queues. The
loss is the value of the slot: with random noise on the bids, a link's chance of winning is exactly
a softmax over itself and its rivals.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array

from wavefair.core.errors import InputError, check_count, check_positive
from wavefair.core.kernel import lean_kernel
from wavefair.core.lists import Lists
from wavefair.core.types import Floats, Ints
from wavefair.links.model.network import Network
from wavefair.links.online.local.talks import LocalState, talk
from wavefair.links.online.policies.base import Slot
from wavefair.links.online.policies.local import Local
from wavefair.links.radio.contention import rival_lists
from wavefair.models import local_gnn
from wavefair.models.arrays import Weights
from wavefair.models.store import Model, load_model
from wavefair.training.graphs import VALIDATION_SEEDS
from wavefair.training.link_episodes import Episode, draw_episode, draw_single_slot, reward
from wavefair.training.loop import find_device, learning_rate_at, trainable

_ROUNDS = (2, 3, 3, 4, 4, 4, 4, 4, 5, 6, 7, 7, 7, 7, 8, 10)  # most often 4 and 7, as in validation
_MODEL_RUNS = 3  # for each of the rule
_KEPT_SLOTS = 100  # of each episode, which bounds the memory
# Each step takes both kinds, since validation scores both.
_EPISODES_PER_BATCH = 6
_SINGLE_SLOTS_PER_BATCH = 5
_HEAVIEST = 12  # times the median value, so that a few urgent links do not drown the rest
# Leaning on the rule's bid is a trap, so its weight first shrinks: by this factor, in these steps.
_WEANING = 0.9
_WEANED = 50
_ENTROPY = 0.12  # at first; it keeps bids from freezing before they are good


class _Recorder(Local):
    """Keeps what each link knew at the start of every slot."""

    def __init__(self, rounds: int, weights: Weights | None) -> None:
        super().__init__(rounds, None, weights)
        self.states: list[LocalState] = []

    def local_state(self, slot: Slot) -> LocalState:
        self.states.append(super().local_state(slot))
        return self.states[-1]


class LocalGnnTrainer:
    """Trains on generated networks, or goes on from the shipped model on `networks`."""

    kind = local_gnn.KIND

    def __init__(
        self,
        *,
        epochs: int,
        networks: Sequence[Network] = (),
        radio: dict[str, Any] | None = None,
        width: int = 32,
        numbers: int = 4,
        episodes: int = 32,
        steps: int = 1500,
        validation_episodes: int = 16,
        learning_rate: float = 1.2e-3,
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        self.settings = {
            "width": check_count("width", width, most=1024),
            "numbers": check_count("numbers", numbers, most=64),
        }
        self.options: dict[str, Any] = {
            "episodes": check_count("episodes", episodes),
            "steps": check_count("steps", steps),
            "validation_episodes": check_count("validation_episodes", validation_episodes),
            "learning_rate": check_positive("learning_rate", learning_rate),
            "network_links": [network.num_links for network in networks],
            "radio": dict(radio or {}),
        }
        if radio and not networks:
            raise InputError("Interference options apply to your own networks; name some.")
        self._networks = networks
        self._radio = radio
        self._device = find_device(device)
        self._epochs = check_count("epochs", epochs)
        rng = np.random.default_rng(check_count("seed", seed, least=0))
        arrays = local_gnn.initial_weights(rng, **self.settings)
        self._caution = 0.1 if networks else 1.0  # a trained model takes smaller steps
        if networks:
            shipped = load_model(None, self.kind)
            self.settings = dict(shipped.settings)
            arrays = dict(shipped.weights)
        self.weights = trainable(arrays, self._device)
        self.state: dict[str, torch.Tensor] = {}
        self.optimizer = torch.optim.Adam(self.weights.values(), betas=(0.9, 0.99), fused=True)

    def train_epoch(self, epoch: int, rng: np.random.Generator) -> dict[str, float]:
        weights = {name: each.detach().cpu().numpy() for name, each in self.weights.items()}
        count = self.options["episodes"]
        steps = self.options["steps"]
        values = []
        # Some runs are the rule's, which show the model good patterns that it should keep.
        runs = [
            self._record(self._draw(rng), weights if run % (_MODEL_RUNS + 1) else None, rng)
            for run in range(count)
        ]
        singles = []
        if not self._networks:
            singles = [self._record(draw_single_slot(rng), None, rng) for _ in range(10 * count)]
        for step in range(steps):
            progress = (epoch * steps + step) / (self._epochs * steps)
            rate = self._caution * self.options["learning_rate"] * learning_rate_at(progress)
            self.optimizer.param_groups[0]["lr"] = rate
            chosen = [runs[each] for each in rng.integers(count, size=_EPISODES_PER_BATCH)]
            if singles:
                picks = rng.integers(len(singles), size=_SINGLE_SLOTS_PER_BATCH)
                chosen += [singles[each] for each in picks]
            value, entropy = self._slot_value(chosen, rng)
            self.optimizer.zero_grad()
            (-value - self._caution * _ENTROPY * max(1 - 1.3 * progress, 0) * entropy).backward()
            torch.nn.utils.clip_grad_norm_(self.weights.values(), 0.1)
            self.optimizer.step()
            if epoch == 0 and step < _WEANED and not self._networks:
                self.weights["rule"].data *= _WEANING
            values.append(value.item())
        return {"slot_value": float(np.mean(values))}

    def validate(self, model: Model) -> dict[str, float]:
        """Give the percent gained over the rule alone, on whole runs and on single slots."""
        gains: dict[str, list[float]] = {"run_gain": [], "slot_gain": []}
        for episode, rounds, baseline in self._validation:
            found = reward(episode.run(Local(rounds, None, model.weights)))
            name = "slot_gain" if episode.slots == 1 else "run_gain"
            gains[name].append(100 * (found - baseline))
        figures = {name: float(np.mean(each)) for name, each in gains.items() if each}
        return figures | {"score": figures["run_gain"] + figures.get("slot_gain", 0) / 2}

    @cached_property
    def _validation(self) -> list[tuple[Episode, int, float]]:
        rng = np.random.default_rng(VALIDATION_SEEDS)
        count = self.options["validation_episodes"]
        cases = [(self._draw(rng), (4, 7)[number % 2]) for number in range(count)]
        if not self._networks:
            cases += [(draw_single_slot(rng), 7) for _ in range(4 * count)]
        return [(each, rounds, reward(each.run(Local(rounds, None)))) for each, rounds in cases]

    def _draw(self, rng: np.random.Generator) -> Episode:
        return draw_episode(
            rng, self._networks, self._radio, fullest=0.8, with_traffic=0.1, plain=0.6
        )

    def _record(
        self, episode: Episode, weights: Weights | None, rng: np.random.Generator
    ) -> tuple[csr_array, list[LocalState]]:
        recorder = _Recorder(int(rng.choice(_ROUNDS[1:])) if episode.slots > 1 else 1, weights)
        contention = episode.run(recorder).interference.contention
        kept = rng.permutation(len(recorder.states))[:_KEPT_SLOTS]
        graph = rival_lists(contention).to_matrix(len(contention.ends), np.float32)
        return graph, [recorder.states[each] for each in kept]

    def _slot_value(
        self, runs: Sequence[tuple[csr_array, list[LocalState]]], rng: np.random.Generator
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the expected value of one slot of each run, and the entropy of who wins."""
        graph = _union([each for each, _ in runs])
        states = [each[rng.integers(len(each))] for _, each in runs]
        typical = [
            np.median(each.value[each.value > 0]) if each.value.any() else 1 for each in states
        ]
        states = [
            each._replace(value=each.value / unit)
            for each, unit in zip(states, typical, strict=True)
        ]
        local = LocalState(
            *(
                torch.tensor(np.concatenate(part), dtype=torch.float32, device=self._device)
                for part in zip(*states, strict=True)
            )
        )
        local = local._replace(draws=torch.rand_like(local.draws))
        rounds = talk(local, int(rng.choice(_ROUNDS)) - 1, self.weights)
        heard = None
        try:
            while True:
                heard = _Hearing.apply(rounds.send(heard).numbers, graph)
        except StopIteration as bids:
            odds = bids.value.double().clip(-200, 200).exp()[:, None] * (local.value[:, None] > 0)
        wins = (odds / (odds + _Hearing.apply(odds, graph)[0] + 1e-100))[:, 0].float()
        return (wins * local.value.clip(max=_HEAVIEST)).mean(), -(wins * (wins + 1e-9).log()).mean()


class _Hearing(torch.autograd.Function):
    """The sums and maxima over rivals, on a symmetric graph."""

    @staticmethod
    def forward(context: Any, sent: torch.Tensor, graph: csr_array) -> torch.Tensor:
        numbers = sent.detach().cpu().numpy()
        heard = np.zeros((2, *sent.shape), numbers.dtype)
        loudest = np.zeros(sent.shape, np.int32)
        _hear(graph.indptr, graph.indices, numbers, heard, loudest)
        context.graph = graph
        context.loudest = loudest
        return torch.from_numpy(heard).to(sent.device)

    @staticmethod
    def backward(context: Any, slopes: torch.Tensor) -> tuple[torch.Tensor, None]:
        to_sums, to_most = np.ascontiguousarray(slopes.cpu().numpy())
        found = context.graph @ to_sums
        _send_back(context.loudest, to_most, found)
        return torch.from_numpy(found).to(slopes.device), None


def _union(graphs: Sequence[csr_array]) -> csr_array:
    """Join graphs side by side, keeping the rivals that are listed twice."""
    starts = [np.zeros(1, np.int64)]
    items = []
    links = 0
    entries = 0
    for graph in graphs:
        starts.append(graph.indptr[1:].astype(np.int64) + entries)
        items.append(graph.indices.astype(np.int64) + links)
        links += graph.shape[0]
        entries += graph.nnz
    return Lists(np.concatenate(starts), np.concatenate(items)).to_matrix(links, np.float32)


@lean_kernel
def _hear(start: Ints, items: Ints, sent: Floats, heard: Floats, loudest: Ints) -> None:
    for receiver in range(len(sent)):
        sums = heard[0, receiver]
        most = heard[1, receiver]
        who = loudest[receiver]
        for number in range(len(who)):
            who[number] = -1
        for sender in items[start[receiver] : start[receiver + 1]]:
            said = sent[np.uint32(sender)]
            for number in range(len(said)):
                sums[number] += said[number]
                who[number] = sender if said[number] > most[number] else who[number]
                most[number] = max(most[number], said[number])


@lean_kernel
def _send_back(loudest: Ints, slopes: Floats, found: Floats) -> None:
    for receiver, number in np.ndindex(loudest.shape):
        if loudest[receiver, number] >= 0:
            found[loudest[receiver, number], number] += slopes[receiver, number]
