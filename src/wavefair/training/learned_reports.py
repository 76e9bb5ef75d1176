"""Trains the default cell model on impaired reports, against the rate that really arrives."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import torch

from wavefair.cells.knowledge.tracker import Tracker
from wavefair.cells.model.channels import Channels
from wavefair.cells.model.generator import generate_channels
from wavefair.cells.model.rates import NEPERS_PER_DB, SLOPE
from wavefair.cells.model.reports import Reporting
from wavefair.cells.model.standard_rates import standard_table
from wavefair.cells.verbs.allocate import allocate
from wavefair.core.errors import InputError, check_count, check_positive
from wavefair.core.types import Floats
from wavefair.models import learned_reports as network
from wavefair.models.store import Model
from wavefair.training.cell_networks import described, draw_seed, tensor, window
from wavefair.training.loop import find_device, learning_rate_at, trainable

# Many short runs, each sampled thinly, show the most kinds of fading and reports.
_SLOTS = 240
_SAMPLED_SLOTS = 10
_MOST_ROWS = 64  # users of a sampled slot
_STEPS_PER_RUN = 3
_BATCH = 384  # so that the steps see each sample of a generated run about three times
_OPTIONS = 6  # power vectors that each user's AP chooses among
# The widths that give a gradient to the choice of a rate, that of an option, and a loss.
_SOFT_RATE = 0.05
_SOFT_OPTION = 0.1
_SOFT_LOSS = 0.1
_LIKELIHOOD = 0.1  # keeps the gains right where no choice rests on them
_VALIDATION = (  # from mild to rough; the networks take them in turn
    Reporting(delay=4, period=5, noise_db=1.0),
    Reporting(delay=8, period=5, noise_db=3.0),
    Reporting(delay=2, period=2, noise_db=0.5),
    Reporting(delay=4, period=10, noise_db=2.0),
)
_VALIDATION_NETWORKS = 6 * len(_VALIDATION)
_TABLE = "5g-nr"  # the standard table with the finer steps


class _Samples(NamedTuple):
    """Users in sampled slots.

    Attributes
    ----------
    features : (users, edges, `FEATURES`)
    values : (users, edges, 4)
        The filter's estimate and variance, the true SNR and the mean SNR.
    """

    features: Floats
    values: Floats


class LearnedReportsTrainer:
    """Each epoch draws fading and reports afresh, on generated networks or on `channels`."""

    kind = network.KIND

    def __init__(
        self,
        channels: Sequence[Channels] = (),
        *,
        epochs: int,
        runs: int = 250,
        width: int = 32,
        learning_rate: float = 5e-3,
        start: Model | None = None,
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        width = start.settings["width"] if start else check_count("width", width, most=512)
        self.settings = {"width": width}
        self.options: dict[str, Any] = {
            "runs": check_count("runs", runs),
            "learning_rate": check_positive("learning_rate", learning_rate),
            **described(channels),
        }
        self._epochs = check_count("epochs", epochs)
        self._device = find_device(device)
        rng = np.random.default_rng(check_count("seed", seed, least=0))
        first = start.weights if start else network.initial_weights(rng, **self.settings)
        self.weights = trainable(first, self._device)
        self.state: dict[str, torch.Tensor] = {}
        self.optimizer: torch.optim.Optimizer = torch.optim.Adam(
            self.weights.values(), learning_rate
        )
        if any(each.num_slots < 40 and not each.is_static for each in channels):
            raise InputError(
                "A trace has fewer than 40 slots, too few to learn from. Give longer ones."
            )
        self._given = channels
        self._validation = [self._trace(rng, 1.0) for _ in range(_VALIDATION_NETWORKS)]
        self._unaided = self._mean_log_rate("search", None)
        table = standard_table(_TABLE)
        self._needs = tensor(np.asarray(table.sinr_db) * NEPERS_PER_DB, self._device)
        self._rates = tensor(table.rate, self._device)

    def train_epoch(self, epoch: int, rng: np.random.Generator) -> dict[str, float]:
        drawn = [self._draw_run(rng) for _ in range(self.options["runs"])]
        edges = min(run.features.shape[1] for run in drawn)
        samples = [
            tensor(np.concatenate([each[:, :edges] for each in part]), self._device)
            for part in zip(*drawn, strict=True)
        ]
        steps = _STEPS_PER_RUN * self.options["runs"]
        gains = []
        for step in range(steps):
            part = learning_rate_at((epoch * steps + step) / (self._epochs * steps))
            self.optimizer.param_groups[0]["lr"] = part * self.options["learning_rate"]
            rows = torch.tensor(rng.integers(len(samples[0]), size=_BATCH), device=self._device)
            gain, misfit = self._figures(*(each[rows] for each in samples))
            self.optimizer.zero_grad()
            (_LIKELIHOOD * misfit - gain).backward()
            torch.nn.utils.clip_grad_norm_(self.weights.values(), 1.0)
            self.optimizer.step()
            gains.append(gain.detach())
        return {"delivered_over_usual": torch.stack(gains).mean().item()}

    def validate(self, model: Model) -> dict[str, float]:
        """The score is the percent gained in the geometric mean rate, over `search`."""
        return {"score": 100 * math.expm1(self._mean_log_rate("learned", model) - self._unaided)}

    def _mean_log_rate(self, policy: str, model: Model | None) -> float:
        rates = [
            allocate(
                channels,
                warmup=channels.num_slots // 2,
                policy=policy,
                model=model,
                rate_table=_TABLE,
                csi_delay=reporting.delay,
                csi_period=reporting.period,
                csi_noise_db=reporting.noise_db,
            ).rates
            for channels, reporting in zip(self._validation, cycle(_VALIDATION))
        ]
        return float(np.log(np.concatenate(rates) + 0.02).mean())

    def _trace(self, rng: np.random.Generator, speed_m_s: float) -> Channels:
        if self._given:
            return window(self._given, _SLOTS, rng, speed_m_s)
        return generate_channels(slots=_SLOTS, speed_m_s=speed_m_s, seed=draw_seed(rng))

    def _draw_run(self, rng: np.random.Generator) -> _Samples:
        channels = self._trace(rng, math.exp(rng.uniform(math.log(0.3), math.log(5))))
        snr = (channels.bands * channels.snr_per_gain).astype(np.float32)
        if not self._given and rng.random() < 0.35:  # as with a direct path, or a wide band
            depth = rng.uniform(0.2, 1)
            snr = (depth * np.sqrt(snr) + (1 - depth) * np.sqrt(snr.mean(axis=0))) ** 2
        noise_db = float(rng.choice([0, 0.5, 1, 1, 1, 2, 3, 4]))
        delay = int(rng.integers(13))
        if not noise_db:  # or the reports might be exact, with nothing to predict
            delay = max(delay, 1)
        reporting = Reporting(delay, int(rng.choice([1, 2, 4, 5, 5, 10])), noise_db)
        tracker = Tracker(delay, noise_db, predicts=True)
        tracker.regroup(snr.shape[1:], np.full(channels.num_users, -1))
        sampled = rng.integers(25, len(snr), size=_SAMPLED_SLOTS)
        mean = snr.mean(axis=0)
        found = []
        for slot, (report, reported) in enumerate(reporting.reports(snr, draw_seed(rng))):
            estimate, variance = tracker.update(report, reported)
            if slot in sampled:
                assert variance is not None
                pairs, features = tracker.edges()
                rows = rng.permutation(len(pairs))[:_MOST_ROWS]
                values = [each.take(pairs[rows]) for each in (estimate, variance, snr[slot], mean)]
                found.append(_Samples(features[rows], np.stack(values, axis=-1)))
        return _Samples(*(np.concatenate(part) for part in zip(*found, strict=True)))

    def _figures(
        self, features: torch.Tensor, values: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the rate that the chosen powers and rates deliver, and the gains' misfit."""
        estimate, variance, truth, mean = (values + 1e-6).unbind(-1)
        moves = network.forward(self.weights, features)
        estimate = estimate * (moves[..., 0] * variance.sqrt()).exp()
        variance = variance * moves[..., 1].exp()
        errors = (truth / estimate).log() * SLOPE / variance.sqrt()
        misfit = errors.abs() + 2 * torch.nn.functional.softplus(-errors.abs()) + variance.log() / 2

        # A user's loudest AP serves it. The others are often off, or turned down.
        draws = torch.rand((2, len(mean), _OPTIONS, mean.shape[1]), device=self._device)
        power = 0.02 ** draws[0] * (draws[1] < 0.6)
        power[..., 0] = 0.2 ** draws[0, ..., 0]

        def log_sinr(snr: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
            heard = power * snr[:, None]
            noise = 1 + heard[..., 1:].sum(-1, keepdim=True)
            return (heard[..., :1] / noise).log(), heard[..., 1:] / noise

        believed, parts = log_sinr(estimate)
        unsure = variance[:, None, :1] + (parts**2 * variance[:, None, 1:]).sum(-1, keepdim=True)
        expected = self._rates * ((believed - self._needs) * SLOPE / unsure.sqrt()).sigmoid()
        row = (expected / _SOFT_RATE).softmax(-1)
        arrives = ((log_sinr(truth)[0] - self._needs) / _SOFT_LOSS).sigmoid()
        # Each option must beat what it usually brings, as a user must beat the others of its AP.
        usual = (self._rates * (log_sinr(mean)[0] > self._needs)).amax(-1) * 0.6
        worth = ((row * expected).sum(-1) - usual) / _SOFT_OPTION
        option = torch.nn.functional.pad(worth, (0, 1)).softmax(-1)[..., :-1]
        delivered = (row * self._rates * arrives).sum(-1) - usual
        return (option * delivered).sum(-1).mean(), misfit.mean()
