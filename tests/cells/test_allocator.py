import json
from dataclasses import replace

import numpy as np
import pytest

from wavefair.cells.model.channels import Channels
from wavefair.cells.model.generator import generate_channels
from wavefair.cells.online.allocator import Allocator
from wavefair.cells.online.policies import POLICIES
from wavefair.cells.verbs.allocate import allocate
from wavefair.core.errors import InputError

each_policy = pytest.mark.parametrize("policy", POLICIES)


def snr_channels(snr, slots=100, **fields):
    return Channels(np.array(snr, float), 1.0, 1.0, **fields).over(slots)


def rates_by_hand(result):
    channels, rates = result.channels, np.zeros(result.channels.num_users)
    for slot in range(result.warmup, channels.num_slots):
        for ap, user in enumerate(result.user[slot]):
            if user >= 0:
                received = result.power_w[slot] * channels.gain[slot, :, user]
                others = np.delete(received, ap).sum()
                rates[user] += np.log2(1 + received[ap] / (channels.noise_w + others))
    return rates / result.scored_slots


def assert_valid(result):
    assert ((result.power_w >= 0) & (result.power_w <= result.channels.p_max_w)).all()
    assert np.array_equal(result.user >= 0, result.power_w > 0)
    slots, aps = np.nonzero(result.user[result.warmup :] >= 0)
    assert np.array_equal(result.serving_ap[result.user[result.warmup + slots, aps]], aps)
    assert result.rates == pytest.approx(rates_by_hand(result), rel=1e-6, abs=1e-12)
    json.dumps(result.to_dict(), allow_nan=False)


@each_policy
@pytest.mark.kernels
def test_decisions_are_valid_and_warm_up_is_round_robin(policy):
    channels = generate_channels(aps=3, users=9, slots=50, seed=1)
    result = allocate(channels, min_rate=0.5, warmup=20, policy=policy)
    assert_valid(result)
    assert (result.power_w[:20] == channels.p_max_w).all()
    for ap in range(3):
        assert np.array_equal(
            result.user[:20, ap], np.resize(np.flatnonzero(channels.serving_ap == ap), 20)
        )


@each_policy
@pytest.mark.parametrize("is_associated", [True, False])
def test_changing_later_slots_never_changes_an_earlier_decision(policy, is_associated):
    channels = generate_channels(aps=3, users=9, slots=70, seed=2)
    channels = channels if is_associated else replace(channels, serving_ap=None)
    first = allocate(channels, min_rate=0.5, warmup=30, policy=policy)
    for cut in 10, 45:
        gain = channels.gain.copy()
        gain[cut:] = gain[cut:, ::-1] * 30
        second = allocate(replace(channels, gain=gain), min_rate=0.5, warmup=30, policy=policy)
        assert np.array_equal(first.power_w[:cut], second.power_w[:cut])
        assert np.array_equal(first.user[:cut], second.user[:cut])
        assert not np.allclose(first.rates, second.rates)


@each_policy
@pytest.mark.parametrize(
    "snr",
    [
        [[15]],
        [[15, 3]],
        [[15], [7], [1]],
        [[1e9, 1, 1e9], [1, 2, 1e8]],
        [[0, 0], [0, 0]],
        [[1e17, 1e-12]],
    ],
    ids=["one of each", "one AP", "one user", "90 dB", "nothing heard", "extremes"],
)
@pytest.mark.parametrize("min_rate", [None, 0.3])
@pytest.mark.filterwarnings("error")
@pytest.mark.kernels
def test_odd_shapes_work(policy, snr, min_rate):
    assert_valid(allocate(snr_channels(snr, 12), policy=policy, min_rate=min_rate))


@each_policy
def test_an_idle_ap_and_an_unreachable_user_change_nothing_for_the_rest(policy):
    channels = generate_channels(aps=3, users=9, slots=40, seed=4)
    gain = np.pad(channels.gain, ((0, 0), (0, 1), (0, 2)))
    gain[:, 3, :9], gain[:, :, 10] = 1e-6, np.nan
    wider = Channels(gain, channels.p_max_w, channels.noise_w, [*channels.serving_ap, 0, 1])
    alone, beside = (allocate(each, min_rate=0.4, policy=policy) for each in (channels, wider))
    assert np.array_equal(beside.rates[:9], alone.rates) and not beside.power_w[:, 3].any()
    assert beside.to_dict()["unreachable_users"] == [9, 10] and beside.reason == "overloaded"
    assert "Unreachable" in beside.summary()


def test_a_user_that_is_heard_late_joins_and_gets_its_minimum():
    gain = np.full((100, 1, 2), 15.0)
    gain[:30, :, 1] = 0
    result = allocate(Channels(gain, 1.0, 1.0), min_rate=1.5)
    assert result.status == "met" and not result.unreachable.any()


def test_users_join_the_ap_heard_best_over_the_warm_up():
    gain = np.tile([[1.0], [3.0]], (20, 1, 1))
    gain[0, 0] = gain[10, 0] = 5
    assert allocate(Channels(gain, 1.0, 1.0), warmup=10).serving_ap.tolist() == [1]


@pytest.mark.kernels
def test_stepping_gives_the_same_as_a_whole_run():
    channels = generate_channels(aps=3, users=9, slots=40, seed=5)
    options = {"min_rate": 0.5, "warmup": 10}
    powers = {"p_max_w": channels.p_max_w, "noise_w": channels.noise_w}
    allocator = Allocator(**powers, serving_ap=channels.serving_ap, slots=40, **options)
    steps, result = [allocator.step(gain) for gain in channels.gain], allocate(channels, **options)
    assert np.array_equal([step.power_w for step in steps], result.power_w)
    assert np.mean([step.rate for step in steps[10:]], axis=0) == pytest.approx(
        result.rates, rel=1e-5
    )
    with pytest.raises(InputError, match="All 40 slots"):
        allocator.step(channels.gain[0])


def test_without_a_horizon_minimums_hold_in_the_long_run():
    channels = generate_channels(aps=4, users=12, slots=3000, speed_m_s=2, seed=6)
    allocator = Allocator(
        p_max_w=channels.p_max_w,
        noise_w=channels.noise_w,
        serving_ap=channels.serving_ap,
        min_rate=0.7,
    )
    rates = np.mean([allocator.step(gain).rate for gain in channels.gain], axis=0)
    assert rates.min() > 0.97 * 0.7 and rates.mean() > 1.3 * 0.7


@pytest.mark.parametrize("speed_m_s", [None, 1])
def test_without_a_horizon_easy_minimums_hold_in_every_stretch(speed_m_s):
    channels = generate_channels(slots=4000, seed=1, speed_m_s=speed_m_s)
    allocator = Allocator(p_max_w=channels.p_max_w, noise_w=channels.noise_w, min_rate=0.3)
    rates = np.array([allocator.step(gain).rate for gain in channels.gain])
    assert rates.reshape(4, 1000, -1).mean(axis=1).min() >= 0.3 and rates.mean() > 0.7


def test_without_a_horizon_arrears_are_bounded_and_then_repaid():
    allocator = Allocator(p_max_w=1, noise_w=1, min_rate=1)
    for _ in range(8000):
        allocator.step([[1e-3, 255]])
    rates = np.array([allocator.step([[15, 255]]).rate for _ in range(2000)])
    # The first user is 8,000 behind, but arrears halve every 1,000 slots, which leaves 1,000.
    assert rates[:, 0].sum() - 2000 == pytest.approx(1000, abs=50)
    assert rates[1000:].mean(axis=0) == pytest.approx([1, 6], abs=0.15)


@pytest.mark.parametrize(
    ("options", "rates"),
    [({}, [4, 2]), ({"min_rate": 1}, [6, 1]), ({"min_rate": 1, "slack_cost": 10}, [6.2, 0.9])],
)
def test_without_a_horizon_a_late_user_is_owed_nothing_for_its_absence(options, rates):
    allocator = Allocator(p_max_w=1, noise_w=1, **options)
    for _ in range(3000):
        allocator.step([[255, 0]])
    later = [allocator.step([[255, 15]]).rate for _ in range(1000)]
    assert np.mean(later, axis=0) == pytest.approx(rates, abs=0.15)


def test_without_a_horizon_multipliers_stay_bounded_when_minimums_are_out_of_reach():
    allocator = Allocator(p_max_w=1, noise_w=1, min_rate=3, slack_cost=10)
    for _ in range(3500):
        allocator.step([[15, 15]])
    assert allocator.multipliers == pytest.approx([10, 10], rel=0.1)  # slack 1 at cost 10


def test_feedback_of_lost_rate_earns_more_slots():
    allocator, delivered = Allocator(p_max_w=1, noise_w=1, min_rate=1, slots=100), np.zeros(2)
    for _ in range(100):
        rate = allocator.step([[15, 255]]).rate * [0.5, 1]
        allocator.feedback(rate)
        delivered += rate / 100
    assert delivered[0] > 0.9  # unreported, the losses would leave it 0.5


def test_a_policy_of_ones_own_runs_and_is_checked():
    class First:
        level = 0.5

        def decide(self, state):
            return np.full(len(state.snr), self.level), state.cells.first[:-1]

    policy = First()
    result = allocate(snr_channels([[6, 1]]), policy=policy)
    assert result.rates == pytest.approx([2, 0]) and result.policy == "First"
    for policy.level in 1.5, np.nan, -1:
        with pytest.raises(InputError, match="share of 0 to 1"):
            allocate(snr_channels([[6, 1]]), policy=policy)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"gain": [[-70.0, -80.0]]}, r"gain\[0, 0\] is -70|probably in dB"),
        ({"gain": [[np.inf, 1.0]]}, "180 dB"),
        ({"gain": [[1j, 1]]}, r"abs\(h\)"),
        ({"gain": [1.0, 2.0]}, r"shape \(2,\)"),
        ({"gain": [[1.0], [1.0, 2.0]]}, "different lengths"),
        ({"serving_ap": [0, 0, 0]}, r"shape \(3,\), but gain calls for \(2,\)"),
        ({"serving_ap": [0, 1]}, "Count APs from 0"),
        ({"min_rate": [1, -1]}, r"min_rate\[1\] is -1"),
        ({"noise_w": -104}, "probably dBm"),
        ({"p_max_w": 0}, "above 0"),
    ],
)
def test_bad_channels_name_their_cause(fields, cause):
    with pytest.raises(InputError, match=cause):
        Channels(**{"gain": [[1.0, 2.0]], "p_max_w": 1, "noise_w": 1} | fields)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"warmup": 100}, "leaves none"),
        ({"min_rate": float("nan")}, "min_rate is nan"),
        ({"min_rate": 5e6}, "bandwidth"),
        ({"slack_cost": 0}, "slack_cost"),
        ({"policy": "wmse"}, "Did you mean 'wmmse'"),
        ({"policy": "wmmse", "model": "some.safetensors"}, "take `model`"),
    ],
)
def test_bad_options_name_their_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        allocate(snr_channels([[1]]), **options)


def test_a_refused_slot_leaves_the_allocator_usable():
    allocator = Allocator(p_max_w=1, noise_w=1)
    allocator.step([[3.0, 3.0]])
    for bad, cause in ([[3.0, -3.0]], "negative"), ([[3.0]], "shape"):
        with pytest.raises(InputError, match=cause):
            allocator.step(bad)
    assert allocator.slot == 1 and allocator.step([[np.nan, 3.0]]).rate == pytest.approx([0, 2])


def test_names_may_be_arrays():
    channels = snr_channels([[3, 0]], ap_names=np.array(["a"]), user_names=np.array([7, 8]))
    result = allocate(channels, min_rate=5)
    assert "AP: 8." in result.summary() and "interference: a." in result.summary()
    assert_valid(result)
    with pytest.raises(InputError, match="one name for each user"):
        snr_channels([[3, 0]], user_names="ab")


@pytest.mark.parametrize("channels", ["file.npz", np.ones((2, 3))])
def test_what_is_not_channels_is_refused(channels):
    with pytest.raises(InputError, match=r"read_channels\(path\)"):
        allocate(channels)


def test_masked_gains_are_not_heard():
    gain = np.ma.masked_equal([[100, 3]], 100)
    for given in gain, [gain, gain]:
        assert Channels(given, 1, 1).gain[0].tolist() == [[0, 3]]
    assert Allocator(p_max_w=1, noise_w=1).step(gain).rate == pytest.approx([0, 2])


def test_a_policy_must_be_an_instance_and_cannot_change_the_channel():
    class Scribbler:
        def decide(self, state):
            state.snr *= 100
            return np.ones(1), state.cells.first[:-1]

    with pytest.raises(InputError, match=r"Scribbler\(\)"):
        Allocator(p_max_w=1, noise_w=1, policy=Scribbler)
    assert Allocator(p_max_w=1, noise_w=1, policy=Scribbler()).step([[3]]).rate == pytest.approx(2)
