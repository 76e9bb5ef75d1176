"""Gymnasium environments. Importing this module registers them.

Both are state-augmented: the observation holds the multipliers, and the reward is the slot's
Lagrangian. An agent that maximises each reward meets the minimums in the long run.
"""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from wavefair.cells.model.channels import MAX_SNR, Channels, strongest_ap
from wavefair.cells.model.generator import generate_channels
from wavefair.cells.model.state import CellPolicy, CellState
from wavefair.cells.online.allocator import Allocator
from wavefair.cells.verbs.allocate import combined_minimums
from wavefair.core.errors import InputError, check_choice, check_positive
from wavefair.core.multipliers import update_multipliers
from wavefair.core.types import Floats, Ints
from wavefair.links.model.generator import generate_network
from wavefair.links.model.minimums import (
    MinShare,
    check_slots,
    relative_weights,
    required_slots,
    resolve_shares,
)
from wavefair.links.model.network import Network
from wavefair.links.radio.interference import build_interference

Observation = dict[str, Any]  # as Gymnasium types its `Dict` space

_LEAST_SNR_DB = -50  # a pair that is not heard needs a finite value
_MOST_SNR_DB = 10 * math.log10(MAX_SNR)
_PICTURE_SIZE = (240, 480)  # height and width, in pixels


class _Multipliers:
    """An episode's multipliers, with the bound that its length puts on them."""

    def __init__(self, minimums: Floats, slots: int, step: float, slack_cost: float | None) -> None:
        self.minimums = minimums
        self.slots = slots
        self._step = check_positive("dual_step", step)
        self._cost = math.inf if slack_cost is None else check_positive("slack_cost", slack_cost)
        self.space = spaces.Box(0, 1 + slots * step * minimums.max(), minimums.shape)
        self.restart()
        self.slot = slots  # no step before the first reset

    def restart(self) -> None:
        self.values = np.zeros(len(self.minimums))
        self.slot = 0

    def check_running(self) -> None:
        if self.slot == self.slots:
            raise InputError("No episode is running. Call reset.")

    def book(self, delivered: Floats) -> float:
        """End the slot, and return the multipliers' part of its Lagrangian."""
        shortfall = self.minimums - delivered
        penalty = float(self.values @ shortfall)
        update_multipliers(self.values, shortfall, self._step, self._cost)
        self.slot += 1
        return -penalty


class _LagrangianEnv(gymnasium.Env[Observation, ArrayLike]):
    """What both environments share: their multipliers, and a picture of them."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    _multipliers: _Multipliers

    def __init__(self, render_mode: str | None) -> None:
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode

    def render(self) -> NDArray[np.uint8] | None:
        """Return (height, width, 3) bytes: a bar for each multiplier, from 0 to at least 1."""
        if self.render_mode is None:
            return None
        height, width = _PICTURE_SIZE
        values = self._multipliers.values
        # Where multipliers outnumber the columns, a column shows the largest of its own.
        bars = np.maximum.reduceat(values, np.arange(width) * len(values) // width)
        levels = np.linspace(max(values.max(), 1), 0, height)
        picture = np.full((height, width, 3), 255, np.uint8)
        picture[levels[:, None] < bars] = 0
        return picture


class LinkSchedulingEnv(_LagrangianEnv):
    """Choose which links transmit, slot by slot.

    An action has, for each link, 0 for silence or 1 plus its channel. The observation has each
    link's `multipliers` and `weights`. `interference` holds the conflicts, for graph agents.

    Parameters
    ----------
    network
        By default, one drawn by the link paper's recipe.
    dual_step, slack_cost
        How the multipliers are updated. The cost is in units of the largest weight.
    """

    def __init__(
        self,
        network: Network | None = None,
        *,
        min_share: MinShare = 0.1,
        slots: int = 200,
        dual_step: float = 0.5,
        slack_cost: float | None = None,
        render_mode: str | None = None,
        **radio: Any,
    ) -> None:
        super().__init__(render_mode)
        self.network = generate_network() if network is None else network
        self.interference = build_interference(self.network, **radio)
        slots = check_slots(self.network, slots)
        count = self.network.num_links
        self._required = required_slots(resolve_shares(self.network, min_share), slots)
        self._multipliers = _Multipliers(self._required / slots, slots, dual_step, slack_cost)
        self._weights = relative_weights(self.network.weights)
        self._successes = np.zeros(count, int)
        choices = self.interference.channels + 1
        if choices == 2:
            self.action_space = spaces.MultiBinary(count)
        else:
            self.action_space = spaces.MultiDiscrete([choices] * count)
        self.observation_space = spaces.Dict(
            multipliers=self._multipliers.space, weights=spaces.Box(0, 1, (count,))
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._multipliers.restart()
        self._successes[:] = 0
        return self._observe(), {}

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self._multipliers.check_running()
        choice = np.asarray(action)
        channels = self.interference.channels
        if choice.shape != self._weights.shape or not np.isin(choice, range(channels + 1)).all():
            raise InputError(f"Give each of {len(self._weights)} links a choice, 0 to {channels}.")
        succeeded = self.interference.successes(choice.astype(np.int8) - 1)
        self._successes += succeeded
        reward = float(self._weights @ succeeded) + self._multipliers.book(succeeded.astype(float))
        info = {
            "succeeded": succeeded,
            "throughput": float(self.network.weights @ succeeded),
            "links_short": int(np.count_nonzero(self._successes < self._required)),
        }
        is_over = self._multipliers.slot == self._multipliers.slots
        return self._observe(), reward, False, is_over, info

    def _observe(self) -> Observation:
        values = {"multipliers": self._multipliers.values, "weights": self._weights}
        return {name: array.astype(np.float32) for name, array in values.items()}


class CellAllocationEnv(_LagrangianEnv):
    """Choose each AP's power and user, slot by slot.

    An action is one vector from 0 to 1: each AP's share of full power, then a score for each
    user. An AP serves its user of highest score. The observation has `snr_db` as (APs, users),
    floored at -50 dB, each user's `serving_ap`, and the `multipliers`.

    Parameters
    ----------
    channels
        A trace that every episode replays. By default, each episode draws a new network, from
        `generate_channels` with the keywords in `generator`.
    """

    def __init__(
        self,
        channels: Channels | None = None,
        *,
        min_rate: ArrayLike | None = 0.5,
        dual_step: float = 0.07,
        slack_cost: float | None = None,
        render_mode: str | None = None,
        **generator: Any,
    ) -> None:
        super().__init__(render_mode)
        if channels is not None and generator:
            raise InputError(f"Give channels or {', '.join(generator)}, not both.")
        self._generator = None if channels else generator
        self.channels = channels or generate_channels(**generator)
        if self.channels.gain.ndim > 3:
            raise InputError("The environment has one band. Give gains without subbands.")
        slots, aps, users = self.channels.gain.shape
        minimums = np.nan_to_num(combined_minimums(self.channels, min_rate))
        self._multipliers = _Multipliers(minimums, slots, dual_step, slack_cost)
        self._agent = _Agent(aps)
        self.action_space = spaces.Box(0, 1, (aps + users,))
        self.observation_space = spaces.Dict(
            multipliers=self._multipliers.space,
            serving_ap=spaces.Box(-1, aps - 1, (users,), np.int64),
            snr_db=spaces.Box(_LEAST_SNR_DB, _MOST_SNR_DB, (aps, users)),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        if self._generator is not None:
            drawn: dict[str, Any] = {"seed": int(self.np_random.integers(2**32, 2**62))}
            self.channels = generate_channels(**drawn | self._generator)
        channels = self.channels
        first = strongest_ap(channels.gain[0] * channels.snr_per_gain)
        self._serving = first if channels.serving_ap is None else channels.serving_ap
        self._allocator = Allocator(
            p_max_w=channels.p_max_w,
            noise_w=channels.noise_w,
            serving_ap=self._serving,
            policy=self._agent,
        )
        self._multipliers.restart()
        self._delivered = np.zeros(channels.num_users)
        return self._observe(), {}

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        multipliers = self._multipliers
        multipliers.check_running()
        values = np.asarray(action, float)
        if values.shape != self.action_space.shape or not np.isfinite(values).all():
            raise InputError("Give a finite power for each AP, and then a score for each user.")
        self._agent.action = values
        allocation = self._allocator.step(self.channels.gain[multipliers.slot])
        self._delivered += allocation.rate
        reward = float(allocation.rate.sum()) + multipliers.book(allocation.rate)
        info = {**vars(allocation), "mean_rates": self._delivered / multipliers.slot}
        return self._observe(), reward, False, multipliers.slot == multipliers.slots, info

    def _observe(self) -> Observation:
        channels = self.channels
        gain = channels.gain[min(self._multipliers.slot, channels.num_slots - 1)]
        snr = np.clip(gain * channels.snr_per_gain, 10 ** (_LEAST_SNR_DB / 10), MAX_SNR)
        return {
            "multipliers": self._multipliers.values.astype(np.float32),
            "serving_ap": self._serving.copy(),
            "snr_db": np.clip(10 * np.log10(snr), _LEAST_SNR_DB, _MOST_SNR_DB).astype(np.float32),
        }


class _Agent(CellPolicy):
    """The policy that hands an `Allocator` the agent's action."""

    def __init__(self, aps: int) -> None:
        self._aps = aps
        self.action: Floats = np.empty(0)

    def decide(self, state: CellState) -> tuple[Floats, Ints]:
        cells = state.cells
        power, score = np.split(self.action, [self._aps])
        return power[cells.aps].clip(0, 1), cells.best_users(score[cells.users])


gymnasium.register("wavefair/LinkScheduling-v0", entry_point=f"{__name__}:LinkSchedulingEnv")
gymnasium.register("wavefair/CellAllocation-v0", entry_point=f"{__name__}:CellAllocationEnv")
