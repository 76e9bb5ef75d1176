"""The tracker and link adaptation on their own, against hand-solved or independent answers."""

import math

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.stats import logistic

import wavefair as wf
from wavefair.cells.knowledge import fading
from wavefair.cells.knowledge.adaptation import Adaptation, OuterLoop
from wavefair.cells.knowledge.tracker import Tracker

TABLE = wf.RateTable([0, 10, 20], [1, 2, 4])
USER_0 = np.zeros((1, 1), int)


def tracker_of(shape, *, delay=0, noise_db=0.0, predicts=True):
    tracker = Tracker(delay, noise_db, predicts=predicts)
    tracker.regroup(shape, np.full(shape[-1], -1))
    return tracker


def snr_of(values):
    return np.array(values, np.float32, ndmin=3)


def test_exact_reports_pass_through_with_no_variance():
    snr = snr_of([[4, 1], [2, 9]])
    estimate, variance = tracker_of(snr.shape).update(snr, None)
    assert (estimate == snr).all() and variance is None


def test_without_prediction_the_latest_report_is_held_and_follows_its_user():
    tracker = tracker_of((1, 1, 3), delay=4, predicts=False)
    tracker.update(snr_of([1, 2, 3]), None)
    estimate, variance = tracker.update(snr_of([0, 7, 0]), snr_of([0, 1, 0]) > 0)
    assert estimate.ravel().tolist() == [1, 7, 3] and not variance.any()
    tracker.regroup((1, 1, 3), np.array([2, -1, 1]))
    estimate, _ = tracker.update(snr_of([0, 5, 0]), snr_of([0, 1, 0]) > 0)
    assert estimate.ravel().tolist() == [3, 5, 7]


def test_aps_that_were_never_reported_share_half_the_faintest_power():
    snr = snr_of([[100], [8], [0], [0]])
    estimate, variance = tracker_of(snr.shape, predicts=False).update(snr, snr > 0)
    assert estimate.ravel().tolist() == [100, 8, 2, 2]
    # The log of a Rayleigh power has a variance of pi^2 / 6.
    assert variance.ravel() == pytest.approx([0, 0, math.pi**2 / 6, math.pi**2 / 6], abs=0.05)


def test_an_unreported_subband_takes_the_mean_of_the_others():
    snr = snr_of([[[10]], [[30]], [[0]]])
    estimate, _ = tracker_of(snr.shape, predicts=False).update(snr, snr > 0)
    assert estimate.ravel().tolist() == [10, 30, 20]


def test_the_filter_is_the_textbook_kalman_filter_of_a_damped_oscillator():
    kind, gap, noise, report = 8, 3, 0.01, 1.2
    transition = expm(np.array([[0, 1], [-1, -1]]) * fading.SPEED[kind] * gap)
    state = transition @ [0.1, -0.2] + [1, 0]
    at_rest = fading.DEPTH[kind] * np.eye(2)
    covariance = transition @ ([[0.05, 0.01], [0.01, 0.08]] - at_rest) @ transition.T + at_rest
    gain = covariance[0] / (covariance[0, 0] + noise * ((state[0] + report) / 2) ** 2)
    state += gain * (report - state[0])
    covariance -= np.outer(gain, covariance[0])

    belief = fading.Belief(1.1, -0.2, 0.05, 0.01, 0.08)
    belief = fading.moved.py_func(belief, fading.motions()[gap, kind])
    belief, _ = fading.corrected.py_func(belief, report, noise)
    assert belief == pytest.approx([*state, *covariance[np.triu_indices(2)]])


@pytest.mark.parametrize("noise_db", [1, 3])
def test_the_noise_is_found_and_averaged_out_of_a_still_channel(noise_db):
    rng = np.random.default_rng(0)
    truth = snr_of(rng.uniform(1, 100, (4, 12)))
    tracker = tracker_of(truth.shape, noise_db=None)
    for _ in range(200):
        error = 10 ** (rng.normal(0, noise_db, truth.shape) / 10)
        estimate, _ = tracker.update(snr_of(truth * error), None)
    assert tracker.noise_db == noise_db
    assert np.std(10 * np.log10(estimate / truth)) < noise_db / 4


def test_predictions_beat_late_reports_and_err_most_where_they_are_least_sure():
    channels = wf.generate_channels(aps=4, users=12, slots=300)
    snr = snr_of(channels.bands * channels.snr_per_gain)
    tracker = tracker_of(snr.shape[1:], delay=6)
    found = np.array([tracker.update(report, None) for report in snr[:-6]])[100:]
    estimate, variance = found[:, 0], found[:, 1]
    errors = np.log(estimate / snr[106:])
    stale_errors = np.log(snr[100:-6] / snr[106:])
    assert np.median(abs(errors)) < np.median(abs(stale_errors)) / 2
    is_unsure = variance > np.median(variance)
    assert np.median(abs(errors[is_unsure])) > 2 * np.median(abs(errors[~is_unsure]))


def adaptation_of(users=1, tracker=None):
    adaptation = Adaptation(TABLE, tracker)
    adaptation.regroup(1, np.full(users, -1))
    return adaptation


def send(adaptation, snr, variance):
    """Return the corrected SNRs of one AP's users, and the rate and chance of user 0."""
    snr = snr_of(snr)
    adaptation.correct(snr, np.zeros(snr.shape[-1], int))
    sent, chance = adaptation.choose(USER_0, snr[..., 0].astype(float), np.full((1, 1), variance))
    return snr.ravel(), sent, chance


@pytest.mark.parametrize("variance", [0.01, 0.5, 4.0])
@pytest.mark.parametrize("snr_db", [1, 9, 11, 19, 20.3, 30])
def test_the_rate_is_the_one_that_is_expected_to_deliver_most(snr_db, variance):
    log_sinr = logistic(math.log(10 ** (snr_db / 10)), math.sqrt(3 * variance) / math.pi)
    chances = log_sinr.sf(np.log([1, 10, 100]))
    row = np.argmax(chances * [1, 2, 4])
    _, sent, chance = send(adaptation_of(), [10 ** (snr_db / 10)], variance)
    assert sent.item() == [1, 2, 4][row]
    assert chance.item() == pytest.approx(chances[row], rel=1e-3)


@pytest.mark.parametrize("arrived", [0.0, 1.0])
def test_one_fate_moves_only_its_own_user_by_a_newton_step(arrived):
    adaptation = adaptation_of(users=2)
    send(adaptation, [50, 70], 0.25)
    adaptation.learn(USER_0, np.full((1, 1), 0.5), np.full((1, 1), arrived))
    adaptation.regroup(1, np.array([1, -1, 0]))
    snr, _, _ = send(adaptation, [70, 30, 50], 0.25)
    slope, luck = math.pi / math.sqrt(3), arrived - 0.5
    shift = 0.85 * 0.5 * slope * luck / (1 + slope**2 / 4)  # a slot old, at a deviation of 0.5
    assert snr == pytest.approx([70, 30, 50 * math.exp(shift) * 10 ** (0.3 * luck / 10)], rel=1e-5)


def test_a_radio_that_needs_more_than_its_table_says_is_given_the_rate_that_arrives():
    adaptation = adaptation_of()
    delivered = []
    for _ in range(400):
        _, sent, chance = send(adaptation, [10**2.2], 0.0)
        arrived = (sent <= 2).astype(float)  # 22 dB would do for the rate 4, by the table
        adaptation.learn(USER_0, chance, arrived)
        delivered.append((sent * arrived).item())
    assert delivered[0] == 0 and np.mean(delivered[20:]) > 0.95 * 2


@pytest.mark.parametrize(("now", "delay"), [(20, 2.4), (500, 1.6)])
def test_a_loss_on_a_falling_signal_means_later_reports_and_on_a_rising_one_earlier(now, delay):
    tracker = tracker_of((1, 1, 1), delay=2)
    adaptation = adaptation_of(tracker=tracker)
    for snr in [100] * 50 + [now]:
        send(adaptation, [snr], 0.1)
    adaptation.learn(USER_0, np.full((1, 1), 0.8), np.zeros((1, 1)))
    assert tracker.delay == pytest.approx(delay)  # half a slot for each unit of bad luck


def test_the_outer_loop_steers_losses_to_its_target():
    table = wf.read_rate_table("5g-nr")
    loop = OuterLoop(table, start_db=0)
    loop.regroup(1, np.array([-1]))
    arrivals = []
    for true_db in np.random.default_rng(0).normal(15, 2, 3000):
        sent, chance = loop.choose(USER_0, np.full((1, 1), 10**1.5), np.zeros((1, 1)))
        arrivals.append(table.reached(np.full((1, 1), 10 ** (true_db / 10))) >= sent)
        loop.learn(USER_0, chance, arrivals[-1].astype(float))
    assert np.mean(arrivals) == pytest.approx(0.9, abs=0.005)
