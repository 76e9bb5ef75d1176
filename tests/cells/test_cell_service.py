import pickle
from dataclasses import replace

import numpy as np
import pytest
from link_oracles import longest_waits

import wavefair as wf
from wavefair.cells.online.policies import POLICIES


def allocator_for(channels, **options):
    powers = {"p_max_w": channels.p_max_w, "noise_w": channels.noise_w}
    return wf.Allocator(**powers, serving_ap=channels.serving_ap, **options)


def rates_by_slot(channels, arrives=1.0, **options):
    allocator, rates = allocator_for(channels, slots=channels.num_slots, **options), []
    for gain in channels.gain:
        rates.append(allocator.step(gain).rate * arrives)
        allocator.feedback(rates[-1])
    return np.array(rates)


def test_every_stretch_of_100_slots_is_fairer_and_fuller_than_under_wmmse():
    networks = [wf.generate_channels(slots=1000, seed=seed) for seed in range(3)]
    ours, theirs = (
        np.array([rates_by_slot(each, policy=policy) for each in networks])
        .reshape(3, 10, 100, -1)
        .mean(axis=2)
        for policy in ("learned", "wmmse")
    )
    assert ours.mean() >= 1.14 * theirs.mean()
    assert np.percentile(ours, 5) >= 1.4 * np.percentile(theirs, 5)


@pytest.mark.parametrize("speed_m_s", [None, 1])
@pytest.mark.parametrize("options", [{}, {"min_rate": 0}, {"min_rate": 0.3}, {"max_wait": 25}])
def test_no_user_waits_longer_than_allowed(speed_m_s, options):
    channels = wf.generate_channels(slots=600, speed_m_s=speed_m_s, seed=4)
    result, load = wf.allocate(channels, **options), np.bincount(channels.serving_ap)
    served = (result.user[:, :, None] == np.arange(40)).any(axis=1)
    assert result.longest_wait.tolist() == longest_waits(served).tolist()
    allowed = options.get("max_wait", np.maximum(100, 10 * load[channels.serving_ap]))
    assert (result.longest_wait <= allowed).all() and result.status == "met"
    assert result.to_dict()["longest_wait"] == result.longest_wait.max()


def test_a_wait_counts_for_the_status_when_it_is_given():
    crowd = wf.Channels(np.full((1, 6), 15.0), 1, 1)
    assert wf.allocate(crowd, max_wait=5).status == "met"
    assert wf.allocate(crowd, max_wait=4).reason == "overloaded"
    assert wf.allocate(wf.generate_channels(), max_wait=15, policy="wmmse").status == "missed"


@pytest.mark.parametrize("seed", range(4))
def test_asking_for_more_never_starves_the_weakest(seed):
    channels = wf.generate_channels(seed=seed)
    modest, greedy = (wf.allocate(channels, min_rate=rate, warmup=100) for rate in (0.45, 1.5))
    assert greedy.rates.min() >= 0.9 * modest.rates.min()


@pytest.mark.parametrize("snr_db", [-25, -8])
def test_a_hopeless_user_is_named_and_leaves_the_others_their_minimum(snr_db):
    channels = wf.generate_channels(seed=2)
    gain = channels.gain.copy()
    gain[:, :, 7] *= 10 ** (snr_db / 10) / channels.snr_per_gain / gain[:, :, 7].mean(0).max()
    result = wf.allocate(replace(channels, gain=gain), min_rate=0.45, warmup=100)
    assert np.delete(result.rates, 7).min() >= 0.44 and result.rates[7] > 0
    assert result.status == "relaxed" and result.to_dict()["hopeless_users"] == [7]


def test_a_policy_that_gives_less_than_the_common_fraction_has_missed():
    channels = wf.Channels([[3, 255]], 1, 1)
    assert wf.allocate(channels, min_rate=2).status == "relaxed"
    assert wf.allocate(channels, min_rate=2, policy="wmmse").status == "missed"


@pytest.mark.parametrize("min_rate", [None, 0.4])
def test_a_user_that_never_receives_costs_the_others_little(min_rate):
    channels, arrives = wf.generate_channels(aps=4, users=16, slots=600), np.arange(16) != 3
    deaf = rates_by_slot(channels, arrives, min_rate=min_rate)
    unheard = rates_by_slot(replace(channels, gain=channels.gain * arrives), min_rate=min_rate)
    assert deaf.sum() >= 0.95 * unheard.sum()


def test_a_steady_loss_is_learnt():
    for seed in range(3):
        rates = rates_by_slot(wf.generate_channels(seed=seed), 0.75, min_rate=0.3, warmup=100)
        assert rates[100:].mean(axis=0).min() >= 0.3


def test_latecomers_leave_the_others_their_forecast():
    for seed in range(4):
        channels = wf.generate_channels(users=50, seed=seed)
        gain = channels.gain * (np.arange(200)[:, None, None] >= np.r_[[0] * 40, 105:185:8])
        asked = np.r_[[0.42] * 40, [0] * 10]
        assert wf.allocate(replace(channels, gain=gain), min_rate=asked, warmup=100).status == "met"


@pytest.mark.kernels
def test_users_settle_on_the_ap_with_the_best_mean_gain():
    networks = [wf.generate_channels(slots=600, seed=seed) for seed in range(3)]
    given = [wf.allocate(each) for each in networks]
    found = [wf.allocate(replace(each, serving_ap=None)) for each in networks]
    assert np.mean([a.serving_ap == b.serving_ap for a, b in zip(given, found, strict=True)]) > 0.87
    assert sum(each.mean_rate for each in found) > 0.97 * sum(each.mean_rate for each in given)


@pytest.mark.kernels
def test_users_keep_their_standing_by_id_while_others_come_and_go():
    allocator, snr = (
        wf.Allocator(
            p_max_w=1, noise_w=1, min_rate={"weak": 1, "strong": 0, "guest": 0}, slots=200
        ),
        {"weak": 3, "strong": 255, "guest": 63},
    )
    total = 0
    for slot in range(200):
        users = ["weak", "strong"] if slot % 40 < 20 else ["guest", "strong", "weak"]
        total += allocator.step([[snr[each] for each in users]], users).rate[users.index("weak")]
    assert total == pytest.approx(200, abs=2.1) and total >= 200
    with pytest.raises(wf.InputError, match="same id"):
        allocator_for(wf.Channels([[1, 1]], 1, 1)).step([[1, 1]], ["a", "a"])


@pytest.mark.parametrize("policy", POLICIES)
def test_a_pickled_allocator_goes_on_the_same(policy):
    channels = wf.generate_channels(aps=3, users=9, slots=60)
    allocator = allocator_for(channels, policy=policy, min_rate=0.3)
    for gain in channels.gain[:30]:
        allocator.step(gain)
    copy = pickle.loads(pickle.dumps(allocator))
    for gain in channels.gain[30:]:
        assert np.array_equal(copy.step(gain).rate, allocator.step(gain).rate)


def test_the_faulty_cells_get_their_right_answers(data):
    sparse, static = (
        wf.read_channels(data / f"faults/{each}_cells.npz") for each in ("sparse", "static")
    )
    assert wf.allocate(sparse, min_rate=0.097).status == "met"
    assert wf.allocate(static.over(2000)).worst_wait <= 100


def test_a_crowded_ap_excuses_no_wait_elsewhere():
    channels = wf.generate_channels(seed=4)
    max_wait = int(np.bincount(channels.serving_ap).max()) - 2
    assert wf.allocate(channels, max_wait=max_wait).status == "relaxed"
    assert wf.allocate(channels, max_wait=max_wait, policy="wmmse").status == "missed"


def test_a_user_that_comes_back_is_not_owed_the_whole_horizon_and_all_may_leave():
    allocator, total = wf.Allocator(p_max_w=1, noise_w=1, min_rate=0.5, slots=401), 0
    for slot in range(400):
        users = ["strong"] if slot % 20 == 19 else ["strong", "weak"]
        total += allocator.step([[255, 3][: len(users)]], users).rate[1:].sum()
    assert total <= 0.6 * 400
    assert allocator.step(np.ones((1, 0)), []).user.tolist() == [-1]
