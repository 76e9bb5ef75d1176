"""Training of the link paper's GNN (its Algorithm 1)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from wavefair.core.errors import InputError, check_count, check_positive
from wavefair.core.files import FilePath
from wavefair.core.multipliers import PAPER_RULE
from wavefair.core.types import Floats
from wavefair.links.model.generator import generate_network
from wavefair.links.model.minimums import required_slots
from wavefair.links.model.network import Network
from wavefair.links.online.policies.sagnn import Sagnn, conflicts_and_shift
from wavefair.links.online.scheduler import Scheduler
from wavefair.links.radio.interference import build_interference
from wavefair.models import sagnn
from wavefair.models.store import Model, load_model
from wavefair.training.graphs import TRAINING_SEEDS, VALIDATION_SEEDS, sparse_tensor
from wavefair.training.loop import find_device, trainable

_SLOTS = 200  # as in the paper's runs
_DRAWS = 10  # multiplier vectors per graph per epoch
_KEPT = 40  # multiplier vectors kept from each roll-out; checkpoints hold them all
_NORM_MOMENTUM = 0.1  # the default of PyTorch's batch norm


class _RollOut(NamedTuple):
    """A closed-loop run: each slot's multipliers, and the links that were active and short."""

    multipliers: Sequence[Floats]
    active_percent: float
    short_percent: float


class SagnnTrainer:
    """Gradient ascent on the augmented Lagrangian, equation (16), for sampled multipliers.

    Parameters
    ----------
    decay
        The factor on the learning rate from each epoch to the next.
    graphs, validation_graphs
        How many networks of the paper's family to draw.
    replay_graphs
        How many training graphs are run in closed loop each epoch, to record their multipliers.
    replayed
        The part of a graph's draws that come from its record, once it has one. The rest are
        uniform up to the dual step.
    start
        A model to continue from; it fixes the depth, width and order.
    """

    kind = sagnn.KIND

    def __init__(
        self,
        *,
        min_share: float = 0.1,
        depth: int = 3,
        width: int = 256,
        order: int = 1,
        learning_rate: float = 3e-4,
        decay: float = 0.9,
        graphs: int = 100,
        validation_graphs: int = 8,
        replay_graphs: int = 12,
        replayed: float = 0.8,
        start: Model | FilePath | None = None,
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        if not 0 <= replayed <= 1:
            raise InputError(f"replayed is {replayed}; give a part from 0 to 1.")
        self.settings = {
            "depth": check_count("depth", depth, most=64),
            "width": check_count("width", width, most=4096),
            "order": check_count("order", order, most=16),
        }
        self.options: dict[str, Any] = {
            "min_share": min_share,
            "learning_rate": check_positive("learning_rate", learning_rate),
            "decay": check_positive("decay", decay),
            "graphs": check_count("graphs", graphs),
            "validation_graphs": check_count("validation_graphs", validation_graphs),
            "replay_graphs": check_count("replay_graphs", replay_graphs, least=0),
            "replayed": replayed,
        }
        self._device = find_device(device)
        rng = np.random.default_rng(check_count("seed", seed, least=0))
        arrays = sagnn.initial_weights(rng, **self.settings)
        if start is not None:
            model = load_model(start, sagnn.KIND, sagnn.shapes)
            self.settings = dict(model.settings)
            arrays = dict(model.weights)
        self.weights = trainable(arrays, self._device)
        self.state: dict[str, torch.Tensor] = {}  # each replayed graph's recorded multipliers
        for name, weight in self.weights.items():
            weight.requires_grad_(not name.startswith(("mean", "variance")))
        self.optimizer = torch.optim.Adam(self.weights.values(), learning_rate, fused=True)
        self._networks = [generate_network(seed=TRAINING_SEEDS + i) for i in range(graphs)]
        self._validation = [
            generate_network(seed=VALIDATION_SEEDS + i) for i in range(validation_graphs)
        ]
        self._matrices = [
            [
                sparse_tensor(each.to_matrix(), self._device)
                for each in conflicts_and_shift(interference)
            ]
            for interference in map(build_interference, self._networks)
        ]

    def train_epoch(self, epoch: int, rng: np.random.Generator) -> dict[str, float]:
        for group in self.optimizer.param_groups:
            group["lr"] = self.options["learning_rate"] * self.options["decay"] ** epoch
        total = torch.zeros((), device=self._device)
        steps = rng.permutation(len(self._networks) * _DRAWS) // _DRAWS
        for graph in steps:
            conflicts, shift = self._matrices[graph]
            multipliers = self._draw(graph, rng)
            # A network's own statistics are not known link by link, so a policy runs on fixed
            # ones. After the first epoch it also trains on them.
            statistics: dict[str, torch.Tensor] | None = {} if epoch == 0 else None
            soft = sagnn.forward(self.weights, shift, multipliers, batch=statistics)
            # The minimums and the resilience term do not depend on the weights.
            lagrangian = ((1 + multipliers) * sagnn.soft_successes(conflicts, soft)).mean()
            self.optimizer.zero_grad()
            (-lagrangian).backward()
            self.optimizer.step()
            with torch.no_grad():
                total += lagrangian
                for name, value in (statistics or {}).items():
                    self.weights[name].lerp_(value, _NORM_MOMENTUM)
        self._record_multipliers(epoch, rng)
        return {"lagrangian": total.item() / len(steps)}

    def validate(self, model: Model) -> dict[str, float]:
        runs = [self._roll_out(model, network) for network in self._validation]
        active, short = np.mean([(run.active_percent, run.short_percent) for run in runs], axis=0)
        return {"active_percent": active, "short_percent": short, "score": active - short / 2}

    def _draw(self, graph: int, rng: np.random.Generator) -> torch.Tensor:
        recorded = self.state.get(str(graph))
        if recorded is not None and rng.random() < self.options["replayed"]:
            return recorded[int(rng.integers(len(recorded)))]
        multipliers = rng.uniform(0, PAPER_RULE.step, self._networks[graph].num_links)
        # Roll-outs hold many equal multipliers, which plain uniform draws never do.
        part, value = ((0, 0), (0.3, 0), (0.25, 1))[rng.integers(3)]
        multipliers[rng.random(len(multipliers)) < part] = value
        return torch.tensor(multipliers, dtype=torch.float32, device=self._device)

    def _record_multipliers(self, epoch: int, rng: np.random.Generator) -> None:
        weights = {name: w.detach().cpu().numpy() for name, w in self.weights.items()}
        model = Model(self.kind, self.settings, weights)
        count = self.options["replay_graphs"]
        for graph in np.arange(epoch * count, (epoch + 1) * count) % len(self._networks):
            history = self._roll_out(model, self._networks[graph]).multipliers
            kept = np.array([history[slot] for slot in rng.choice(_SLOTS, _KEPT, replace=False)])
            self.state[str(graph)] = torch.tensor(kept, dtype=torch.float32, device=self._device)

    def _roll_out(self, model: Model, network: Network) -> _RollOut:
        """Run Algorithm 2."""
        scheduler = Scheduler(
            network, min_share=self.options["min_share"], slots=_SLOTS, policy=Sagnn(model)
        )
        history = []
        successes = np.zeros(network.num_links)
        for _ in range(_SLOTS):
            history.append(scheduler.multipliers)
            successes += scheduler.interference.successes(scheduler.step().channel)
        short = successes < required_slots(scheduler.shares, _SLOTS)
        return _RollOut(history, 100 * successes.mean() / _SLOTS, 100 * short.mean())
