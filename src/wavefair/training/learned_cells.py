"""Trains the model of `resilient-sagnn` on the Lagrangian: the weighted sum of rates."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from wavefair.cells.model.channels import Channels
from wavefair.cells.model.generator import generate_channels
from wavefair.cells.verbs.allocate import allocate
from wavefair.core.errors import check_count, check_positive
from wavefair.models import learned_cells as network
from wavefair.models.radio import user_rates
from wavefair.models.store import Model
from wavefair.training.cell_networks import (
    described,
    draw_seed,
    in_use,
    stacked,
    tensor,
    window,
)
from wavefair.training.loop import find_device, learning_rate_at, trainable

_APS = (2, 3, 4, 6, 8, 8, 8, 8, 10, 12, 16, 24, 32)  # most often the slides' 8
_USERS_PER_AP = (1, 2, 3, 5, 5, 5, 5, 8, 14)  # most often the slides' 5
_APS_PER_BATCH = 256  # so that a step costs about the same at each size
_MOST_NETWORKS_PER_BATCH = 32  # since each has to be generated
_STEPS_PER_DRAW = 8  # on the same networks, which get new fading and multipliers in each
_VALIDATION_NETWORKS = 8  # each is a closed-loop run after every epoch
_VALIDATION_SLOTS = 200  # as in the slides: 100 of warm-up, and 100 scored


class LearnedCellsTrainer:
    """Each step draws sizes, powers, fading and multipliers afresh; nothing is imitated."""

    kind = network.KIND

    def __init__(
        self,
        channels: Sequence[Channels] = (),
        *,
        epochs: int,
        steps: int = 1000,
        rounds: int = 4,
        width: int = 30,
        learning_rate: float = 6e-3,
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        self.settings = {
            "rounds": check_count("rounds", rounds, most=32),
            "width": check_count("width", width, least=3, most=512),
        }
        self.options: dict[str, Any] = {
            "steps": check_count("steps", steps),
            "learning_rate": check_positive("learning_rate", learning_rate),
            **described(channels),
        }
        self._given = channels
        self._epochs = check_count("epochs", epochs)
        self._device = find_device(device)
        rng = np.random.default_rng(check_count("seed", seed, least=0))
        self.weights = trainable(network.initial_weights(rng, **self.settings), self._device)
        self.state: dict[str, torch.Tensor] = {}
        self.optimizer: torch.optim.Optimizer = torch.optim.Adam(
            self.weights.values(), learning_rate, betas=(0.9, 0.99), fused=True
        )
        # Under independent fading every slot is a fresh problem, so luck matters least.
        self._validation = [
            window(channels, _VALIDATION_SLOTS, rng)
            if channels
            else generate_channels(speed_m_s=math.inf, seed=draw_seed(rng))
            for _ in range(_VALIDATION_NETWORKS)
        ]

    def train_epoch(self, epoch: int, rng: np.random.Generator) -> dict[str, float]:
        steps = self.options["steps"]
        gains = []
        sizes: list[tuple[torch.Tensor, torch.Tensor]] = []
        for step in range(steps):
            if step % (len(_APS) * _STEPS_PER_DRAW) == 0:
                sizes = [self._draw_networks(aps, rng) for aps in _APS]
            rate = learning_rate_at((epoch * steps + step) / (self._epochs * steps))
            self.optimizer.param_groups[0]["lr"] = rate * self.options["learning_rate"]
            gain = self._gain(*sizes[step % len(_APS)], rng)
            self.optimizer.zero_grad()
            (-gain).backward()
            torch.nn.utils.clip_grad_norm_(self.weights.values(), 0.2)
            self.optimizer.step()
            gains.append(gain.detach())
        return {"gain_over_full_power": torch.stack(gains).mean().exp().item()}

    def validate(self, model: Model) -> dict[str, float]:
        results = [
            allocate(
                channels,
                min_rate=0.6,
                slack_cost=30,
                warmup=channels.num_slots // 2,
                policy="resilient-sagnn",
                model=model,
            )
            for channels in self._validation
        ]
        return {
            "score": float(np.mean([result.objective_at(30) for result in results])),
            "mean_rate": float(np.mean([result.mean_rate for result in results])),
        }

    def _draw_networks(
        self, aps: int, rng: np.random.Generator
    ) -> tuple[torch.Tensor, torch.Tensor]:
        if self._given:
            network = in_use(window(self._given, _VALIDATION_SLOTS, rng, None), rng)
            snr, membership = stacked([network], self._device)
            copies = max(1, min(_MOST_NETWORKS_PER_BATCH, _APS_PER_BATCH // membership.shape[1]))
            return snr.mean(1).expand(copies, -1, -1), membership.expand(copies, -1, -1)
        users = aps * int(rng.choice(_USERS_PER_AP))
        networks = [
            generate_channels(
                aps=aps,
                users=users,
                slots=1,
                side_m=math.sqrt(aps) * rng.uniform(80, 280),
                speed_m_s=None,
                seed=draw_seed(rng),
            )
            for _ in range(min(_MOST_NETWORKS_PER_BATCH, _APS_PER_BATCH // aps))
        ]
        snr, membership = stacked(networks, self._device)
        return snr[:, 0], membership

    def _gain(
        self, mean_snr: torch.Tensor, membership: torch.Tensor, rng: np.random.Generator
    ) -> torch.Tensor:
        """Return the mean log ratio of the value of the GNN's powers to that of full power."""
        batch, aps, users = mean_snr.shape

        def drawn(values: ArrayLike) -> torch.Tensor:
            return tensor(values, self._device)

        def spread(most: float, count: int) -> torch.Tensor:
            deviation = rng.uniform(0, most, (batch, 1, 1))
            return drawn(rng.lognormal(0, deviation, (batch, 1, count)))

        mean_snr = mean_snr * drawn(10 ** rng.normal(0, 0.8, (batch, 1, 1)))
        # In surveys, several APs often share a mast and reach the same users.
        for _ in range(2):
            shared = (rng.random((batch, 1, 1)) < 0.12) * rng.uniform(0.3, 1, mean_snr.shape)
            mean_snr = torch.maximum(mean_snr, mean_snr.roll(1, -2) * drawn(shared))
        fades = rng.random((batch, 1, 1)) < 0.8
        snr = mean_snr * drawn(np.where(fades, rng.standard_exponential(mean_snr.shape), 1))
        # Multipliers run high for weak users, and move together within a cell.
        full = torch.ones_like(snr[:, None, :, 0])
        typical = user_rates(mean_snr, membership, full) + 0.3
        user_weights = typical ** drawn(-rng.uniform(0, 1.2, (batch, 1, 1)))
        user_weights = user_weights * spread(0.7, users) * (spread(0.9, aps) @ membership)
        # Near a deadline, a few users outweigh all the others.
        urgent = (rng.random((batch, 1, users)) < 0.1) & (rng.random((batch, 1, 1)) < 0.15)
        user_weights = user_weights * drawn(
            np.where(urgent, 10 ** rng.uniform(0, 2, urgent.shape), 1)
        )

        by_ap = network.UsersByAp(membership, membership.argmax(-2)[:, None])
        power = torch.cat([full, network.forward(self.weights, snr, by_ap, user_weights)], dim=1)
        values = by_ap.largest(user_weights * user_rates(snr, membership, power))
        # The powers are also valued with each cell's multipliers a little off.
        drifts = rng.lognormal(0, [0, 0.15, 0.3, 0.3], (batch, aps, 4))
        totals = values @ drawn(drifts) + 1e-20
        return (totals[:, 1:] / totals[:, :1]).log().mean()
