import runpy
from pathlib import Path

import numpy as np
import pytest

import wavefair as wf
from wavefair.adapters.sionna import from_sionna, to_sionna
from wavefair.core.errors import InputError

RADIO = {"p_max_dbm": 20, "noise_w": 1e-13}


def test_path_loss_is_inverted_and_turned_to_slot_ap_user():
    loss = np.arange(1.0, 25).reshape(1, 3, 2, 4) * 1e9
    loss[0, 0, 0, 0] = np.inf
    channels = from_sionna(loss, association=[[0, 1], [1, 0], [0, 0]], **RADIO)
    assert channels.gain.shape == (4, 2, 3)
    assert (channels.gain[0, 0, 0], channels.gain[3, 1, 0]) == (0, 1 / loss[0, 0, 1, 3])
    assert channels.serving_ap.tolist() == [1, 0, -1]
    assert channels.p_max_w == pytest.approx(0.1)


def test_stacked_slots_average_the_gain_and_not_the_loss():
    loss = np.broadcast_to([1e9, 3e9], (5, 3, 2, 2))
    gain = from_sionna(loss, slot_axis="first", **RADIO).gain
    assert gain * 1e9 == pytest.approx(np.full((5, 2, 3), 2 / 3))


@pytest.mark.parametrize(
    ("loss", "association", "words"),
    [
        (np.ones((2, 3, 2, 4)), None, "one network of the batch"),
        (-np.ones((3, 2, 4)), None, "linear and above 0"),
        (np.ones((3, 2, 4), complex), None, "antennas"),
        (np.ones((3, 2, 4)), np.eye(2, 3), "a row for each user"),
    ],
)
def test_bad_input_is_named(loss, association, words):
    with pytest.raises(InputError, match=words):
        from_sionna(loss, association=association, **RADIO)


def test_the_tuple_of_get_pathloss_is_taken():
    loss = np.full((3, 2, 4), 1e9)
    assert np.array_equal(from_sionna((loss, None), **RADIO).gain, from_sionna(loss, **RADIO).gain)


def response(seed=0):
    rng, shape = np.random.default_rng(seed), (1, 6, 1, 2, 2, 30, 12)
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)) * 1e-5


def test_a_frequency_response_keeps_its_subcarriers():
    gain = from_sionna(h := response(), **RADIO).gain
    assert gain.shape == (30, 12, 2, 6)
    assert gain[7, 3, 1, 4] == pytest.approx(
        np.mean(abs(h[0, 4, 0, 1, :, 7, 3]) ** 2), rel=1e-9, abs=0
    )
    with pytest.raises(InputError, match="12 subcarriers do not make 5"):
        from_sionna(h, subbands=5, **RADIO)


@pytest.mark.parametrize("subbands", [1, 3, 12])
def test_joined_subcarriers_never_overstate_a_rate(subbands):
    tones, joined = (from_sionna(response(), subbands=each, **RADIO) for each in (None, subbands))
    result = wf.allocate(joined)
    is_scheduled, tx_power = to_sionna(result, subcarriers=12)
    is_scheduled = is_scheduled[:, 0, :, :, 0]
    cells = joined.serving_ap == np.arange(2)[:, None]
    power = is_scheduled * np.einsum("sakt,au->stu", tx_power[:, :, :, 0], cells)
    assert (power.sum(axis=1) @ cells.T).max() <= 0.1001 and (
        is_scheduled @ (1 * cells.T)
    ).max() == 1
    noise = np.einsum("sta,stau->stu", power @ cells.T, tones.gain * ~cells) + 1e-13 / 12
    rates = np.log2(1 + power * (tones.gain * cells).sum(axis=2) / noise).mean(axis=(0, 1))
    assert (rates >= result.rates * (1 - 1e-5)).all()
    assert subbands < 12 or rates == pytest.approx(result.rates, rel=1e-5)


def precoded_sinr(precoder, h, tx_power, association, **options):
    """Return Sionna's (slots, symbols, subcarriers, users, streams) SINRs."""
    torch = pytest.importorskip("torch")
    phy = pytest.importorskip("sionna.phy")
    _, aps, streams, symbols, subcarriers = tx_power.shape
    grid = phy.ofdm.ResourceGrid(symbols, subcarriers, 15e3, num_tx=aps, num_streams_per_tx=streams)
    management = phy.mimo.StreamManagement(association, streams)
    channel = getattr(phy.ofdm, precoder)(grid, management)
    effective = channel(torch.tensor(h, dtype=torch.complex64), tx_power, **options)
    equalizer = phy.ofdm.LMMSEPostEqualizationSINR(grid, management)
    # With whitening, Sionna 2.2 counts the interference twice.
    noise_w = RADIO["noise_w"] / subcarriers
    return equalizer(effective, noise_w, interference_whitening=False).numpy()


def stacked_response(users, user_antennas, ap_antennas):
    """Five slots of two APs, constant over 3 symbols, on 4 subcarriers."""
    rng = np.random.default_rng(0)
    shape = (5, users, user_antennas, 2, ap_antennas, 1, 4)
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)).repeat(3, axis=5) * 1e-5


@pytest.mark.parametrize(
    ("precoder", "serving_ap", "options"),
    [
        ("EyePrecodedChannel", [1, 0], {}),
        ("CBFPrecodedChannel", [0, 0, 0, 1, 1, 1], {}),
        ("CBFPrecodedChannel", [1, 0, 0, 1, 0, 1], {}),
        ("RZFPrecodedChannel", [1, 0, 0, 1, 0, 1], {"alpha": 1e-9}),
    ],
)
@pytest.mark.parametrize("policy", ["full-reuse", "wmmse"])
def test_sionnas_precoders_deliver_the_rates_of_a_result(precoder, serving_ap, options, policy):
    association = np.eye(2, dtype=int)[serving_ap]
    h = stacked_response(len(serving_ap), 1, 1)
    channels = from_sionna(h, association=association, slot_axis="first", **RADIO)
    result = wf.allocate(channels, policy=policy)
    is_scheduled, tx_power = to_sionna(result, symbols=3)
    sinr = precoded_sinr(precoder, h, tx_power, association, **options)
    assert np.array_equal(sinr > 1e-6, is_scheduled)
    assert np.log2(1 + sinr).mean(axis=(0, 1, 2, 4)) == pytest.approx(result.rates, rel=1e-3)


def test_one_step_goes_into_a_precoder_with_a_stream_for_each_antenna():
    association = np.eye(2, dtype=int)[[1, 0, 0, 1]]
    h = stacked_response(4, 2, 4)[:1]
    channels = from_sionna(h, association=association, subbands=2, **RADIO)
    allocator = wf.Allocator(p_max_w=0.1, noise_w=1e-13, serving_ap=channels.serving_ap)
    step = allocator.step(channels.gain[0])
    with pytest.raises(InputError, match=r"`association=allocator\.serving_ap`"):
        to_sionna(step)
    with pytest.raises(InputError, match="not in association"):
        to_sionna(step, association=1 - association)
    is_scheduled, tx_power = to_sionna(
        step, association=allocator.serving_ap, subcarriers=4, symbols=3, streams=2
    )
    assert tx_power[0, :, :, 0].sum(axis=(1, 2)) == pytest.approx(step.power_w.sum(axis=0))
    sinr = precoded_sinr("RZFPrecodedChannel", h, tx_power, association)
    assert np.array_equal(sinr[0] > 1e-6, is_scheduled)


def test_a_user_that_is_handed_over_has_a_stream_at_each_of_its_aps():
    gain = np.full((200, 2, 1), 1e-14)
    gain[:100, 0] = 1e-9
    gain[100:, 1] = 1e-7
    result = wf.allocate(wf.Channels(gain, 0.1, 1e-13))
    assert result.user[[0, -1]].tolist() == [[0, -1], [-1, 0]]
    assert to_sionna(result)[1][:, :, 0, 0, 0] == pytest.approx(result.power_w)


def test_the_example_beats_sionnas_scheduler_on_its_own_phy():
    pytest.importorskip("sionna.sys")
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/sionna_scheduler.py"))
    theirs, ours = example["main"](warmup=10, users_per_sector=2, slots=30).values()
    assert np.log(ours[10:].mean(0) + 0.01).mean() > np.log(theirs[10:].mean(0) + 0.01).mean()
