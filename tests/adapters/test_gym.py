import numpy as np
import pytest

gymnasium = pytest.importorskip("gymnasium")

from gymnasium.utils.env_checker import check_env  # noqa: E402

from wavefair.adapters.gym import CellAllocationEnv, LinkSchedulingEnv  # noqa: E402
from wavefair.cells.model.channels import Channels  # noqa: E402
from wavefair.cells.model.generator import generate_channels  # noqa: E402
from wavefair.cells.verbs.allocate import allocate  # noqa: E402
from wavefair.core.errors import InputError  # noqa: E402
from wavefair.links.model.network import Network  # noqa: E402

PATH = Network.from_links([("a", "b"), ("b", "c"), ("c", "d")], weights=[2, 4, 2])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("LinkScheduling", {}),
        ("LinkScheduling", {"network": PATH, "channels": 3, "interference": "two-hop"}),
        ("CellAllocation", {}),
        ("CellAllocation", {"aps": 1, "users": 1, "min_rate": None}),
        ("CellAllocation", {"channels": Channels(np.array([[1e-9, 0], [0, 0]]), 0.01, 1e-13)}),
    ],
)
def test_gymnasium_accepts_the_environment(name, options):
    check_env(gymnasium.make(f"wavefair/{name}-v0", **options).unwrapped)


def test_the_link_reward_is_the_lagrangian():
    env = LinkSchedulingEnv(PATH, min_share=0.5, slots=2, dual_step=1)
    env.reset()
    seen, reward, _, is_over, info = env.step([1, 1, 0])  # a collision
    assert (reward, is_over, info["links_short"]) == (0, False, 3)
    assert seen["multipliers"].tolist() == [0.5, 0.5, 0.5]
    seen, reward, _, is_over, info = env.step([1, 0, 1])
    assert (reward, is_over, info["throughput"]) == (1 + 0.25 - 0.25 + 0.25, True, 4)
    assert seen["multipliers"].tolist() == [0, 1, 0]
    with pytest.raises(InputError, match="reset"):
        env.step([0, 0, 0])


def test_an_agent_that_follows_the_multipliers_serves_the_weaker_link():
    env = LinkSchedulingEnv(PATH.subset([0, 1]), min_share=0.3, slots=400)
    seen, served = env.reset()[0], np.zeros(2)
    for _ in range(400):
        seen, *_, info = env.step(np.eye(2)[np.argmax(seen["weights"] + seen["multipliers"])])
        served += info["succeeded"]
    assert served / 400 == pytest.approx([0.3, 0.7], abs=0.01)


def test_replaying_an_allocation_gives_its_rates():
    channels = generate_channels(aps=3, users=7, slots=30)
    result, env = allocate(channels, policy="wmmse"), CellAllocationEnv(channels)
    env.reset()
    for power_w, user in zip(result.power_w, result.user, strict=True):
        seen, _, _, is_over, info = env.step(
            [*power_w / channels.p_max_w, *np.isin(range(7), user)]
        )
        assert seen in env.observation_space
    assert is_over
    assert info["mean_rates"] == pytest.approx(result.rates, rel=1e-4)


def test_each_episode_draws_a_new_network_unless_seeded():
    env = CellAllocationEnv(aps=2, users=3, slots=5)
    first, second, again = (env.reset(seed=seed)[0]["snr_db"] for seed in (1, None, 1))
    assert (first == again).all()
    assert (first != second).any()


@pytest.mark.parametrize("name", ["LinkScheduling", "CellAllocation"])
def test_an_environment_takes_gymnasiums_render_mode_of_none(name):
    env = gymnasium.make(f"wavefair/{name}-v0", render_mode=None)
    assert env.reset(seed=0)[0] in env.observation_space


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["LinkScheduling", "CellAllocation"])
def test_an_environment_is_made_as_stable_baselines_makes_it(name):
    env = gymnasium.make(f"wavefair/{name}-v0", render_mode="rgb_array")
    env.reset(seed=0)
    env.step(np.zeros(env.action_space.shape, env.action_space.dtype))
    assert (env.render()[-1] == 0).all()  # nobody was served, so every bar has risen


def test_the_picture_has_a_bar_as_high_as_each_multiplier():
    env = LinkSchedulingEnv(PATH, min_share=0.5, slots=2, dual_step=1, render_mode="rgb_array")
    env.reset()
    env.step([0, 1, 0])
    heights = (env.render() == 0).mean(axis=(0, 2)).reshape(3, -1).mean(axis=1)
    assert heights == pytest.approx([0.5, 0, 0.5], abs=0.01)
    with pytest.raises(InputError, match="Choose from: rgb_array"):
        LinkSchedulingEnv(PATH, render_mode="ansi")
