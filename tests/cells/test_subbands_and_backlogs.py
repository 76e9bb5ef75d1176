import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import wavefair as wf
from wavefair.cells.online.policies import POLICIES


def static(snr, p_max_w=1, noise_w=1, slots=100):
    return wf.Channels(
        np.broadcast_to(np.array(snr, float), (slots, *np.shape(snr))), p_max_w, noise_w
    )


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("options", [{}, {"csi_period": 3, "csi_noise_db": 1, "max_wait": 2}])
@pytest.mark.kernels
def test_subbands_share_each_aps_own_power_and_are_scored_as_a_mean(policy, options):
    drawn = wf.generate_channels(aps=3, users=9, slots=30, subbands=4)
    channels = replace(drawn, p_max_w=[0.01, 0.1, 0.001], noise_w=np.geomspace(1e-14, 1e-11, 9))
    result, rates = wf.allocate(channels, policy=policy, **options), np.zeros(9)
    assert (result.power_w.sum(axis=1) <= channels.p_max_w * (1 + 1e-12)).all()
    for slot, band, ap in np.argwhere(result.user >= 0):
        user = result.user[slot, band, ap]
        heard = result.power_w[slot, band] * channels.gain[slot, band, :, user]
        rates[user] += np.log2(
            1 + heard[ap] / (channels.noise_w[user] / 4 + np.delete(heard, ap).sum())
        )
    assert result.rates == pytest.approx(rates / 120)
    assert wf.check_allocation(channels, result).faults == ()


def test_each_user_takes_its_good_subband():
    assert wf.allocate(static([[[255, 3]], [[3, 255]]])).rates == pytest.approx([4, 4], rel=0.01)


@pytest.mark.kernels
def test_power_goes_to_the_subband_that_carries_it():
    # Water-filling puts all on the first of four: log2(1 + 4 * 0.75) / 4.
    channels = static([[[0.75]], [[0.01]], [[0.01]], [[0.01]]])
    assert wf.allocate(channels).rates == pytest.approx([0.5], rel=0.01)
    assert wf.allocate(channels, min_rate=0.49).status == "met"
    assert wf.allocate(channels, min_rate=0.49, policy="full-reuse").reason is None
    assert wf.allocate(channels, min_rate=0.7).reason == "overloaded"


def test_subbands_together_beat_separate_runs():
    together, apart = [], []
    for seed in range(3):
        channels = wf.generate_channels(subbands=4, seed=seed)
        together.append(wf.allocate(channels, warmup=100).rates)
        bands = [replace(channels, gain=channels.gain[:, band]) for band in range(4)]
        apart.append(np.mean([wf.allocate(each, warmup=100).rates for each in bands], axis=0))
    assert np.log(together).mean() - np.log(apart).mean() > np.log(1.04)


def test_subbands_shorten_the_turns_of_a_crowd():
    crowd = static(np.full((3, 1, 6), 15))
    assert wf.allocate(crowd, max_wait=1).status == "met"
    assert wf.allocate(crowd, max_wait=0).status == "relaxed"


def test_noise_follows_a_user_by_id():
    allocator = wf.Allocator(p_max_w=1, noise_w={"a": 1, "b": 5})
    assert allocator.step([[15]], ["b"]).rate == pytest.approx([2])
    with pytest.raises(wf.InputError, match="no value for user 'c'"):
        allocator.step([[15]], ["c"])
    assert allocator.step([[15]], ["a"]).rate == pytest.approx([4])


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("subbands", [None, 2])
@pytest.mark.kernels
def test_an_idle_user_takes_no_slot(policy, subbands):
    channels = wf.generate_channels(aps=3, users=9, slots=60, subbands=subbands)
    allocator, rng = (
        wf.Allocator(p_max_w=0.01, noise_w=4e-14, policy=policy),
        np.random.default_rng(0),
    )
    for gain in channels.gain:
        queues = np.where(rng.random(9) < 0.4, np.inf, 0)
        step = allocator.step(gain, queues=queues)
        assert not step.rate[queues == 0].any() and step.rate.any() == queues.any()
        assert not step.power_w[step.user < 0].any()


def test_a_user_is_owed_only_while_it_has_traffic():
    arrivals = np.zeros((400, 3))
    arrivals[0, 0], arrivals[300, 1] = np.inf, np.inf  # the third never sends
    result = wf.allocate(static([[255, 3, 3]], slots=400), min_rate=1, arrivals=arrivals)
    assert result.status == "met" and result.required == pytest.approx([1, 0.25, 0])
    assert result.rates == pytest.approx([7, 0.25, 0], abs=0.1)  # 50 slots for the second
    assert not (result.user[:300] > 0).any()


@pytest.mark.parametrize(
    "options", [{}, {"min_rate": 0.5}, {"min_rate": 0.5, "rate_table": "5g-nr", "csi_delay": 4}]
)
def test_light_traffic_is_carried_whole_and_soon(options):
    channels = wf.generate_channels(slots=600, seed=3)
    arrivals = 2.0 * np.random.default_rng(0).poisson(0.05, (600, 40))
    result = wf.allocate(channels, arrivals=arrivals, **options)
    assert result.rates * 600 + result.backlog == pytest.approx(arrivals.sum(axis=0))
    assert result.backlog.sum() < 0.02 * arrivals.sum() and np.median(result.mean_delay) < 8
    assert result.users_short <= 1


@pytest.mark.parametrize("name", ["a.csv", "a.npz"])
@pytest.mark.parametrize("subbands", ["", "--subbands 3"])
def test_check_passes_what_allocate_wrote_with_the_same_rates(wavefair, name, subbands):
    wavefair("generate", "cells", *f"--aps 3 --users 9 --slots 60 --out c.npz {subbands}".split())
    Path("t.csv").write_text("slot,user,amount\n" + "".join(f"{2 * n},{n},50\n" for n in range(9)))
    asks = [
        "--min-rate",
        "0.1",
        "--warmup",
        "20",
        "--rate-table",
        "5g-nr",
        "--arrivals",
        "t.csv",
        "--json",
    ]
    made = json.loads(wavefair("allocate", "c.npz", "--csi-delay", 3, "--out", name, *asks).stdout)
    done = wavefair("check", "c.npz", name, *asks)
    assert done.returncode == 0 and json.loads(done.stdout)["per_user"] == made["per_user"]
    assert wavefair("check", "c.npz", name, *asks, "--max-wait", 0).returncode == 1
    assert "--rate-table" in wavefair("check", "c.npz", name).stderr
    assert (
        "--min-share has no meaning" in wavefair("check", "c.npz", name, "--min-share", 0.1).stderr
    )


@pytest.mark.parametrize(
    ("rows", "status", "words"),
    [
        ("0,0,0,1,0.4301\n", 0, "ok"),
        ("0,0,0,1.1,0.4301\n", 1, "Over the power limit: 1 time, first AP 0 in slot 0"),
        ("5,0,0,1,0.4301\n5,1,0,1,0.4301\n", 1, "two APs at once: 1 time, first AP 1 in slot 5"),
        ("0,1,0,1,0.4301\n", 1, "not its own"),
        ("0,0,0,1,0.5\n", 1, "not in the table"),
        ("0,0,0,1,0.4301\n0,0,1,1,0.4301\n", 2, "row 3"),
        ("0,0,7,1,0.4301\n", 2, "the channels have no user '7'"),
        ("0,0,0,-1,0.4301\n", 2, "at least 0"),
    ],
)
def test_check_names_what_no_radio_could_send(wavefair, rows, status, words):
    wf.write_channels(wf.Channels([[255, 1], [1, 255]], 1, 1), "c.npz")
    Path("a.csv").write_text(f"slot,ap,user,power_w,rate\n{rows}")
    done = wavefair("check", "c.npz", "a.csv", "--rate-table", "wifi-6")
    assert done.returncode == status and words in done.stdout + done.stderr


@pytest.mark.parametrize("speed_m_s", [None, 1])
def test_subbands_and_powers_survive_a_file(tmp_path, speed_m_s):
    drawn = wf.generate_channels(aps=2, users=3, slots=7, subbands=4, speed_m_s=speed_m_s)
    channels = replace(drawn, p_max_w=[1, 2], noise_w=[1e-13, 2e-13, 3e-13])
    wf.write_channels(channels, tmp_path / "c.npz")
    back = wf.read_channels(tmp_path / "c.npz")
    assert np.array_equal(back.gain, channels.gain) and back.is_static == channels.is_static
    assert np.array_equal(back.snr_per_gain, channels.snr_per_gain)


def test_axes_are_named_or_refused(wavefair):
    gain = np.random.default_rng(0).random((5, 4, 2, 3)) * 1e-9
    np.save("g.npy", gain.transpose(3, 0, 2, 1))
    np.save("static.npy", gain[0])
    rows = [f"{s},{b},{a},{u},{gain[s, b, a, u]}\n" for s, b, a, u in np.ndindex(gain.shape)]
    Path("g.csv").write_text("slot,subband,ap,user,gain\n" + "".join(rows))
    for name in "g.npy", "static.npy":
        done = wavefair("allocate", name, "--unit", "gain")
        assert done.returncode == 2 and "with --axes" in done.stderr
    assert np.array_equal(
        wf.read_channels("g.npy", unit="gain", axes="user,slot,ap,subband").gain, gain
    )
    assert np.array_equal(wf.read_channels("g.csv").gain, gain)
    fixed = wf.read_channels("static.npy", unit="gain", axes="subband,ap,user")
    assert fixed.is_static and np.array_equal(fixed.gain[9], gain[0])
    assert wf.read_channels("static.npy", unit="gain", axes="ap,user,user").gain.shape[1:] == (4, 6)


def test_a_missed_run_says_why():
    result = wf.allocate(static([[99, 9], [9, 99]]), min_rate=4)
    assert result.status == "missed"
    assert (
        "AP 0 has 1 user and a load of at least 60%. SINR 10.0 dB with all APs on"
        in result.summary()
    )
    assert result.to_dict()["per_user"][0]["snr_db"] == pytest.approx(10 * np.log10(99))


def test_a_user_that_needs_all_the_power_on_one_subband_is_served():
    gain = np.tile(
        [[[100.0, 0.5]]], (200, 4, 1, 1)
    )  # 0.5 reaches the table only at 4 times the power
    result = wf.allocate(wf.Channels(gain, 1.0, 1.0), rate_table=wf.RateTable([0, 12], [1, 4]))
    assert result.rates[1] > 0 and result.longest_wait.max() <= 100


def test_arrivals_may_number_users_with_a_point_but_must_have_rows(wavefair, tmp_path):
    wavefair("generate", "cells", "--aps", 2, "--users", 4, "--slots", 30, "--out", "c.npz")
    runs = []
    for rows in "0,1,2.5\n", "0.0,1.0,2.5\n", "":
        (tmp_path / "a.csv").write_text("slot,user,amount\n" + rows)
        runs.append(wavefair("allocate", "c.npz", "--arrivals", "a.csv"))
    assert runs[0].returncode == 0 and runs[0].stdout == runs[1].stdout
    assert runs[2].returncode == 2 and "no arrivals" in runs[2].stderr
