"""Primal-dual training of the slides' GNN, with rates x, slack z and multipliers for each user."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from wavefair.cells.model.channels import Channels, check_size
from wavefair.cells.model.generator import generate_channels
from wavefair.cells.model.state import AVERAGING
from wavefair.cells.verbs.allocate import allocate
from wavefair.core.errors import InputError, check_choice, check_count, check_number, check_positive
from wavefair.models import resilient_gnn as network
from wavefair.models.radio import shannon, user_rates
from wavefair.models.store import Model
from wavefair.training.cell_networks import described, draw_seed, in_use, stacked, window
from wavefair.training.loop import find_device, trainable

UTILITIES = ("sum-rate", "log")
OPTIMIZERS = {"adam": torch.optim.Adam, "sgd": torch.optim.SGD}
VARIABLES = ("x", "slack", "rate_multiplier", "minimum_multiplier")

_SLOTS_PER_STEP = 10  # a step for each whole run would make training take hours
_CLIP = 5  # of the gradient's norm, which grows with the multipliers
_HALVINGS = 4  # of all steps over a run, so that the multipliers come to rest
# Without this push the power head saturates at full power, where it has no gradient left.
_BARRIER = 0.003


def primal_dual_step(
    variables: dict[str, torch.Tensor],
    rates: torch.Tensor,
    *,
    min_rate: float,
    slack_cost: float,
    utility: str,
    step: float = 1.0,
) -> dict[str, torch.Tensor]:
    """Return the `VARIABLES` after one step, given the mean rates that the policy delivered.

    The multipliers descend (the slides print both with the wrong sign), and are stepped against
    ``2 * x_new - x``: with plain steps, x and its multiplier circle for ever under a sum of rates.
    """
    x, slack, rate_multiplier, minimum_multiplier = (variables[name] for name in VARIABLES)
    minimum_step = step * slack_cost / 2
    rate_step = step * max(slack_cost, 1)
    x_step = 0.25 * step / rate_step
    moved = x + x_step * (minimum_multiplier - rate_multiplier)
    # The log's slope is taken at the new point, which keeps x positive.
    if utility == "sum-rate":
        new_x = moved + x_step
    else:
        new_x = (moved + (moved**2 + 4 * x_step).sqrt()) / 2
    slack = (slack + 0.5 / slack_cost * (minimum_multiplier - slack_cost * slack)).relu()
    ahead = 2 * new_x - x
    rate_multiplier = (rate_multiplier + rate_step * (ahead - rates)).relu()
    minimum_multiplier = (minimum_multiplier + minimum_step * (min_rate - slack - ahead)).relu()
    return dict(zip(VARIABLES, (new_x, slack, rate_multiplier, minimum_multiplier), strict=True))


class ResilientGnnTrainer:
    """Trains on fixed networks; `state` holds the (networks, users) `VARIABLES`."""

    kind = network.KIND

    def __init__(
        self,
        channels: Sequence[Channels] = (),
        *,
        epochs: int,
        aps: int = 8,
        users: int = 40,
        side_m: float | None = None,
        networks: int = 128,
        validation_networks: int = 64,
        slots: int = 100,
        batch: int = 16,
        depth: int = 2,
        width: int = 64,
        features: int = network.FEATURES,
        min_rate: float = 0.4,
        slack_cost: float = 30.0,
        utility: str = "sum-rate",
        optimizer: str = "adam",
        learning_rate: float = 0.0008,
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        self.settings = {
            "depth": check_count("depth", depth, most=32),
            "width": check_count("width", width, most=1024),
        }
        if features != 1:  # a model without this setting has one
            self.settings["features"] = check_count("features", features, most=network.FEATURES)
        self.options: dict[str, Any] = {
            "aps": check_count("aps", aps),
            "users": check_count("users", users, least=aps),
            "side_m": side_m,
            "networks": check_count("networks", networks),
            "validation_networks": check_count("validation_networks", validation_networks),
            "slots": check_count("slots", slots),
            "batch": check_count("batch", batch),
            "min_rate": check_number("min_rate", min_rate, least=0),
            "slack_cost": check_positive("slack_cost", slack_cost),
            "utility": check_choice("utility", utility, UTILITIES),
            "optimizer": check_choice("optimizer", optimizer, OPTIMIZERS),
            "learning_rate": check_positive("learning_rate", learning_rate),
            **described(channels),
        }
        if any(each.num_slots < 2 * slots and not each.is_static for each in channels):
            raise InputError(f"A trace has fewer than {2 * slots} slots. Lower `slots`.")
        for size in [each.gain.shape[-2:] for each in channels] or [(aps, users)]:
            check_size((networks + validation_networks) * 2 * slots, *size)
        self._epochs = check_count("epochs", epochs)
        place = find_device(device)
        rng = np.random.default_rng(check_count("seed", seed, least=0))
        self.weights = trainable(network.initial_weights(rng, **self.settings), place)
        self.optimizer: torch.optim.Optimizer = OPTIMIZERS[optimizer](
            self.weights.values(), learning_rate
        )
        drawn = [
            in_use(window(channels, 2 * slots, rng), rng)
            if channels
            else generate_channels(
                aps=aps, users=users, slots=2 * slots, side_m=side_m, seed=draw_seed(rng)
            )
            for _ in range(networks + validation_networks)
        ]
        self._validation = drawn[networks:]
        self._sizes = [each.gain.shape[1:] for each in drawn[:networks]]
        self._networks = []  # each one's scored SNRs, membership and averages after the warm-up
        for each in drawn[:networks]:
            snr, membership = stacked([each], place)
            average = _round_robin_average(snr[:, :slots], membership)
            self._networks.append((snr[0, slots:].clone(), membership[0], average[0]))
        users = max(size[1] for size in self._sizes)
        starts = (float(min_rate), 0.0, 1.0, 0.0)
        self.state = {
            name: torch.full((networks, users), start, device=place)
            for name, start in zip(VARIABLES, starts, strict=True)
        }

    def train_epoch(self, epoch: int, rng: np.random.Generator) -> dict[str, float]:
        options = self.options
        step = 0.5 ** (_HALVINGS * epoch // self._epochs)
        self.optimizer.param_groups[0]["lr"] = step * options["learning_rate"]
        rates = torch.full_like(self.state["x"], options["min_rate"])  # past a network's users too
        order = rng.permutation(len(rates)).tolist()
        for first in range(0, len(order), options["batch"]):
            batch = order[first : first + options["batch"]]
            for size in sorted({self._sizes[each] for each in batch}):
                chosen = [each for each in batch if self._sizes[each] == size]
                rates[chosen, : size[1]] = self._roll_out(chosen, self._step)
        goal = {name: options[name] for name in ("min_rate", "slack_cost", "utility")}
        self.state.update(primal_dual_step(self.state, rates, step=step, **goal))
        return {
            "training_rate": rates.mean().item(),
            "shortfall": (goal["min_rate"] - rates).relu().mean().item(),
            "slack": self.state["slack"].mean().item(),
            "slack_error": self._slack_error(),
        }

    def validate(self, model: Model) -> dict[str, float]:
        """The score is the 5th percentile over that of `full-reuse`, at no lower a mean."""
        mean, p5 = self._figures(self.kind, model)
        usual_mean, usual_p5 = self._usual
        # An early epoch can score well by luck, before its multipliers mean anything.
        unsettled = self._slack_error() / (self.state["slack"].mean().item() + 1e-3)
        score = p5 / (usual_p5 + 1e-9) - 10 * max(1.01 - mean / usual_mean, 0) - unsettled
        return {"score": score, "mean_rate": mean, "p5_rate": p5}

    @cached_property
    def _usual(self) -> tuple[float, float]:
        return self._figures("full-reuse", None)

    def _figures(self, policy: str, model: Model | None) -> tuple[float, float]:
        warmup = self.options["slots"]
        runs = (
            allocate(each, warmup=warmup, policy=policy, model=model) for each in self._validation
        )
        rates = np.concatenate([run.rates for run in runs])
        return float(rates.mean()), float(np.percentile(rates, 5))

    def graphs(self, traces: torch.Tensor, membership: torch.Tensor) -> Sequence[Any]:
        """Return each slot's batch of graphs, from (slots, batch, aps, users) SNRs."""
        _, *parts = network.user_graph(traces, membership)
        return [network.UserGraph(membership, *each) for each in zip(*parts, strict=True)]

    def embed(self, graph: Any, features: torch.Tensor) -> torch.Tensor:
        return network.embed(self.weights, graph, features)

    def _slack_error(self) -> float:
        """Return the mean distance of the slack from its resting point, mu / alpha."""
        settled = self.state["minimum_multiplier"] / self.options["slack_cost"]
        return (self.state["slack"] - settled).abs().mean().item()

    def _roll_out(self, chosen: Sequence[int], step: Callable[[], None]) -> torch.Tensor:
        """Run the scored slots, and return the mean rates. `step` follows each new gradient."""
        parts = zip(*(self._networks[each] for each in chosen), strict=True)
        snr, membership, average = map(torch.stack, parts)
        multipliers = self.state["rate_multiplier"][list(chosen), : average.shape[1]]
        traces = snr.transpose(0, 1).contiguous()
        total = torch.zeros_like(average)
        sinr, disturbing = network.at_full_power(traces, membership)
        at_full = shannon(sinr)
        scale = _SLOTS_PER_STEP * len(chosen) * multipliers.mean().clamp(min=1e-6)
        clocks = -torch.rand_like(at_full).clamp(min=1e-20).log()
        for slot, graph in enumerate(self.graphs(traces, membership)):
            ratios = at_full[slot] / (average + 1e-6)
            features = network.node_features(
                self.weights, membership, sinr[slot], disturbing[slot], ratios
            )
            power, chance = network.heads(self.weights, membership, self.embed(graph, features))
            rates = user_rates(traces[slot], membership, power[:, None])[:, 0]
            # A rate does not depend on whom other APs serve, so the expectation that the
            # score-function gradient samples can be taken exactly.
            expected = chance * rates
            barrier = _BARRIER * multipliers.mean() * (power * (1 - power) + 1e-6).log().sum()
            (-((multipliers * expected).sum() + barrier) / scale).backward()
            with torch.no_grad():
                race = chance / clocks[slot]  # its winner is a sample of the chances
                picks = (membership * (race[:, None] + 1e-30)).argmax(-1)
                served = torch.zeros_like(rates).scatter_(-1, picks, 1.0)
                average = average.lerp(served * rates, AVERAGING)
                total += expected
            if (slot + 1) % _SLOTS_PER_STEP == 0 or slot + 1 == len(traces):
                step()
        return total / len(traces)

    def _step(self) -> None:
        torch.nn.utils.clip_grad_norm_(self.weights.values(), _CLIP)
        self.optimizer.step()
        self.optimizer.zero_grad()


def _round_robin_average(snr: torch.Tensor, membership: torch.Tensor) -> torch.Tensor:
    """Return each user's moving average after a warm-up over (networks, slots, aps, users)."""
    rates = user_rates(snr, membership[:, None], torch.ones_like(snr[:, :, None, :, 0]))[:, :, 0]
    turn = ((membership.cumsum(-1) - 1) * membership).sum(-2)
    load = (membership.sum(-1, keepdim=True) * membership).sum(-2)
    average = torch.zeros_like(turn)
    for slot in range(snr.shape[1]):
        average = average.lerp(rates[:, slot] * (slot % load == turn), AVERAGING)
    return average
