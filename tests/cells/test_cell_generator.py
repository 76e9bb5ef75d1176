import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.special import j0
from scipy.stats import kstest

from wavefair.cells.model.channels import Channels
from wavefair.cells.model.generator import add_fading, generate_channels, path_loss_db
from wavefair.core.errors import InputError


def unit_fading(slots, speed_m_s, pairs=4000):
    flat = Channels(np.ones((1, pairs)), 1.0, 1.0).over(slots)
    return add_fading(flat, speed_m_s=speed_m_s, seed=1).gain[:, 0].astype(float)


def test_path_loss_doubles_its_slope_at_100_m():
    assert path_loss_db(np.array([10.0, 100.0, 1000.0])) == pytest.approx([59, 79, 119])


@pytest.mark.parametrize(("aps", "users"), [(8, 40), (1, 1), (12, 12), (300, 300), (9, 4)])
def test_placement_keeps_its_distances_and_fills_every_cell_it_can(aps, users):
    channels = generate_channels(aps=aps, users=users, speed_m_s=None, seed=3)
    assert pdist(channels.ap_xy).min(initial=35) >= 35
    assert cdist(channels.ap_xy, channels.user_xy).min() >= 10
    assert np.abs(channels.user_xy).max() <= 250 * math.sqrt(aps / 8)
    assert np.array_equal(channels.serving_ap, channels.gain[0].argmax(axis=0))
    assert users < aps or len(set(channels.serving_ap)) == aps


def test_shadowing_is_normal_with_7_db():
    channels = generate_channels(aps=20, users=400, speed_m_s=None)
    shadow_db = -10 * np.log10(channels.gain[0]) - path_loss_db(
        cdist(channels.ap_xy, channels.user_xy)
    )
    assert kstest(shadow_db.ravel() / 7, "norm").pvalue > 0.01


@pytest.mark.parametrize("speed_m_s", [0, 1, 10, math.inf])
def test_faded_power_is_exponential_with_unit_mean(speed_m_s):
    assert kstest(unit_fading(60, speed_m_s)[-1], "expon").pvalue > 0.01


@pytest.mark.parametrize(("speed_m_s", "slots"), [(1, 200), (10, 200), (3, 1100)])
def test_power_autocorrelation_is_the_square_of_j0(speed_m_s, slots):
    fading = unit_fading(slots, speed_m_s)
    lags = np.array([1, 5, 10, 20, 48, 76, 199])
    measured = [np.corrcoef(fading[-1], fading[-1 - lag])[0, 1] for lag in lags]
    assert measured == pytest.approx(j0(2 * math.pi * 0.008 * speed_m_s * lags) ** 2, abs=0.06)


def test_infinite_speed_is_independent_and_seeds_repeat():
    assert abs(np.corrcoef(unit_fading(2, math.inf))[0, 1]) < 0.05
    first, again, other = (generate_channels(slots=3, seed=seed).gain for seed in (5, 5, 6))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"aps": 500, "side_m": 500}, "too small for 500 APs"),
        ({"aps": 10**6, "users": 10**6}, "past the limit"),
        ({"speed_m_s": -1}, "speed_m_s"),
        ({"users": 0}, "users is 0"),
    ],
)
def test_impossible_requests_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        generate_channels(**options)
